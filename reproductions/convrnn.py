"""With its cells' memory and its feedback cut, the ConvRNN is a static network that fills up one
layer a tick: from 90 ms on, its output is that of the same filters with no time at all. Intact, it
keeps changing after that. Its top layer also holds a trace of a photograph after gray has come
through. The weights are random, so this checks how the model unrolls in time. The paper's results
on ImageNet and on neural responses need training, and are not tested.
"""

from typing import Any

import numpy as np
from skimage import data

import hvgraph as hv
from hvgraph.lab import Finding
from hvgraph.specs.convrnn import ADMIT, FIRST_CELL, POOLED, WIDTHS

SHOWN, STEPS, FILLED = 12, 26, len(WIDTHS) - 1


def static(net: hv.Network, size: int) -> hv.Network:
    """A residual network with no delay or state. The gates' biases are zero, so each is `ADMIT`."""

    def conv(name: str, stride: int = 1) -> hv.Block:
        return hv.Conv(net.weights[f"{name}.weight"], stride=stride)

    m = hv.Model()
    m.input(below := "retina", channels=3, size=size)
    for layer in range(1, len(WIDTHS) + 1):
        name, gated = f"conv{layer}", layer >= FIRST_CELL
        path = conv(f"{below}->{name}.0", 2 if layer == 1 else 1) >> hv.elu
        cell = ADMIT * hv.identity >> hv.elu if gated else hv.identity
        m.area(name, cell >> hv.MaxPool(2, padding="same") if layer in POOLED else cell)
        m.feedforward(below, name, path >> conv(f"{name}.to_h") if gated else path)
        if gated:
            widens = f"skip{layer}.mix.weight" in net.weights
            m.feedforward(
                below, name, conv(f"skip{layer}.mix") if widens else None, name=f"skip{layer}"
            )
        below = name
    return m.build()


def run(seed: int, quick: bool, figure: Any) -> list[Finding]:
    size, width = (32, 1 / 16) if quick else (128, 1 / 4)
    top, left = np.random.default_rng(seed).integers(150, size=2)
    image = data.chelsea()[top:, left:][:size, :size].transpose(2, 0, 1)[None] / np.float32(255)
    m = hv.spec("convrnn", size=size, width=width, classes=10)
    net = m.build(seed=seed)
    cut = m.without(kind=["lateral", "top_down"]).build(seed=seed)
    expected = static(net, size).run(image)["conv10"][0, 0]

    # Three stimuli: the photograph throughout, the photograph and then gray, and gray throughout.
    frames = np.full((STEPS, 3, *image.shape[1:]), 0.5, np.float32)
    frames[:, 0], frames[:SHOWN, 1] = image, image
    movies, gap, trace = hv.Movie(frames.swapaxes(0, 1)), {}, {}
    for name, each in (("intact", net), ("recurrence cut", cut)):
        held, flashed, gray = each.run(movies, record="conv10")["conv10"]
        gap[name] = np.abs(held - expected).max((1, 2, 3)) / np.abs(expected).max()
        evoked = np.abs(flashed - gray).mean((1, 2, 3))
        trace[name] = evoked / evoked.max()

    settling, lasting = figure.subplots(1, 2)
    for name in gap:
        settling.plot(10 * np.arange(STEPS), gap[name], ".-", label=name)
        lasting.plot(10 * np.arange(STEPS), trace[name], ".-")
    settling.set(xlabel="time (ms)", ylabel="conv10 less the static network")
    settling.set_yscale("symlog", linthresh=1e-6)
    settling.legend(frameon=False, fontsize="small")
    lasting.axvspan(0, 10 * SHOWN, color="0.92")
    lasting.set(xlabel="time (ms); shaded: photograph on", ylabel="conv10, relative to gray")
    return [
        Finding(
            "with recurrence cut, the largest relative gap to the static network from 90 ms on",
            paper="the ConvRNN extends a feedforward network",
            ours=gap["recurrence cut"][FILLED:].max(),
            control=("intact", gap["intact"][FILLED:].max()),
            most=1e-4,
        ),
        Finding(
            "share of the peak response that is left 20 ms after gray reaches the top layer",
            paper="the cells carry state over time",
            ours=trace["intact"][SHOWN + FILLED + 2],
            control=("recurrence cut", trace["recurrence cut"][SHOWN + FILLED + 2]),
            least=0.1,
        ),
    ]
