"""A run of training, stored whole so that it can go on as if it had never stopped."""

import json
from dataclasses import dataclass, field

import numpy as np
from pydantic import NonNegativeInt, TypeAdapter

from hvgraph.errors import InputError
from hvgraph.io.checkpoints import OWN_PREFIX
from hvgraph.io.files import PathName, reading, require_format
from hvgraph.io.saved import write_tensors
from hvgraph.learning.trainer import Counters, Trainer

FORMAT = 1
_KEY, _BEFORE = "hvgraph training", f"{OWN_PREFIX}epoch began/"


@dataclass
class Progress:
    """`totals` are sums over the batches that are `done` of the epoch after the last in `epochs`.

    `settings` holds a text for each thing that the result depends on.
    """

    settings: dict[str, str]
    epochs: list[dict[str, float]] = field(default_factory=list)
    done: NonNegativeInt = 0
    totals: dict[str, float] = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)
    format: int = FORMAT


def save(path: PathName, trainer: Trainer, progress: Progress, before: np.ndarray) -> None:
    """`before` is the trainer's `weights` as the epoch began."""
    arrays, progress.counters = trainer.rule_state()
    tensors = {**trainer.network.weights, **arrays} | ({_BEFORE: before} if progress.done else {})
    write_tensors(path, tensors, {_KEY: json.dumps(progress, default=vars)})


def resume(
    path: PathName, trainer: Trainer, settings: dict[str, str]
) -> tuple[Progress, np.ndarray]:
    from safetensors import safe_open

    with reading(path, "a checkpoint of training") as found, safe_open(found, "np") as file:
        if _KEY not in (metadata := file.metadata() or {}):
            raise InputError(
                f"{path} exists, and is no checkpoint of training. Choose another name."
            )
        raw = json.loads(metadata[_KEY])
        require_format(raw["format"], FORMAT)
        progress = TypeAdapter(Progress).validate_python(raw)
        if other := [name for name in settings if progress.settings.get(name) != settings[name]]:
            raise InputError(
                f"{path} is from a run that differs in: {', '.join(other)}. Repeat those as they "
                "were, or choose another file."
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        weights = {name: v for name, v in arrays.items() if not name.startswith(OWN_PREFIX)}
        trainer.restore(weights, arrays, progress.counters)
        before = trainer.weights.copy()
        before[:] = arrays[_BEFORE] if progress.done else before
        return progress, before
