"""Errors that name the user's line, the things involved and the repair."""

import difflib
import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, ModuleType

_HOSTS = "brainscore_vision", "brian2", "gymnasium", "joblib", "nengo", "sklearn", "torch"
_NOT_THE_USER = {"hvgraph", "pydantic", "distributed", "dask", *_HOSTS, *sys.stdlib_module_names}


def user_line() -> str:
    """`file.py:14` for the innermost caller that is the user's code, or "" if there is none."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("hvgraph.cli"):
            break
        package = module.partition(".")[0]
        if package not in _NOT_THE_USER and not frame.f_code.co_filename.startswith("<frozen"):
            return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
        frame = frame.f_back
    return ""


class HvgraphError(Exception):
    """The base of every error that hvgraph raises."""

    def __init__(self, message: str, where: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.where = user_line() if where is None else where

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class ModelError(HvgraphError):
    """A declaration that cannot be a model."""


class WeightsError(HvgraphError):
    """Weights that do not fit their model."""


class InputError(HvgraphError):
    """A stimulus or a file that cannot be used."""


class RunError(HvgraphError):
    """A run that cannot be carried out as it was asked for."""


class UnknownNameError(RunError, KeyError):
    """A name that a table of results does not hold."""


class DivergenceError(RunError):
    """Activity that is no longer finite, first seen in `area` at `tick`."""

    area: str
    tick: int


@contextmanager
def blamed_on_caller() -> Iterator[None]:
    """For errors from another thread or process, whose stack has no line of the user's."""
    try:
        yield
    except HvgraphError as error:
        error.where = error.where or user_line()
        raise


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or else lists them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from: {listing(by_folded.values())}." if by_folded else "There are none."


def require_known(name: object, known: Iterable[str], what: str, error: type[HvgraphError]) -> None:
    known = list(known)
    if not isinstance(name, str) or name not in known:
        raise error(f"There is no {what} {name!r}. {suggest(name, known)}")


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items joined by commas, with a count in place of a long tail."""
    texts = [str(item) for item in items]
    tail = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + tail


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HvgraphError(
            f"{purpose} needs {module}. In a clone of hvgraph, run: pip install '.[{extra}]'"
        ) from error
