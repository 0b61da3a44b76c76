"""A plot of a filter bank, or of a network's filters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hvgraph.blocks.banks import Bank
from hvgraph.errors import RunError, suggest
from hvgraph.ir.leaves import Weight
from hvgraph.ir.node import show
from hvgraph.ir.step import Labels
from hvgraph.names import name_of
from hvgraph.runtime.choosing import channels_of
from hvgraph.runtime.network import Network
from hvgraph.viz.mosaic import Mosaic, colour_scale, entitle, one_axes, period_of
from hvgraph.viz.subjects import Subject, channel_titles, network_of, varying

TILES_SHOWN, PLANES_SHOWN = 128, 8


def _of_network(net: Network, name: Any) -> tuple[str, np.ndarray, Labels, bool]:
    """The tensor's name, its filters, their labels, and whether they read a colour image."""
    step, name = net.step, None if name is None else name_of(name)
    uses = [
        (node.inputs[1].op.name, node)
        for node in step.nodes
        if node.op.takes_filter and isinstance(node.inputs[1].op, Weight)
    ]
    chosen = [use for use in uses if name in (None, use[0], use[1].owner)]
    chosen = chosen or [use for use in uses if use[0].startswith(f"{name}.")]
    if not chosen:
        known = dict.fromkeys(text for key, node in uses for text in (node.owner, key))
        raise RunError(f"{name!r} has no filters. {suggest(name, known)}")
    key, node = chosen[0]
    tensor, (count, inputs, *size) = step.tensors[key], node.inputs[1].shape
    values = net.weights[key][0] if tensor.ticks else net.weights[key]
    colour = inputs == 3 and node.inputs[0].owner in step.inlets
    return key, values.reshape(count, -1, *size), tensor.labels, colour


def filters(
    source: Subject | Bank | np.ndarray,
    name: Any = None,
    *,
    channels: Any = None,
    ax: Axes | None = None,
    **look: Any,
) -> Axes:
    """A bank, an (out, in, y, x) array, or a network's first filters of a tensor, edge or area.

    Each filter's input channels and frames lie side by side, or are its red, green and blue.
    """
    labels: Labels = {}
    title, colour = "Filters", False
    if isinstance(source, Subject):
        title, bank, labels, colour = _of_network(network_of(source), name)
    elif isinstance(source, Bank):
        bank, labels = source.sample()
    else:
        bank = np.asarray(source)
        if bank.ndim not in (3, 4, 5) or bank.dtype.kind not in "biuf" or not bank.size:
            raise RunError(f"Filters are numbers laid out (out, in, y, x), not {show(bank.shape)}.")
    bank = bank.reshape(len(bank), -1, *bank.shape[-2:]).astype(float)
    colour = colour and bank.shape[1] == 3
    if bank.shape[2:] == (1, 1):  # Weights between channels are best seen as their matrix.
        ax = one_axes(ax)
        chosen = channels_of(channels, len(bank), len(bank))
        matrix = bank[chosen, :, 0, 0]
        image = ax.imshow(matrix, **colour_scale(matrix, {"aspect": "auto"} | look))
        marked = range(0, len(chosen), -(-len(chosen) // 10))
        ax.set_yticks(marked, [str(chosen[row]) for row in marked])
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.1, 0.025, 0.8)))
        ax.set(xlabel="input channel", ylabel="output channel")
        entitle(ax, title)
        return ax
    planes = 1 if colour else min(bank.shape[1], PLANES_SHOWN)
    chosen = channels_of(channels, len(bank), TILES_SHOWN // planes)
    if colour:
        peaks = np.abs(bank[chosen]).max(axis=(1, 2, 3), keepdims=True)
        tiles = np.moveaxis(0.5 + 0.5 * bank[chosen] / np.where(peaks, peaks, 1), 1, 3)
        tiles = np.concatenate([tiles, np.ones_like(tiles[..., :1])], axis=3)
    else:
        tiles = bank[chosen, :planes].reshape(-1, *bank.shape[2:])
        look = colour_scale(tiles, look)
    names = channel_titles(labels)
    titles = [
        "" if plane else names[channel] if names else str(channel)
        for channel in chosen
        for plane in range(planes)
    ]
    period = planes if planes > 2 else planes * period_of([*varying(labels).values()])
    ax = one_axes(ax, (8, 5.5))
    Mosaic(len(tiles), bank.shape[2:], period).show(ax, tiles, titles, **look)
    notes = [
        f"{len(chosen)} of {len(bank)} filters" * (len(chosen) < len(bank)),
        f"{planes} of {bank.shape[1]} inputs each" * (1 < planes < bank.shape[1]),
        ", ".join(varying(labels)),
    ]
    entitle(ax, title + f" ({'; '.join(filter(None, notes))})" * any(notes))
    return ax
