"""A convolution's sizes, the algorithms that could compute it, and the tiles that they make."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from hvgraph.ir.node import Shape
from hvgraph.ir.windows import Conv, ConvTranspose, Filtering, spans
from hvgraph.kernels.target import ROWS, VECTOR_BYTES

Method = Literal["direct", "depthwise", "winograd", "fourier"]


def ceil(a: int, b: int) -> int:
    return -(-a // b)


@dataclass(frozen=True)
class Problem:
    """A convolution's sizes. Pairs are (y, x)."""

    batch: int
    inputs: int
    outputs: int
    groups: int
    kernel: tuple[int, int]
    stride: tuple[int, int]
    dilation: tuple[int, int]
    size: tuple[int, int]  # Of the result.
    itemsize: int
    foldable: bool = True
    on_map: float = 1.0  # The share of the filter's rows that lie on more than zeros, on average.
    learns: bool = False

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.itemsize

    @property
    def span(self) -> tuple[int, int]:
        return spans(self.kernel, self.dilation)

    @property
    def depthwise(self) -> bool:
        return self.groups == self.inputs == self.outputs

    @property
    def packs_whole(self) -> bool:
        """Whether direct panels keep every tap, so that they can also be transformed on the fly."""
        return self.groups == 1 and self.dilation == (1, 1) and self.inputs >= 4 * self.lanes

    def panel_widths(self, fold: int) -> list[int]:
        """Panels hold whole groups or part of one, so that each reads few input channels."""
        most, members = 2 * self.lanes, self.outputs // self.groups
        if fold > 1 or members <= most:
            total, width = self.outputs * fold, most if fold > 1 else most // members * members
            return [min(width, total - first) for first in range(0, total, width)]
        return [min(most, members - first) for first in range(0, members, most)] * self.groups


@lru_cache(maxsize=4096)
def problem_of(
    op: Filtering | ConvTranspose,
    x: Shape,
    w: Shape,
    batch: int,
    itemsize: int,
    learns: bool = False,
) -> Problem:
    outputs, rows, columns = op.shape(x, w)
    sizes = (w[2], w[3]), op.stride, op.dilation, (rows, columns)
    on_map = 1.0
    if isinstance(op, Conv) and op.border == "zero" and columns >= ROWS // 2:
        read = np.add.outer(np.arange(rows) * op.stride[0], np.arange(w[2]) * op.dilation[0])
        on_map = float(np.mean((read >= op.padding[0]) & (read < op.padding[0] + x[1])))
    foldable = isinstance(op, Conv)
    return Problem(batch, x[0], outputs, op.groups, *sizes, itemsize, foldable, on_map, learns)


@dataclass(frozen=True)
class Algorithm:
    """`fold` neighbouring pixels of a row share the lanes. `tile` is the transform's size."""

    method: Method
    fold: int = 1
    tile: tuple[int, int] = (0, 0)
    late: bool = False  # The filters are transformed as they are used, and never stored so.

    @property
    def transforms(self) -> bool:
        return self.method in ("winograd", "fourier")

    def __str__(self) -> str:
        tile = f" {self.tile[0]}x{self.tile[1]}" if self.transforms else ""
        late = ", filters on the fly" if self.late else ""
        folded = f", {self.fold} pixels to a vector" if self.fold > 1 else ""
        return self.method + tile + late + folded


class Tiling:
    """A problem in a transformed domain, once strides and folds have gone into the channels."""

    def __init__(self, p: Problem, algorithm: Algorithm) -> None:
        fold, (rows, columns) = algorithm.fold, algorithm.tile
        self.complex = algorithm.method == "fourier"
        self.pitch = fold * p.stride[1]  # Input pixels between the points of a row.
        self.taps = (
            ceil(p.span[0], p.stride[0]),
            ceil(p.span[1] + self.pitch - p.stride[1], self.pitch),
        )
        self.yields = rows - self.taps[0] + 1, (columns - self.taps[1] + 1) * fold
        self.run = self.pitch * p.inputs
        self.depth, self.outputs = p.stride[0] * self.run, fold * p.outputs
        self.parts = 2 if self.complex else 1
        self.columns = columns // 2 + 1 if self.complex else columns  # Of points.
        self.points = rows * self.columns
        self.panel_width = 2 * p.lanes // self.parts
        # A row's last vector overruns, which only the values written after it may repair.
        overrun = self.depth - self.run + ceil(self.run, p.lanes) * p.lanes
        packed = self.depth <= p.lanes // 2 and p.stride[0] == 1
        self.gap = self.depth if packed else ceil(overrun, p.lanes) * p.lanes
        self.counts = tuple(ceil(n, max(m, 1)) for n, m in zip(p.size, self.yields, strict=True))
