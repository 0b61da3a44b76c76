"""The traced step: all that one tick computes, with no Python code left in it."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import networkx as nx
import numpy as np
from pydantic import Field as Bounds

from hvgraph.ir.field import Field
from hvgraph.ir.leaves import Dims, Past, Since, Source, Weight
from hvgraph.ir.node import Count, Index, Node, Shape, ancestry

BOUND = 10.0  # A bounded input with a larger value than this is taken to be on a 0-255 scale.

CLASS = "class"  # The label of a stimulus's class, and of the unit that stands for it.
Fit = Literal["crop", "pad", "stretch"]
Kind = Literal["feedforward", "lateral", "top_down"]
Constraint = Literal["symmetric", "positive", "negative", "unit_norm"]
Labels = dict[str, tuple[int | float | str, ...]]
Finite = Annotated[float, Bounds(allow_inf_nan=False)]
Positive = Annotated[float, Bounds(gt=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Inlet:
    """How values from outside become a source's frames. `shape` is as the user gives it."""

    dims: Dims
    shape: tuple[Count, ...]
    image: bool
    blank: Finite = 0.0
    fit: Fit | None = None
    zoom: Annotated[float, Bounds(ge=1, le=100)] = 1.0
    bounded: bool = False
    degrees: Positive | None = None  # Across its width.


@dataclass(frozen=True)
class Tensor:
    """A named weight. With `ticks`, the stored array has one more axis, in front.

    `labels` says what each of its filters stands for.
    """

    shape: tuple[Count, ...]
    ticks: Count | None = None
    role: Literal["learned", "fixed", "statistic"] = "learned"
    constraint: Constraint | None = None
    labels: Labels = field(default_factory=dict, compare=False)

    @property
    def stored_shape(self) -> Shape:
        return self.shape if self.ticks is None else (self.ticks, *self.shape)


@dataclass(frozen=True)
class Link:
    """An edge or a state, as far as drawing and describing it go.

    `depth` counts the filters that the projection has in series.
    """

    name: str
    source: str
    target: str
    kind: Kind | Literal["state"]
    delay: Index
    port: str
    depth: Index = 0


@dataclass(frozen=True)
class Probe:
    """Something that can be recorded: an area, or a port, state or exposed value of one."""

    node: Node
    area: str
    vector: bool
    labels: Labels
    field: Field | None

    @property
    def shape(self) -> Shape:
        return self.node.shape[:1] if self.vector else self.node.shape


@dataclass(frozen=True, eq=False)
class Step:
    """`memory` holds the values that `Past` reads. `outputs` are recorded by default.

    `deliveries` holds what each edge gives its port, once its delay has passed.
    """

    name: str
    dt: float | None
    steps: int | None
    inlets: dict[str, Inlet]
    links: tuple[Link, ...]
    states: tuple[Link, ...]
    probes: dict[str, Probe]
    readouts: tuple[str, ...]
    outputs: tuple[str, ...]
    memory: dict[str, Node]
    tensors: dict[str, Tensor]
    constants: dict[str, np.ndarray]
    deliveries: dict[str, Node]

    @cached_property
    def areas(self) -> tuple[str, ...]:
        """The sources and the areas, in the order of a tick."""
        return tuple(name for name, probe in self.probes.items() if name == probe.area)

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node, in an order in which one tick can compute them."""
        return ancestry([*(probe.node for probe in self.probes.values()), *self.memory.values()])

    @cached_property
    def dependencies(self) -> nx.DiGraph:
        """What reads what, with the `delay` between them."""
        graph = nx.DiGraph()
        for node in self.nodes:
            graph.add_node(node)
            graph.add_edges_from(((parent, node) for parent in node.inputs), delay=0)
            if isinstance(node.op, Past):
                graph.add_edge(self.memory[node.op.name], node, delay=node.op.delay)
        return graph

    @cached_property
    def looping(self) -> set[Node]:
        """The nodes that depend on their own past."""
        loops = nx.strongly_connected_components(self.dependencies)
        return {n for loop in loops for n in loop if not loop.isdisjoint(self.dependencies.pred[n])}

    @cached_property
    def readers_of_weights(self) -> dict[str, list[Node]]:
        readers: dict[str, list[Node]] = {name: [] for name in self.tensors}
        for node in self.nodes:
            for name in {x.op.name for x in node.inputs if isinstance(x.op, Weight)}:
                readers[name].append(node)
        return readers

    def needed_for(self, names: tuple[str, ...]) -> list[Node]:
        """The nodes that the probes depend on, now or later."""
        roots = [self.probes[name].node for name in names]
        needed = set(ancestry(roots, lambda node: list(self.dependencies.pred[node])))
        return [node for node in self.nodes if node in needed]

    def latencies(self, sources: frozenset[str]) -> dict[str, int]:
        """The first tick at which any of `sources` can affect each probe that it ever reaches."""
        if sources not in self._latencies:
            ticks = self._arrivals(sources)
            self._latencies[sources] = {
                n: ticks[p.node] for n, p in self.probes.items() if p.node in ticks
            }
        return self._latencies[sources]

    def _arrivals(self, sources: frozenset[str]) -> dict[Node, int]:
        """Dijkstra's search, in which a `Since` also holds its first input back until its age."""
        ticks: dict[Node, int] = {}
        starts = (n for n in self.nodes if isinstance(n.op, Source) and n.op.name in sources)
        order = itertools.count()
        waiting = [(0, next(order), node) for node in starts]
        while waiting:
            tick, _, node = heapq.heappop(waiting)
            if node not in ticks:
                ticks[node] = tick
                for reader, link in self.dependencies.succ[node].items():
                    held = isinstance(reader.op, Since) and reader.inputs[1] is not node
                    due = max(tick + link["delay"], reader.op.age if held else 0)
                    heapq.heappush(waiting, (due, next(order), reader))
        return ticks

    @cached_property
    def _latencies(self) -> dict[frozenset[str], dict[str, int]]:
        return {}

    @property
    def stimulus_latencies(self) -> dict[str, int]:
        """From the images or, in a model that has none, from the signals."""
        return self.latencies(frozenset(self.images or self.inlets))

    @property
    def images(self) -> list[str]:
        return [name for name, inlet in self.inlets.items() if inlet.image]

    def fields_by_tick(self, source: str) -> Iterator[dict[str, Field | None]]:
        """What each probe sees of an input at tick 0, 1 and so on. Loops keep widening it."""
        past: dict[str, list[Field | None]] = defaultdict(list)
        fields: dict[Node, Field | None] = {}
        for tick in itertools.count():
            for node in self.nodes:
                match node.op:
                    case Source(name=name):
                        fields[node] = self.probes[name].field if name == source else None
                    case Past(name=name, delay=delay):
                        fields[node] = past[name][tick - delay] if tick >= delay else None
                    case Since(age):
                        fields[node] = fields[node.inputs[tick < age]]
                    case op:
                        fields[node] = op.field(node, [fields[parent] for parent in node.inputs])
            for name, node in self.memory.items():
                past[name].append(fields[node])
            yield {name: fields[probe.node] for name, probe in self.probes.items()}

    def widest_fields(self) -> Iterator[dict[str, Field | None]]:
        """The same for all inputs: the field that spans the most degrees, or else pixels."""

        def width(field: Field) -> tuple[float, float]:
            return field.extent * (field.degrees or 0), field.extent

        each = zip(itertools.count(), *map(self.fields_by_tick, self.images))
        for _, *tables in each:
            seen = {name: filter(None, [table[name] for table in tables]) for name in self.probes}
            yield {name: max(fields, key=width, default=None) for name, fields in seen.items()}

    def fields_at(self, tick: int, source: str | None = None) -> dict[str, Field | None]:
        ticks = self.widest_fields() if source is None else self.fields_by_tick(source)
        return next(itertools.islice(ticks, tick, None))

    def settling_tick(self, nodes: list[Node]) -> int | None:
        """The tick from which `nodes` no longer change under a still image; None with a loop."""
        if self.looping.intersection(nodes):
            return None
        settled: dict[Node, int] = {}
        for node in ancestry(nodes, lambda node: list(self.dependencies.pred[node])):
            parents = self.dependencies.pred[node].items()
            own = node.op.age if isinstance(node.op, Since) else 0
            settled[node] = max([own, *(settled[p] + link["delay"] for p, link in parents)])
        return max(settled.values())
