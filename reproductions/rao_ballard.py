"""After learning from long lines, V2 predicts the middle of a bar from its flanks. The error units
of the middle module therefore answer a short bar and fall quiet for a long one: they are
end-stopped. Without V2's prediction most are not. The lines lie within 10 degrees of the row of
modules, as the test bars do. The paper learns from photographs instead, and ours do not suffice.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import mosaic, picture
from hvgraph.reproductions.photographs import PHOTOGRAPHS, in_gray, pieces
from hvgraph.specs.rao_ballard import RULES, UNITS

SIZE, LENGTHS, LONG = (24, 34), np.arange(2, 27, 2), 18


def lines(count: int, rng: np.random.Generator) -> np.ndarray:
    shown = hv.stimuli.bars(width=2, orientation=0).times(
        orientation=rng.uniform(-10, 10, count),
        y=rng.uniform(-8, 8, count),
        contrast=rng.choice([-1, 1], count),
    )
    return shown.render(SIZE)


def patches(count: int, rng: np.random.Generator) -> np.ndarray:
    cut = [pieces(in_gray(name), SIZE, count // len(PHOTOGRAPHS), rng) for name in PHOTOGRAPHS]
    return rng.permutation(np.concatenate(cut))


def length_tuning(net: hv.Network) -> np.ndarray:
    """The size of each settled error of the middle module, for dark bars of each length."""
    bars = hv.stimuli.bars(width=2, length=LENGTHS, orientation=0, contrast=-1)
    errors = net.run(bars, record="V1_error", steps=300, at=-1)["V1_error"]
    return np.abs(errors.reshape(len(LENGTHS), 3, UNITS)[:, 1])


def suppression(tuning: np.ndarray) -> np.ndarray:
    return 1 - tuning[LENGTHS > LONG].mean(0) / tuning.max(0)


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng, count = np.random.default_rng(seed), 1500 if quick else 6000
    naive = hv.spec("rao_ballard", steps=40).build(seed=seed, threads=1)
    net, natural = (
        hv.train(naive, shown(count, rng), rule=RULES, batch=30, schedule="linear").network
        for shown in (lines, patches)
    )
    tunings = {
        "intact": length_tuning(net),
        "feedback cut": length_tuning(hv.lab.cut(net, edges="V2->V1_error")),
        "from photographs": length_tuning(natural),
    }
    natural_cut = length_tuning(hv.lab.cut(natural, edges="V2->V1_error"))

    def stopped(tuning: np.ndarray) -> int:
        return int((suppression(tuning) > 0.5).sum())

    filters, curves, counts = figure.subplots(1, 3)
    middle = net.weights["U.weight"][UNITS : UNITS + 16].reshape(16, 16, 16)
    picture(filters, mosaic(middle), "filters of the middle module")
    for name, tuning in tunings.items():
        curves.plot(LENGTHS, tuning.mean(1) / tuning.mean(1).max(), label=name)
    curves.set(xlabel="bar length (pixels)", ylabel="mean error, over its peak", ylim=(0, 1.05))
    counts.hist([suppression(t) for t in tunings.values()], np.linspace(0, 1, 6), label=[*tunings])
    counts.set(xlabel="suppression by long bars", ylabel="error units", ylim=(0, UNITS))
    counts.legend(frameon=False, fontsize="small")
    return [
        Finding(
            "error units, of 32, that long bars suppress by over half, after learning from lines",
            paper="most are end-stopped, and few without feedback",
            ours=stopped(tunings["intact"]),
            control=("feedback cut", stopped(tunings["feedback cut"])),
            least=17,
        ),
        Finding(
            "the same after learning from photographs",
            paper="28, and 5 without feedback",
            ours=stopped(tunings["from photographs"]),
            control=("feedback cut", stopped(natural_cut)),
            least=17,
            further=True,
            why_not="A linear model learns only correlations, and in these photographs they seem "
            "to favour long horizontal lines too little.",
        ),
    ]
