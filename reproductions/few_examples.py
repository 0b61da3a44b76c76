"""The experiment that the two HMAX models of 2007 share: objects learned from few examples."""

from typing import Any

import numpy as np
from sklearn.svm import SVC

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

SIZE, DIAMETER, SHIFT, OCTAVES = 128, 64, 20, 0.5
EXAMPLES, FEW, SPLITS = (1, 2, 3, 6), 3, 20


def scattered(objects: int, each: int, spread: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Paperclips, each time at another place and size, and which one each picture shows."""
    rng = np.random.default_rng(seed)
    clips = hv.stimuli.paperclips(objects, diameter=DIAMETER, background=0.5, seed=seed)
    x, y, size = rng.uniform(-spread, spread, (3, objects, each))
    pictures = [
        clips[i].times(x=SHIFT * x[i], y=SHIFT * y[i], scale=2 ** (OCTAVES * size[i])).render(SIZE)
        for i in range(objects)
    ]
    return np.concatenate(pictures), np.repeat(np.arange(objects), each)


def accuracy(features: np.ndarray, labels: np.ndarray, examples: int, seed: int) -> float:
    """Of a linear support vector machine on the pictures that it was not given."""
    rng, scores = np.random.default_rng(seed), []
    centred = features - features.mean(0)
    products = (centred @ centred.T).astype(float)
    products /= products.diagonal().mean()
    for _ in range(SPLITS):
        given = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            given[rng.choice(np.flatnonzero(labels == label), examples, replace=False)] = True
        machine = SVC(kernel="precomputed", C=100).fit(products[given][:, given], labels[given])
        scores.append(machine.score(products[~given][:, given], labels[~given]))
    return float(np.mean(scores))


def stages(net: hv.Network, tops: list[str], images: np.ndarray) -> dict[str, np.ndarray]:
    rec = net.run(images, record=["C1/*", *tops])
    c1 = [rec[area].reshape(len(images), -1) for area in rec if area.startswith("C1/")]
    below = {"pixels": images.reshape(len(images), -1), "C1": np.hstack(c1)}
    return below | {area: rec[area][:, -1] for area in tops}


def compare(net: hv.Network, tops: list[str], seed: int, quick: bool, figure: Any) -> list[Finding]:
    """Each of the areas `tops` against the better of pixels and C1."""
    objects, each, examples = (4, 8, (FEW,)) if quick else (8, 16, EXAMPLES)
    images, labels = scattered(objects, each, 1.0, seed)
    curves = {
        stage: {n: accuracy(features, labels, n, seed) for n in examples}
        for stage, features in stages(net, tops, images).items()
    }
    moved = {stage: curve[FEW] for stage, curve in curves.items()}
    aligned_images, aligned_labels = scattered(objects, FEW + 1, 0.1, seed)
    aligned = {
        stage: accuracy(features, aligned_labels, FEW, seed)
        for stage, features in stages(net, tops, aligned_images).items()
    }

    def lead(scores: dict[str, float], top: str) -> float:
        return scores[top] - max(scores["pixels"], scores["C1"])

    shown, learned = figure.subplots(1, 2, width_ratios=(3, 2))
    rows = [np.hstack([*images[labels == label][:6, 0]]) for label in range(3)]
    picture(shown, np.vstack(rows), f"3 of the {objects} objects, one to a row", vmin=0, vmax=1)
    for stage, curve in curves.items():
        learned.plot(examples, [*curve.values()], ".-", label=stage)
    learned.axhline(1 / objects, color="gray", linestyle=":", label="chance")
    learned.set(xlabel="examples of each object", ylabel="accuracy", ylim=(0, 1.05))
    learned.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return [
        Finding(
            f"accuracy of {top} from {FEW} examples, less the better of pixels and C1",
            paper="tolerant features need few examples",
            ours=lead(moved, top),
            control=("with a tenth of the shift and scaling", lead(aligned, top)),
            least=0.3,
        )
        for top in tops
    ]
