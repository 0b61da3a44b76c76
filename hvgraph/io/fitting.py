"""Bringing a picture of (channel, y, x) to an input's size."""

import numpy as np

from hvgraph.errors import InputError
from hvgraph.ir.layout import bilinear_taps
from hvgraph.ir.node import show
from hvgraph.ir.step import Inlet


def resized(pixels: np.ndarray, inlet: Inlet, name: str) -> np.ndarray:
    """In float32 and on the same scale. What is to be padded is left smaller than the input."""
    old, new = np.array(pixels.shape[1:]), np.array(inlet.dims[1:])
    if inlet.fit is None:
        raise InputError(
            f"{name} is {show(old)}, but the input is {show(new)}. Declare the input with "
            'fit="crop", fit="pad" or fit="stretch", or build the model with `size=`.'
        )
    if inlet.fit == "pad":
        whole = new = np.maximum(np.round(old * (new / old).min()).astype(int), 1)
    elif inlet.fit == "crop":
        # Whole pixels of the enlarged image, so that a crop with no change of scale blurs nothing.
        whole = np.maximum(np.round(old * (new / old).max() * inlet.zoom).astype(int), new)
    else:
        whole = new
    first = (whole - new) // 2
    down, across = map(bilinear_taps, *np.array([old, whole, first, first + new]).tolist())
    return _resampled(pixels, down, across)


def _resampled(
    pixels: np.ndarray, down: tuple[np.ndarray, ...], across: tuple[np.ndarray, ...]
) -> np.ndarray:
    from hvgraph.kernels.pictures import blend_rows

    left, channels = across[0].min(), len(pixels)
    pixels = pixels[:, :, left : across[0].max() + 1]
    if abs(pixels.strides[0]) < abs(pixels.strides[2]):  # A pixel's colours lie together.
        rows = blend_rows(pixels.transpose(1, 2, 0).reshape(pixels.shape[1], -1), *down)
        columns = rows.T.reshape(pixels.shape[2], -1)
    else:
        columns = np.concatenate([blend_rows(plane, *down) for plane in pixels]).T
    result = blend_rows(columns, across[0] - left, across[1])
    return result.reshape(len(result), channels, -1).transpose(1, 2, 0)


def padded(values: np.ndarray, inlet: Inlet) -> np.ndarray:
    if values.shape[1:] == inlet.dims[1:]:
        return values
    spare = np.subtract(inlet.dims[1:], values.shape[1:])
    return np.pad(
        values,
        [(0, 0), *zip(spare // 2, (spare + 1) // 2, strict=True)],
        constant_values=inlet.blank,
    )
