"""A whole run as the one graph that the scheduler makes of it, for an exporter to translate."""

from dataclasses import dataclass
from typing import Any

from hvgraph.compiler.ops import Sink
from hvgraph.compiler.schedule import BLANK, Schedule, Window
from hvgraph.errors import InputError, RunError
from hvgraph.ir.node import Node, ancestry
from hvgraph.ir.step import Step
from hvgraph.names import select
from hvgraph.runtime import request
from hvgraph.runtime.job import run_length
from hvgraph.runtime.sampling import sampling

MOST_NODES = 1_000_000


@dataclass(frozen=True)
class Course:
    """The ticks from `-warmup` to `steps`, of which `kept` are returned."""

    steps: int
    warmup: int
    record: tuple[str, ...]
    kept: tuple[int, ...]
    movies: frozenset[str]
    noise: bool

    @classmethod
    def of(
        cls, step: Step, steps: Any, record: Any, at: Any, warmup: Any, movie: Any, noise: Any
    ) -> "Course":
        names = request.recorded_names(record, step)
        schedule = Schedule(step, names)
        if isinstance(movie, bool):
            movies = (step.images or [*step.inlets]) if movie else []
        else:
            movies = select(movie, step.inlets, "a source", InputError)
        if movies and steps is None and step.steps is None:
            raise RunError("Say how many frames the movie has: `steps=`.")
        length, before = (
            run_length(steps, {}, schedule),
            request.tick_count(warmup, step, "warmup", 0),
        )
        if (length + before) * len(schedule.nodes) > MOST_NODES:
            raise RunError(
                f"{length + before:,} ticks of {len(schedule.nodes):,} operations are over the "
                f"limit of {MOST_NODES:,} for an export. Export fewer, or use `tick_to_onnx`."
            )
        kept = tuple(sampling(length, before, at, None, step.dt).starts)
        arrivals = step.latencies(frozenset(step.inlets))
        for area in (step.probes[name].area for name in names):
            request.require_arrival(area, arrivals.get(area, 0), max(*kept, 0) + 1)
        return cls(length, before, names, kept, frozenset(movies), request.switch(noise, "noise"))

    def unroll(self, step: Step) -> tuple[list[Node], dict[str, list[Node]]]:
        """The nodes in order, and those that each recorded name has at the kept ticks."""
        schedule, recorded = Schedule(step, self.record), sorted({*self.kept})
        places = {time: index for index, time in enumerate(recorded)}
        ticks = []
        for time in range(-self.warmup, recorded[-1] + 1):
            frames = (BLANK if time < 0 else time * (s in self.movies) for s in schedule.sources)
            ticks.append(schedule.tick(time + self.warmup, time, tuple(frames), time in places))
        live = schedule.unroll(Window(tuple(ticks), False, self.noise)).graph.live()
        sinks = {
            (node.op.name, node.op.index): node.inputs[0]
            for node in live
            if isinstance(node.op, Sink) and node.op.kind == "record"
        }
        outputs = {name: [sinks[name, places[time]] for time in self.kept] for name in self.record}
        needed = set(ancestry(sinks.values()))
        return [node for node in live if node in needed], outputs
