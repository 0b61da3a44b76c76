"""Ordering names and selecting them by pattern."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Any

from hvgraph.errors import HvgraphError, suggest


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `S1/9` before `S1/11`, whatever the letter case."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def groups_of(name: str) -> list[str]:
    """`a/b/c` is in `a`, and within that in `a/b`."""
    return [name[:end] for end, letter in enumerate(name) if letter == "/" and end]


def name_of(part: Any) -> Any:
    """Users give an area or an edge as itself, or by its name."""
    return getattr(part, "name", part)


def names_of(parts: Any) -> list[Any]:
    """Of one or of several."""
    several = isinstance(parts, Iterable) and not isinstance(parts, str)
    return [*map(name_of, parts if several else [parts])]


def select(parts: Any, known: Collection[str], what: str, error: type[HvgraphError]) -> list[str]:
    """The names that some parts or patterns match, in their order. Only `*` is special.

    A pattern without a colon passes over the parts of an area, such as `V1:gain`.
    """
    chosen: dict[str, None] = {}
    for pattern in names_of(parts):
        if not isinstance(pattern, str):
            raise error(f"Expected the name of {what}, or a list of names, not {pattern!r}.")
        if pattern in known:
            chosen[pattern] = None
            continue
        glob = re.sub(r"([\[?])", r"[\1]", pattern)
        alike = sorted((name for name in known if (":" in name) == (":" in pattern)), key=natural)
        matches = [name for name in alike if fnmatchcase(name, glob)]
        if not matches:
            raise error(f"{pattern!r} is not the name of {what}. {suggest(pattern, alike)}")
        chosen.update(dict.fromkeys(matches))
    return list(chosen)
