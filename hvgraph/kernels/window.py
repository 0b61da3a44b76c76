"""Reductions over a window that keep channels apart: pooling and depthwise convolution.

    y[i] = reduce over taps t of x[i + offsets[t]] (times a weight, in a convolution)

A table lists the vectors of one band of output rows, so that the lanes may run across pixels as
well as channels. That keeps them full however few the channels are.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from hvgraph.kernels import functions
from hvgraph.kernels.routine import Address, Ints, Reals, Routine
from hvgraph.kernels.staging import Plane
from hvgraph.kernels.vector import Code, Value, Variable, at, inline, invoke


class Reduction(NamedTuple):
    """`take` brings a value into a total that began as `start`, and `join` merges two totals."""

    code: int
    start: float
    take: Callable[..., Value]
    join: Callable[[Code, Value, Value], Value] = lambda c, a, b: a + b


REDUCTIONS = {
    "sum": Reduction(0, 0.0, lambda c, total, x: total + x),
    "max": Reduction(1, -math.inf, functions.maximum, functions.maximum),
    "min": Reduction(2, math.inf, functions.minimum, functions.minimum),
    "squares": Reduction(3, 0.0, lambda c, total, x: c.fma(x, x, total)),
    "weighted": Reduction(4, 0.0, lambda c, total, x, weight: c.fma(x, weight, total)),
    "blurred": Reduction(5, 0.0, lambda c, total, x, weight: c.fma(x, weight, total)),
}
WEIGHTED = "weighted", "blurred"  # By a weight for each channel, or by one for all.
TOGETHER = 4  # Independent vectors in flight, to hide the latency of each reduction.


class Vector(NamedTuple):
    source: int
    target: int
    count: int  # type: ignore[assignment]
    channel: int  # That of its first lane.


class Window(NamedTuple):
    plane: list[Plane]
    stage: Address  # Zero where no border is needed.
    columns: int  # Of the staged band.
    span: int
    stride: int
    reduction: int
    offsets: Ints
    taps: int
    weights: Reals  # (tap, channel), with the channels repeated for one vector more.
    weight_stride: int
    vectors: list[Vector]
    band_vectors: int
    last_band_vectors: int
    band_rows: int
    bands: int
    parts: int  # Tasks for each band.
    y: Reals
    rows: int
    row_length: int


@inline
def _reduce(c: Code, a: Any, x: Value, y: Value, first: Value, stop: Value) -> None:
    names = {r.code: name for name, r in REDUCTIONS.items() if name != "squares"}
    for code in c.switch(a.reduction, names):
        name = names[code]
        reduction, together = REDUCTIONS[name], TOGETHER * (2 if name == "blurred" else 1)
        for index in c.range(stop, together, first):
            vectors = [a.vectors[c.at_most(index + i, stop - 1)] for i in range(together)]
            totals = [Variable(c.splat(reduction.start)) for _ in vectors]
            for tap in c.range(a.taps):
                shifted, weights = x + a.offsets[tap], a.weights + tap * a.weight_stride
                for v, total in zip(vectors, totals, strict=True):
                    values = [(shifted + v.source).load()]
                    if name in WEIGHTED:
                        values.append(
                            weights[0] if name == "blurred" else (weights + v.channel).load()
                        )
                    total.value = reduction.take(c, total.value, *values)
            for v, total in zip(vectors, totals, strict=True):
                (y + v.target).store(total.value, v.count)


@Routine
def window(arguments: list[Window], task: int, scratch: Reals) -> None:
    a = arguments[0]
    plane = a.plane[0]
    stimulus, band, part = task // (a.bands * a.parts), task // a.parts % a.bands, task % a.parts
    row = band * a.band_rows
    if a.stage:
        rows = (min(a.band_rows, a.rows - row) - 1) * a.stride + a.span
        invoke(a.stage, a.plane, stimulus, row * a.stride, 0, rows, a.columns, scratch)
        x = scratch
    else:
        x = at(
            plane.data, stimulus * plane.stimulus + row * a.stride * plane.width * plane.channels
        )
    count = a.last_band_vectors if band == a.bands - 1 else a.band_vectors
    y = at(a.y, (stimulus * a.rows + row) * a.row_length)
    _reduce(a, x, y, count * part // a.parts, count * (part + 1) // a.parts)
