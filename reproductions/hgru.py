"""Trained from scratch, one layer with horizontal connections tells whether two markers lie on the
same dashed path. With one tick it sees 15 pixels of a path of 21, and mostly fails. The change that
a marker makes to the activity spreads with each tick, most strongly along its own path, although it
also spills to the sides.

This is far smaller than the paper's experiment: 32 pixels, paths of 6 dashes, 2 distractors, 15
channels at every second pixel, a 5x5 lateral filter and 6 ticks. Both networks learn from the same
images, with shorter paths first and decay on the lateral weights, which are our additions. The
quick form takes one training step, and checks only that the reach grows, which needs no learning.
"""

from typing import Any

import numpy as np
from scipy import ndimage

import hvgraph as hv
from hvgraph.lab import Finding

SIZE, STRIDE, TICKS, DASHES = 32, 2, 6, 6
LOOK = {"distractors": 2, "spacing": 3.5, "length": 3, "width": 1, "diameter": 3}
# The dashes in a path, the exemplars, the epochs and the schedule.
LESSONS = [*((dashes, 1000, 1, "constant") for dashes in (2, 3, 4, 5)), (DASHES, 1500, 2, "linear")]
MIDDLE = range(9, 13)  # pixels from a marker to the middle of its path


def drawn(count: int, dashes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    stimuli = hv.stimuli.pathfinder(count, dashes=dashes, seed=seed, **LOOK)
    return stimuli.render(SIZE), stimuli.labels["connected"]


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    def model(steps: int) -> hv.Model:
        return hv.spec("hgru", steps=steps, size=5, orientations=7, stride=STRIDE)

    nets = [model(steps).build(size=SIZE, seed=seed) for steps in (TICKS, 1)]
    untrained = nets[0]
    rule = {"*": hv.rules.adam(rate=5e-3), "V1.W.weight": hv.rules.adam(rate=5e-3, decay=0.3)}
    for dashes, count, epochs, schedule in [(2, 4, 1, "constant")] if quick else LESSONS:
        images, connected = drawn(count, dashes, 10 * seed + dashes)
        turned = np.concatenate([np.rot90(images, turn, (2, 3)) for turn in range(4)])
        how: dict[str, Any] = {
            "epochs": epochs,
            "schedule": schedule,
            "clip": 1,
            "flip": True,
            "seed": seed,
        }
        nets = [
            hv.train(net, turned, np.tile(connected, 4), rule=rule, progress=False, **how).network
            for net in nets
        ]
    tests, connected = drawn(10 if quick else 500, DASHES, 10 * seed)
    accuracy = [hv.Trainer(net).evaluate(tests, connected)["accuracy"] for net in nets]

    # A pair differs only in where the second marker is, so its minimum has no second marker.
    marked = tests[connected]
    unmarked = np.minimum(marked, tests[~connected])
    markers = np.array([ndimage.center_of_mass(disc) for disc in (marked - unmarked)[:, 0]])
    distance = np.linalg.norm(untrained.positions("V1") - markers[:, None, None], axis=-1)
    pieces = np.array([ndimage.label(image > 0.2, np.ones((3, 3)))[0] for image in marked[:, 0]])
    own = pieces[np.arange(len(pieces)), *markers.round().astype(int).T][:, None, None]
    pieces = pieces[:, ::STRIDE, ::STRIDE]

    def effect(net: hv.Network) -> np.ndarray:
        """The change that the second marker makes, as (tick, image, y, x)."""
        first, second = (net.run(x, record="V1")["V1"] for x in (marked, unmarked))
        return np.linalg.norm(first - second, axis=2).swapaxes(0, 1)

    def reach(change: np.ndarray) -> np.ndarray:
        """At each tick, how far the change exceeds a thousandth of its peak, on average."""
        felt = change > 1e-3 * change.max((2, 3), keepdims=True)
        return (felt * distance).max((2, 3)).mean(1)

    def midway(change: np.ndarray) -> np.ndarray:
        """At each tick, on the marker's path and on other dashes that are as far from it."""
        places = pieces == own, (pieces != own) & (pieces > 0)
        rings = [distance.astype(int) == radius for radius in MIDDLE]
        return np.mean([[change[:, ring & on].mean(1) for on in places] for ring in rings], 0)

    cut = model(TICKS).without(kind="lateral").build(size=SIZE, weights=nets[0].weights)
    spread, before, alone = effect(nets[0]), effect(untrained), effect(cut)

    left, right = figure.subfigures(1, 2, width_ratios=(5, 2))
    grid = left.subplots(3, 1 + TICKS, subplot_kw={"xticks": [], "yticks": []})
    for row, (shown, *maps) in enumerate(grid):
        shown.imshow(marked[row, 0], cmap="gray")
        shown.plot(*markers[row, ::-1], "o", color="C1", markersize=5)
        for axes, energy in zip(maps, spread[:, row] ** 2, strict=True):
            axes.imshow(energy, cmap="magma", vmin=0, extent=(-1, SIZE - 1, SIZE - 1, -1))
            axes.contour(marked[row, 0], [0.3], colors="cyan", linewidths=0.3)
            axes.set(xlim=(-1, SIZE - 1), ylim=(SIZE - 1, -1))
    for axes, title in zip(grid[0], ["image", *(f"tick {t}" for t in range(TICKS))], strict=True):
        axes.set_title(title, fontsize="small")
    left.supxlabel("squared change by the orange marker, each map to its peak", fontsize="small")
    axes = right.subplots()
    axes.plot(midway(spread).T, "o-", label=["its own path", "other dashes"])
    axes.set(xlabel="tick", ylabel="change 9 to 13 pixels away")
    axes.legend(frameon=False, fontsize="small")

    grows = Finding(
        "reach of a marker's effect at the last tick, over that at the first",
        paper="horizontal connections spread activity over time",
        ours=reach(spread)[-1] / reach(spread)[0],
        control=("lateral state cut", reach(alone)[-1] / reach(alone)[0]),
        least=1.25,
    )
    if quick:
        return [grows]
    return [
        Finding(
            "accuracy on 1,000 held-out images",
            paper="nearly perfect, and worse with fewer ticks",
            ours=accuracy[0],
            control=("one tick", accuracy[1]),
            least=0.9,
        ),
        grows,
        Finding(
            "a marker's effect midway along its path, over that on other dashes as far away",
            paper="activity spreads along the marked path",
            ours=np.divide(*midway(spread).sum(1)),
            control=("untrained", np.divide(*midway(before).sum(1))),
            least=1.2,
        ),
    ]
