import errno
import json
import os

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import hvgraph as hv
from hvgraph.io.saved import sealed
from tests.io.samples import NETWORK, RECORDING, model, respond
from tests.model.support import assert_close, chain, flat, refused, single


@pytest.fixture(scope="module")
def net():
    return model().build()


def test_a_network_of_format_1_still_gives_its_output():
    rec = respond(hv.load(NETWORK))
    with np.load(RECORDING) as expected:
        for name in ("V1", "logits", "spikes"):
            assert_close(rec[name], expected[name])


def test_a_recording_is_still_saved_as_in_format_1(tmp_path):
    respond(hv.load(NETWORK)).save(tmp_path / "new.npz")
    with np.load(tmp_path / "new.npz") as new, np.load(RECORDING) as old:
        assert old["times"].tolist() == [10, 30] and old["stimuli"].tolist() == ["0", "1"]
        assert old["V1:labels:orientation"].tolist() == [0, 90]
        for name in old:
            if old[name].dtype.kind == "f":
                assert_close(new[name], old[name])
            else:
                np.testing.assert_array_equal(new[name], old[name])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_saved_network_is_the_same_network(dtype, tmp_path):
    net = model().build(seed=1, dtype=dtype)
    net.save(tmp_path / "net.safetensors")
    loaded = hv.load(tmp_path / "net.safetensors")
    assert (loaded.fingerprint, str(loaded.describe())) == (net.fingerprint, str(net.describe()))
    assert loaded.labels("V1") == net.labels("V1")
    np.testing.assert_array_equal(loaded.positions("V2", hv.deg), net.positions("V2", hv.deg))
    np.testing.assert_array_equal(respond(loaded)["logits"], respond(net)["logits"], strict=True)
    assert (
        model().build(weights=tmp_path / "net.safetensors", dtype=dtype).fingerprint
        == net.fingerprint
    )
    assert respond(hv.load(tmp_path / "net.safetensors", dtype="float64"))["V1"].dtype == np.float64


def test_a_network_with_no_weights_saves_and_one_with_no_size_asks_for_it(tmp_path):
    single(hv.square).build().save(tmp_path / "net.safetensors")
    assert hv.load(tmp_path / "net.safetensors").run(flat(0.5))["V1"].item() == 0.25
    with refused("size="):
        single(size=None).build().save(tmp_path / "net.safetensors")


@pytest.mark.parametrize("kept", [0, 100, -4])
def test_a_truncated_network_is_named(kept, tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(NETWORK.read_bytes()[:kept])
    with refused("Cannot read", "cut.safetensors", error=hv.InputError):
        hv.load(tmp_path / "cut.safetensors")


def test_a_bare_checkpoint_is_sent_to_build(net, tmp_path):
    save_file(dict(net.weights), tmp_path / "weights")
    with refused("build(weights="):
        hv.load(tmp_path / "weights")


def node(graph, op):
    return next(each for each in graph["nodes"] if each["op"] == op)


@pytest.mark.parametrize(
    ("edit", "phrase"),
    [
        (lambda graph, _: graph.update(format=2), "format 2"),
        (lambda graph, _: graph.pop("nodes"), "nodes"),
        (lambda graph, _: graph.update(outputs=["V9"]), "edited"),
        (lambda graph, _: graph["memory"].clear(), "edited"),
        (lambda graph, _: node(graph, "Conv").update(op="Spline"), "Spline"),
        (lambda graph, _: node(graph, "Conv").update(inputs=[9999, 0]), "edited"),
        (lambda graph, _: node(graph, "Conv")["inputs"].pop(), "edited"),
        (lambda graph, _: node(graph, "Conv")["settings"].update(stride=[0, 0]), "stride"),
        (lambda graph, _: node(graph, "Map")["settings"].update(function="cosh"), "edited"),
        (lambda graph, _: node(graph, "Take")["settings"].update(channels=[7, 9]), "edited"),
        (lambda graph, _: node(graph, "Past")["settings"].update(delay=0), "edited"),
        (lambda graph, _: graph["inlets"]["retina"].update(dims=[1, 4, 4]), "edited"),
        (lambda _, tensors: tensors.pop("motion.0.weight"), "motion.0.weight"),
        (lambda _, tensors: tensors.update({"motion.0.weight": np.ones(1)}), "motion.0.weight"),
    ],
)
def test_an_edited_network_is_refused_when_it_is_loaded(edit, phrase, tmp_path):
    with safe_open(NETWORK, "np") as file:
        metadata = file.metadata()
    graph, tensors = json.loads(metadata["hvgraph"]), load_file(NETWORK)
    edit(graph, tensors)
    save_file(
        tensors, tmp_path / "edited", sealed(tensors, metadata | {"hvgraph": json.dumps(graph)})
    )
    with refused(phrase):
        hv.load(tmp_path / "edited")


@pytest.mark.parametrize(
    ("what", "name"), [(lambda net: net, "out.safetensors"), (respond, "out.npz")]
)
@pytest.mark.parametrize(
    ("failure", "reported"),
    [(OSError(errno.ENOSPC, "Disk full"), hv.HvgraphError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(
    net, what, name, failure, reported, tmp_path, monkeypatch
):
    def fail(descriptor):
        raise failure

    (path := tmp_path / name).write_text("earlier results")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(reported):
        what(net).save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier results"


@pytest.mark.parametrize(("what", "suffix"), [(lambda net: net, ".safetensors"), (respond, ".npz")])
@pytest.mark.parametrize("target", ["absent/out", "folder"])
def test_a_path_that_cannot_be_written_is_named(net, what, suffix, target, tmp_path):
    (folder := tmp_path / f"folder{suffix}").mkdir()
    with refused("Cannot write", str(tmp_path / target)):
        what(net).save(tmp_path / f"{target}{suffix}")
    assert list(tmp_path.rglob("*")) == [folder]


def test_a_saved_recording_keeps_awkward_names_apart_from_its_labels(tmp_path):
    chain("S1/7", "file").build().run(flat(1), record=["S1/7", "file"]).save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved:
        assert saved["S1/7"].item() == saved["file"].item() == 1
    with refused("'times'", "Rename"):
        chain("times").build().run(flat(1)).save(tmp_path / "a.npz")


def test_labels_that_are_whole_numbers_keep_the_fingerprint(tmp_path):
    m = hv.Model()
    m.readout("V1", m.input("retina", channels=3, size=8), hv.Conv(hv.gaussian_derivatives(5)))
    (net := m.build()).save(path := tmp_path / "net.safetensors")
    assert hv.load(path).fingerprint == net.fingerprint
