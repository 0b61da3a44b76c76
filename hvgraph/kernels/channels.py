"""Reductions over channels. A row is the channels that one or more pools draw on, at one pixel.

    y[row, j] = reduce over taps t of x[row, j + (t - before) * inner], where that is in the row

With one pool to a row, the lanes hold different rows, and shuffles add up each one.
"""

from typing import Any, NamedTuple

from hvgraph.kernels.routine import Reals, Routine
from hvgraph.kernels.vector import Code, Value, Variable, at, inline
from hvgraph.kernels.window import REDUCTIONS, TOGETHER, WEIGHTED, Reduction

_BY_CODE = {r.code: r for name, r in REDUCTIONS.items() if name not in WEIGHTED}


class Channels(NamedTuple):
    x: Reals
    y: Reals
    reduction: int
    rows: int  # Over all stimuli.
    per_task: int
    length: int  # Of a row of x; the next is that of y.
    kept: int
    taps: int
    inner: int
    before: int


def _halve(c: Code, reduction: Reduction, vectors: list[Value]) -> Value:
    """Join neighbouring lanes until one vector is left."""
    evens, odds = range(0, 2 * c.lanes, 2), range(1, 2 * c.lanes, 2)
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [
            reduction.join(c, c.shuffle(a, b, evens), c.shuffle(a, b, odds)) for a, b in pairs
        ]
    return vectors[0]


@inline
def _collapse(c: Code, a: Any, x: Value, y: Value, rows: Value) -> None:
    packs = [2**power for power in range(1, c.lanes.bit_length() - 1)]  # Rows that tile a vector.
    packed = c.where((a.length & a.length - 1).differs(0) | (a.length >= c.lanes), 0, a.length)
    for code in c.switch(a.reduction, _BY_CODE):
        reduction = _BY_CODE[code]
        for length in c.switch(packed, [0, *packs]):
            for row in c.range(rows, c.lanes):
                totals = [Variable(c.splat(reduction.start)) for _ in range(length or c.lanes)]
                for k in [0] if length else c.range(a.length, c.lanes):
                    for i, total in enumerate(totals):
                        if length:
                            value = (x + row * length + i * c.lanes).load()
                        else:
                            value = (x + c.at_most(row + i, rows - 1) * a.length + k).load()
                            value = c.where(c.first_lanes(a.length - k), value, reduction.start)
                        total.value = reduction.take(c, total.value, value)
                (y + row).store(_halve(c, reduction, [total.value for total in totals]), rows - row)


@inline
def _slide(c: Code, a: Any, x: Value, y: Value, rows: Value) -> None:
    for code in c.switch(a.reduction, _BY_CODE):
        reduction = _BY_CODE[code]
        for first in c.range(rows, TOGETHER):
            together = [c.at_most(first + i, rows - 1) for i in range(TOGETHER)]
            for j in c.range(a.kept, c.lanes):
                totals = [Variable(c.splat(reduction.start)) for _ in together]
                for tap in c.range(a.taps):
                    k = j + (tap - a.before) * a.inner
                    inside = c.first_lanes(a.length - k) & ~c.first_lanes(0 - k)
                    for row, total in zip(together, totals, strict=True):
                        value = (x + row * a.length + k).load_where(inside, reduction.start)
                        total.value = reduction.take(c, total.value, value)
                for row, total in zip(together, totals, strict=True):
                    (y + row * a.kept + j).store(total.value, a.kept - j)


reduce_rows: Any = None  # Each variant of the kernel has its own.


def _channels(arguments: list[Channels], task: int, scratch: Reals) -> None:
    a = arguments[0]
    first = task * a.per_task
    x, y = at(a.x, first * a.length), at(a.y, first * a.kept)
    reduce_rows(a, x, y, min(a.per_task, a.rows - first))


collapse = Routine(_channels, "collapse", reduce_rows=_collapse)
slide = Routine(_channels, "slide", reduce_rows=_slide)
