"""`@hv.rule`: a change of weights, written as equations."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from hvgraph.compiler.ops import Stage, Stored
from hvgraph.errors import ModelError, suggest
from hvgraph.ir.node import Node
from hvgraph.ir.step import Kind
from hvgraph.ir.windows import Distance
from hvgraph.learning.plastic import Feedback
from hvgraph.learning.synapses import Synapses
from hvgraph.model.block import Block, CellType
from hvgraph.model.context import Context, State
from hvgraph.model.signal import Signal, as_signal, tape
from hvgraph.names import name_of

Lifetime = Literal["trial", "sequence", "training"]
Each = Literal["tick", "trial"]
ARGUMENTS = ("pre", "post", "weight", "drive", "gradient", "reward")
OPTIONS: dict[str, tuple[str, ...]] = {"each": get_args(Each), "feedback": get_args(Feedback)}


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule with its settings chosen. `post` names what stands for the postsynaptic activity."""

    equations: Block
    arguments: tuple[str, ...]
    each: Each = "trial"
    feedback: Feedback = "exact"
    post: str | None = None

    def __post_init__(self) -> None:
        for option, known in OPTIONS.items():
            if (value := getattr(self, option)) not in known:
                raise ModelError(f"`{option}` cannot be {value!r}. {suggest(value, known)}")
        if self.needs_gradient and (self.each == "tick" or self.is_local):
            raise ModelError("A rule that takes the gradient acts each trial, and on no activity.")
        if self.feedback != "exact" and not self.needs_gradient:
            raise ModelError("`feedback` is for a rule that takes the gradient.")

    @property
    def needs_gradient(self) -> bool:
        return "gradient" in self.arguments

    @property
    def is_local(self) -> bool:
        return not {"pre", "post", "drive"}.isdisjoint(self.arguments)


class RuleType(CellType):
    """What `@hv.rule` returns. Calling it with settings gives a rule."""

    noun, usual = "rule", "c, pre, post"

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function)
        self._options = options
        self._arguments = ([*inspect.signature(function).parameters][1], *self.further_ports)
        for name in set(self._arguments).difference(ARGUMENTS):
            raise ModelError(f"A rule cannot take {name!r}. {suggest(name, ARGUMENTS)}")

    def __call__(self, *given: Any, **settings: Any) -> Rule:  # type: ignore[override]
        own = {
            n: settings.pop(n) for n in (*OPTIONS, "post") if n in settings.keys() - self.settings
        }
        if "post" in own:
            own["post"] = name_of(own["post"])
        if given:
            raise ModelError(f"Settings are named: `{self.function.__name__}(rate=...)`.")
        for name, usual in inspect.signature(self.function).parameters.items():
            value = settings.get(name, usual.default)
            if isinstance(usual.default, float) and isinstance(value, str | None):
                raise ModelError(f"`{name}` is a number, not {value!r}.")
        return Rule(super().__call__(**settings), self._arguments, **self._options | own)


def rule(function: Callable[..., Any] | None = None, *, each: Each = "trial") -> Any:
    """Make a kind of rule from `def name(c, *arguments, **settings)`, which returns the change.

    The arguments are any of `pre`, `post`, `weight`, `drive`, `gradient` and `reward`.
    """
    return RuleType(function, each=each) if function else lambda f: RuleType(f, each=each)


def as_rule(given: Any) -> Rule:
    if not isinstance(given, Rule | RuleType):
        raise ModelError(f"Expected a rule, such as `hv.rules.adam(rate=1e-3)`, not {given!r}.")
    return given() if isinstance(given, RuleType) else given


def scalar(name: str, stage: Stage = Stage.SHARED) -> Signal:
    """A number that the trainer sets before each update."""
    return Signal(Node(Stored((1, 1, 1), f":{name}", stage), owner=tape().area), vector=True)


@dataclass
class Binding:
    """The use of a tensor that a rule is being traced for."""

    synapses: Synapses | None
    activity: Callable[[Any], Signal]
    lifetimes: dict[str, Lifetime] = field(default_factory=dict)


binding: ContextVar[Binding] = ContextVar("binding")


class RuleContext(Context):
    """The `c` of a rule. Its state steps each time that the rule acts."""

    @property
    def _synapses(self) -> Synapses:
        synapses = binding.get().synapses
        if synapses is None:
            raise ModelError("Only a rule that takes `pre` has a projection to work on.")
        return synapses

    def outer(self, post: Any, pre: Any) -> Signal:
        """For each weight: the product of its two units, summed over the places that share it.

        It is the mean over the stimuli of a batch. Either may be a number.
        """
        return self._synapses.outer(as_signal(post), as_signal(pre)) / scalar("stimuli")

    def back(self, post: Signal) -> Signal:
        """`post` sent back through the same weights, as a reconstruction of `pre`."""
        return self._synapses.back(post)

    @property
    def places(self) -> int:
        """How many share each weight."""
        return self._synapses.places

    @property
    def measures_distance(self) -> bool:
        """Whether `drive` is the squared distance from the weights, and not a weighted sum."""
        return isinstance(self._synapses.node.op, Distance)

    @property
    def final(self) -> Signal:
        """1 at a trial's last tick, else 0."""
        return scalar("final")

    @property
    def count(self) -> Signal:
        """The number of batches that have been learned before this one."""
        return scalar("count")

    def area(self, name: Any) -> Signal:
        """Anything that `run` could record, at this tick."""
        return binding.get().activity(name)

    def state(
        self,
        name: str,
        *,
        like: Signal,
        init: Any = 0.0,
        kind: Kind | None = None,
        lasts: Lifetime | None = None,
    ) -> State:
        """By default it lasts a trial if the rule acts each tick, and otherwise all of training."""
        state = super().state(name, like=like, init=init, kind=kind)
        if lasts is not None:
            if lasts not in get_args(Lifetime):
                raise ModelError(
                    f"`lasts` cannot be {lasts!r}. {suggest(lasts, get_args(Lifetime))}"
                )
            binding.get().lifetimes[state.name] = lasts
        return state
