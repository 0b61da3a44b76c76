"""Requests that would otherwise learn the wrong thing in silence."""

import numpy as np
import pytest
from PIL import Image

import hvgraph as hv
from hvgraph.model.selection import tensors_in
from tests.model.support import pictures, refused

X, CLASSES = pictures(64), np.arange(64) % 2


def network(block, **source):
    m = hv.Model()
    first = m.signal("x", **source) if source else m.input("x", size=8)
    m.feedforward(first, m.area("y"), block)
    return m.build()


@pytest.mark.parametrize("delay", [0, 1])
def test_an_edge_stands_for_its_own_weights_whatever_their_names(delay):
    m = hv.Model(steps=4)
    a, b = m.area("A", hv.BatchNorm()), m.area("B", hv.BatchNorm())
    for name, add, ends, lag in [
        ("in", m.feedforward, (m.input("x", size=8), a), delay),
        ("up", m.feedforward, (a, b), delay),
        ("across", m.lateral, (b, b), 1),
        ("down", m.top_down, (b, a), 1),
    ]:
        add(*ends, hv.Conv(2, 3, weights=hv.Weights(name)) >> hv.LowPass(2), delay=lag)
    net = m.build()
    for edge, name in {"x->A": "in", "A->B": "up", "B->B": "across", "B->A": "down"}.items():
        assert tensors_in(edge, net.step) == {n for n in net.weights if n.startswith(name)} != set()


def test_a_later_rule_takes_a_whole_area_from_an_earlier_one():
    m = hv.Model()
    m.feedforward(m.input("x", size=8), m.area("V1"), hv.Dense(3))
    m.readout("out", "V1", hv.Dense(2))
    rules = hv.Trainer(m.build(), {"*": hv.rules.adam, "V1": hv.rules.oja}).rules
    assert [name for name in rules if name.startswith("x->")] == ["x->V1.0.weight"]


def test_images_are_not_moved_from_under_their_targets():
    with refused("would not move the targets for y"):
        hv.train(network(hv.Conv(1, 1)), X, X, loss="squared_error", flip=True)
    with refused("the model has none"):
        hv.train(network(hv.Dense(2), shape=(1, 8, 8)), X, CLASSES, flip=True)


def test_images_below_a_class_are_not_passed_over(tmp_path):
    for folder in ("cat", "cat/more", "dog"):
        (tmp_path / folder).mkdir()
        Image.new("L", (8, 8)).save(tmp_path / folder / "a.PNG")
    with refused("more holds images"):
        hv.train(network(hv.Dense(2)), tmp_path)


def test_a_checkpoint_knows_every_pixel_and_the_validation_set(tmp_path):
    net, changed = network(hv.Dense(2)), X.copy()
    usual = {"checkpoint": tmp_path / "run.safetensors", "validation": (X, CLASSES)}
    hv.train(net, X, CLASSES, **usual)
    changed[2, 0, 3, 3] = 0
    with refused("differs in: stimuli"):
        hv.train(net, changed, CLASSES, **usual)
    with refused("differs in: validation"):
        hv.train(net, X, CLASSES, **usual | {"validation": (X, 1 - CLASSES)})
    assert len(hv.train(net, X, CLASSES, seed=0, epochs=2, **usual).history.epochs) == 2


def test_competition_among_distances_finds_the_means_of_clusters(rng):
    means = np.array([[1, 0], [0, 1], [-1, -1.0]])[..., None, None]
    x = means[rng.integers(3, size=600)] + 0.05 * rng.standard_normal((600, 2, 1, 1))
    net = network(hv.Distance(0.7 * means, weights=hv.Weights()), shape=(2, 1, 1))
    (found,) = hv.train(net, x, rule=hv.rules.competitive).network.weights.values()
    assert found == pytest.approx(means, abs=0.04)


def test_accuracy_with_smoothed_labels_and_with_names_is_that_of_the_classes():
    names = np.array(["cat", "dog"])[CLASSES]
    trainer = hv.Trainer(hv.train(network(hv.Dense(2)), X, names, epochs=5).network)
    right = (trainer.network.run(X)["y"][:, -1].argmax(1) == CLASSES).mean()
    for targets in (0.2 + 0.6 * np.eye(2)[CLASSES], names):
        assert trainer.evaluate(X, targets)["accuracy"] == pytest.approx(right)


@hv.rule
def product(c, pre, post):
    return post * pre


@pytest.mark.parametrize(
    ("phrase", "options"),
    [
        ("not next to each other", {"sequence": CLASSES}),
        ("classes run from 0 to 1", {"rule": hv.rules.three_factor, "targets": CLASSES + 5}),
        ("4 classes", {"rule": hv.rules.three_factor, "targets": [*"abcd" * 16]}),
        ("c.outer(post, pre)", {"rule": product}),
        ("make the loss grow", {"rule": hv.rules.adam(rate=-1)}),
        ("hv.rules.adam(rate=", {"lr": 0.1}),
        ("at least two", {"batch": 1}),
        ("no schedule", {"schedule": [1, 0.1]}),
        ("no loss", {"loss": ["poisson"]}),
        ("path of a file", {"checkpoint": True}),
    ],
)
def test_what_cannot_learn_as_asked_is_refused(phrase, options):
    net = network(hv.Dense(2) >> hv.BatchNorm(), shape=2)
    with refused(phrase):
        hv.train(net, X[:, 0, 0, :2], **{"targets": CLASSES} | options)
