"""The model learns one cycle of a stick walker, and sees others of slightly different size, pace
and place. Forward, each snapshot cell prepares the next, and a wave of activity drives the pattern
cell. The same frames reversed or shuffled raise no wave. With symmetric lateral edges reversal
makes no difference, and with none shuffling costs far less. The lateral kernel was tuned on other
walkers of this kind. The paper's transfer from whole figures to point lights does not reproduce:
neither stream answers them.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import grouped_bars

PERIOD, HEIGHT, ORDERS = 42, 56, ["forward", "reversed", "shuffled"]
LATERAL = "form_snapshots->form_snapshots.0.weight"


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    count = 2 if quick else 12
    period, height, x, phase = np.random.default_rng(seed).uniform(-1, 1, (4, count))
    walkers = hv.stimuli.walker(period=PERIOD, duration=2 * PERIOD, sticks=True, seed=seed).times(
        period=PERIOD * (1 + 0.05 * period),
        height=HEIGHT * (1 + 0.03 * height),
        x=3 * x,
        phase=180 * phase,
    )
    m, movies = hv.spec("giese_poggio"), walkers.times(order=ORDERS).render(64)
    net = m.build()
    nets = {
        "intact": net,
        "symmetric": net.with_weights(
            {LATERAL: (net.weights[LATERAL] + net.weights[LATERAL].T) / 2}
        ),
        "cut": m.without(kind="lateral").build(),
    }
    record = ["form_snapshots", "form_pattern"]
    recs = {name: each.run(hv.Movie(movies), record=record) for name, each in nets.items()}

    def means(response: np.ndarray) -> np.ndarray:
        """For each condition, over the walkers and their second cycle."""
        return response[:, PERIOD:].mean((1, 2)).reshape(count, -1).mean(0)

    form = {name: means(rec["form_pattern"]) for name, rec in recs.items()}
    lights = walkers.times(sticks=[False]).render(64)
    both = np.stack([movies[::3], lights], 1).reshape(-1, *lights.shape[1:])
    patterns = net.run(hv.Movie(both), record=["form_pattern", "motion_pattern"])
    kept = {area: means(response)[1] / means(response)[0] for area, response in patterns.items()}

    *rasters, bars = figure.subplots(1, 4, width_ratios=(2, 2, 2, 3))
    snapshots = recs["intact"]["form_snapshots"][:3]
    for axes, order, activity in zip(rasters, ORDERS, snapshots, strict=True):
        extent = (0, 2 * PERIOD * 0.03, -0.5, 20.5)
        axes.imshow(activity.T, "magma", vmax=snapshots.max(), origin="lower", extent=extent)
        axes.set(title=order, xlabel="time (s)", aspect="auto", yticks=[])
    rasters[0].set(ylabel="snapshot cell, form stream", yticks=(0, 10, 20))
    grouped_bars(bars, form, dict(zip(ORDERS, np.transpose([*form.values()]), strict=True)), 0.27)
    bars.set(xlabel="lateral edges", ylabel="pattern cell", ylim=(0, 1.4 * form["intact"][0]))
    bars.legend(frameon=False, fontsize="small")
    return [
        Finding(
            "form stream's response to a walker, over that to its reversed frames",
            paper="reversal reduces it strongly",
            ours=form["intact"][0] / form["intact"][1],
            control=("symmetric lateral edges", form["symmetric"][0] / form["symmetric"][1]),
            least=2,
        ),
        Finding(
            "form stream's response to a walker, over that to its shuffled frames",
            paper="shuffling reduces it strongly",
            ours=form["intact"][0] / form["intact"][2],
            control=("no lateral edges", form["cut"][0] / form["cut"][2]),
            least=2,
        ),
        Finding(
            "motion stream's response to point lights, over that to the stick figure",
            paper="it generalizes, and the form stream does not",
            ours=kept["motion_pattern"],
            control=("the form stream", kept["form_pattern"]),
            least=0.5,
            further=True,
            why_not="The flow estimated from lights has a cosine of only about 0.7 with the "
            "snapshots learned from whole limbs.",
        ),
    ]
