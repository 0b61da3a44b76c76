"""One shape recurs at random places among random strokes, which are as long and as strong as its
own. With no labels, STDP leaves a cell whose synapses are all or nothing, and which detects the
shape in new clutter. The cell tested is the one of three whose weights have fallen most. The rate
of learning doubles sooner than in the paper, which shows thousands of photographs.
"""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture
from hvgraph.specs.masquelier_thorpe import stdp

SIZE, SIDE, CLUTTER, STROKES = 144, 84, 12, 16


def strokes(rng: np.random.Generator, count: int, side: int) -> np.ndarray:
    """Laid out (stroke, point, row and column), within a square."""
    angles, along = rng.uniform(0, np.pi, (count, 1, 1)), np.arange(-14, 14, 0.7)[:, None]
    directions = np.concatenate([np.sin(angles), np.cos(angles)], axis=2)
    return rng.uniform(14, side - 16, (count, 1, 2)) + along * directions


def scenes(rng: np.random.Generator, count: int, shape: np.ndarray | None) -> np.ndarray:
    """With no shape, new strokes of the same number and spread take its place."""
    images = np.zeros((count, 1, SIZE, SIZE), np.float32)
    for (image,) in images:
        own = strokes(rng, STROKES, SIDE) if shape is None else shape
        lines = np.concatenate(
            [own + rng.integers(SIZE - SIDE, size=2), strokes(rng, CLUTTER, SIZE)]
        )
        rows, columns = lines.astype(int).T
        contrasts = rng.uniform(0.5, 1, len(lines))
        for down, across in np.ndindex(2, 2):
            image[rows + down, columns + across] = contrasts
    return images


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng, shown = np.random.default_rng(seed), 200 if quick else 1000
    shape, untrained = strokes(rng, STROKES, SIDE), hv.spec("masquelier_thorpe").build(seed=seed)
    tests = np.concatenate([scenes(rng, shown // 10, each) for each in (shape, None)])
    has_shape = np.arange(len(tests)) < len(tests) // 2

    def learned(repeated: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the test potentials of the prototype that has changed the most."""
        rule = stdp(doubling=shown // 10)
        net = hv.train(untrained, scenes(rng, shown, repeated), rule=rule).network
        weights = net.weights["S2.0.weight"]
        cell = weights.sum((1, 2, 3)).argmin()
        return weights[cell], net.run(tests, at=-1)["C2"][:, -1, cell]

    (weights, potentials), (_, from_clutter) = learned(shape), learned(None)

    scene, alone, synapses, told = figure.subplots(1, 4)
    picture(scene, tests[0, 0], "a scene")
    alone.plot(*shape.T[::-1], color="black")
    alone.set(title="the shape", xticks=[], yticks=[], aspect=1, xlim=(-6, 90), ylim=(90, -6))
    picture(synapses, weights.max(0), "the learned weights", cmap="gray_r", vmin=0, vmax=1)
    told.hist([potentials[has_shape], potentials[~has_shape]], 15, label=["shape", "no shape"])
    told.set(xlabel="final potential", ylabel="scenes")
    told.legend(frameon=False)
    return [
        Finding(
            "shape against no shape in new clutter, as the area under the ROC curve",
            paper="cells become selective to what recurs",
            ours=roc_auc_score(has_shape, potentials),
            control=("after clutter alone", roc_auc_score(has_shape, from_clutter)),
            least=0.95,
        ),
        Finding(
            "share of weights within 0.1 of 0 or of 1",
            paper="they converge to 0 or 1",
            ours=np.mean(abs(weights - 0.5) > 0.4),
            control=("before learning", np.mean(abs(untrained.weights["S2.0.weight"] - 0.5) > 0.4)),
            least=0.9,
        ),
    ]
