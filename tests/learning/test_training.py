import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import hvgraph as hv
from hvgraph.cli import app
from tests.io import samples
from tests.model.support import flat, pictures, recurrent, refused, single

X, CLASSES = pictures(40), np.arange(40) // 10


def noisy():
    m = recurrent(noise=0.1)
    m.lateral("V2", "V2", hv.BatchNorm())
    return m.build()


def long_run(checkpoint=None, **options):
    usual = {"epochs": 30, "batch": 7, "shift": 1, "flip": True, "validation": 0.2}
    options = usual | {"schedule": "cosine", "checkpoint_seconds": 0} | options
    return hv.train(noisy(), X, CLASSES, checkpoint=checkpoint, **options)


def test_a_killed_run_resumes_to_the_same_weights_and_history(tmp_path, pytestconfig):
    path = tmp_path / "run.safetensors"
    script = "import sys; from tests.learning.test_training import long_run; long_run(sys.argv[1])"
    worker = subprocess.Popen([sys.executable, "-c", script, path], cwd=pytestconfig.rootpath)
    versions = set()
    while len(versions) < 9 and worker.poll() is None:
        versions |= {path.stat().st_mtime_ns} if path.exists() else set()
        time.sleep(0.001)
    worker.kill()
    assert worker.wait() != 0
    resumed, unbroken = long_run(path), long_run()
    assert resumed.network.fingerprint == unbroken.network.fingerprint
    assert resumed.history.epochs == unbroken.history.epochs
    assert noisy().with_weights(path).fingerprint == unbroken.network.fingerprint


def test_a_checkpoint_of_another_run_or_any_other_file_is_refused_and_kept(tmp_path):
    long_run(path := tmp_path / "run.safetensors", epochs=1)
    before = path.read_bytes()
    with refused("differs in: batch, rule"):
        long_run(path, epochs=1, batch=5, rule=hv.rules.adam(rate=0.1))
    with refused("differs in: stimuli"):
        hv.train(
            noisy(),
            X[::-1],
            CLASSES,
            batch=7,
            shift=1,
            flip=True,
            validation=0.2,
            schedule="cosine",
            checkpoint=path,
        )
    noisy().save(other := tmp_path / "net.safetensors")
    with refused("no checkpoint"):
        long_run(other)
    assert path.read_bytes() == before


def test_the_stored_checkpoint_goes_on_for_more_epochs(tmp_path):
    (path := tmp_path / "run.safetensors").write_bytes(samples.TRAINING.read_bytes())
    resumed, unbroken = samples.train(2, path), samples.train(2)
    assert resumed.history["loss"] == pytest.approx(unbroken.history["loss"], rel=1e-4)
    for name, values in unbroken.network.weights.items():
        np.testing.assert_allclose(resumed.network.weights[name], values, atol=1e-5)


def spy(seen):
    """It learns nothing, and notes each stimulus as the network got it."""
    silent = hv.rule(lambda c, weight, reward: 0 * weight * reward)

    def note(responses, _):
        seen.extend(responses["V1"].copy())
        return 0

    return {"rule": silent, "reward": note}


def copying(size):
    return single(projection=hv.Conv(1, 1, weights=hv.Weights(init=1.0)), size=size).build()


def test_each_epoch_shows_all_that_is_not_held_out_and_classes_are_held_out_evenly():
    seen, net = [], single(projection=hv.Dense(4, bias=False, weights=hv.Weights(init=1.0))).build()
    options = {"validation": 0.2, "loss": "cross_entropy", "shuffle": True, "batch": 5}
    hv.train(net, flat(*range(40)), CLASSES, epochs=2, **options, **spy(seen))
    first, second = np.array(seen)[:, 0].astype(int).reshape(2, 32)
    assert sorted(first) == sorted(second) and first.tolist() != second.tolist()
    assert np.bincount(first // 10).tolist() == [8] * 4 and len({*first}) == 32


def test_augmentation_shifts_over_a_blank_and_mirrors():
    seen, image = [], np.full((7, 7), 0.5)
    image[3, 2] = 1
    hv.train(copying(7), [image] * 300, shift=1, flip=True, batch=50, **spy(seen))
    assert all(sorted(np.unique(frame)) == [0.5, 1] for frame in seen)
    places = {tuple(np.argwhere(frame[0] == 1)[0]) for frame in seen}
    assert places == {(y, x) for y in (2, 3, 4) for x in range(1, 6)}


def test_a_schedule_scales_each_change():
    net, up = copying(1), hv.rule(lambda c, weight: weight**0)
    trained = hv.train(net, flat(1, 1), rule=up, epochs=2, schedule="linear")
    assert trained.network.weights["retina->V1.0.weight"].item() == 1 + 1 + 0.75 + 0.5 + 0.25
    assert trained.history["change"].tolist() == [1.75, 0.75]


@pytest.fixture
def bars(tmp_path, rng):
    for name, axis in [("bar 10", 0), ("Bar 9", 1)]:
        (tmp_path / "bars" / name).mkdir(parents=True)
        for number in range(20):
            image = rng.integers(60, size=(16, 16), dtype=np.uint8)
            np.moveaxis(image, axis, 0)[rng.integers(2, 14)] = 255
            Image.fromarray(image).save(tmp_path / "bars" / name / f"{number}.PNG")
    (tmp_path / "bars" / ".ipynb_checkpoints").mkdir()
    (tmp_path / "bars" / "notes.txt").write_text("")
    return tmp_path / "bars"


def test_the_command_trains_on_a_folder_and_the_network_keeps_the_classes(bars, tmp_path):
    out, plot = tmp_path / "net.safetensors", tmp_path / "history.png"
    words = f"train blt {bars} --set classes=2 --size 16 --epochs 6 --batch 8 --validation 0.2"
    done = CliRunner().invoke(app, [*words.split(), "-o", str(out), "--plot", str(plot)])
    assert "validation accuracy 100.0%" in done.output.splitlines()[-2], done.exception
    rec = hv.load(out).run(bars / "bar 10", at=-1)
    assert rec.labels["logits"]["class"] == ("Bar 9", "bar 10")
    assert (rec["logits"].argmax(2) == 1).all() and Image.open(plot).size == (800, 600)


def test_the_history_plots_and_a_mistake_is_named(bars):
    net = hv.spec("blt", classes=2, size=16).build()
    history = hv.train(net, bars, epochs=2, validation=bars).history
    lines = history.plot("accuracy").lines
    assert lines[1].get_ydata().tolist() == history["validation_accuracy"].tolist()
    with refused("2 classes", "10 units"):
        hv.train(hv.spec("blt").build(), bars)
    with refused("needs targets"):
        hv.train(net, bars / "bar 10")
    with refused("Did you mean 'epochs'"):
        hv.train(net, bars, epoch=2)
    (bars / "stray.jpg").write_bytes(b"")
    with refused("stray.jpg"):
        hv.train(net, bars)


@pytest.mark.parametrize("seeds", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_digits_are_learned_with_and_without_weight_transport(seeds):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "digits.py"))
    exact, sign = (
        [example["held_out_accuracy"](feedback, seed) for seed in range(seeds)]
        for feedback in ("exact", "sign")
    )
    assert min(exact) >= 0.975 and np.mean(sign) > np.mean(exact) - 0.02


def classifier(classes):
    m = hv.Model()
    m.feedforward(m.input("retina"), m.area("V1", hv.relu), hv.Conv(3, size=3))
    m.readout("logits", "V1", hv.GlobalMean() >> hv.Dense(classes))
    return m


def test_a_network_of_any_size_keeps_the_names_of_its_classes():
    images = np.random.default_rng(0).random((4, 1, 6, 6))
    net = hv.train(classifier(2).build(), images, ["dog", "cat"] * 2).network
    assert net.takes_any_size
    for each in (net, net.at_size(9)):
        assert each.run(np.ones((9, 9))).labels["logits"] == {"class": ("cat", "dog")}


def test_a_checkpoint_serves_other_classes_with_a_fresh_readout():
    old = classifier(5).build(seed=1).weights
    with refused("Misshapen", "fresh="):
        classifier(2).build(weights=old)
    new, seeded = classifier(2).build(weights=old, fresh="logits"), classifier(2).build()
    for name, values in new.weights.items():
        np.testing.assert_array_equal(values, (seeded.weights if "logits" in name else old)[name])
