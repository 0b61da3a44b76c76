"""What a network is trained on: classes, the held-out part, the order, and augmentation."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hvgraph.errors import InputError, RunError, listing, suggest
from hvgraph.io.files import existing
from hvgraph.io.listing import contents_of
from hvgraph.ir.step import CLASS, Inlet, Step
from hvgraph.names import natural
from hvgraph.runtime import request
from hvgraph.runtime.presentation import conditions_of, present_all
from hvgraph.runtime.shown import Shown


def in_class_folders(stimuli: Any) -> bool:
    """Whether they are, for some source, a folder with a subfolder for each class."""
    if isinstance(stimuli, Mapping):
        return any(map(in_class_folders, stimuli.values()))
    if isinstance(stimuli, list | tuple):
        return bool(stimuli) and all(map(in_class_folders, stimuli))
    if not isinstance(stimuli, str | os.PathLike) or not Path(stimuli).expanduser().is_dir():
        return False
    loose, classes = contents_of(existing(stimuli))
    if classes and loose:
        raise InputError(
            f"{stimuli} has a subfolder for each class, and also images of no class: "
            f"{listing(loose, most=3)}. Move them into one, or out of the folder."
        )
    return bool(classes)


def targets_of(stimuli: Any, targets: Any, step: Step, as_classes: bool) -> Any:
    """As they are, unless they name a label, or are left to the names of subfolders."""
    if targets is None and in_class_folders(stimuli):
        return _labels_of(stimuli, CLASS, step, True)
    return _labels_of(stimuli, targets, step, as_classes) if isinstance(targets, str) else targets


def _labels_of(stimuli: Any, label: str, step: Step, as_classes: bool) -> Any:
    """A column of a table, or a parameter of generated stimuli."""
    shown, names = present_all(stimuli, step)
    columns = conditions_of(shown, len(names))
    if label not in columns:
        raise InputError(f"These stimuli have no label {label!r}. {suggest(label, columns)}")
    values = columns[label].tolist()
    for name in (
        n for n, value in zip(names, values, strict=True) if value == "" or value != value
    ):
        raise InputError(f"{name} has no {label}.")
    if as_classes:
        return [f"{value:.12g}" if isinstance(value, float) else str(value) for value in values]
    return np.array(values)[:, None]


def numbered(targets: Any, classes: list[str] | None) -> tuple[Any, list[str] | None]:
    """Names of classes become their places among `classes`, by default in natural order."""
    if targets is None or isinstance(targets, Mapping) or not np.iterable(targets):
        return targets, classes
    if isinstance(targets, str) or not all(isinstance(name, str) for name in targets):
        return targets, classes
    classes = classes or sorted({str(name) for name in targets}, key=natural)
    numbers = {name: number for number, name in enumerate(classes)}
    for name in set(targets) - numbers.keys():
        raise InputError(
            f"There is no class {name!r} in the training set. {suggest(name, classes)}"
        )
    return np.array([numbers[name] for name in targets]), classes


def sequences_of(sequence: Any, count: int) -> np.ndarray:
    """The number of each stimulus's sequence, from a length or from a label for each."""
    if np.ndim(sequence) == 0:
        length = request.whole_number(sequence, "sequence", 1)
        if count % length:
            raise InputError(f"{count} stimuli do not divide into sequences of {length}.")
        return np.arange(count) // length
    labels = np.asarray(sequence)
    if labels.shape != (count,):
        raise InputError(f"`sequence` is a length, or a label for each of {count} stimuli.")
    begins = np.append(True, labels[1:] != labels[:-1])
    distinct, runs = np.unique(labels[begins], return_counts=True)
    if runs.max() > 1:
        raise InputError(
            f"The stimuli of the sequence {distinct[runs.argmax()]} are not next to each other. "
            "Put them in order, or give each run of them a label of its own."
        )
    return np.cumsum(begins) - 1


def held_out(share: float, strata: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """A mask of about this share of each stratum. No unit, such as a sequence, is split."""
    if not 0 < share < 1:
        raise RunError(f"`validation` is a share between 0 and 1, or other stimuli, not {share!r}.")
    rng, (numbers, firsts) = np.random.default_rng(seed), np.unique(units, return_index=True)
    chosen = []
    for stratum in np.unique(strata[firsts]):
        members = rng.permutation(numbers[strata[firsts] == stratum])
        chosen += members[: min(round(share * len(members)), len(members) - 1)].tolist()
    if not chosen:
        raise InputError(f"There are too few stimuli to hold out {share:.0%} of them.")
    return np.isin(units, chosen)


@dataclass
class Augmented(Shown):
    """Each stimulus, maybe mirrored, moved down and right by its `shifts` over a blank."""

    whole: Shown
    shifts: np.ndarray
    mirrored: np.ndarray

    def key(self, tick: int) -> Any:
        return self.whole.key(tick)

    def load(self, tick: int, stimuli: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        frames = self.whole.load(tick, stimuli, inlet, dtype)
        moved, (rows, columns) = np.full_like(frames, inlet.blank), frames.shape[2:]
        for frame, target, index in zip(frames, moved, stimuli.tolist(), strict=True):
            y, x = self.shifts[index].tolist()
            frame = frame[:, :, ::-1] if self.mirrored[index] else frame
            kept = frame[:, max(-y, 0) : rows - max(y, 0), max(-x, 0) : columns - max(x, 0)]
            target[:, max(y, 0) : rows + min(y, 0), max(x, 0) : columns + min(x, 0)] = kept
        return moved
