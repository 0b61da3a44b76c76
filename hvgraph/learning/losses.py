"""Losses, as further probes of a step that read their targets from further sources."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hvgraph.blocks.competition import WinnerTakeAll
from hvgraph.blocks.pooling import GlobalSum, MaxPool, SumPool
from hvgraph.errors import InputError, ModelError, require_known
from hvgraph.io.stills import numbers_in
from hvgraph.ir.leaves import Source
from hvgraph.ir.node import Node, show
from hvgraph.ir.pointwise import Broadcast, Map
from hvgraph.ir.step import Inlet, Probe, Step
from hvgraph.ir.windows import PoolChannels
from hvgraph.model.block import Cell
from hvgraph.model.probing import with_probe
from hvgraph.model.signal import Signal, as_dims, pointwise, stop_gradient
from hvgraph.runtime.sampling import Sampling
from hvgraph.runtime.shown import Shown

Loss = Callable[[Signal, Signal], Signal]
LOSS, ACCURACY, TARGET = "the loss on ", "the accuracy of ", "the target for "
LEAST_RATE = 1e-8


def _before_any_softmax(x: Signal) -> Signal:
    """A readout that ends in a softmax gives probabilities, and must not get a second one."""
    node = x.node
    while isinstance(node.op, Broadcast) and node.inputs[0].shape == node.shape:
        node = node.inputs[0]
    if node.op == Map("divide"):
        raised, total = node.inputs
        summed = isinstance(total.op, PoolChannels) and total.op.reduction == "sum"
        if raised.op == Map("exp") and summed and total.shape[0] == 1 and total.inputs[0] is raised:
            return Signal(raised.inputs[0], x.vector)
    return x


def cross_entropy(response: Signal, chances: Signal) -> Signal:
    logits = _before_any_softmax(response)
    shifted = logits - stop_gradient(MaxPool(over="channels")(logits))
    total = SumPool(over="channels")
    return pointwise("log", total(pointwise("exp", shifted))) - total(chances * shifted)


def squared_error(response: Signal, target: Signal) -> Signal:
    return (response - target) ** 2


def poisson(mean: Signal, counts: Signal) -> Signal:
    return mean - counts * pointwise("log", mean + LEAST_RATE)


NAMED = {loss.__name__: loss for loss in (cross_entropy, squared_error, poisson)}


def loss_of(given: Any) -> Loss:
    if callable(given):
        return given
    require_known(given, NAMED, "loss", ModelError)
    return NAMED[given]


def _correct(logits: Signal, chances: Signal) -> Signal:
    likeliest = chances >= MaxPool(over="channels")(chances)
    return SumPool(over="channels")(WinnerTakeAll(binary=True)(logits) * likeliest)


def _mean(c: Any, response: Signal, target: Signal, *, of: Loss) -> Signal:
    each = of(response, target)
    if not isinstance(each, Signal):
        raise ModelError(f"A loss is a function of two signals that returns one, not {each!r}.")
    return SumPool(over="channels")(GlobalSum()(each)) * (1 / each.node.size)


def with_losses(step: Step, losses: Mapping[str, Loss]) -> Step:
    """Each loss is averaged over its units. Cross-entropy brings the accuracy with it."""
    for area, loss in losses.items():
        response, owner = step.probes[area], LOSS + area
        dims = as_dims(response.node.shape)
        inlet = Inlet(dims, response.shape, image=False)
        step = replace(step, inlets=step.inlets | {TARGET + area: inlet})
        source = Node(Source(dims, TARGET + area), owner=owner)
        target = Probe(source, response.area, response.vector, {}, None)
        measures = {LOSS: loss} | ({ACCURACY: _correct} if loss is cross_entropy else {})
        for prefix, measure in measures.items():
            mean = Cell(_mean, ("target",), {"of": measure})
            step = with_probe(step, prefix + area, owner, mean, response, target)
    return step


@dataclass
class Targets(Shown):
    """`values` holds classes, or (stimulus, time, ...) for each chosen tick or one for all."""

    values: np.ndarray
    samples: Sampling

    def __post_init__(self) -> None:
        self._index = {tick: index for index, tick in enumerate(self.samples.starts)}

    def key(self, tick: int) -> int | None:
        return self._index.get(tick) if self.values.ndim > 1 and self.values.shape[1] > 1 else 0

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        if self.values.ndim == 1:
            chosen = self.values[stimuli, None] == np.arange(inlet.dims[0])
        else:
            chosen = self.values[stimuli, self.key(tick)]
        return np.ascontiguousarray(chosen, dtype).reshape(len(stimuli), *inlet.dims)


def targets_for(
    given: Any, area: str, probe: Probe, loss: Loss, count: int, samples: Sampling
) -> Targets:
    """Targets are one for each stimulus, with or without an axis for the chosen ticks."""
    values, shape, what = numbers_in(given, TARGET + area), probe.shape, f"The targets for {area}"
    if values.shape[:1] != (count,):
        raise InputError(f"{what} are {show(values.shape)}, and there are {count} stimuli.")
    if not np.isfinite(values).all():
        raise InputError(f"{what} are not all finite.")
    if loss is cross_entropy and probe.node.shape[0] == 1:
        raise InputError(f"Cross-entropy needs a unit for each class, and {area} has one.")
    if loss is cross_entropy and probe.node.pixels == 1 and values.size == count:
        if ((values % 1 != 0) | (values < 0) | (values >= shape[0])).any():
            raise InputError(
                f"{area} has {shape[0]} units, so classes are whole numbers from 0 to "
                f"{shape[0] - 1}, and these run from {values.min():g} to {values.max():g}."
            )
        return Targets(values.ravel().astype(int), samples)
    if values.shape[1:] == shape or values.size == count * probe.node.size == count:
        values = values.reshape(count, 1, *shape)
    if values.shape[1:] not in ((1, *shape), (len(samples), *shape)):
        raise InputError(
            f"{what} are {show(values.shape)}. They need to be {show((count, *shape))}, or "
            f"{show((count, len(samples), *shape))} to differ between the ticks in `at`."
        )
    if values.shape[1] > 1 and min(samples.starts) < 0:
        raise InputError(f"{what} cannot differ between ticks of the warm-up.")
    if loss is cross_entropy and (values.min() < 0 or not np.allclose(values.sum(2), 1, atol=1e-3)):
        raise InputError(
            f'{what} are neither classes nor probabilities. For others, use loss="squared_error".'
        )
    if loss is poisson and values.min() < 0:
        raise InputError(f"{what} are counts, and cannot be negative.")
    return Targets(values, samples)
