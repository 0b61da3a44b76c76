"""scikit-image's photographs: whole, in colour or gray, and in pieces."""

import numpy as np
from skimage import color, data, util

import hvgraph as hv

PHOTOGRAPHS = "camera", "grass", "gravel", "chelsea", "astronaut", "coffee"


def cat_and_cup(size: int, seed: int) -> np.ndarray:
    """In colour, and moved sideways by the seed."""
    x = np.random.default_rng(seed).uniform(-0.1, 0.1) * size
    return hv.stimuli.transformed([data.chelsea(), data.coffee()], scale=1.5, x=x).render(size)


def in_gray(name: str) -> np.ndarray:
    image = util.img_as_float(getattr(data, name)())
    return color.rgb2gray(image) if image.ndim == 3 else image


def pieces(
    image: np.ndarray, size: tuple[int, ...], count: int, rng: np.random.Generator
) -> np.ndarray:
    """From random places, laid out (piece, 1, y, x)."""
    windows = np.lib.stride_tricks.sliding_window_view(image, size)
    rows, columns = rng.integers(windows.shape[:2], size=(count, 2)).T
    return windows[rows, columns, None]
