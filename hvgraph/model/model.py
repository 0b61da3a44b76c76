"""`Model`: the areas and edges that a user declares."""

import copy
import itertools
import math
import pickle
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, get_args

import networkx as nx
from numpy.typing import ArrayLike, DTypeLike

from hvgraph.errors import HvgraphError, ModelError, require_known, suggest
from hvgraph.ir.step import BOUND, Fit, Kind
from hvgraph.model.block import BlockLike, as_block
from hvgraph.model.checks import check
from hvgraph.model.context import MOST_DELAY
from hvgraph.model.including import include
from hvgraph.model.ledger import Lesion
from hvgraph.model.parts import Area, Combine, Edge, Input, OutsideSignal, Part
from hvgraph.model.tracer import trace
from hvgraph.names import names_of, natural, select
from hvgraph.units import Amount, Quantity, whole_ticks

if TYPE_CHECKING:
    from hvgraph.runtime.network import Network
    from hvgraph.viz import Diagram

KINDS: tuple[Kind, ...] = get_args(Kind)
TIMINGS: dict[str, dict[str, Amount]] = {
    "engineering": {"feedforward": 0, "lateral": 1, "top_down": 1},
    "biological": {"feedforward": 1, "lateral": 1, "top_down": 1},
}
_OF_A_NETWORK = ("run", "start", "describe", "save", "weights", "to_torch", "to_onnx")
MOST_UNROLLED = 1_000_000

Selector = str | Part | Edge | Iterable[str | Part | Edge]


def _kind(name: str) -> str:
    kind = str(name).replace("-", "_")
    if kind not in KINDS:
        raise ModelError(f"{name!r} is not a kind of edge. {suggest(kind, KINDS)}")
    return kind


class Model:
    """A graph of areas. `timing` fills in the delays that edges leave unstated."""

    def __init__(
        self,
        name: str = "model",
        *,
        dt: Quantity | None = None,
        timing: str | Mapping[str, Amount] = "engineering",
        steps: Amount | None = None,
    ) -> None:
        if dt is not None and not (
            isinstance(dt, Quantity) and isinstance(dt.value, float) and 0 < dt.to("ms") < math.inf
        ):
            raise ModelError(f"`dt` is a positive time such as `10 * hv.ms`, not {dt!r}.")
        if not isinstance(timing, Mapping):
            require_known(timing, TIMINGS, "timing", ModelError)
            timing = TIMINGS[timing]
        self.name, self.dt = str(name), dt
        self.timing = TIMINGS["engineering"] | {_kind(k): delay for k, delay in timing.items()}
        self.steps = None if steps is None else whole_ticks(steps, self.dt_in_ms, "`steps`")
        if self.steps is not None and self.steps < 1:
            raise ModelError(f"`steps` is at least one tick, not {steps}.")
        self.parts: dict[str, Part] = {}
        self.edges: dict[str, Edge] = {}
        self.lesion = Lesion()
        self.checkpoints: dict[str, Any] = {}  # Of included models, by their roots.

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {len(self.parts)} nodes, {len(self.edges)} edges>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = " Its network has: call `.build()` first." * (name in _OF_A_NETWORK)
            raise AttributeError(f"A model has no {name!r}.{hint}", name=name, obj=self)

    def __copy__(self) -> "Model":
        """Its parts are frozen, so a copy shares them."""
        twin = object.__new__(type(self))
        vars(twin).update({k: dict(v) if isinstance(v, dict) else v for k, v in vars(self).items()})
        return twin

    def __deepcopy__(self, memo: Any) -> "Model":
        return copy.copy(self)

    def __getstate__(self) -> bytes:
        import cloudpickle  # Cells are functions, and often lambdas.

        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    @property
    def dt_in_ms(self) -> float | None:
        return None if self.dt is None else self.dt.value

    @property
    def takes_any_size(self) -> bool:
        return any(isinstance(part, Input) and not part.size for part in self.parts.values())

    def _add(self, part: Part) -> Part:
        if part.name in self.parts:
            raise ModelError(
                f"{part.name!r} is already declared, at {self.parts[part.name].where}."
            )
        self.parts[part.name] = part
        return part

    def input(
        self,
        name: str,
        *,
        channels: int = 1,
        size: int | tuple[int, int] | None = None,
        degrees: Amount | None = None,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        fit: Fit | None = None,
        zoom: float = 1.0,
        blank: float = 0.5,
        bounded: bool | None = None,
    ) -> Part:
        """An image, in [0, 1] before `mean` and `std` apply, and `degrees` wide.

        `fit` brings other sizes to `size`; `zoom` enlarges them that much more before a crop.
        Without a size, each image is taken as it is. A `bounded` input, which is any with a mean
        or a deviation, refuses floats on a 0-255 scale.
        """
        given: dict[str, Any] = {
            "size": size,
            "degrees": degrees.to("deg") if isinstance(degrees, Quantity) else degrees,
            "mean": 0.0 if mean is None else mean,
            "std": 1.0 if std is None else std,
            "bounded": mean is not None or std is not None if bounded is None else bounded,
        }
        part = Input(name, channels, fit=fit, zoom=zoom, blank=blank, **given)
        if {len(part.mean), len(part.std)} - {1, part.channels}:
            raise ModelError(f"`mean` and `std` are one number, or one for each of {channels}.")
        if max(map(abs, (part.blank, *(part.mean + part.std if part.bounded else ())))) > BOUND:
            raise ModelError("`blank`, `mean` and `std` are on a scale of 0 to 1. Divide by 255.")
        if zoom != 1 and fit != "crop":
            raise ModelError('`zoom` goes with `fit="crop"`.')
        return self._add(part)

    def signal(self, name: str, *, shape: Any = ()) -> Part:
        """Any other value from outside: unprocessed, and zero when it is not given."""
        return self._add(OutsideSignal(name, shape))

    def area(
        self,
        name: str,
        cell: BlockLike | None = None,
        *,
        combine: Combine | Mapping[str, Combine] = "sum",
        shape: Any = None,
    ) -> Part:
        """A population. `shape`, that of its output, is needed only where no edge implies it."""
        by_port = dict(combine) if isinstance(combine, Mapping) else {"drive": combine}
        area = Area(name, as_block(cell), by_port, shape)
        for port in {"drive", "gain", "shunt"}.intersection(area.cell.ports):
            raise ModelError(
                f"The cell of {name} names a further port {port!r}, which every area has and "
                "applies before its cell. Rename that argument."
            )
        for port in by_port:
            self._port(area, port)
        return self._add(area)

    def readout(
        self,
        name: str,
        source: Part | str,
        projection: BlockLike | None = None,
        *,
        delay: Amount | None = None,
    ) -> Part:
        """An area that reads `source` with no delay, and is recorded by default."""
        source, area = self._part(source), self._add(Area(name, as_block(None), {}, readout=True))
        try:
            self.feedforward(source, area, projection, delay=delay)
        except ModelError:
            del self.parts[name]
            raise
        return area

    def feedforward(
        self,
        source: Part | str,
        target: Part | str,
        projection: BlockLike | None = None,
        *,
        delay: Amount | None = None,
        into: str = "drive",
        name: str | None = None,
    ) -> Edge:
        """An edge that ascends. These edges, skips included, define the hierarchy."""
        return self._edge("feedforward", source, target, projection, delay, into, name)

    def lateral(
        self,
        source: Part | str,
        target: Part | str,
        projection: BlockLike | None = None,
        *,
        delay: Amount | None = None,
        into: str = "drive",
        name: str | None = None,
    ) -> Edge:
        """An edge within an area, or to one that is neither above nor below it."""
        return self._edge("lateral", source, target, projection, delay, into, name)

    def top_down(
        self,
        source: Part | str,
        target: Part | str,
        projection: BlockLike | None = None,
        *,
        delay: Amount | None = None,
        into: str = "drive",
        name: str | None = None,
    ) -> Edge:
        """An edge that never ascends the hierarchy."""
        return self._edge("top_down", source, target, projection, delay, into, name)

    def _part(self, given: Part | str) -> Part:
        if not isinstance(given, Part | str):
            raise ModelError(f"Expected an area or its name, not a {type(given).__name__}.")
        name = given if isinstance(given, str) else given.name
        if name not in self.parts:
            raise ModelError(f"There is no area {name!r}. {suggest(name, self.parts)}")
        if not isinstance(given, str) and given is not self.parts[name]:
            raise ModelError(f"This {name!r} belongs to another model.")
        return self.parts[name]

    @staticmethod
    def _port(area: Area, port: str) -> str:
        if port not in area.ports:
            raise ModelError(f"{area.name} has no port {port!r}. {suggest(port, area.ports)}")
        return port

    def _edge(
        self,
        kind: Kind,
        source: Part | str,
        target: Part | str,
        projection: BlockLike | None,
        delay: Amount | None,
        port: str,
        name: str | None,
    ) -> Edge:
        source, target, block = self._part(source), self._part(target), as_block(projection)
        if not isinstance(target, Area):
            raise ModelError(f"{target.name} comes from outside, so no edge can lead into it.")
        if block.ports:
            raise ModelError(f"A projection reads one signal, but this one has {block.ports} too.")
        if delay is None:
            delay = self.timing[kind] if isinstance(source, Area) and not target.readout else 0
        ticks = self._delay_in_ticks(delay, f"The delay of {source.name} -> {target.name}")
        name = f"{source.name}->{target.name}" if name is None else name
        port = self._port(target, port)
        return self._add_edge(Edge(name, kind, source.name, target.name, block, ticks, port))

    def _delay_in_ticks(self, delay: Amount, what: str) -> int:
        ticks = whole_ticks(delay, self.dt_in_ms, what)
        if not 0 <= ticks <= MOST_DELAY:
            raise ModelError(f"{what} is {delay}; it must be from 0 to {MOST_DELAY:,} ticks.")
        dt, bare = self.dt_in_ms or 1, not isinstance(delay, Quantity)
        if bare and dt > 1 and ticks > (self.steps or math.inf) and not ticks % dt:
            raise ModelError(
                f"{what} is {ticks} ticks, and a run has {self.steps}. A bare number is ticks: "
                f"write `{ticks} * hv.ms`, or `{ticks * dt:g} * hv.ms` if that is meant."
            )
        return ticks

    def _add_edge(self, edge: Edge) -> Edge:
        if edge.name in self.edges:
            raise ModelError(
                f"There is already an edge {edge.name!r}, at {self.edges[edge.name].where}. "
                "Give each parallel edge its own `name=`."
            )
        self.edges[edge.name] = edge
        return edge

    def include(
        self,
        model: "Model",
        prefix: str,
        *,
        sources: Mapping[str, Part | str] | None = None,
        delays: Mapping[str, Amount] | None = None,
        weights: str | PathLike[str] | Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Add a copy of `model`, whose areas, edges and weights are named `prefix/...`.

        `sources` says what here feeds each of its sources; any other stays a source. `delays`
        retimes its edges, by name or pattern. `weights` is a checkpoint under its own names.
        """
        if not isinstance(model, Model):
            raise ModelError(f"Expected a model to include, not a {type(model).__name__}.")
        feeders = {name: self._part(part) for name, part in (sources or {}).items()}
        grown = copy.copy(self)  # A mistake leaves this model as it was.
        include(grown, model, Part(prefix).name.rstrip("/"), feeders, delays or {})
        if weights is not None:
            grown.checkpoints[f"{prefix.rstrip('/')}/"] = weights
        vars(self).update(vars(grown))

    def is_cut(self, edge: Edge) -> bool:
        _, areas, edges = self.lesion
        return edge.name in edges or bool(areas & {edge.source, edge.target})

    def without(
        self,
        *,
        kind: str | Iterable[str] | None = None,
        areas: Selector | None = None,
        edges: Selector | None = None,
    ) -> "Model":
        """A lesioned copy. What remains keeps its shapes and the names of its weights."""
        kind, areas, edges = ([] if x is None else names_of(x) for x in (kind, areas, edges))
        if not (kind or areas or edges):
            raise ModelError("Say what to cut: `kind=`, `areas=` or `edges=`.")
        intact = [edge for edge in self.edges.values() if not self.is_cut(edge)]
        kinds = {_kind(name) for name in kind}
        for absent in kinds - {edge.kind for edge in intact}:
            if all(state.kind != absent for state in trace(self).step.states):
                raise ModelError(f"The model has no {absent} edge or state to cut.")
        lesioned = copy.copy(self)
        lesioned.lesion = Lesion(
            self.lesion.states.union(itertools.product([*self.parts, *self.edges], kinds)),
            self.lesion.areas.union(select(areas, self._areas, "an area", ModelError)),
            self.lesion.edges.union(
                select(edges, [edge.name for edge in intact], "an edge", ModelError),
                (edge.name for edge in intact if edge.kind in kinds),
            ),
        )
        if not lesioned._areas:
            raise ModelError("This lesion would leave no area.")
        return lesioned

    @property
    def _areas(self) -> dict[str, Area]:
        return {
            name: part
            for name, part in self.parts.items()
            if isinstance(part, Area) and name not in self.lesion.areas
        }

    @property
    def readouts(self) -> list[str]:
        return sorted((name for name, area in self._areas.items() if area.readout), key=natural)

    @property
    def outputs(self) -> list[str]:
        """What a run records by default: the readouts, else the top of the hierarchy."""
        areas = self._areas
        below = {
            edge.source
            for edge in self.edges.values()
            if edge.kind == "feedforward" and edge.target in areas
        }
        return self.readouts or sorted(areas.keys() - below, key=natural)

    @property
    def graph(self) -> nx.MultiDiGraph:
        """The sources and areas, with each edge under its name. It is a copy."""
        graph = nx.MultiDiGraph(name=self.name)
        for name in check(self.parts, list(self.edges.values())):
            part = self.parts[name]
            if not isinstance(part, Area):
                graph.add_node(name, kind="input" if isinstance(part, Input) else "signal")
            elif name not in self.lesion.areas:
                graph.add_node(name, kind="readout" if part.readout else "area")
        for name in sorted(self.edges, key=natural):
            if not self.is_cut(e := self.edges[name]):
                graph.add_edge(e.source, e.target, name, kind=e.kind, delay=e.delay, port=e.port)
        return graph

    def unroll(self, steps: Amount | None = None) -> nx.MultiDiGraph:
        """The acyclic graph of (area, tick). State joins an area to its own next tick."""
        ticks = self.steps if steps is None else whole_ticks(steps, self.dt_in_ms, "`steps`")
        if ticks is None or not 0 < ticks * len(self.parts) <= MOST_UNROLLED:
            raise ModelError(
                f"Give `steps`, for an unrolled graph of 1 to {MOST_UNROLLED:,} nodes."
            )
        graph = self.graph
        for s in trace(self).step.states:
            graph.add_edge(s.source, s.target, s.name, kind=s.kind, delay=s.delay, port=s.port)
        unrolled = nx.MultiDiGraph(name=self.name)
        for tick in range(ticks):
            unrolled.add_nodes_from(((name, tick), data) for name, data in graph.nodes.items())
            for (source, target, name), data in graph.edges.items():
                if tick >= data["delay"]:
                    unrolled.add_edge((source, tick - data["delay"]), (target, tick), name, **data)
        return unrolled

    def draw(self, path: str | PathLike[str] | None = None, **options: Any) -> "Diagram":
        """The diagram of the architecture, with the options of `hv.viz.draw`."""
        from hvgraph.viz import draw

        return draw(self, path, **options)

    def _repr_svg_(self) -> str | None:
        """Jupyter shows a model as its diagram, once it is complete enough to have one."""
        with suppress(HvgraphError):
            return self.draw()._repr_svg_()
        return None

    def build(
        self,
        *,
        seed: int = 0,
        size: int | tuple[int, int] | None = None,
        weights: str | PathLike[str] | Mapping[str, ArrayLike] | None = None,
        fresh: Selector | None = None,
        threads: int | None = None,
        dtype: DTypeLike = "float32",
    ) -> "Network":
        """Check the model, trace it and give it weights: seeded ones, or a checkpoint's.

        The areas, edges or weights in `fresh` are seeded, whatever the checkpoint has for them.
        """
        from hvgraph.runtime.network import Network

        return Network.from_model(copy.copy(self), seed, size, weights, fresh, threads, dtype)
