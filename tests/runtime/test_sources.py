"""Models with several sources, and stimuli in folders of classes."""

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import hvgraph as hv
from hvgraph.cli import app
from hvgraph.hosts import Driver
from tests.model.support import assert_close, refused


def cued(eyes=("left",), readout=hv.identity):
    m = hv.Model()
    V1 = m.area("V1", hv.relu)
    for eye in eyes:
        m.feedforward(m.input(eye, size=9), V1, hv.Conv(hv.gabors(7, orientations=2)))
    m.top_down(m.signal("cue", shape=2), V1, into="gain")
    m.readout("choice", V1, hv.GlobalMean() >> hv.Dense(2) >> readout)
    return m


@pytest.fixture
def classes(tmp_path):
    for name, orientation in (("level", 0), ("upright", 90)):
        (folder := tmp_path / "classes" / name).mkdir(parents=True)
        shown = hv.stimuli.gratings(frequency=0.3, orientation=orientation, phase=[0, 60, 120])
        for number, image in zip((1, 2, 10), shown.render(9)[:, 0], strict=True):
            Image.fromarray(np.uint8(255 * image)).save(folder / f"{number}.png")
    return tmp_path / "classes"


def test_the_order_of_the_sources_changes_nothing(tmp_path):
    net = cued(["left", "right"]).build()
    given = {
        "cue": np.eye(2),
        "right": hv.stimuli.gratings(frequency=0.3, phase=[45, 180]),
        "left": hv.stimuli.gratings(frequency=0.3, phase=[0, 90]),
    }
    for order in (given, dict(reversed(given.items()))):
        rec = net.run(order, out=tmp_path / "r.zarr")
        assert rec.stimuli == ["phase=0", "phase=90"]
        assert rec.conditions["phase"].tolist() == [0, 90]
        assert rec.conditions["phase_right"].tolist() == [45, 180]
    with refused("2 for left, 2 for right, 3 for cue"):
        net.run(given | {"cue": np.ones((3, 2))})


def test_arrays_reach_their_own_sources_in_any_order():
    m = hv.Model()
    m.feedforward(m.input("a", size=1), difference := m.area("difference"))
    m.feedforward(m.input("b", size=1), difference, -hv.identity)
    net, one = m.build(), np.ones((1, 1, 1, 1), np.float32)
    for _ in range(2):
        assert net.run({"b": one, "a": 3 * one})["difference"].item() == 2


def test_one_stimulus_for_all_keeps_its_labels():
    rec = cued().build().run({"left": hv.stimuli.gratings(frequency=0.3), "cue": np.eye(2)})
    assert rec.conditions["frequency"].tolist() == [0.3, 0.3]


def test_subfolders_are_classes_and_a_pattern_chooses_files(classes):
    net = cued().build()
    rec, some = net.run(classes), net.run(classes / "*" / "1*")
    assert rec.conditions["class"].tolist() == ["level"] * 3 + ["upright"] * 3
    assert some.stimuli == [rec.stimuli[row] for row in (0, 2, 3, 5)]
    assert_close(some["choice"], rec["choice"][[0, 2, 3, 5]])
    for given in (classes, [classes], [classes / "level" / "*", classes / "upright" / "*"]):
        assert_close(net.run(hv.Movie(given))["choice"], rec["choice"].reshape(2, 3, 2))


def test_the_names_of_classes_follow_the_weights_that_learned_them(classes, tmp_path):
    options = {"epochs": 20, "rule": hv.rules.adam(rate=0.1), "validation": classes}
    net = hv.train(cued().build(), {"left": classes, "cue": [0, 0]}, **options).network
    assert hv.Trainer(net).evaluate(classes)["accuracy"] == 1
    net.save(path := tmp_path / "net.safetensors")
    assert cued().build(weights=path).labels("choice") == {"class": ("level", "upright")}
    assert not cued().build(weights=path, fresh="choice").labels("choice")
    assert not hv.train(net, classes, [1, 1, 1, 0, 0, 0]).network.labels("choice")
    with refused("Name it net.safetensors"):
        net.save(tmp_path / "net.pt")


def test_a_readout_that_ends_in_a_softmax_gets_no_second_one(classes):
    plain, soft = (
        hv.train(cued(readout=last).build(), classes, epochs=3).history["loss"]
        for last in (hv.identity, hv.softmax)
    )
    assert_close(soft, plain)


@pytest.mark.parametrize("cue", ["1,0", "[1,0]", "{folder}/cue.npy"])
def test_the_command_line_takes_signals(cue, classes, tmp_path):
    (net := cued().build()).save(saved := tmp_path / "net.safetensors")
    np.save(tmp_path / "cue.npy", [1, 0])
    line = ["run", saved, classes, f"cue={cue.format(folder=tmp_path)}", "-o", tmp_path / "r.npz"]
    assert CliRunner().invoke(app, [*map(str, line)]).exit_code == 0
    expected = net.run({"left": classes, "cue": [1, 0]})["choice"]
    assert_close(hv.read_recording(tmp_path / "r.npz")["choice"], expected)


def test_an_experiment_holds_a_signal_on():
    net = cued().build()
    for experiment, measure in ((hv.lab.modulation, "f1"), (hv.lab.latency, "peak")):
        plain, attended = (experiment(net, "V1", signals={"cue": c}) for c in (0, [1, 0]))
        assert_close(attended[measure] / plain[measure], np.array([2, 1]))
    assert hv.lab.gradient_field(net, "V1", signals={"cue": 1})["reach"].tolist() == [7, 7]
    attack = hv.lab.adversarial(net, np.eye(9), signals={"cue": -1}, epsilons=0.5)
    assert attack["changed"].tolist() == [0]  # With no gain, the image has no say.
    with refused("no signal 'left'"):
        hv.lab.modulation(net, "V1", signals={"left": 1})


def test_a_driver_takes_its_only_free_source_bare():
    net, image = cued().build(), np.eye(9)
    found = Driver(net, image).step(np.array([1.0, 0.0]))["choice"]
    assert_close(found, net.run({"left": image, "cue": [1, 0]})["choice"][0, 0])
