"""With weights trained on ImageNet, which this downloads, a change too small to see alters the
network's choice, and so does hiding part of the object (Ricci & Serre 2020, Fig. 6a). The attack
raises the runner-up, which may be a kindred class. The count of parameters is that of the public
weights. PyTorch runs the network's own export, which checks the arithmetic but not the wiring.
The quick form has seeded weights and a small image, and makes no claim about choices.
"""

from typing import Any

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions import agreement
from hvgraph.reproductions.fragility import SIDE, fragility
from hvgraph.reproductions.photographs import cat_and_cup
from hvgraph.specs.resnet18 import basic, resnet


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    m, plain = hv.spec("resnet50"), resnet("ResNet-34", basic, (3, 4, 6, 3), 1, 1000)
    count = agreement.counted(m, 25_557_032, "the layers of Table 1", ("no bottlenecks", plain))
    if quick:
        net, x = agreement.perturbed(m, seed, size=32), cat_and_cup(32, seed)[:1]
        return [count, agreement.exported(net, x, "logits", "layer4/2/skip", figure.subplots())]
    net, x = m.build(weights="hf:timm/resnet50.a1_in1k"), cat_and_cup(SIDE, seed)[:1]
    pictures, differences = figure.subfigures(1, 2, width_ratios=(7, 3))
    return [
        *fragility(net, seed, quick, pictures),
        count,
        agreement.exported(net, x, "logits", "layer4/2/skip", differences.subplots()),
    ]
