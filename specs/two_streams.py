"""Ventral and dorsal pathways on one retina (CORnet-RT beside Simoncelli & Heeger's V1 and MT).

Fidelity: adapted. No paper has this model. Delays give the macaque's mean onsets (Schmolesky et al.
1998, J. Neurophysiol. 79:3272) to the nearest tick. IT's onset and the feedback are ours: motion in
MT raises the gain of V4 and of its own V1, and V4 that of V2. `weights` is CORnet-RT's checkpoint.
Run it with `warmup=`, since each area starts from black.
"""

from itertools import pairwise
from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph import ms

ONSETS = {
    "LGN/magno": 35,
    "LGN/parvo": 50,
    "dorsal/V1/linear": 65,
    "dorsal/MT": 70,
    "ventral/V1": 65,
    "ventral/V2": 80,
    "ventral/V4": 105,
    "ventral/IT": 115,
}
LUMINANCE = np.reshape([0.299, 0.587, 0.114], (1, 3, 1, 1))
OPPOSITE = [0, 4, 5, 6, 1, 2, 3, *range(13, 19), *range(7, 13)]  # Each MT channel's, in velocity.


def between(below: str, above: str) -> Any:
    return (ONSETS[above] - ONSETS[below]) * ms


def model(*, size: int = 64, feedback: float = 1.0, weights: str | None = None) -> hv.Model:
    m = hv.Model("two_streams", dt=5 * ms, steps=150 * ms)
    retina = m.input("retina", channels=3, size=size, fit="crop", bounded=True)
    magno, parvo = m.area("LGN/magno"), m.area("LGN/parvo")
    m.feedforward(retina, magno, hv.Conv(LUMINANCE), delay=ONSETS["LGN/magno"] * ms)
    m.feedforward(retina, parvo, delay=ONSETS["LGN/parvo"] * ms)

    form, motion = hv.spec("cornet_rt"), hv.spec("simoncelli_heeger", padding="reflect")
    ascending = pairwise(["V1", "V2", "V4", "IT"])
    delays = {f"{a}->{b}": between(f"ventral/{a}", f"ventral/{b}") for a, b in ascending}
    delays["retina->V1"] = between("LGN/parvo", "ventral/V1")
    m.include(form, "ventral", sources={"retina": parvo}, delays=delays, weights=weights)
    delays = {"retina->*": between("LGN/magno", "dorsal/V1/linear")}
    delays["*->MT"] = between("dorsal/V1/linear", "dorsal/MT")
    m.include(motion, "dorsal", sources={"retina": magno}, delays=delays)

    # A static edge drives the MT cells of both directions along it, so motion is their difference.
    moving = (lambda mt: mt - mt[OPPOSITE]) >> hv.MaxPool(over="channels") >> hv.Resize()
    active = hv.MeanPool(over="channels") >> hv.tanh >> hv.Resize()
    m.top_down("dorsal/MT", "dorsal/V1/linear", feedback * moving, into="gain", delay=10 * ms)
    m.lateral("dorsal/MT", "ventral/V4", feedback * moving, into="gain", delay=35 * ms)
    m.top_down("ventral/V4", "ventral/V2", feedback * active, into="gain", delay=10 * ms)
    return m
