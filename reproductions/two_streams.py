"""A patch of grating drifts on one retina that feeds both streams. Each area's response begins when
the macaque's does, so MT answers before V2 and V4. The delays were set to give these onsets, so
this checks the composition and predicts nothing. An onset is the first tick that differs at all
from a blank. Once the onset has passed through MT's filters, V4's gain stays raised at the patch if
the grating drifts, and not if it stands still. The ventral stream is untrained.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph import ms
from hvgraph.lab import Finding

MACAQUE = {"ventral/V1": 66, "dorsal/MT": 72, "ventral/V2": 82, "ventral/V4": 104}
GAIN = "ventral/V4:gain"
SETTLED = 200  # In ms. The onset's transient has passed V4's gain by about 145.


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    size, direction = 32 if quick else 96, np.random.default_rng(seed).uniform(0, 360)
    patch = hv.stimuli.gratings(
        frequency=0.15,
        diameter=size / 2,
        direction=direction,
        temporal_frequency=30 * hv.Hz,
        duration=300 * ms,
    )
    m = hv.spec("two_streams", size=size).without(areas=["ventral/IT", "ventral/logits"])
    frames = np.repeat(patch.render(size, dt=m.dt)[0], 3, 1)
    times, macaque = 5 * np.arange(len(frames)), np.array([*MACAQUE.values()])
    hurried = hv.Model(dt=m.dt)
    hurried.include(m, "all", delays={"ventral/V*->*": 5 * ms})

    blank = np.full_like(frames, 0.5)

    def evoked(model: hv.Model, prefix: str = "") -> dict[str, np.ndarray]:
        """The largest difference from a blank at each tick."""
        shown, names = hv.Movie(np.stack([frames, blank])), [prefix + area for area in MACAQUE]
        rec = model.build(seed=seed).run(shown, record=names)
        return {area: np.ptp(rec[prefix + area], axis=0).max((1, 2, 3)) for area in MACAQUE}

    def lateness(responses: dict[str, np.ndarray]) -> float:
        onsets = [times[np.argmax(responses[area] > 0)] for area in MACAQUE]
        return abs(onsets - macaque).max()

    intact, control = evoked(m), evoked(hurried.without(edges="all/dorsal/MT->*"), "all/")

    net, still = m.build(seed=seed), np.broadcast_to(frames[0], frames.shape)
    inside = np.linalg.norm(net.positions("ventral/V4") - (size - 1) / 2, axis=-1) <= size / 4
    gains = net.run(hv.Movie(np.stack([frames, still, blank])), record=GAIN)[GAIN]
    moving, static = (gains[:2] - gains[2])[..., inside].mean((2, 3))

    rising, raised = figure.subplots(1, 2)
    for area, colour in zip(MACAQUE, ("C0", "C1", "C2", "C3"), strict=True):
        course = intact[area][times < 140]
        rising.plot(times[times < 140], course / course.max(), ".-", color=colour, label=area)
        rising.axvline(MACAQUE[area], color=colour, linestyle=":")
    rising.set(xlabel="ms (dotted: the macaque's mean onset)", ylabel="difference from a blank")
    rising.legend(frameon=False)
    raised.plot(times, np.c_[moving, static], ".-", label=["drifting", "static"])
    raised.axvspan(SETTLED, times[-1], color="0.92")
    raised.set(xlabel="ms (shaded: measured)", ylabel="rise of V4's gain at the patch")
    raised.legend(frameon=False)
    return [
        Finding(
            "largest distance of an onset from the macaque's mean, in ms",
            paper="V1 66, MT 72, V2 82, V4 104",
            ours=lateness(intact),
            control=("a tick between ventral areas", lateness(control)),
            most=2.5,
        ),
        Finding(
            f"mean rise of V4's gain at the moving patch, from {SETTLED} ms on",
            paper="none; ours is that motion raises it",
            ours=moving[times >= SETTLED].mean(),
            control=("a static patch", static[times >= SETTLED].mean()),
            least=0.1,
        ),
    ]
