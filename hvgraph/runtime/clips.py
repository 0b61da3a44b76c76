"""Movie files and iterators as they are shown: streamed, with their frames mapped onto ticks."""

import math
import os
import threading
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from hvgraph.errors import InputError
from hvgraph.io import images, movies
from hvgraph.io.movies import Cursor, MovieFile, Spool
from hvgraph.io.stills import Stills, numbers_in, read_stills
from hvgraph.ir.step import Inlet
from hvgraph.runtime.resources import cores
from hvgraph.runtime.shown import Shown, frame_at, ticks_for


def frames_per_tick(fps: float | None, dt: float | None, drop_frames: bool) -> float:
    if dt is None or fps is None:
        return 1.0
    if dt * fps > 1000 + 1e-6 and not drop_frames:
        raise InputError(
            f"At {fps:g} frames a second, ticks of {dt:g} ms would skip frames. Use a `dt` "
            f"of `1000 / {fps:g} * hv.ms` ({1000 / fps:g} ms) or less, or "
            "pass `drop_frames=True` to `hv.Movie`."
        )
    return dt * fps / 1000


def movie_files(stills: Stills, animations: bool) -> list[MovieFile]:
    """Them all, if the first is a movie's file. With `animations`, a GIF or a TIFF may be one."""
    if not isinstance(first := stills.items[0], str):
        return []
    is_movie = first.lower().endswith(movies.SUFFIXES)
    if not (is_movie or animations):
        return []
    opened = movies.open_movie(Path(first))
    if not is_movie and opened.count == 1:
        return []
    if not all(isinstance(item, str) for item in stills.items):
        raise InputError(f"{stills.names[0]} is a movie, and goes only with other movie files.")
    return [opened, *(movies.open_movie(Path(item)) for item in stills.items[1:])]


class _Timing:
    """Which of one file's frames each tick shows."""

    def __init__(self, file: MovieFile, fps: float | None, dt: float | None, drop: bool) -> None:
        self.firsts, self.per_tick = None, 0.0
        if file.times is None or fps is not None or dt is None:
            self.per_tick = frames_per_tick(fps or file.fps, dt, drop)
            self.length = ticks_for(file.count, self.per_tick)
            return
        self.firsts = np.ceil(file.times / dt - 1e-9).astype(int)
        self.length = int(self.firsts[-1])
        if not drop and not np.diff(self.firsts).all():
            raise InputError(
                f"The frames of {file.path} are uneven, and ticks of {dt:g} ms would skip some. "
                f"Use a `dt` of {math.floor(np.diff(file.times).min())} ms or less, or give "
                "`hv.Movie` an even `fps=`, or `drop_frames=True`."
            )

    def frame(self, tick: int) -> int:
        if self.firsts is None:
            return frame_at(tick, self.per_tick)
        return int(np.searchsorted(self.firsts, tick, side="right")) - 1


class _Cursors:
    """Open files, left where they were last read. A thread takes one out while it reads."""

    def __init__(self) -> None:
        self._idle: deque[Cursor] = deque(maxlen=2 * Clips.together * max(cores(), 4))
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cursors, ()

    def frame(self, file: MovieFile, index: int) -> np.ndarray:
        with self._lock:
            behind = (each for each in self._idle if each.movie is file and each.index <= index)
            if cursor := max(behind, key=lambda each: each.index, default=None):
                self._idle.remove(cursor)
        cursor = cursor or Cursor(file)
        pixels = cursor.frame(index)
        if index + 1 == file.count:
            cursor.close()
        with self._lock:
            self._idle.append(cursor)
        return pixels


class Clips(Shown):
    """Each stimulus is a movie file. One that ends before the others is followed by the blank."""

    together, decodes = 8, True  # Each open file holds a decoder's frames.

    def __init__(
        self,
        files: list[MovieFile],
        listed: Stills,
        fps: float | None,
        dt: float | None,
        drop_frames: bool,
    ) -> None:
        self.names, self.conditions = listed.names, listed.conditions
        self._files, self._cursors = files, _Cursors()
        self._timings = [_Timing(file, fps, dt, drop_frames) for file in files]
        self.length = max(timing.length for timing in self._timings)
        alike = len({(timing.per_tick, timing.length) for timing in self._timings}) == 1
        self._per_tick = (self._timings[0].per_tick if alike else 0) or 1
        self.count = frame_at(self.length - 1, self._per_tick) + 1

    def key(self, tick: int) -> int | None:
        return frame_at(tick, self._per_tick) if tick < (self.length or 0) else None

    def size(self, stimulus: int) -> tuple[int, int]:
        return Cursor(self._files[stimulus % len(self._files)]).frame(0).shape[1:]

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        frames, stimuli = super().load(tick, stimuli, inlet, dtype), stimuli % len(self._files)
        for index in set(stimuli.tolist()):
            if tick < (timing := self._timings[index]).length:
                pixels = self._cursors.frame(self._files[index], timing.frame(tick))
                frames[stimuli == index] = images.as_input(
                    pixels, inlet, dtype, self.names[index], True, filed=True
                )
        return frames

    def digest(self, stimuli: np.ndarray, inlet: Inlet, ticks: range) -> bytes:
        return b"".join(
            str(self._timings[index].per_tick).encode() + self._files[index].digest
            for index in (stimuli % len(self._files)).tolist()
        )


def raw_frame(frame: Any) -> np.ndarray:
    if isinstance(frame, str | os.PathLike):
        return images.pixels_of_file(frame).transpose(1, 2, 0)
    if hasattr(frame, "getbands"):
        return images.pixels_of(frame).transpose(1, 2, 0)
    return numbers_in(frame, "A movie")


class Stream(Shown):
    """An iterator's frames. Only asking for its length takes them all."""

    names, decodes = ["0"], True

    def __init__(self, spool: Spool, per_tick: float, inlet: Inlet, source: str) -> None:
        self._spool, self._per_tick, self._inlet, self._source = spool, per_tick, inlet, source
        if not spool.has(0):
            raise InputError(f"There are no stimuli for {source}.")

    @property
    def length(self) -> int:  # type: ignore[override]
        self._spool.frame(0)  # Refuses an iterator that has been used.
        self._spool.has(movies.MOST_FRAMES)
        return ticks_for(self._spool.count, self._per_tick)

    @property
    def count(self) -> int:
        return self._spool.count

    def _still(self, index: int) -> Stills:
        frame = self._spool.frame(index)
        return read_stills([frame] if self._inlet.image else frame[None], self._inlet, self._source)

    def key(self, tick: int) -> int:
        return frame_at(tick, self._per_tick)

    def size(self, stimulus: int) -> tuple[int, int]:
        return self._still(0).size(0)

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        if not self._spool.has(index := self.key(tick)):
            return super().load(tick, stimuli, inlet, dtype)
        return self._still(index).load(0 * stimuli, inlet, dtype)

    def digest(self, stimuli: np.ndarray, inlet: Inlet, ticks: range) -> None:
        return None

    def expect_one_showing(self) -> None:
        self._spool.keeps = False
