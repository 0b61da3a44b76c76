"""Counting local colours and shapes, wherever they lie, is enough to know 100 objects at new
places, rotations and sizes. Three stored views of each suffice, and either cue does well alone.
The task is easier than the paper's, above all for colour: our objects are flat, evenly lit drawings
in six colours on black, where the paper's were real and also turned in depth.
"""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture
from hvgraph.reproductions.polygons import objects, posed

SIZE, SHIFT = 96, 10


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    count, each = (12, 4) if quick else (100, 6)
    things = objects(count, rng)
    stored = posed(things, SIZE, [0.67, 1, 1.5], 0, 0)
    scale, angle, x, y = rng.uniform(-1, 1, (4, count, each))
    tests = posed(things, SIZE, 1.5**scale, 180 * angle, SHIFT * (x + 1j * y))
    truth = np.repeat(np.arange(count), each)

    def accuracy(*cut: str) -> float:
        def network(views: Any) -> hv.Network:
            m = hv.spec("seemore", size=SIZE, views=views)
            return (m.without(edges=[f"{cue}->histogram" for cue in cut]) if cut else m).build()

        views = network(None).run(stored, record="histogram")["histogram"].reshape(count, 3, -1)
        return float(np.mean(network(views).run(tests)["objects"][:, -1].argmax(1) == truth))

    nearest = pairwise_distances_argmin(*(x.reshape(len(x), -1) for x in (tests, stored)))
    scores = {
        "both": accuracy(),
        "colour": accuracy("shape"),
        "shape": accuracy("colour"),
        "pixels": float(np.mean(nearest // 3 == truth)),
    }
    shown, bars = figure.subplots(1, 2, width_ratios=(3, 2))
    rows = [np.concatenate([stored[3 * i + 1], *tests[truth == i]], axis=2) for i in range(3)]
    grid = np.moveaxis(np.concatenate(rows, axis=1), 0, -1)
    picture(shown, grid, "a stored view, then the new ones")
    bars.bar(list(scores), list(scores.values()), color=["C0", "C0", "C0", "C1"])
    bars.set(ylabel=f"accuracy among {count} objects", ylim=(0, 1.05))
    return [
        Finding(
            f"share of new views recognised from {name}",
            paper=paper,
            ours=scores[cue],
            control=("the nearest view in pixels", scores["pixels"]),
            least=least,
        )
        for cue, name, paper, least in (
            ("both", "colour and shape", "97%", 0.9),
            ("colour", "colour alone", "most", 0.7),
            ("shape", "shape alone", "most", 0.7),
        )
    ]
