"""Declaring weights, and giving them their first values."""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import KW_ONLY

import numpy as np

from hvgraph.errors import ModelError
from hvgraph.ir.node import Count, Shape, show
from hvgraph.ir.step import Constraint, Finite, Tensor
from hvgraph.model.declared import Array, Declared, finite_array

Init = Finite | Callable[[np.random.Generator, Shape], np.ndarray] | Array

# Set while a block is traced, so that what it makes is the same thing on every trace.
identities: ContextVar[Iterator[Hashable] | None] = ContextVar("identities", default=None)


class Shareable(Declared):
    """Two uses share weights exactly when they have the same `identity`."""

    def _declared(self) -> None:
        super()._declared()
        inherited = identities.get()
        self.__dict__["_identity"] = next(inherited) if inherited else object()

    @property
    def identity(self) -> Hashable:
        return self.__dict__["_identity"]


class Weights(Shareable):
    """How a tensor starts and what it must obey. Blocks that are given the same one share it.

    `init` is a number, an array, or a function of a random generator and a shape. `per_tick` is
    the number of ticks that each have weights of their own.
    """

    name: str | None = None
    _: KW_ONLY
    init: Init | None = None
    constraint: Constraint | None = None
    per_tick: Count | None = None
    fixed: bool = False


def normal(deviation: float) -> Callable[[np.random.Generator, Shape], np.ndarray]:
    # Drawn in float32, so that networks of either precision start from the same weights.
    return lambda rng, shape: rng.standard_normal(shape, np.float32) * np.float32(deviation)


def he_normal(fan_in: float) -> Callable[[np.random.Generator, Shape], np.ndarray]:
    return normal(math.sqrt(2 / fan_in))


def constrained(values: np.ndarray, tensor: Tensor) -> np.ndarray:
    """The nearest values that obey the tensor's constraint."""
    out = 0 if tensor.ticks is None else 1
    match tensor.constraint:
        case "symmetric":
            return (values + values.swapaxes(out, out + 1)) / 2
        case "positive":
            return np.maximum(values, 0)
        case "negative":
            return np.minimum(values, 0)
        case "unit_norm":
            afferents = tuple(range(out + (len(tensor.shape) > 1), values.ndim))
            norm = np.sqrt(np.square(values).sum(afferents, keepdims=True))
            return values / np.where(norm > 0, norm, 1)
    return values


def generator_for(name: str, seed: int) -> np.random.Generator:
    words = np.frombuffer(hashlib.sha256(name.encode()).digest(), "<u4")
    return np.random.default_rng([seed, *words])


def initial_values(name: str, tensor: Tensor, init: Init, seed: int) -> np.ndarray:
    """Seeded from the name, so that no other tensor has a say in them."""
    values: np.ndarray | float
    if callable(init):
        values = np.asarray(init(generator_for(name, seed), tensor.stored_shape))
        if tensor.constraint in ("positive", "negative"):  # Clipping would silence half of them.
            values = np.abs(values) * (1 if tensor.constraint == "positive" else -1)
    else:
        values = finite_array(init)
    try:
        values = np.broadcast_to(values, tensor.stored_shape)
    except ValueError:
        raise ModelError(
            f"{name} is {show(tensor.stored_shape)}, but its `init` is {show(np.shape(values))}."
        ) from None
    return constrained(values, tensor)
