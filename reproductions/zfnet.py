"""The paper states no count of parameters; this one is what other implementations of its Fig. 3
report. With seeded weights, the logits are those of a PyTorch network written from that figure,
which pools before it normalizes. The control keeps AlexNet's order.
"""

from typing import Any

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions import agreement
from hvgraph.reproductions.alexnet import in_pytorch, normalized, pooled
from hvgraph.reproductions.photographs import cat_and_cup

LAYERS = [(2, 1, 1), (2, 0, 1), (1, 1, 1), (1, 1, 1), (1, 1, 1)]  # Stride, padding and groups.


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    m, size = hv.spec("zfnet"), 64 if quick else 224
    net, images = agreement.perturbed(m, seed, size=size), cat_and_cup(size, seed)
    orders = (lambda x: normalized(pooled(x, True)), lambda x: pooled(normalized(x), True))
    expected, swapped = in_pytorch(net, images, LAYERS, *orders)
    sizes, differences = figure.subplots(1, 2, width_ratios=(3, 2))
    agreement.draw_sizes(net, sizes)
    ours = net.run(images)["logits"]
    return [
        agreement.counted(m, 62_357_608, "the layers of Fig. 3", ("AlexNet", hv.spec("alexnet"))),
        agreement.agreeing(ours, expected, ("normalizing before pooling", swapped), differences),
    ]
