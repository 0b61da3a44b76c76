"""Two aligned bars induce a boundary across the gap between them, which is absent without the
bipole cells' feedback. Nothing grows from the end of a lone bar, unless the threshold is lowered so
that one lobe can fire a bipole cell. The seed sets the bars' orientation and the gap, and the
figure outlines the bars.
"""

from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

SIZE, LENGTH = 96, 26


def completion(
    area: str,
    net: hv.Network,
    cut: tuple[str, hv.Network],
    one_sided: tuple[str, hv.Network],
    seed: int,
    axes: Any,
) -> list[Finding]:
    """The two controls should fail to complete, and fail to stop. It draws into two `axes`."""
    turn, gap = np.random.default_rng(seed).uniform((0, 18), (180, 22))
    middle = (gap + LENGTH) / 2 * np.exp(1j * np.radians(turn))
    bar = hv.stimuli.bars(width=2, length=LENGTH, orientation=turn)
    right, left = (bar.times(x=[z.real], y=[z.imag]).render(SIZE) for z in (middle, -middle))
    shown = np.concatenate([np.maximum(left, right), right])
    rows, columns = np.moveaxis(net.positions(area) - (SIZE - 1) / 2, -1, 0)
    places = columns - 1j * rows

    def settled(each: hv.Network) -> np.ndarray:
        return each.run(shown, record=area, at=-1)[area][:, 0].max(1)

    def share(activity: np.ndarray, place: complex) -> float:
        there, on_bar = (activity[abs(places - z) < 3].max() for z in (place, middle))
        return float(there / on_bar)

    both, lone = settled(net)
    panels = zip(axes, shown[:, 0], (both, lone), ("two bars", "one bar"), strict=True)
    extent = 0, SIZE, SIZE, 0
    for ax, image, activity, title in panels:
        picture(ax, activity, f"{area}: {title}", cmap="magma", vmax=both.max(), extent=extent)
        ax.contour(*[np.arange(SIZE) + 0.5] * 2, image, [0.75], colors="c", linewidths=0.7)
    beyond = -middle * (gap / 2) / (gap + LENGTH)  # Three quarters of the way across the gap.
    return [
        Finding(
            "activity in the middle of the gap, over that on a bar",
            paper="boundaries complete inward",
            ours=share(both, 0),
            control=(cut[0], share(settled(cut[1])[0], 0)),
            least=0.25,
        ),
        Finding(
            "activity about 15 pixels beyond a lone bar, over that on it",
            paper="and never outward",
            ours=share(lone, beyond),
            control=(one_sided[0], share(settled(one_sided[1])[1], beyond)),
            most=0.01,
        ),
    ]


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    net = hv.spec("bipole", size=SIZE).build()
    cut = "feedback cut", hv.lab.cut(net, kind="top_down")
    one_sided = "threshold halved", hv.spec("bipole", size=SIZE, threshold=0.5).build()
    return completion("boundary", net, cut, one_sided, seed, figure.subplots(1, 2))
