"""The digits 0 to 4 on a retina of 16 by 16, and the test of recognising them when shifted."""

import itertools
from typing import Any

import numpy as np
from skimage.draw import line

from hvgraph.lab import Finding
from hvgraph.reproductions.panels import grouped_bars, picture

SIZE, REACH = 16, 2
STROKES = [  # The corners of each digit's line, as (row, column).
    [(2, 0), (8, 0), (10, 2), (10, 4), (8, 6), (2, 6), (0, 4), (0, 2), (2, 0)],
    [(2, 1), (0, 3), (10, 3)],
    [(2, 0), (0, 2), (0, 4), (2, 6), (4, 6), (10, 0), (10, 6)],
    [(0, 0), (0, 6), (4, 2), (4, 4), (6, 6), (8, 6), (10, 4), (10, 1), (9, 0)],
    [(10, 5), (0, 5), (5, 0), (7, 0), (7, 7)],
]
DIGITS = np.arange(len(STROKES))


def centred() -> np.ndarray:
    images = np.zeros((len(STROKES), 1, SIZE, SIZE), np.float32)
    for image, corners in zip(images, STROKES, strict=True):
        for start, end in itertools.pairwise(np.add(corners, (2, 4))):
            image[0][line(*start, *end)] = 1
    return images


def shifted() -> tuple[np.ndarray, np.ndarray]:
    """Images laid out (shift, digit, 1, y, x), and each shift's length along its longer axis."""
    shifts = [*itertools.product(range(-REACH, REACH + 1), repeat=2)]
    shifts.remove((0, 0))
    return np.stack([np.roll(centred(), s, (2, 3)) for s in shifts]), np.abs(shifts).max(1)


def winners(responses: np.ndarray) -> np.ndarray:
    """The most active cell, or -1 where none stands out."""
    return np.where(np.ptp(responses, axis=-1) > 0, responses.argmax(-1), -1)


def recognised(respond: Any) -> np.ndarray:
    """For each shift and digit: its winner is that of the centred digit, and of no other."""
    images, _ = shifted()
    own = winners(respond(centred()))
    is_sole = (own >= 0) & ((own == own[:, None]).sum(1) == 1)
    return is_sole & (winners(respond(np.concatenate(images))).reshape(images.shape[:2]) == own)


def shift_test(respond: Any, control: tuple[str, Any], paper: str, axes: Any) -> Finding:
    """`respond` and the control's function give the output cells' responses to images."""
    name, other = control
    ours, theirs, (_, lengths) = recognised(respond), recognised(other), shifted()
    steps = np.unique(lengths)
    shares = {
        label: [correct[lengths == s].mean() for s in steps]
        for label, correct in (("the model", ours), (name, theirs))
    }
    grouped_bars(axes, steps, shares, 0.3)
    axes.set(xlabel="shift in pixels", ylabel="share recognised", ylim=(0, 1.3), yticks=[0, 0.5, 1])
    axes.legend(frameon=False, loc="upper left")
    return Finding(
        "share of shifted digits that drive their own cell most",
        paper=paper,
        ours=ours.mean(),
        control=(name, theirs.mean()),
        least=0.9,
    )


def show(axes: Any) -> None:
    images, _ = shifted()
    rows = [np.hstack(list(row[:, 0])) for row in (centred(), images[0], images[-1])]
    picture(axes, np.vstack(rows), "centred and shifted")
