"""Objects are stored from three views on black, then shown at new poses in front of clutter.
Competition between features helps there, and hardly on black, where both networks are nearly always
right. Each learns S2's features by nonnegative sparse coding, and gets its best thresholds for each
background, chosen on other images. The objects are flat drawings, not the paper's photographs.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import grouped_bars, picture
from hvgraph.reproductions.polygons import objects, posed
from hvgraph.specs.wersing_koerner import coder

SIZE, SHIFT, STORED = 64, 3, np.array([-20, 0, 20])
FIRST = 0.025, 0.05, 0.1, 0.2, 0.4  # The thresholds tried in S1.
SILENCED = 25, 50, 75, 90, 95, 98, 99.5  # And in S2, as percentiles of what survives competition.


def scenes(things: np.ndarray, each: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """The same poses on black, and in front of dead leaves."""
    scale, angle, x, y = rng.uniform(-1, 1, (4, len(things), each))
    cover = np.concatenate([things, things > 0], axis=-1)
    drawn = posed(cover, SIZE, 1.2 * 1.1**scale, 30 * angle, SHIFT * (x + 1j * y))
    leaves = hv.stimuli.dead_leaves(1, 4 * SIZE, seed=int(rng.integers(2**31)))[0]
    corners = rng.integers(3 * SIZE, size=(len(drawn), 2))
    behind = np.array([leaves[:, y : y + SIZE, x : x + SIZE] for y, x in corners])
    return drawn[:, :1], drawn[:, :1] + (1 - drawn[:, 1:]) * behind


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    count, each, epochs = (20, 4, 1) if quick else (50, 8, 4)
    things = objects(count, rng).mean(-1, keepdims=True)
    stored, truth = posed(things, SIZE, 1.2, STORED, 0), np.repeat(np.arange(count), each)
    tuning, tests = scenes(things, each, rng), scenes(things, each, rng)

    def accuracy(net: hv.Network, images: np.ndarray) -> float:
        """With these weights, the most active unit is that of the nearest stored view."""
        views = net.run(stored, record="C2")["C2"].reshape(len(stored), -1)
        views = views / np.maximum(np.linalg.norm(views, axis=1, keepdims=True), 1e-9)
        answers = net.with_weights({"VTU.weight": views}).run(images)["VTU"][:, -1].argmax(1)
        return float(np.mean(answers // len(STORED) == truth))

    def best(net: hv.Network, images: np.ndarray) -> hv.Network:
        tried = []
        for first in [0.1] if quick else FIRST:
            net = net.with_weights({"S1.threshold": first})
            rest = net.run(images[::each], record="S2:rest")["S2:rest"]
            for second in np.percentile(rest[rest > 0], SILENCED[::2] if quick else SILENCED):
                tried.append(net.with_weights({"S2.threshold": second}))
        return max(tried, key=lambda net: accuracy(net, images))

    def tuned(gamma: float) -> list[float]:
        settings: dict[str, Any] = {"views": len(stored), "gamma": (gamma, gamma)}
        c1 = hv.spec("wersing_koerner", **settings).build().run(stored, record="C1")["C1"]
        rule, patches = hv.rules.dictionary(rate=10.0), c1[:, -1, :, 4:12, 4:12]
        learned = hv.train(coder().build(seed=seed), patches, rule=rule, batch=10, epochs=epochs)
        features = learned.network.weights["features.weight"]
        net = hv.spec("wersing_koerner", features=features, **settings).build()
        pairs = zip(tuning, tests, strict=True)
        return [accuracy(best(net, given), held) for given, held in pairs]

    scores = {"winner-take-most": tuned(0.9), "no competition": tuned(0)}

    shown, bars = figure.subplots(1, 2, width_ratios=(3, 2))
    rows = [stored[1 :: len(STORED)], *(images[::each] for images in tests)]
    grid = np.block([list(row[:7, 0]) for row in rows])
    picture(shown, grid, "stored, at a new pose, and in clutter", vmin=0, vmax=1)
    grouped_bars(bars, ["on black", "in clutter"], scores, 0.3)
    bars.set(ylabel=f"accuracy among {count} objects", ylim=(0, 1.35), yticks=[0, 0.5, 1])
    bars.legend(frameon=False, loc="upper left")
    on_black, in_clutter = np.subtract(scores["winner-take-most"], scores["no competition"])
    return [
        Finding(
            "accuracy in clutter with competition, less that without",
            paper="competition improves tolerance of clutter",
            ours=in_clutter,
            control=("on black", on_black),
            least=0.05,
        )
    ]
