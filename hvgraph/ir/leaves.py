"""Primitives that bring a value in: from outside, from a store, from the past or by chance."""

from collections.abc import Iterable

from hvgraph.errors import ModelError
from hvgraph.ir.node import Count, Index, Node, Op, Shape, show

Dims = tuple[Count, Count, Count]
FilterDims = tuple[Count, Count, Count, Count]


class Leaf(Op, stored=False):
    dims: Dims | FilterDims

    def shape(self) -> Shape:
        return self.dims


class Source(Leaf):
    """An input or a signal. The scheduler numbers the distinct frames that it shows."""

    dims: Dims
    name: str
    frame: Index = 0


class Fill(Leaf):
    """One number everywhere."""

    dims: Dims
    value: float


class Constant(Leaf):
    """An array that is part of the equations, named by a digest of its contents."""

    name: str


class Weight(Leaf):
    """A stored tensor, seen as `dims`.

    The scheduler sets `tick` on per-tick weights. `tap` picks a frame of a space-time filter.
    """

    name: str
    tap: Index | None = None
    tick: Index | None = None


class Past(Leaf):
    """The remembered value `name`, `delay` ticks ago. Read it only behind a `Since`."""

    dims: Dims
    name: str
    delay: Count


def depths_of(nodes: Iterable[Node]) -> dict[str, int]:
    """The longest delay at which they read each remembered value."""
    depths: dict[str, int] = {}
    for op in (node.op for node in nodes if isinstance(node.op, Past)):
        depths[op.name] = max(op.delay, depths.get(op.name, 0))
    return depths


class Since(Op):
    """The first input once `age` ticks have passed since the start, and the second until then.

    The start is that of the warm-up, unless it counts `from_onset`, which is time 0.
    """

    age: Index
    from_onset: bool = False

    def shape(self, then: Shape, until: Shape) -> Shape:
        if then != until:
            raise ModelError(f"A {show(until)} value cannot stand in for a {show(then)} one.")
        return then


class Normal(Leaf):
    """Standard normal draws. The scheduler sets `tick`, counted within its window."""

    dims: Dims
    stream: str
    tick: Index = 0

    def operations(self, node: Node) -> int:
        return node.size


class Poisson(Op):
    """Counts with the input as their mean; a negative mean counts as zero."""

    stream: str
    tick: Index = 0

    def shape(self, mean: Shape) -> Shape:
        return mean

    def operations(self, node: Node) -> int:
        return node.size
