"""Finding a spec by name or path, and making its model."""

import importlib
import inspect
import pkgutil
import runpy
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from hvgraph.errors import ModelError, require_known, suggest
from hvgraph.io.files import PathName, existing
from hvgraph.model.model import Model
from hvgraph.names import natural


def shipped() -> list[str]:
    package = importlib.import_module("hvgraph.specs")
    return sorted((module.name for module in pkgutil.iter_modules(package.__path__)), key=natural)


def module_of(name: str) -> ModuleType:
    canonical = name.lower().replace("-", "_")
    require_known(canonical, shipped(), "spec", ModelError)
    return importlib.import_module(f"hvgraph.specs.{canonical}")


def summary(name: str) -> tuple[str, str]:
    """A shipped spec's fidelity, and what it is, from its docstring."""
    text = " ".join(str(module_of(name).__doc__).split())
    return text.partition("Fidelity: ")[2].partition(".")[0], text.partition(" (")[0]


def is_spec_file(name: PathName) -> bool:
    return str(name).lower().endswith(".py")


def _maker_in(path: PathName) -> Callable[..., Any]:
    """The file runs as `python FILE` would run it, but not as `__main__`."""
    file = existing(path, ModelError).resolve()
    sys.path.insert(0, str(file.parent))
    try:
        defined = runpy.run_path(str(file), run_name="spec")
    finally:
        sys.path.remove(str(file.parent))
    if callable(defined.get("model")):
        return defined["model"]
    models = {id(value): value for value in defined.values() if isinstance(value, Model)}
    if not isinstance(defined.get("model"), Model) and len(models) != 1:
        raise ModelError(f"{path} must define a function `model()`, or just one `hv.Model`.")
    return lambda: defined["model"] if len(models) > 1 else next(iter(models.values()))


def _require_choice(spec: str, setting: inspect.Parameter, value: Any) -> None:
    """A misspelt choice, or "no" for False, would otherwise give some other model."""
    declared = setting.annotation
    choices = get_args(declared) if get_origin(declared) is Literal else ()
    if isinstance(setting.default, bool) and isinstance(value, str):
        choices = choices or (True, False) * (declared in (bool, "bool", setting.empty))
    if choices and (np.ndim(value) or value not in choices):
        offered = " or ".join(map(repr, choices))
        raise ModelError(f"The setting `{setting.name}` of {spec} is {offered}, not {value!r}.")


def spec(name_or_path: PathName, /, **settings: Any) -> Model:
    """The model of a shipped spec, or of a `.py` file, whose `model` function takes `settings`."""
    name = str(name_or_path)
    make = _maker_in(name) if is_spec_file(name) else module_of(name).model
    signature = inspect.signature(make)
    try:
        signature.bind(**settings)
    except TypeError as error:
        unknown = sorted(settings.keys() - signature.parameters.keys())
        if not unknown:
            raise ModelError(f"The settings of {name} are incomplete: {error}.") from None
        hint = suggest(unknown[0], signature.parameters)
        raise ModelError(f"{name} has no setting {unknown[0]!r}. {hint}") from None
    for setting in settings.keys() & signature.parameters.keys():
        _require_choice(name, signature.parameters[setting], settings[setting])
    made = make(**settings)
    if not isinstance(made, Model):
        raise ModelError(f"`model()` in {name} must return its `hv.Model`, not {made!r}.")
    return made
