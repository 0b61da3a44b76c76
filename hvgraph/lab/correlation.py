"""Receptive fields by reverse correlation with white noise."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hvgraph.errors import RunError
from hvgraph.lab import plots
from hvgraph.lab.electrode import Electrode, electrode
from hvgraph.lab.table import Table
from hvgraph.runtime.network import Network
from hvgraph.runtime.request import whole_number
from hvgraph.runtime.resources import require_memory
from hvgraph.stimuli.sets import GRAY, Screen, Stimuli

DEVIATION = 0.15
MOVIE = 250  # Frames that count, in each movie of noise.
SHUFFLES, MARGIN, LEAST_Z, KEPT_AXES = 2, 1.2, 5, 4
NEAR = 3  # Widths of a field within which units share their noise.
MOST_DIMENSIONS = 2048  # For the covariance.


def _draw(noise: np.ndarray, check: int, screen: Screen, tick: int, **p: np.ndarray) -> np.ndarray:
    """`noise` is (stimulus, frame, y, x), and its corner lies at `top` and `left`."""
    patches = noise[p["exemplar"], tick].repeat(check, 1).repeat(check, 2)
    frames = np.full((len(patches), screen.rows, screen.columns), GRAY, np.float32)
    top, left = int(p["top"][0]), int(p["left"][0])
    visible = frames[
        :, max(top, 0) : top + patches.shape[1], max(left, 0) : left + patches.shape[2]
    ]
    patches = patches[:, max(-top, 0) :, max(-left, 0) :]
    visible += DEVIATION * patches[:, : visible.shape[1], : visible.shape[2]]
    return frames


def _patches(at: Electrode, side: int, check: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Units that share their noise, its corner, and where in it the checks of each begin."""
    middle = np.array([at.screen.rows, at.screen.columns]) / 2
    corners = np.round(middle + at.centres[:, ::-1] * [-1, 1] - side * check / 2).astype(int)
    blocks = (corners - corners.min(0)) // (NEAR * side * check)
    for block in np.unique(blocks, axis=0):
        units = np.flatnonzero((blocks == block).all(1))
        corner = corners[units].min(0)
        yield units, corner, np.round((corners[units] - corner) / check).astype(int)


def _responses(
    at: Electrode, noise: np.ndarray, corner: np.ndarray, check: int, lags: int
) -> tuple[np.ndarray, np.ndarray]:
    """(unit, presentation), and the least that counts."""
    top, left = corner
    stimuli = Stimuli.of(
        partial(_draw, noise, check), top=top, left=left, exemplar=np.arange(len(noise))
    )
    if lags == 1:
        found, floor = at.counted(stimuli)
    else:
        found, floor = at.run(stimuli.times(duration=noise.shape[1]), at=slice(lags - 1, None))
    return found.reshape(-1, at.count).T, floor


def _seen(noise: np.ndarray, start: np.ndarray, side: int, lags: int) -> np.ndarray:
    """For each presentation, the checks from `start` on, with the newest frame first."""
    own = noise[:, :, start[0] : start[0] + side, start[1] : start[1] + side]
    windows = np.lib.stride_tricks.sliding_window_view(own, lags, 1)[..., ::-1]
    return np.moveaxis(windows, 4, 2).reshape(-1, lags * side**2)


def _covariance(seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the noise under these weights, which sum to zero, less that of its weighted mean."""
    from scipy.linalg.blas import ssyrk

    rooted, mean = seen * np.sqrt(np.abs(weights))[:, None], weights @ seen
    up, down = (ssyrk(1, rooted[side].T, lower=1) for side in (weights > 0, weights < 0))
    return up - down - np.outer(mean, mean)


class _Field(NamedTuple):
    sta: np.ndarray
    axes: np.ndarray
    strengths: np.ndarray
    measures: np.ndarray  # The average's z, and the numbers of excitatory and suppressive axes.
    reason: str


def _field(seen: np.ndarray, responses: np.ndarray, floor: float, covariance: bool) -> _Field:
    weights = (responses - responses.mean()) / max(np.abs(responses).sum(), 1e-300)
    weights, size = weights.astype(np.float32), seen.shape[1]
    sta, measures = weights @ seen, np.full(3, np.nan)
    field = _Field(sta, np.zeros((KEPT_AXES, size)), np.zeros(KEPT_AXES), measures, "silent")
    if np.ptp(responses) <= floor:
        return field
    measures[0] = z = (np.square(sta).sum() / np.square(weights).sum() - size) / np.sqrt(2 * size)
    if not covariance:
        return field._replace(reason="" if z > LEAST_Z else "no average stands out")
    # A rectifier narrows the noise along the average, which is no suppression.
    axis = sta / np.linalg.norm(sta) if z > LEAST_Z else 0 * sta
    values, vectors = np.linalg.eigh(_covariance(seen - np.outer(seen @ axis, axis), weights))
    shifted = (np.roll(weights, len(weights) * (i + 1) // (SHUFFLES + 1)) for i in range(SHUFFLES))
    chance = MARGIN * max(np.abs(np.linalg.eigvalsh(_covariance(seen, w))).max() for w in shifted)
    strongest = np.argsort(-np.abs(values))[:KEPT_AXES]
    field.axes[: len(strongest)] = vectors.T[strongest]
    field.strengths[: len(strongest)] = values[strongest]
    measures[1:] = (values > chance).sum(), (values < -chance).sum()
    return field._replace(reason="" if z > LEAST_Z or measures[1:].any() else "nothing stands out")


def reverse_correlation(
    net: Network,
    area: Any,
    units: Any = None,
    *,
    count: int = 10_000,
    checks: int = 16,
    lags: int = 1,
    covariance: bool = True,
    seed: int = 0,
    **options: Any,
) -> Table:
    """The spike-triggered average and covariance, from `count` frames of up to `checks` squared.

    `sta_z` says how far the average stands out, and `excitatory` and `suppressive` count the axes
    of the covariance that do. `details` has `sta` as (unit, lag, y, x), and `stc` and `eigenvalues`
    for the strongest axes. With one lag the frames are stills; otherwise lag 0 is the newest.
    """
    at = electrode(net, area, units, seed=seed, **options)
    count, lags = whole_number(count, "count", 100, 10**8), whole_number(lags, "lags", 1, 1000)
    width = min(at.extents.max(), max(at.screen.rows, at.screen.columns))
    check = int(np.ceil(width / whole_number(checks, "checks", 1, 4096)))
    side = int(np.ceil(width / check))
    if covariance and lags * side**2 > MOST_DIMENSIONS:
        raise RunError(
            f"{lags} lags of {side}x{side} checks are over the {MOST_DIMENSIONS:,} dimensions "
            "of a covariance. Use fewer `lags` or `checks`, or `covariance=False`."
        )
    if 1 < lags <= at.arrivals.max():
        raise RunError(f"A stimulus takes {at.arrivals.max()} ticks to arrive. Give more `lags`.")
    patches, size = list(_patches(at, side, check)), lags * side**2
    checks_shown = max(np.prod(side + starts.max(0)) for *_, starts in patches)
    needed = count * (16 * (size + at.count) + 8 * int(checks_shown))
    require_memory(needed, "The noise", "Use fewer frames or checks.")
    shape = (count, 1) if lags == 1 else (-(-count // MOVIE), MOVIE + lags - 1)
    fields: dict[int, _Field] = {}
    for near, corner, starts in patches:
        rng = np.random.default_rng(seed)
        noise = rng.standard_normal((*shape, *side + starts.max(0)), np.float32)
        responses, floor = _responses(at, noise, corner, check, lags)
        for start in np.unique(starts, axis=0):
            seen = _seen(noise, start, side, lags)
            for unit in near[(starts == start).all(1)]:
                fields[unit] = _field(seen, responses[unit], floor[unit], covariance)
    found = [fields[unit] for unit in range(at.count)]
    sta, axes, strengths, numbers, reasons = map(np.array, zip(*found, strict=True))
    measures = dict(
        zip(["sta_z", *["excitatory", "suppressive"] * covariance], numbers.T, strict=False)
    )
    details = {"sta": sta.reshape(-1, lags, side, side), "check": np.array(check)}
    if covariance:
        details |= {"stc": axes.reshape(-1, KEPT_AXES, lags, side, side), "eigenvalues": strengths}
    return at.table(
        "Spike-triggered averages",
        measures,
        reasons,
        plots.images("sta"),
        {"check": "deg"},
        **details,
    )
