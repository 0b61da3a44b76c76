"""PyTorch and ONNX Runtime agree with `net.run`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hvgraph as hv
from tests.hosts.support import EXPORTERS, session, through_onnx, through_torch, tick_by_tick
from tests.model.support import pictures, recurrent, refused, single
from tests.reference.harness import assert_close, examples, network, random
from tests.reference.recipes import build, declare, recipes
from tests.specs.support import every_spec, photographs, shown, smallest, stimuli_for

# Each layer multiplies rounding by up to 190. ONNX Runtime has no float64 convolution to follow it.
STEEP = {"visnet": ["V1", "V2"]}


@every_spec
def test_every_shipped_spec_exports_to_the_same_responses(name):
    net = smallest(name, dtype="float64" if name in STEEP else "float32")
    stimuli, moving, steps = stimuli_for(net)
    options = {"steps": steps, "record": [a for a in net.step.areas if a not in stimuli]}
    expected = net.run(shown(stimuli, moving), noise=False, **options)
    options["movie"] = moving
    for area, values in through_torch(net, stimuli, **options).items():
        assert_close(values, expected[area], f"{area} in PyTorch")
    if name in STEEP:
        net, options["record"] = smallest(name), STEEP[name]
    for area, values in through_onnx(net, stimuli, **options).items():
        assert_close(values, expected[area], f"{area} in ONNX")


@pytest.mark.parametrize("name", STEEP)
def test_a_steep_spec_exports_in_float32_a_layer_at_a_time_from_the_same_input(name):
    whole, net = hv.spec(name), smallest(name)
    rec = net.run(photographs(net.step.inlets["retina"]), record=net.step.areas)
    for edge in whole.edges.values():
        m, x = hv.Model(), rec[edge.source][:, -1]
        area = m.area(edge.target, whole.parts[edge.target].cell)
        m.feedforward(m.signal(edge.source, shape=x.shape[1:]), area, edge.projection)
        layer = m.build()
        expected = layer.run(x)[edge.target]
        for export in (through_torch, through_onnx):
            assert_close(export(layer, x)[edge.target], expected, f"{edge.name} {export.__name__}")


@examples(25)
@given(recipe=recipes(), steps=st.sampled_from([5, 1, 9, 37]), moving=st.booleans())
def test_random_graphs_export_whole_and_tick_by_tick(recipe, steps, moving):
    net = build(declare(recipe))
    movie = ["retina"] if moving else []
    values = {n: random(2, *[steps] * (n in movie), *shape) for n, shape in recipe.sources.items()}
    stimuli = {name: hv.Movie(v) if name in movie else v for name, v in values.items()}
    latencies = net.step.latencies(frozenset(net.step.inlets))
    record = [
        n for n, p in net.step.probes.items() if n not in values and latencies[p.area] < steps
    ]
    if record:
        expected = net.run(stimuli, steps=steps, record=record)
        for export in EXPORTERS:
            exported = export(net, values, steps=steps, record=record, movie=movie)
            for name in record:
                assert_close(exported[name], expected[name], f"{name} {export.__name__}")


@pytest.mark.parametrize("export", EXPORTERS)
@pytest.mark.parametrize(
    "block",
    [
        hv.Conv(4, (2, 5), stride=(2, 1), dilation=(3, 1), groups=2, padding="reflect"),
        hv.Conv(2, 17, padding="wrap"),
        hv.Conv(6, (3, 2), stride=(2, 3), groups=2, dilation=(1, 2), transposed=True),
        hv.Conv(3, 1, stride=3, transposed=True),
        hv.Conv(3, 2, frames=2, weights=hv.Weights(per_tick=2)),
        hv.Crop(margin=(1, 0, 2, 1)) >> hv.Conv(3, 3, padding="valid"),
        hv.Pad((1, 0, 2, 3)) >> hv.MaxPool(3, stride=2, padding=(2, 0, 1, 2)),
        hv.MeanPool((7, 2), padding="same") >> hv.GlobalMin(),
        hv.LocalResponseNorm(2, alpha=1.0) >> hv.softmax,
        hv.Resize(size=(4, 13)) >> hv.Dense(5) >> hv.Dense(3, transposed=True),
        hv.GaussianTuning(3, (2, 3), stride=2, padding="reflect", sigma=3.0),
        hv.NormalizedDot(3, 3) >> hv.Normalize(0.1, p=1.5, q=2.5, r=0.7),
        lambda x: hv.concat([x, np.ones((2, 7, 8))]) * hv.sigmoid(x[0] - 20) * 1e9,
    ],
    ids=lambda block: "",
)
def test_awkward_settings_export(export, block):
    x = random(3, 4, 7, 8)
    net = network(block, x.shape[1:], "float32")
    assert_close(export(net, x, steps=2)["out"], net.run(x, steps=2)["out"])


@pytest.mark.parametrize("export", EXPORTERS)
def test_a_perfect_match_has_no_distance(export):
    x = 5 + random(1, 4, 12, 12)
    net = network(hv.Distance(x[:, :, 2:10, 3:11], padding="valid"), x.shape[1:], "float32")
    assert_close(export(net, x, steps=1)["out"], net.run(x, steps=1)["out"])


@pytest.mark.parametrize("export", [through_torch, through_onnx])
def test_warmup_and_chosen_ticks_export(export):
    net, options = recurrent(noise=0.5).build(), {"warmup": 4, "at": [5, 2, 5], "record": "V2"}
    expected = net.run(pictures(), noise=False, **options)["V2"]
    assert_close(export(net, pictures(), **options)["V2"], expected)


def test_a_tick_continues_from_a_snapshot():
    net = recurrent().build()
    sim, loaded = net.start(2), session(net.tick_to_onnx)
    for _ in range(4):
        sim.step(pictures())
    state = {f":state:{name}": values for name, values in sim.snapshot().state.items()}
    (logits,) = loaded.run(["logits"], state | {"retina": pictures(), ":tick": np.array(4)})
    assert_close(logits, sim.step(pictures())["logits"])
    assert loaded.get_modelmeta().custom_metadata_map == {
        "fingerprint": net.fingerprint,
        "labels": '{"logits": {}}',
        "dt_ms": "10.0",
    }


@pytest.mark.parametrize("warmup", [1, 3])
def test_a_tick_warms_up_by_itself_or_from_a_snapshot(warmup):
    each_tick = hv.Conv(1, 1, weights=hv.Weights(per_tick=4))
    m = single(hv.LowPass(2), each_tick, size=8, blank=0.5)
    m.feedforward("V1", m.area("V2"), hv.sigmoid, delay=2)
    net, x = m.build(), pictures()
    expected = net.run(x, steps=4, record="V2", warmup=warmup)["V2"]
    assert_close(tick_by_tick(net, x, 4, "V2", warmup=warmup)["V2"], expected)
    loaded = session(lambda path: net.tick_to_onnx(path, "V2", warmup=warmup))
    snapshot = net.start(2, record="V2", warmup=warmup).snapshot()
    state = {f":state:{name}": values for name, values in snapshot.state.items()}
    assert_close(loaded.run(["V2"], state | {"retina": x, ":tick": np.array(0)})[0], expected[:, 0])


def test_a_model_of_any_size_exports_at_the_size_that_is_chosen():
    net, x = single(projection=hv.Conv(2, 3) >> hv.Resize(scale=0.5), size=None).build(), pictures()
    assert_close(through_torch(net, x)["V1"], net.run(x)["V1"])
    assert_close(through_onnx(net.at_size(8), x, record=["V1", "retina"])["retina:out"], x[:, None])
    assert_close(tick_by_tick(net.at_size(8), x, 1)["V1"], net.run(x)["V1"])


def test_a_mistake_is_named(tmp_path):
    net, path = recurrent().build(), tmp_path / "net.onnx"
    with refused("first reaches logits at tick 1"):
        net.to_onnx(path, steps=1)
    with refused("limit", "tick_to_onnx"):
        net.to_torch(steps=10**6)
    with refused("Did you mean 'retina'"):
        net.to_onnx(path, movie="retna")
    assert not path.exists()
