"""Objects made of coloured polygons, and views of them."""

from typing import Any

import numpy as np
from skimage import draw, transform

PALETTE = np.array([[9, 2, 2], [2, 8, 2], [3, 3, 9], [9, 8, 1], [8, 3, 8], [9, 9, 9]]) / 10


def objects(count: int, rng: np.random.Generator) -> np.ndarray:
    """Each is four overlapping polygons, some of them striped, as (object, y, x, colour)."""
    side = 96
    images = np.zeros((count, side, side, 3), np.float32)
    for image in images:
        for radius in (36, 30, 24, 18):
            corners = rng.choice([3, 4, 5, 24])
            ring = np.exp(2j * np.pi * np.arange(corners) / corners)
            turn, away = np.exp(2j * np.pi * rng.random(2))
            points = radius * turn * (ring.real + 1j * rng.uniform(0.3, 1) * ring.imag)
            points += (46 - radius) * away + side / 2 * (1 + 1j)
            y, x = draw.polygon(points.real, points.imag, (side, side))
            lit = (rng.random() < 0.7) | (((y + 1j * x) / turn).real % 12 < 6)
            image[y, x] = np.where(lit, 1, 0.4)[:, None] * rng.choice(PALETTE)
    return images


def posed(images: np.ndarray, size: int, scale: Any, angle: Any, shift: Any) -> np.ndarray:
    """Every object in each of its poses, as (object * pose, colour, y, x). Scale 1 halves it."""
    poses = np.broadcast_arrays(np.zeros((len(images), 1)), scale, angle, shift)[1:]
    shown = []
    for image, *own in zip(images, *poses, strict=True):
        for s, a, d in zip(*own, strict=True):
            move = (
                transform.SimilarityTransform(translation=-np.array(image.shape[:2]) / 2)
                + transform.SimilarityTransform(scale=s / 2, rotation=np.radians(a))
                + transform.SimilarityTransform(translation=size / 2 + np.array([d.real, d.imag]))
            )
            shown.append(transform.warp(image, move.inverse, output_shape=(size, size)))
    return np.moveaxis(np.array(shown, np.float32), -1, 1)
