"""Cross-validated linear maps: from a model's units to neurons, and to what was shown."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hvgraph.errors import RunError, import_extra, require_known, suggest
from hvgraph.lab import plots
from hvgraph.lab.rsa import patterns, require_complete
from hvgraph.lab.table import Table
from hvgraph.runtime.recording import Recording
from hvgraph.runtime.request import whole_number
from hvgraph.stimuli.sets import ANGLES

COMPONENTS, MOST_FEATURES, HELD_OUT = 25, 1000, 0.1
PENALTIES = np.logspace(-3, 7, 21)
METHODS = ("pls", "ridge", "ridge_cv")


def _sklearn(module: str) -> Any:
    return import_extra(f"sklearn.{module}", "lab", "Fitting linear maps")


def _pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each column. One that does not vary gives 0."""
    a, b = a - a.mean(0), b - b.mean(0)
    return (a * b).sum(0) / np.sqrt(np.square(a).sum(0) * np.square(b).sum(0)).clip(1e-300)


def _scored(
    rec: Recording,
    title: str,
    name: str,
    each: Iterable[tuple[str, float, np.ndarray]],
    score: Callable[[np.ndarray], list[float]],
) -> Table:
    """The mean over splits for each area and time, with its standard error either side."""
    rows = []
    for area, time, features in each:
        varies = np.ptp(features, axis=0).max() > 1e-6 * np.abs(features).max()
        scores = np.array(score(features) if varies else [np.nan, np.nan])
        mean, error = scores.mean(), scores.std(ddof=1) / np.sqrt(len(scores))
        rows.append(
            (
                area,
                time,
                mean,
                mean - error,
                mean + error,
                "" if varies else "the same for all stimuli",
            )
        )
    names = "area", "time", name, "low", "high", "reason"
    columns = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    return Table(title, columns, plots.by_area(name), {"time": rec.time_unit})


def _reduced(features: np.ndarray) -> np.ndarray:
    """To the leading principal components, which for up to 1,000 stimuli loses nothing."""
    if features.shape[1] <= MOST_FEATURES:
        return features.astype(float)
    if len(features) > 4 * MOST_FEATURES:
        return _sklearn("decomposition").PCA(MOST_FEATURES, random_state=0).fit_transform(features)
    centred = features - features.mean(0)
    strengths, axes = np.linalg.eigh((centred @ centred.T).astype(float))
    return (axes * np.sqrt(strengths.clip(0)))[:, -MOST_FEATURES:]


def _consistency(neurons: np.ndarray, splits: int, rng: np.random.Generator) -> float:
    """Of halves of the repetitions, corrected by Spearman and Brown's formula."""
    found = []
    for _ in range(splits):
        halves = np.array_split(rng.permutation(neurons.shape[1]), 2)
        r = _pearson(*(neurons[:, half].mean(1) for half in halves))
        found.append(np.median(2 * r / (1 + r).clip(1e-9)))
    return float(np.mean(found))


def encoding(
    rec: Recording,
    neurons: Any,
    *,
    method: str = "pls",
    splits: int = 10,
    strata: Any = None,
    seed: int = 1,
) -> Table:
    """How well each area and time predicts neurons, as Brain-Score has it.

    `neurons` is (stimulus, neuron), or (stimulus, repetition, neuron). `r` is the median over them
    of the correlation on a held-out tenth, averaged over `splits` that are even in `strata`.
    Repetitions give a `ceiling`, and a `score` of `r**2 / ceiling`.
    """
    require_complete(rec)
    require_known(method, METHODS, "method", RunError)
    count, values = len(rec.stimuli) // rec.trial_count, np.asarray(neurons, float)
    if values.ndim not in (2, 3) or len(values) != count or not np.isfinite(values).all():
        raise RunError(
            f"`neurons` holds finite values as ({count} stimuli, neuron) or ({count}, repetition, "
            f"neuron), and it is {values.shape}."
        )
    if count * HELD_OUT < 3:
        raise RunError(f"A correlation on a tenth of the stimuli needs 30 of them, not {count}.")
    if not np.ptp(values, axis=0).any():
        raise RunError("The `neurons` respond alike to all the stimuli.")
    rates, splits = (
        values.mean(1) if values.ndim == 3 else values,
        whole_number(splits, "splits", 2),
    )
    splitter = getattr(
        _sklearn("model_selection"), "ShuffleSplit" if strata is None else "StratifiedShuffleSplit"
    )
    try:
        parts = [*splitter(splits, train_size=1 - HELD_OUT, random_state=seed).split(rates, strata)]
    except ValueError as error:
        raise RunError(f"The stimuli cannot be split by these `strata`: {error}") from None

    def score(features: np.ndarray) -> list[float]:
        features, scores = _reduced(features), []
        for train, test in parts:
            if method == "pls":
                rank = min(
                    COMPONENTS, len(train) - 1, int((np.ptp(features[train], axis=0) > 0).sum())
                )
                model = _sklearn("cross_decomposition").PLSRegression(rank, scale=False)
            else:
                linear = _sklearn("linear_model")
                model = linear.Ridge() if method == "ridge" else linear.RidgeCV(PENALTIES)
            with warnings.catch_warnings(action="ignore"):  # Of a residual that is used up early.
                predicted = model.fit(features[train], rates[train]).predict(features[test])
            scores.append(float(np.median(_pearson(predicted.reshape(len(test), -1), rates[test]))))
        return scores

    table = _scored(rec, f"Encoding ({method})", "r", patterns(rec), score)
    if values.ndim == 3 and values.shape[1] > 1:
        ceiling = _consistency(values, splits, np.random.default_rng(seed))
        normalized = table["r"].clip(0) ** 2 / ceiling if ceiling > 0 else np.nan * table["r"]
        reasons = table.columns.pop("reason")
        table.columns.update(ceiling=np.full(len(reasons), ceiling), score=normalized)
        table.columns["reason"] = (
            reasons if ceiling > 0 else np.full(len(reasons), "the repetitions do not agree")
        )
    return table


def decoding(
    rec: Recording, labels: Any, *, kind: str | None = None, folds: int = 5, seed: int = 0
) -> Table:
    """A linear readout of each area at each time, tested on stimuli that it has not seen.

    `labels` has one for each stimulus, or names a parameter of generated ones. A "category" gives
    the `accuracy` beside `chance`, and a "value", which is the default for floats, Pearson's `r`.
    """
    require_complete(rec)
    trials, named = rec.trial_count, labels if isinstance(labels, str) else None
    if named is not None and named not in rec.conditions:
        raise RunError(f"The stimuli have no parameter {named!r}. {suggest(named, rec.conditions)}")
    wanted = np.asarray(labels) if named is None else rec.conditions[named][::trials]
    count = len(rec.stimuli) // trials
    if wanted.shape != (count,):
        raise RunError(f"`labels` has one for each of {count} stimuli, and it is {wanted.shape}.")
    kind = kind or ("value" if wanted.dtype.kind == "f" and named not in ANGLES else "category")
    if kind not in ("category", "value") or (
        kind == "value" and (wanted.dtype.kind not in "iuf" or not np.isfinite(wanted).all())
    ):
        raise RunError('`kind` is "category", or "value" for finite numbers.')
    _, classes, sizes = np.unique(wanted, return_inverse=True, return_counts=True)
    folds, by_class = whole_number(folds, "folds", 2), kind == "category"
    if len(sizes) < 2 or (sizes.min() if by_class else count // 3) < folds:
        raise RunError(
            f"{folds} folds need different labels, and {'of each class ' * by_class}more stimuli."
        )
    splitter = getattr(_sklearn("model_selection"), "StratifiedKFold" if by_class else "KFold")
    parts = [*splitter(folds, shuffle=True, random_state=seed).split(classes, classes)]
    target, stimulus = (
        (classes if by_class else wanted).repeat(trials),
        np.arange(count).repeat(trials),
    )

    def score(features: np.ndarray) -> list[float]:
        features, linear, scores = _reduced(features), _sklearn("linear_model"), []
        for _, held in parts:  # All trials of a stimulus are on one side.
            test = np.isin(stimulus, held)
            scaled = features / np.sqrt(features[~test].var(0).sum()).clip(1e-300)
            model = (linear.RidgeClassifierCV if by_class else linear.RidgeCV)(PENALTIES / 1e3)
            guess = model.fit(scaled[~test], target[~test]).predict(scaled[test])
            scores.append(
                float((guess == target[test]).mean() if by_class else _pearson(guess, target[test]))
            )
        return scores

    each = (
        (a, t, v[:, i].reshape(v.shape[0], -1))
        for a, v in rec.items()
        for i, t in enumerate(rec.times.tolist())
    )
    table = _scored(rec, f"Decoding {named or kind}", "accuracy" if by_class else "r", each, score)
    if by_class:
        reasons = table.columns.pop("reason")
        table.columns.update(chance=np.full(len(reasons), sizes.max() / count), reason=reasons)
    return table
