"""Each spec against a PyTorch model that shares no code with it."""

import huggingface_hub
import numpy as np
import pytest
import skimage.data
import torch
from safetensors.numpy import load_file
from torch.nn import functional as F

import hvgraph as hv
from benchmarks.peers import blt, cornet, hgru, hmax, resnet, vgg
from hvgraph.reproductions import c3d
from hvgraph.reproductions.agreement import activated, doubles, perturbed
from tests.model.support import assert_close, pictures

IMAGENET_CATS = range(281, 286)


@pytest.mark.parametrize(
    ("name", "size", "peer"),
    [
        ("resnet18", (45, 67), resnet.resnet18),
        ("resnet50", 40, resnet.resnet50),
        ("cornet_z", (45, 67), cornet.cornet_z),
        ("cornet_s", 36, cornet.cornet_s),
        pytest.param("vgg16", 224, vgg.vgg16, marks=pytest.mark.slow),
    ],
)
def test_a_feedforward_spec_agrees_with_its_peer(name, size, peer):
    net = perturbed(hv.spec(name, classes=10), size=size)
    x = pictures(2, 3, np.broadcast_to(size, 2))
    assert_close(net.run(x)["logits"][:, 0], peer(net.weights)(doubles(x)))


@pytest.mark.parametrize(
    ("name", "settings", "channels", "peer"),
    [
        ("cornet_rt", {"steps": 6}, 3, lambda w: cornet.CornetRT(w, 6, 40)),
        ("blt", {"steps": 5, "channels": (8, 12, 6)}, 1, lambda w: blt.BLT(w, 5)),
        ("hgru", {"steps": 4, "size": 7}, 1, hgru.HGRU),
    ],
)
def test_a_recurrent_spec_agrees_with_its_peer_at_every_tick(name, settings, channels, peer):
    net, x = perturbed(hv.spec(name, **settings), size=40), pictures(2, channels, (40, 40))
    expected = peer(net.weights).responses(doubles(x))
    rec = net.run(x, record=list(expected))
    for area, values in expected.items():
        assert_close(rec[area], values)
    assert_close(net.run(x, at=-1)["logits"], expected["logits"][:, -1:])


def test_hmax_agrees_with_its_peer_on_a_photograph(rng):
    prototypes = [0.1 * rng.random((5, 4, m, m)) for m in (4, 8, 12, 16)]
    x, peer = skimage.data.camera()[None, None, 60:210:2, 150:330:2] / 255, hmax.HMAX(prototypes)
    rec = hv.spec("hmax", prototypes=prototypes).build().run(x, record=["C1/*", "C2"])
    for values, expected in zip(
        rec.values(), [*peer.c1(doubles(x)), peer(doubles(x))], strict=True
    ):
        assert_close(values[:, 0], expected)


def test_the_folded_resnet_equals_the_unfolded_one():
    net, x = perturbed(hv.spec("folded_resnet", blocks=3, channels=6, size=8)), pictures(2, 3)
    w = {name: doubles(array) for name, array in net.weights.items()}

    def conv(h, key):
        return F.conv2d(h, w[f"{key}.weight"], padding=1)

    layers = [h := conv(doubles(x), "retina->h.0")]
    for depth in (1, 2, 3):
        inner = conv(activated(h, w, "residual.0", depth), "residual.1")
        layers.append(h := h + conv(activated(inner, w, "residual.2", depth), "residual.3"))
    pooled = activated(h, w, "h->logits.0", 3).mean((2, 3))
    logits = F.linear(pooled, w["h->logits.1.weight"], w["h->logits.1.bias"])
    rec = net.run(x, record=["h", "logits"])
    assert_close(rec["h"], torch.stack(layers, dim=1))
    assert_close(rec["logits"][:, -1], logits)


@pytest.mark.parametrize(
    ("name", "repository", "peer"),
    [
        ("resnet18", "timm/resnet18.tv_in1k", resnet.resnet18),
        pytest.param("resnet50", "timm/resnet50.a1_in1k", resnet.resnet50, marks=pytest.mark.slow),
        pytest.param("vgg16", "timm/vgg16.tv_in1k", vgg.vgg16, marks=pytest.mark.slow),
    ],
)
def test_real_weights_match_pytorch_and_see_a_cat(name, repository, peer):
    try:
        checkpoint = huggingface_hub.hf_hub_download(repository, "model.safetensors")
    except Exception as error:
        pytest.skip(f"cannot download {repository}: {error}")
    net, cat = hv.spec(name).build(weights=f"hf:{repository}"), skimage.data.chelsea()
    assert net.run(cat)["logits"].argmax() in IMAGENET_CATS
    x = cat[None, 38:262, 113:337].transpose(0, 3, 1, 2) / 255
    assert_close(net.run(x)["logits"][:, 0], peer(load_file(checkpoint))(doubles(x)))


def test_c3d_pads_a_clip_wherever_it_starts():
    net, clip = perturbed(hv.spec("c3d", width=2, size=32, classes=5)), pictures(16, 3, (32, 32))
    late = hv.Sequence([(hv.blank, 3), (hv.Movie(clip), 16)])
    logits = net.run(late, steps=49, at=-1, warmup=5)["logits"]
    assert_close(logits[0, 0], c3d.in_pytorch(net, clip)["logits"])
