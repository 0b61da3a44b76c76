"""The command that reproduces a spec's signature result."""

import importlib
import pkgutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hvgraph import catalog
from hvgraph.cli.options import Overwrite
from hvgraph.errors import HvgraphError, import_extra, require_known
from hvgraph.io.files import new_file, require_figure

if TYPE_CHECKING:
    from hvgraph.lab import Finding

PACKAGE = "hvgraph.reproductions"
HEADER = ["measure", "the paper", "criterion", "ours", "control", "its number", "holds"]


def available() -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(PACKAGE).__path__)
    return sorted({module.name for module in modules} & {*catalog.shipped()})


@dataclass
class Outcome:
    """`findings` holds each measure's for each seed. The `figure` is that of the first seed."""

    name: str
    story: str
    findings: list[tuple["Finding", ...]]
    figure: Any
    seconds: float

    @property
    def holds(self) -> bool:
        return all(each.holds or each.further for seeds in self.findings for each in seeds)

    @property
    def as_stated(self) -> bool:
        """Every claim holds, or is known not to."""
        return all(each.holds or each.why_not for seeds in self.findings for each in seeds)

    def rows(self) -> list[list[str]]:
        def numbers(values: Any) -> str:
            return ", ".join(dict.fromkeys(f"{value:.3g}" for value in values))

        return [
            [
                *(
                    "further: " * seeds[0].further + seeds[0].measure,
                    seeds[0].paper,
                    seeds[0].criterion,
                ),
                numbers(each.ours for each in seeds),
                *(seeds[0].control[0], numbers(each.control[1] for each in seeds)),
                "yes" if all(each.holds for each in seeds) else f"NO. {seeds[0].why_not}".strip(),
            ]
            for seeds in self.findings
        ]


def outcome(name: str, seeds: int, quick: bool) -> Outcome:
    from matplotlib.figure import Figure

    require_known(name, available(), "reproduction of", HvgraphError)
    for module in ("skimage", "sklearn"):
        import_extra(module, "reproduce", "Reproducing a result")
    experiment, start = importlib.import_module(f"{PACKAGE}.{name}"), time.perf_counter()
    figures = [Figure((9, 3), layout="constrained") for _ in range(seeds)]
    runs = [experiment.run(seed, quick, figure) for seed, figure in enumerate(figures)]
    findings, story = [*zip(*runs, strict=True)], (experiment.__doc__ or "").strip()
    return Outcome(name, story, findings, figures[0], time.perf_counter() - start)


def show(result: Outcome) -> None:
    typer.echo(f"{result.name}: {result.story}\n")
    for row in result.rows():
        typer.echo(row[0])
        for name, text in zip(HEADER[1:], row[1:], strict=True):
            typer.echo(f"  {name:<11} {text}")
    held = sum(all(each.holds for each in seeds) for seeds in result.findings)
    verdict = "holds" if result.holds else "DOES NOT HOLD"
    typer.echo(
        f"\nThe signature result {verdict}: {held} of {len(result.findings)} claims do, "
        f"over {len(result.findings[0])} seed(s) in {result.seconds:.0f} s."
    )


def reproduce(
    name: Annotated[str, typer.Argument(help="A shipped spec.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The figure.", show_default="NAME.png")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="The claim must hold for each.")] = 3,
    quick: Annotated[bool, typer.Option("--quick", help="A smaller experiment.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run a spec's signature experiment beside a control. It fails if the claim does not hold."""
    name = name.lower().replace("-", "_")
    out = out or Path(f"{name}.png")
    require_figure(out)
    with new_file(out, overwrite) as partial:
        result = outcome(name, seeds, quick)
        result.figure.savefig(partial, dpi=150)
    show(result)
    typer.echo(f"Wrote {out}")
    if not result.holds:
        raise typer.Exit(1)
