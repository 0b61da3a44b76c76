"""Digits are partly hidden under fragments of other digits. With lateral and top-down connections,
accuracy rises over ticks, and ends far above that of the same network without them (B). Loops also
widen receptive fields. Feedforward networks with as many weights, spent on larger filters (B-K) or
on more of them (B-F), come close: the paper's advantage over them appears for some seeds only.

The images have half the paper's side, and the network half its channels. Each network sees the
same 100,000 images once. The learning rates of BLT, B-K and B-F were chosen on another seed, and
the loops start at a tenth of their usual strength. The quick form trains BLT alone, on 8,000.
"""

from typing import Any

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.reproductions.panels import picture

SIZE, HEIGHT, JITTER, FRAGMENTS, SIDE, FINE = 16, 15, 2, 7, 4, 8
CHANNELS_AND_KERNEL = {"BLT": (16, 3), "B-K": (19, 5), "B-F": (32, 3), "B": (16, 3)}
LOOP_KINDS = "lateral", "top_down"
LOOP_WEIGHTS = "L1->L1.0.weight", "L2->L2.0.weight", "L2->L1.0.weight"


def glyphs() -> np.ndarray:
    """Black digits outlined in white, as (digit, y, x, 2): the light added and the share hidden."""
    side = SIZE + 2 * JITTER
    basic = ImageFont.Layout.BASIC  # After NEST, Graphviz lends Pillow a text shaper that fails.
    font = ImageFont.truetype(findfont("DejaVu Sans:bold"), FINE * HEIGHT, layout_engine=basic)
    pages = [Image.new("LA", (FINE * side, FINE * side)) for _ in range(10)]
    style: Any = {"anchor": "mm", "stroke_width": 5, "stroke_fill": (255, 255)}
    for digit, page in enumerate(pages):
        ImageDraw.Draw(page).text((FINE * side / 2,) * 2, str(digit), (0, 255), font, **style)
    return np.array(pages, np.float32).reshape(10, side, FINE, side, FINE, 2).mean((2, 4)) / 255


def debris(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    drawn, images = glyphs(), np.full((count, SIZE, SIZE), 0.5, np.float32)

    def squares(side: int, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        top, left = rng.integers(first, last + 1, (2, count, 1, 1))
        return top + np.arange(side)[:, None], left + np.arange(side)

    digits = rng.integers(10, size=(1 + FRAGMENTS, count, 1, 1))
    for layer, digit in enumerate(digits):
        side, margin = (SIDE, JITTER + SIZE // 4) if layer else (SIZE, 0)
        piece = drawn[digit, *squares(side, margin, SIZE + 2 * JITTER - margin - side)]
        place = np.arange(count)[:, None, None], *squares(side, 0, SIZE - side)
        images[place] = images[place] * (1 - piece[..., 1]) + piece[..., 0]
    return images[:, None], digits[0].ravel()


def ramp(done: float) -> float:
    """Starting at the full rate would leave the feedforward controls far weaker."""
    return min(done / 0.2, (1 - done) / 0.8)


def trained(name: str, images: np.ndarray, digits: np.ndarray, seed: int) -> hv.Network:
    channels, kernel = CHANNELS_AND_KERNEL[name]
    m = hv.spec("blt", channels=(channels, channels), kernel=kernel, size=SIZE)
    if name == "BLT":
        net, steps, rate = m.build(seed=seed), m.steps, 5e-3
        net = net.with_weights({key: 0.1 * net.weights[key] for key in LOOP_WEIGHTS})
    else:
        net = m.without(kind=LOOP_KINDS).build(seed=seed)
        steps, rate = 1, 1e-2
    options: Any = {"steps": steps, "at": None, "schedule": ramp, "clip": 1.0, "seed": seed}
    return hv.train(net, images, digits, rule=hv.rules.adam(rate=rate), **options).network


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    taught, held_out = (8_000, 500) if quick else (100_000, 10_000)
    shown, digits = debris(taught + held_out, np.random.default_rng(seed))
    images = (shown - shown[:taught].mean(0)) / shown[:taught].std()

    def error(net: hv.Network) -> np.ndarray:
        return (net.run(images[taught:])["logits"].argmax(-1) != digits[taught:, None]).mean(0)

    names = ["BLT"] if quick else CHANNELS_AND_KERNEL
    nets = {name: trained(name, images[:taught], digits[:taught], seed) for name in names}
    errors = {name: error(net) for name, net in nets.items()}
    cut = error(hv.lab.cut(nets["BLT"], kind=LOOP_KINDS))

    examples, course = figure.subplots(1, 2, width_ratios=(1.2, 1))
    grid = np.block([[*row] for row in shown[-18:].reshape(3, 6, SIZE, SIZE)])
    picture(examples, grid, "digits under debris")
    for name, net in nets.items():
        label = f"{name}, {sum(w.size for w in net.weights.values()):,} weights"
        course.plot(100 * errors[name], "o-" if name == "BLT" else "--", label=label)
    course.set(xlabel="tick", ylabel="held-out error (%)", xticks=range(4), ylim=0)
    course.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    rise = Finding(
        "accuracy at the last tick, less that at the first",
        paper="recurrent steps improve recognition",
        ours=errors["BLT"][0] - errors["BLT"][-1],
        control=("loops cut", cut[0] - cut[-1]),
        least=0.05,
    )
    if quick:
        return [rise]
    matched = min(errors["B-K"][-1], errors["B-F"][-1])
    advantage = Finding(
        "held-out error, over that of the better of B-K and B-F",
        paper="recurrent networks err less than matched feedforward ones",
        ours=errors["BLT"][-1] / matched,
        control=("trained without loops (B)", errors["B"][-1] / matched),
        most=0.9,
        why_not="At this size and length of training, the gap is within the spread over seeds.",
    )
    return [advantage, rise]
