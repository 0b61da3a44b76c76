"""Checking what a caller asks of a run or a simulation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvgraph.errors import InputError, RunError, suggest
from hvgraph.io.files import PathName
from hvgraph.ir.step import Step
from hvgraph.names import select
from hvgraph.units import whole_ticks

MOST_TICKS = 100_000_000


@dataclass(slots=True)
class Options:
    """As `Network.run` documents them."""

    steps: Any = None
    record: Any = None
    at: Any = None
    bins: Any = None
    warmup: Any = 0
    trials: int = 1
    seed: int = 0
    ids: Any = None
    noise: bool = True
    allow_unreached: bool = False
    progress: Callable[[int, int], None] | None = None
    pool: str | int | None = None
    skip_bad: bool = False
    out: PathName | None = None
    overwrite: bool = False
    client: Any = None


def whole_number(value: Any, what: str, least: int, most: float = 2**63 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not least <= value <= most
    ):
        raise RunError(f"`{what}` is a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def switch(value: Any, what: str) -> bool:
    if value not in (True, False):
        raise RunError(f"`{what}` is True or False, not {value!r}.")
    return bool(value)


def tick_count(duration: Any, step: Step, what: str, least: int) -> int:
    return whole_number(whole_ticks(duration, step.dt, f"`{what}`"), what, least, MOST_TICKS)


def recorded_names(record: Any, step: Step) -> tuple[str, ...]:
    if record is None:
        return step.outputs
    if not (names := select(record, step.probes, "an area or a part of one", RunError)):
        raise RunError("`record` names nothing.")
    return tuple(names)


def require_arrival(area: str, arrival: int | None, end: int, repair: str = "") -> None:
    """`end` is the tick after the last that is recorded."""
    if arrival is None:
        raise RunError(f"The stimulus never reaches {area}. {repair}".strip())
    if arrival >= end:
        raise RunError(
            f"The stimulus first reaches {area} at tick {arrival}, and the recording ends at "
            f"tick {end - 1}. Give more `steps`. {repair}".strip()
        )


def one_name(area: Any, step: Step) -> str:
    names = recorded_names([area], step)
    if len(names) > 1:
        raise RunError(f"{area!r} names {len(names)} areas. Choose one.")
    return names[0]


def by_source(stimuli: Any, step: Step) -> Mapping[str, Any]:
    """Stimuli with no name go to the only image input, or else to the only signal."""
    if stimuli is None:
        stimuli = {}
    elif not isinstance(stimuli, Mapping):
        candidates = step.images or list(step.inlets)
        if len(candidates) != 1:
            raise InputError(
                f"Give the stimuli by source, as a dict with the keys {candidates}, or on the "
                "command line as NAME=PATH."
            )
        return {candidates[0]: stimuli}
    for name in stimuli.keys() - step.inlets.keys():
        raise InputError(f"The model has no source {name!r}. {suggest(name, step.inlets)}")
    for name in step.images:
        if name not in stimuli:
            raise InputError(
                f"Nothing was given for the input {name}. To show nothing, give `hv.blank`."
            )
    return stimuli


def stimulus_ids(ids: Iterable[Any] | None, count: int) -> list[Any]:
    """They key the noise, and are by default the positions."""
    several = np.iterable(ids) and not isinstance(ids, str)
    listed = list(range(count) if ids is None else ids if several else [ids])
    if len(listed) != count or not all(isinstance(id_, int | np.integer | str) for id_ in listed):
        raise RunError(f"`ids` needs one integer or string for each of {count} stimuli.")
    return listed


def pooling(pool: Any) -> str | int | None:
    if isinstance(pool, str) and pool not in ("mean", "max"):
        raise RunError(f'`pool` is "mean", "max" or the side of a grid, not {pool!r}.')
    return pool if pool is None or isinstance(pool, str) else whole_number(pool, "pool", 1)
