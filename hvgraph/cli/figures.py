"""The commands that draw and explore models. They import `hvgraph.viz` late, as it is slow."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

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
    declare,
    is_saved,
    lengths,
    split,
    stimuli,
)
from hvgraph.errors import HvgraphError
from hvgraph.io.files import new_file, require_figure, require_html

Unfold = Annotated[Several, typer.Option(help="Groups to open, such as S1, or '*' for all.")]
Kinds = Annotated[Several, typer.Option(help="Cut the edges of a kind, such as top_down.")]
Areas = Annotated[Several, typer.Option(help="Remove areas.")]
Edges = Annotated[Several, typer.Option(help="Cut edges, such as 'V2->V1'.")]


class View(StrEnum):
    ARCHITECTURE = "architecture"
    UNROLLED = "unrolled"
    HIERARCHY = "hierarchy"


_OPTIONS_OF = {
    View.ARCHITECTURE: {"labels", "values", "circuit", "title"},
    View.UNROLLED: {"record", "at", "title"},
    View.HIERARCHY: set(),
}


def _lesion(spec: str, kinds: Several, areas: Several, edges: Several) -> dict[str, Any]:
    given = {"kind": split(kinds), "areas": split(areas), "edges": split(edges)}
    lesion = {name: value for name, value in given.items() if value}
    if lesion and is_saved(spec):
        raise HvgraphError(f"A lesion needs the model. Give its spec, with --weights {spec}.")
    return lesion


def _groups(unfold: Several) -> Any:
    return unfold == ["*"] or split(unfold) or False


def _values(pairs: Several) -> dict[str, Any] | None:
    parts = [pair.rpartition("=") for pair in pairs or []]
    if not all(area for area, _, _ in parts):
        raise HvgraphError("Write each value as --value AREA=NUMBER.")
    return {area.strip(): amount(number) for area, _, number in parts} or None


def draw(
    spec: Spec,
    out: Annotated[Path, typer.Option("--out", "-o", help="An .svg, .png, .pdf or .dot file.")],
    view: Annotated[
        View, typer.Option(help="What to draw.", case_sensitive=False)
    ] = View.ARCHITECTURE,
    labels: Annotated[
        Several, typer.Option(help="Any of shape, delay, receptive_field, latency, parameters.")
    ] = None,
    values: Annotated[
        Several, typer.Option("--value", metavar="AREA=NUMBER", help="Labels and shades an area.")
    ] = None,
    unfold: Unfold = None,
    circuit: Annotated[str | None, typer.Option(help="An area to open as a circuit.")] = None,
    title: Annotated[str | None, typer.Option(help="By default, the model's name.")] = None,
    steps: Steps = None,
    record: Record = None,
    at: At = None,
    without_kind: Kinds = None,
    without_areas: Areas = None,
    without_edges: Edges = None,
    settings: Settings = None,
    size: Size = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a model's architecture, its unrolled schedule, or its fields and latencies."""
    from hvgraph import viz
    from hvgraph.viz.diagram import format_of

    asked = {"labels": split(labels), "values": _values(values), "circuit": circuit}
    asked |= {"title": title, "record": split(record), "at": amounts(at)}
    options: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    for name in sorted(options.keys() - _OPTIONS_OF[view]):
        raise HvgraphError(f"--view {view} takes no --{name.replace('values', 'value')}.")
    (require_figure if view == View.HIERARCHY else format_of)(out)
    options |= {"steps": amount(steps), "unfold": _groups(unfold)}
    lesion = _lesion(spec, without_kind, without_areas, without_edges)
    with new_file(out, overwrite) as partial:
        subject: Any = (
            build(spec, settings, None, size) if is_saved(spec) else declare(spec, settings)
        )
        subject = subject.without(**lesion) if lesion else subject
        subject = subject.build(size=lengths(size)) if size else subject
        if view == View.HIERARCHY:
            figure: Any = viz.hierarchy(subject, **options)[0].figure
            figure.savefig(partial, dpi=200)
        else:
            (viz.draw if view == View.ARCHITECTURE else viz.unrolled)(subject, partial, **options)
    typer.echo(f"Wrote {out}")


def explore(
    spec: Spec,
    images: Images,
    out: Annotated[Path, typer.Option("--out", "-o", help="The .html file to write.")],
    without_kind: Kinds = None,
    without_areas: Areas = None,
    without_edges: Edges = None,
    record: Record = None,
    steps: Steps = None,
    warmup: Warmup = "0",
    unfold: Unfold = None,
    noise: Noise = True,
    seed: Seed = 0,
    settings: Settings = None,
    weights: Weights = None,
    size: Size = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a page of a model's responses, beside a lesioned copy's if you cut something."""
    from hvgraph.viz import explorer

    require_html(out)
    lesion = _lesion(spec, without_kind, without_areas, without_edges)
    with new_file(out, overwrite) as partial:
        if lesion:
            intact, cut = (
                declare(spec, settings),
                ", ".join(n for ns in lesion.values() for n in ns),
            )
            models = {"intact": intact, f"without {cut}": intact.without(**lesion)}
            building = {"size": lengths(size), "weights": weights, "seed": seed}
            subject: Any = {title: model.build(**building) for title, model in models.items()}
        else:
            subject = build(spec, settings, weights, size, seed=seed)
        step = (subject["intact"] if lesion else subject).step
        page = explorer.explore(
            *(subject, stimuli(images, step.inlets), partial),
            steps=amount(steps),
            record=split(record, step.probes),
            warmup=amount(warmup),
            seed=seed,
            noise=noise,
            unfold=_groups(unfold),
        )
    typer.echo(f"Wrote {out}: {len(page.html) / 1e6:.1f} MB")
