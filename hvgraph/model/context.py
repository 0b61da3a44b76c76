"""The `c` that a cell's equations receive: state, parameters, time and space."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from hvgraph.errors import ModelError, require_known, suggest, user_line
from hvgraph.ir.leaves import Fill, Past, Since, Weight
from hvgraph.ir.node import Node, Shape, show
from hvgraph.ir.pointwise import broadcast
from hvgraph.ir.step import Constraint, Kind, Labels, Tensor
from hvgraph.model.ledger import Pending, Site
from hvgraph.model.signal import Signal, apply, as_dims, as_signal, tape
from hvgraph.model.weights import Init, Shareable, Weights, identities
from hvgraph.units import Amount, Quantity, in_ticks, ms, whole_ticks

if TYPE_CHECKING:
    from hvgraph.model.block import Block

# Runge-Kutta methods: how far each stage follows the slope before it, and the stages' weights.
METHODS = {
    "euler": ((0,), (1,)),
    "midpoint": ((0, 1 / 2), (0, 1)),
    "rk4": ((0, 1 / 2, 1 / 2, 1), (1 / 6, 1 / 3, 1 / 3, 1 / 6)),
}
MOST_DELAY = 100_000

_place: ContextVar[tuple[Site, str]] = ContextVar("place")


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _made_by(maker: Hashable) -> Iterator[Hashable]:
    return ((maker, number) for number in itertools.count())


def trace_at(site: Site, block: "Block", *inputs: Signal, context: Any = None) -> Signal:
    with setting(_place, (site, site.name)):
        return (context or Context).trace(block, *inputs)


class State(Signal):
    """A value as the last tick left it. Assign `next` to say what this tick leaves."""

    def __init__(self, name: str, now: Signal) -> None:
        super().__init__(now.node, now.vector, now.labels, now.field)
        self.name, self.where = name, user_line()
        self._next: Signal | None = None

    @property
    def next(self) -> Signal:
        if self._next is None:
            raise ModelError(f"The state {self.name} has no `next` value: assign one.", self.where)
        return self._next

    @next.setter
    def next(self, value: Any) -> None:
        value = as_signal(value)
        if broadcast(value.dims, self.dims) != self.dims:
            raise ModelError(
                f"The state {self.name} is {show(self.shape)}, but its next value is "
                f"{show(value.shape)}. Declare it `like=` a signal of that shape."
            )
        self._next = value.stretched(self.dims)


class Context:
    """One use of a block. Its state is its own; its parameters belong to the block."""

    def __init__(self, block: "Block") -> None:
        tape()
        self._block = block
        self._site, self._scope = _place.get()
        self._ledger = self._site.ledger
        self._states: list[State] = []
        if block.name:
            self._scope = self._named(block.name)

    @classmethod
    def trace(cls, block: "Block", *inputs: Any) -> Signal:
        c = cls(block)
        made_here = _made_by(block.identity)
        try:
            with setting(_place, (c._site, c._scope)), setting(identities, made_here):
                output = block.equations(c, *map(as_signal, inputs))
            if not isinstance(output, Signal):
                raise ModelError(f"{block!r} returned {output!r}, which is not a signal.")
        except ModelError as error:
            if error.where == user_line():  # No line of a cell is to blame: the declaration is.
                error.where = block.where
            raise
        for state in c._states:
            c._ledger.memory[state.name] = state.next.node
            c._probe(state.name, state.next, state)
        return output

    def _probe(self, name: str, value: Signal, until: Signal) -> None:
        """Before its delay has passed an edge has nothing to read, and shows `until`."""
        start = self._site.start
        self._ledger.probe(
            name, self._site.area, apply(Since(start), value, until) if start else value
        )

    def _named(self, name: str) -> str:
        return self._site.root + name[1:] if name.startswith("/") else f"{self._scope}.{name}"

    @property
    def scope(self) -> str:
        """The name under which this use's weights go, in the model that declared it."""
        return self._scope.removeprefix(self._site.root)

    @property
    def dt(self) -> Amount:
        """The model's time step in ms, or 1, meaning a tick, if it has none."""
        return 1.0 if self._ledger.dt is None else self._ledger.dt * ms

    def ticks(self, duration: Amount) -> float:
        """A duration as a number of ticks, whole or not."""
        return in_ticks(duration, self._ledger.dt, "A duration")

    def rate(self, tau: Amount) -> float:
        """One over a time constant in ticks."""
        if self.ticks(tau) <= 0:
            raise ModelError(f"A time constant is positive, not {tau}.")
        return 1 / self.ticks(tau)

    def whole_ticks(self, duration: Amount) -> int:
        ticks = whole_ticks(duration, self._ledger.dt, "A duration")
        if not 0 <= ticks <= MOST_DELAY:
            raise ModelError(f"A duration of {duration} is not from 0 to {MOST_DELAY:,} ticks.")
        return ticks

    def pixels(self, length: Amount, on: Signal) -> tuple[float, float]:
        """A length in rows and in columns of the map `on`. A frequency gives its wavelength."""
        if not isinstance(length, Quantity):
            return length, length
        if length.value <= 0:
            raise ModelError(f"Expected a positive amount, not {length}.")
        degrees = 1 / length.value if length.unit == "cpd" else length.to("deg")
        if on.field is None or on.field.degrees is None or not on.field.x.step:
            raise ModelError(
                f"{length} cannot be converted, because this map has no size in degrees. "
                "Give the input its width, as in `m.input(..., degrees=8)`."
            )
        across = degrees / on.field.degrees
        return across / on.field.y.step, across / on.field.x.step

    @property
    def target_size(self) -> tuple[int, int]:
        """The rows and columns of the area that this edge leads into."""
        if not self._site.is_edge:
            raise ModelError("Outside an edge, `hv.Resize` needs `size=`, `scale=` or `like=`.")
        if self._site.target_size is None:
            raise Pending
        return self._site.target_size

    def state(self, name: str, *, like: Signal, init: Any = 0.0, kind: Kind | None = None) -> State:
        """A value that lasts from tick to tick. A lesion of its `kind` holds it at `init`."""
        if kind is not None and kind not in get_args(Kind):
            raise ModelError(f"{kind!r} is not a kind. {suggest(kind, get_args(Kind))}")
        if not isinstance(like, Signal):
            raise ModelError(f"`like` is a signal with the state's shape, not {like!r}.")
        name = self._site.fresh_state(name, kind)
        now = as_signal(init).stretched(like.dims)
        if (self._site.name, kind) not in self._ledger.lesion.states:
            now = apply(Since(self._site.start + 1), like.like(Past(like.dims, name, 1)), now)
        self._states.append(State(name, Signal(now.node, like.vector, like.labels, like.field)))
        return self._states[-1]

    def past(self, x: Signal, delays: Sequence[Amount]) -> list[Signal]:
        """`x` as it was each of `delays` ago, and zero before the start."""
        name = self._site.fresh_state("past")
        self._ledger.memory[name] = x.node
        zero = x.like(Fill(x.dims, 0.0))
        return [
            apply(Since(self._site.start + d), x.like(Past(x.dims, name, d)), zero) if d else x
            for d in map(self.whole_ticks, delays)
        ]

    def expose(self, name: str, value: Signal) -> Signal:
        """Make `value` recordable as `area:name`, and return it."""
        shown = as_signal(value)
        self._probe(self._site.fresh(name), shown, shown.like(Fill(shown.dims, 0.0)))
        return value

    def stream(self) -> str:
        """A name for random draws that no other use of any block has."""
        return self._site.fresh("noise")

    def param(
        self,
        name: str,
        shape: int | Shape = (),
        *,
        init: Init = 0.0,
        constraint: Constraint | None = None,
        per_tick: int | None = None,
        fixed: bool = False,
    ) -> Signal:
        """A learnable value: one number, one a channel, a (y, x) map or a (channel, y, x) one."""
        shape = tuple(np.atleast_1d(shape).tolist())
        declared = Weights(init=init, constraint=constraint, per_tick=per_tick, fixed=fixed)
        identity = (self._block.identity, name)
        earlier = self._site.number(self._named(name), identity)
        path = self._named(f"{name}_{earlier + 1}" if earlier else name)
        return self.view(self._claim(identity, path, shape, declared, init), as_dims(shape))

    def tensor(
        self,
        part: str,
        shape: Shape,
        init: Init,
        declared: Weights,
        *,
        shared: bool = False,
        role: Literal["learned", "statistic"] = "learned",
        labels: Labels | None = None,
    ) -> str:
        """Register `weight` or `bias` of a built-in block, and return its full name."""
        owner = declared if shared else self._block
        scope = self._scope
        if shared and declared.name:
            scope = self._site.root + declared.name.removeprefix("/")
        elif not self._block.name:
            scope = f"{scope}.{self._site.number(scope, self._block.identity)}"
        init = init if declared.init is None else declared.init
        identity, path = (owner.identity, part), f"{scope}.{part}"
        return self._claim(identity, path, shape, declared, init, role, labels)

    def _claim(
        self,
        identity: Any,
        path: str,
        shape: Shape,
        declared: Weights,
        init: Init,
        role: Literal["learned", "statistic"] = "learned",
        labels: Labels | None = None,
    ) -> str:
        if any(not isinstance(length, int) or length < 1 for length in shape):
            raise ModelError(f"{path} cannot have the shape {shape}.")
        if declared.constraint == "symmetric" and (len(shape) < 2 or shape[0] != shape[1]):
            raise ModelError(f"{path} is {show(shape)}; only square weights can be symmetric.")
        use: Any = "fixed" if declared.fixed else role
        tensor = Tensor(shape, declared.per_tick, use, declared.constraint, labels or {})
        name = self._ledger.claim((self._site.root, identity), path, tensor, init)
        self._ledger.roots[name] = self._site.root
        return name

    def view(self, name: str, dims: Any, tap: int | None = None) -> Signal:
        """A registered tensor as a signal or a filter."""
        return Signal(Node(Weight(dims, name, tap), owner=self._site.area), vector=True)

    def integrate(
        self,
        states: State | Sequence[State],
        slope: Callable[..., Any],
        *,
        tau: Amount | Sequence[Amount],
        method: str,
    ) -> Any:
        """Advance `tau * dx/dt = slope(x)` by one tick; set and return each state's `next`.

        With several states, `slope` takes and returns one value for each.
        """
        require_known(method, METHODS, "method", ModelError)
        if not callable(slope):
            raise ModelError("`slope` is a function of the state, such as `lambda v: drive - v`.")
        if isinstance(states, Signal):
            return self.integrate([states], lambda x: [slope(x)], tau=tau, method=method)[0]
        taus = tau if isinstance(tau, Sequence) else [tau] * len(states)
        if len(taus) != len(states):
            raise ModelError("`tau` is one positive duration, or one for each state.")
        rates = [*map(self.rate, taus)]
        equation = Shareable().identity  # Blocks that `slope` makes are the same at every stage.
        totals: list[Signal] = list(states)
        changes: list[Any] = [0.0] * len(states)
        for reach, weight in zip(*METHODS[method], strict=True):
            trial = [x + reach * dx if reach else x for x, dx in zip(states, changes, strict=True)]
            with setting(identities, _made_by(equation)):
                changes = [rate * value for rate, value in zip(rates, slope(*trial), strict=True)]
            if weight:
                totals = [x + weight * dx for x, dx in zip(totals, changes, strict=True)]
        for state, total in zip(states, totals, strict=True):
            state.next = total
        return totals
