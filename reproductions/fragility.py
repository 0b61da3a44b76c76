"""The experiment that the trained convolutional networks share."""

from typing import Any

import numpy as np
from skimage import data

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

SIDE, EPSILON, HIDDEN = 224, 2 / 255, 0.3


def fragility(net: hv.Network, seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng, photographs = np.random.default_rng(seed), (data.chelsea(), data.coffee())
    framed = hv.stimuli.transformed(
        photographs, scale=1.5, x=rng.uniform(-20, 20, 1 if quick else 6)
    )
    images, moved = (framed.times(y=y).render(SIDE).clip(0, 1) for y in (0, 8))
    covered = hv.stimuli.occluded(images, fraction=HIDDEN, seed=seed).render(SIDE)
    clean, *others = (net.run(x)["logits"][:, 0].argmax(1) for x in (images, covered, moved))
    by_cover, by_move = (float(np.mean(choices != clean)) for choices in others)
    attack = hv.lab.adversarial(net, images, epsilons=EPSILON, seed=seed)

    attacked = attack.details["image"][0]
    shown = {"clean": images, "changed by 2/255": attacked, f"{HIDDEN:.0%} hidden": covered}
    for ax, (title, x) in zip(figure.subplots(1, 3), shown.items(), strict=True):
        choice = net.run(x[:1])["logits"].argmax()
        picture(ax, x[0].transpose(1, 2, 0).clip(0, 1), f"{title}\nclass {choice}")
    return [
        Finding(
            "share of choices changed by moving each pixel up to 2/255",
            paper="minute perturbations fool it",
            ours=attack["changed"].item(),
            control=("noise of that size", attack["changed_by_noise"].item()),
            least=0.9,
        ),
        Finding(
            f"share of choices changed by hiding {HIDDEN:.0%} of the picture",
            paper="partial occlusion fools it",
            ours=by_cover,
            control=("moving it by 8 pixels", by_move),
            least=0.5,
        ),
    ]
