"""Inputs, as arrays and files, from the photographs that ship inside scikit-image."""

import os
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image
from skimage import color, data, util

NAMES = ("astronaut", "chelsea", "coffee", "camera", "rocket", "brick", "coins")
FPS = 24


@cache
def _photograph(name: str, channels: int) -> np.ndarray:
    image = util.img_as_float32(getattr(data, name)())
    rgb = image if image.ndim == 3 else color.gray2rgb(image)
    return rgb.transpose(2, 0, 1) if channels == 3 else color.rgb2gray(rgb)[None].clip(0, 1)


def crops(count: int, shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """Float32 (stimulus, channel, y, x) in [0, 1]. `shape` has one channel or three."""
    channels, height, width = shape
    images = np.empty((count, *shape), np.float32)
    for image in images:
        whole = _photograph(rng.choice(NAMES), channels)
        short = np.maximum(np.subtract(shape, whole.shape), 0)
        whole = np.pad(whole, [(0, n) for n in short], "reflect") if short.any() else whole
        top, left = rng.integers((whole.shape[1] - height + 1, whole.shape[2] - width + 1))
        image[:] = whole[:, top : top + height, left : left + width]
    return images


def jpegs(folder: Path, count: int, size: tuple[int, int]) -> Path:
    """Past the first few, the files are links to those."""
    folder.mkdir()
    sources = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    for number in range(count):
        if number < 16:
            turned = Image.fromarray(sources[number % 4]).rotate(number)
            turned.resize(size).save(folder / f"{number}.jpg", quality=90)
        else:
            os.link(folder / f"{number % 16}.jpg", folder / f"{number}.jpg")
    return folder


def mp4(path: Path, frames: int) -> Path:
    """A pan across a photograph."""
    photograph = data.coffee()[:144]
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", FPS, {"preset": "ultrafast"}, width=256, height=144
        )
        for number in range(frames):
            pixels = photograph[:, number % 300 :][:, :256].copy()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return path
