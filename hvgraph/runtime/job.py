"""A run's checked request, any rows and times of which can be played by themselves."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hvgraph.compiler.schedule import Schedule
from hvgraph.errors import InputError, RunError
from hvgraph.ir.node import Shape, show
from hvgraph.runtime import request
from hvgraph.runtime.memory import Carried, Memory, noise_keys
from hvgraph.runtime.playback import Playback, span_for
from hvgraph.runtime.presentation import conditions_of, present_all, size_shown
from hvgraph.runtime.recording import Recording
from hvgraph.runtime.request import Options
from hvgraph.runtime.resources import require_memory
from hvgraph.runtime.sampling import sampling
from hvgraph.runtime.sharing import share_out, slices
from hvgraph.runtime.shown import Shown
from hvgraph.runtime.workspace import Control

if TYPE_CHECKING:
    from hvgraph.runtime.network import Network

Size = tuple[int, int] | None  # None is the network's own.


class Job:
    """A row is one trial of one stimulus."""

    def __init__(self, network: "Network", stimuli: Any, o: Options) -> None:
        self.network, step = network, network.step
        self.record, self.pool = request.recorded_names(o.record, step), request.pooling(o.pool)
        self.warmup = request.tick_count(o.warmup, step, "warmup", 0)
        self.trials = request.whole_number(o.trials, "trials", 1)
        self.seed = request.whole_number(o.seed, "seed", 0)
        self.noise = request.switch(o.noise, "noise")
        self.skip_bad = request.switch(o.skip_bad, "skip_bad")
        self.shown, self.names = present_all(stimuli, step)
        self.ids = request.stimulus_ids(o.ids, len(self.names))
        self.rows = len(self.names) * self.trials
        self.size: Size = None
        if network.takes_any_size:
            self.size = next(filter(None, map(self._size_of, range(len(self.names)))), None)
        schedule = self.schedule(self.size)
        length = run_length(o.steps, self.shown, schedule)
        self.samples = sampling(length, self.warmup, o.at, o.bins, step.dt)
        if not o.allow_unreached:
            repair = "To record it anyway, pass `allow_unreached=True`."
            require_reached(schedule, self.shown, self.samples.end, repair)
        self.span = span_for(self.warmup + self.samples.end, self.samples, self.shown)
        self.shapes: dict[str, Shape] = schedule.shapes
        for each in self.shown.values() if self.rows == 1 else ():
            each.expect_one_showing()

    def schedule(self, size: Size) -> Schedule:
        return self.network.engine(size).schedule(self.record, self.pool)

    def playback(self, size: Size) -> Playback:
        return Playback(
            *(self.network.engine(size), self.schedule(size), self.shown, self.warmup),
            *(self.samples.end, self.noise, self.samples),
            span=self.span,
        )

    def memory(self, playback: Playback, rows: range) -> Memory:
        memory = playback.memory(len(rows))
        if playback.schedule.noisy:
            ids, trials = (
                (self.ids[r // self.trials] for r in rows),
                (r % self.trials for r in rows),
            )
            memory.clocks[:, 0] = noise_keys(self.seed, ids, trials)
        return memory

    def group_size(self, schedule: Schedule) -> int:
        together = (each.together for each in self.shown.values())
        return min([schedule.group_size(self.warmup + self.samples.end), *together])

    @property
    def sample_bytes(self) -> int:
        return sum(map(math.prod, self.shapes.values())) * self.network.dtype.itemsize

    def allocate(self, rows: int, times: int) -> dict[str, np.ndarray]:
        require_memory(
            rows * times * self.sample_bytes + 32 * rows + 64 * times,
            f"Recording {rows:,} presentations at {times:,} times",
            'Record less, with `at=`, `bins=` or `pool=`, or write to disk with `out="NAME.zarr"`.',
        )
        dtype = self.network.dtype
        return {name: np.empty((rows, times, *shape), dtype) for name, shape in self.shapes.items()}

    def placeholders(self) -> dict[str, np.ndarray]:
        """Arrays of the recording's shapes that take no memory."""
        nothing, front = np.array(np.nan, self.network.dtype), (self.rows, len(self.samples))
        return {
            name: np.broadcast_to(nothing, front + shape) for name, shape in self.shapes.items()
        }

    def _size_of(self, stimulus: int) -> Size:
        try:
            return size_shown(self.shown, self.network.step, stimulus)
        except InputError:
            if self.skip_bad:
                return self.size
            raise

    def _stretches(self, rows: slice) -> Iterator[tuple[Size, int, int]]:
        """The ranges of consecutive rows whose stimuli have one size."""
        if not self.network.takes_any_size:
            yield None, rows.start, rows.stop
            return
        stimuli = range(rows.start // self.trials, -(-rows.stop // self.trials))
        for size, alike in itertools.groupby(stimuli, self._size_of):
            first = (listed := list(alike))[0]
            for name, shape in self.schedule(size).shapes.items():
                if shape != self.shapes[name]:
                    raise InputError(
                        f"{name} is {show(self.shapes[name])} for {self.names[0]} but "
                        f"{show(shape)} for {self.names[first]}, which is another size. Run them "
                        'apart, give the model a size, or pass `pool="mean"`.'
                    )
            stop = (first + len(listed)) * self.trials
            yield size, max(first * self.trials, rows.start), min(stop, rows.stop)

    def play(
        self,
        rows: slice,
        out: Mapping[str, np.ndarray],
        control: Control,
        progress: Callable[[int, int], None] | None = None,
        times: range | None = None,
        carried: Carried | None = None,
    ) -> list[int]:
        """Fill `out`, which holds just these rows and samples. It returns the rows it skipped.

        Samples that follow others start from the state `carried`, and leave their own there.
        """
        skipped: list[int] = []

        def played(playback: Playback, group: slice, control: Control) -> bool:
            part = slice(group.start - rows.start, group.stop - rows.start)
            own = {name: array[part] for name, array in out.items()}
            try:
                self._play_group(playback, group, own, control, times, carried)
            except InputError:
                if not self.skip_bad:
                    raise
                for array in own.values():
                    array.fill(np.nan)
                return False
            return True

        def play_group(playback: Playback, group: slice, control: Control) -> None:
            if not played(playback, group, control):
                members = range(group.start, group.stop)
                skipped.extend(r for r in members if not played(playback, slice(r, r + 1), control))

        for size, first, stop in self._stretches(rows):
            playback = self.playback(size)
            groups = slices(stop, self.group_size(playback.schedule), first)
            for group in share_out(partial(play_group, playback), groups, control):
                if progress:
                    progress(group.stop, self.rows)
        return skipped

    def _play_group(
        self,
        playback: Playback,
        group: slice,
        out: Mapping[str, np.ndarray],
        control: Control,
        times: range | None,
        carried: Carried | None,
    ) -> None:
        rows = range(group.start, group.stop)
        memory, stimuli = self.memory(playback, rows), [row // self.trials for row in rows]
        if carried is not None and times is not None and times.start:
            memory.restore(rows, carried)
        names = [self.names[index] for index in stimuli]
        playback.play(np.array(stimuli), names, memory, out, control, times)
        if carried is not None:
            carried.update(memory.saved(rows))

    def recording(self, arrays: dict[str, Any], skipped: list[int]) -> Recording:
        step, trials = self.network.step, self.trials
        given = conditions_of(self.shown, len(self.names))
        conditions = {name: values.repeat(trials) for name, values in given.items()}
        if len(skipped) == self.rows:
            raise InputError("No stimulus could be used. Run without `skip_bad` to see why.")
        if self.skip_bad or skipped:
            if "skipped" in conditions:
                raise InputError(
                    "`skip_bad` marks rows as `skipped`. Rename the label of that name."
                )
            conditions["skipped"] = np.isin(np.arange(self.rows), skipped)
        return Recording(
            arrays=arrays,
            stimuli=[name for name in self.names for _ in range(trials)],
            trials=np.arange(self.rows) % trials,
            bins=self.samples.spans() * (step.dt or 1),
            dt=step.dt,
            labels={name: dict(step.probes[name].labels) for name in self.record},
            seed=self.seed,
            noise=self.noise,
            fingerprint=self.network.fingerprint,
            conditions=conditions,
        )


def run_length(asked: Any, shown: dict[str, Shown], schedule: Schedule) -> int:
    """The ticks asked for, or else those of the stimuli, the model or its settling."""
    if asked is None:
        lengths = [each.length for each in shown.values() if each.length is not None]
        asked = max(lengths) if lengths else schedule.step.steps
    if asked is None:
        if schedule.settles_at is None:
            raise RunError("This model has a loop or state, so say how long to run it: `steps=`.")
        asked = schedule.settles_at + 1
    return request.tick_count(asked, schedule.step, "steps", 1)


def require_reached(schedule: Schedule, shown: dict[str, Shown], end: int, repair: str) -> None:
    step = schedule.step
    delays = [(each.onset, step.latencies(frozenset([name]))) for name, each in shown.items()]
    for area in (step.probes[name].area for name in schedule.record if shown):
        arrival = min((onset + to[area] for onset, to in delays if area in to), default=None)
        if area not in step.inlets:
            request.require_arrival(area, arrival, end, repair)
