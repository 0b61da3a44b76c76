"""The epochs of training: what each shows, and the loop that goes through them."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hvgraph.errors import RunError
from hvgraph.io.files import PathName
from hvgraph.learning import checkpoints, data
from hvgraph.learning.history import VALIDATION, summary
from hvgraph.learning.trainer import Lessons, Trainer
from hvgraph.runtime import request


@dataclass
class Curriculum:
    """What each epoch shows depends on nothing but its number, so a resumed run sees the same."""

    lessons: Lessons
    chosen: np.ndarray
    sequences: np.ndarray | None
    batch: int
    shuffle: bool
    shift: int
    flip: bool
    no_stragglers: bool  # A batch of one has no statistics.
    seed: int

    def epoch(self, number: int, images: list[str]) -> tuple[Lessons, list[np.ndarray]]:
        rng, count = np.random.default_rng([self.seed, number]), len(self.lessons.names)
        order, shown = self.chosen, self.lessons.shown
        if self.shuffle:
            units = order if self.sequences is None else self.sequences[order]
            order = order[np.argsort(rng.permutation(count)[units], kind="stable")]
        if self.shift or self.flip:
            shifts = rng.integers(-self.shift, self.shift + 1, (count, 2))
            mirrored = rng.random(count) < 0.5 * self.flip
            shown = shown | {n: data.Augmented(shown[n], shifts, mirrored) for n in images}
        cuts = range(self.batch, len(order) - self.no_stragglers, self.batch)
        return self.lessons._replace(shown=shown), np.split(order, cuts)

    def begins_sequence(self, batch: np.ndarray, before: np.ndarray | None) -> bool:
        if before is None or self.sequences is None:
            return before is None
        return self.sequences[batch[0]] != self.sequences[before[-1]]


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[float, str], None]]:
    """A bar where there is a screen to redraw, and otherwise nothing."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    shown = request.switch(wanted, "progress") and (console.is_terminal or console.is_jupyter)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[measures]}", markup=False)
    with Progress(*columns, console=console, disable=not shown, refresh_per_second=4) as bar:
        task = bar.add_task("Training", total=1, measures="")
        yield lambda done, text: bar.update(task, completed=done, measures=text)


class Loop:
    def __init__(
        self,
        trainer: Trainer,
        curriculum: Curriculum,
        test: tuple[Lessons, np.ndarray] | None,
        images: list[str],
        epochs: int,
        schedule: Callable[[float], float],
    ) -> None:
        self.trainer, self.curriculum, self.test, self.images = trainer, curriculum, test, images
        self.epochs, self.schedule = epochs, schedule
        self.progress, self.before = checkpoints.Progress({}), trainer.weights.copy()
        self._path: PathName | None = None

    def keep_in(self, path: PathName, seconds: float, settings: dict[str, str]) -> None:
        self._path, self._seconds, self.progress.settings = path, seconds, settings
        if Path(path).expanduser().exists():
            self.progress, self.before = checkpoints.resume(path, self.trainer, settings)
        if len(self.progress.epochs) + bool(self.progress.done) > self.epochs:
            raise RunError(f"{path} is already past {self.epochs} epochs. Ask for more.")
        self._save(True)  # So that a place that cannot be written is found at once.

    def _save(self, always: bool = False) -> None:
        if self._path is not None and (always or time.monotonic() >= self._due):
            checkpoints.save(self._path, self.trainer, self.progress, self.before)
            self._due: float = time.monotonic() + self._seconds

    def run(self, report: Callable[[float, str], None]) -> None:
        trainer, progress = self.trainer, self.progress
        for epoch in range(len(progress.epochs), self.epochs):
            lessons, batches = self.curriculum.epoch(epoch, self.images)
            for number, batch in [*enumerate(batches)][progress.done :]:
                if self.curriculum.begins_sequence(batch, batches[number - 1] if number else None):
                    trainer.new_sequence()
                done = (epoch + number / len(batches)) / self.epochs
                for name, value in trainer.learn(lessons, batch, self.schedule(done)).items():
                    share = len(batch) / len(self.curriculum.chosen)
                    progress.totals[name] = progress.totals.get(name, 0) + value * share
                progress.done += 1
                last = summary(progress.epochs[-1]) if progress.epochs else ""
                report(done, last)
                self._save()
            change = math.sqrt(
                np.square(trainer.weights - self.before).sum(dtype=float) / trainer.size
            )
            tested = trainer.judge(*self.test) if self.test else {}
            measures = progress.totals | {VALIDATION + name: v for name, v in tested.items()}
            progress.epochs.append(measures | {"change": change})
            progress.done, progress.totals, self.before = 0, {}, trainer.weights.copy()
            self._save(epoch == self.epochs - 1)
        report(1, summary(progress.epochs[-1]))
