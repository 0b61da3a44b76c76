import sys

import numpy as np
import pytest
from PIL import Image

import hvgraph as hv
from hvgraph import catalog, cli

SPEC = """
import hvgraph as hv

def model(gain=1.0, tau=20 * hv.ms, delay=0):
    m = hv.Model("mine", dt=10 * hv.ms, steps=4)
    area = m.area("V1", hv.LowPass(tau))
    m.feedforward(m.input("retina", size=8, fit="crop"), area, lambda x: gain * x, delay=delay)
    m.readout("mean", area, hv.GlobalMean())
    return m
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line beside a spec and a white image, and gives its status and its text."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SPEC)
    Image.new("L", (12, 10), 255).save("white.png")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hvgraph", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def test_list_shows_every_spec_with_its_fidelity(command):
    rows = dict(line.split()[:2] for line in command("list")[1].splitlines()[3:])
    assert list(rows) == catalog.shipped()
    assert set(rows.values()) <= {"verified", "published", "adapted"}


def test_describe_takes_a_size_and_shows_algorithms(command):
    status, text = command("describe hubel_wiesel --size 40x48 --algorithms")
    assert status == 0 and "2x40x48" in text and "product 13x13" in text


def test_run_passes_settings_and_times_with_units(command):
    line = "run mine.py white.png --set gain=3 --set tau=10ms --steps 30ms --at 0,20ms -o r.npz"
    assert command(line)[0] == 0
    with np.load("r.npz") as saved:
        np.testing.assert_allclose(saved["mean"].ravel(), 3 * -np.expm1([-1, -3]), rtol=1e-6)
        assert saved["times"].tolist() == [0, 20] and saved["stimuli"].tolist() == ["white.png"]


def test_a_saved_network_serves_as_a_spec(command):
    net = hv.spec("mine.py", gain=2.0).build()
    net.save("net.safetensors")
    assert command("run net.safetensors white.png --record V1 --record mean -o r.npz")[0] == 0
    with np.load("r.npz") as saved:
        np.testing.assert_array_equal(
            saved["V1"], net.run("white.png", record=["V1", "mean"])["V1"]
        )


def test_an_existing_output_is_replaced_only_when_asked_and_on_success(command, tmp_path):
    out = tmp_path / "r.npz"
    out.write_text("precious")
    assert "--overwrite" in command("run mine.py white.png -o r.npz")[1]
    assert command("run mine.py white.png mine.py -o r.npz --overwrite")[0] == 1
    assert out.read_text() == "precious" and not list(tmp_path.glob(".*"))
    assert command("run mine.py white.png -o r.npz --overwrite")[0] == 0
    assert out.read_bytes().startswith(b"PK")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("describe hmx", "Error: There is no spec 'hmx'. Did you mean 'hmax'?"),
        ("describe mine.py --set delay=15ms", "Error: mine.py:7: The delay of retina -> V1"),
        ("describe mine.py --set gian=2", "Did you mean 'gain'?"),
        ("describe mine.py --set gain", "NAME=VALUE"),
        ("describe mine.py --size big", "size='big'"),
        ("describe white.png", "Cannot read white.png as a saved network"),
        ("run mine.py whte.png -o r.npz", "Did you mean 'white.png'?"),
        ("run mine.py white.png --record V2 -o r.npz", "Choose from: mean, retina, V1."),
        ("draw mine.py -o figure.jpg", ".svg, .png, .pdf"),
        ("draw mine.py -o figure.svg --view unrolled --circuit V1", "takes no --circuit"),
        ("draw mine.py -o figure.svg --value V1", "AREA=NUMBER"),
        ("explore mine.py white.png -o page.txt", "ends in .html"),
        ("run mine.py white.png -o r.csv", "--out r.npz"),
        ("run mine.py white.png -o nowhere/r.npz", "Cannot write nowhere/r.npz"),
    ],
)
def test_a_mistake_gives_one_message(command, line, message):
    status, text = command(line)
    assert status == 1 and message in text and "Traceback" not in text


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("--labels latency --value V1=0.25 --title Mine", ["latency 0 ms", "0.25", "Mine"]),
        ("--circuit V1 --size 20", ["V1, opened", "1×20×20"]),
        ("--view unrolled --steps 30ms --at -1", ["time (ms)", "20"]),
        ("--view hierarchy", ["latency (ms)"]),
    ],
)
def test_draw_has_three_views(command, tmp_path, options, shown):
    assert command(f"draw mine.py -o Figure.SVG {options}")[0] == 0
    assert all(text in (tmp_path / "Figure.SVG").read_text("utf-8") for text in shown)


def test_explore_sets_a_lesion_beside_the_intact_model(command, tmp_path):
    assert command("explore mine.py white.png -o page.html --without-areas mean")[0] == 0
    assert '["intact","without mean"]' in (tmp_path / "page.html").read_text("utf-8")
    assert "--overwrite" in command("explore mine.py white.png -o page.html")[1]


def test_several_inputs_are_given_by_name_and_a_name_may_hold_a_comma(command, tmp_path):
    second = 'm.feedforward(m.input("eye", size=8, fit="crop"), m.area("a,b"))\n    return m'
    (tmp_path / "two.py").write_text(SPEC.replace("return m", second))
    assert "NAME=PATH" in command("run two.py white.png -o r.npz")[1]
    assert command("run two.py retina=white.png eye=white.png --record a,b -o r.npz")[0] == 0
    assert np.load("r.npz")["a,b"].min() == 1


def test_probe_reports_on_each_area_of_a_group(command, tmp_path):
    status, _ = command("probe hubel_wiesel --area V1 --size 48 --units 2 -o report.html")
    page = (tmp_path / "report.html").read_text()
    assert status == 0 and "V1/complex, V1/simple of hubel_wiesel" in page and "f1 f0" in page
    status, text = command("probe hubel_wiesel --area V9 -o other.html")
    assert status == 1 and "V9" in text and not (tmp_path / "other.html").exists()


@pytest.mark.parametrize("setting", ["switch=no", "kind=Slow", "kind=[1,2]"])
def test_a_choice_that_a_spec_does_not_offer_is_refused(command, setting, tmp_path):
    declared = 'from typing import Literal\ndef model(switch=True, kind: Literal["slow"] = "slow",'
    (tmp_path / "mine.py").write_text(SPEC.replace("def model(", declared))
    status, text = command(f"describe mine.py --set {setting}")
    assert status == 1 and ("True or False, not 'no'" in text or "is 'slow', not" in text)
    assert command("describe mine.py --set switch=false --set kind=slow")[0] == 0
