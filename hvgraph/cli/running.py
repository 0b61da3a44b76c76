"""The commands that list, describe and run models."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from hvgraph import catalog, sweeping
from hvgraph.cli.options import (
    At,
    Images,
    Noise,
    Overwrite,
    Record,
    Seed,
    Settings,
    Several,
    Size,
    Spec,
    Steps,
    Warmup,
    Weights,
    amount,
    amounts,
    build,
    is_saved,
    lengths,
    named_values,
    split,
    stimuli,
    swept_values,
)
from hvgraph.errors import HvgraphError, import_extra, listing
from hvgraph.runtime.description import table
from hvgraph.runtime.presentation import Movie
from hvgraph.runtime.recording import SUFFIXES


def list_specs() -> None:
    """The shipped specs."""
    rows = [[name, *catalog.summary(name)] for name in catalog.shipped()]
    typer.echo(table("Shipped specs", ["name", "fidelity", "model"], rows, text=(0, 1, 2)))


def describe(
    spec: Spec,
    settings: Settings = None,
    weights: Weights = None,
    size: Size = None,
    steps: Steps = None,
    algorithms: Annotated[bool, typer.Option(help="Show how each filter is computed.")] = False,
) -> None:
    """Each area's shape, receptive field, latency, parameters, operations and memory."""
    network = build(spec, settings, weights, size)
    typer.echo(network.describe(amount(steps), algorithms=algorithms))


def run(
    spec: Spec,
    images: Images,
    out: Annotated[
        Path, typer.Option("--out", "-o", help="A .zarr store, which can resume, or .npz or .mat.")
    ],
    record: Record = None,
    steps: Steps = None,
    at: At = None,
    bins: Annotated[str | None, typer.Option(help="Average over bins of this width.")] = None,
    pool: Annotated[
        str | None, typer.Option(help="Over space: mean, max, or the side of a grid.")
    ] = None,
    movie: Annotated[bool, typer.Option("--movie", help="Take the images as frames.")] = False,
    fps: Annotated[float | None, typer.Option(help="Of a movie.", show_default="its own")] = None,
    drop_frames: Annotated[
        bool, typer.Option("--drop-frames", help="Let ticks skip a movie's frames.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Leave NaN for a file that cannot be used.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Of a Dask cluster that does the work.")
    ] = None,
    sweep: Annotated[
        Several,
        typer.Option(metavar="NAME=A,B", help="Values of a setting; --out is then a folder."),
    ] = None,
    warmup: Warmup = "0",
    trials: Annotated[int, typer.Option(help="Presentations of each stimulus.")] = 1,
    noise: Noise = True,
    seed: Seed = 0,
    settings: Settings = None,
    weights: Weights = None,
    size: Size = None,
    threads: Annotated[int | None, typer.Option(help="By default, every core.")] = None,
    dtype: Annotated[str | None, typer.Option(help="float32 or float64.")] = None,
    allow_unreached: Annotated[
        bool,
        typer.Option("--allow-unreached", help="Record areas that the stimulus never reaches."),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Show images or movies to a model and save its responses."""
    building = {"seed": seed, "threads": threads, "dtype": dtype}
    swept = swept_values(sweep)
    if swept and is_saved(spec):
        raise HvgraphError("A saved network has no settings to sweep. Give its spec.")
    if out.suffix.lower() not in (".zarr", *SUFFIXES) and not swept:
        raise HvgraphError(
            f"Recordings are .zarr, .npz or .mat. Use --out {out.stem or 'out'}.npz."
        )
    fixed = named_values(settings, "--set")
    first = [f"{name}={values[0]}" for name, values in swept.items()]
    network = build(spec, [*(settings or []), *first], weights, size, **building)
    shown = stimuli(images, network.step.inlets)
    if movie or fps is not None or drop_frames:
        frames = partial(Movie, fps=fps, drop_frames=drop_frames)
        if isinstance(shown, dict):
            shown |= {name: frames(shown[name]) for name in shown.keys() & network.step.images}
        else:
            shown = frames(shown)
    options: dict[str, Any] = {
        "record": split(record, network.step.probes),
        "steps": amount(steps),
        "at": amounts(at),
        "bins": amount(bins),
        "pool": amount(pool and pool.lower()),
        "warmup": amount(warmup),
        "trials": trials,
        "seed": seed,
        "noise": noise,
        "allow_unreached": allow_unreached,
        "skip_bad": skip_bad,
        "out": out,
        "overwrite": overwrite,
    }
    with _client(scheduler) as client:
        if swept:
            given = building | {"weights": weights, "size": lengths(size)}
            runs = sweeping.sweep(
                partial(catalog.spec, spec, **fixed),
                {name: [*map(amount, values)] for name, values in swept.items()},
                shown,
                build={name: value for name, value in given.items() if value is not None},
                client=client,
                **options,
            )
            typer.echo(f"Wrote {len(runs)} stores in {out}")
            return
        with _progress() as progress:
            recording = network.run(shown, client=client, progress=progress, **options)
    typer.echo(f"Wrote {out}: {recording.summary}")
    if skip_bad and (skipped := [*compress(recording.stimuli, recording.conditions["skipped"])]):
        typer.echo(f"Left NaN for {listing(dict.fromkeys(skipped))}", err=True)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    columns, console = (*Progress.get_default_columns(), MofNCompleteColumn()), Console(stderr=True)
    with Progress(*columns, console=console, transient=not console.is_terminal) as bar:
        task = bar.add_task("Running", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        return import_extra("distributed", "cluster", "--scheduler").Client(address)
    except (OSError, ValueError) as cause:
        raise HvgraphError(f"Cannot reach a Dask scheduler at {address}: {cause}") from cause
