"""`Trainer`: a network that learns, one batch at a time."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from numbers import Real
from typing import Any, NamedTuple, get_args

import numpy as np

from hvgraph.compiler.parameters import aligned_zeros
from hvgraph.errors import DivergenceError, InputError, ModelError, RunError, listing
from hvgraph.ir.leaves import Weight
from hvgraph.ir.step import CLASS, Step
from hvgraph.learning import data
from hvgraph.learning import rules as library
from hvgraph.learning.learner import Batch, Learner, Timing
from hvgraph.learning.losses import (
    ACCURACY,
    LOSS,
    TARGET,
    cross_entropy,
    loss_of,
    targets_for,
    with_losses,
)
from hvgraph.learning.plastic import Goal, Plastic
from hvgraph.learning.rule import Each, Lifetime, Rule, as_rule
from hvgraph.learning.synapses import projections
from hvgraph.learning.trial import Trial
from hvgraph.learning.updates import Updates
from hvgraph.model.selection import tensors_in
from hvgraph.names import name_of
from hvgraph.runtime import request
from hvgraph.runtime.description import Profile
from hvgraph.runtime.memory import Memory, noise_keys
from hvgraph.runtime.network import Network, require_network
from hvgraph.runtime.presentation import present_all
from hvgraph.runtime.sampling import Sampling
from hvgraph.runtime.shown import Shown
from hvgraph.runtime.workspace import Control
from hvgraph.units import Amount

Reward = Callable[[dict[str, np.ndarray], Any], Any]


class Lessons(NamedTuple):
    """Stimuli with their targets, checked and ready for any batch of them."""

    shown: dict[str, Shown]
    names: Sequence[str]
    samples: Sampling
    targets: Any  # As they were given, for the reward.


@dataclass
class Counters:
    """The batches learned, and how often the rules of each tick, or of each trial, have acted."""

    batches: int = 0
    acts: dict[Each, dict[Lifetime, int]] = field(
        default_factory=lambda: {e: dict.fromkeys(get_args(Lifetime), 0) for e in get_args(Each)}
    )

    def begin(self, lifetime: Lifetime) -> None:
        for acts in self.acts.values():
            acts[lifetime] = 0


def _assigned(given: Any, frozen: Any, step: Step) -> dict[str, Rule]:
    """Each tensor's rule. Later patterns overrule earlier ones."""
    table = given if isinstance(given, Mapping) else {"*": given or library.adam}
    still = set() if frozen is None else tensors_in(frozen, step)
    assigned: dict[str, Rule] = {}
    for pattern, each in table.items():
        rule, named = as_rule(each), tensors_in(pattern, step)
        roles = ("learned", "statistic") if rule.needs_gradient else ("learned",)
        projecting = not {"pre", "drive"}.isdisjoint(rule.arguments)
        fitting = [
            name
            for name, tensor in step.tensors.items()
            if name in named
            and tensor.role in roles
            and (not projecting or projections(step, name))
        ]
        if not fitting:
            raise ModelError(
                f"{name_of(pattern)!r} names no weights that {rule.equations!r} "
                "can change. Arrays and banks are fixed, unless they have `weights=hv.Weights()`."
            )
        assigned = {name: each for name, each in assigned.items() if name not in named}
        assigned |= {name: rule for name in fitting if name not in still}
    return assigned


def _right_choice(responses: dict[str, np.ndarray], classes: Any) -> np.ndarray:
    (response, *others) = responses.values()
    if others or np.ndim(classes) != 1:
        raise InputError("Give a class for each stimulus, or say what earns a `reward=`.")
    response = response.reshape(len(response), -1)
    if not np.isin(classes, np.arange(units := response.shape[1])).all():
        raise InputError(f"The output has {units} units, so classes run from 0 to {units - 1}.")
    return response.argmax(axis=1) == classes


class Trainer:
    """Holds weights that change, and each rule's state. One thread drives it at a time.

    `rule` is one for all weights, or a dict by weight, area or edge. `loss` is one for the
    model's output, or a dict by area, and is averaged over the ticks in `at`.
    `reward(responses, targets)` gives each stimulus's, from the outputs at the last tick.
    """

    def __init__(
        self,
        net: Network,
        rule: Any = None,
        *,
        loss: Any = None,
        frozen: Any = None,
        clip: float | None = None,
        reward: Reward | None = None,
        steps: Amount | None = None,
        at: Any = -1,
        warmup: Amount = 0,
        truncate: Amount | None = None,
        window: Amount | None = None,
        seed: int = 0,
        noise: bool = True,
    ) -> None:
        require_network(net).require_size("A `Trainer`")
        if not (clip is None or (isinstance(clip, Real) and 0 < clip < math.inf)):
            raise RunError(f"`clip` is the largest norm of the gradient, not {clip!r}.")
        self._net, self.seed, step = net, request.whole_number(seed, "seed", 0), net.step
        rules = _assigned(rule, frozen, step)
        self.uses_gradients = any(each.needs_gradient for each in rules.values())
        self.losses = self._losses(loss)
        reaching = step.needed_for(tuple(self.losses))
        reached = {node.op.name for node in reaching if isinstance(node.op, Weight)}
        rules = {n: r for n, r in rules.items() if n in reached or not r.needs_gradient}
        statistics = frozenset(n for n in rules if step.tensors[n].role == "statistic")
        self.rules = {name: each for name, each in rules.items() if name not in statistics}
        if not self.rules:
            raise ModelError("Nothing is left to learn: each weight is frozen, or reaches no loss.")
        self._updates = {
            each: Updates(step, own, clip if self.uses_gradients else None, net.dtype)
            for each in get_args(Each)
            if (own := {name: r for name, r in self.rules.items() if r.each == each})
        }
        if self.uses_gradients and "tick" in self._updates:
            raise ModelError(
                "Gradients need weights that hold still during a trial. Give the local rules "
                '`each="trial"`, or train in turns.'
            )
        rewarded = any("reward" in each.arguments for each in self.rules.values())
        if reward is not None and not (rewarded and callable(reward)):
            raise ModelError("`reward` is a function, for a rule such as `three_factor`.")
        self._reward = (reward or _right_choice) if rewarded else None

        activities = {n: p for each in self._updates.values() for n, p in each.probes.items()}
        step = with_losses(replace(step, probes=step.probes | activities), self.losses)
        measures = tuple(name for name in step.probes if name.startswith((LOSS, ACCURACY)))
        goal = Goal(
            changing=frozenset(rules),
            differentiated={n: r.feedback for n, r in self.rules.items() if r.needs_gradient},
            statistics=statistics,
            losses=tuple(LOSS + area for area in self.losses),
            activities=tuple(activities),
            seed=self.seed,
        )
        self._learning = Plastic(
            step, measures + step.outputs * (rewarded or not (measures or activities)), goal
        )
        self._judging = Plastic(step, measures, Goal(goal.changing)) if measures else None
        watched = (probe.area for probe in activities.values())
        self._areas = tuple(dict.fromkeys([*self.losses, *watched] or step.outputs))
        timing = Timing(steps, at if self.losses else -1, warmup, truncate, window, noise)
        self._learner = Learner(net, step, goal.changing, timing)
        self._gradient = (
            self._learner.gradient_store(self._learning) if self.uses_gradients else None
        )
        self._activity = cache(partial(self._learner.activity_arrays, self._learning))
        self._counters, self._broken = Counters(), False

    def _losses(self, loss: Any) -> dict[str, Any]:
        step = self._net.step
        if isinstance(loss, Mapping):
            return {request.one_name(area, step): loss_of(each) for area, each in loss.items()}
        if loss is None and not self.uses_gradients:
            return {}
        if len(step.outputs) > 1:
            raise ModelError(
                f"The model's outputs are {listing(step.outputs)}. Say which has a loss, as in "
                f'`loss={{"{step.outputs[0]}": "cross_entropy"}}`.'
            )
        return {step.outputs[0]: loss_of(loss or "cross_entropy")}

    @property
    def network(self) -> Network:
        """With the weights as they are now."""
        return self._net.with_weights(self._learner.weights.read())

    @property
    def weights(self) -> np.ndarray:
        """All those that change, as one vector. It holds `size` of them, and zeros between."""
        return self._learner.weights.block

    @property
    def size(self) -> int:
        return sum(map(len, self._learner.weights.arrays.values()))

    @property
    def classified(self) -> list[str]:
        """The areas that have a unit for each class."""
        chosen = self._net.step.outputs[:1] if self._reward is _right_choice else ()
        return [*{*chosen, *(area for area, each in self.losses.items() if each is cross_entropy)}]

    @property
    def in_sequence(self) -> bool:
        """Whether some rule carries activity from each stimulus to the next."""
        return any(each.in_sequence for each in self._updates.values())

    @property
    def needs_whole_batch(self) -> bool:
        return self._learning.needs_whole_batch

    def lessons(self, stimuli: Any, targets: Any) -> Lessons:
        step = self._net.step
        shown, names = present_all(stimuli, step)
        samples = self._learner.timing.sampled(self._net, self._areas, shown)
        if len(set(samples.starts)) < len(samples):
            raise RunError("`at` names a tick twice.")
        if self.losses or self._reward:
            targets = data.targets_of(stimuli, targets, step, bool(self.classified))
        known: Any = next((step.probes[a].labels.get(CLASS) for a in self.classified), None)
        targets, classes = data.numbered(targets, known)
        if classes and not known:
            raise InputError(
                "This network's classes have no names. Number them from 0, or use `hv.train`."
            )
        if isinstance(targets, Mapping):
            targets = {request.one_name(area, step): value for area, value in targets.items()}
        for area, loss in self.losses.items():
            given = targets.get(area) if isinstance(targets, Mapping) else targets
            if given is None:
                raise InputError(f"The loss on {area} needs targets.")
            shown[TARGET + area] = targets_for(
                given, area, step.probes[area], loss, len(names), samples
            )
        for area in targets.keys() - self.losses if isinstance(targets, Mapping) else ():
            raise InputError(f"There are targets for {area}, which has no `loss`.")
        if self._reward and targets is not None and not isinstance(targets, Mapping):
            if np.shape(targets)[:1] != (len(names),):
                raise InputError(f"There are {len(names)} stimuli, and not as many targets.")
            targets = np.asarray(targets)
        return Lessons(shown, names, samples, targets)

    def step(self, stimuli: Any, targets: Any = None, *, factor: float = 1.0) -> dict[str, float]:
        """Learn from one batch, with each change times `factor`. It gives the batch's measures."""
        lessons = self.lessons(stimuli, targets)
        return self.learn(lessons, np.arange(len(lessons.names)), factor)

    def profile(self, stimuli: Any, targets: Any = None) -> Profile:
        """Take a step, and give the time that each area's kernels took in it."""
        timings = self._learner.timings = {}
        try:
            self.step(stimuli, targets)
        finally:
            self._learner.timings = None
        return Profile.of(timings)

    def evaluate(self, stimuli: Any, targets: Any = None) -> dict[str, float]:
        """The loss and the accuracy, with stored statistics and no learning."""
        lessons = self.lessons(stimuli, targets)
        return self.judge(lessons, np.arange(len(lessons.names)))

    def new_sequence(self) -> None:
        """Reset the rules' states that last for a sequence."""
        self._counters.begin("sequence")

    def _batch(self, lessons: Lessons, chosen: np.ndarray, trial: int) -> Batch:
        keys = partial(noise_keys, self.seed, chosen, [trial] * len(chosen))
        return Batch(lessons.shown, chosen, lessons.names, keys, lessons.samples)

    def judge(self, lessons: Lessons, chosen: np.ndarray) -> dict[str, float]:
        if self._judging is None:
            raise RunError("There is no `loss` to evaluate.")
        return self._measures(self._learner.run(self._judging, self._batch(lessons, chosen, 0))[0])

    def _measures(self, records: Mapping[str, np.ndarray]) -> dict[str, float]:
        losses = [records[LOSS + area].mean(dtype=float) for area in self.losses]
        right = [v[:, -1].mean(dtype=float) for n, v in records.items() if n.startswith(ACCURACY)]
        found = {"loss": losses and sum(losses), "accuracy": right and sum(right) / len(right)}
        return {name: float(value) for name, value in found.items() if not isinstance(value, list)}

    def learn(self, lessons: Lessons, chosen: np.ndarray, factor: float) -> dict[str, float]:
        count, end = len(chosen), lessons.samples.end
        if self._broken:
            raise RunError(
                "A step was cut short, so these weights are unsound. Start a new trainer."
            )
        if count == 1 and self._learning.needs_several_stimuli:
            raise RunError("`BatchNorm` of a vector needs a batch of at least two, or freezing.")
        if count > 1 and self.in_sequence:
            raise RunError(
                "A rule carries activity from stimulus to stimulus, so it needs `batch=1`."
            )
        batch, activity = (
            self._batch(lessons, chosen, self._counters.batches),
            self._activity(count),
        )
        rewards, memory = (
            aligned_zeros(count, self._net.dtype),
            Memory(self._learning, 0, count, self._net.dtype),
        )
        if any(each.noisy for each in self._updates.values()):
            memory.clocks[:, 0] = batch.noise_keys()
        given = activity | {":reward": rewards} | (self._gradient.arrays if self._gradient else {})

        def update(each: Each, time: int, responses: Mapping[str, np.ndarray]) -> None:
            if self._reward and time == end - 1 and each == next(iter(self._updates)):
                rewards[:] = self._rewards(responses, lessons.targets, chosen)
            numbers = {
                "stimuli": count,
                "factor": factor,
                "final": time == end - 1,
                "count": self._counters.batches,
            }
            numbers |= {
                f"acts in {lifetime}": acts for lifetime, acts in self._counters.acts[each].items()
            }
            scalars = aligned_zeros(len(numbers), self._net.dtype)
            scalars[:], memory.clocks[:, 1] = [*numbers.values()], time
            arrays = given | {f":{name}": scalars[i:] for i, name in enumerate(numbers)}
            control = Control(self._net.threads, self._learner.timings)
            self._updates[each].apply(self._learner.engine, count, arrays, memory, control)
            self._counters.acts[each] = {
                lifetime: acts + 1 for lifetime, acts in self._counters.acts[each].items()
            }

        def each_tick(trial: Trial, time: int) -> None:
            update("tick", time, trial.records.get(time, {}))

        self._counters.begin("trial")
        after, weight = (
            each_tick if "tick" in self._updates else None,
            1 / (count * len(batch.samples)),
        )
        self._broken = after is not None or self.needs_whole_batch
        try:
            records, _ = self._learner.run(
                self._learning, batch, self._gradient, weight, activity, after
            )
            self._broken = True
            if "trial" in self._updates:
                last = int(np.argmax(batch.samples.starts))
                update("trial", end - 1, {name: v[:, last] for name, v in records.items()})
        except DivergenceError as error:
            shown = listing((lessons.names[i] for i in chosen), most=4)
            place = f"in step {self._counters.batches + 1}, on stimuli {shown}"
            error.message = f"Training stopped {place}. {error.message}"
            raise
        self._broken, self._counters.batches = False, self._counters.batches + 1
        return self._measures(records) | ({"reward": float(rewards.mean())} if self._reward else {})

    def _rewards(self, responses: Mapping[str, Any], targets: Any, chosen: np.ndarray) -> Any:
        assert self._reward is not None
        outputs = {name: responses[name] for name in self._net.step.outputs}
        own = targets[chosen] if isinstance(targets, np.ndarray) else None
        rewards = np.asarray(self._reward(outputs, own), float)
        if rewards.size not in (1, len(chosen)) or not np.isfinite(rewards).all():
            raise RunError(f"`reward` gives one finite number for each stimulus, not {rewards!r}.")
        return rewards.ravel()

    def rule_state(self) -> tuple[dict[str, np.ndarray], Counters]:
        """With the weights, it is all that `restore` needs."""
        arrays = {n: v for each in self._updates.values() for n, v in each.state.items()}
        return arrays, copy.deepcopy(self._counters)

    def restore(
        self,
        weights: Mapping[str, np.ndarray],
        arrays: Mapping[str, np.ndarray],
        counters: Counters,
    ) -> None:
        self._learner.weights.write(self._net.with_weights(weights).weights)
        self._learner.engine.revision += 1
        for updates in self._updates.values():
            updates.restore(arrays)
        self._counters, self._broken = copy.deepcopy(counters), False
