import csv

import numpy as np
import pytest
from pytest import approx
from skimage import data

import hvgraph as hv
from hvgraph import lab, ms
from tests.lab.support import ENERGY, LINEAR, ORIENTATION, WAVELENGTH, cell, gabor, motion_energy
from tests.model.support import refused, single

CORNER = [(0, 3, 25)]  # Far from the middle, so that stimuli must follow it.
FILTERS = np.asarray(gabor(2))[:, 0]


def amplitude(filters, orientation):
    """Their Fourier transform at the frequency that the search settles on."""
    (down, x), angle = np.mgrid[:19, :19], np.radians(orientation)
    return np.linalg.norm(
        (filters * np.exp(0.25j * np.pi * (x * np.sin(angle) + down * np.cos(angle)))).sum((1, 2))
    )


def only(table, *names):
    values = [table[name].item() for name in names]
    return values if len(values) > 1 else values[0]


@pytest.mark.parametrize("drift", [None, 1 / 48])
@pytest.mark.parametrize(
    ("block", "ratio"),
    [(LINEAR >> hv.relu, np.pi / 2), (LINEAR >> hv.half_square, 16 / 3 / np.pi), (ENERGY, 0)],
)
def test_f1_over_f0_is_that_of_the_closed_form(block, ratio, drift):
    found = lab.modulation(cell(block), "V1", CORNER, temporal_frequency=drift)
    assert only(found, "f1_f0") == approx(ratio, abs=0.005)


@pytest.mark.parametrize("block", [LINEAR >> hv.identity, LINEAR >> hv.relu, ENERGY >> hv.sqrt])
def test_a_planted_orientation_and_frequency_are_found_with_their_bandwidths(block):
    net, spread = cell(block, degrees=7), 1 / (2 * np.pi * 0.4)  # Of the spectrum, over its peak.
    found = lab.orientation_tuning(net, "V1", CORNER)
    assert only(found, "preferred") == approx(ORIENTATION, abs=0.5)
    filters, turns = FILTERS[: 1 if block.blocks[0] is LINEAR else 2], np.arange(0, 90.1, 0.1)
    curve = np.array([amplitude(filters, ORIENTATION + turn) for turn in turns])
    best, across = curve[[0, -1]]
    assert only(found, "osi") == approx((best - across) / (best + across), abs=0.002)
    smooth = curve + 0.4 * sum(np.interp(abs(turns + way), turns, curve) for way in (-7.5, 7.5))
    assert only(found, "bandwidth") == approx(turns[smooth >= 0.707 * smooth[0]].max(), rel=0.03)
    variance = 1 - np.average(np.cos(np.radians(2 * turns)), weights=curve)
    assert only(found, "circular_variance") == approx(variance, abs=0.02)
    found, half = lab.frequency_tuning(net, "V1", CORNER), spread * np.sqrt(2 * np.log(2))
    assert (
        only(found, "preferred") == approx(7 / WAVELENGTH, rel=0.02)
        and found.units["preferred"] == "cpd"
    )
    assert only(found, "octaves") == approx(np.log2((1 + half) / (1 - half)), rel=0.05)


def test_a_planted_direction_and_speed_are_found():
    net = cell(motion_energy(240, 0.75), 25, dt=10 * ms, degrees=2.5)
    found = lab.direction_tuning(net, "V1", temporal_frequency=10 * hv.Hz)
    assert only(found, "preferred") == approx(240, abs=1) and min(only(found, "dsi", "di")) > 0.99
    found = lab.speed_tuning(net, "V1", frequency=1.25 * hv.cpd)
    assert only(found, "preferred") == approx(7.5, rel=0.03) and found.units["preferred"] == "deg/s"
    found = lab.direction_tuning(cell(ENERGY), "V1")
    assert np.isnan(only(found, "preferred")) and only(found, "dsi") == approx(0, abs=0.01)


def test_a_filter_is_a_component_cell_and_pooling_with_opponency_makes_a_pattern_cell():
    def pattern(x):
        at = {d: hv.sqrt(motion_energy(d)(x)) for d in range(0, 360, 30)}
        return hv.half_square(sum(np.cos(np.radians(d - 60)) * energy for d, energy in at.items()))

    for block, kind in [(motion_energy(60), "component"), (pattern, "pattern")]:
        assert (
            only(lab.pattern_index(cell(block, 19), "V1", temporal_frequency=1 / 8), "kind") == kind
        )


def normalized(c50, n=2.0):
    """Naka and Rushton's function of the contrast of the grating that the search settles on."""
    best = hv.stimuli.gratings(orientation=60, frequency=0.125)
    full = float(cell(ENERGY, 19).run(best)["V1"].item())
    return ENERGY >> (lambda e: 3 * (e / full) ** (n / 2) / (c50**n + (e / full) ** (n / 2)))


@pytest.mark.parametrize(("c50", "n"), [(0.07, 2.0), (0.3, 2.8)])
def test_a_planted_c50_is_found(c50, n):
    found = lab.contrast_response(cell(normalized(c50, n)), "V1")
    assert only(found, "c50", "n", "r_max") == approx([c50, n, 3], rel=0.02)
    assert only(lab.contrast_response(cell(LINEAR), "V1"), "reason") == "does not saturate"


def test_cross_orientation_suppression_is_that_of_the_normalization_equation():
    bank = hv.gabors(19, orientations=(60.0, 150.0), phases=2, wavelength=8)
    energies = hv.Conv(bank, padding="valid") >> hv.EnergyPool(over="phase")
    net, test = (
        cell(energies >> hv.Normalize(2.0, p=1, q=1)),
        hv.stimuli.gratings(orientation=60, frequency=0.125, contrast=0.5),
    )
    e = cell(energies).run(test)["V1"][0, 0, 0].mean()
    found = lab.cross_orientation(net, "V1", [0])
    assert only(found, "suppression") == approx(1 - (2 + e) / (2 + 2 * e), abs=0.02)
    assert only(lab.cross_orientation(cell(ENERGY), "V1"), "suppression") == approx(0, abs=0.01)


def test_a_planted_surround_suppresses_by_its_weight_and_only_at_its_orientation():
    far = np.hypot(*np.mgrid[-30:31, -30:31]) > 24

    def surrounded(x):
        energy = ENERGY(x) / ENERGY(
            hv.stimuli.gratings(orientation=60, frequency=0.125).render(19)[0]
        )
        return energy / (1 + 3 * hv.Conv(far / far.sum())(energy))

    net, unit = cell(surrounded, 121), [(0, 45, 60)]
    found = lab.size_tuning(net, "V1", unit)
    assert (
        only(found, "suppression") == approx(0.75, abs=0.02)
        and 12 < only(found, "summation_field") < 20
    )
    found = lab.surround_suppression(net, "V1", unit)
    assert only(found, "parallel", "orthogonal") == approx([0.75, 0], abs=0.04)
    assert only(lab.size_tuning(cell(ENERGY), "V1"), "suppression", "reason") == [
        approx(0, abs=0.02),
        "no surround",
    ]


@pytest.mark.parametrize("warmup", [0, 30 * ms])
def test_a_planted_latency_is_found_under_a_start_up_that_is_far_larger(warmup):
    m = hv.Model(dt=5 * ms, steps=20)
    m.feedforward(
        m.input("retina", size=19),
        m.area("V1", (lambda x: x + 300) >> hv.LowPass(10 * ms)),
        ENERGY,
        delay=35 * ms,
    )
    for stimuli in (None, hv.stimuli.noise(4, contrast=1)):
        assert only(lab.latency(m.build(), "V1", stimuli=stimuli, warmup=warmup), "onset") == 35


def test_the_average_finds_a_simple_cells_filter_and_the_covariance_an_energy_cells_pair():
    found = lab.reverse_correlation(cell(LINEAR >> hv.relu), "V1", CORNER, checks=19)
    assert (
        np.corrcoef(found.details["sta"].ravel(), FILTERS[0].ravel())[0, 1] > 0.95
        and only(found, "sta_z") > 50
    )
    found = lab.reverse_correlation(cell(ENERGY), "V1", CORNER, checks=19, count=30_000)
    assert only(found, "excitatory", "suppressive") == [2, 0] and abs(only(found, "sta_z")) < 4
    inside = found.details["stc"][0, :2].reshape(2, -1) @ FILTERS.reshape(2, -1).T
    assert np.linalg.norm(inside, axis=0).min() > 0.95


def test_the_average_has_the_lags_of_a_filter_in_time(rng):
    planted = rng.standard_normal((1, 1, 3, 5, 5))
    net = cell(hv.Conv(planted - planted.mean(), padding="valid") >> hv.relu, 9, delay=1)
    sta = lab.reverse_correlation(net, "V1", lags=5, covariance=False).details["sta"][0]
    assert (
        np.corrcoef(sta[1:4].ravel(), planted.ravel())[0, 1] > 0.98
        and abs(sta[[0, 4]]).max() < 0.2 * abs(sta).max()
    )


@pytest.mark.parametrize(
    ("name", "area", "size"),
    [("hubel_wiesel", "V1/complex", 64), ("blt", "L2", 64), ("resnet18", "layer1/1", 96)],
)
def test_the_measured_receptive_field_lies_inside_the_described_one(name, area, size):
    net = hv.spec(name).build(size=size)
    found, bound = lab.gradient_field(net, area, 6, samples=4), net.describe()[area].receptive_field
    for field, y, x in zip(found.details["field"], found["y"], found["x"], strict=True):
        apart = np.abs(np.argwhere(field) - net.positions(area)[y, x])
        assert (apart <= np.array(bound) / 2).all()
    assert found.details["field"].any()


def test_a_linear_units_field_and_preferred_image_are_its_filter():
    net = cell(LINEAR >> hv.relu)
    found = lab.gradient_field(net, "V1", CORNER)
    assert only(found, "centre_x", "centre_y", "reach") == approx([10, 12, 19], abs=0.01)
    found = lab.preferred_image(net, "V1", CORNER, contrast=0.1)
    image = found.details["image"][0, 0] - 0.5
    assert (image[3:22, 25:44] * FILTERS[0]).sum() / np.linalg.norm(image) > 0.99
    assert only(found, "response") == approx(0.05 * 19, rel=0.01)


def test_pooling_gives_invariance_to_position_and_keeps_selectivity():
    bars = hv.stimuli.bars(width=6, length=24, orientation=[0, 30, 60, 90, 120, 150])
    local, pooled = (
        lab.invariance(cell(b, 97), "V1", bars, shifts=20)
        for b in (ENERGY, ENERGY >> hv.GlobalMax())
    )
    assert only(local, "position_tolerance") < 0.01 and only(local, "selectivity") > 0.7
    assert only(pooled, "position_tolerance", "position_invariance") == approx([1, 1], abs=0.01)
    assert only(pooled, "selectivity") > 0.5 and only(pooled, "scale_invariance") > 0.8


def test_an_attack_on_a_linear_choice_succeeds_just_past_its_margin(rng):
    w, x = rng.standard_normal((2, 64)), rng.uniform(0.3, 0.7, (1, 1, 8, 8))
    margin = abs((w[0] - w[1]) @ x.ravel()) / abs(w[0] - w[1]).sum()
    found = lab.adversarial(
        single(projection=hv.Dense(w), size=8).build(), x, epsilons=margin * np.array([0.98, 1.02])
    )
    assert found["changed"].tolist() == [0, 1] and not found["changed_by_noise"].any()
    assert abs(found.details["image"][1] - x).max() <= 1.02 * margin + 1e-6


EXPERIMENTS = [
    *(lab.orientation_tuning, lab.direction_tuning, lab.frequency_tuning, lab.speed_tuning),
    *(lab.contrast_response, lab.size_tuning, lab.modulation, lab.cross_orientation),
    *(lab.surround_suppression, lab.pattern_index, lab.latency, lab.gradient_field),
    lab.preferred_image,
    lambda *given: lab.reverse_correlation(*given, count=500),
    lambda *given: lab.invariance(*given, [data.coins(), data.text(), data.page()]),
]


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_a_silent_unit_gets_nan_and_a_reason_and_each_table_prints_plots_and_saves(
    experiment, tmp_path
):
    m = hv.Model()
    block = LINEAR >> (lambda x: hv.concat([hv.relu(x - 1e3) + 1, hv.relu(x)]))
    m.feedforward(m.input("retina", size=25), m.area("=$a^$"), block)
    table = experiment(m.build(), "=$a^$")
    measures = [n for n, v in table.items() if v.dtype.kind == "f" and not n.startswith("label_")]
    raw = {"f0", "f1", "alone", "with_mask", "frequency", "start"}
    assert table["reason"][0] in ("silent", "no gradient") and table["reason"][1] != "silent"
    assert all(np.isnan(table[name][0]) for name in set(measures) - raw)
    assert "=$a^$" in repr(table)
    table.plot().figure.canvas.draw()
    table.to_csv(tmp_path / "table.csv")
    rows = list(csv.DictReader((tmp_path / "table.csv").open(encoding="utf-8-sig")))
    assert [row["area"] for row in rows] == ["'=$a^$"] * 2


def test_an_untuned_unit_has_no_orientation_and_a_suppressed_one_says_so():
    found = lab.orientation_tuning(cell(hv.Conv(hv.center_surround(sigma=1.5)) >> hv.relu), "V1")
    assert np.isnan(found["osi"]).all() and set(found["reason"]) == {"untuned"}
    assert only(lab.orientation_tuning(cell(-ENERGY), "V1"), "reason") == "only suppressed"


def test_a_mistake_is_named():
    net = cell(ENERGY)
    for options, phrase in [
        ({"units": [(0, 40, 0)]}, "1x31x31"),
        ({"temporal_frequency": 4}, "ticks"),
        ({"contrast": 50}, "up to 1"),
        ({"stesp": 3}, "Did you mean 'steps'"),
    ]:
        with refused(phrase):
            lab.orientation_tuning(net, "V1", **options)


def test_units_that_share_their_noise_each_show_their_own_filter():
    net, units = cell(LINEAR >> hv.relu), [(0, 3, 25), (0, 14, 9), (0, 30, 30)]
    found = lab.reverse_correlation(net, "V1", units, checks=19, covariance=False)
    assert all(
        np.corrcoef(a.ravel(), FILTERS[0].ravel())[0, 1] > 0.95 for a in found.details["sta"]
    )


def test_a_unit_with_a_high_threshold_is_found_whichever_others_are_recorded():
    net = cell(LINEAR >> (lambda v: hv.relu(v - 0.8 * np.abs(FILTERS[0]).sum() / 4)))
    found = lab.frequency_tuning(net, "V1", [(0, 15, column) for column in range(11, 19)])
    assert np.ptp(found["octaves"]) < 1e-3
