"""Primitives that move values about."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from hvgraph.errors import ModelError
from hvgraph.ir.field import Field
from hvgraph.ir.leaves import Dims
from hvgraph.ir.node import Count, Index, Node, Offset, Op, Shape, show


class Take(Op):
    """The listed channels, which may repeat."""

    channels: tuple[Index, ...]

    def shape(self, x: Shape) -> Shape:
        if not self.channels or max(self.channels) >= x[0]:
            raise ModelError(f"Choose at least one channel, all below {x[0]}.")
        return len(self.channels), *x[1:]


class Concat(Op):
    def shape(self, *inputs: Shape) -> Shape:
        if len({shape[1:] for shape in inputs}) != 1:
            raise ModelError(f"Cannot concatenate {' and '.join(map(show, inputs))}.")
        return sum(shape[0] for shape in inputs), *inputs[0][1:]


class Pad(Op):
    """Zeros at the top, bottom, left and right. A negative margin crops."""

    margins: tuple[Offset, Offset, Offset, Offset]

    def shape(self, x: Shape) -> Shape:
        height, width = x[1] + sum(self.margins[:2]), x[2] + sum(self.margins[2:])
        if min(height, width) < 1:
            raise ModelError(f"The crop leaves nothing of a {show(x[1:])} map.")
        return x[0], height, width

    def field(self, node: Node, fields: Sequence[Field | None]) -> Field | None:
        return fields[0] and fields[0].window((1, 1), (1, 1), self.margins[::2])


@lru_cache(maxsize=256)
def bilinear_taps(old: int, new: int, first: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """For these of `new` samples, the old ones that each reads and their weights."""
    centres = (np.arange(first, stop)[:, None] + 0.5) * old / new - 0.5
    reach = max(old / new, 1)
    indices = np.floor(centres - reach).astype(int) + 1 + np.arange(math.ceil(2 * reach))
    weights = (
        np.maximum(1 - np.abs(indices - centres) / reach, 0) * (indices >= 0) * (indices < old)
    )
    return indices.clip(0, old - 1), weights / weights.sum(axis=1, keepdims=True)


class Resize(Op):
    """Resampling that keeps the outer edges of the map in place."""

    size: tuple[Count, Count]
    method: Literal["nearest", "bilinear"]

    def shape(self, x: Shape) -> Shape:
        return x[0], *self.size

    def field(self, node: Node, fields: Sequence[Field | None]) -> Field | None:
        sizes = [*zip(node.inputs[0].shape[1:], self.size, strict=True)]
        ratio, span = [old / new for old, new in sizes], []
        for old, new in sizes:
            indices, weights = self.taps(old, new)
            centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
            span.append(1 + 2 * float(np.abs(indices - centres)[weights > 0].max()))
        before = [(s - r) / 2 for s, r in zip(span, ratio, strict=True)]
        return fields[0] and fields[0].window(tuple(span), tuple(ratio), tuple(before))

    def taps(self, old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
        """For each new sample, the old ones that it reads and their weights."""
        if self.method == "nearest":
            return ((2 * np.arange(new) + 1) * old // (2 * new))[:, None], np.ones((new, 1))
        return bilinear_taps(old, new, 0, new)

    def operations(self, node: Node) -> int:
        return 0 if self.method == "nearest" else 8 * max(node.size, node.inputs[0].size)


class Reshape(Op):
    """The same values in (channel, y, x) order."""

    dims: Dims

    def shape(self, x: Shape) -> Shape:
        if math.prod(x) != math.prod(self.dims):
            raise ModelError(f"Cannot reshape {show(x)} to {show(self.dims)}.")
        return self.dims

    def field(self, node: Node, fields: Sequence[Field | None]) -> Field | None:
        return fields[0] and fields[0].window(node.inputs[0].shape[1:], (0, 0), (0, 0))
