"""Five digits lie among stray strokes. A top-down cue for one of them makes the network point to
it, and priming a place makes the same network name the digit there. With the top-down edges cut,
it settles on the busiest place whatever is asked. A place is primed exactly at a digit's centre.
"""

import itertools
from typing import Any

import numpy as np
from skimage.draw import line_aa

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.characters import DIGITS, STROKES
from hvgraph.reproductions.panels import grouped_bars, picture

SIZE, CLUTTER, NEAR = 96, 20, 4


def stroke(image: np.ndarray, points: np.ndarray) -> None:
    corners = np.c_[points.real, points.imag].round().astype(int).clip(1, len(image) - 2)
    for start, end in itertools.pairwise(corners):
        y, x, ink = line_aa(*start, *end)
        image[y, x] = np.maximum(image[y, x], ink)


def write(image: np.ndarray, digit: int, centre: complex, rng: np.random.Generator) -> None:
    """About 20 pixels tall, scaled by up to a tenth, turned by up to 10 degrees, and shaky."""
    points = 2 * (np.array(STROKES[digit]) @ [1, 1j] - (5 + 3j))
    pose = rng.uniform(0.9, 1.1) * np.exp(1j * np.radians(rng.uniform(-10, 10)))
    stroke(image, centre + pose * points + rng.normal(0, 0.4, (len(points), 2)) @ [1, 1j])


def scene(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The image, and each digit's row and column."""
    image = np.zeros((SIZE, SIZE), np.float32)
    cells = np.array([*np.ndindex(3, 3)])[rng.permutation(9)[: len(DIGITS)]]
    centres = 18 + 30 * cells + rng.integers(-3, 4, cells.shape)
    for digit, centre in enumerate(centres):
        write(image, digit, centre @ [1, 1j], rng)
    for start in rng.uniform(0, SIZE, (CLUTTER, 2)) @ [1, 1j]:
        stroke(image, start + np.cumsum(7 * np.exp(2j * np.pi * rng.random(3))))
    return image, centres


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    rng = np.random.default_rng(seed)
    examples = np.zeros((len(DIGITS), 40, 1, 32, 32), np.float32)
    for digit, example in np.ndindex(examples.shape[:2]):
        write(examples[digit, example, 0], digit, 16.5 + 16.5j, rng)
    scenes = [scene(rng) for _ in range(8 if quick else 100)]
    images = np.repeat([image[None] for image, _ in scenes], len(DIGITS), axis=0)
    centres, asked = np.concatenate([each for _, each in scenes]), np.tile(DIGITS, len(scenes))
    places = np.zeros((len(images), SIZE, SIZE), np.float32)
    places[np.arange(len(images)), *centres.T] = 1

    m = hv.spec("amit_mascaro", size=SIZE, examples=examples)
    pointed, found, named = {}, {}, {}
    for name, each in (("intact", m), ("top-down cut", m.without(kind="top_down"))):
        net = each.build()
        maps = net.run({"retina": images, "cue": np.eye(len(DIGITS))[asked]}, record="location")
        winners = maps["location"].reshape(len(images), -1).argmax(1)
        pointed[name] = net.positions("pairs").reshape(-1, 2)[winners]
        found[name] = np.mean(np.hypot(*(pointed[name] - centres).T) <= NEAR)
        votes = net.run({"retina": images, "place": places})["votes"][:, -1]
        named[name] = np.mean(votes.argmax(1) == asked)

    *shown, bars = figure.subplots(1, 3)
    for index, axes in enumerate(shown):
        picture(axes, scenes[index][0], "where each cue points")
        for digit, (y, x) in enumerate(pointed["intact"][5 * index : 5 * index + 5]):
            axes.plot(x, y, "s", markersize=34, fillstyle="none", color="C1")
            axes.text(x + 10, y - 6, digit, color="C1", weight="bold")
    heights = {name: (found[name], named[name]) for name in found}
    grouped_bars(bars, ["found", "named"], heights, 0.3)
    bars.set(ylabel="share correct", ylim=(0, 1.35), yticks=[0, 0.5, 1])
    bars.legend(frameon=False, loc="upper left")
    return [
        Finding(
            measure,
            paper=paper,
            ours=shares["intact"],
            control=("top-down edges cut", shares["top-down cut"]),
            least=0.8,
        )
        for measure, paper, shares in (
            (
                f"share of cued digits found to within {NEAR} pixels",
                "a primed class is detected",
                found,
            ),
            ("share of digits named at a primed place", "a primed place is classified", named),
        )
    ]
