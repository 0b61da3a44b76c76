"""The motion models agree with their equations, worked out separately."""

import numpy as np
import pytest

import hvgraph as hv
from hvgraph.reproductions.simoncelli_heeger import FREQUENCY, REFERENCE
from tests.hosts.support import EXPORTERS
from tests.reference.harness import assert_close, random

# V1's and MT's tuning from 0 to 150 degrees. The authors' toolbox gives these within 0.002.
SIMONCELLI_HEEGER = {
    "gratings": [[1, 0.660, 0.178, 0.016, 0, 0], REFERENCE[0]],
    "plaids": [[0.182, 0.342, 0.498, 0.33, 0.09, 0.008], REFERENCE[1]],
}


def centre(values):
    return values[..., values.shape[-2] // 2, values.shape[-1] // 2]


def rightward_cells(kind, **options):
    """V1's and MT's of speed 1. The former is interpolated from the 28, by a spherical kernel."""
    net = hv.spec("simoncelli_heeger", size=37).build()
    shown = kind(frequency=FREQUENCY, temporal_frequency=FREQUENCY, duration=21, **options)
    rec = net.run(shown, record=["V1/complex", "MT"], at=slice(8, None))
    labels = net.labels("V1/complex")
    angle, speed = np.radians(labels["direction"]), np.array(labels["speed"])
    u = np.array([np.cos(angle), np.sin(angle), -speed]) / np.hypot(1, speed)
    weights = np.linalg.solve((u.T @ u) ** 6, (np.array([1, 0, -1]) @ u) ** 6 / 8)
    return np.array([centre(rec["V1/complex"]) @ weights, centre(rec["MT"])[..., 1]]).mean(-1)


@pytest.mark.parametrize("kind", SIMONCELLI_HEEGER)
def test_simoncelli_heeger_has_the_tuning_of_the_authors_toolbox(kind):
    ours = rightward_cells(getattr(hv.stimuli, kind), direction=np.arange(0, 180, 30), contrast=0.5)
    np.testing.assert_allclose(ours, SIMONCELLI_HEEGER[kind], atol=0.005)


def test_simoncelli_heeger_has_the_toolboxs_baseline_and_half_saturation():
    ours = rightward_cells(hv.stimuli.gratings, direction=0, contrast=[0, 0.05])
    np.testing.assert_allclose(ours, [[0, 0.5], [0.1, 0.55]], atol=0.005)


@pytest.mark.parametrize(
    ("name", "settings", "area", "frequency", "rate"),
    [
        ("simoncelli_heeger", {"size": 37}, "MT", 0.15, 0.15),
        ("motion_energy", {"size": 25, "directions": 12}, "MT", 1 / 8, 1 / 16),
        ("heeger1993", {"size": 25, "orientations": 6}, "V1/simple", 1 / 8, 1 / 10),
        ("rust2006", {"size": 29}, "MT", 1 / 4, 1 / 8),
        ("perrone_thiele", {"size": 29, "orientations": 6}, "MT", 1 / 8, 1 / 8),
    ],
)
def test_motion_at_60_degrees_drives_the_cell_so_labelled(name, settings, area, frequency, rate):
    net = hv.spec(name, **settings).build()
    shown = hv.stimuli.gratings(
        frequency=frequency, temporal_frequency=rate, direction=60, contrast=0.5, duration=60
    )
    best = centre(net.run(shown, record=area, at=slice(40, None))[area]).mean(1).argmax()
    assert net.labels(area)["direction"][best] == 60


@pytest.mark.parametrize("dt", [5, 10])
def test_opponent_energy_is_the_product_of_the_filters_transforms(dt):
    hertz, frequencies = 6, np.array([[0.08], [0.125], [0.2]])
    shown = hv.stimuli.gratings(
        frequency=frequencies.ravel(),
        direction=0,
        temporal_frequency=hertz * hv.Hz,
        duration=250 * hv.ms,
    )
    ours = centre(hv.spec("motion_energy", size=25, dt=dt).build().run(shown, at=-1)["MT"])[..., 0]
    stage = 1 / (1 + 2j * np.pi * hertz / 100)
    fast, slow = (stage ** (n + 1) - stage ** (n + 3) for n in (3, 5))
    space = (8 * frequencies) ** 5 * np.exp(2.5 * (1 - (8 * frequencies) ** 2))
    np.testing.assert_allclose(ours, space * (fast * np.conj(slow)).imag, rtol=0.02)


def test_heegers_feedback_settles_at_divisive_normalization():
    contrasts, index, sigma = np.array([0.1, 0.3, 1]), 0.3, 0.15
    shown = hv.stimuli.gratings(
        frequency=1 / 8, temporal_frequency=1 / 10, direction=0, contrast=contrasts, duration=200
    )
    net = hv.spec("heeger1993", size=39, index=index, sigma=sigma).build()
    rec = net.run(shown, record=["V1/simple", "V1/pool"], at=slice(190, None))
    expected = contrasts**2 / (sigma**2 + contrasts**2)
    np.testing.assert_allclose(centre(rec["V1/pool"]).mean((1, 2)), expected, rtol=0.01)
    best, null = centre(rec["V1/simple"]).mean(1)[:, [0, 16]].T
    np.testing.assert_allclose((best - null) / (best + null), 2 * index / (1 + index**2), atol=0.01)


def test_rusts_cascade_follows_its_equations_from_contrasts_or_from_pixels():
    contrasts = np.zeros(12)
    contrasts[[2, 10]] = 0.16
    apart = (30 * (np.arange(12) - np.arange(12)[:, None]) + 180) % 360 - 180
    tuning = np.exp(3 * np.cos(np.radians(apart)))
    squared = (tuning @ contrasts / tuning[0].sum()) ** 2
    untuned = squared / (squared.sum() + 0.2**2)
    near, far = (np.exp(-(a**2) / (2 * 50**2)) for a in (apart, 180 - abs(apart)))
    expected = np.exp(2 * (near - far) / near[0].sum() @ (1.05 * untuned / (untuned + 0.05)))
    given = hv.spec("rust2006", pixels=False).build().run(contrasts.reshape(1, 12, 1, 1))
    np.testing.assert_allclose(given["MT"].ravel(), expected, rtol=1e-4)
    plaid = hv.stimuli.plaids(
        frequency=1 / 4, temporal_frequency=1 / 8, direction=0, contrast=0.16, duration=8
    )
    seen = hv.spec("rust2006", size=29).build().run(plaid, at=-1)
    np.testing.assert_allclose(seen["MT"].ravel(), expected, rtol=0.01)


def test_perrone_and_thieles_ratio_of_transient_to_sustained_is_the_speed():
    shown = hv.stimuli.gratings(
        frequency=[0.1, 0.15], temporal_frequency=[0.08, 0.2], direction=0, duration=33
    )
    rec = hv.spec("perrone_thiele", size=29).build().run(shown, record=["V1/*", "MT"], at=-1)
    s, t, w = (rec[area][:, 0, 0, 0, 0] for area in ("V1/sustained", "V1/transient", "MT"))
    speeds = shown.labels["temporal_frequency"] / shown.labels["frequency"]
    np.testing.assert_allclose(t / s, speeds, rtol=0.03)
    expected = np.log(2 * t + s + 1) / (abs(np.log(2 * t) - np.log(s)) + 1.25)
    np.testing.assert_allclose(w, expected, rtol=0.01)


@pytest.mark.parametrize("export", EXPORTERS)
def test_opponent_energy_exports_for_a_movie(export):
    net, frames = hv.spec("motion_energy", size=20).build(), random(1, 8, 1, 20, 20)
    expected = net.run(hv.Movie(frames))["MT"]
    assert_close(export(net, {"retina": frames}, steps=8, movie=["retina"])["MT"], expected)


def test_the_pyramids_channels_are_labelled_by_the_direction_that_they_prefer():
    net = hv.spec("motion_pyramid", size=(32, 32), frequencies=[4], rates=[4]).build()
    moving = {"temporal_frequency": 4 * hv.Hz, "duration": 16}
    rec = net.run(hv.stimuli.gratings(frequency=1 / 8, direction=[45, 180, 270], **moving), at=-1)
    best = 1 + rec["V1/4"][:, 0, 1:, 0, 0].argmax(1)
    assert [rec.labels["V1/4"]["direction"][channel] for channel in best] == [45, 180, 270]
