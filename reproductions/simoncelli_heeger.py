"""A plaid is two gratings that move 60 degrees to either side of the whole. A V1 cell responds when
either grating moves its way, and an MT cell when the whole plaid does. A grating that is too slow
for an MT cell drives it best when it moves obliquely, as its velocity then fits the cell's.
So the plaids' gratings move at about the cell's speed. At half of it, the same MT cell would be
classed as a component cell.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.plaids import lead

FREQUENCY = 0.15365  # In space and in time. The authors' toolbox is calibrated with it.
# MT's rightward cell of speed 1, for gratings and plaids from 0 to 150 degrees. These values are
# from a separate program, which the toolbox matches within 0.002.
REFERENCE = np.array([[1, 0.974, 0.553, 0.026, 0, 0], [0.777, 0.462, 0.154, 0.1, 0.032, 0]])


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    net, rng = hv.spec("simoncelli_heeger", size=37).build(), np.random.default_rng(seed)
    cells = {"V1/complex": int(rng.integers(13, 21)), "MT": int(rng.integers(1, 7))}
    v1, mt = (
        hv.lab.pattern_index(net, area, [cell], temporal_frequency=1 / 6)
        for area, cell in cells.items()
    )

    def tuning(kind: Any, speed: float = 1) -> np.ndarray:
        """(direction, cell) in MT."""
        drift = {"temporal_frequency": speed * FREQUENCY, "duration": 8 + 13}
        shown = kind(frequency=FREQUENCY, direction=np.arange(0, 360, 30), contrast=0.5, **drift)
        return net.run(shown, at=slice(8, None))["MT"].mean(1)[..., 0, 0]

    gratings, plaids = tuning(hv.stimuli.gratings), tuning(hv.stimuli.plaids)
    slow = tuning(hv.stimuli.gratings, 0.5)
    errors = np.abs(np.array([gratings, plaids])[:, :6] - REFERENCE[..., None]).max((0, 1))
    fast_cell = 7  # Of speed 6, at 15 degrees.
    own, oblique = (np.roll(r[:, cells["MT"]], 8 - 2 * cells["MT"]) for r in (gratings, slow))

    *panels, speeds = figure.subplots(1, 3)
    for panel, table, area in zip(panels, (v1, mt), cells, strict=True):
        turned = (table.details["direction"] - table["label_direction"].item() + 180) % 360 - 180
        for kind in ("grating", "plaid"):
            curve = table.details[kind][0, turned.argsort()]
            panel.plot(np.sort(turned), curve, "o-", ms=3, label=kind)
        panel.set(title=area, xlabel="direction from its own (deg)")
    panels[0].set(ylabel="response above a blank's")
    speeds.plot(np.arange(-180, 180, 30), own, "C0o-", ms=3, label="its speed")
    speeds.plot(np.arange(-180, 180, 30), oblique, "C2o-", ms=3, label="half")
    speeds.set(title="MT, gratings", xlabel="direction from its own (deg)", ylabel="response")
    for panel in (panels[0], speeds):
        panel.legend(frameon=False, fontsize="x-small", loc="upper left", handlelength=1)
    return [
        Finding(
            "a V1 cell's Z for the components, less that for the pattern",
            paper="a component cell",
            ours=lead(v1, "component"),
            control=("the MT cell", lead(mt, "component")),
            least=1.28,
        ),
        Finding(
            "an MT cell's Z for the pattern, less that for the components",
            paper="a pattern cell",
            ours=lead(mt, "pattern"),
            control=("the V1 cell", lead(v1, "pattern")),
            least=1.28,
        ),
        Finding(
            "MT's response to a grating of half its speed at 60 degrees, over that at 0",
            paper="tuning has two lobes",
            ours=oblique[[4, 8]].min() / oblique[6],
            control=("at its own speed", own[[4, 8]].min() / own[6]),
            least=1,
        ),
        Finding(
            "largest difference of MT's tuning curves from the reference",
            paper="the authors' toolbox: 0.002 at most",
            ours=errors[1],
            control=("a cell of speed 6", errors[fast_cell]),
            most=0.005,
        ),
    ]
