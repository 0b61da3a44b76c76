"""Choosing a stimulus, a time and channels from what there is."""

from pathlib import PurePath
from typing import Any

import numpy as np

from hvgraph.errors import RunError, listing, suggest
from hvgraph.ir.node import Shape
from hvgraph.ir.step import Labels
from hvgraph.runtime.recording import Recording
from hvgraph.units import Quantity, in_ticks


def position(index: Any, length: int, what: str) -> int:
    whole = isinstance(index, int | np.integer) and not isinstance(index, bool)
    if not whole or not -length <= index < length:
        raise RunError(f"{what} is a position from 0 to {length - 1}, not {index!r}.")
    return int(index) % length


def require_recording(rec: Any) -> None:
    if not isinstance(rec, Recording):
        raise RunError(f"Expected the recording that `run` returns, not a {type(rec).__name__}.")


def responses(rec: Recording, area: Any, stimulus: Any) -> np.ndarray:
    """(trial, time, channel, y, x) for one stimulus, given by position or by name."""
    require_recording(rec)
    trials = rec.trial_count
    names = rec.stimuli[::trials]
    if isinstance(stimulus, str | PurePath):
        found = [i for i, name in enumerate(names) if name == str(stimulus)]
        found = found or [i for i, name in enumerate(names) if PurePath(name).name == str(stimulus)]
        if len(found) != 1:
            raise RunError(f"{stimulus!r} names {len(found)} stimuli. {suggest(stimulus, names)}")
        stimulus = found[0]
    first = position(stimulus, len(names), "`stimulus`") * trials
    values = rec[area][first : first + trials]
    return values if values.ndim == 5 else values[..., None, None]


def sample_at(rec: Recording, at: Any) -> int:
    """The sample that holds a tick or a time in ms. -1 is the last."""
    if not (
        isinstance(at, int | np.integer) or (isinstance(at, Quantity) and not np.ndim(at.value))
    ):
        raise RunError(f"`at` is one tick, or one time such as `30 * hv.ms`, not {at!r}.")
    if not isinstance(at, Quantity) and at < 0:
        return position(at, len(rec.times), "`at`")
    time = (in_ticks(at if isinstance(at, Quantity) else int(at), rec.dt, "`at`") + 1e-6) * (
        rec.dt or 1
    )
    holding = np.flatnonzero((rec.bins[:, 0] <= time) & (time < rec.bins[:, 1]))
    if not holding.size:
        held = listing(f"{time:g}" for time in rec.times)
        raise RunError(f"at={at} was not recorded. The times, in {rec.time_unit}, are {held}.")
    return int(holding[0])


def time_text(rec: Recording, sample: int) -> str:
    start, stop = rec.bins[sample]
    last = stop if rec.dt else stop - 1
    span = f"{start:g}" if stop - start < 1.5 * (rec.dt or 1) else f"{start:g} to {last:g}"
    return f"{span} ms" if rec.dt else f"tick {span}"


def unit_table(shape: Shape, labels: Labels) -> dict[str, np.ndarray]:
    """For each unit of a flattened area: its channel, row and column, and its channel's labels."""
    channel, y, x = np.indices((*shape, 1, 1)[:3]).reshape(3, -1)
    own = {name: np.asarray(values)[channel] for name, values in labels.items()}
    return own | {"channel": channel, "y": y, "x": x}


def channels_of(chosen: Any, count: int, most: int) -> np.ndarray:
    """Those that are chosen, by default the first `most`."""
    chosen = list(chosen) if isinstance(chosen, tuple) else chosen
    try:
        found = np.arange(count)[slice(most) if chosen is None else chosen].ravel()
    except (IndexError, TypeError):
        found = np.arange(0)
    if not found.size:
        raise RunError(f"{chosen!r} does not choose among {count} channels.")
    return found
