"""The options that commands share, and what their text means."""

import ast
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from hvgraph import catalog
from hvgraph.errors import HvgraphError, listing
from hvgraph.ir.step import Inlet
from hvgraph.model.model import Model
from hvgraph.runtime.network import Network, load
from hvgraph.units import Quantity

Several = list[str] | None

Spec = Annotated[
    str, typer.Argument(metavar="SPEC", help="A shipped name, a .py file or a saved network.")
]
Images = Annotated[
    list[str],
    typer.Argument(help="Files, folders, stacks, movies or a CSV; for several inputs, NAME=PATH."),
]
Settings = Annotated[
    Several,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the spec. May be repeated."),
]
Weights = Annotated[str | None, typer.Option(help="A checkpoint's path, or hf:owner/name.")]
Size = Annotated[str | None, typer.Option(help="The input's size, as 256 or 96x128 (rows first).")]
Steps = Annotated[str | None, typer.Option(help="How long to run, in ticks or as 120ms.")]
Record = Annotated[Several, typer.Option(help="Areas or patterns, such as V1,V2 or 'C1/*'.")]
At = Annotated[Several, typer.Option(help="Times to keep; -1 is the last.")]
Warmup = Annotated[str, typer.Option(help="Blank time before each stimulus.")]
Noise = Annotated[bool, typer.Option(help="Draw the model's noise.")]
Seed = Annotated[int, typer.Option(help="For the noise, and for weights not given.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file.")]


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return text


def amount(text: str | None) -> Any:
    """`12` is ticks or pixels; `120ms` and `2deg` have units."""
    if text is None:
        return None
    for unit in ("ms", "deg", "cpd", "Hz"):
        number = _literal(text.strip().lower().removesuffix(unit.lower()).strip())
        if text.strip().lower().endswith(unit.lower()) and isinstance(number, int | float):
            return Quantity(number, unit)
    return _literal(text.strip())


def split(values: Several, whole: Container[str] = ()) -> Several:
    """An option may be repeated, or list its values with commas. Names in `whole` may hold one."""
    parts = ([value] if value in whole else value.split(",") for value in values or ())
    return [part.strip() for listed in parts for part in listed] or None


def stimuli(given: list[str], inlets: Mapping[str, Inlet]) -> Any:
    """With several sources, each is `NAME=PATH`, and a signal may also be `NAME=NUMBERS`."""
    named: dict[str, Any] = {}
    bare = []
    for text in given:
        name, equals, value = text.partition("=")
        if not equals or name not in inlets:
            bare.append(text)
        elif inlets[name].image:
            named.setdefault(name, []).append(value)
        elif named.setdefault(name, values := _literal(value)) is not values:
            raise HvgraphError(f"The signal {name} is given twice. List its values in one.")
    if not (named and bare):
        return named or bare
    free = [name for name, inlet in inlets.items() if inlet.image and name not in named]
    if len(free) != 1:
        raise HvgraphError(f"Write {bare[0]} as NAME=PATH, for one of: {listing(inlets)}.")
    return named | {free[0]: bare}


def amounts(values: Several) -> list[Any] | None:
    return [amount(value) for value in split(values) or []] or None


def lengths(size: str | None) -> Any:
    return _literal(size.lower().replace("x", ",")) if size else None


def is_saved(spec: str) -> bool:
    return not catalog.is_spec_file(spec) and bool(Path(spec).suffix or Path(spec).is_file())


def named_values(given: Several, option: str) -> dict[str, Any]:
    pairs = [setting.partition("=") for setting in given or []]
    if not all(name and equals for name, equals, _ in pairs):
        raise HvgraphError(f"Write each setting as {option} NAME=VALUE.")
    return {name.strip(): amount(value) for name, _, value in pairs}


def swept_values(given: Several) -> dict[str, list[str]]:
    """A comma within brackets, as in `size=(32,48),(64,96)`, is part of one value."""
    pairs = [setting.partition("=") for setting in given or []]
    if not all(name and values for name, _, values in pairs):
        raise HvgraphError("Write each swept setting as --sweep NAME=A,B,C.")
    return {name.strip(): re.split(r",(?![^(\[]*[)\]])", values) for name, _, values in pairs}


def declare(spec: str, settings: Several) -> Model:
    return catalog.spec(spec, **named_values(settings, "--set"))


def build(
    spec: str, settings: Several, weights: str | None, size: str | None, **options: Any
) -> Network:
    if is_saved(spec):
        if settings or weights or size or options.get("fresh"):
            raise HvgraphError(
                "A saved network is complete: it takes no --set, --weights, --fresh or --size. "
                f"Give its spec, with --weights {spec}."
            )
        return load(spec, threads=options.get("threads"), dtype=options.get("dtype"))
    given = {name: value for name, value in options.items() if value is not None}
    return declare(spec, settings).build(size=lengths(size), weights=weights, **given)
