"""A unit is tuned to one view of one paperclip. It goes on preferring that clip to each of 60
others as the clip is resized and moved, as cells of inferotemporal cortex do (Logothetis, Pauls &
Poggio 1995). With sums in place of maxima the response depends on how much of the image the clip
covers, and the tolerance of size is lost. A sum over all places still ignores shifts until the clip
nears the border, so for those the control is a template of pixels. Units also tolerate rotation in
depth, but so do both controls. Each criterion is three quarters of the paper's range.
"""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

SIZE, DIAMETER, PIXELS_PER_DEGREE = 160, 64, 32
# Each change's label and its steps, of which the middle one is the view that was learned.
CHANGES = {
    "scale": ("size (octaves)", np.linspace(-1.5, 1.5, 7)),
    "x": ("shift (degrees)", np.linspace(-2, 2, 9)),
    "view": ("rotation in depth (degrees)", np.linspace(-40, 40, 9)),
}


def clips(count: int, seed: int, **changes: Any) -> np.ndarray:
    return hv.stimuli.paperclips(count, diameter=DIAMETER, seed=seed, **changes).render(SIZE)


def changed(count: int, seed: int, name: str) -> np.ndarray:
    steps = CHANGES[name][1]
    values = {"scale": 2**steps, "x": PIXELS_PER_DEGREE * steps, "view": steps}[name]
    return clips(count, seed, **{name: values})


def tolerated(steps: np.ndarray, margins: np.ndarray) -> float:
    """The unbroken range around the learned view in which the margin is positive."""
    middle, total = len(steps) // 2, 0.0
    for side in (margins[middle:], margins[middle::-1]):
        if (side > 0).all():
            total += len(side) - 1
        elif last := int(np.argmax(side <= 0)):
            total += last - side[last] / (side[last] - side[last - 1])
    return total * (steps[1] - steps[0])


def responses(unit: str, learned: np.ndarray, images: np.ndarray) -> np.ndarray:
    """(image, learned view), for HMAX with either pooling or for a template of pixels."""
    if unit == "pixels":
        return cosine_similarity(*(each.reshape(len(each), -1) for each in (images, learned)))
    net = hv.spec("hmax1999", views=learned, pooling=unit, size=SIZE).build()
    return net.run(images)["VTU"][:, -1]


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    count, distractors = (3, 30) if quick else (21, 60)
    learned = clips(count, 2 * seed)
    names = ["scale", "x"] if quick else [*CHANGES]
    sets = [clips(distractors, 2 * seed + 1), *(changed(count, 2 * seed, n) for n in names)]
    images, ends = np.concatenate(sets), np.cumsum([len(each) for each in sets[:-1]])
    example, *panels = figure.subplots(1, len(sets), width_ratios=[1] + [3] * len(names))
    ranges = {}
    for unit in ("max", "sum", "pixels"):
        others, *tested = np.split(responses(unit, learned, images), ends)
        for name, response, panel in zip(names, tested, panels, strict=True):
            label, steps = CHANGES[name]
            margins = response.reshape(-1, count, count).diagonal(0, 1, 2) - others.max(0)
            ranges[unit, name] = sum(tolerated(steps, each) for each in margins.T) / count
            panel.plot(steps, (margins > 0).mean(1), ".-", label=unit)
            panel.set(xlabel=label, ylim=(-0.05, 1.05))
    picture(example, np.vstack([learned[0, 0], sets[1][-count, 0], sets[2][count, 0]]), "one clip")
    panels[0].set(ylabel="units that prefer their clip")
    figure.legend(handles=panels[0].lines, loc="outside upper right", ncols=3, frameon=False)
    findings = [
        Finding(
            "octaves of size over which a unit prefers its clip to every distractor",
            paper="about 2",
            ours=ranges["max", "scale"],
            control=("sum pooling", ranges["sum", "scale"]),
            least=1.5,
        ),
        Finding(
            "degrees of shift, of the 4 that are tested",
            paper="about 4",
            ours=ranges["max", "x"],
            control=("a template of pixels", ranges["pixels", "x"]),
            least=3,
        ),
    ]
    if quick:
        return findings
    turned = Finding(
        "degrees of rotation in depth",
        paper="about 30",
        ours=ranges["max", "view"],
        control=("sum pooling", ranges["sum", "view"]),
        least=22.5,
        why_not="On these wires sums tolerate nearly 30 degrees too, and pixels more than maxima.",
    )
    return [*findings, turned]
