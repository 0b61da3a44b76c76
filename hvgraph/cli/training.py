"""The command that trains a model on a folder of images."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from hvgraph.cli.options import (
    At,
    Overwrite,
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
    named_values,
    split,
)
from hvgraph.errors import HvgraphError, listing, require_known
from hvgraph.io.files import new_file, require_figure
from hvgraph.io.saved import require_suffix


def train(
    spec: Spec,
    folder: Annotated[str, typer.Argument(help="A folder for each class, or a CSV with --label.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The .safetensors network to write.")],
    epochs: int = 10,
    rule: Annotated[str, typer.Option(help="Such as adam, sgd, manhattan or oja.")] = "adam",
    rate: Annotated[float | None, typer.Option(help="The rule's learning rate.")] = None,
    rule_settings: Annotated[
        Several,
        typer.Option(
            "--with", metavar="NAME=VALUE", help="Of the rule: decay=1e-4, feedback=sign."
        ),
    ] = None,
    batch: Annotated[int | None, typer.Option(help="By default 32, or 1 for a local rule.")] = None,
    schedule: Annotated[str, typer.Option(help="constant, linear or cosine.")] = "constant",
    clip: Annotated[float | None, typer.Option(help="The largest norm of the gradient.")] = None,
    frozen: Annotated[Several, typer.Option(help="Areas, edges or weights to keep.")] = None,
    fresh: Annotated[
        Several, typer.Option(help="Areas, edges or weights to leave out of --weights.")
    ] = None,
    shift: Annotated[int, typer.Option(help="Move each image by up to this many pixels.")] = 0,
    label: Annotated[str | None, typer.Option(help="The CSV's column of classes.")] = None,
    flip: Annotated[bool, typer.Option("--flip", help="Mirror half of the images.")] = False,
    validation: Annotated[
        str | None, typer.Option(help="A share to hold out, such as 0.1, or another folder.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="Saved every minute, and resumed if it exists.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="A picture of the history to write.")] = None,
    steps: Steps = None,
    at: At = None,
    warmup: Warmup = "0",
    truncate: Annotated[str | None, typer.Option(help="How far back gradients go.")] = None,
    seed: Seed = 0,
    settings: Settings = None,
    weights: Weights = None,
    size: Size = None,
    threads: Annotated[int | None, typer.Option(help="By default, every core.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model to tell classes of images apart, and save the network."""
    from hvgraph.learning import rules, training
    from hvgraph.learning.history import summary
    from hvgraph.learning.rule import RuleType

    known = {name: each for name, each in vars(rules).items() if isinstance(each, RuleType)}
    require_known(rule.lower(), known, "rule", HvgraphError)
    require_suffix(out)
    if checkpoint and checkpoint.expanduser().resolve() == out.expanduser().resolve():
        raise HvgraphError("--checkpoint and --out need different files.")
    if plot:
        require_figure(plot)
    chosen = named_values(rule_settings, "--with") | ({} if rate is None else {"rate": rate})
    share = amount(validation)
    with ExitStack() as files:
        picture = plot and files.enter_context(new_file(plot, overwrite))
        partial = files.enter_context(new_file(out, overwrite))
        network = build(
            spec, settings, weights, size, seed=seed, threads=threads, fresh=split(fresh)
        )
        network.require_size("`hvgraph train`", "--size")
        result = training.train(
            network,
            folder,
            label,
            rule=known[rule.lower()](**chosen),
            epochs=epochs,
            batch=batch,
            schedule=schedule,
            shift=shift,
            flip=flip,
            validation=validation if validation and Path(validation).exists() else share,
            loss=validation and "cross_entropy",
            checkpoint=checkpoint,
            clip=clip,
            frozen=split(frozen, network.step.probes),
            steps=amount(steps),
            at=amounts(at) or -1,
            warmup=amount(warmup),
            truncate=amount(truncate),
            seed=seed,
        )
        result.network.save(partial)
        if picture:
            from matplotlib.figure import Figure

            figure = Figure((4, 3), layout="constrained")
            result.history.plot(ax=figure.subplots())
            figure.savefig(picture, dpi=200)
    for number, measures in enumerate(result.history.epochs, start=1):
        typer.echo(f"epoch {number}: {summary(measures)}")
    typer.echo(f"Wrote {out}, for the classes {listing(result.classes or ())}")
