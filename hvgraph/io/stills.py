"""A set of still stimuli as users give it: files, folders, arrays, pictures, or a list of them."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hvgraph.errors import InputError
from hvgraph.io import images
from hvgraph.io.files import digest_of_file, reading
from hvgraph.io.listing import Stacked, list_files
from hvgraph.ir.node import show
from hvgraph.ir.step import Inlet


def numbers_in(value: Any, source: str) -> np.ndarray:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except ValueError:
        array = np.empty(0, object)
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{source} cannot take a {type(value).__name__} here: expected numbers, pictures or "
            "paths. A `hv.Movie` or `hv.Sequence` goes to `run` whole, and not in a list."
        )
    return array


def values_of_signal(value: Any, source: str) -> np.ndarray:
    if not isinstance(value, str | os.PathLike):
        return numbers_in(value, source)
    if not str(value).lower().endswith(".npy"):
        raise InputError(
            f"{source} is a signal, and takes numbers or an .npy file of them, not {value}. "
            "For pictures, declare it with `m.input`."
        )
    with reading(value, "an array") as path:
        return numbers_in(np.load(path, mmap_mode="r"), source)


@dataclass(frozen=True)
class Stills:
    """Each item is an image file's path, (channel, y, x) pixels, or a place in a file's stack.

    Files are read only when they are shown. `conditions` are the labels that a table gave.
    """

    items: np.ndarray | list[Any]
    names: list[str]
    photos: bool
    conditions: Mapping[str, np.ndarray] = field(default_factory=dict)

    def pixels(self, index: int) -> np.ndarray:
        item = self.items[index]
        if isinstance(item, str):
            return images.pixels_of_file(item)
        if isinstance(item, Stacked):
            return picture(
                np.array(item.file.pictures()[item.place]), item.file.channels, item.file.path
            )
        return item

    def size(self, index: int) -> tuple[int, int]:
        item = self.items[index]
        return images.size_of_file(item) if isinstance(item, str) else self.pixels(index).shape[1:]

    def digest(self, index: int) -> bytes:
        if isinstance(item := self.items[index], str):
            return digest_of_file(item)
        pixels = np.ascontiguousarray(self.pixels(index))
        return f"{pixels.shape}{pixels.dtype}".encode() + hashlib.sha256(pixels.data).digest()

    def load(self, indices: np.ndarray, inlet: Inlet, dtype: np.dtype) -> np.ndarray:
        """(stimulus, channel, y, x), each contiguous. An array that is already so is not copied."""
        items = self.items
        if isinstance(items, np.ndarray) and items.shape[1:] == inlet.dims:
            first, count = int(indices[0]), len(indices)
            apart = int(indices[1]) - first if count > 1 else 1
            even = count == 1 or (apart > 0 and (np.diff(indices) == apart).all())
            chosen = items[first : first + count * apart : apart] if even else items[indices]
            if chosen.dtype == dtype and items.flags.c_contiguous:
                return chosen
            return (
                images.scaled(chosen, dtype, "The array")
                if inlet.image
                else np.ascontiguousarray(chosen, dtype)
            )
        frames = np.empty((len(indices), *inlet.dims), dtype)
        for row, index in enumerate(indices):
            if row and index == indices[row - 1]:
                frames[row] = frames[row - 1]
                continue
            name = (
                self.names[index]
                if isinstance(items[index], str)
                else f"Stimulus {self.names[index]}"
            )
            filed = isinstance(items[index], str | Stacked)
            frames[row] = images.as_input(
                self.pixels(index), inlet, dtype, name, self.photos, filed
            )
        return frames


def read_stills(value: Any, inlet: Inlet, source: str) -> Stills:
    if not inlet.image:
        stills = _signal_values(values_of_signal(value, source), inlet, source)
    elif isinstance(value, str | os.PathLike) or hasattr(value, "getbands"):
        stills = _listed([value], inlet, source)
    elif isinstance(value, Iterable) and not hasattr(value, "shape"):
        stills = _listed(value, inlet, source)
    else:
        stills = _stack(numbers_in(value, source), inlet)
    if not stills.names:
        raise InputError(f"There are no stimuli for {source}.")
    return stills


def _numbered(items: np.ndarray, photos: bool) -> Stills:
    return Stills(items, [*map(str, range(len(items)))], photos)


def _signal_values(array: np.ndarray, inlet: Inlet, source: str) -> Stills:
    array = np.broadcast_to(array, inlet.shape) if array.ndim == 0 else array
    if inlet.shape not in (array.shape, array.shape[1:]):
        raise InputError(
            f"The signal {source} has the shape {inlet.shape}, with or without an axis of "
            f"stimuli in front, but was given {array.shape}."
        )
    return _numbered(array.reshape(-1, *inlet.dims), photos=False)


def _stack(array: np.ndarray, inlet: Inlet) -> Stills:
    """Floats are (stimulus, channel, y, x). Integers may also be as image libraries return them."""
    as_read = array.dtype.kind != "f" and array.ndim > 2 and array.shape[-1] in (3, 4)
    if 0 in array.shape[1:]:
        raise InputError(f"An array of {show(array.shape)} holds no pixels.")
    if array.ndim == 2:
        return _numbered(array[None, None], photos=True)
    if as_read and array.ndim < 5 and array.shape[1:] != inlet.dims:
        return _numbered(np.moveaxis(array.reshape(-1, *array.shape[-3:]), 3, 1), photos=True)
    if array.ndim != 4:
        raise InputError(
            f"An array of images is (stimulus, channel, y, x), and this is {show(array.shape)}. "
            "Use `x[:, None]` for a stack of gray images, `[x]` for one picture, or "
            "`hv.Movie(x)` for frames in time."
        )
    return _numbered(array, photos=array.dtype.kind != "f" and array.shape[1] in (1, 3))


def picture(array: np.ndarray, channels: int, source: object = "a list") -> np.ndarray:
    """One picture, in any of the usual layouts, as (channel, y, x)."""
    if array.ndim == 2 and array.size:
        return array[None]
    if array.ndim == 3 and array.size:
        first, last = array.shape[0], array.shape[2]
        if first in (1, 3, channels) and last > 4:
            return array
        if last <= 4:
            return np.moveaxis(array, 2, 0)
    raise InputError(
        f"Each picture in {source} is (y, x), (y, x, colour) or ({channels}, y, x), "
        f"and one is {show(array.shape)}."
    )


def _listed(values: Iterable[Any], inlet: Inlet, source: str) -> Stills:
    items: list[Any] = []
    names: list[str] = []
    labels: list[Mapping[str, np.ndarray]] = []
    for value in values:
        if isinstance(value, str | os.PathLike):
            found = list_files(value, inlet.dims[0])
            items += found.items
            # A name that is not UTF-8 could not be saved.
            names += [os.fsencode(name).decode(errors="backslashreplace") for name in found.names]
            labels += [found.conditions] if found.conditions else []
        else:
            items.append(as_pixels(value, inlet, source))
            names.append(str(len(names)))
    conditions = {}
    if labels:
        if all(each.keys() == labels[0].keys() for each in labels):
            conditions = {
                name: np.concatenate([each[name] for each in labels]) for name in labels[0]
            }
        if {len(column) for column in conditions.values()} != {len(names)}:
            raise InputError(
                "A table with labels, or a folder of classes, goes alone or with others of the "
                "same labels."
            )
    return Stills(items, names, True, conditions)


def as_pixels(value: Any, inlet: Inlet, source: str) -> np.ndarray:
    if hasattr(value, "getbands"):
        return images.pixels_of(value)
    array = numbers_in(value, source)
    return array if array.shape == inlet.dims else picture(array, inlet.dims[0])
