"""Simple cells follow a grating's phase and complex cells do not. That tolerance has a price: two
complex cells along a bar answer alike when its halves are moved apart (Geman 2006). One more
stage, tuned to the pattern of complex cells for a whole bar, tells the two apart at any position.
"""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

SIZE, APART = 96, 4
VERTICAL, ROWS, COLUMN = 4, [6, 16], 11  # The two complex cells, above and below the middle.


def bars(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """Vertical, with their halves so many pixels right of the middle."""
    top, bottom = (
        hv.stimuli.bars(width=3, orientation=90, x=x).render(SIZE) for x in (upper, lower)
    )
    return np.concatenate([top[:, :, : SIZE // 2], bottom[:, :, SIZE // 2 :]], axis=2)


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    m = hv.spec("hubel_wiesel", size=SIZE)
    net = m.build()
    ratios = hv.lab.modulation(net, "V1", 1 if quick else 8, seed=seed)
    simple, complex_ = (ratios["f1_f0"][ratios["area"] == f"V1/{a}"] for a in ("simple", "complex"))

    shifts = np.arange(0, 4, 0.5)
    whole = net.run(bars(shifts, shifts))["V1/complex"][:, -1, :, :, 8:15]
    m.readout("V2", "V1/complex", hv.Distance(whole, padding="valid") >> -hv.GlobalMin())
    places = np.random.default_rng(seed).uniform(-1, 1, 10 if quick else 100)
    images = np.concatenate([bars(places, places), bars(places - APART / 2, places + APART / 2)])
    rec = m.build().run(images, record=["V1/*", "V2"])
    is_whole = np.arange(len(images)) < len(places)
    pair = rec["V1/complex"][:, -1, VERTICAL, ROWS, COLUMN].min(1)
    simple_rows = [4 * row + 4 for row in ROWS]
    simple_pair = rec["V1/simple"][:, -1, 4 * VERTICAL, simple_rows, SIZE // 2].min(1)
    stage = rec["V2"][:, -1].max(1)

    def kept(response: np.ndarray) -> float:
        return float(response[~is_whole].mean() / response[is_whole].mean())

    phase, shown, told = figure.subplots(1, 3)
    phase.hist([simple, complex_], np.arange(0, 2.1, 0.1), label=["simple", "complex"])
    phase.set(xlabel="F1/F0", ylabel="cells")
    phase.legend(frameon=False)
    picture(shown, np.hstack([images[0, 0], images[-1, 0]]), "whole and broken", vmin=0, vmax=1)
    for name, chosen in (("whole", is_whole), ("broken", ~is_whole)):
        told.plot(pair[chosen], -stage[chosen], ".", label=name)
    told.set(
        xlabel="the weaker complex cell",
        ylabel="distance in the next stage",
        xlim=(0, 1.2 * pair.max()),
    )
    told.legend(frameon=False)
    return [
        Finding(
            "least F1/F0 of simple cells",
            paper="they follow phase",
            ours=simple.min(),
            control=("the largest of complex cells", complex_.max()),
            least=1,
        ),
        Finding(
            "two complex cells' response to a broken bar, over that to a whole one",
            paper="identical",
            ours=kept(pair),
            control=("two simple cells", kept(simple_pair)),
            least=0.9,
            most=1.1,
        ),
        Finding(
            "whole against broken in the next stage, as the area under the ROC curve",
            paper="deeper stages restore selectivity",
            ours=roc_auc_score(is_whole, stage),
            control=("the two complex cells", roc_auc_score(is_whole, pair)),
            least=0.95,
        ),
    ]
