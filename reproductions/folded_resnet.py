"""One area that feeds itself for four ticks is a ResNet of four blocks with tied filters. Trained
through time on scikit-learn's handwritten digits, it reads new ones about as well as a ResNet with
four times as many filters in its blocks. So does the form with two states. The paper used CIFAR-10,
a far harder task. The quick form trains only the single state and its control.
"""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import hvgraph as hv
from hvgraph.lab import Finding

BLOCKS, CHANNELS, SIZE, TAUGHT = 4, 16, 8, 1280


def unfolded() -> hv.Model:
    """A feedforward ResNet. Its weights have the folded one's names, after the block's number."""

    def norm(name: str) -> hv.Block:
        return hv.BatchNorm(name=f"/{name}") >> hv.relu

    def conv(name: str) -> hv.Block:
        return hv.Conv(CHANNELS, size=3, name=f"/{name}")

    m = hv.Model()
    m.feedforward(m.input("retina", channels=3, size=SIZE), m.area("h0"), conv("b0.stem"))
    for t in range(1, BLOCKS + 1):
        k = norm(f"b{t}.0") >> conv(f"b{t}.1") >> norm(f"b{t}.2") >> conv(f"b{t}.3")
        m.feedforward(f"h{t - 1}", m.area(f"h{t}"), k)
        m.feedforward(f"h{t - 1}", f"h{t}", name=f"skip{t}")
    m.readout("logits", f"h{BLOCKS}", hv.BatchNorm() >> hv.relu >> hv.GlobalMean() >> hv.Dense(10))
    return m


def copied(net: hv.Network, blocks: range) -> dict[str, np.ndarray]:
    """The same filters for each of these blocks, and the norms of its tick."""
    weights = {"b0.stem.weight": net.weights["retina->h.0.weight"]}
    for name, w in net.weights.items():
        for t in blocks if name.startswith("residual.") else ():
            weights[name.replace("residual", f"b{t}")] = w if w.ndim == 4 else w[t]
    return weights


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    data = load_digits()
    order = np.random.default_rng(seed).permutation(len(data.target))
    x, y = np.float32(data.images[order, None] / 16).repeat(3, 1), data.target[order]
    settings: Any = {"blocks": BLOCKS, "channels": CHANNELS, "size": SIZE}
    models = {"folded": hv.spec("folded_resnet", **settings)}
    models["K cut"] = models["folded"].without(edges="residual")
    if not quick:
        models["two states"] = hv.spec("folded_resnet", states=2, **settings)
        models["untied"] = unfolded()
    options: Any = {"epochs": 5 if quick else 12, "validation": (x[TAUGHT:], y[TAUGHT:])}
    options |= {"rule": hv.rules.adam(rate=0.01), "schedule": "cosine", "seed": seed}
    results = {
        name: hv.train(m.build(seed=seed), x[:TAUGHT], y[:TAUGHT], **options)
        for name, m in models.items()
    }
    accuracy = {name: result.history["validation_accuracy"] for name, result in results.items()}

    net, resnet = results["folded"].network, unfolded().build(seed=seed)
    ticks = net.run(x[-32:], record="h")["h"]

    def mismatch(blocks: range) -> np.ndarray:
        layers = resnet.with_weights(copied(net, blocks)).run(x[-32:], record="h*")
        gaps = [np.abs(layers[f"h{t}"][:, 0] - ticks[:, t]).max() for t in range(BLOCKS + 1)]
        return np.array(gaps) / np.abs(ticks).max()

    tied, loose = mismatch(range(1, BLOCKS + 1)), mismatch(range(1, BLOCKS))

    equality, learning = figure.subplots(1, 2)
    equality.plot(tied, "o-", label="all blocks tied")
    equality.plot(loose, "x--", label="last block untied")
    equality.set_yscale("symlog", linthresh=1e-7)
    equality.set(xlabel="tick, or block", ylabel="folded less unfolded", xticks=range(BLOCKS + 1))
    for name, curve in accuracy.items():
        learning.plot(np.arange(len(curve)) + 1, curve, label=name)
    learning.set(xlabel="epoch", ylabel="held-out accuracy")
    for axes in (equality, learning):
        axes.legend(frameon=False, fontsize="small")

    def learns(measure: str, paper: str, name: str, base: float, least: float) -> Finding:
        ours, cut = accuracy[name][-1] - base, accuracy["K cut"][-1] - base
        return Finding(measure, paper=paper, ours=ours, control=("K cut", cut), least=least)

    findings = [
        Finding(
            "largest difference between ticks and blocks, over the largest response",
            paper="they are the same",
            ours=tied.max(),
            control=("last block untied", loose.max()),
            most=1e-4,
        ),
        learns("held-out accuracy", "it trains", "folded", 0, 0.9),
    ]
    if not quick:
        untied = accuracy["untied"][-1]
        findings += [
            learns("that accuracy, less an untied ResNet's", "similar", "folded", untied, -0.03),
            learns("held-out accuracy with two states", "it trains", "two states", 0, 0.9),
        ]
    return findings
