"""Keeping the last few of something that is slow to make."""

from collections.abc import Mapping
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def with_newest(known: Mapping[Key, Value], key: Key, value: Value, most: int) -> dict[Key, Value]:
    """A new dict of up to `most`, so that other threads can go on reading the old one."""
    others = [item for item in list(known.items()) if item[0] != key]
    return dict([*others, (key, value)][-most:])
