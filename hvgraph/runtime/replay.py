"""Repeating a small run on new arrays, whose checks and planning would outlast its arithmetic."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from hvgraph.runtime.engine import Traffic
from hvgraph.runtime.job import Job
from hvgraph.runtime.presentation import Movie
from hvgraph.runtime.recording import Recording
from hvgraph.runtime.request import Options, by_source
from hvgraph.runtime.sharing import slices
from hvgraph.runtime.workspace import Control
from hvgraph.units import Quantity

MOST_ROWS, MOST_WINDOWS, KEPT = 1024, 16, 16
LIGHT = 5e8  # Operations that take about as long as handing groups to threads.
_PLAIN = (type(None), bool, int, str)


def _plain(value: Any) -> tuple[Any, ...]:
    if type(value) is list or type(value) is tuple:
        return tuple(map(_plain, value))
    if type(value) is Quantity and type(value.value) is float:
        return value.value, value.unit, Quantity
    if type(value) not in _PLAIN:
        raise TypeError
    return type(value), value  # True is equal to 1, and is refused where 1 is not.


def form_of(stimuli: Any, o: Options) -> tuple[Hashable, list[np.ndarray]] | None:
    """All about a call but the values in its arrays, and those arrays. None for any other call."""
    if o.ids is not None or o.progress or o.client or o.skip_bad:
        return None
    timing = o.steps, o.at, o.bins, o.warmup
    try:
        key: list[Any] = [
            _plain((*timing, o.record, o.pool, o.trials, o.seed, o.noise, o.allow_unreached))
        ]
    except TypeError:
        return None
    arrays = []
    for name, given in stimuli.items() if type(stimuli) is dict else [(None, stimuli)]:
        array = given.frames if type(given) is Movie else given
        if type(array) is not np.ndarray:
            return None
        key += name, array.shape, array.dtype, array is given or (given.fps, given.drop_frames)
        arrays.append(array)
    return tuple(key), arrays


class Replay:
    """The windows of a job that is one group or is light, and whose arrays need no converting."""

    def __init__(self, job: Job, sources: list[str], moving: list[bool]) -> None:
        self._playback, self._moving = job.playback(None), moving
        self._control, self._like = Control(job.network.threads), job.recording({}, [])
        self._shapes = {k: v.shape for k, v in job.allocate(job.rows, len(job.samples)).items()}
        self._groups = [
            (rows, job.memory(self._playback, range(rows.start, rows.stop)).clocks)
            for rows in slices(job.rows, job.group_size(self._playback.schedule))
        ]
        self._windows = []
        written = 0
        for start, window, needed in self._playback.windows(-job.warmup, job.samples.end):
            frames = [(slot, sources.index(slot[0]), key) for slot, (_, key) in needed.items()]
            self._windows.append((start, window, frames, written))
            written += sum(tick.recorded for tick in window.ticks)
        job.shown.clear()  # The first call's arrays are not ours to keep.

    @classmethod
    def of(cls, job: Job, stimuli: Any, arrays: list[np.ndarray]) -> "Replay | None":
        step = job.network.step
        playback, given = job.playback(job.size), by_source(stimuli, step)
        moving = [type(each) is Movie for each in given.values()]
        ready = all(
            array.dtype == job.network.dtype
            and array.shape == (job.rows, *array.shape[1 : 1 + moves], *step.inlets[name].shape)
            for name, array, moves in zip(given, arrays, moving, strict=True)
        )
        work = job.rows * playback.schedule.operations * (job.warmup + job.samples.end)
        light = work < LIGHT and job.rows <= MOST_ROWS
        small = job.trials == 1 and (light or job.rows <= job.group_size(playback.schedule))
        short = job.warmup + job.samples.end <= MOST_WINDOWS * playback.span
        fits = ready and small and short and playback.in_place and not job.network.takes_any_size
        return cls(job, [*given], moving) if fits else None

    def __call__(self, arrays: list[np.ndarray]) -> Recording:
        playback, like, moving = self._playback, self._like, self._moving
        out = {name: np.empty(shape, playback.engine.dtype) for name, shape in self._shapes.items()}
        arrays, whole = [*map(np.ascontiguousarray, arrays)], len(self._groups) == 1
        for rows, clocks in self._groups:
            memory, names = playback.memory(len(clocks)), like.stimuli[rows]
            memory.clocks = clocks.copy()
            for start, window, wanted, written in self._windows:
                frames = {
                    slot: arrays[i][rows, frame] if moving[i] else arrays[i][rows]  # type: ignore[index]
                    for slot, i, frame in wanted
                }
                records = (
                    out if whole and not written else {k: v[rows, written:] for k, v in out.items()}
                )
                traffic = Traffic(frames, records, memory, 0, start, names)
                playback.run(window, traffic, self._control)
        labels = {name: dict(each) for name, each in like.labels.items()}
        return Recording(
            *(out, like.stimuli.copy(), like.trials.copy(), like.bins.copy(), like.dt, labels),
            *(like.seed, like.noise, like.fingerprint),
        )
