"""Representational dissimilarities by area and time, and their comparison with a brain's."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from hvgraph.errors import RunError, import_extra, listing, require_known
from hvgraph.lab import plots
from hvgraph.lab.table import Table
from hvgraph.runtime.choosing import require_recording
from hvgraph.runtime.recording import Recording
from hvgraph.runtime.request import whole_number

METRICS = ("correlation", "euclidean")
METHODS = ("spearman", "corr", "cosine", "tau-a", "rho-a")
UNITS_AT_ONCE = 1 << 16


def _toolbox(module: str) -> Any:
    return import_extra(f"rsatoolbox.{module}", "lab", "Comparing representations")


def require_complete(rec: Recording) -> None:
    require_recording(rec)
    marks = rec.conditions.get("skipped")
    if marks is not None and marks.dtype == bool and marks.any():
        raise RunError(
            f"The run skipped {listing(dict.fromkeys(compress(rec.stimuli, marks)), 3)}. "
            "Repair those stimuli, or run without them."
        )


def patterns(rec: Recording) -> Iterator[tuple[str, float, np.ndarray]]:
    """For each area and time, (stimulus, unit) as a mean over the trials."""
    require_complete(rec)
    trials = rec.trial_count
    for area, values in rec.items():
        for sample, time in enumerate(rec.times.tolist()):
            rows = values[:, sample].reshape(values.shape[0] // trials, trials, -1)
            yield area, time, rows[:, 0] if trials == 1 else rows.mean(1)


def _dissimilarities(rows: np.ndarray, metric: str) -> np.ndarray:
    """From inner products, in float64 and a part at a time, since an area may be huge."""
    means, products = rows.mean(1, keepdims=True, dtype=float), np.zeros((len(rows), len(rows)))
    for first in range(0, rows.shape[1], UNITS_AT_ONCE):
        part = rows[:, first : first + UNITS_AT_ONCE].astype(float)
        part -= means if metric == "correlation" else part[0].copy()
        products += part @ part.T
    squares = products.diagonal()
    if metric == "euclidean":
        return np.maximum(squares + squares[:, None] - 2 * products, 0) / rows.shape[1]
    with np.errstate(all="ignore"):
        return 1 - products / np.sqrt(np.outer(squares, squares))


def rdms(rec: Recording, metric: str = "correlation") -> Any:
    """rsatoolbox's `RDMs`, one for each recorded `area` and `time`, with the stimuli as shown.

    "correlation" is 1 less Pearson's r, and "euclidean" the mean squared difference.
    """
    require_known(metric, METRICS, "metric", RunError)
    areas, times, matrices = zip(
        *((a, t, _dissimilarities(rows, metric)) for a, t, rows in patterns(rec)), strict=True
    )
    first, second = np.triu_indices(len(matrices[0]), 1)
    if not first.size:
        raise RunError("Dissimilarities need at least two stimuli.")
    return _toolbox("rdm").RDMs(
        np.array(matrices)[:, first, second],
        dissimilarity_measure=metric,
        descriptors={"time_unit": rec.time_unit},
        rdm_descriptors={"area": list(areas), "time": list(times)},
        pattern_descriptors={
            name: values[:: rec.trial_count] for name, values in rec.row_descriptors.items()
        },
    )


def _brain(given: Any, count: int) -> np.ndarray:
    """(subject, stimulus, stimulus)."""
    values = np.asarray(getattr(given, "dissimilarities", given), float)
    first, second = np.triu_indices(count, 1)
    if values.shape[-2:] == (count, count) and values.ndim < 4:
        if not np.allclose(values, values.swapaxes(-1, -2), equal_nan=True):
            raise RunError("A square matrix of dissimilarities is symmetric, and this one is not.")
        if (values.mean((-2, -1)) < np.diagonal(values, axis1=-2, axis2=-1).T).any():
            raise RunError("These are similarities, with a large diagonal. Give 1 less them.")
        values = values[..., first, second]
    if values.shape[-1:] != first.shape or values.ndim > 2 or not np.isfinite(values).all():
        raise RunError(
            f"For {count} stimuli, each subject's dissimilarities are {count}x{count} or "
            f"{first.size} finite values, and these are {values.shape}."
        )
    if not np.ptp(values, axis=-1).all():
        raise RunError("A subject's dissimilarities are all the same, so nothing follows them.")
    return np.atleast_2d(values)


def compare_rdms(
    model: Any, brain: Any, *, method: str = "spearman", bootstrap: int = 200, seed: int = 0
) -> Table:
    """Each area's and time's `similarity` to the brain's RDMs, as a mean over their subjects.

    `model` is a recording or its `rdms`, with the stimuli in the brain's order. `low` and `high`
    hold 95% of resamplings of the stimuli. Several subjects give the noise ceiling.
    """
    toolbox, model = _toolbox("rdm"), rdms(model) if isinstance(model, Recording) else model
    if not isinstance(model, toolbox.RDMs):
        raise RunError(f"Expected a recording or its RDMs, not a {type(model).__name__}.")
    require_known(method, METHODS, "method", RunError)
    count, vectors = model.n_cond, model.dissimilarities
    subjects = _brain(brain, count)
    spread = np.ptp(vectors, axis=1)
    sound = spread > 1e-9 * np.abs(vectors).max(1)  # False for NaN too.
    reasons = np.where(sound, "", "the stimuli give no distinct patterns").tolist()
    first, second = np.triu_indices(count, 1)
    for row, missing in enumerate(np.isnan(vectors)):
        if missing.any() and not missing.all():
            worst = np.bincount(np.append(first[missing], second[missing])).argmax()
            name = model.pattern_descriptors.get("stimulus", range(count))[worst]
            reasons[row] = f"all units respond alike to stimulus {name}, which has no correlation"
    place = np.zeros((count, count), int)
    place[first, second] = place[second, first] = np.arange(first.size)

    def similarity(pairs: Any) -> np.ndarray:
        found = np.full(len(vectors), np.nan)
        if sound.any():
            found[sound] = toolbox.compare(
                vectors[sound][:, pairs], subjects[:, pairs], method
            ).mean(1)
        return found

    rng, resampled = np.random.default_rng(whole_number(seed, "seed", 0)), []
    for _ in range(whole_number(bootstrap, "bootstrap", 0, 10**6)):
        drawn = rng.integers(count, size=count)
        distinct = drawn[first] != drawn[second]  # A stimulus and its own copy tell nothing.
        if distinct.sum() > 2:
            resampled.append(similarity(place[drawn[first], drawn[second]][distinct]))
    low, high = np.percentile(resampled or [np.full(len(vectors), np.nan)], [2.5, 97.5], axis=0)
    described = model.rdm_descriptors
    columns = {
        "area": np.array(described.get("area", described.get("name", described["index"])), str),
        "time": np.array(described.get("time", np.zeros(len(vectors)))),
        **{"similarity": similarity(slice(None)), "low": low, "high": high},
    }
    details = {}
    if len(subjects) > 1:
        ceiling = _toolbox("inference").boot_noise_ceiling(toolbox.RDMs(subjects), method)
        details["ceiling"] = np.array(ceiling)
        columns |= {
            f"ceiling_{end}": np.full(len(vectors), value)
            for end, value in zip(("low", "high"), ceiling, strict=True)
        }
    units = {"time": model.descriptors["time_unit"]} if "time_unit" in model.descriptors else {}
    return Table(
        f"Similarity of RDMs ({method})",
        columns | {"reason": np.array(reasons)},
        plots.by_area("similarity"),
        units,
        details,
    )
