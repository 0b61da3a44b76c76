"""Fragments of faces are cut at several sizes, and scored on other images by their information
about whether there is a face. The smallest tell least, and eight fragments are enough to tell
faces from backgrounds. The paper's peak at middle sizes does not reproduce: here information rises
until a fragment covers most of the face, and then falls little or not at all.

The faces are scikit-image's 100 from Labeled Faces in the Wild, closely aligned at 25 by 25 pixels.
Its backgrounds are nearly blank, so pieces of photographs stand in for them.
"""

from typing import Any

import numpy as np
from skimage import data, transform

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture
from hvgraph.reproductions.photographs import in_gray, pieces
from hvgraph.specs.fragments import information

SIDES, FIFTH = (3, 5, 7, 9, 13, 17, 21), 9  # The last side is the whole face.
BACKGROUNDS = "chelsea", "coffee", "rocket", "brick", "grass", "gravel"


def backgrounds(count: int, rng: np.random.Generator) -> np.ndarray:
    small = [transform.downscale_local_mean(in_gray(name), 4)[:-1, :-1] for name in BACKGROUNDS]
    cut = [pieces(image, (25, 25), count, rng) for image in small]
    return rng.permutation(np.concatenate(cut))[:count]


def trial(own: np.ndarray, others: np.ndarray, rng: Any, **settings: Any) -> tuple[float, float]:
    """Learns from a random half. On the rest: the first fragment's bits, and the accuracy."""
    given, held = zip(*(np.split(rng.permutation(each), 2) for each in (own, others)), strict=True)
    net = hv.spec("fragments", examples=given, seed=int(rng.integers(2**31)), **settings).build()
    rec = net.run(np.concatenate(held), record=["detected", "logits"])
    labels = np.repeat([True, False], [len(each) for each in held])
    bits = information(rec["detected"][:, -1, 0], labels)
    return float(bits), float(np.mean(rec["logits"][:, -1].argmax(1) == labels))


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    sham, others = np.split(backgrounds(300, rng), [100])
    sides, splits, count = ((3, 9, 17, 21), 3, 100) if quick else (SIDES, 10, 300)
    classes = {"faces": data.lfw_subset()[:100, None], "a class of backgrounds": sham}

    def curve(own: np.ndarray, splits: int) -> np.ndarray:
        tried = [
            trial(own, others, np.random.default_rng([seed, split]), sides=[s], count=count, keep=1)
            for s in sides
            for split in range(splits)
        ]
        return np.reshape(tried, (len(sides), splits, 2))[..., 0].mean(1)

    ours, control = curve(classes["faces"], splits), curve(sham, splits // 3)
    right, chance = (trial(own, others, rng)[1] for own in classes.values())

    shown, told = figure.subplots(1, 2)
    rows = [np.hstack(list(each[:8, 0])) for each in (*np.split(classes["faces"], 2), sham, others)]
    picture(shown, np.vstack(rows), "faces and backgrounds")
    for name, bits in zip(classes, (ours, control), strict=True):
        told.plot(sides, bits, ".-", label=name)
    told.set(xlabel="side of the fragment in pixels", ylabel="bits of the best one", xticks=sides)
    told.legend(frameon=False, loc="center right")

    def lead(measure: str, paper: str, at: Any, over: list[int], why_not: str = "") -> Finding:
        gain, sham_gain = (bits[at].max() - bits[over].max() for bits in (ours, control))
        versus = "a class of backgrounds", sham_gain
        return Finding(measure, paper=paper, ours=gain, control=versus, least=0.05, why_not=why_not)

    between = slice(1, -1)
    return [
        lead(
            "bits at the best middle size, less at the smallest",
            "small ones tell less",
            between,
            [0],
        ),
        lead(
            "the same, less for a whole face",
            "so do large ones",
            between,
            [-1],
            "The fall is small, and for some seeds just under the criterion.",
        ),
        lead(
            "bits at a fifth of the face, less at the better extreme",
            "the best are small parts",
            [sides.index(FIFTH)],
            [0, -1],
            "On these small faces, a whole one tells about as much.",
        ),
        Finding(
            "accuracy from eight fragments, where always answering no gives two thirds",
            paper="a few fragments classify well",
            ours=right,
            control=("a class of backgrounds", chance),
            least=0.9,
        ),
    ]
