"""Resampling the rows of a picture as it was decoded, so that it is never converted whole.

    y[j, :] = sum over t of weights[j, t] * x[indices[j, t], :]

The sums are taken about the first tap, so that a uniform picture stays exactly uniform.
"""

import ctypes

import numpy as np

from hvgraph.kernels.routine import Address, Reals, Routine
from hvgraph.kernels.vector import at, pointer_to


@Routine
def _blend_rows(
    x: Reals,
    pitch: int,
    width: int,
    indices: Address,
    weights: Address,
    taps: int,
    rows: int,
    y: Address,
) -> None:
    for row in range(rows):
        read = at(pointer_to(np.int64, indices), row * taps)
        shares = at(pointer_to(np.float32, weights), row * taps)
        first, total = at(x, read[0] * pitch), at(pointer_to(np.float32, y), row * width)
        for i in range(width):
            total[i] = 0
        for tap in range(1, taps):
            other, share = at(x, read[tap] * pitch), shares[tap]
            for i in range(width):
                total[i] += share * (np.float32(other[i]) - np.float32(first[i]))
        for i in range(width):
            total[i] += np.float32(first[i])


def blend_rows(x: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`x` has two axes, and the result is float32."""
    if x.dtype not in (np.uint8, np.float32) or x.strides[1] != x.itemsize:
        x = np.ascontiguousarray(x, np.uint8 if x.dtype == np.uint8 else np.float32)
    indices, weights = np.array(indices, np.int64, order="C"), np.array(weights, "f", order="C")
    y = np.empty((len(indices), x.shape[1]), np.float32)
    start = x.ctypes.data_as(ctypes.POINTER(np.ctypeslib.as_ctypes_type(x.dtype)))
    _blend_rows.compiled(x.dtype).ctypes(
        *(start, x.strides[0] // x.itemsize, x.shape[1]),
        *(indices.ctypes.data, weights.ctypes.data, indices.shape[1], len(y), y.ctypes.data),
    )
    return y
