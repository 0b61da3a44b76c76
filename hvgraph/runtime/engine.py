"""Running one window of ticks on one group of stimuli, and explaining it if that goes wrong."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from hvgraph.compiler.parameters import Parameters, address_of
from hvgraph.compiler.plan import Plan, compile_window
from hvgraph.compiler.program import Program
from hvgraph.compiler.schedule import LONGEST_WINDOW, Schedule, Suspect, Window
from hvgraph.errors import DivergenceError, RunError
from hvgraph.io.images import check_range
from hvgraph.ir.leaves import Source
from hvgraph.ir.step import Step
from hvgraph.kernels.routine import compiling
from hvgraph.recent import with_newest
from hvgraph.runtime.memory import Memory
from hvgraph.runtime.pooling import pooled
from hvgraph.runtime.workspace import Control, Workspaces

PLANS_KEPT = 64


class Traffic(NamedTuple):
    """What one call reads and writes. Only a frame's or record's first axis may have gaps."""

    frames: Mapping[tuple[str, int], np.ndarray]  # By source and number: (member, channel, y, x).
    records: Mapping[str, np.ndarray]  # (member, tick, ...)
    memory: Memory
    first: int  # The group's first member in `memory`.
    time: int  # Of the window's first tick.
    names: Sequence[str]  # Of the members, for messages.
    stored: Mapping[str, np.ndarray] = MappingProxyType({})


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Planning makes many objects and no garbage, and searching them took a third of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _schedule(step: Step, record: tuple[str, ...], pool: str | int | None = None) -> Schedule:
    return Schedule(pooled(step, record, pool), record)


class Engine:
    """A step with its weights, and the plans compiled for it. Threads may share it.

    Weights that learn are in `stored`, and whoever changes them raises `revision`.
    """

    def __init__(self, step: Step, parameters: Parameters, workspaces: Workspaces) -> None:
        self.step, self.dtype = step, parameters.dtype
        self.parameters, self.workspaces = parameters, workspaces
        self.stored: dict[str, np.ndarray] = {}
        self.revision = 0
        self._plans: dict[tuple[Schedule, Window, int, int], Plan] = {}
        self.schedule = lru_cache(PLANS_KEPT)(partial(_schedule, step))

    def plan(self, schedule: Schedule, window: Window, batch: int, control: Control) -> Plan:
        key = schedule, window, batch, control.threads
        if (plan := self._plans.get(key)) is None or plan.revision != self.revision:
            with compiling, _collector_paused():
                plan = self._plans.get(key)
                if plan is None:
                    plan = compile_window(schedule, window, self.parameters, batch, control.threads)
                    self._plans = with_newest(self._plans, key, plan, PLANS_KEPT)
                self.set_up(plan, self.stored, control)
        return plan

    def set_up(self, plan: Plan, stored: Mapping[str, np.ndarray], control: Control) -> None:
        if plan.setup is not None and plan.revision != self.revision:
            slots = [address_of(stored[slot.name]) for slot in plan.setup.slots]
            self.workspaces.execute(plan.setup, slots, control)
        plan.revision = self.revision

    def run(self, schedule: Schedule, window: Window, traffic: Traffic, control: Control) -> Plan:
        plan = self.plan(schedule, window, len(traffic.names), control)
        if flags := self.workspaces.execute(plan.program, slots_of(plan.program, traffic), control):
            self._check_inputs(
                traffic, [plan.inputs[flag] for flag in flags if flag in plan.inputs]
            )
            if suspects := [plan.suspects[flag] for flag in flags if flag < len(plan.suspects)]:
                earliest = self._watch(schedule, window, traffic, control) or suspects[0]
                raise self._divergence(
                    earliest.name.partition(":")[0], traffic.time + earliest.tick
                )
        return plan

    def launches(self, ticks: int) -> list[tuple[str, str]]:
        """The area and kernel of each launch, for one still image with every area recorded."""
        schedule = self.schedule(self.step.areas)
        frames, times = (0,) * len(schedule.sources), range(min(ticks, LONGEST_WINDOW))
        window = Window(tuple(schedule.tick(t, t, frames, True) for t in times), False, True)
        return self.plan(schedule, window, 1, Control(1)).program.labels

    def _check_inputs(self, traffic: Traffic, sources: list[Source]) -> None:
        for source in sources:
            frames, inlet = traffic.frames[source.name, source.frame], self.step.inlets[source.name]
            for frame, name in zip(frames, traffic.names, strict=True):
                check_range(frame, inlet.bounded, f"Stimulus {name} of {source.name}")

    def _watch(
        self, schedule: Schedule, window: Window, traffic: Traffic, control: Control
    ) -> Suspect | None:
        """Run the window again with every area checked, to find the first that is not finite."""
        plan = self.plan(schedule, window._replace(watches=True), len(traffic.names), control)
        flags = self.workspaces.execute(plan.program, slots_of(plan.program, traffic), control)
        return next(
            (plan.suspects[f] for f in flags if plan.first_watched <= f < len(plan.suspects)), None
        )

    def _divergence(self, area: str, tick: int) -> DivergenceError:
        time = "" if self.step.dt is None else f" ({tick * self.step.dt:g} ms)"
        in_loop = any(node.owner == area for node in self.step.looping)
        error = DivergenceError(
            f"{area} is no longer finite at tick {tick}{time}. "
            + (
                "Its loop diverges: weaken the recurrent weights, or bound or normalize its cell."
                if in_loop
                else "Look for an overflow, a division by zero, or a root or log of a negative."
            )
        )
        error.area, error.tick = area, tick
        return error


def slots_of(program: Program, traffic: Traffic) -> list[int]:
    values = []
    for kind, name, position in program.slots:
        if kind == "ring":
            if (ring := traffic.memory.rings.get(name)) is None:
                raise RunError(
                    f"This network reads {name} before it begins, so its file is unsound."
                )
            entry = (ring.head + position) % ring.length
            values.append(
                ring.address + entry * ring.entry_bytes + traffic.first * ring.member_bytes
            )
        elif kind == "frame":
            values.append(address_of(traffic.frames[name, position]))
        elif kind == "apart":
            frame = traffic.frames[name, position]
            values.append(frame.strides[0] // frame.itemsize)
        elif kind == "stored":
            values.append(address_of(traffic.stored[name]))
        elif kind == "record":
            values.append(address_of(traffic.records[name]))
        elif kind == "stride":
            values.append(traffic.records[name].strides[0] // traffic.records[name].itemsize)
        else:
            clocks = traffic.memory.clocks[traffic.first :]
            values.append(address_of(clocks))
    return values
