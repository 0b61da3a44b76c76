"""Plots of receptive fields: one on its stimulus, and all of them up the hierarchy."""

import itertools
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from hvgraph.errors import RunError, require_known
from hvgraph.ir.field import Field
from hvgraph.ir.node import Shape, show
from hvgraph.ir.step import Inlet, Step
from hvgraph.runtime import request
from hvgraph.runtime.choosing import position
from hvgraph.runtime.description import span_of
from hvgraph.runtime.presentation import present_all, size_shown
from hvgraph.runtime.shown import Shown
from hvgraph.units import Amount
from hvgraph.viz import style
from hvgraph.viz.folding import Unfold, places
from hvgraph.viz.fonts import as_typed
from hvgraph.viz.mosaic import entitle, given_axes, new_axes, one_axes
from hvgraph.viz.subjects import Subject, step_of


def picture_shape(inlet: Inlet) -> Shape:
    return 3 if inlet.dims[0] == 3 else 1, *inlet.dims[1:]


def pictures(shown: Shown, ticks: list[int], step: Step, source: str) -> np.ndarray:
    """The first stimulus as the input sees it: (time, 1 or 3, y, x), from black at 0 to 1."""
    inlet, first = step.inlets[source], np.zeros(1, int)
    frames = np.concatenate([shown.load(t, first, inlet, np.dtype("float32")) for t in ticks])
    frames = frames if picture_shape(inlet) == inlet.dims else frames.mean(axis=1, keepdims=True)
    black, white = min(frames.min(), 0), max(frames.max(), 1)
    return (frames - black) / (white - black)


def receptive_field(
    subject: Subject,
    area: Any,
    stimulus: Any,
    *,
    unit: tuple[int, int] | None = None,
    steps: Amount | None = None,
    source: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The bounds of what the unit at (y, x) sees after `steps`, drawn on the stimulus.

    The unit is by default the central one, and `source` the input of which it sees most. Calls on
    the same axes add further fields.
    """
    step = step_of(subject)
    shown, _ = present_all(stimulus, step)
    step = step_of(subject, size_shown(shown, step, 0))
    name, ticks = request.one_name(area, step), span_of(steps, step)
    if source is not None:
        require_known(source, step.images, "input", RunError)
    if (field := step.fields_at(ticks - 1, source)[name]) is None:
        raise RunError(f"No image reaches {name} in {style.duration([ticks], None)}.")
    size = step.probes[name].node.shape[1:]
    if unit is not None and np.shape(unit) not in ((2,), (3,)):
        raise RunError(f"`unit` is (y, x) or (channel, y, x), not {unit!r}.")
    y, x = (size[0] // 2, size[1] // 2) if unit is None else unit[-2:]
    y, x = position(y, size[0], f"A row of {name}"), position(x, size[1], f"A column of {name}")
    ax = one_axes(ax, (5, 4.8))
    source, view = field.source, f"{field.source}, {show(step.inlets[field.source].dims[1:])}"
    if ax.images and ax.images[0].get_gid() not in (view, None):
        raise RunError(
            f"These axes show the input {ax.images[0].get_gid()}, and this field is on {view}. "
            "Use other axes, or choose with `source=`."
        )
    if not ax.images:
        seen = max((t for t in range(ticks) if shown[source].key(t) is not None), default=0)
        picture = np.moveaxis(pictures(shown[source], [seen], step, source)[0], 0, 2)
        ax.imshow(picture, cmap="gray", vmin=0, vmax=1, origin="upper", gid=view)
        ax.set(xlabel="pixels", autoscale_on=False)
        entitle(ax, f"Receptive fields after {style.duration([ticks], step.dt)}")
    colours = (style.ORANGE, style.SKY, style.PURPLE, style.GREEN, style.VERMILION)
    centre = field.x.start + x * field.x.step, field.y.start + y * field.y.step
    width, height = field.x.extent, field.y.extent
    degrees = f", {field.extent * field.degrees:.3g}°" if field.degrees else ""
    box = Rectangle(
        (centre[0] - width / 2, centre[1] - height / 2),
        *(width, height),
        fill=False,
        color=colours[len(ax.patches) % len(colours)],
        linewidth=2,
        path_effects=[patheffects.withStroke(linewidth=3.5, foreground="black")],
        label=f"{name} ({y}, {x}): {height:.0f}×{width:.0f} px{degrees}",
    )
    ax.add_patch(box)
    ax.plot(*centre, "+", color=box.get_edgecolor())
    words = [str(patch.get_label()) for patch in ax.patches]
    for text in ax.legend(ax.patches, words, fontsize="small", loc="lower left").get_texts():
        text.set(**as_typed(text.get_text()))
    return ax


def _extent(field: Field | None, in_degrees: bool) -> float:
    if field is None:
        return np.nan
    return field.extent * ((field.degrees or np.nan) if in_degrees else 1)


def hierarchy(
    subject: Subject, *, steps: Amount | None = None, unfold: Unfold = False, axes: Any = None
) -> list[Axes]:
    """Receptive-field size and latency, area by area, on two pairs of axes.

    A field is shown when the stimulus first arrives and, if loops widen it, after `steps`.
    """
    step = step_of(subject)
    rows = [place for place in places(step, unfold) if place.areas[0] not in step.inlets]
    latencies, ticks = step.stimulus_latencies, span_of(steps, step)
    images = [step.probes[name].field for name in step.images]
    in_degrees = bool(images) and all(field and field.degrees for field in images)
    first, last = dict.fromkeys(step.areas, np.nan), dict.fromkeys(step.areas, np.nan)
    length = max(ticks, max(latencies.values(), default=0) + 1)
    for tick, fields in enumerate(itertools.islice(step.widest_fields(), length)):
        for name in step.areas:
            extent = _extent(fields[name], in_degrees)
            first[name] = extent if np.isnan(first[name]) else first[name]
            last[name] = extent if tick == ticks - 1 else last[name]
    size = (3.6, min(max(1.2 + 0.3 * len(rows), 2.6), 200))
    sizes, delays = new_axes(2, size, sharey=True) if axes is None else given_axes(axes, 2)
    heights, names = zip(*((y, n) for y, row in enumerate(rows) for n in row.areas), strict=True)
    early, late = (np.array([table[name] for name in names]) for table in (first, last))
    sizes.plot(early, heights, "o", color=style.BLUE, label="on arrival", clip_on=False)
    if (wider := late > early).any():
        grown = np.array(heights)[wider]
        sizes.hlines(grown, early[wider], late[wider], color=style.FAINT, zorder=1)
        after = f"after {style.duration([ticks], step.dt)}"
        sizes.plot(late[wider], grown, "s", color=style.VERMILION, mfc="white", label=after)
        sizes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    arrivals = [latencies.get(name, np.nan) * (step.dt or 1) for name in names]
    delays.plot(arrivals, heights, "o", color=style.BLUE, clip_on=False)
    if not step.dt:
        delays.xaxis.set_major_locator(MaxNLocator(integer=True))
    titles = [place.title for place in rows]
    sizes.set_xlabel(f"receptive field ({'degrees' if in_degrees else 'pixels'})")
    delays.set_xlabel(f"latency ({'ms' if step.dt else 'ticks'})")
    for ax in (sizes, delays):
        ax.set_yticks(range(len(rows)), titles, **as_typed(*titles))
        ax.set(xlim=(0, max(ax.get_xlim()[1], 1)), ylim=(-0.5, len(rows) - 0.5), axisbelow=True)
        ax.grid(axis="y", color=style.SOURCE_FILL)
        ax.spines[["top", "right"]].set_visible(False)
    return [sizes, delays]
