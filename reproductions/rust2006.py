"""One cascade gives both kinds of MT cell. With broad excitation, inhibition from the opposite
direction and strong tuned normalization, it follows a plaid's whole motion. With narrow, positive
weights it follows the gratings. The constants were chosen to show this, and not fitted to neurons:
each seed moves them by up to 20%. Every variant's gain is set to give the same peak for gratings.
The paper's fits to recorded cells are not repeated.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.plaids import lead

USUAL = {"concentration": 3, "untuned": 0.2, "tuned": 0.05, "width": 50, "inhibition": 1, "gain": 2}
CHANGES: dict[str, dict[str, float]] = {
    "the whole model": {},
    "no inhibition": {"inhibition": 0},
    "no tuned normalization": {"tuned": 1e6},
    "narrow, positive weights": {"width": 10, "inhibition": 0},
}
WEAKER = "With our constants, its loss lowers the pattern index but mostly leaves a pattern cell."


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    settings = {name: value * rng.uniform(0.8, 1.2) for name, value in USUAL.items()}
    cell, pattern, component = int(rng.integers(12)), {}, {}
    panels = figure.subplots(1, 4, sharey=True)

    def peak(change: dict[str, float]) -> float:
        """The exponent for the best grating."""
        net = hv.spec("rust2006", pixels=False, **settings | change).build()
        return float(np.log(net.run(0.16 * np.eye(12)[:1, :, None, None])["MT"].max()))

    for panel, (name, change) in zip(panels, CHANGES.items(), strict=True):
        matched = change | {"gain": settings["gain"] * peak({}) / peak(change)}
        net = hv.spec("rust2006", size=29, **settings | matched).build()
        table = hv.lab.pattern_index(net, "MT", [cell], temporal_frequency=1 / 8, contrast=0.32)
        pattern[name], component[name] = lead(table, "pattern"), lead(table, "component")
        for kind in ("grating", "plaid"):
            curve = np.roll(table.details[kind][0], 6 - cell)
            panel.plot(range(-180, 180, 30), curve, "o-", ms=3, label=kind)
        panel.set_title(f"{name}\npattern index {table['index'].item():+.1f}", fontsize="medium")
        panel.set(xlabel="direction (deg)", xticks=[-120, 0, 120])
    panels[0].set(ylabel="response above a blank's")
    panels[-1].legend(frameon=False, fontsize="small", loc="lower center", ncols=2)
    whole, *lesions, narrow = CHANGES
    return [
        *(
            Finding(
                "Z for the pattern, less that for the components",
                paper=f"a pattern cell, which relies on {lesion.removeprefix('no ')}",
                ours=pattern[whole],
                control=(lesion, pattern[lesion]),
                least=1.28,
                why_not=why_not,
            )
            for lesion, why_not in zip(lesions, ("", WEAKER), strict=True)
        ),
        Finding(
            f"Z for the components, less that for the pattern, with {narrow}",
            paper="a component cell",
            ours=component[narrow],
            control=(whole, component[whole]),
            least=1.28,
        ),
    ]
