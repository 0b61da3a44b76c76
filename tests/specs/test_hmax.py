import socket

import numpy as np
import pytest
import skimage.data

import hvgraph as hv
from tests.model.support import assert_close, refused

PHOTOGRAPH = skimage.data.camera()[::4, ::4] / 255


@pytest.fixture(scope="module")
def hmax():
    return hv.spec("hmax", imprint=[PHOTOGRAPH], count=4, tuning="distance").build()


def test_s1_lies_between_zero_and_one_and_ignores_gain(hmax):
    rec = hmax.run([PHOTOGRAPH, 0.1 * PHOTOGRAPH, 0 * PHOTOGRAPH], record="S1/*")
    assert list(rec) == [f"S1/{size}" for size in range(7, 39, 2)]
    for bright, dim, black in rec.values():
        assert bright.min() >= 0 and 0.1 < bright.max() <= 1
        assert_close(dim, bright)
        assert not black.any()


def test_imprinted_prototypes_are_found_in_their_source_and_not_elsewhere(hmax):
    source, other = hmax.run([PHOTOGRAPH, skimage.data.coins()[:128, :128]])["C2"][:, 0]
    assert source.shape == (4 * 4,)
    assert source.max() < 1e-4 * other.max()


def test_gaussian_tuning_is_the_default_and_falls_with_distance(hmax):
    gaussian = hv.spec("hmax", imprint=[PHOTOGRAPH], count=4).build()
    assert_close(gaussian.run(PHOTOGRAPH.T)["C2"], np.exp(-(hmax.run(PHOTOGRAPH.T)["C2"] ** 2)))


def test_hmax_takes_any_size_and_a_mixture_of_them(hmax):
    images = [PHOTOGRAPH[:51, :77], PHOTOGRAPH[:9, :5], PHOTOGRAPH, PHOTOGRAPH[-51:, -77:]]
    assert_close(hmax.run(images)["C2"], [hmax.run(image)["C2"][0] for image in images])


def test_the_default_hmax_needs_no_download_and_tells_photographs_apart(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a download was tried"))
    x = [PHOTOGRAPH, np.roll(PHOTOGRAPH, 5, axis=1), skimage.data.coins()[:128, :128]]
    original, shifted, other = hv.spec("hmax").build().run(x)["C2"][:, 0]
    assert original.shape == (1000,) and 0 < original.min() < original.max() <= 1
    assert np.linalg.norm(shifted - original) < 0.5 * np.linalg.norm(other - original)


def test_hmax_refuses_too_small_a_source_and_an_unknown_tuning():
    with refused("too small", error=hv.InputError):
        hv.spec("hmax", imprint=[PHOTOGRAPH[:40, :40]], count=1)
    with refused("tuning", "gaussian", "distance"):
        hv.spec("hmax", tuning="cosine")
