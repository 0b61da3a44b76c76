"""The ConvRNN, the ResNet of several states and BLT's gated forms."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import hvgraph as hv
from hvgraph.reproductions.agreement import activated
from tests.model.support import assert_close, pictures


def jittered(m):
    """A network with no weight so small or so plain that it hides an error, and its tensors."""
    net, rng = m.build(), np.random.default_rng(0)
    net = net.with_weights({k: w + rng.uniform(-0.1, 0.1, w.shape) for k, w in net.weights.items()})
    return net, {k: torch.tensor(w, dtype=torch.float64) for k, w in net.weights.items()}


def test_the_convrnn_follows_its_equations_at_every_tick():
    net, w = jittered(hv.spec("convrnn", size=32, width=1 / 16, classes=3))
    images = pictures(1, 3, (32, 32))
    sources = {5: [8], 6: [9, 7], 7: [10], 9: [10]}

    def conv(x, key):
        kernel = w[f"{key}.weight"]
        side, groups = kernel.shape[-1], x.shape[1] // kernel.shape[1]
        x = F.pad(x, [(side - 1) // 2, side // 2] * 2)
        return F.conv2d(x, kernel, w.get(f"{key}.bias"), groups=groups)

    def update(own, other, drive, area, name):
        def gate(x, key):
            return conv(conv(x, f"{area}.{key}_{name}_space"), f"{area}.{key}_{name}")

        kept = 0.9219 * (1 - gate(own, "keep").sigmoid()) * own
        return F.elu(kept + 0.7007 * (1 - gate(other, "admit").tanh()) * drive)

    def before(name):
        """Ticks stand in the place of the batch, so that each is predicted from the last."""
        return torch.tensor(rec[name][:-1], dtype=torch.float64)

    sim = net.start(record=["conv*", *(f"conv{n}:{s}" for n in range(4, 11) for s in "hc")])
    ticks = [sim.step(images) for _ in range(13)]
    rec = {name: np.concatenate([tick[name] for tick in ticks]) for name in ticks[0]}
    for n in range(4, 11):
        area, below = f"conv{n}", before(f"conv{n - 1}")
        x = F.elu(conv(below, f"conv{n - 1}->{area}.0"))
        x_h = conv(x, f"{area}.to_h") + (conv(below, f"skip{n}.mix") if n in (6, 9) else below)
        for source in sources.get(n, []):
            back = conv(before(f"conv{source}"), f"conv{source}->{area}.mix")
            x_h += F.interpolate(back, x.shape[2:], mode="bilinear")
        h, c = before(f"{area}:h"), before(f"{area}:c")
        h, c = update(h, c, x_h, area, "h"), update(c, h, conv(x, f"{area}.to_c"), area, "c")
        pools = n in (4, 6, 7, 10)
        assert_close(rec[f"{area}:c"][1:], c)
        assert_close(rec[area][1:], F.max_pool2d(h, 2, ceil_mode=True) if pools else h)


def test_states_of_a_folded_resnet_send_nothing_until_the_input_reaches_them():
    net, w = jittered(hv.spec("folded_resnet", states=3, blocks=4, channels=2, size=8))
    images = pictures(2, 3)

    def transition(h, source, target, tick):
        key = f"residual{source}" if source == target else f"h{source}->h{target}"
        x, kernel = activated(h, w, f"{key}.0", tick), w[f"{key}.1.weight"]
        if target < source:
            x = F.conv_transpose2d(x, kernel, stride=2, padding=1, output_padding=1)
        else:
            x = F.conv2d(x, kernel, stride=1 + target - source, padding=1)
        x = F.conv2d(activated(x, w, f"{key}.2", tick), w[f"{key}.3.weight"], padding=1)
        return x + h if source == target else x

    rec = net.run(images, record="h*")
    filled = {1: F.conv2d(torch.tensor(images).double(), w["retina->h1.0.weight"], padding=1)}
    for tick in range(1, 5):
        filled = {
            target: sum(transition(filled[s], s, target, tick) for s in near)
            for target in (1, 2, 3)
            if (near := [s for s in filled if abs(s - target) <= 1])
        }
        for state, expected in filled.items():
            assert_close(rec[f"h{state}"][:, tick], expected)


@pytest.mark.parametrize("lateral", ["lstm", "gru"])
def test_a_gated_cell_takes_the_place_of_blts_lateral_edge(lateral):
    m = hv.spec("blt", channels=(4, 4), size=8, lateral=lateral).without(kind="top_down")
    intact, cut = (
        each.build().run(pictures(), record="L2")["L2"] for each in (m, m.without(kind="lateral"))
    )
    assert "L1->L1" not in m.edges and not np.allclose(intact[:, -1], intact[:, 0])
    assert_close(cut[:, -1], intact[:, 0])


def test_blt_refuses_an_unknown_kind_of_lateral():
    with pytest.raises(hv.ModelError, match="'lstm' or 'gru', not 'rnn'"):
        hv.spec("blt", lateral="rnn")
