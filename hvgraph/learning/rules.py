"""The rules that come with hvgraph, written as a user's would be. Each returns a change."""

import math
from typing import Any

import numpy as np

from hvgraph.blocks.competition import WinnerTakeAll
from hvgraph.blocks.pooling import GlobalMax
from hvgraph.blocks.temporal import GaussianNoise
from hvgraph.errors import ModelError
from hvgraph.learning.rule import RuleContext, rule
from hvgraph.model.signal import Signal, maximum
from hvgraph.units import Amount

__all__ = [
    *("sgd", "manhattan", "adam", "hebb", "oja", "trace", "competitive", "imprinting"),
    *("stdp", "rate_stdp", "dictionary", "three_factor"),
]


def _fraction(value: float, what: str) -> float:
    if not 0 <= value < 1:
        raise ModelError(f"`{what}` is at least 0 and less than 1, not {value!r}.")
    return value


def _downhill(rate: float) -> float:
    if rate < 0:
        raise ModelError(f"A `rate` of {rate} would make the loss grow.")
    return -rate


def _with_momentum(c: RuleContext, push: Signal, momentum: float) -> Signal:
    if not _fraction(momentum, "momentum"):
        return push
    velocity = c.state("velocity", like=push)
    velocity.next = momentum * velocity + push
    return velocity.next


@rule
def sgd(
    c: RuleContext,
    gradient: Signal,
    weight: Signal,
    *,
    rate: float = 0.01,
    momentum: float = 0.9,
    decay: float = 0.0,
) -> Signal:
    """Gradient descent with momentum. `decay` times the weight is added to the gradient."""
    return _downhill(rate) * _with_momentum(c, gradient + decay * weight, momentum)


@rule
def manhattan(
    c: RuleContext,
    gradient: Signal,
    weight: Signal,
    *,
    rate: float = 1e-4,
    momentum: float = 0.9,
    decay: float = 0.0,
) -> Signal:
    """Batch Manhattan (Liao, Leibo & Poggio 2015): only the sign of the batch's gradient counts."""
    return _downhill(rate) * _with_momentum(
        c, (gradient > 0) - (gradient < 0) + decay * weight, momentum
    )


@rule
def adam(
    c: RuleContext,
    gradient: Signal,
    weight: Signal,
    *,
    rate: float = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    epsilon: float = 1e-8,
    decay: float = 0.0,
) -> Signal:
    """Kingma and Ba's rule. `decay` shrinks the weight itself, as in AdamW."""
    if np.shape(betas) != (2,):
        raise ModelError(f"`betas` is two numbers, not {betas!r}.")
    moments = []
    for name, value, beta in zip(("mean", "square"), (gradient, gradient**2), betas, strict=True):
        average = c.state(name, like=weight)
        average.next = _fraction(beta, "betas") * average + (1 - beta) * value
        moments.append(average.next * (1 / (1 - beta ** (c.count + 1))))
    return _downhill(rate) * (moments[0] / (moments[1] ** 0.5 + epsilon) + decay * weight)


@rule
def hebb(
    c: RuleContext,
    pre: Signal,
    post: Signal,
    weight: Signal,
    *,
    rate: float = 0.01,
    decay: float = 0.0,
) -> Signal:
    """Weights grow without bound, unless they decay or have a constraint."""
    return rate * (c.outer(post, pre) / c.places - decay * weight)


@rule
def oja(c: RuleContext, pre: Signal, post: Signal, weight: Signal, *, rate: float = 0.01) -> Signal:
    """A linear unit's weights go to the first principal component, at unit norm (Oja 1982)."""
    return rate / c.places * (c.outer(post, pre) - c.outer(post**2, 1) * weight)


@rule
def trace(
    c: RuleContext,
    pre: Signal,
    post: Signal,
    *,
    rate: float = 0.1,
    eta: float = 0.8,
    lagged: bool = False,
) -> Signal:
    """Hebb's rule on a trace of `post` that lasts over a sequence (Wallis & Rolls 1997).

    If `lagged`, the trace leaves out this stimulus (Rolls & Milward 2000). Use unit-norm weights.
    """
    recent = c.state("trace", like=post, lasts="sequence")
    recent.next = (1 - _fraction(eta, "eta")) * post + eta * recent
    return rate / c.places * c.outer(recent if lagged else recent.next, pre)


def _towards_inputs(c: RuleContext, chosen: Signal, pre: Signal, weight: Signal) -> Signal:
    """From each weight to the mean of what it sees at the chosen units."""
    wins = c.outer(chosen, 1)
    return (c.outer(chosen, pre) - wins * weight) / maximum(wins, 1)


@rule
def competitive(
    c: RuleContext,
    pre: Signal,
    post: Signal,
    drive: Signal,
    weight: Signal,
    *,
    rate: float = 0.05,
    over: Any = "channels",
) -> Signal:
    """The nearest prototype, or else the most active unit if any is, moves towards its input."""
    winner = WinnerTakeAll(over=over, binary=True)
    won = winner(-drive) if c.measures_distance else winner(post) * (post != 0)
    return rate * _towards_inputs(c, won, pre, weight)


@rule
def imprinting(c: RuleContext, pre: Signal, drive: Signal, weight: Signal) -> Signal:
    """Each stimulus is copied into the next filter, from a random place, until all have one."""
    place = WinnerTakeAll(over="space", binary=True)(GaussianNoise()(0 * drive[0]))
    seen = c.state("seen", like=GlobalMax()(place), lasts="training")
    seen.next = seen + GlobalMax()(place)
    return _towards_inputs(c, place * (seen == np.arange(drive.channels)), pre, weight)


@rule(each="tick")
def stdp(
    c: RuleContext,
    pre: Signal,
    post: Signal,
    *,
    potentiation: float = 0.01,
    depression: float = 0.0105,
    tau: Amount | tuple[Amount, Amount] = 20,
) -> Signal:
    """Every pair of spikes counts, by `exp(-|lag| / tau)`. Spikes of one tick count as pre first.

    `tau` is one time constant, or those of potentiation and of depression.
    """
    both = tau if isinstance(tau, tuple | list) else (tau, tau)
    before, after = (math.exp(-c.rate(each)) for each in both)
    arrived, fired = c.state("pre", like=pre), c.state("post", like=post)
    arrived.next, fired.next = before * arrived + pre, after * fired + post
    return potentiation * c.outer(post, arrived.next) - depression * after * c.outer(fired, pre)


@rule(each="tick")
def rate_stdp(c: RuleContext, pre: Signal, post: Signal, *, rate: float = 0.01) -> Signal:
    """The presynaptic rate times the postsynaptic change (Bengio et al. 2015)."""
    earlier, last = c.state("pre", like=pre), c.state("post", like=post)
    earlier.next, last.next = pre, post
    return rate / c.places * c.outer(post - last, earlier)


@rule
def dictionary(
    c: RuleContext, pre: Signal, post: Signal, *, rate: float = 0.1, error: Any = None
) -> Signal:
    """The code times the error of reconstruction, as in sparse and predictive coding.

    The error is what `post` leaves unexplained of `pre`, or else the area that `error` names.
    """
    residual = pre - c.back(post) if error is None else c.area(error)
    return rate / c.places * c.outer(post, residual)


@rule(each="tick")
def three_factor(
    c: RuleContext,
    pre: Signal,
    post: Signal,
    reward: Signal,
    *,
    rate: float = 0.05,
    tau: Amount = 20,
    baseline_rate: float = 0.05,
) -> Signal:
    """A fading Hebbian trace, made lasting by how far a trial's reward exceeds the usual one."""
    together = c.outer(post, pre) / c.places
    eligible, usual = (
        c.state("eligible", like=together),
        c.state("usual", like=reward, lasts="training"),
    )
    eligible.next = math.exp(-c.rate(tau)) * eligible + together
    surprise = c.final * (reward - usual)
    usual.next = usual + baseline_rate * surprise
    return rate * surprise * eligible.next
