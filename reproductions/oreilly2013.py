"""The network learns ten bent wires by a Hebbian rule, and then sees them from a new angle with
half of the screen hidden. Feedback restores nearly all of the pattern that the whole object gives
in IT, and a part of that in V4. Each network is compared with its own response to the whole object.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture
from hvgraph.specs.oreilly2013 import RULE

SIZE, CLASSES, TICKS = 48, 10, 30


def unit_vectors(x: np.ndarray) -> np.ndarray:
    flat = x.reshape(*x.shape[:2], -1)
    return flat / np.maximum(np.linalg.norm(flat, axis=-1, keepdims=True), 1e-9)


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    def wires(view: Any) -> hv.stimuli.Stimuli:
        return hv.stimuli.paperclips(
            CLASSES, view=view, segments=8, diameter=64, width=2, seed=seed
        )

    naive = hv.spec("oreilly2013", size=SIZE, classes=CLASSES).build(seed=seed, threads=1)
    studied, whole = wires([-4, 0, 4]), wires(2)
    lessons = {"retina": studied.render(SIZE), "name": np.eye(CLASSES)[studied.labels["exemplar"]]}
    net = hv.train(naive, lessons, rule=RULE, epochs=5, shuffle=True, seed=seed).network
    hidden = hv.stimuli.occluded(whole, 4 if quick else 30, fraction=0.5, shade=0, seed=seed)
    objects = hidden.labels["image"]
    shown = np.concatenate([whole.render(SIZE), hidden.render(SIZE)[:, :1]])

    def completion(each: hv.Network) -> dict[str, Any]:
        """Each tick's cosine with the whole object's last pattern, and the share that is named."""
        rec = each.run(shown, steps=TICKS, record=["V4", "IT", "output"])
        output = rec["output"][CLASSES:, -1]
        found = {"named": np.mean((output.argmax(1) == objects) & output.any(1))}
        for area in ("V4", "IT"):
            seen = unit_vectors(rec[area].swapaxes(0, 1))
            found[area] = (seen[:, CLASSES:] * seen[-1, objects]).sum(-1).mean(1)
        return found

    lesions = hv.lab.cut(net, kind="top_down"), hv.lab.cut(net, edges="IT->V4")
    ours, cut, above, untrained = map(completion, (net, *lesions, naive))

    def made_up(course: dict[str, Any]) -> float:
        return float((course["V4"][-1] - cut["V4"][-1]) / (1 - cut["V4"][-1]))

    examples, *courses = figure.subplots(1, 3)
    rows = whole[:3], hidden[hidden.labels["exemplar"] == 0][:3]
    grid = np.block([[*row.render(SIZE)[:, 0]] for row in rows])
    picture(examples, grid, "whole and half hidden")
    for ax, area in zip(courses, ("V4", "IT"), strict=True):
        ax.plot(np.c_[ours[area], cut[area]], label=["intact", "feedback cut"])
        ax.set(title=area, xlabel="tick", ylabel="cosine with the whole", ylim=(0, 1.03))
    courses[0].legend(frameon=False, loc="lower right")
    return [
        Finding(
            "cosine of IT's patterns for the half-hidden and the whole object",
            paper="feedback completes it",
            ours=ours["IT"][-1],
            control=("feedback cut", cut["IT"][-1]),
            least=0.9,
        ),
        Finding(
            "share of V4's shortfall from a cosine of 1 that feedback makes up",
            paper="only a part",
            ours=made_up(ours),
            control=("only the feedback to V4 cut", made_up(above)),
            least=0.1,
            most=0.9,
        ),
        Finding(
            "share of half-hidden objects that the output names",
            paper="recognition survives",
            ours=ours["named"],
            control=("before learning", untrained["named"]),
            least=0.8,
        ),
        Finding(
            "the same share, against a cut of the feedback",
            paper="recognition survives through feedback",
            ours=ours["named"],
            control=("feedback cut", cut["named"]),
            least=0.8,
            further=True,
            why_not="These ten objects are named about as well without feedback.",
        ),
    ]
