"""Projections in which every unit has weights of its own, laid out (unit, afferent)."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np
from pydantic import Field as Bounds

from hvgraph.blocks.lengths import Extent, Length, Padding, padded, whole
from hvgraph.blocks.linear import Weighted
from hvgraph.errors import ModelError
from hvgraph.ir import selection
from hvgraph.ir.node import Count, Index, Shape, show
from hvgraph.ir.windows import placements
from hvgraph.model.block import Block
from hvgraph.model.context import Context
from hvgraph.model.declared import Array
from hvgraph.model.signal import Signal, apply
from hvgraph.model.weights import Weights, generator_for, he_normal

Starts = Annotated[tuple[Index, ...], Bounds(min_length=1)]


def require_room(afferents: int) -> None:
    if afferents > selection.MOST_AFFERENTS:
        raise ModelError(
            f"A table of {afferents:,} afferents is over the limit of "
            f"{selection.MOST_AFFERENTS:,}. Use fewer units or fewer afferents."
        )


class Unshared(Weighted):
    channels: Count
    _: KW_ONLY
    bias: bool = False

    def project(self, c: Context, x: Signal, op: selection.Sparse, afferents: int) -> Signal:
        places = math.prod(op.size)
        name = self.weight(c, (self.channels * places, afferents), he_normal(afferents))
        y = apply(op, x, c.view(name, (self.channels, places, afferents)), labels={}, vector=False)
        return self.biased(c, y, y.dims) if self.bias else y


class LocallyConnected(Unshared):
    """The windows of a convolution, without its sharing. Afferents are in (channel, y, x) order.

    `starts` lists the first rows and the first columns of windows that lie on an uneven grid.
    """

    size: Extent
    _: KW_ONLY
    stride: Extent = 1
    padding: Padding = "same"
    starts: tuple[Starts, Starts] | None = None

    def equations(self, c: Context, x: Signal) -> Signal:
        size, stride = whole(c, x, self.size, odd=True), whole(c, x, self.stride)
        margins, border = padded(c, x, self.padding if self.starts is None else "valid", size)
        places, afferents = placements(x.dims, size, stride, margins), x.channels * math.prod(size)
        starts = self.starts or [range(0, n * s, s) for n, s in zip(places, stride, strict=True)]
        if self.starts and any(max(s) >= n for s, n in zip(starts, places, strict=True)):
            raise ModelError(f"Windows that have `starts` lie inside the map, {show(x.size)}.")
        places = len(starts[0]), len(starts[1])
        require_room(math.prod(places) * afferents)
        numbers = np.arange(1, x.node.size + 1).reshape(x.dims)
        mode = "constant" if border == "zero" else border
        numbers = np.pad(numbers, ((0, 0), margins[:2], margins[2:]), mode)
        windows = np.lib.stride_tricks.sliding_window_view(numbers, size, (1, 2))  # type: ignore[call-overload]
        table = selection.encoded(np.moveaxis(windows[:, *np.ix_(*starts)], 0, 2))
        bounds = zip(*map(_even_bound, starts, size, stride, margins[::2]), strict=True)
        return self.project(c, x, selection.Sparse(places, *bounds, table), afferents)  # type: ignore[call-arg, arg-type]


def _even_bound(starts: Sequence[int], size: int, stride: float, margin: int) -> tuple[float, ...]:
    """The span, stride and margin of evenly spaced windows that cover these."""
    stride = (starts[-1] - starts[0]) / (len(starts) - 1) if len(starts) > 1 else stride
    offsets = [start - place * stride for place, start in enumerate(starts)]
    return tuple(map(float, (size + max(offsets) - min(offsets), stride, margin - min(offsets))))


class Sparse(Unshared):
    """Each unit has `afferents` distinct ones, drawn from a Gaussian around its own place.

    Two thirds of that Gaussian lie within `radius`, and none are drawn beyond three times that.
    Without a radius they are drawn evenly. `size` is the rows and columns of the result.
    """

    afferents: Count
    _: KW_ONLY
    radius: Length | None = None
    size: Count | tuple[Count, Count] | None = None
    seed: Index = 0

    def equations(self, c: Context, x: Signal) -> Signal:
        size = x.size if self.size is None else whole(c, x, self.size)
        require_room(self.channels * math.prod(size) * self.afferents)
        radii = (math.inf, math.inf) if self.radius is None else c.pixels(self.radius, x)
        key = size, radii, x.dims, c.scope
        if self.__dict__.get("_key") != key:  # A model is traced several times.
            self.__dict__.update(_op=self._drawn(*key), _key=key)
        return self.project(c, x, self.__dict__["_op"], self.afferents)

    def _drawn(
        self, size: tuple[int, int], radii: tuple[float, float], dims: tuple[int, ...], name: str
    ) -> selection.Sparse:
        rng, units = generator_for(name, self.seed), self.channels * math.prod(size)
        ratios = [old / new for old, new in zip(dims[1:], size, strict=True)]
        if self.afferents > math.prod(dims):
            raise ModelError(f"{show(dims)} has fewer units than {self.afferents} afferents.")
        if self.radius is None:
            draws = [rng.choice(math.prod(dims), self.afferents, False) for _ in range(units)]
            table = np.sort(draws)
        else:
            table = self._nearby(rng, size, radii, dims)
        span = [float(min(6 * r + 1, 2 * old - 1)) for r, old in zip(radii, dims[1:], strict=True)]
        before = [(s - r) / 2 for s, r in zip(span, ratios, strict=True)]
        pairs = ((a, b) for a, b in (span, ratios, before))
        return selection.Sparse(size, *pairs, selection.encoded(table + 1))  # type: ignore[call-arg, arg-type]

    def _nearby(
        self, rng: np.random.Generator, size: Shape, radii: tuple[float, float], dims: Shape
    ) -> np.ndarray:
        # For each axis: how far each old row lies from each new one, in radii.
        down, across = (
            (np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * (old / new)) / radius
            for old, new, radius in zip(dims[1:], size, radii, strict=True)
        )
        numbers = np.arange(math.prod(dims)).reshape(dims)
        table = np.empty((self.channels, *size, self.afferents), int)
        for y, x in np.ndindex(size):
            rows, columns = np.flatnonzero(abs(down[y]) <= 3), np.flatnonzero(abs(across[x]) <= 3)
            near = numbers[np.ix_(np.arange(dims[0]), rows, columns)].ravel()
            if len(near) < self.afferents:
                raise ModelError(
                    f"Only {len(near)} units of {show(dims)} lie within three radii of a corner, "
                    f"and {self.afferents} afferents are wanted. Use fewer, or a larger radius."
                )
            squares = np.add.outer(down[y, rows] ** 2, across[x, columns] ** 2)
            chances = np.tile(3.0 ** -squares.ravel(), dims[0])
            for unit in table[:, y, x]:
                unit[:] = np.sort(rng.choice(near, self.afferents, False, chances / chances.sum()))
        return table


class Sample(Block):
    """Each unit reads every channel at its own row and column, bilinearly, and zero outside."""

    rows: Array
    columns: Array

    def equations(self, c: Context, x: Signal) -> Signal:
        if self.rows.ndim != 2 or self.rows.shape != self.columns.shape:
            raise ModelError(
                "`hv.Sample` takes rows and columns as two (y, x) arrays of one shape, not "
                f"{show(self.rows.shape)} and {show(self.columns.shape)}."
            )
        require_room(4 * x.channels * self.rows.size)
        height, width = x.size
        down, across = self.rows.reshape(-1, 1), self.columns.reshape(-1, 1)
        row, column = np.floor(down) + np.array([0, 0, 1, 1]), np.floor(across) + np.arange(4) % 2
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        shares = inside * (1 - abs(row - down)) * (1 - abs(column - across))
        planes = np.arange(x.channels)[:, None, None] * height * width
        table = np.where(inside, planes + row * width + column + 1, 0)
        name = c.tensor(
            "weight", (table.size // 4, 4), np.tile(shares, (x.channels, 1)), Weights(fixed=True)
        )
        op = selection.Sparse(
            self.rows.shape,
            (float(height), float(width)),
            (0.0, 0.0),
            (0.0, 0.0),
            selection.encoded(table),
        )
        return apply(op, x, c.view(name, table.shape), labels=x.labels, vector=False)
