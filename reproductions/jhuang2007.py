"""A linear classifier learns five actions from stick figures on the left of the frame, and votes
over the frames of new clips. From C1 it knows them only on that side, and from C2 on either.
Walking forward and backward have the same poses, so motion must tell them apart. The paper used
filmed people and reports about 92% on the KTH set; this tests only the tolerance to position.
"""

from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import grouped_bars

SIZE, HEIGHT, PERIOD, FRAMES = (64, 112), 40, 24, 12
ACTIONS = {
    "rightward": (0, "forward"),
    "right, backward": (0, "reversed"),
    "leftward": (180, "forward"),
    "left, backward": (180, "reversed"),
    "approaching": (90, "forward"),
}


def clips(each: int, side: int, rng: np.random.Generator) -> np.ndarray:
    """Every action on the left (-1) or the right (1), at random places, sizes and paces."""
    facing, order = (np.repeat(column, each) for column in zip(*ACTIONS.values(), strict=True))
    x, y, height, period, phase = rng.uniform(-1, 1, (5, len(order)))
    return (
        hv.stimuli.walker(period=PERIOD, duration=8 + FRAMES, sticks=True)
        .times(
            facing=facing,
            order=order,
            x=16 * side + 4 * x,
            y=6 * y,
            height=HEIGHT * (1 + 0.1 * height),
            period=PERIOD * (1 + 0.1 * period),
            phase=180 * phase,
        )
        .render(SIZE)
    )


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    trained, tested = (10, 2) if quick else (16, 16)
    movies = np.concatenate([clips(trained, -1, rng), *(clips(tested, s, rng) for s in (-1, 1))])
    labels, answers = (np.arange(len(ACTIONS)).repeat(each) for each in (trained, tested))
    imprint = hv.Movie(movies[: len(labels), :9])
    m = hv.spec(
        "jhuang2007",
        imprint=imprint,
        sides=(4, 8),
        count=50 if quick else 200,
        size=SIZE,
        seed=seed,
    )
    rec = m.build().run(hv.Movie(movies), record=["C1", "C2"], at=slice(8, None))

    scores = {}
    for area in rec:
        given, rest = np.split(rec[area].reshape(len(movies) * FRAMES, -1), [len(labels) * FRAMES])
        machine = make_pipeline(StandardScaler(with_std=area == "C2"), SVC(kernel="linear"))
        machine.fit(given, labels.repeat(FRAMES))
        frames = machine.predict(rest).reshape(2, -1, FRAMES)
        votes = (frames[..., None] == np.arange(len(ACTIONS))).sum(2).argmax(-1)
        scores[area] = (votes == answers).mean(1)

    shown, bars = figure.subplots(1, 2, width_ratios=(5, 2))
    examples = np.r_[movies[: len(labels) : trained], movies[-len(answers) :: tested]]
    traces = np.average(examples[:, -6:, 0], axis=1, weights=2.0 ** np.arange(6))
    shown.imshow(np.vstack([np.hstack([*traces[:5]]), np.hstack([*traces[-5:]])]), cmap="gray")
    shown.set_xticks(SIZE[1] * np.arange(0.5, 5), [name.replace(" ", "\n") for name in ACTIONS])
    shown.set_yticks(SIZE[0] * np.array([0.5, 1.5]), ["trained", "tested"])
    grouped_bars(bars, ["same side", "other side"], scores, 0.4)
    bars.axhline(1 / len(ACTIONS), color="gray", linestyle=":")
    bars.set(ylabel="accuracy on new clips", ylim=(0, 1.2), yticks=(0, 0.5, 1))
    bars.legend(frameon=False, ncols=2, loc="upper center")
    return [
        Finding(
            "accuracy of C2 on five actions, on the side that training never showed",
            paper="position-invariant; about 0.9 on filmed actions",
            ours=scores["C2"][1],
            control=("C1", scores["C1"][1]),
            least=0.9,
        )
    ]
