"""The stimuli that a path stands for: a file, a folder, a stack of arrays or a table."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hvgraph.errors import InputError
from hvgraph.io import arrays, images, movies, tables
from hvgraph.io.files import PathName, existing, reading
from hvgraph.ir.step import CLASS
from hvgraph.names import natural


class Stacked(NamedTuple):
    file: arrays.StackFile
    place: int


class Listing(NamedTuple):
    """An item is a whole path, which a cluster's workers can follow too, or is `Stacked`."""

    items: list[Any]
    names: list[str]
    conditions: Mapping[str, np.ndarray] = {}


def list_files(given: PathName, channels: int) -> Listing:
    file, _, variable = str(given).rpartition(":")
    chooses = file.lower().endswith(arrays.SUFFIXES) and not Path(given).exists()
    if "*" in str(given) and not os.path.lexists(Path(given).expanduser()) and not chooses:
        if not (matches := _matching(str(given))):
            raise InputError(f"No image or movie matches {given}.")
        return Listing([os.path.abspath(name) for name in matches], matches)  # noqa: PTH100
    path = existing(file if chooses else given).absolute()
    if path.is_dir():
        return _folder(path, Path(given))
    if path.suffix.lower() in arrays.SUFFIXES:
        stack = arrays.StackFile(path, variable if chooses else "", channels)
        places = range(len(stack.pictures()))
        return Listing([Stacked(stack, i) for i in places], [f"{given}[{i}]" for i in places])
    if path.suffix.lower() in tables.SUFFIXES:
        names, labels = tables.read_table(path, (*images.SUFFIXES, *movies.SUFFIXES))
        files = [
            str(existing(path.parent / Path(name.replace("\\", "/")).expanduser()))
            for name in names
        ]
        return Listing(files, names, labels)
    return Listing([str(path)], [str(given)])


def _matching(pattern: str) -> list[str]:
    """Only `*` is special."""
    found = glob.glob(glob.escape(os.path.expanduser(pattern)).replace("[*]", "*"))  # noqa: PTH111, PTH207
    return sorted(_stimuli_among(found), key=natural)


def _stimuli_among(names: list[str]) -> list[str]:
    """The images or, if there are none, the movies."""
    for suffixes in (tuple(images.SUFFIXES), movies.SUFFIXES):
        if found := [name for name in names if name.lower().endswith(suffixes)]:
            return found
    return []


def contents_of(folder: Path) -> tuple[list[str], list[str]]:
    """The names of its stimuli and of its subfolders, in order."""
    with reading(folder, "a folder"), os.scandir(folder) as scan:
        entries = [each for each in scan if not each.name.startswith((".", "__MACOSX"))]
    files, inner = ([e.name for e in entries if e.is_dir() == kind] for kind in (False, True))
    return sorted(_stimuli_among(files), key=natural), sorted(inner, key=natural)


def _folder(folder: Path, given: Path) -> Listing:
    """Its own stimuli or, if it has none, those of its subfolders, which are their classes."""
    names, subfolders = contents_of(folder)
    if not names and not subfolders:
        raise InputError(f"{given} holds no images.")
    classes: list[str] = []
    for name in [] if names else subfolders:
        own = _of_class(folder / name)
        names += [f"{name}{os.sep}{each}" for each in own]
        classes += [name] * len(own)
    items, shown = ([os.path.join(at, name) for name in names] for at in (folder, given))  # noqa: PTH118
    return Listing(items, shown, {CLASS: np.array(classes)} if classes else {})


def _of_class(folder: Path) -> list[str]:
    names, inner = contents_of(folder)
    for deeper in (file for each in inner for file in (folder / each).glob("**/[!.]*")):
        if deeper.suffix.lower() in images.SUFFIXES:
            raise InputError(
                f"{deeper.parent} holds images, and lies inside the folder of a class. Move them "
                "up, or give the folder whose own subfolders are the classes."
            )
    if not names:
        raise InputError(f"{folder} holds no images, and neither does the folder around it.")
    return names
