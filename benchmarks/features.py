"""Every feature at a usual size and at ten times that: `python -m benchmarks.features [WORDS]`.

A feature makes its inputs for a size and returns what to time. That is a first call, planning
included, with compiled kernels. Text is a command, timed in a process of its own.
"""

import gc
import itertools
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import hvgraph as hv
from benchmarks.models import chain, looped
from benchmarks.photographs import jpegs, mp4
from hvgraph import lab, stimuli, viz

SIDE, STEEP = 52, 13  # Ten times the job should not take more than `STEEP` times as long.
MODELS = Path(__file__).with_name("models.py")
FEATURES: dict[str, tuple[int, Callable[[int], Callable[[], Any] | str]]] = {}
rng, names = np.random.default_rng(0), (f"file{number}" for number in itertools.count())


def images(count: int, side: int = SIDE) -> np.ndarray:
    return rng.random((count, 1, side, side), np.float32)


def net(**settings: Any) -> hv.Network:
    return looped(**settings).build()


def recording(count: int, **options: Any) -> hv.Recording:
    return net().run(images(count), **{"record": "V2", "at": -1} | options)


@cache
def photos(count: int) -> Path:
    return jpegs(Path(next(names)), count, (301, 213))


@cache
def classes(count: int) -> Path:
    (folder := Path(next(names))).mkdir()
    for name in "abc":
        jpegs(folder / name, count // 3, (301, 213))
    return folder


def table(count: int) -> Path:
    rows = (f"{file};{number % 7};0,5\n" for number, file in enumerate(photos(count).iterdir()))
    (path := Path(f"{next(names)}.csv")).write_text("file;kind;size\n" + "".join(rows))
    return path


def stack(count: int) -> Path:
    np.save(path := Path(f"{next(names)}.npy"), np.uint8(255 * images(count)[:, 0]))
    return path


def clip(frames: int) -> Path:
    return mp4(Path(f"{next(names)}.mp4"), frames)


def saved(areas: int) -> str:
    chain(areas).build().save(path := f"{next(names)}.safetensors")
    return path


def stored(count: int) -> str:
    net().run(images(count), at=-1, out=(path := f"{next(names)}.zarr"))
    return path


def out(suffix: str) -> str:
    return f"{next(names)}.{suffix}"


def described(network: hv.Network) -> str:
    return repr(network.describe())


def stepped(network: hv.Network, ticks: int, batch: int = 1) -> None:
    sim, frame = network.start(batch), images(batch)
    for _ in range(ticks):
        sim.step(frame)


def drawn(plot: Callable[..., Any], *given: Any) -> None:
    np.ravel(plot(*given))[0].figure.savefig(out("png"))
    plt.close("all")


def sparse(side: int) -> hv.Network:
    m = hv.Model()
    m.readout("V1", m.input("retina", size=(side, 30)), hv.Sparse(1, 40, radius=5))
    return m.build()


def shown(made: stimuli.Stimuli) -> np.ndarray:
    return made.render(141)


def timed(title: str, usual: int, make: Callable[[int], Callable[[], Any] | str]) -> None:
    FEATURES[title] = usual, make


timed("build: areas", 30, lambda n: lambda: chain(n).build())
timed("build: rows of a sparse projection", 30, lambda n: partial(sparse, n))
timed(
    "lesion: areas",
    30,
    lambda n: partial(chain(n).without, edges=[f"A{i}->A{i}" for i in range(n)]),
)
timed("describe: areas", 30, lambda n: partial(described, chain(n).build()))
timed("save: areas", 30, lambda n: partial(chain(n).build().save, out("safetensors")))
timed("load: areas", 30, lambda n: partial(hv.load, saved(n)))
timed("run: areas", 30, lambda n: partial(chain(n).build().run, images(1, 11)))
timed("run: stimuli", 300, lambda n: partial(net().run, images(n)))
timed("run: ticks", 300, lambda n: partial(net().run, images(1), steps=n))
timed("run: bins", 100, lambda n: partial(net().run, images(1), steps=3 * n, bins=3))
timed("run: trials", 300, lambda n: partial(net(noise=0.1).run, images(1), trials=n))
timed("run: rows", 300, lambda n: partial(looped().build(size=(n, 301)).run, images(1)))
timed("run: channels", 20, lambda n: partial(net(channels=n).run, images(20)))
timed("run: JPEG files", 300, lambda n: partial(net().run, photos(n)))
timed("run: rows of a table", 300, lambda n: partial(net().run, table(n)))
timed("run: pictures of a stack", 300, lambda n: partial(net().run, stack(n)))
timed("run: frames of an array", 300, lambda n: partial(net().run, hv.Movie(images(n))))
timed("run: frames of an iterator", 300, lambda n: partial(net().run, hv.Movie(iter(images(n)))))
timed("run: frames of an MP4", 300, lambda n: partial(net().run, clip(n)))
timed(
    "run: parts of a sequence",
    30,
    lambda n: partial(net().run, hv.Sequence([(x, 3) for x in images(n)[:, 0]])),
)
timed(
    "run: stimuli with their own gaps",
    30,
    lambda n: partial(
        net().run,
        hv.Sequence([(images(n), 2), (hv.blank, rng.integers(20, size=n)), (images(n), 3)]),
    ),
)
timed(
    "run: sizes of image",
    5,
    lambda n: partial(net(side=None).run, [images(1, 40 + 2 * i)[0] for i in range(n)]),
)
timed("store: stimuli", 300, lambda n: partial(net().run, images(n), record="V2", out=out("zarr")))
timed("store: frames", 1000, lambda n: partial(net().run, clip(n), out=out("zarr")))
timed("read a store: stimuli", 300, lambda n: partial(hv.read_recording, stored(n)))
timed("save .mat: stimuli", 300, lambda n: partial(recording(n).save, out("mat")))
timed("to_xarray: stimuli", 300, lambda n: recording(n).to_xarray)
timed("sweep: settings", 3, lambda n: partial(hv.sweep, looped, {"noise": range(n)}, images(9)))
timed("step: ticks", 300, lambda n: partial(stepped, net(), n))
timed("step: members", 30, lambda n: partial(stepped, net(), 20, n))
timed("imprint: images", 30, lambda n: partial(hv.imprint, net(), "V1", images(n), [3, 5], 3 * n))
timed("gradients: stimuli", 30, lambda n: partial(hv.gradients, net(), images(n), {"V2": 1.0}))
timed(
    "gradients: ticks", 30, lambda n: partial(hv.gradients, net(), images(2), {"V2": 1.0}, steps=n)
)
timed("train: stimuli", 300, lambda n: partial(hv.train, net(), images(n), np.arange(n) % 3))
timed("train: areas", 10, lambda n: partial(hv.train, chain(n).build(), images(3, 11), [0, 1, 2]))
timed("train: JPEG files", 300, lambda n: partial(hv.train, net(), classes(n), shift=2, flip=True))
timed(
    "train, Oja: stimuli",
    300,
    lambda n: partial(hv.train, net(), images(n), rule={"V1->V2": hv.rules.oja}),
)
timed("to_torch: ticks", 10, lambda n: partial(net().to_torch, n))
timed("to_onnx: ticks", 10, lambda n: partial(net().to_onnx, out("onnx"), n))
timed("draw: areas", 30, lambda n: partial(chain(n).draw, out("svg")))
timed("draw unrolled: ticks", 10, lambda n: partial(viz.unrolled, net(), out("svg"), steps=n))
timed("hierarchy: areas", 10, lambda n: partial(drawn, viz.hierarchy, chain(n)))
timed(
    "feature_maps: channels",
    20,
    lambda n: partial(drawn, viz.feature_maps, net(channels=n).run(images(1), record="V2"), "V2"),
)
timed("explore: ticks", 10, lambda n: partial(viz.explore, net(), images(3), out("html"), steps=n))
timed("explore: areas", 10, lambda n: partial(viz.explore, chain(n), images(3, 11), out("html")))
for experiment in (
    *(lab.orientation_tuning, lab.direction_tuning, lab.size_tuning, lab.latency),
    *(lab.gradient_field, lab.preferred_image, lab.reverse_correlation),
):
    timed(f"{experiment.__name__}: units", 3, lambda n, e=experiment: partial(e, net(), "V2", n))
timed("invariance: images", 10, lambda n: partial(lab.invariance, net(), "V2", images(n)))
timed("adversarial: images", 10, lambda n: partial(lab.adversarial, net(), images(n)))
timed("silence: areas", 30, lambda n: partial(lab.silence, chain(n).build(), "A1"))
timed("decoding: stimuli", 200, lambda n: partial(lab.decoding, recording(n), np.arange(n) % 3))
timed("encoding: stimuli", 200, lambda n: partial(lab.encoding, recording(n), rng.random((n, 50))))
timed(
    "compare_rdms: pairs",
    4000,
    lambda n: partial(
        lab.compare_rdms, recording(k := int((2 * n) ** 0.5)), rng.random(k * (k - 1) // 2)
    ),
)
timed(
    "gratings: stimuli", 300, lambda n: partial(shown, stimuli.gratings(frequency=0.1, x=range(n)))
)
timed("dots: ticks", 100, lambda n: partial(shown, stimuli.dots(speed=1, duration=n)))
timed("flow: ticks", 100, lambda n: partial(shown, stimuli.flow(speed=1, duration=n)))
timed("walker: ticks", 100, lambda n: partial(shown, stimuli.walker(period=30, duration=n)))
for kind in (
    stimuli.noise,
    stimuli.paperclips,
    stimuli.contours,
    stimuli.pathfinder,
    stimuli.psvrt,
):
    timed(f"{kind.__name__}: exemplars", 30, lambda n, kind=kind: partial(shown, kind(n)))
for change in (stimuli.occluded, stimuli.scrambled, stimuli.transformed):
    timed(f"{change.__name__}: images", 30, lambda n, c=change: partial(shown, c(images(n))))
timed("hvgraph list", 1, lambda n: "list")
timed("hvgraph describe: areas", 30, lambda n: f"describe {saved(n)}")
timed("hvgraph run: files", 300, lambda n: f"run {MODELS} {photos(n)} -o {out('npz')}")
timed("hvgraph run, to a store: files", 300, lambda n: f"run {MODELS} {photos(n)} -o {out('zarr')}")
timed("hvgraph run: frames", 300, lambda n: f"run {MODELS} {clip(n)} -o {out('mat')}")
timed(
    "hvgraph train: files",
    300,
    lambda n: f"train {MODELS} {classes(n)} --epochs 2 -o {out('safetensors')}",
)
timed("hvgraph probe: units", 3, lambda n: f"probe {MODELS} --area V2 --units {n} -o {out('html')}")
timed("hvgraph draw: areas", 30, lambda n: f"draw {saved(n)} -o {out('pdf')}")
timed(
    "hvgraph explore: ticks",
    10,
    lambda n: f"explore {MODELS} {photos(3)} --steps {n} -o {out('html')}",
)


def seconds(call: Callable[[], Any] | str) -> float:
    if isinstance(call, str):
        command = [sys.executable, "-m", "hvgraph", *shlex.split(call)]
        call = partial(subprocess.run, command, check=True, capture_output=True)
    gc.collect()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(words: list[str]) -> None:
    print("| feature: what grows | usual | s | s, ten times | growth |\n| --- |" + " ---: |" * 4)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for title, (usual, make) in FEATURES.items():
            if not words or any(word in title for word in words):
                # The first of each also compiles kernels and imports libraries.
                small, large = (min(seconds(make(n)) for _ in "12") for n in (usual, 10 * usual))
                growth = f"{large / small:.1f}{' (steep)' * (large > STEEP * small)}"
                print(f"| {title} | {usual:,} | {small:.3f} | {large:.3f} | {growth} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
