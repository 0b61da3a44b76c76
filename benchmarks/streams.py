"""Large runs and movies: `python -m benchmarks.streams`, on Linux."""

import itertools
import tempfile
import time
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
from moten.pyramids import MotionEnergyPyramid

import hvgraph as hv
from benchmarks import machine
from benchmarks.footprint import resident
from benchmarks.photographs import FPS, jpegs, mp4
from benchmarks.timing import medians
from hvgraph.io.stills import read_stills
from hvgraph.reproductions import motion_pyramid

PHOTO, PHOTOS = (500, 375), 128
SMALL = "import hvgraph as hv, xarray, zarr; net = hv.spec('cornet_z').build(size=64)"
PYRAMID = "import hvgraph as hv, xarray, zarr; net = hv.spec('motion_pyramid').build()"


def from_files(folder: Path) -> dict[str, str]:
    photos, stores, rows = jpegs(folder / "photos", PHOTOS, PHOTO), itertools.count(), {}
    for name, area in (("cornet_s", "IT"), ("vgg16", "fc7")):
        net = hv.spec(name).build()
        inlet, options = net.step.inlets["retina"], {"record": area, "pool": "mean"}
        ready = read_stills(photos, inlet, "retina").load(np.arange(PHOTOS), inlet, net.dtype)
        calls = {
            "memory": lambda x, net=net, o=options: net.run(x, **o),
            "files": lambda _, net=net, o=options: net.run(
                photos, out=folder / f"{next(stores)}.zarr", **o
            ),
        }
        seconds = medians(calls, [ready], 1)
        files, memory = PHOTOS / seconds["files"], PHOTOS / seconds["memory"]
        title = f"`{name}`, images a second: from JPEG files to a store, and in memory"
        rows[title] = f"{files:.1f} and {memory:.1f} ({files / memory:.0%})"
    return rows


def _peak(folder: Path, prepare: str, work: str) -> str:
    start = time.perf_counter()
    return f"{resident(folder, prepare, work)[1]} MB, {time.perf_counter() - start:.0f} s"


def many_images(folder: Path) -> dict[str, str]:
    rows = {}
    for count in (1000, 100_000):
        files = jpegs(folder / str(count), count, (96, 72))
        work = f"net.run('{files}', record='IT', out='{count}.zarr')"
        rows[f"`cornet_z` at 64 px, {count:,} JPEG files to a store"] = _peak(folder, SMALL, work)
    return rows


def long_movie(folder: Path) -> dict[str, str]:
    rows = {}
    for minutes in (1, 60):
        path = mp4(folder / f"{minutes}.mp4", minutes * 60 * FPS)
        work = f"net.run('{path}', out='{minutes}min.zarr')"
        rows[f"`motion_pyramid`, {minutes} min of MP4 to a store"] = _peak(folder, PYRAMID, work)
    return rows


def against_pymoten() -> dict[str, str]:
    movie, theirs = motion_pyramid.drifting(0, 96, (144, 256)), MotionEnergyPyramid((144, 256), FPS)
    calls = {"pymoten": theirs.project_stimulus, "batched": theirs.project_stimulus_batched}
    for dtype in ("float32", "float64"):
        net, steps = hv.spec("motion_pyramid").build(dtype=dtype), 96 + motion_pyramid.DELAY
        calls[dtype] = lambda x, net=net, steps=steps: net.run(hv.Movie(x), steps=steps)
    with redirect_stderr(StringIO()):
        seconds = medians(calls, [movie], 1)
    best = min(seconds["pymoten"], seconds["batched"])
    return {
        "pymoten, 96 frames of 144x256: plain and batched": (
            f"{seconds['pymoten']:.2f} and {seconds['batched']:.2f} s"
        ),
        **{
            f"`motion_pyramid` on the same, in {dtype}": (
                f"{seconds[dtype]:.3f} s, {best / seconds[dtype]:.0f} times as fast"
            )
            for dtype in ("float32", "float64")
        },
    }


def main() -> None:
    print("| what | measured |\n| --- | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for part in (from_files, many_images, long_movie, lambda _: against_pymoten()):
            for what, measured in part(Path(folder)).items():
                print(f"| {what} | {measured} |", flush=True)
    print(f"\n{machine.processor()}; threads: {machine.available_threads()}.")


if __name__ == "__main__":
    main()
