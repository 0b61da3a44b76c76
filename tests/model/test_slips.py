"""Natural ways to write something, which must either mean it or be refused."""

import numpy as np
import pytest

import hvgraph as hv
from tests.model.support import assert_close, flat, pictures, refused, single


def test_a_dense_lateral_edge_on_a_map_must_be_reshaped():
    m = single(size=4, steps=2)
    m.lateral("V1", "V1", hv.Dense(16))
    with refused("x.reshape(1, 4, 4)", at="hv.Dense(16)"):
        m.build()


def test_labels_on_which_edges_disagree_are_dropped():
    m = single(projection=hv.Conv(hv.gabors(7, orientations=(0, 90))), size=8)
    m.feedforward("retina", "V1", hv.Conv(hv.gabors(7, orientations=[90, 0] * hv.deg)), name="b")
    assert set(m.build().labels("V1")) == {"frequency", "phase"}


def test_the_stages_of_a_method_share_the_blocks_that_the_slope_makes():
    @hv.cell
    def linear(c, x):
        v = c.state("v", like=x, init=1.0)
        return c.integrate(v, lambda v: hv.Conv(1, size=1)(v), tau=10, method="rk4")

    net = single(linear).build(weights={"V1.0.weight": np.full((1, 1, 1, 1), -2.0)})
    rec = net.run(flat(0), steps=1, allow_unreached=True)
    assert rec["V1"].item() == pytest.approx(np.exp(-0.2), rel=1e-5)


def test_blocks_can_be_scaled_and_negated():
    images = pictures()
    assert_close(single(-(2 * hv.square), size=8).build().run(images)["V1"][:, 0], -2 * images**2)


def test_comparisons_combine_with_and_or_and_not():
    net = single(lambda x: ((x > 0) & (x < 2)) + 10 * ((x < 0) | ~(x < 2))).build()
    assert net.run(flat(-1, 0, 1, 2))["V1"].ravel().tolist() == [10, 0, 1, 10]


@pytest.mark.parametrize("settings", [{"blank": 128}, {"mean": 117, "std": 57}])
def test_preprocessing_on_a_scale_of_255_is_refused(settings):
    with refused("Divide by 255", at="hv.Model()"):
        hv.Model().input("retina", size=8, **settings)


def test_a_gray_movie_may_leave_out_its_channel():
    frames = pictures(count=3)
    assert_close(single(size=8).build().run(hv.Movie(frames[:, 0]))["V1"][0], frames)


def test_a_flat_prediction_of_a_map_must_be_reshaped():
    m = single(lambda x: x - hv.Dense(16)(x), size=4)
    with refused("x.reshape(1, 4, 4)", at="hv.Dense(16)(x)"):
        m.build()


def test_bins_and_times_reach_back_into_the_warm_up():
    net = single(dt=10 * hv.ms, steps=2).build()
    binned = net.run(flat(1), warmup=2, bins=[(-20, 0), (-10, 10)] * hv.ms)
    assert binned["V1"].ravel().tolist() == [0.5, 0.75] and binned.times.tolist() == [-20, -10]
    assert net.run(flat(1), warmup=2, at=[-10 * hv.ms, -1])["V1"].ravel().tolist() == [0.5, 1]


def test_a_delay_that_has_lost_its_unit_is_refused():
    m = hv.Model(dt=10 * hv.ms, steps=8)
    with refused("is 20 ticks, and a run has 8", "20 * hv.ms"):
        m.lateral(m.area("V1"), "V1", delay=20)
    assert m.lateral("V1", "V1", delay=200 * hv.ms).delay == 20


def test_a_model_says_what_only_its_network_does():
    with pytest.raises(AttributeError, match="build"):
        hv.Model().run("photo.png")


def test_blocks_that_read_one_signal_add_and_subtract():
    net, x = single(hv.square - 0.5 * hv.identity + hv.relu).build(), np.array([-1.0, 2.0])
    assert_close(net.run(flat(*x))["V1"].ravel(), x**2 - 0.5 * x + np.maximum(x, 0))

    @hv.cell
    def gated(c, drive, gate):
        return drive * gate

    m = single(1 - ((lambda v: 2 * v) + gated()))
    m.feedforward("retina", "V1", into="gate", name="gate")
    assert_close(m.build().run(flat(*x))["V1"].ravel(), 1 - 2 * x - x * x)
