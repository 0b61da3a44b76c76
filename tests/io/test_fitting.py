import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hvgraph.io.images import as_input
from hvgraph.ir.step import Inlet

SIDES = st.tuples(st.integers(1, 70), st.integers(1, 70))
LAYOUTS = [
    lambda x: x,
    lambda x: np.ascontiguousarray(x.transpose(1, 2, 0)).transpose(2, 0, 1),
    lambda x: x[:, ::-1, ::-1].copy()[:, ::-1, ::-1],
    lambda x: x / 255,
    lambda x: x.astype(np.uint16) * 257,
]


def fitted(pixels, size, fit):
    dims = (len(pixels), *size)
    return as_input(pixels, Inlet(dims, dims, True, 0.5, fit), np.dtype("float32"), "it", True)


@given(SIDES, SIDES, st.sampled_from([1, 3]), st.sampled_from(LAYOUTS))
def test_any_layout_is_stretched_as_pillow_stretches_it(old, new, channels, layout):
    pixels = np.random.default_rng(0).integers(256, size=(channels, *old), dtype=np.uint8)
    planes = (Image.fromarray(np.float32(plane / 255)) for plane in pixels)
    expected = [np.asarray(p.resize(new[::-1], Image.Resampling.BILINEAR)) for p in planes]
    np.testing.assert_allclose(fitted(layout(pixels), new, "stretch"), expected, atol=2e-6)


@given(SIDES, SIDES, st.integers(0, 255))
def test_a_uniform_picture_stays_exactly_uniform(old, new, gray):
    assert np.ptp(fitted(np.full((3, *old), gray, np.uint8), new, "crop")) == 0
