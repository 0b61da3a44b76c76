"""Blocks: anything that maps signals to a signal."""

import inspect
from collections.abc import Callable
from dataclasses import field
from functools import update_wrapper
from numbers import Real
from typing import Any

from hvgraph.errors import ModelError, suggest
from hvgraph.model.context import Context
from hvgraph.model.signal import Signal
from hvgraph.model.weights import Shareable


class Block(Shareable):
    """A projection or a cell. `name` places its weights: under its area or edge, or, with a
    leading slash, at the top level, as a checkpoint may need."""

    name: str | None = field(default=None, kw_only=True)

    @property
    def ports(self) -> tuple[str, ...]:
        """The inputs that follow the first."""
        return ()

    def equations(self, c: Context, *inputs: Any, **_: Any) -> Signal:
        raise NotImplementedError

    def __call__(self, *inputs: Signal) -> Signal:
        if not inputs:
            raise ModelError("This is already a block. Use it without `()`, as in `hv.relu`.")
        if len(inputs) != 1 + len(self.ports):
            raise ModelError(
                f"This block takes {1 + len(self.ports)} signal(s), not {len(inputs)}."
            )
        return Context.trace(self, *inputs)

    def __rshift__(self, other: "BlockLike") -> "Block":
        return Chain((self, as_block(other)))

    def __rrshift__(self, other: "BlockLike") -> "Block":
        return Chain((as_block(other), self))

    def __mul__(self, factor: Any) -> "Block":
        if not isinstance(factor, Real):
            return NotImplemented
        return self >> (lambda x: x * factor)

    __rmul__ = __mul__

    def __add__(self, other: Any) -> "Block":
        if isinstance(other, Real):
            return self >> (lambda x: x + other)
        return Sum((self, as_block(other)))

    def __radd__(self, other: Any) -> "Block":
        return self + other if isinstance(other, Real) else as_block(other) + self

    def __sub__(self, other: Any) -> "Block":
        return self + -(other if isinstance(other, Real) else as_block(other))

    def __rsub__(self, other: Any) -> "Block":
        return other + -self

    def __neg__(self) -> "Block":
        return self * -1


class Several(Block):
    """Each of its blocks gets the further ports that it names."""

    blocks: tuple[Block, ...] = ()

    @property
    def ports(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(port for block in self.blocks for port in block.ports))

    def through(self, block: Block, x: Signal, ports: tuple[Signal, ...]) -> Signal:
        return block(x, *(ports[self.ports.index(port)] for port in block.ports))


class Chain(Several):
    """Blocks in series."""

    def __rshift__(self, other: "BlockLike") -> Block:
        return Chain((*self.blocks, as_block(other)))

    def equations(self, c: Context, x: Signal, *ports: Signal) -> Signal:
        for block in self.blocks:
            x = self.through(block, x, ports)
        return x


class Sum(Several):
    """Two blocks that read the same signal."""

    def equations(self, c: Context, x: Signal, *ports: Signal) -> Signal:
        first, second = (self.through(block, x, ports) for block in self.blocks)
        return first + second


class Cell(Block):
    """A function of a context and signals, with its settings chosen."""

    function: Callable[..., Any]
    further_ports: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def ports(self) -> tuple[str, ...]:
        return self.further_ports

    def equations(self, c: Context, *inputs: Signal) -> Signal:
        return self.function(c, *inputs, **self.settings)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{self.function.__name__}({settings})"


class CellType:
    """What `@hv.cell` returns. Calling it with settings gives a block."""

    noun, usual = "cell", "c, drive"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function)
        parameters = inspect.signature(function).parameters.values()
        positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        if len(positional) < 2:
            raise ModelError(f"A {self.noun} starts `def {function.__name__}({self.usual}, ...)`.")
        for p in parameters:
            if p.name in positional and p.default is not p.empty:
                raise ModelError(
                    f"`{p.name}` of the {self.noun} {function.__name__} would be a port, but has a "
                    f"default. To make it a setting, put it after a star: `*, {p}`."
                )
        self.further_ports = tuple(positional[2:])
        self.settings = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    def __call__(self, *signals: Any, name: str | None = None, **settings: Any) -> Block:
        title = self.function.__name__
        if signals:
            raise ModelError(f"Settings are named, and come first: `{title}(setting=...)(x)`.")
        for setting in settings.keys() - self.settings.keys():
            hint = suggest(setting, self.settings)
            raise ModelError(f"The {self.noun} {title} has no setting {setting!r}. {hint}")
        for setting, value in (self.settings | settings).items():
            if value is inspect.Parameter.empty:
                raise ModelError(f"The {self.noun} {title} needs `{setting}=`.")
        return Cell(self.function, self.further_ports, settings, name=name)

    def __rshift__(self, other: "BlockLike") -> Block:
        return self() >> other


def cell(function: Callable[..., Any]) -> CellType:
    """Make a kind of cell from its equations: `def name(c, drive, *ports, **settings)`."""
    return CellType(function)


BlockLike = Block | CellType | Callable[[Signal], Signal]


def as_block(value: BlockLike | None) -> Block:
    """Also takes a cell whose settings all have defaults, or a plain function of one signal."""
    if value is None:
        return Chain()
    if isinstance(value, Block):
        return value
    if isinstance(value, CellType):
        return value()
    if isinstance(value, type):
        raise ModelError(f"{value.__name__} is a class. Call it: `{value.__name__}(...)`.")
    if not callable(value):
        hint = " Filters go inside `hv.Conv(...)`." if hasattr(value, "__array__") else ""
        hint = f" To scale, use `{value} * hv.identity`." if isinstance(value, Real) else hint
        raise ModelError(f"Expected a block, not {type(value).__name__}.{hint}")
    return Cell(lambda c, x: value(x))
