"""Opponent energy signals a grating's drift at every moment, and is silent for flicker. It shares
two illusions with people. A pattern that steps one way and swaps black for white at each step seems
to move the other way (reverse phi). So does a square wave without its fundamental that jumps by a
quarter of its period. That period is twice the filters' wavelength, and steps come every 40 ms.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding

SIZE, TICKS, SETTLED, HOLD = 32, 100, 20, 4
STEPS = np.arange(TICKS)[:, None] // HOLD


def responses(net: hv.Network, shown: Any, cell: int) -> dict[str, np.ndarray]:
    """Each kind of cell as (time, x), along the middle row and clear of the borders."""
    rec = net.run(shown, record=["V1/*", "MT"], at=slice(SETTLED, None))
    rows = {area: values[0, :, :, SIZE // 2, 8:-8] for area, values in rec.items()}
    energies = rows["V1/complex"][:, [cell, (cell + 3) % 6]]
    return {
        "simple": rows["V1/simple"][:, 2 * cell] ** 2,
        "one way": energies[:, 0],
        "both ways": energies.sum(1),
        "opponent": rows["MT"][:, cell],
    }


def drift_and_flicker(net: hv.Network, rng: np.random.Generator, ax: Any) -> list[Finding]:
    cell = int(rng.integers(6))
    grating: Any = {"frequency": 1 / 8, "direction": 60 * cell, "phase": rng.uniform(0, 360)}
    grating |= {"temporal_frequency": 6.25 * hv.Hz, "duration": TICKS}
    drift, flicker = (
        responses(net, hv.stimuli.gratings(counterphase=standing, **grating), cell)
        for standing in (False, True)
    )

    times = 10 * np.arange(SETTLED, SETTLED + 40)
    ax.plot(times, drift["opponent"][:40, 8], label="opponent energy, drift")
    ax.plot(times, drift["simple"][:40, 8], "C0:", label="squared simple cell, drift")
    ax.plot(times, flicker["opponent"][:40, 8], "C1", label="opponent energy, flicker")
    ax.set(xlabel="time (ms)", ylabel="response", ylim=(-0.02, 0.32))
    ax.legend(frameon=False, fontsize="small", loc="upper left")

    def steadiness(kind: str) -> float:
        return drift[kind].min() / drift[kind].max()

    def flickering(kind: str) -> float:
        return np.abs(flicker[kind]).max() / drift[kind].mean()

    return [
        Finding(
            "least opponent energy for a drifting grating, over the most",
            paper="independent of phase",
            ours=steadiness("opponent"),
            control=("a squared simple cell", steadiness("simple")),
            least=0.95,
        ),
        Finding(
            "most opponent energy for a counterphase grating, over that for drift",
            paper="the two directions cancel",
            ours=flickering("opponent"),
            control=("one direction's energy", flickering("one way")),
            most=0.01,
        ),
    ]


def illusions(net: hv.Network, rng: np.random.Generator, panels: Any) -> list[Finding]:
    # Patterns as (time, x), which all step to the right.
    x = np.arange(SIZE)
    bars = rng.choice([-1, 1], 64).repeat(2)[x - 2 * STEPS]
    turns = 2 * np.pi * (x + 0.5 - 4 * STEPS + rng.integers(16)) / 16
    square = np.sign(np.sin(turns))
    patterns = {
        "phi": bars,
        "reverse phi": bars * (-1) ** STEPS,
        "square wave": square,
        "no fundamental": square - 2 * (square * np.sin(turns)).mean() * np.sin(turns),
    }
    rightward = {}
    for panel, (name, pattern) in zip(panels, patterns.items(), strict=True):
        seen = responses(net, hv.Movie(0.5 + 0.5 * pattern[:, None].repeat(SIZE, 1)), 0)
        rightward[name] = seen["opponent"].mean() / seen["both ways"].mean()
        panel.imshow(pattern[:40], cmap="gray", aspect="auto", extent=(0, SIZE, 400, 0))
        panel.set_title(f"{name}\nR − L: {rightward[name]:+.2f}", fontsize="small")
        panel.set(xlabel="x", xticks=[], yticks=[])
    panels[0].set(ylabel="time (ms)", yticks=[0, 200, 400])
    return [
        Finding(
            "(right - left) / (right + left) for bars that step right and change sign",
            paper="the motion reverses",
            ours=rightward["reverse phi"],
            control=("without the change", rightward["phi"]),
            most=-0.1,
        ),
        Finding(
            "the same for a square wave that lacks its fundamental",
            paper="the motion reverses",
            ours=rightward["no fundamental"],
            control=("the whole square wave", rightward["square wave"]),
            most=-0.1,
        ),
    ]


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    net = hv.spec("motion_energy", size=SIZE, directions=6).build()
    rng = np.random.default_rng(seed)
    course, *panels = figure.subplots(1, 5, width_ratios=[3, 1, 1, 1, 1])
    return [*drift_and_flicker(net, rng, course), *illusions(net, rng, panels)]
