"""The one scheduler: it unrolls the step over a window of ticks.

A short run is one window. A long one repeats a window, and `Simulation` repeats a window of one
tick. Because the graph shares equal nodes and keeps only what a sink needs, a still image's drive
is computed once, ticks that reach no recording vanish, and those that no stimulus reaches become
constants.
"""

import math
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hvgraph.compiler.graph import Graph
from hvgraph.compiler.ops import Carried, Sink
from hvgraph.errors import RunError
from hvgraph.ir.learning import Statistic
from hvgraph.ir.leaves import Normal, Past, Poisson, Since, Source, Weight, depths_of
from hvgraph.ir.node import MOST_UNITS, Node
from hvgraph.ir.step import Step

BLANK = -1
LONGEST_WINDOW = 32


class Tick(NamedTuple):
    """All that tells one tick's work from another's."""

    age: int  # Ticks since the start, rounded down to the last delay that has passed.
    weights: int  # Which of the per-tick weights.
    frames: tuple[int, ...]  # For each source: which of the window's frames it shows, or BLANK.
    recorded: bool
    time: int = MOST_UNITS  # Rounded down to the last that a `Since` counts from the onset, or -1.


class Window(NamedTuple):
    ticks: tuple[Tick, ...]
    continues: bool  # Whether another window follows, and needs this one's state.
    noise: bool
    watches: bool = False  # Check every area at every tick, to find where a divergence began.
    learning: Hashable = None  # What else a schedule that learns is to do in it.


class Suspect(NamedTuple):
    """What a raised flag means: this was not finite at this tick of the window."""

    name: str
    tick: int


@dataclass
class Unrolled:
    graph: Graph
    suspects: list[Suspect]  # By flag, in the order of computing. Flag 0 is any.
    values: list[dict[Node, Node]]  # For each tick: what each node of the step became.
    first_watched: int = 1

    def sink(self, kind: Any, name: str, index: int, value: Node, suspect: Suspect | None) -> None:
        """With a `suspect`, the value is checked to be finite."""
        self.graph.add(Sink(kind, name, index, len(self.suspects) if suspect else 0), value)
        self.suspects += [suspect] if suspect else []


class Schedule:
    """The part of a step that some probes need."""

    exact = False  # Whether to keep to direct convolutions.

    def __init__(self, step: Step, record: tuple[str, ...]) -> None:
        self.step, self.record = step, record
        self.nodes = step.needed_for(record)
        ops = [node.op for node in self.nodes]
        self.shapes = {name: step.probes[name].shape for name in record}
        self.sources = tuple(step.inlets)
        self.settles_at = step.settling_tick(self.nodes)
        self.noisy = any(isinstance(op, Normal | Poisson) for op in ops)
        switches = [op for op in ops if isinstance(op, Since)]
        self.ages = sorted({0, *(op.age for op in switches if not op.from_onset)})
        self._times = sorted({-1, *(op.age for op in switches if op.from_onset)})
        self.depths = depths_of(self.nodes)
        tensors = {op.name: step.tensors[op.name] for op in ops if isinstance(op, Weight)}
        limits = ((tensor.ticks, name) for name, tensor in tensors.items() if tensor.ticks)
        self._limit = min(limits, default=None)
        self.operations = sum(
            node.op.operations(node) + node.size * bool(node.inputs) for node in self.nodes
        )
        self._largest_map = max(node.size for node in self.nodes if len(node.shape) == 3)
        filtered = [node for node in self.nodes if node.op.takes_filter]
        weights = sum({node.inputs[1].op: node.inputs[1].size for node in filtered}.values())
        self._weights_per_unit = weights / max(sum(node.size for node in filtered), 1)

    def group_size(self, ticks: int) -> int:
        """How many stimuli go through together. It depends on nothing but the model and the run.

        Enough to make a call from Python negligible, and for the maps to outweigh the filters that
        are fetched for them; no more, so that the maps stay in cache.
        """
        operations = max(self.operations * min(ticks, LONGEST_WINDOW), 1)
        wanted = max(1e8 / operations, min(4 * self._weights_per_unit, 16), 1)
        fitting = (32 << 20) / self._largest_map
        return 2 ** max(min(math.ceil(math.log2(wanted)), int(math.log2(fitting)), 8), 0)

    def tick(self, age: int, time: int, frames: tuple[int, ...], recorded: bool) -> Tick:
        """Warm-up, at negative times, uses the weights of tick 0."""
        if self._limit is not None and time >= self._limit[0]:
            count, name = self._limit
            raise RunError(
                f"{name} has weights for {count} ticks, so the model cannot run tick {time}. "
                "Run fewer steps, or declare it with a larger `per_tick`."
            )
        weights = 0 if self._limit is None else max(time, 0)
        age = self.ages[bisect_right(self.ages, age) - 1]
        time = self._times[bisect_right(self._times, time, 1) - 1]
        return Tick(age, weights, frames, recorded, time)

    def unroll(self, window: Window) -> Unrolled:
        graph, step, last = Graph(), self.step, len(window.ticks) - 1
        unrolled = Unrolled(graph, [Suspect("", 0)], [])
        recorded = 0

        def sink(kind: str, name: str, index: int, tick: int, node: Node) -> None:
            graph.owner = node.owner
            suspect = Suspect(name if kind == "record" else node.owner, tick)
            unrolled.sink(kind, name, index, unrolled.values[tick][node], suspect)

        for number, tick in enumerate(window.ticks):
            unrolled.values.append({})
            for node in self.nodes:
                graph.owner = node.owner
                unrolled.values[number][node] = self._instance(node, unrolled, window, number)
            for name in self.record if tick.recorded else ():
                sink("record", name, recorded, number, step.probes[name].node)
            recorded += tick.recorded
            for name, depth in self.depths.items() if window.continues else ():
                first_kept = max(last + 1 - depth, 0)
                if number >= first_kept:
                    sink("keep", name, number - first_kept, number, step.memory[name])

        live = set(graph.live())
        if window.watches:
            unrolled.first_watched = len(unrolled.suspects)
            watched = {probe.node for probe in step.probes.values()} | {*step.memory.values()}
            for number, values in enumerate(unrolled.values):
                for node in self.nodes:
                    if node in watched and values[node] in live:
                        sink("check", "", 0, number, node)
        elif not window.continues:
            # Divergence lasts, so the last value of each loop shows it even if no recording does.
            for node in (step.memory[name] for name in self.depths):
                ticks = [t for t, values in enumerate(unrolled.values) if values[node] in live]
                if node in step.looping and ticks:
                    sink("check", "", 0, ticks[-1], node)
        return unrolled

    def _instance(self, node: Node, unrolled: Unrolled, window: Window, number: int) -> Node:
        graph, tick = unrolled.graph, window.ticks[number]
        inputs = [unrolled.values[number][parent] for parent in node.inputs]
        match op := node.op:
            case Since(age, from_onset):
                return inputs[0] if (tick.time if from_onset else tick.age) >= age else inputs[1]
            case Past(dims, name, delay):
                if delay <= number:
                    return unrolled.values[number - delay][self.step.memory[name]]
                return graph.add(Carried(dims, name, delay - number))
            case Source(dims, name):
                frame = tick.frames[self.sources.index(name)]
                if frame == BLANK:
                    return graph.number(self.step.inlets[name].blank, dims)
                return graph.add(replace(op, frame=frame))
            case Weight(name=name) if self.step.tensors[name].ticks:
                return graph.add(replace(op, tick=tick.weights))
            case Statistic():
                return inputs[1]
            case Normal() | Poisson() if window.noise:
                return graph.add(replace(op, tick=number), *inputs)
            case Normal(dims):
                return graph.number(0, dims)
            case Poisson():
                return graph.map("maximum", inputs[0], graph.number(0))
        return graph.add(op, *inputs)
