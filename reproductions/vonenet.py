"""Measured with gratings, as a monkey's cells would be, the front end's cells divide into simple
and complex, favour horizontal and vertical, and spread over spatial frequency as those of De Valois
et al. (1982) do. A regular bank of Gabors does neither of the last two. The noise is Poisson-like.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.specs.vonenet import OCTAVES, ORIENTATIONS, PIXELS_A_DEGREE, SPIKES, SPONTANEOUS

CELLS = 256
BUSY = 3  # Spikes, above which rectifying the noise hardly narrows it.


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    size = 32 if quick else 56
    m = hv.spec("vonenet", size=size, cells=CELLS, seed=seed)
    bank = hv.gabors(size=25, frequency=list(2 ** np.arange(-0.75, 3, 0.5)) * hv.cpd, phases=2)
    gray = hv.MeanPool(over="channels")
    m.readout("regular", "retina", gray >> hv.Conv(bank, stride=4) >> hv.EnergyPool(over="phase"))
    net = m.build()
    cells, regular = (net, "V1", list(range(CELLS))), (net, "regular")

    ratios = hv.lab.modulation(net, "V1", list(range(8 if quick else CELLS)))
    simple, complex_ = (ratios["f1_f0"][ratios["area"] == f"V1/{a}"] for a in ("simple", "complex"))

    def preferred(experiment: Any, units: tuple[Any, ...], axis: str, **options: Any) -> np.ndarray:
        """From the curves, so that cells which peak at an end count too."""
        curves = experiment(*units, **options).details
        return curves[axis][curves["response"].argmax(1)]

    shown = 2 ** np.arange(-1.125, 3.3, 0.25) * hv.cpd
    angles, regular_angles = (
        (preferred(hv.lab.orientation_tuning, each, "orientation", orientations=20) + 22.5) % 180
        for each in (cells, regular)
    )
    octaves, regular_octaves = (
        np.log2(preferred(hv.lab.frequency_tuning, each, "frequency", frequencies=shown))
        for each in (cells, regular)
    )

    def misfit(measured: np.ndarray) -> float:
        edges, counts = OCTAVES
        below = (measured[:, None] < edges[1:-1]).mean(0)
        return float(np.abs(below - np.cumsum(counts)[:-1] / np.sum(counts)).max())

    grating = hv.stimuli.gratings(frequency=3 * hv.cpd, orientation=90).render(
        size, degrees=size / PIXELS_A_DEGREE
    )
    trials = np.tile(grating, (100, 3, 1, 1))
    noisy, quiet = (
        SPIKES * each["output"] + SPONTANEOUS
        for each in (
            net.run(trials, record="output", seed=seed),
            net.run(trials[:2], record="output", noise=False),
        )
    )

    def fano(counts: np.ndarray) -> float:
        return float(np.median((counts.var(0, ddof=1) / counts.mean(0))[quiet[0] > BUSY]))

    phase, turned, spaced, noise = figure.subplots(1, 4)
    phase.hist([simple, complex_], np.arange(0, 2.1, 0.1), label=["simple", "complex"])
    phase.set(xlabel="F1/F0", ylabel="cells")
    phase.legend(fontsize="small", loc="center")
    for ax, values, (edges, counts) in (
        (turned, angles - 22.5, ORIENTATIONS),
        (spaced, octaves.clip(-1, 3), OCTAVES),
    ):
        ax.hist(values, edges, label="measured")
        ax.stairs(np.multiply(counts, len(values) / np.sum(counts)), edges, label="macaque", lw=2)
    turned.set(xlabel="orientation (deg)", xticks=[0, 45, 90, 135])
    spaced.set(xlabel="log2 of cycles/deg")
    turned.legend(fontsize="small", loc="lower center")
    noise.plot(noisy.mean(0).ravel()[::11], noisy.var(0).ravel()[::11], ".", markersize=1)
    noise.axline((0, 0), slope=1, color="C1")
    noise.set(xlabel="mean count", ylabel="variance")
    return [
        Finding(
            "median F1/F0 of simple cells",
            paper="above 1, and below 1 for complex cells",
            ours=np.median(simple),
            control=("complex cells", np.median(complex_)),
            least=1,
        ),
        Finding(
            "share of cells that prefer nearly horizontal or vertical",
            paper="0.58, from which a sample of 512 strays by 0.02",
            ours=np.mean(angles % 90 < 45),
            control=("a regular bank", np.mean(regular_angles % 90 < 45)),
            least=0.52,
            most=0.64,
        ),
        Finding(
            "largest gap from the macaque's cumulative distribution of best frequency",
            paper="they match",
            ours=misfit(octaves),
            control=("a regular bank", misfit(regular_octaves)),
            most=0.1,
        ),
        Finding(
            "variance over mean of well-driven cells' counts",
            paper="1",
            ours=fano(noisy),
            control=("without noise", fano(quiet)),
            least=0.9,
            most=1.1,
        ),
    ]
