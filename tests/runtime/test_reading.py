import shutil

import numpy as np
import pytest
from PIL import Image

import hvgraph as hv
from tests.io.samples import NETWORK, RECORDING, STORE, respond
from tests.model.support import assert_close, refused


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name in expected:
        assert_close(found[name][:], expected[name])
    for field in ("stimuli", "dt", "labels", "seed", "noise", "fingerprint"):
        assert getattr(found, field) == getattr(expected, field)
    np.testing.assert_equal(
        [found.trials, found.bins, found.conditions],
        [expected.trials, expected.bins, expected.conditions],
    )


def banked(dt=None):
    m = hv.Model(dt=dt)
    V1 = m.area("V1/a b", hv.relu >> hv.GaussianNoise(0.01))
    m.feedforward(m.input("retina", size=9), V1, hv.Conv(hv.gabors(7)))
    m.readout("A", V1, hv.GlobalMean())
    return m.build()


@pytest.fixture
def table(tmp_path):
    for number, name in enumerate(["猫.png", "b.png"]):
        Image.new("L", (9, 9), 90 * number).save(tmp_path / name)
    (tmp_path / "list.csv").write_text(
        "file,the kind,size/deg\n猫.png,cat,1.5\nb.png,dog,\n", "utf-8"
    )
    return tmp_path / "list.csv"


@pytest.mark.parametrize("dt", [None, 2.5 * hv.ms])
@pytest.mark.parametrize("name", ["r.npz", "r.ZARR"])
def test_a_recording_is_read_back_whole(name, dt, table, tmp_path):
    options = {"steps": 4, "bins": 2, "trials": 2, "seed": 3, "record": ["V1/a b", "A"]}
    banked(dt).run(table, out=tmp_path / name, **options)
    assert_same(hv.read_recording(tmp_path / name), banked(dt).run(table, **options))


def test_recordings_of_format_1_are_read(tmp_path):
    shutil.unpack_archive(STORE, tmp_path / "a.zarr")
    for path in (RECORDING, tmp_path / "a.zarr"):
        assert_same(hv.read_recording(path), respond(hv.load(NETWORK)))


def test_what_is_no_finished_recording_is_refused(table, tmp_path):
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    with refused("other.npz as a recording: hvgraph did not write it"):
        hv.read_recording(tmp_path / "other.npz")
    with refused("are .npz and .zarr"):
        hv.read_recording(table)
    (tmp_path / "b.png").write_bytes(b"no picture")
    with refused("b.png"):
        banked().run(table, out=tmp_path / "r.zarr")
    with refused("is unfinished"):
        hv.read_recording(tmp_path / "r.zarr")
    banked().run(table, out=tmp_path / "r.zarr", skip_bad=True)
    with refused("skipped b.png"):
        hv.lab.rdms(hv.read_recording(tmp_path / "r.zarr"))
    with refused("hv.read_recording"):
        hv.load(tmp_path / "r.zarr")


def test_the_laboratory_takes_a_store(tmp_path):
    shown = hv.stimuli.gratings(frequency=0.2, orientation=[0, 90], phase=np.arange(0, 360, 20))
    stored, held = banked().run(shown, out=tmp_path / "r.zarr"), banked().run(shown)
    assert hv.lab.decoding(stored, "orientation")["accuracy"] == 1
    np.testing.assert_array_equal(*(hv.lab.rdms(each).dissimilarities for each in (stored, held)))


def test_every_part_of_a_sequence_keeps_its_labels():
    target = hv.stimuli.gratings(frequency=0.2, orientation=[0, 90])
    mask = hv.stimuli.gratings(frequency=0.2, orientation=[45, 135], diameter=5)
    rec = banked().run(hv.Sequence([(target, 1), (mask, 1)]))
    assert rec.conditions["orientation"].tolist() == [0, 90]
    assert rec.conditions["orientation_2"].tolist() == [45, 135]
    assert "diameter" in rec.conditions and "frequency_2" not in rec.conditions
    assert list(hv.lab.rdms(rec).pattern_descriptors["stimulus_orientation_2"]) == [45, 135]
