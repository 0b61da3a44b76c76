"""Forty pictures of faces are each learned from one view. They are then told apart, shifted, faint
and noisy, when only 1% of the orientation cells have fired, once each. As many spikes from the
middle of the wave do only a little worse, and at some seeds meet the criterion too. The test views
are altered copies of the learned ones, and the first spikes lie mostly on outlines, so this tells
pictures apart and not people.
"""

from typing import Any

import numpy as np
from skimage import data, transform

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

FACES, FIELD, SIZE, NOISE = 40, 32, 40, 0.05
CELLS = 8 * SIZE**2
ONE_PERCENT, LATE = CELLS // 100, FIELD**2 // 2


def altered(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    margins = [(before, SIZE - FIELD - before) for before in rng.integers(SIZE - FIELD + 1, size=2)]
    moved = np.pad(face[0], margins, mode="edge") + rng.normal(0, NOISE, (SIZE, SIZE))
    return 0.5 + rng.uniform(0.05, 0.5) * (moved[None] - 0.5)


def taught(faces: np.ndarray, **settings: int) -> hv.Network:
    """On a retina of the size of their field, the target cells have one place to learn from."""
    m = hv.spec("spikenet", targets=FACES, field=FIELD, **settings)
    learned = hv.train(m.build(size=FIELD), faces, rule=hv.rules.imprinting).network
    return m.build(size=SIZE, weights=learned.weights)


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    chosen = rng.choice(data.lfw_subset()[:100, None], FACES, replace=False)  # Only 100 are faces.
    faces = transform.resize(chosen, (FACES, 1, FIELD, FIELD))
    who = np.tile(np.arange(FACES), 1 if quick else 5)
    views = np.stack([altered(face, rng) for face in faces[who]])

    def accuracy(net: hv.Network) -> float:
        return float(np.mean(net.run(views)["potentials"][:, -1].argmax(1) == who))

    counts = [ONE_PERCENT] if quick else [8, 32, ONE_PERCENT]
    nets = [taught(faces, spikes=count) for count in counts]
    early, late = [*map(accuracy, nets)], accuracy(taught(faces, spikes=ONE_PERCENT, skip=LATE))

    shown, fired, scored = figure.subplots(1, 3)
    picture(shown, np.block([[*views[:2, 0]], [*views[2:4, 0]]]), "test views, contrast stretched")
    spikes = nets[-1].run(views[:4], record="V1")["V1"][:, -1].max(1)
    picture(fired, np.block([[*spikes[:2]], [*spikes[2:]]]), "the first 1% of cells to fire")
    scored.plot(100 * np.array(counts) / CELLS, early, "o-", label="first spikes")
    scored.plot(1, late, "s", label="later spikes")
    scored.set(xlabel="cells that fired (%)", ylabel="share identified", ylim=(0, 1.05))
    scored.legend(frameon=False)
    return [
        Finding(
            "share of faces identified from one spike in each of 1% of the cells",
            paper="the first 1 or 2% suffice",
            ours=early[-1],
            control=("as many later spikes", late),
            least=0.9,
        )
    ]
