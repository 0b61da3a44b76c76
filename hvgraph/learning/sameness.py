"""What tells one run of training from another, so that a checkpoint resumes only its own."""

import hashlib
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from hvgraph.learning.loop import Loop
from hvgraph.learning.losses import Targets
from hvgraph.learning.rule import Rule
from hvgraph.learning.trainer import Lessons, Trainer
from hvgraph.runtime.network import Network

AT_ONCE = 32


def settings_of(
    loop: Loop, net: Network, options: Mapping[str, Any], schedule: Any
) -> dict[str, str]:
    """A digest of each thing that the result depends on."""
    trainer, curriculum, test, epochs = loop.trainer, loop.curriculum, loop.test, loop.epochs
    lessons = curriculum.lessons
    described = {n: v for n, v in vars(curriculum).items() if n not in ("lessons", "no_stragglers")}
    described |= {"network": net.fingerprint, "rule": trainer.rules, "loss": trainer.losses}
    usual = inspect.signature(Trainer).parameters
    described["options"] = {
        n: v for n, v in sorted(options.items()) if _digest(v) != _digest(usual[n].default)
    }
    described["stimuli"] = _contents(lessons, net)
    described["validation"] = test and test[0] is not lessons and _contents(test[0], net)
    described["schedule"] = schedule, schedule != "constant" and epochs
    return {name: _digest(value) for name, value in described.items()}


def _contents(lessons: Lessons, net: Network) -> list[Any]:
    """What tells one set of stimuli and targets from another, wherever its files lie."""
    every, found = np.arange(len(lessons.names)), [lessons.targets]
    for name, shown in lessons.shown.items():
        if isinstance(shown, Targets):
            found.append(shown.values)
            continue
        frames = {shown.key(tick): tick for tick in range(lessons.samples.end)}.values()
        found += [
            _digest(shown.load(tick, some, net.step.inlets[name], net.dtype))
            for tick in frames
            for some in np.split(every, range(AT_ONCE, len(every), AT_ONCE))
        ]
    return found


def _digest(value: Any) -> str:
    """The same in every process. Functions count by their names."""
    if isinstance(value, np.ndarray):
        text = (
            np.ascontiguousarray(value).tobytes()
            if value.dtype != object
            else repr(value.tolist()).encode()
        )
    elif isinstance(value, Mapping | list | tuple | set):
        items = value.items() if isinstance(value, Mapping) else value
        digests = [*map(_digest, items)]
        text = "".join(sorted(digests) if isinstance(value, set) else digests).encode()
    elif isinstance(value, Rule):
        cell: Any = value.equations
        return _digest([cell.function, cell.settings, value.each, value.feedback, value.post])
    else:
        named = getattr(value, "__qualname__", None) or getattr(value, "name", None)
        text = (named or (type(value).__name__ if callable(value) else repr(value))).encode()
    return hashlib.sha256(text).hexdigest()[:16]
