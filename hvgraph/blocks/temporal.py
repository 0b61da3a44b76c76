"""Causal filters in time, and noise."""

import math
from typing import Annotated

from pydantic import Field as Bounds

from hvgraph.blocks.lengths import Length
from hvgraph.errors import ModelError
from hvgraph.ir import leaves
from hvgraph.ir.node import Count
from hvgraph.model.block import Block
from hvgraph.model.context import Context
from hvgraph.model.signal import Signal, apply, concat
from hvgraph.units import Quantity

LONGEST_HISTORY = 4096


class History(Block):
    """The last `length` frames as channels, newest first, labelled by `lag` in ticks."""

    length: Count | Quantity

    def equations(self, c: Context, x: Signal) -> Signal:
        lags = range(c.whole_ticks(self.length))
        if not 1 <= len(lags) <= LONGEST_HISTORY:
            raise ModelError(f"A history holds from 1 to {LONGEST_HISTORY:,} frames.")
        stacked = concat(c.past(x, lags))
        own = stacked.labels or {"input": tuple(range(x.channels)) * len(lags)}
        stacked.labels = {"lag": tuple(lag for lag in lags for _ in range(x.channels))} | {
            "input_lag" if name == "lag" else name: values for name, values in own.items()
        }
        return stacked


class LowPass(Block):
    """`tau * dy/dt = x - y`, solved exactly over each tick, from zero."""

    tau: Length

    def equations(self, c: Context, x: Signal) -> Signal:
        y = c.state("lowpass", like=x)
        y.next = y + -math.expm1(-c.rate(self.tau)) * (x - y)
        return y.next


class GaussianNoise(Block):
    """Adds independent noise with the deviation `sigma` to every unit at every tick."""

    sigma: Annotated[float, Bounds(ge=0, allow_inf_nan=False)] = 1.0

    def equations(self, c: Context, x: Signal) -> Signal:
        return x + self.sigma * x.like(leaves.Normal(x.dims, c.stream()))


class PoissonNoise(Block):
    """Spike counts whose mean, in each tick, is the rectified input."""

    def equations(self, c: Context, x: Signal) -> Signal:
        return apply(leaves.Poisson(c.stream()), x)
