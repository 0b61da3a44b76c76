"""A photograph drifts across the screen, and each of the pyramid's features is compared with
pymoten's, once their delay is removed. pymoten computes its filters in float64, and so does this
comparison.
"""

from contextlib import redirect_stderr
from io import StringIO
from typing import Any

import numpy as np
from moten.pyramids import MotionEnergyPyramid
from skimage import data

import hvgraph as hv
from hvgraph.lab import Finding

FPS = 24
DELAY = (2 * FPS // 3 - 1) // 2


def drifting(seed: int, frames: int, size: tuple[int, int]) -> np.ndarray:
    """Luminance from 0 to 100."""
    velocity = np.random.default_rng(seed).uniform(0.5, 2, 2)
    shifts = (np.round(frame * velocity).astype(int) for frame in range(frames))
    photograph = (data.camera()[100:, 100:] / 2.55).astype(np.float32)
    return np.stack([np.roll(photograph, shift, (0, 1))[: size[0], : size[1]] for shift in shifts])


def in_their_order(rec: hv.Recording, pyramid: MotionEnergyPyramid) -> np.ndarray:
    """(tick, feature), as pymoten lists its filters."""
    theirs, features = pyramid.parameters, np.empty((len(rec.times), pyramid.nfilters))
    for area, sigma in zip(rec, np.unique(theirs.spatial_env)[::-1], strict=True):
        own, labels = theirs.spatial_env == sigma, rec.labels[area]
        kinds = [*zip(labels["direction"], labels["rate"], strict=True)]
        turned = (theirs.direction + 180 * (theirs.temporal_freq > 0)) % 360
        directions = np.where(theirs.spatial_freq > 0, turned, -1)[own]
        channel = [*map(kinds.index, zip(directions, theirs.temporal_freq[own], strict=True))]
        y, x = (np.unique(c[own], return_inverse=True)[1] for c in (theirs.centerv, theirs.centerh))
        features[:, own] = rec[area][0][:, channel, y, x]
    return features


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    frames, size, frequencies = (20, (36, 64), (2, 4)) if quick else (48, (144, 256), (2, 4, 8, 16))
    movie = drifting(seed, frames, size)
    pyramid = MotionEnergyPyramid(size, FPS, spatial_frequencies=[0, *frequencies])
    with redirect_stderr(StringIO()):  # Its progress bar.
        theirs = pyramid.project_stimulus(movie)
    net = hv.spec("motion_pyramid", size=size, frequencies=frequencies).build(dtype="float64")
    ours = in_their_order(net.run(hv.Movie(movie), steps=frames + DELAY), pyramid)

    *maps, scatter = figure.subplots(1, 3)
    for ax, title, values in zip(maps, ("pymoten", "ours"), (theirs, ours[DELAY:]), strict=True):
        ax.imshow(values[:, :115].T, aspect="auto", interpolation="nearest")
        ax.set(title=title, xlabel="frame", ylabel="the first features")
    scatter.plot(theirs.ravel()[::7], ours[DELAY:].ravel()[::7], ".", markersize=1)
    scatter.set(xlabel="pymoten's log energy", ylabel="ours")
    return [
        Finding(
            "largest difference from pymoten's features",
            paper="the same features",
            ours=abs(ours[DELAY:] - theirs).max(),
            control=("aligned a frame too early", abs(ours[DELAY - 1 : -1] - theirs).max()),
            most=1e-3,
        )
    ]
