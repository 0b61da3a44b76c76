"""What an experimenter does to a network. Each gives a new one, on the same weights.

`during` is (start, stop) from the stimulus's onset, in ticks or ms. Either may be None.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from hvgraph.errors import RunError, suggest
from hvgraph.ir.leaves import Past, Since
from hvgraph.ir.node import Node, show
from hvgraph.ir.pointwise import broadcast
from hvgraph.ir.step import Kind, Step
from hvgraph.lab.electrode import areas_in
from hvgraph.model.context import setting
from hvgraph.model.signal import Signal, Tape, apply, as_signal, current_tape, maximum, where
from hvgraph.names import select
from hvgraph.runtime import request
from hvgraph.runtime.choosing import channels_of
from hvgraph.runtime.network import Network, require_network
from hvgraph.runtime.presentation import amounts_in

Change = Callable[..., Signal]


def _step_of(net: Network) -> Step:
    require_network(net).require_size("An intervention", "`size=`, or use `net.at_size`")
    return net.step


def _window(during: Any, step: Step) -> list[int | None]:
    ends = [None, None] if during is None else amounts_in(during)
    ticks = [end if end is None else request.tick_count(end, step, "during", 0) for end in ends]
    if len(ticks) != 2 or (ticks[1] is not None and (ticks[0] or 0) >= ticks[1]):
        raise RunError(f"`during` is a start and a later stop, not {during!r}.")
    return ticks


def _changed(net: Network, changes: Mapping[Node, Change], during: Any, **fields: Any) -> Network:
    """Each change takes a node's value and those of its inputs."""
    step, tape, (start, stop) = net.step, Tape(), _window(during, net.step)
    became: dict[Node, Node] = {}
    with setting(current_tape, tape):
        for node in step.nodes:
            tape.area, inputs = node.owner, [became[parent] for parent in node.inputs]
            became[node] = Node(node.op, inputs, node.owner)
            if node in changes:
                old, *parts = (Signal(each, False) for each in (became[node], *inputs))
                new = changes[node](old, *parts).stretched(old.dims)
                new = new if stop is None else apply(Since(stop, True), old, new)
                became[node] = (new if start is None else apply(Since(start, True), new, old)).node
    return net.with_step(
        replace(
            step,
            probes={name: replace(p, node=became[p.node]) for name, p in step.probes.items()},
            memory={name: became[node] for name, node in step.memory.items()},
            deliveries={name: became[node] for name, node in step.deliveries.items()},
            constants=step.constants | tape.constants,
            **fields,
        )
    )


def scale(
    net: Network, factor: float, *, kind: Any = None, edges: Any = None, during: Any = None
) -> Network:
    """Multiply what the edges of a kind, or those named, deliver.

    State of that kind is brought that much nearer to its first value as it is read.
    """
    step, kinds = _step_of(net), [kind] if isinstance(kind, str) else list(kind or ())
    if not (kinds or edges):
        raise RunError("Say which connections: `kind=` or `edges=`.")
    if not isinstance(factor, int | float | np.number) or not np.isfinite(factor):
        raise RunError(f"`factor` is a number, not {factor!r}.")
    for name in kinds:
        if name not in get_args(Kind):
            raise RunError(f"{name!r} is not a kind of edge. {suggest(name, get_args(Kind))}")
        if all(link.kind != name for link in step.links + step.states):
            raise RunError(f"The model has no {name} edge or state.")
    named = select(edges or (), [link.name for link in step.links], "an edge", RunError)
    chosen = {
        link.name for link in step.links + step.states if link.kind in kinds or link.name in named
    }
    changes: dict[Node, Change] = {
        node: lambda x, *_: factor * x for name, node in step.deliveries.items() if name in chosen
    }
    states = chosen & {state.name for state in step.states}
    for node in step.nodes:
        if (
            isinstance(node.op, Since)
            and isinstance(past := node.inputs[0].op, Past)
            and past.name in states
        ):
            changes[node] = lambda x, _, first: first + factor * (x - first)
    gone = chosen if factor == 0 and during is None else set()
    return _changed(
        net,
        changes,
        during,
        links=tuple(e for e in step.links if e.name not in gone or e.kind == "feedforward"),
    )


def cut(net: Network, *, kind: Any = None, edges: Any = None, during: Any = None) -> Network:
    """The edges deliver zeros, and state of their kind stays at its first value."""
    return scale(net, 0, kind=kind, edges=edges, during=during)


def silence(net: Network, area: Any, channels: Any = None, *, during: Any = None) -> Network:
    """Hold at zero the output of an area, or of some of its channels, or a state such as `V1:h`."""
    step, changes = _step_of(net), {}
    for name in areas_in(area, step):
        node = step.probes[name].node
        silent = np.isin(
            np.arange(node.shape[0]), channels_of(channels, node.shape[0], node.shape[0])
        )
        changes[node] = lambda x, *_, silent=silent: where(silent, 0, x)
    return _changed(net, changes, during)


def _on_drive(net: Network, area: Any, values: Any, how: Change, during: Any) -> Network:
    step, changes = _step_of(net), {}
    for name in areas_in(area, step):
        if f"{name}:drive" not in step.probes:
            raise RunError(f"{name} is not an area, and has no drive.")

        def change(drive: Signal, *_: Signal, name: str = name) -> Signal:
            given = as_signal(values)
            if broadcast(given.dims, drive.dims) != drive.dims:
                raise RunError(
                    f"The drive of {name} is {show(drive.dims)}, and this is {show(given.dims)}. "
                    "Give a number, one for each channel, a (y, x) map or a (channel, y, x) one."
                )
            return how(drive, given)

        changes[step.probes[f"{name}:drive"].node] = change
    return _changed(net, changes, during)


def inject(net: Network, area: Any, current: Any, *, during: Any = None) -> Network:
    """Add a current to an area's drive: a number, one a channel, a (y, x) map or a whole one."""
    return _on_drive(net, area, current, Signal.__add__, during)


def attend(net: Network, area: Any, field: Any, *, during: Any = None) -> Network:
    """Multiply an area's drive by `max(1 + field, 0)`, as its `gain` port would."""
    return _on_drive(net, area, field, lambda drive, gain: drive * maximum(1 + gain, 0), during)
