"""With weights trained on ImageNet, a download of 550 MB, a change too small to see alters the
network's choice, and so does hiding part of the object (Ricci & Serre 2020, Fig. 6a). PyTorch runs
the network's own export, which checks the arithmetic but not the wiring. The quick form downloads
nothing and makes no claim about choices: it counts the parameters, and compares the first two
stages with seeded weights.
"""

from typing import Any

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions import agreement
from hvgraph.reproductions.fragility import SIDE, fragility
from hvgraph.reproductions.photographs import cat_and_cup

HEAD = ["fc6", "fc7", "logits"]


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    m, x = hv.spec("vgg16"), cat_and_cup(SIDE, seed)[:1]
    control = "its convolutions alone", m.without(areas=HEAD)
    count = agreement.counted(m, 138_357_544, "138 million", control)
    if quick:
        early = m.without(areas=["conv3/*", "conv4/*", "conv5/*", "pool3", "pool4", "pool5", *HEAD])
        net = agreement.perturbed(early, seed)
        return [count, agreement.exported(net, x, "pool2", "conv2/2->pool2", figure.subplots())]
    net = m.build(weights="hf:timm/vgg16.tv_in1k")
    pictures, differences = figure.subfigures(1, 2, width_ratios=(7, 3))
    return [
        *fragility(net, seed, quick, pictures),
        count,
        agreement.exported(net, x, "logits", "conv2/2->pool2", differences.subplots()),
    ]
