"""`hv.train`: epochs of batches, with validation, checkpoints and a history."""

import inspect
import math
import os
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hvgraph.errors import InputError, RunError, require_known, suggest
from hvgraph.io.files import PathName
from hvgraph.learning import data
from hvgraph.learning.history import History, Training
from hvgraph.learning.loop import Curriculum, Loop, progress_bar
from hvgraph.learning.losses import TARGET
from hvgraph.learning.sameness import settings_of
from hvgraph.learning.trainer import Lessons, Trainer
from hvgraph.runtime import request
from hvgraph.runtime.network import Network, require_network
from hvgraph.runtime.presentation import Generated, present_all, size_shown

USUAL_BATCH = 32
OF_THE_RULE = "It is a setting of the rule, as in `rule=hv.rules.adam(rate=1e-3)`."
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


def train(
    net: Network,
    stimuli: Any,
    targets: Any = None,
    *,
    rule: Any = None,
    loss: Any = None,
    epochs: int = 1,
    batch: int | None = None,
    shuffle: bool | None = None,
    sequence: Any = None,
    schedule: str | Callable[[float], float] = "constant",
    shift: int = 0,
    flip: bool = False,
    validation: Any = None,
    checkpoint: PathName | None = None,
    checkpoint_seconds: float = 60.0,
    progress: bool = True,
    **options: Any,
) -> Training:
    """Train a copy of `net`. The further `options`, `rule` and `loss` are those of `Trainer`.

    `stimuli` is as in `run`, or a folder with a subfolder for each class. `targets` may name
    a label of the stimuli. Gradient rules take shuffled batches of 32, and local rules one stimulus
    at a time in order. `schedule` scales every change, by the share of training that is done.
    `validation` is a share to hold out, a folder, or (stimuli, targets).
    A `checkpoint` that exists is resumed.
    """
    given, epochs = require_network(net), request.whole_number(epochs, "epochs", 1)
    known = [*inspect.signature(train).parameters, *inspect.signature(Trainer).parameters]
    for name in options.keys() - known:
        hint = OF_THE_RULE if name in ("rate", "lr", "learning_rate") else suggest(name, known)
        raise RunError(f"`train` has no option {name!r}. {hint}")
    if not (checkpoint is None or isinstance(checkpoint, str | os.PathLike)):
        raise RunError(f"`checkpoint` is the path of a file, not {checkpoint!r}.")
    if not callable(schedule):
        require_known(schedule, SCHEDULES, "schedule", RunError)
    resolved = partial(data.targets_of, step=net.step, as_classes=loss in (None, "cross_entropy"))
    if isinstance(validation, str | os.PathLike | Generated | Mapping):
        validation = validation, targets if isinstance(targets, str) else None
    if isinstance(validation, tuple | list) and len(validation) == 2:
        validation = validation[0], resolved(*validation)
    targets, classes = data.numbered(resolved(stimuli, targets), None)
    if net.takes_any_size:
        net = net.at_size(size_shown(present_all(stimuli, net.step)[0], net.step, 0))
    if isinstance(targets, Mapping) and not isinstance(loss, Mapping):
        loss = dict.fromkeys(targets, loss or "cross_entropy")
    trainer = Trainer(net, rule, loss=loss, **options)
    classified = trainer.classified
    for area in classified if classes else ():
        if (units := net.step.probes[area].shape[0]) != len(classes or ()):
            raise InputError(
                f"There are {len(classes or ())} classes, and {area} has {units} units. Give the "
                "model as many: shipped specs take the setting `classes`. To start from other "
                f"weights, add `fresh={area!r}` (--fresh) to its `build`."
            )
    lessons = trainer.lessons(stimuli, targets)
    count = len(lessons.names)
    sequences = None if sequence is None else data.sequences_of(sequence, count)
    chosen, test = _split(trainer, lessons, validation, classes, sequences)
    batch = (
        (USUAL_BATCH if trainer.uses_gradients and not trainer.in_sequence else 1)
        if batch is None
        else batch
    )
    smallest = min((min(net.step.inlets[n].dims[1:]) for n in net.step.images), default=1)
    curriculum = Curriculum(
        *(lessons, chosen, sequences),
        batch=request.whole_number(batch, "batch", 1),
        shuffle=request.switch(trainer.uses_gradients if shuffle is None else shuffle, "shuffle"),
        shift=request.whole_number(shift, "shift", 0, smallest - 1),
        flip=request.switch(flip, "flip"),
        no_stragglers=trainer.needs_whole_batch and batch > 1,
        seed=trainer.seed,
    )
    maps = [area for area in trainer.losses if net.step.probes[area].node.pixels > 1]
    if (shift or flip) and (maps or not net.step.images):
        why = f"would not move the targets for {maps[0]}" if maps else "the model has none"
        raise RunError(f"`shift` and `flip` move input images, and {why}.")
    factor = schedule if callable(schedule) else SCHEDULES[schedule]
    loop = Loop(trainer, curriculum, test, net.step.images, epochs, factor)
    if checkpoint is not None:
        if not (isinstance(checkpoint_seconds, Real) and checkpoint_seconds >= 0):
            raise RunError(f"`checkpoint_seconds` is a time, not {checkpoint_seconds!r}.")
        settings = settings_of(loop, net, options, schedule)
        loop.keep_in(checkpoint, checkpoint_seconds, settings)
    with progress_bar(progress) as report:
        loop.run(report)
    trained = given.with_weights(trainer.network.weights)
    trained = trained.with_classes(dict.fromkeys(classified, classes or ()))
    return Training(trained, History(loop.progress.epochs), classes)


def _split(
    trainer: Trainer, lessons: Lessons, validation: Any, classes: Any, sequences: np.ndarray | None
) -> tuple[np.ndarray, tuple[Lessons, np.ndarray] | None]:
    """The stimuli to learn from, and those to be tested on."""
    every = np.arange(len(lessons.names))
    if validation is None:
        return every, None
    if not trainer.losses:
        raise RunError("Validation needs a `loss` to measure.")
    if isinstance(validation, Real):
        labels: Any = lessons.shown[TARGET + next(iter(trainer.losses))]
        strata = labels.values if labels.values.ndim == 1 else 0 * every
        units = every if sequences is None else sequences
        held = data.held_out(float(validation), strata, units, trainer.seed)
        return every[~held], (lessons, every[held])
    if not isinstance(validation, tuple) or len(validation) != 2:
        raise RunError("`validation` is a share to hold out, a folder, or (stimuli, targets).")
    test = trainer.lessons(validation[0], data.numbered(validation[1], classes)[0])
    return every, (test, np.arange(len(test.names)))
