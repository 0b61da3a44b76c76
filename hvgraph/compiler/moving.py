"""Rearrangements of arrays, for `Moved`. Each serves values and their positions alike.

Positions count from 1, so that the zeros that a rearrangement adds stand for themselves.
"""

import math

import numpy as np

from hvgraph.compiler.ops import Moved, Values
from hvgraph.ir.node import Shape
from hvgraph.ir.selection import Sparse


def flat_dims(shape: Shape) -> tuple[int, int, int]:
    """A tensor (out, in, *taps) as the map (out, taps, in), which lies in memory as a panel."""
    out, inputs, *taps = (*shape, 1, 1)
    return out, math.prod(taps), inputs


def flattened(tensor: np.ndarray) -> np.ndarray:
    out, taps, inputs = flat_dims(tensor.shape)
    return tensor.reshape(out, inputs, taps).swapaxes(1, 2)


def unflattened(flat: np.ndarray, shape: Shape) -> np.ndarray:
    return flat.swapaxes(1, 2).reshape(shape)


def seen(flat: np.ndarray, shape: Shape, tap: int | None) -> np.ndarray:
    """What a `Weight` shows of a flattened tensor."""
    tensor = unflattened(flat, shape)
    return tensor if tap is None else tensor[:, :, tap]


def exchanged(flat: np.ndarray) -> np.ndarray:
    """With inputs for outputs."""
    return flat.swapaxes(0, 2)


def trimmed(filters: np.ndarray, rows: Shape, columns: Shape) -> np.ndarray:
    return filters[:, :, slice(*rows), slice(*columns)]


def transposed(filters: np.ndarray, groups: int) -> np.ndarray:
    grouped = filters.reshape(groups, -1, *filters.shape[1:]).swapaxes(1, 2)
    return grouped.reshape(groups * filters.shape[1], -1, *filters.shape[2:])


def reversed_in_space(filters: np.ndarray, groups: int) -> np.ndarray:
    """The filters of the adjoint of a convolution of stride one."""
    return transposed(filters, groups)[:, :, ::-1, ::-1]


def by_afferent(filters: np.ndarray) -> np.ndarray:
    """The 1x1 filters of the adjoint of a dense projection."""
    return filters.reshape(len(filters), -1).T


def looked_up(x: np.ndarray, table: Values) -> np.ndarray:
    return np.append(x.dtype.type(0), x)[table.array]


def _afferents(x: np.ndarray, op: Sparse, w: Shape) -> np.ndarray:
    return looked_up(x, Values(op.afferents(w)))


def afferents_of(op: Sparse, w: Shape) -> Moved:
    """What each weight of a sparse projection reads."""
    return Moved(op.afferents(w).shape, _afferents, (op, w))


def _by_place(x: np.ndarray, inner: Moved | None) -> np.ndarray:
    return (x if inner is None else inner.move(x)).swapaxes(0, 1)


def in_rows(shape: Shape, inner: Moved | None = None) -> Moved:
    """(channel, place, afferent) as rows of afferents, in the order that units lie in memory."""
    return Moved((1, shape[0] * shape[1], shape[2]), _by_place, (inner,))


def numbered(*shape: int) -> np.ndarray:
    return np.arange(1, math.prod(shape) + 1, dtype=np.int32).reshape(shape)


def positions(shape: Shape) -> np.ndarray:
    """Where each unit of a map lies in memory."""
    return numbered(*shape[1:], shape[0]).transpose(2, 0, 1)


def grouped_by(keys: np.ndarray, count: int, *columns: np.ndarray) -> list[np.ndarray]:
    """Each column as a table with a row for each key below `count`, filled up with zeros."""
    order, sizes = np.argsort(keys, kind="stable"), np.bincount(keys, minlength=count)
    slots = np.arange(len(keys)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    tables = [np.zeros((count, sizes.max(initial=1)), column.dtype) for column in columns]
    for table, column in zip(tables, columns, strict=True):
        table[keys[order], slots] = column[order]
    return tables


def taps_of(matrix: np.ndarray) -> list[np.ndarray]:
    """For each row, the columns that are not zero and their values."""
    rows, columns = np.nonzero(matrix)
    return grouped_by(rows, len(matrix), columns, matrix[rows, columns])
