"""Where nothing stands on the skip path, a signal reaches every later block whole, and a gradient
every earlier one (the paper's Eqs. 4 and 5). A random pattern is sent each way through the first
18 blocks of ResNet-110, and what arrives is projected on it. The two shares must be equal, and
differ from 1 by what the residual edges happen to add. Halving the skips or rectifying each sum,
as the paper tried, loses most of it. The weights are seeded, and each norm is given the variance
that the blocks before it add up to. The PyTorch network is written from the paper.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions import agreement
from hvgraph.reproductions.agreement import activated, doubles, pytorch
from hvgraph.reproductions.photographs import cat_and_cup

SHAPE, NUDGE = (16, 32, 32), 0.01


def in_pytorch(net: hv.Network, images: np.ndarray, blocks: int, rectified: bool = False) -> Any:
    F, w = pytorch().nn.functional, {name: doubles(array) for name, array in net.weights.items()}
    h = F.conv2d(doubles(images), w["retina->stem.0.weight"], padding=1)
    for key in (f"layer{stage}.{block}." for stage in (1, 2, 3) for block in range(blocks)):
        x, skip = activated(h, w, key + "bn1"), w.get(key + "skip.weight")
        inner = F.conv2d(x, w[key + "conv1.weight"], stride=1 if skip is None else 2, padding=1)
        h = h if skip is None else F.conv2d(x, skip, stride=2)
        h = h + F.conv2d(activated(inner, w, key + "bn2"), w[key + "conv2.weight"], padding=1)
        h = h.relu() if rectified else h
    return F.linear(activated(h, w, "bn").mean((2, 3)), w["fc.weight"], w["fc.bias"])


def probed(areas: list[str], seed: int, rectified: bool = False) -> hv.Network:
    """With a signal into each area, at which to add a pattern or to read the gradient."""
    blocks = len(areas) - 1
    m = hv.spec("preact_resnet", blocks=blocks, rectified=rectified)
    for area in areas:
        m.feedforward(m.signal(f"into/{area}", shape=SHAPE), area)
    variances = {f"layer1.{n}.bn1.running_var": np.full(16, n + 1.0) for n in range(blocks)}
    return m.build(seed=seed).with_weights(variances)


def propagation(blocks: int, seed: int, panels: Any) -> list[Finding]:
    areas = ["stem", *(f"layer1/{block}" for block in range(blocks))]
    images = np.tile(cat_and_cup(32, seed), (4, 1, 1, 1))
    pattern = np.random.default_rng(seed).standard_normal((len(images), *SHAPE))
    rest = {"retina": images} | {f"into/{area}": 0 * pattern for area in areas}

    def shares(arrived: list[np.ndarray]) -> list[float]:
        return [np.vdot(each, pattern) / np.vdot(pattern, pattern) for each in arrived]

    def forward(net: hv.Network) -> list[float]:
        nudged = rest | {"into/stem": NUDGE * pattern}
        before, after = (net.run(shown, record=areas) for shown in (rest, nudged))
        return shares([(after[area] - before[area]) / NUDGE for area in areas])

    def backward(net: hv.Network) -> list[float]:
        found = hv.gradients(net, rest, {areas[-1]: pattern[:, None]}, weights=False).stimuli
        return shares([found[f"into/{area}"] for area in reversed(areas)])

    net = probed(areas, seed)
    halved = hv.lab.scale(net, 0.5, edges="layer1/*/skip")
    findings = []
    for ax, what, carry, name, control in [
        (panels[0], "signal", forward, "skips halved", halved),
        (panels[1], "gradient", backward, "sums rectified", probed(areas, seed, rectified=True)),
    ]:
        ours, lost = carry(net), carry(control)
        ax.plot(np.transpose([ours, lost]), ".-", label=["identity", name])
        ax.set(
            xlabel="blocks crossed", ylabel=f"share of the {what}", xticks=range(0, blocks + 1, 3)
        )
        ax.legend(frameon=False)
        findings.append(
            Finding(
                f"share of a {what} that crosses {blocks} blocks",
                paper="it is propagated directly",
                ours=ours[-1],
                control=(name, lost[-1]),
                least=0.8,
                most=1.2,
            )
        )
    return findings


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    *panels, differences = figure.subplots(1, 3)
    deep, depth = hv.spec("preact_resnet", blocks=18), 2 if quick else 18
    net = agreement.perturbed(hv.spec("preact_resnet", blocks=depth), seed)
    x = cat_and_cup(32, seed)
    expected, off = (in_pytorch(net, x, depth, rectified) for rectified in (False, True))
    return [
        *propagation(4 if quick else 18, seed, panels),
        agreement.counted(
            deep, 1_730_522, "1.7 million", ("no skips", deep.without(edges="*/skip"))
        ),
        agreement.agreeing(net.run(x)["logits"], expected, ("sums rectified", off), differences),
    ]
