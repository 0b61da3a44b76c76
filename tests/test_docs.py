"""The manual's examples, and those in `examples/`, run as they are written."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

from hvgraph import catalog
from hvgraph.cli import reproducing
from scripts import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def among_photos(tmp_path, monkeypatch):
    for name in (
        "photo.png",
        "photos/cat.png",
        "photos/cat2.jpg",
        "classes/a/1.png",
        "classes/b/1.png",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(data.chelsea()[::2, ::2]).save(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_hold(page, among_photos):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


def test_commands_succeed_and_write_their_files(among_photos):
    lines = {line for page in PAGES for text in blocks(page, "sh") for line in text.splitlines()}
    commands = {tuple(shlex.split(line, comments=True)) for line in lines if line[:8] == "hvgraph "}
    assert commands
    for command in sorted(commands):
        subprocess.run([sys.executable, "-m", *command], check=True)
        for option in {"--out", "-o"}.intersection(command):
            written = among_photos / command[command.index(option) + 1]
            shutil.rmtree(written) if written.is_dir() else written.unlink()


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]+)', page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("photographs", f" 90.0 deg {'#' * 40}"),
        ("own_model", "no feedback"),
        ("figures", "explorer.html"),
        pytest.param("classify", "which is a cat", marks=pytest.mark.slow),
    ],
)
def test_example_scripts_run(example, expected, capsys, among_photos, monkeypatch):
    monkeypatch.setattr(sys, "argv", [example])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_the_reference_is_current_and_the_manual_teaches_every_name_in_it():
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == (text := reference.page())
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "api.md")
    taught = set(re.findall(r"\w+", manual))
    assert [name for name in re.findall(r"^- `(\w+)", text, re.M) if name not in taught] == []


def test_the_table_of_specs_and_the_gallery_agree_with_the_catalog():
    table, gallery = ((ROOT / "docs" / n).read_text("utf-8") for n in ("specs.md", "gallery.md"))
    for name in catalog.shipped():
        assert re.search(rf"^\|[^|]*`{name}`[^|]*\| {catalog.summary(name)[0]} \|", table, re.M), (
            name
        )
    assert re.findall(r"^## (\w+)", gallery, re.M) == reproducing.available()
