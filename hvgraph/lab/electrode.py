"""`Electrode`: chosen units of a network, read without computing or recording the rest."""

import math
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from hvgraph.errors import RunError, require_known, suggest
from hvgraph.io.stills import read_stills
from hvgraph.ir.cropping import cropped
from hvgraph.ir.layout import Concat, Reshape
from hvgraph.ir.leaves import Fill
from hvgraph.ir.node import Node, show
from hvgraph.ir.pointwise import Map
from hvgraph.ir.selection import Sparse, encoded
from hvgraph.ir.step import Probe, Step
from hvgraph.ir.windows import Pool, PoolChannels
from hvgraph.lab.plots import Drawing
from hvgraph.lab.table import Table
from hvgraph.model.parts import Resizing
from hvgraph.model.tracer import NOMINAL_SIZE
from hvgraph.names import groups_of, names_of
from hvgraph.recent import with_newest
from hvgraph.runtime import request
from hvgraph.runtime.job import run_length
from hvgraph.runtime.network import Network, require_network
from hvgraph.stimuli.sets import Screen
from hvgraph.units import Amount

TAP, PEAKS = "the electrode", "the largest responses"
USUAL_UNITS, KEPT, BRIEF = 64, 4, 4
ROUNDING = 1e-4  # Of the largest response near the units: a smaller change is no response.
_PLAIN = {"deg": "px", "cpd": "cycles/px", "ms": "ticks", "Hz": "cycles/tick", "deg/s": "px/tick"}
_placed: weakref.WeakKeyDictionary[Network, dict[Hashable, "Electrode"]] = (
    weakref.WeakKeyDictionary()
)


def areas_in(area: Any, step: Step) -> tuple[str, ...]:
    """As `record` takes them. The name of a group stands for its members."""
    groups = {group for name in step.areas for group in groups_of(name)}
    patterns = [
        f"{a}/*" if isinstance(a, str) and a in groups - {*step.areas} else a
        for a in names_of(area)
    ]
    return request.recorded_names(patterns, step)


def share(given: Any, name: str) -> float:
    if not (isinstance(given, Real) and 0 < float(given) <= 1):
        raise RunError(f"`{name}` is above 0 and up to 1, not {given!r}.")
    return float(given)


def _chosen(units: Any, name: str, dims: tuple[int, ...], seed: int) -> np.ndarray:
    """(unit, 3): each one's channel, row and column."""
    if isinstance(units, int | np.integer):
        count = min(request.whole_number(units, "units", 1), math.prod(dims))
        drawn = np.random.default_rng(seed).choice(math.prod(dims), count, replace=False)
        return np.stack(np.unravel_index(np.sort(drawn), dims), 1)
    if isinstance(units, tuple) and len(units) == 3 and np.ndim(units) == 1:
        units = [units]
    spread = np.unique(np.linspace(0, dims[0] - 1, USUAL_UNITS).round().astype(int))
    table = spread if units is None else np.array(units)
    if table.ndim == 1:
        table = np.c_[table, np.tile(np.array(dims[1:]) // 2, (len(table), 1))]
    if (
        table.shape[1:] != (3,)
        or table.dtype.kind not in "iu"
        or not ((table >= 0) & (table < dims)).all()
        or not len(table)
    ):
        raise RunError(
            f"`units` is a number to sample, a list of channels, or a list of (channel, y, x) "
            f"within {name}, which is {show(dims)}."
        )
    return table


def _tapped(step: Step, chosen: dict[str, np.ndarray]) -> Step:
    taps, peaks = [], []
    sites: dict[Node, list[np.ndarray]] = {}
    for name, units in chosen.items():
        sites.setdefault(step.probes[name].node, []).extend(units[:, 1:])
    boxes = {x: np.array([np.min(at, 0), np.max(at, 0) + 1]) for x, at in sites.items()}
    near = cropped(boxes, step.memory.values())
    for name, units in chosen.items():
        whole, count = step.probes[name].node, len(units)
        x, within = near[whole], units - [0, *boxes[whole][0]]
        table = encoded(np.ravel_multi_index(tuple(within.T), x.shape) + 1)
        picking = Sparse((1, count), (1, 1), (0, 0), (0, 0), table)
        picked = Node(picking, [x, Node(Fill((1, count, 1), 1.0))], x.owner)
        taps.append(Node(Reshape((count, 1, 1)), [picked], x.owner))
        extremes = (Node(Pool(way, x.shape[1:]), [x], x.owner) for way in ("max", "min"))  # type: ignore[arg-type]
        sizes = Node(Map("abs"), [Node(Concat(), [*extremes], x.owner)], x.owner)
        peaks.append(Node(PoolChannels("max", sizes.size, 1, sizes.size), [sizes], x.owner))
    area = step.probes[next(iter(chosen))].area
    added = {
        name: Probe(Node(Concat(), parts, area), area, True, {}, None)
        for name, parts in ((TAP, taps), (PEAKS, peaks))
    }
    return replace(step, probes=step.probes | added)


class Electrode:
    """`centres` are (x, y) in pixels right of and above the middle, and `extents` their widths."""

    def __init__(
        self,
        net: Network,
        chosen: dict[str, np.ndarray],
        steps: Any,
        warmup: Any,
        signals: dict[str, np.ndarray],
    ) -> None:
        step, self.warmup, self._steps, self._signals = net.step, warmup, steps, signals
        if not step.images:
            raise RunError("The model has no image input to show stimuli to.")
        self.net, self.areas = net.with_step(_tapped(step, chosen)), tuple(chosen)
        self.inlet = step.inlets[step.images[0]]
        self.screen = Screen(*self.inlet.dims[1:], self.inlet.degrees, step.dt)
        self._schedule = self.net.engine().schedule((TAP, PEAKS))
        self._area_of = np.repeat(np.arange(len(chosen)), [*map(len, chosen.values())])
        units = np.concatenate([*chosen.values()])
        self.count, self.memo = len(units), {}  # type: ignore[var-annotated]
        self.columns = {"area": np.array(self.areas)[self._area_of]}
        self.columns |= dict(zip(("channel", "y", "x"), units.T, strict=True))
        labels = [step.probes[name].labels for name in chosen]
        for label in (label for label in labels[0] if all(label in each for each in labels)):
            values = [labels[a][label][c] for a, c in zip(self._area_of, units[:, 0], strict=True)]
            self.columns[f"label_{label}"] = np.array(values)
        for name in chosen:
            if name not in step.stimulus_latencies or step.probes[name].field is None:
                raise RunError(f"No image reaches {name}, so it has no receptive fields.")
        self.arrivals = np.array([step.stimulus_latencies[name] for name in chosen])[self._area_of]
        middle = (np.array(self.inlet.dims[1:]) - 1) / 2
        places = np.concatenate([net.positions(n)[u[:, 1], u[:, 2]] for n, u in chosen.items()])
        self.centres = (places - middle)[:, ::-1] * [1, -1]
        fields = [step.probes[name].field for name in chosen]
        self.extents = np.array([field and field.extent for field in fields], float)[self._area_of]

    @property
    def steps(self) -> int:
        """Of a still stimulus."""
        steps, last = run_length(self._steps, {}, self._schedule), self.arrivals.argmax()
        request.require_arrival(self.columns["area"][last], self.arrivals[last], steps)
        return steps

    @property
    def dynamic(self) -> bool:
        stateful = self._schedule.depths.keys() & {s.name for s in self.net.step.states}
        return bool(stateful) or self._schedule.settles_at is None

    def shown(self, stimuli: Any) -> Any:
        by_source = isinstance(stimuli, Mapping)
        return self._signals | (
            stimuli if by_source else dict.fromkeys(self.net.step.images, stimuli)
        )

    def _recorded(self, stimuli: Any, **options: Any) -> Any:
        record, shown = [TAP, PEAKS], self.shown(stimuli)
        return self.net.run(shown, record=record, warmup=self.warmup, noise=False, **options)

    @cached_property
    def _usual_peaks(self) -> np.ndarray:
        """For coloured noise. Gray stimuli may leave an opponent unit nothing but rounding."""
        noise = np.random.default_rng(0).random((4, *self.inlet.dims), np.float32)
        steps = int(self.arrivals.max()) + BRIEF
        return self._recorded(noise, steps=steps)[PEAKS].max((0, 1))

    def run(self, stimuli: Any, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        """(stimulus, time, unit), and for each unit the least change that counts as a response."""
        rec = self._recorded(stimuli, **options)
        peaks = np.maximum(rec[PEAKS].max((0, 1)), self._usual_peaks)
        return rec[TAP].astype(float), ROUNDING * peaks[self._area_of]

    def counted(self, stimuli: Any) -> tuple[np.ndarray, np.ndarray]:
        """(stimulus, unit) for stills: the mean from their arrival on, or the settled value."""
        steps = self.steps
        starts = self.arrivals if self.dynamic else np.full(self.count, steps - 1)
        firsts, own = np.unique(starts, return_inverse=True)
        responses, floor = self.run(
            stimuli, steps=steps, bins=[(f, steps) for f in firsts.tolist()]
        )
        return responses[:, own, np.arange(self.count)], floor

    def in_units(self, values: Any, unit: str) -> tuple[np.ndarray, str]:
        """From pixels and ticks to this unit, if the model has it."""
        factor = self.screen.factor(unit)
        return (np.asarray(values, float) / (factor or 1), unit if factor else _PLAIN[unit])

    def table(
        self,
        title: str,
        measures: dict[str, Any],
        reasons: Sequence[str] | np.ndarray,
        draw: Drawing,
        units: dict[str, str] | None = None,
        **details: Any,
    ) -> Table:
        """`units` says what measures and details would be in; "angle" is always in degrees."""
        measures, details, named = dict(measures), dict(details), {}
        for name, unit in (units or {}).items():
            for holder in (each for each in (measures, details) if name in each):
                kept = holder[name], "deg"
                holder[name], named[name] = (
                    kept if unit == "angle" else self.in_units(holder[name], unit)
                )
        columns = self.columns | {name: np.asarray(values) for name, values in measures.items()}
        return Table(title, columns | {"reason": np.array(reasons, str)}, draw, named, details)

    def each(
        self, measure: Callable[[int], Any], names: Sequence[str], reasons: Any
    ) -> dict[str, np.ndarray]:
        """Columns of `measure(unit)`, which gives the values and, last, why any of them is NaN.

        Units that have a reason already are passed over.
        """
        values = np.full((len(names), self.count), np.nan)
        for unit in range(self.count):
            if not reasons[unit]:
                *values[:, unit], reasons[unit] = measure(unit)
        return dict(zip(names, values, strict=True))


def held_signals(signals: Any, step: Step) -> dict[str, np.ndarray]:
    """The one value that each of these signals has throughout."""
    if not isinstance(signals := {} if signals is None else signals, Mapping):
        raise RunError('`signals` is a dict by name, such as `{"attention": 1}`.')
    held = {}
    for name, value in signals.items():
        require_known(name, step.inlets.keys() - step.images, "signal", RunError)
        inlet = step.inlets[name]
        if len(values := read_stills(value, inlet, name).items) > 1:
            raise RunError(f"An experiment holds {name} at one value, and was given {len(values)}.")
        held[name] = np.array(values[0], float).reshape(inlet.shape)
    return held


def electrode(
    net: Network,
    area: Any,
    units: Any = None,
    *,
    steps: Amount | None = None,
    warmup: Amount = 0,
    size: Any = None,
    signals: Mapping[str, Any] | None = None,
    seed: int = 0,
    **unknown: Any,
) -> Electrode:
    """The same units give the same electrode, which remembers their best stimuli."""
    for name in unknown:
        usual = "steps", "warmup", "size", "signals", "seed", "temporal_frequency", "contrast"
        raise RunError(
            f"This experiment has no option {name!r}. {suggest(name, set(usual) - {name})}"
        )
    known = _placed.setdefault(require_network(net), {})
    if size is not None and not net.takes_any_size:
        raise RunError("`size` is for a network that takes images of any size.")
    if net.takes_any_size:
        size = Resizing(size or NOMINAL_SIZE).size
    step = net.step if size in (None, NOMINAL_SIZE) else net.step_at(size)
    seed = request.whole_number(seed, "seed", 0)
    chosen = {n: _chosen(units, n, step.probes[n].node.shape, seed) for n in areas_in(area, step)}
    held = held_signals(signals, step)
    arrays = ((name, each.tobytes()) for name, each in (*chosen.items(), *held.items()))
    key = size, repr(steps), repr(warmup), tuple(held), *arrays
    found = known.get(key) or Electrode(net.at_size(size), chosen, steps, warmup, held)
    _placed[net] = with_newest(known, key, found, KEPT)
    return found
