"""Plots of a recording. Each takes matplotlib axes, or makes its own, and returns them."""

import itertools
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import hsv_to_rgb
from matplotlib.ticker import MaxNLocator

from hvgraph.errors import RunError
from hvgraph.names import name_of, names_of, select
from hvgraph.runtime.choosing import (
    channels_of,
    position,
    require_recording,
    responses,
    sample_at,
    time_text,
)
from hvgraph.runtime.recording import Recording
from hvgraph.viz.fonts import as_typed
from hvgraph.viz.mosaic import (
    Mosaic,
    colour_scale,
    entitle,
    given_axes,
    new_axes,
    one_axes,
    period_of,
)
from hvgraph.viz.style import SERIES
from hvgraph.viz.subjects import channel_titles, varying

MAPS_SHOWN = 64
_BARS_ACROSS = 24


def _areas_of(rec: Recording, areas: Any) -> list[str]:
    require_recording(rec)
    if areas is None:
        return list(rec)
    return select(names_of(areas) or [areas], rec.keys(), "a recorded area", RunError)


class _Maps:
    """The mosaic of one area's channels, on a colour scale that holds for all of `values`."""

    def __init__(
        self, rec: Recording, area: str, values: np.ndarray, channels: Any, ax: Axes, look: Any
    ) -> None:
        count, single = values.shape[1], values[0, 0].size == 1
        chosen = channels_of(channels, count, count if single else MAPS_SHOWN)
        labels, titles = varying(rec.labels[area]), channel_titles(rec.labels[area])
        self._values, self._ax = values[:, chosen], ax
        self._mosaic = Mosaic(len(chosen), values.shape[2:], period_of([*labels.values()]))
        named = [titles[channel] if titles else str(channel) for channel in chosen]
        self._image = self._mosaic.show(
            ax, self._values[0], named, **colour_scale(self._values, look)
        )
        some = f"{len(chosen)} of {count} channels" * (len(chosen) < count)
        notes = "; ".join(filter(None, [some, ", ".join(labels)]))
        self._area, self._notes = area, f" ({notes})" * bool(notes)

    def turn_to(self, index: int, time: str) -> None:
        self._image.set_data(self._mosaic.assemble(self._values[index]))
        entitle(self._ax, f"{self._area} at {time}{self._notes}")


def feature_maps(
    rec: Recording,
    area: Any,
    *,
    stimulus: Any = 0,
    at: Any = -1,
    channels: Any = None,
    ax: Axes | None = None,
    **look: Any,
) -> Axes:
    """An area's maps on one colour scale, averaged over trials. `look` goes to `imshow`."""
    trials, sample = responses(rec, area, stimulus), sample_at(rec, at)
    ax = one_axes(ax, (8, 5.5))
    maps = _Maps(rec, name_of(area), trials[:, [sample]].mean(axis=0), channels, ax, look)
    maps.turn_to(0, time_text(rec, sample))
    return ax


class Animation(FuncAnimation):
    """Jupyter plays it inline, and `save("run.gif")` writes it."""

    def _repr_html_(self) -> str:
        return self.to_jshtml()


def animate(
    rec: Recording,
    areas: Any = None,
    *,
    stimulus: Any = 0,
    channels: Any = None,
    fps: float = 4,
    axes: Any = None,
    **look: Any,
) -> Animation:
    """The feature maps over time, with one pair of axes and one colour scale for each area."""
    names = _areas_of(rec, areas)
    courses = [responses(rec, name, stimulus).mean(axis=0) for name in names]
    if not (isinstance(fps, int | float) and 0 < fps <= 100):
        raise RunError(f"`fps` is a number of frames a second up to 100, not {fps!r}.")
    axes = new_axes(len(names), (5.2, 3.8)) if axes is None else given_axes(axes, len(names))
    panels = [
        _Maps(rec, name, values, channels, ax, look)
        for name, values, ax in zip(names, courses, axes, strict=True)
    ]

    def show(sample: int) -> list[Any]:
        for panel in panels:
            panel.turn_to(sample, time_text(rec, sample))
        return []

    show(0)
    figure: Any = axes[0].get_figure(root=True)
    return Animation(figure, show, len(rec.times), interval=1000 / fps)


def time_courses(
    rec: Recording,
    areas: Any = None,
    *,
    stimulus: Any = 0,
    unit: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each area's mean response, or that of a `unit`: a channel or (channel, y, x).

    With several trials, a band shows the standard error. A bin is plotted at its middle.
    """
    ax, names = one_axes(ax, (6, 3.6)), _areas_of(rec, areas)
    times = (rec.bins.sum(axis=1) - (rec.dt or 1)) / 2
    order = np.argsort(times)
    looks = itertools.product(("-", "--", ":", "-."), SERIES)
    fresh = itertools.islice(itertools.cycle(looks), len(ax.lines), None)
    for name, (dashes, color) in zip(names, fresh, strict=False):
        values = responses(rec, name, stimulus)
        where = () if unit is None else tuple(unit) if np.iterable(unit) else (unit,)
        if len(where) not in (0, 1, 3):
            raise RunError(f"`unit` is a channel or (channel, y, x), not {unit!r}.")
        for index, axis in zip(where, ("channel", "row", "column"), strict=False):
            values = values[:, :, position(index, values.shape[2], f"A {axis} of {name}")]
        trials = values.reshape(*values.shape[:2], -1).mean(axis=2, dtype=float)[:, order]
        words = f"{name}{list(map(int, where)) if where else ''}"
        words = words if label is None else f"{words}, {label}"
        mean, marker = trials.mean(axis=0), "o" if len(times) <= 30 else ""
        ax.plot(times[order], mean, color=color, ls=dashes, marker=marker, ms=3.5, label=words)
        if len(trials) > 1:
            error = trials.std(axis=0, ddof=1) / np.sqrt(len(trials))
            ax.fill_between(times[order], mean - error, mean + error, color=color, alpha=0.2, lw=0)
    ax.set_xlabel("time (ms)" if rec.dt else "tick")
    ax.set_ylabel("mean response" if np.size(unit) < 3 else "response")
    if not rec.dt:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    legend = ax.legend(named, [str(line.get_label()) for line in named], frameon=False)
    for text in legend.get_texts():
        text.set(**as_typed(text.get_text()))
    return ax


def _hues(doubled: np.ndarray, peak: float) -> np.ndarray:
    hue = np.angle(doubled) / (2 * np.pi) % 1
    return hsv_to_rgb(np.stack([hue, np.full_like(hue, 0.85), np.abs(doubled) / peak], axis=-1))


def orientation_map(
    rec: Recording, area: Any, *, stimulus: Any = 0, at: Any = -1, ax: Axes | None = None
) -> Axes:
    """The dominant orientation at each place, as hue and as a bar, and its strength as brightness.

    It is the vector sum of the responses' magnitudes over the channels' doubled angles.
    """
    trials, sample, name = responses(rec, area, stimulus), sample_at(rec, at), name_of(area)
    if "orientation" not in varying(rec.labels[name]):
        raise RunError(
            f"The channels of {name} do not differ in an `orientation` label. A bank such as "
            "`hv.gabors` gives them one, and so does `hv.Conv(..., labels=)`."
        )
    turns = np.exp(2j * np.radians(np.array(rec.labels[name]["orientation"], float)))
    doubled = np.tensordot(turns, np.abs(trials[:, sample].mean(axis=0)), 1)
    peak, ax = float(np.abs(doubled).max()) or 1.0, one_axes(ax, (5.6, 4.8))
    ax.imshow(_hues(doubled, peak), interpolation="auto", origin="upper")
    every = -(-max(doubled.shape) // _BARS_ACROSS)
    grid = np.s_[every // 2 :: every, every // 2 :: every]
    rows, columns = (axis[grid].ravel() for axis in np.indices(doubled.shape))
    sampled = doubled[grid].ravel()
    half = 0.45 * every * np.sqrt(sampled / peak)  # The root halves the angle again.
    reach, middle = np.c_[half.real, -half.imag], np.c_[columns, rows]
    bars = np.stack([middle - reach, middle + reach], axis=1)[np.abs(sampled) > 0.1 * peak]
    ax.add_collection(LineCollection([*bars], colors="white", linewidths=0.8), autolim=False)
    ax.set_axis_off()
    key = ax.inset_axes((1.03, 0.1, 0.04, 0.8))
    wheel = _hues(np.exp(2j * np.radians(np.arange(180) + 0.5)), 1 + 1e-9)[:, None]
    key.imshow(wheel, origin="lower", extent=(0, 1, 0, 180), aspect="auto")
    key.set(xticks=[], yticks=range(0, 181, 45), yticklabels=[f"{a}°" for a in range(0, 181, 45)])
    key.yaxis.tick_right()
    entitle(ax, f"Orientation in {name} at {time_text(rec, sample)}")
    return ax
