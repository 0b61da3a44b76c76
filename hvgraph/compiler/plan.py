"""Compiling a window of ticks into its plan: where each value lives, and the launches."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from hvgraph.compiler import lower_conv, lower_moves, lower_window
from hvgraph.compiler.algorithms import may_fold
from hvgraph.compiler.costs import worth_a_team
from hvgraph.compiler.fusion import alone, fuse
from hvgraph.compiler.graph import Graph, readers_of
from hvgraph.compiler.lower_outer import lower_filter_gradient
from hvgraph.compiler.lower_pointwise import lower_chain
from hvgraph.compiler.lower_tables import launch_lookup
from hvgraph.compiler.lowering import Lowering, Placed
from hvgraph.compiler.ops import (
    BatchMoments,
    Carried,
    Filter,
    FilterGradient,
    Fused,
    Moved,
    Nearest,
    Resample,
    RowDots,
    Sink,
    Stored,
    Total,
    Unpool,
)
from hvgraph.compiler.parameters import Parameters, aligned_zeros
from hvgraph.compiler.program import Buffer, Launch, Pointer, Program, Slot
from hvgraph.compiler.recomputing import recompute
from hvgraph.compiler.rewrite import rewrite
from hvgraph.compiler.schedule import Schedule, Suspect, Unrolled, Window
from hvgraph.compiler.sensitivity import sensitive_memory
from hvgraph.ir.layout import Concat, Pad, Reshape, Resize, Take
from hvgraph.ir.leaves import Normal, Poisson, Source
from hvgraph.ir.node import Node
from hvgraph.ir.pointwise import Broadcast, Map
from hvgraph.ir.selection import Rank
from hvgraph.ir.step import BOUND, Inlet
from hvgraph.ir.windows import Moments, Pool, PoolChannels


@dataclass(eq=False)
class Plan:
    """`setup` computes what no stimulus reaches, once. `inputs` gives each frame's flag.

    The slots of `program` are the address of each `frame` of a source, and how far `apart` its
    stimuli lie; the address of each probe's first `record` and its `stride` between stimuli; the
    address of each `ring` entry, counted from the first that this window writes; that of the
    `clocks` of the noise; and that of each `stored` array, which the setup may read too. `written`
    names those that it writes.
    """

    setup: Program | None
    program: Program
    suspects: list[Suspect]
    first_watched: int
    inputs: dict[int, Source]
    held: list[object]
    written: frozenset[str]
    revision: int = -1  # Of the weights, when the setup last ran.


def compile_window(
    schedule: Schedule, window: Window, parameters: Parameters, batch: int, threads: int
) -> Plan:
    unrolled = schedule.unroll(window)
    amplified = sensitive_memory(schedule, parameters) if window.continues else set()
    graph = recompute(unrolled.graph) if unrolled.graph.unguarded else unrolled.graph
    graph = rewrite(graph, parameters, batch, amplified, schedule.exact)
    return compile_graph(
        replace(unrolled, graph=graph), parameters, batch, threads, schedule.step.inlets
    )


def compile_graph(
    unrolled: Unrolled, parameters: Parameters, batch: int, threads: int, inlets: dict[str, Inlet]
) -> Plan:
    """For a graph that `rewrite` has been through."""
    graph = fuse(unrolled.graph)

    @cache
    def planned(team: int) -> _Planner:
        return _Planner(graph, parameters, team, batch, inlets, len(unrolled.suspects))

    # Either plan tells which is wanted, so a good guess spares making the other.
    guess = threads if worth_a_team(_rough_cycles(graph, batch), threads) else 1
    cycles = [launch.cycles for launch in planned(guess).each_run]
    planner = planned(threads := threads if worth_a_team(cycles, threads) else 1)
    setup, launches = planner.setup, planner.each_run
    flags = planner.unused_flag + 1 + len(planner.inputs)
    return Plan(
        Program(setup, parameters.dtype, flags, threads) if setup else None,
        Program(launches, parameters.dtype, flags, threads),
        unrolled.suspects,
        unrolled.first_watched,
        planner.inputs,
        planner.held,
        frozenset(n.op.name for n in planner.nodes if _stores(n.op)),  # type: ignore[attr-defined]
    )


def _rough_cycles(graph: Graph, batch: int) -> list[float]:
    def per_unit(node: Node) -> float:
        taps = math.prod(node.inputs[1].shape[1:]) if isinstance(node.op, Filter) else 0
        return 0.2 + taps / 32

    return [batch * node.size * per_unit(node) for node in graph.batched]


class _Planner(Lowering):
    def __init__(
        self,
        graph: Graph,
        parameters: Parameters,
        threads: int,
        batch: int,
        inlets: dict[str, Inlet],
        flags: int,
    ) -> None:
        super().__init__(graph, parameters, threads)
        self.nodes, self.inlets, self.unused_flag = graph.live(), inlets, flags
        self.readers = readers_of(self.nodes)
        self.inputs: dict[int, Source] = {}
        self.each_run: list[Launch] = []
        self.stimuli, self.order = batch, {node: place for place, node in enumerate(self.nodes)}
        self.stored = {n.op.name: n for n in self.nodes if isinstance(n.op, Stored) and n.op.stage}
        for node in self.nodes:
            if node not in graph.parametric and len(node.shape) == 3:
                self.node, self.batch = node, batch if node in graph.batched else 1
                self.launches = self.each_run if node in graph.variable else self.setup
                self.lower(node)
                if node in self.maps and node not in graph.batched:
                    self.maps[node] = replace(self.maps[node], stride=0)

    def home(self, node: Node) -> Placed:
        """Constants that runs read are kept, state goes into its ring, and the rest is reused."""
        readers = self.readers[node]
        if node not in self.graph.variable:
            if any(reader in self.graph.variable for reader in readers):
                return Placed(
                    Pointer(aligned_zeros(node.size, self.parameters.dtype)), 0, node.shape
                )
        else:
            for reader in readers:
                if isinstance(reader.op, Sink) and self.writes_straight(node, reader):
                    return _destination(reader)
        for x in _overwritable(node, self.lanes):
            alike = x in self.maps and self.graph.stage(x) == self.graph.stage(node)
            if alike and self.readers[x][-1] is node and isinstance(self.maps[x].data.base, Buffer):
                return self.maps[x]
        return self.temporary(*node.shape)

    def writes_straight(self, node: Node, sink: Any) -> bool:
        """Whether it can go where the sink wants it, with nothing still to read what is there."""
        if self.graph.stage(node) != self.graph.stage(sink):
            return False
        old = self.stored.get(sink.op.name) if _stores(sink.op) else None
        if old is None:
            return _stores(sink.op) or sink.op.kind == "keep"
        last = self.readers[old][-1]
        in_place = last is node and old in _overwritable(node, self.lanes)
        return in_place or self.order[last] < self.order[node]

    def lower(self, node: Node) -> None:
        op = node.op
        if isinstance(op, Sink):
            self.sink(op, node)
            return
        if isinstance(op, Carried):
            self.maps[node] = _outside(node, "ring", op.name, -op.back)
            return
        if isinstance(op, Stored):
            self.maps[node] = _outside(node, "stored", op.name, 0)
            return
        y = self.maps[node] = self.home(node)
        match op:
            case Fused():
                lower_chain(self, op, node.inputs, y)
            case Map() | Broadcast():  # A scale or a bias that fusion has folded.
                lower_chain(self, alone(node), node.inputs, y)
            case Moved():
                (x,) = node.inputs
                moved = op.move(self.contents(x)).transpose(1, 2, 0)
                launch_lookup(self, moved, self.origin(x), y.data)  # type: ignore[arg-type]
            case FilterGradient():
                lower_filter_gradient(self, op, node.inputs, y, self.stimuli)
            case Filter():
                lower_conv.lower_filter(self, op, node.inputs, y)
            case Nearest():
                lower_conv.lower_nearest(self, op, node.inputs, y)
            case Source(_, name, frame):
                flag = self.unused_flag + 1 + len(self.inputs)
                self.inputs[flag] = op
                limit = BOUND if self.inlets[name].bounded else math.inf
                at, apart = (Pointer(Slot(kind, name, frame)) for kind in ("frame", "apart"))
                lower_moves.transfer(self, Placed(at, apart, node.shape), y, True, flag, limit)  # type: ignore[arg-type]
            case _:
                self.lower_plain(node, [self[parent] for parent in node.inputs], y)

    def lower_plain(self, node: Node, xs: list[Placed], y: Placed) -> None:
        match op := node.op:
            case Pool():
                lower_window.lower_pool(self, op, xs[0], y)
            case PoolChannels():
                lower_window.lower_pool_channels(self, op, xs[0], y)
            case Moments():
                lower_window.lower_moments(self, op, xs[0], y)
            case Total():
                stacked = replace(xs[0], shape=(node.size, 1, self.stimuli_of(node.inputs[0])))
                summing = Pool("sum", (1, stacked.shape[2]))
                lower_window.lower_pool(self, summing, stacked, replace(y, shape=(node.size, 1, 1)))
            case BatchMoments():
                channels, rows, columns = xs[0].shape
                stacked = replace(
                    xs[0], shape=(channels, rows * self.stimuli_of(node.inputs[0]), columns)
                )
                lower_window.lower_moments(self, Moments(channels), stacked, y)
            case Unpool():
                lower_window.lower_unpool(self, op.op, xs, y)
            case RowDots():
                lower_window.lower_dots(self, xs[0], xs[1], y)
            case Rank():
                lower_window.lower_rank(self, op, xs[0], y)
            case Resample(_, axis, indices, weights):
                taps = indices.array, weights.array
                lower_moves.lower_resample(self, axis, taps, xs[0], y, "resample")
            case Take(taken):
                lower_moves.lower_gather(self, [(xs[0], channel) for channel in taken], y)
            case Concat() if len(xs) == node.shape[0] > 2:
                lower_moves.lower_interleave(self, xs, y)
            case Concat():
                lower_moves.lower_gather(self, [(x, c) for x in xs for c in range(x.shape[0])], y)
            case Pad():
                lower_moves.lower_pad(self, op, xs[0], y)
            case Resize():
                lower_moves.lower_resize(self, op, xs[0], y)
            case Reshape():
                flat = self.temporary(*y.shape)
                lower_moves.transfer(self, xs[0], flat, False, self.unused_flag)
                lower_moves.transfer(self, flat, y, True, self.unused_flag)
            case Normal() | Poisson():
                lower_moves.lower_noise(self, op, xs, y)
            case _:
                raise NotImplementedError(op)

    def stimuli_of(self, node: Node) -> int:
        return self.stimuli if node in self.graph.batched else 1

    def sink(self, op: Sink, node: Node) -> None:
        x, record = self[node.inputs[0]], None
        if op.kind == "record":
            first = Pointer(Slot("record", op.name), op.index * node.size * self.itemsize)
            record = Placed(first, Pointer(Slot("stride", op.name)), node.shape)  # type: ignore[arg-type]
        elif op.kind != "check" and not _same_slot(x, y := _destination(node)):
            lower_chain(self, alone(node), node.inputs, y)
        if op.flag:
            lower_moves.transfer(self, x, record, False, op.flag)


def _stores(op: object) -> bool:
    return isinstance(op, Sink) and op.kind in ("store", "share")


def _destination(sink: Any) -> Placed:
    return _outside(sink, "stored" if _stores(sink.op) else "ring", sink.op.name, sink.op.index)


def _same_slot(x: Placed, y: Placed) -> bool:
    return isinstance(x.data.base, Slot) and x.data.base == y.data.base


def _overwritable(node: Node, lanes: int) -> list[Node]:
    """The inputs of which each value is read just before the result's is written there."""
    op = node.op
    if isinstance(op, Fused):
        return [
            x
            for x in node.inputs
            if x.shape == node.shape == op.over and op.instructions[-1][0] != "accumulate"
        ]
    # Folded pixels may be written twice, and so may those that a guard recomputes.
    if isinstance(op, Filter) and "energy" not in op.roles and not may_fold(node.shape[0], lanes):
        inputs = dict(zip(op.roles, node.inputs, strict=True))
        return [x for role, x in inputs.items() if role == "residual" and x is not inputs["x"]]
    return []


def _outside(node: Node, kind: str, name: str, position: int) -> Placed:
    return Placed(Pointer(Slot(kind, name, position)), node.size, node.shape)
