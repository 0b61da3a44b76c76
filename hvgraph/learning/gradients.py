"""`hv.gradients`: the gradient of a weighted sum of responses."""

import weakref
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hvgraph.errors import InputError
from hvgraph.io.stills import numbers_in
from hvgraph.ir.node import show
from hvgraph.ir.step import Inlet
from hvgraph.learning.learner import Batch, Learner, Timing
from hvgraph.learning.losses import LOSS, TARGET, Targets, with_losses
from hvgraph.learning.plastic import Goal, Plastic
from hvgraph.model.selection import tensors_in
from hvgraph.model.signal import Signal
from hvgraph.recent import with_newest
from hvgraph.runtime import request
from hvgraph.runtime.memory import noise_keys
from hvgraph.runtime.network import Network, require_network
from hvgraph.runtime.presentation import Movie, Sequence, blank, present_all, size_shown
from hvgraph.runtime.shown import Shown
from hvgraph.units import Amount

KEPT = 4  # Compiled reverse passes for each network.
_compiled: weakref.WeakKeyDictionary[Network, dict[Hashable, Any]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Gradients:
    """`stimuli` has each one's own, by source if they were given so. `weights` has their sum."""

    stimuli: Any
    weights: dict[str, np.ndarray]


class _EachTick(Shown):
    """The same stimuli, with no tick passing for another."""

    def __init__(self, whole: Shown) -> None:
        self.whole = whole

    def key(self, tick: int) -> int:
        return tick

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        return self.whole.load(tick, stimuli, inlet, dtype)


def _weighted(response: Signal, cotangent: Signal) -> Signal:
    return response * cotangent * response.node.size  # A loss is averaged over its units.


def _compile(net: Network, size: Any, goal: Any, timing: Timing) -> tuple[Learner, Plastic]:
    areas, tensors, sources, exact = goal
    # The cache must not keep its key alive.
    own = net.at_size(size) if size else net.with_weights({})
    step = with_losses(own.step, dict.fromkeys(areas, _weighted))
    losses, differentiated = tuple(LOSS + area for area in areas), dict.fromkeys(tensors, "exact")
    goal = Goal(frozenset(tensors), differentiated, sources=sources, losses=losses, exact=exact)  # type: ignore[arg-type]
    return Learner(own, step, goal.changing, timing), Plastic(step, losses, goal)


def gradients(
    net: Network,
    stimuli: Any,
    cotangents: Mapping[Any, Any],
    *,
    weights: Any = True,
    steps: Amount | None = None,
    at: Any = None,
    warmup: Amount = 0,
    truncate: Amount | None = None,
    window: Amount | None = None,
    seed: int = 0,
    noise: bool = True,
    exact: bool = False,
) -> Gradients:
    """Of the sum of each recorded area times its cotangent, in `net.run` with these options.

    A cotangent is shaped like the recording, or like one stimulus at one tick. `weights` chooses
    among the learned tensors, or is False for none. `exact` keeps to direct convolutions, so that
    a gradient is exactly zero outside a receptive field.
    """
    step = require_network(net).step
    if not isinstance(cotangents, Mapping) or not cotangents:
        raise InputError('Cotangents are a dict by area, such as `{"V1": 1.0}`.')
    by_area = {request.one_name(area, step): value for area, value in cotangents.items()}
    chosen = step.tensors if weights is True else tensors_in(weights, step) if weights else ()
    tensors = tuple(n for n, t in step.tensors.items() if n in chosen and t.role == "learned")
    given = {name: v for name, v in request.by_source(stimuli, step).items() if v is not blank}
    shown, names = present_all(stimuli, step)
    size = size_shown(shown, step, 0) if net.takes_any_size else None
    goal = tuple(by_area), tensors, frozenset(given), request.switch(exact, "exact")
    timing = Timing(steps, at, warmup, truncate, window, noise)
    known = _compiled.setdefault(net, {})
    learner, schedule = known.pop((size, goal), None) or _compile(net, size, goal, timing)
    learner.timing, step = timing, schedule.step
    samples = timing.sampled(learner.net, tuple(by_area), shown)
    if not samples.plain or samples.starts[0] < 0:
        raise InputError("For gradients, the ticks in `at` are in rising order, from 0 on.")
    shown |= {name: _EachTick(shown[name]) for name, v in given.items() if isinstance(v, Sequence)}
    for area, value in by_area.items():
        shape = len(names), len(samples), *step.probes[area].shape
        shown[TARGET + area] = Targets(_cotangent(value, area, shape), samples)
    ids = range(len(names))
    keys = partial(noise_keys, request.whole_number(seed, "seed", 0), ids, [0] * len(ids))
    total = learner.gradient_store(schedule)
    _, found = learner.run(schedule, Batch(shown, np.array(ids), names, keys, samples), total)
    _compiled[net] = with_newest(known, (size, goal), (learner, schedule), KEPT)

    def at_source(name: str) -> np.ndarray:
        value, shape = given[name], step.inlets[name].shape
        frames = shown[name].count if isinstance(value, Movie) else 1  # type: ignore[attr-defined]
        frames = samples.end if isinstance(value, Sequence) else frames
        gradient = np.zeros((len(names), frames, *shape), net.dtype)
        for frame in (frame for frame in range(frames) if (name, frame) in found):
            gradient[:, frame] = found[name, frame].reshape(-1, *shape)
        return gradient if isinstance(value, Movie | Sequence) else gradient[:, 0]

    by_source = {name: at_source(name) for name in given}
    only = next(iter(by_source.values()), None)
    return Gradients(by_source if isinstance(stimuli, Mapping) else only, total.read())


def _cotangent(value: Any, area: str, shape: tuple[int, ...]) -> np.ndarray:
    values = numbers_in(value, f"The cotangent of {area}")
    pairs = zip(values.shape[::-1], shape[::-1], strict=False)
    ranked = values.ndim in (0, len(shape) - 2, len(shape))
    if not ranked or any(given not in (1, full) for given, full in pairs):
        raise InputError(
            f"The cotangent of {area} is {show(values.shape)}. It needs to be a number, "
            f"{show(shape[2:])} for every stimulus and tick, or {show(shape)} as recorded."
        )
    lasting = values.ndim < len(shape) or values.shape[1] == 1
    return np.broadcast_to(values, (shape[0], 1, *shape[2:]) if lasting else shape)
