"""In two towers, the network has the number of parameters that the paper's layers give. With seeded
weights, its logits are those of a PyTorch network written from the paper's formulas. The control
reads the paper's `alpha` as PyTorch's own normalization does, which makes it five times too weak.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions import agreement
from hvgraph.reproductions.agreement import doubles, pytorch
from hvgraph.reproductions.photographs import cat_and_cup

LAYERS = [(4, 0, 1), (1, 2, 2), (1, 1, 1), (1, 1, 2), (1, 1, 2)]  # Stride, padding and groups.


def pooled(x: Any, ceil: bool = False) -> Any:
    return pytorch().nn.functional.max_pool2d(x, 3, 2, ceil_mode=ceil)


def normalized(x: Any, alpha: float = 1e-4) -> Any:
    """The paper's own formula, with a sum over five channels."""
    squares = pytorch().nn.functional.pad(x**2, (0, 0, 0, 0, 2, 2))
    return x / (2 + alpha * squares.unfold(1, 5, 1).sum(-1)) ** 0.75


def in_pytorch(
    net: hv.Network, images: np.ndarray, layers: Sequence[Any], *variants: Callable[[Any], Any]
) -> list[Any]:
    """The logits for each variant of what follows the first two convolutions."""
    F, logits = pytorch().nn.functional, []
    w = [
        [doubles(net.weights[f"{a}->{b}.0.{part}"]) for part in ("weight", "bias")]
        for a, b in pairwise(net.step.areas)
    ]
    for early in variants:
        x = 255 * (doubles(images) - doubles([0.485, 0.456, 0.406])[:, None, None])
        for depth, (stride, padding, groups) in enumerate(layers):
            x = F.conv2d(x, *w[depth], stride, padding, groups=groups).relu()
            x = early(x) if depth < 2 else x
        x = F.linear(F.linear(pooled(x).flatten(1), *w[5]).relu(), *w[6]).relu()
        logits.append(F.linear(x, *w[7]))
    return logits


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    m, size = hv.spec("alexnet"), 71 if quick else 227
    net, images = agreement.perturbed(m, seed, size=size), cat_and_cup(size, seed)
    expected, weak = in_pytorch(
        net, images, LAYERS, lambda x: pooled(normalized(x)), lambda x: pooled(normalized(x, 2e-5))
    )
    sizes, differences = figure.subplots(1, 2, width_ratios=(3, 2))
    agreement.draw_sizes(net, sizes)
    single = hv.spec("alexnet", towers=1)
    return [
        agreement.counted(m, 60_965_224, "60 million", ("one tower", single)),
        agreement.agreeing(net.run(images)["logits"], expected, ("alpha / 5", weak), differences),
    ]
