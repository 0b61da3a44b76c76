"""A patch of grating drifts on one retina that feeds both streams. Each area's response begins when
the macaque's does, so MT answers before V2 and V4, and its signal is in time to raise V4's gain at
the moving patch. The delays were set to give these onsets, so this checks the composition and
predicts nothing. An onset is the first tick that differs at all from a blank: MT starts weakly, and
reaches half its peak about when V2 does. The ventral stream is untrained.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph import ms
from hvgraph.lab import Finding

MACAQUE = {"ventral/V1": 66, "dorsal/MT": 72, "ventral/V2": 82, "ventral/V4": 104}
GAIN = "ventral/V4:gain"


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    size, direction = 32 if quick else 96, np.random.default_rng(seed).uniform(0, 360)
    patch = hv.stimuli.gratings(
        frequency=0.15,
        diameter=size / 2,
        direction=direction,
        temporal_frequency=30 * hv.Hz,
        duration=140 * ms,
    )
    m = hv.spec("two_streams", size=size).without(areas=["ventral/IT", "ventral/logits"])
    frames = np.repeat(patch.render(size, dt=m.dt)[0], 3, 1)
    times, macaque = 5 * np.arange(len(frames)), np.array([*MACAQUE.values()])
    hurried = hv.Model(dt=m.dt)
    hurried.include(m, "all", delays={"ventral/V*->*": 5 * ms})

    def evoked(model: hv.Model, prefix: str = "") -> dict[str, np.ndarray]:
        """The largest difference from a blank at each tick and place."""
        names, shown = (*MACAQUE, GAIN), hv.Movie(np.stack([frames, 0 * frames + 0.5]))
        rec = model.build(seed=seed).run(shown, record=[prefix + name for name in names])
        return {name: np.ptp(rec[prefix + name], axis=0).max(1) for name in names}

    def lateness(responses: dict[str, np.ndarray]) -> float:
        onsets = [times[np.argmax(responses[area].max((1, 2)) > 0)] for area in MACAQUE]
        return abs(onsets - macaque).max()

    intact, control = evoked(m), evoked(hurried.without(edges="all/dorsal/MT->*"), "all/")

    rising, marked = figure.subplots(1, 2, width_ratios=[2, 1])
    for area, colour in zip(MACAQUE, ("C0", "C1", "C2", "C3"), strict=True):
        course = intact[area].max((1, 2))
        rising.plot(times, course / course.max(), ".-", color=colour, label=area)
        rising.axvline(MACAQUE[area], color=colour, linestyle=":")
    rising.set(xlabel="ms (dotted: the macaque's mean onset)", ylabel="difference from a blank")
    rising.legend(frameon=False)
    figure.colorbar(marked.imshow(intact[GAIN][-1]))
    marked.set(title="V4's gain from MT", xticks=[], yticks=[])
    return [
        Finding(
            "largest distance of an onset from the macaque's mean, in ms",
            paper="V1 66, MT 72, V2 82, V4 104",
            ours=lateness(intact),
            control=("a tick between ventral areas", lateness(control)),
            most=2.5,
        ),
        Finding(
            "rise of V4's gain at the moving patch",
            paper="none; ours is that motion raises it",
            ours=intact[GAIN][-1].max(),
            control=("MT's edges cut", control[GAIN][-1].max()),
            least=0.1,
        ),
    ]
