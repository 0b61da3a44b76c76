"""Thresholds that emit spikes, with a smooth slope for gradients to follow."""

import math
from dataclasses import KW_ONLY

from hvgraph.blocks.lengths import Length
from hvgraph.ir.step import Finite, Positive
from hvgraph.model.block import Block
from hvgraph.model.context import Context
from hvgraph.model.signal import Signal, pointwise, stop_gradient, surrogate


class Spike(Block):
    """1 above the `threshold`, else 0. Its gradient is that of a logistic with this `sharpness`."""

    threshold: Finite = 1.0
    _: KW_ONLY
    sharpness: Positive = 4.0

    def equations(self, c: Context, x: Signal) -> Signal:
        smooth = pointwise("sigmoid", self.sharpness * (x - self.threshold))
        return surrogate(x > self.threshold, smooth)


class IntegrateAndFire(Spike):
    """Adds its input to the state `v` each tick, spikes at the threshold, and resets to zero.

    `v` decays with the time constant `tau`, or not at all. No gradient goes through the reset.
    """

    _: KW_ONLY
    tau: Length | None = None

    def equations(self, c: Context, x: Signal) -> Signal:
        kept = 1.0 if self.tau is None else math.exp(-c.rate(self.tau))
        v = c.state("v", like=x)
        charged = kept * v + x
        spikes = super().equations(c, charged)
        v.next = charged * (1 - stop_gradient(spikes))
        return spikes
