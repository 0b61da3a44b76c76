"""A cell that is divided by its neighbours' activity saturates with contrast, and yet keeps the
width of its tuning. Gratings that do not drive it, laid over or around its own, suppress it. A cell
that saturates by its own activity alone broadens its tuning instead, and is not suppressed.
Both sum over a wider field at low contrast.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding

SIZE, SIGMA, LOW = 64, 0.1, 0.03
AREAS = "V1/complex", "own", "undivided"
NAMES = "normalized", "saturating alone", "undivided"


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    m = hv.spec("v1_normalization", size=SIZE, sigma=SIGMA)
    m.readout("undivided", "V1/squared", hv.SumPool(over="phase"))
    m.readout("own", "undivided", lambda energy: energy / (1 + energy))
    turn = int(np.random.default_rng(seed).integers(8))
    cells = m.build(), AREAS, [8 + turn]  # One cell of the middle band in each area: three rows.

    contrast = hv.lab.contrast_response(*cells, contrasts=2.0 ** np.arange(-7, 1))
    faint, strong = (hv.lab.orientation_tuning(*cells, contrast=c) for c in (LOW, 1.0))
    masked = hv.lab.cross_orientation(*cells)["suppression"]
    discs = np.geomspace(2, SIZE, 12 if quick else 40)
    faint_size, size = (hv.lab.size_tuning(*cells, diameters=discs, contrast=c) for c in (LOW, 1.0))

    def curves(table: hv.lab.Table) -> np.ndarray:
        return table.details["response"] / table.details["response"].max(1, keepdims=True)

    doubled = curves(contrast)[:, -1] / curves(contrast)[:, -2]
    widened = strong["bandwidth"] / faint["bandwidth"]
    faint_field, field = (discs[(curves(t) >= 0.95).argmax(1)] for t in (faint_size, size))

    saturation, tuning, summation = figure.subplots(1, 3)
    saturation.semilogx(contrast.details["contrast"], curves(contrast).T, label=NAMES)
    saturation.set(xlabel="contrast", ylabel="share of the peak")
    saturation.legend(frameon=False, fontsize="small")
    for turned, grown, style in ((strong, size, "-"), (faint, faint_size, ":")):
        for row, colour in enumerate(("C0", "C1")):
            centred = np.roll(curves(turned)[row], 12 - 3 * turn)
            tuning.plot(turned.details["orientation"] - 90, centred, colour + style)
            summation.semilogx(grown.details["diameter"], curves(grown)[row], colour + style)
    tuning.set(xlabel="orientation from the best (deg)", title=f"dotted: contrast {LOW}")
    summation.set(xlabel="diameter (deg)")
    return [
        Finding(
            "response at full contrast, over that at half",
            paper="it saturates",
            ours=doubled[0],
            control=(NAMES[2], doubled[2]),
            least=1,
            most=1.1,
        ),
        Finding(
            "orientation bandwidth at full contrast, over that at 3%",
            paper="the same",
            ours=widened[0],
            control=(NAMES[1], widened[1]),
            least=0.95,
            most=1.05,
        ),
        Finding(
            "share of the response that an equal, orthogonal mask takes away",
            paper="the equation gives 0.49",
            ours=masked[0],
            control=(NAMES[1], masked[1]),
            least=0.44,
            most=0.54,
        ),
        Finding(
            "share of the peak response that the largest disc takes away",
            paper="0.38 on average (Cavanaugh et al. 2002)",
            ours=size["suppression"][0],
            control=(NAMES[1], size["suppression"][1]),
            least=0.2,
        ),
        Finding(
            "summation field at 3% contrast, over that at full",
            paper="about twice as wide (Sceniak et al. 1999)",
            ours=faint_field[0] / field[0],
            control=(NAMES[2], faint_field[2] / field[2]),
            least=1.5,
        ),
        Finding(
            "that ratio in the cell that saturates alone",
            paper="none; ours is that saturation suffices",
            ours=faint_field[1] / field[1],
            control=(NAMES[2], faint_field[2] / field[2]),
            least=1.5,
        ),
    ]
