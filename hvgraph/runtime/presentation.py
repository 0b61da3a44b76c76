"""What each source shows at each tick: stills, movies, sequences and blanks."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hvgraph.errors import InputError, listing
from hvgraph.io import arrays, tables
from hvgraph.io.listing import contents_of
from hvgraph.io.movies import Spool
from hvgraph.io.stills import Stills, numbers_in, read_stills, values_of_signal
from hvgraph.ir.step import Inlet, Step
from hvgraph.names import natural
from hvgraph.runtime.clips import Clips, Stream, frames_per_tick, movie_files, raw_frame
from hvgraph.runtime.request import by_source
from hvgraph.runtime.shown import Shown, frame_at, ticks_for
from hvgraph.units import Quantity, refuse_foreign, whole_ticks


class _Blank:
    def __repr__(self) -> str:
        return "hv.blank"

    def __reduce__(self) -> str:
        return "blank"


blank = _Blank()


class Movie:
    """Frames in time: movie files, any set of stills, an iterator of them, or an array.

    At `fps`, by default a file's own, tick `t` shows frame `floor(t * dt * fps)`. Without `fps` or
    `dt`, it shows frame `t`. An array may have an axis of stimuli before that of its frames.
    """

    def __init__(self, frames: Any, fps: float | None = None, *, drop_frames: bool = False) -> None:
        if fps is not None and not (
            isinstance(fps, int | float | np.number) and 0 < fps < math.inf
        ):
            raise InputError(f"`fps` is a positive number of frames a second, not {fps!r}.")
        once = isinstance(frames, Iterable) and iter(frames) is frames
        self.frames = Spool(map(raw_frame, frames)) if once else frames
        self.fps, self.drop_frames = fps, drop_frames


class Sequence:
    """Pairs of stimuli and how long they last: one duration, or one for each stimulus."""

    def __init__(self, parts: Iterable[tuple[Any, Any]]) -> None:
        self.parts = list(parts) if isinstance(parts, Iterable) else []
        if not self.parts or any(
            not isinstance(p, tuple | list) or len(p) != 2 for p in self.parts
        ):
            raise InputError("A sequence is a list of (stimuli, duration) pairs.")


class Generated:
    """Stimuli that are drawn for the input that shows them."""

    def shown(self, inlet: Inlet, dt: float | None) -> Shown:
        raise NotImplementedError


@dataclass
class _Frames(Shown):
    """`stills` holds each stimulus's `count` frames in turn. A still is a frame with no end."""

    stills: Stills
    names: list[str] = ()  # type: ignore[assignment]
    count: int = 1
    per_tick: float = 0.0

    def __post_init__(self) -> None:
        self.length = ticks_for(self.count, self.per_tick) if self.per_tick else None
        self.decodes = self.count > 1 and not isinstance(self.stills.items, np.ndarray)
        self.conditions = {} if self.per_tick else self.stills.conditions

    def key(self, tick: int) -> int | None:
        frame = frame_at(tick, self.per_tick)
        return frame if frame < self.count else None

    def size(self, stimulus: int) -> tuple[int, int]:
        return self.stills.size(stimulus % len(self.names) * self.count)

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        frame = self.key(tick)
        if frame is None:
            return super().load(tick, stimuli, inlet, dtype)
        if self.count > 1 or len(self.names) == 1:
            stimuli = stimuli % len(self.names) * self.count + frame
        return self.stills.load(stimuli, inlet, dtype)

    def digest(self, stimuli: np.ndarray, inlet: Inlet, ticks: range) -> bytes:
        firsts = (stimuli % len(self.names) * self.count).tolist()
        first, last = (frame_at(tick, self.per_tick) for tick in (ticks.start, ticks.stop - 1))
        frames = range(first, min(last + 1, self.count))
        each = (self.stills.digest(start + frame) for start in firsts for frame in frames)
        return str(self.per_tick).encode() + b"".join(each)


class _Series(Shown):
    """Stimuli with the same durations share a `timeline`: the tick at which each part ends."""

    def __init__(self, parts: list[Shown], durations: list[np.ndarray]) -> None:
        self.parts = parts
        self._keys: dict[int, int | None] = {}
        self._first_seen: dict[Hashable, int] = {}
        numbered = {str(place): part for place, part in enumerate(parts, start=1)}
        named = {f"part {place}": part.names for place, part in numbered.items()}
        self.names = common_names(named, [*map(len, durations)], "a sequence")
        self.conditions = conditions_of(numbered, len(self.names))
        ends = np.cumsum(np.stack(np.broadcast_arrays(*durations), axis=1), axis=1)
        self.timelines, timeline_of = np.unique(ends, axis=0, return_inverse=True)
        self.timeline_of, self.length = timeline_of.ravel(), int(ends.max())
        if not self.length:
            raise InputError("Every duration of this sequence is zero.")
        starts = np.insert(self.timelines[:, :-1], 0, 0, axis=1).min(axis=0).tolist()
        onsets = (
            start + p.onset for start, p in zip(starts, parts, strict=True) if p is not _NOTHING
        )
        self.onset = min(onsets, default=0)
        self.together, self.decodes = min(p.together for p in parts), any(p.decodes for p in parts)

    def _at(self, tick: int, timeline: np.ndarray) -> tuple[Shown, int]:
        """The part that is on, and for how many ticks it has been."""
        index = int(np.searchsorted(timeline, tick, side="right"))
        part = self.parts[index] if index < len(self.parts) else _NOTHING
        return part, tick - (int(timeline[index - 1]) if index else 0)

    def key(self, tick: int) -> Hashable:
        """The first tick that looked the same. Each is worked out once, and not for every group."""
        if tick not in self._keys and tick < (self.length or 0):
            now = (self._at(tick, timeline) for timeline in self.timelines)
            keys = tuple((id(part), part.key(since)) for part, since in now)
            is_blank = all(key is None for _, key in keys)
            self._keys[tick] = None if is_blank else self._first_seen.setdefault(keys, tick)
        return self._keys.get(tick)

    def size(self, stimulus: int) -> tuple[int, int] | None:
        return next(filter(None, (part.size(stimulus) for part in self.parts)), None)

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        frames = np.empty((len(stimuli), *inlet.dims), dtype)
        timelines = self.timeline_of[stimuli % len(self.timeline_of)]
        for timeline in np.unique(timelines):
            part, since = self._at(tick, self.timelines[timeline])
            frames[timelines == timeline] = part.load(
                since, stimuli[timelines == timeline], inlet, dtype
            )
        return frames

    def digest(self, stimuli: np.ndarray, inlet: Inlet, ticks: range) -> bytes | None:
        ends = self.timelines[self.timeline_of[stimuli % len(self.timeline_of)]]
        starts = np.insert(ends[:, :-1], 0, 0, axis=1).T
        each: list[Any] = [
            part.digest(
                stimuli, inlet, range(max(ticks.start - at.max(), 0), ticks.stop - at.min())
            )
            for part, at in zip(self.parts, starts, strict=True)
            if at.min() < ticks.stop
        ]
        return None if None in each else b"".join([ends.tobytes(), *each])


class OneOf(Shown):
    """One stimulus of a set, to run by itself."""

    def __init__(self, whole: Shown, index: int) -> None:
        self.whole, self.index = whole, index % len(whole.names)
        self.names, self.length, self.onset = [whole.names[self.index]], whole.length, whole.onset

    def key(self, tick: int) -> Hashable:
        return self.whole.key(tick)

    def size(self, stimulus: int) -> tuple[int, int] | None:
        return self.whole.size(self.index)

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        return self.whole.load(tick, np.full_like(stimuli, self.index), inlet, dtype)


_NOTHING = Shown()


def common_names(named: Mapping[str, list[str]], counts: list[int], what: str) -> list[str]:
    """The names of the first full set of stimuli. Every set has that many, or just one."""
    sizes = {*map(len, named.values()), *counts}
    if len(sizes - {1}) > 1 or 0 in sizes:
        each = [f"{len(names)} for {part}" for part, names in named.items()]
        each += [f"{count} durations" for count in counts if count != 1]
        raise InputError(
            f"The parts of {what} differ in their number of stimuli: {listing(each)}. "
            "Each needs the same number, or a single one for all."
        )
    real = (names for names in named.values() if names is not _NOTHING.names)
    full = next((names for names in real if len(names) == max(sizes)), None)
    return full or (_NOTHING.names if max(sizes) == 1 else [*map(str, range(max(sizes)))])


def conditions_of(parts: Mapping[str, Shown], count: int) -> dict[str, np.ndarray]:
    """For `count` stimuli. A label whose name is taken by other values gains its part's name."""
    merged: dict[str, np.ndarray] = {}
    for title, part in sorted(parts.items(), key=lambda item: len(item[1].names) < count):
        for name, given in part.conditions.items():
            values = np.resize(given, count)
            while (held := merged.setdefault(name, values)) is not values:
                if np.array_equal(held.astype(str), values.astype(str)):
                    break
                name = f"{name}_{title}"
    return merged


def present(value: Any, inlet: Inlet, source: str, dt: float | None) -> Shown:
    if value is blank:
        return _NOTHING
    if isinstance(value, Shown):
        return value
    if isinstance(value, Generated):
        return value.shown(inlet, dt)
    if isinstance(value, Movie):
        return _movie(value, inlet, source, dt)
    if isinstance(value, Sequence):
        parts = [present(part, inlet, source, dt) for part, _ in value.parts]
        return _Series(parts, [_durations(duration, dt) for _, duration in value.parts])
    stills = read_stills(value, inlet, source)
    if files := movie_files(stills, animations=False):
        return Clips(files, stills, None, dt, drop_frames=False)
    return _Frames(stills, stills.names)


def present_all(stimuli: Any, step: Step) -> tuple[dict[str, Shown], list[str]]:
    """What each source that is given shows, and the names of the stimuli."""
    given = by_source(stimuli, step)
    order = sorted(given, key=lambda name: (not step.inlets[name].image, natural(name)))
    shown = {name: present(given[name], step.inlets[name], name, step.dt) for name in order}
    return shown, common_names({name: each.names for name, each in shown.items()}, [1], "a run")


def size_shown(shown: dict[str, Shown], step: Step, stimulus: int) -> tuple[int, int] | None:
    """That of the stimulus's first image, or None if all are blank."""
    images = (each for name, each in shown.items() if step.inlets[name].image)
    return next(filter(None, (each.size(stimulus) for each in images)), None)


def amounts_in(given: Any) -> list[Any]:
    """One amount or several, with or without a unit, as a flat list."""
    refuse_foreign(given, "A duration")
    if isinstance(given, Quantity):
        return [Quantity(value, given.unit) for value in np.ravel(given.value)]
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [amount for item in given for amount in amounts_in(item)]
    return [given]


def _durations(given: Any, dt: float | None) -> np.ndarray:
    ticks = np.array([whole_ticks(each, dt, "A duration") for each in amounts_in(given)], int)
    if (ticks < 0).any():
        raise InputError(f"A duration cannot be negative, and one is {ticks.min()} ticks.")
    return ticks


def _sets_of_frames(given: Any) -> list[Any]:
    """The folders, stacks, tables or patterns that a path stands for. None for one picture."""
    if not isinstance(given, str | os.PathLike):
        return []
    if (folder := Path(given).expanduser()).is_dir():
        own, inner = contents_of(folder)
        return [given] if own else [Path(given, name) for name in inner]
    is_pattern = "*" in str(given) and not folder.exists()
    return [given] * (is_pattern or str(given).lower().endswith(arrays.SUFFIXES + tables.SUFFIXES))


def _movie(movie: Movie, inlet: Inlet, source: str, dt: float | None) -> Shown:
    frames, stimuli = movie.frames, 1
    if isinstance(frames, Spool):
        return Stream(frames, frames_per_tick(movie.fps, dt, movie.drop_frames), inlet, source)
    if isinstance(frames, Generated):
        raise InputError("Generated stimuli move by their own `duration`, and need no `hv.Movie`.")
    if hasattr(frames, "shape") or not inlet.image:
        frames = numbers_in(frames, source) if inlet.image else values_of_signal(frames, source)
        if inlet.image and frames.ndim == 3:
            frames = frames[:, None]
        elif frames.ndim == len(inlet.shape) + 2:
            frames, stimuli = frames.reshape(-1, *frames.shape[2:]), len(frames)
    stills = read_stills(frames, inlet, source)
    if files := movie_files(stills, animations=True):
        return Clips(files, stills, movie.fps, dt, movie.drop_frames)
    per_tick = frames_per_tick(movie.fps, dt, movie.drop_frames)
    names = [*map(str, range(stimuli))]
    paths = [frames] if isinstance(frames, str | os.PathLike) else frames
    by_path = [*map(_sets_of_frames, paths)] if isinstance(paths, list | tuple) else []
    if by_path and all(by_path):
        sets = [each for own in by_path for each in own]
        names, stimuli = [*map(str, sets)], len(sets)
        if stimuli > 1 and len({len(read_stills(each, inlet, source).names) for each in sets}) > 1:
            raise InputError(f"These movies differ in length: {listing(names)}. Run them apart.")
    elif paths is not frames:
        names = [str(frames)]
    return _Frames(stills, names, len(stills.names) // stimuli, per_tick)
