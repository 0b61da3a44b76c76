"""Layer 2/3 bridges the gap between two aligned bars, and does not extend a lone one. Among random
Gabors it lights up a smooth path (Field, Hayes & Hess 1993). Asked which of two displays holds the
path, we choose the one with the higher peak of blurred activity. That choice gets worse as the path
bends, and as its elements turn away from it. The constants were tuned on other such displays.
"""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.bipole import SIZE, completion
from hvgraph.reproductions.panels import picture
from hvgraph.specs.bipole import lobes

CUT = "horizontal edges cut"


def without_interneurons(z: hv.Signal) -> hv.Signal:
    ahead, behind = lobes(z, reach=6, fan=20)
    return ahead + behind


def between_bars(seed: int, axes: Any) -> list[Finding]:
    small = hv.spec("laminart", size=SIZE)
    bare = small.without(edges="L23->L23")
    cut = CUT, bare.build()
    bare.lateral("L23", "L23", without_interneurons, name="unopposed")
    unopposed = "no interneurons or threshold", bare.build()
    return completion("L23", small.build(), cut, unopposed, seed, axes)


def among_gabors(seed: int, quick: bool, lit: Any, curve: Any) -> list[Finding]:
    size, elements, count = (160, 8, 24) if quick else (256, 12, 60)
    m = hv.spec("laminart", size=size)
    m.readout("peak", "L23", hv.MaxPool(over="orientation") >> hv.GaussianPool(3) >> hv.GlobalMax())
    net, control = m.build(), m.without(kind="lateral").build()

    def displays(angle: float, rotation: float = 0) -> hv.stimuli.Stimuli:
        path = {"angle": angle, "rotation": rotation, "elements": elements}
        return hv.stimuli.contours(count, seed=seed, **path)

    def correct(shown: hv.stimuli.Stimuli, *nets: hv.Network) -> list[float]:
        """Over every pairing of a display that has a path with one that has none."""
        images, present = shown.render(size), shown.labels["present"]
        return [roc_auc_score(present, n.run(images, at=-1)["peak"].ravel()) for n in nets]

    angles = [0, 60] if quick else [0, 15, 30, 45, 60]
    ours, theirs = np.transpose([correct(displays(angle), net, control) for angle in angles])
    (turned,) = correct(displays(0, rotation=30), net)

    activity = net.run(displays(15)[:1], record="L23", at=-1)["L23"][0, 0].max(0)
    picture(lit, activity, "L23: a path", cmap="magma")
    curve.plot(angles, np.c_[ours, theirs], ".-", label=["intact", "horizontal cut"])
    curve.set(xlabel="path angle (deg)", ylabel="share correct", ylim=(0.25, 1.03))
    curve.legend(frameon=False, fontsize="small", loc="lower left")
    return [
        Finding(
            "share of correct choices for a straight path",
            paper="nearly all",
            ours=ours[0],
            control=(CUT, theirs[0]),
            least=0.9,
        ),
        Finding(
            "fall of that share when the path turns by 60 degrees at each element",
            paper="it falls with the angle",
            ours=ours[0] - ours[-1],
            control=(CUT, theirs[0] - theirs[-1]),
            least=0.2,
        ),
        Finding(
            "that share when the elements lie at 30 degrees to a straight path",
            paper="near chance",
            ours=turned,
            control=("aligned elements", ours[0]),
            most=0.75,
        ),
    ]


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    *bars, lit, curve = figure.subplots(1, 4, width_ratios=[1, 1, 1, 1.3])
    return [*between_bars(seed, bars), *among_gabors(seed, quick, lit, curve)]
