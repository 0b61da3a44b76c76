"""Brain-Score: a network as a subject, with real time bins and visual degrees."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hvgraph.errors import ModelError, RunError, import_extra, require_known, suggest
from hvgraph.hosts.clock import tick_length
from hvgraph.io.images import pixels_of_file, size_of_file
from hvgraph.ir.step import Inlet
from hvgraph.runtime import request
from hvgraph.runtime.choosing import unit_table
from hvgraph.runtime.network import Network, require_network
from hvgraph.units import Amount, Quantity


def _host(module: str) -> Any:
    return import_extra(module, "brainscore", "This adapter")


interface = _host("brainscore_vision.model_interface")
behavior = _host("brainscore_vision.model_helpers.brain_transformation.behavior")
assemblies = _host("brainscore_core.supported_data_standards.brainio.assemblies")

REGIONS = ("V1", "V2", "V4", "IT")
_VALUES_AT_ONCE = 50_000_000
_PLACES = {"y": "channel_y", "x": "channel_x"}


def _covering(bins: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Runs of whole ticks, and each one's weight in each of `bins`, which may split ticks."""
    bins = np.round(bins, 9)
    edges = np.unique([np.floor(bins), np.ceil(bins)])
    overlaps = np.minimum(bins[:, 1:], edges[1:]) - np.maximum(bins[:, :1], edges[:-1])
    used = (overlaps > 0).any(axis=0)
    runs = np.c_[edges[:-1], edges[1:]][used].astype(int).tolist()
    return runs, np.maximum(overlaps[:, used], 0) / np.diff(bins)


def _screen_width(inlet: Inlet) -> float:
    """How many times as wide as the input a square screen is, once it is fitted to the input."""
    height, width = inlet.dims[1:]
    sides = {"crop": max(height, width), "pad": min(height, width)}
    return inlet.zoom * sides.get(inlet.fit or "", width) / width


def _screen(path: str, inlet: Inlet) -> Any:
    """`run` does not zoom a picture that has the input's size, so such a screen is doubled."""
    if inlet.zoom == 1 or size_of_file(path) != inlet.dims[1:]:
        return path
    return pixels_of_file(path).transpose(1, 2, 0).repeat(2, 0).repeat(2, 1)


class BrainModel(interface.BrainModel):  # type: ignore[name-defined]
    """`regions` maps V1, V2, V4 and IT to areas, by default to those of the same names.

    Tasks read the last of `steps` ticks: labels from `logits`, and the others from `readout`, by
    default the highest region. `degrees` and `tick` are for a model that declares neither.
    """

    def __init__(
        self,
        net: Network,
        regions: Mapping[str, Any] | None = None,
        *,
        degrees: Amount | None = None,
        tick: Quantity | None = None,
        readout: Any = None,
        logits: Any = "logits",
        steps: Amount | None = None,
        warmup: Amount = 0,
        seed: int = 0,
        noise: bool = True,
    ) -> None:
        require_network(net)
        step = net.step
        named = (
            {name: name for name in REGIONS if name in step.areas} if regions is None else regions
        )
        self._regions = {name: request.recorded_names(areas, step) for name, areas in named.items()}
        ((source, _),) = request.by_source((), step).items()
        self._inlet, field = step.inlets[source], step.probes[source].field
        own = field and field.degrees and round(field.degrees * self._inlet.dims[2], 9)
        self._degrees = degrees.to("deg") if isinstance(degrees, Quantity) else degrees or own
        if not self._degrees or not math.isclose(self._degrees, own or self._degrees):
            raise ModelError(
                f"The model's input is {own:g} degrees wide. Leave out `degrees=`."
                if own
                else "Say how many degrees the model's input spans, as in `degrees=8`."
            )
        self._degrees = round(self._degrees * _screen_width(self._inlet), 9)
        is_static = step.settling_tick(step.nodes) == 0 and tick is None and step.dt is None
        self._tick = None if is_static else tick_length(step.dt, tick)
        self._net, self._logits, self._steps = net, logits, steps
        ranked = [self._regions[name] for name in REGIONS if name in self._regions]
        self._readout = ranked[-1] if readout is None and ranked else readout
        self._options = {"warmup": warmup, "seed": seed, "noise": noise}
        self._recording: tuple[str, np.ndarray] | None = None
        self._task: Any = None
        self._passive = False

    @property
    def identifier(self) -> str:
        """It changes with the weights and the settings, since Brain-Score caches by it."""
        settings = (
            self._regions,
            self._degrees,
            self._tick,
            self._readout,
            self._logits,
            self._steps,
        )
        text = repr((self._net.fingerprint, settings, self._options))
        return f"{self._net.step.name}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"

    def visual_degrees(self) -> Any:
        """Of the screen that the model is handed, of which an input with `zoom` sees the middle."""
        return self._degrees

    def start_recording(self, recording_target: str, time_bins: Sequence[Any]) -> None:
        if recording_target not in self._regions:
            raise RunError(
                f"No area stands for {recording_target!r}; name one in `regions=`. "
                f"{suggest(recording_target, self._regions)}"
            )
        # Benchmarks pass a single bin as a tuple inside an array with no axes.
        bins = np.array([np.asarray(pair).tolist() for pair in time_bins])
        if bins.shape[1:] != (2,) or (bins[:, 0] >= bins[:, 1]).any():
            raise RunError(f"Time bins are (start, stop) pairs in ms, not {time_bins!r}.")
        if self._tick is not None:
            self._require_within_reach(recording_target, bins, self._tick)
        self._recording, self._task = (str(recording_target), bins), None

    def _require_within_reach(self, region: str, bins: np.ndarray, tick: float) -> None:
        step, ticks = self._net.step, np.round(bins / tick, 9)
        if -ticks.min() > request.tick_count(self._options["warmup"], step, "warmup", 0):
            raise RunError(
                f"A bin starts at {bins.min():g} ms, before the stimulus. Give the model that "
                f"many blank ticks first: `warmup={math.ceil(-ticks.min())}`."
            )
        arrival = min(step.stimulus_latencies.get(n, math.inf) for n in self._regions[region])
        if arrival == math.inf:
            raise RunError(f"The stimulus never reaches {region}.")
        if ticks.max() <= arrival:
            raise RunError(
                f"The stimulus first reaches {region} at {arrival * tick:g} ms, and the last bin "
                f"ends at {bins.max():g} ms. Record later, or shorten the ticks or the delays."
            )

    def start_task(self, task: str, *given: Any, **options: Any) -> None:
        """Brain-Score's own decision rules, on this network's responses."""
        rules = {
            self.Task.label: lambda: behavior.LabelBehavior(self.identifier, self._features),
            self.Task.probabilities: lambda: behavior.ProbabilitiesMapping(
                self.identifier, self._features, "readout"
            ),
            self.Task.odd_one_out: lambda: behavior.OddOneOut(
                self.identifier, self._features, "readout"
            ),
        }
        require_known(task, [self.Task.passive, *rules], "task", RunError)
        self._task, self._passive = None, task == self.Task.passive
        if not self._passive:
            rule = rules[task]()
            if task == self.Task.label and "fitting_stimuli" in options:
                given = (options.pop("fitting_stimuli"),)
            rule.start_task(task, *given, **options)
            self._task = rule

    def look_at(
        self, stimuli: Any, number_of_trials: int = 1, require_variance: bool = False
    ) -> Any:
        stimuli = [stimuli] if isinstance(stimuli, str | os.PathLike) else stimuli
        if self._task is not None:
            return self._task.look_at(stimuli, number_of_trials, require_variance)
        if self._recording is None:
            if self._passive:
                return None
            raise RunError("Call `start_recording` or `start_task` before `look_at`.")
        region, bins = self._recording
        if self._tick is None:
            timing, mixing = {"steps": 1}, np.ones((len(bins), 1))
        else:
            runs, mixing = _covering(bins / self._tick)
            timing = {"steps": max(runs[-1][1], 1), "bins": runs, "allow_unreached": True}  # type: ignore[dict-item]
        seen = stimuli, self._regions[region], number_of_trials, require_variance
        values, coordinates = self._respond(*seen, timing, mixing)
        coordinates["region"] = "neuroid", np.full(values.shape[1], region)
        for name, edge in zip(("time_bin_start", "time_bin_end"), bins.T, strict=True):
            coordinates[name] = "time_bin", edge
        dims = ["presentation", "neuroid", "time_bin"]
        assembly = assemblies.NeuroidAssembly(values, coords=coordinates, dims=dims)
        return assembly.squeeze("time_bin") if len(bins) == 1 else assembly

    def _features(
        self, stimuli: Any, layers: Any, number_of_trials: int = 1, require_variance: bool = False
    ) -> Any:
        areas = request.recorded_names(
            self._logits if "logits" in layers else self._readout, self._net.step
        )
        timing = {"steps": self._steps, "at": -1}
        seen = stimuli, areas, number_of_trials, require_variance
        values, coordinates = self._respond(*seen, timing, np.ones((1, 1)))
        dims = ["presentation", "neuroid"]
        return assemblies.NeuroidAssembly(values[..., 0], coords=coordinates, dims=dims)

    def _respond(
        self,
        stimuli: Any,
        areas: tuple[str, ...],
        trials: int,
        apart: bool,
        timing: dict[str, Any],
        mixing: np.ndarray,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """(presentation, neuroid, time bin), with its trials averaged unless they are `apart`."""
        if hasattr(stimuli, "get_stimulus"):
            columns = {name: stimuli[name].to_numpy() for name in stimuli.columns}
            paths = [str(stimuli.get_stimulus(id_)) for id_ in columns["stimulus_id"]]
        else:
            paths = [*map(str, stimuli)]
            columns = {"stimulus_id": np.array(paths)}
        columns.setdefault("stimulus_path", np.array(paths))
        noisy = self._options["noise"] and self._net.engine().schedule(areas).noisy
        drawn, kept = trials if noisy else 1, trials if apart else 1
        units = sum(self._net.step.probes[name].node.size for name in areas)
        each, parts = max(_VALUES_AT_ONCE // (units * drawn * mixing.shape[1]), 1), []
        for first in range(0, len(paths), each):
            ids = [*map(str, columns["stimulus_id"][first : first + each])]
            chosen = {"record": areas, "trials": drawn, "ids": ids} | timing | self._options
            screens = [_screen(path, self._inlet) for path in paths[first : first + each]]
            rec = self._net.run(screens, **chosen)  # type: ignore[arg-type]
            flat = [rec[name].reshape(len(ids), drawn, mixing.shape[1], -1) for name in areas]
            values = np.concatenate(flat, axis=3)
            values = values if apart else values.mean(axis=1, keepdims=True)
            values = values.swapaxes(2, 3) @ mixing.T.astype(values.dtype)
            parts.append(np.broadcast_to(values, (len(ids), kept, *values.shape[2:])))
        coordinates = {name: ("presentation", np.repeat(v, kept)) for name, v in columns.items()}
        if apart:
            coordinates["trial"] = "presentation", np.tile(np.arange(kept), len(paths))
        shapes = {name: rec[name].shape[2:] for name in areas}
        # Stimuli have an `orientation` or a `phase` too, and coordinates share one namespace.
        labels = {name: {f"unit_{k}": v for k, v in rec.labels[name].items()} for name in areas}
        tables = [
            unit_table(shape, labels[name]) | {"layer": np.full(math.prod(shape), name)}
            for name, shape in shapes.items()
        ]
        for key in (key for key in tables[0] if all(key in table for table in tables)):
            coordinates[_PLACES.get(key, key)] = "neuroid", np.concatenate([t[key] for t in tables])
        names = [f"{name}.{unit}" for name, s in shapes.items() for unit in range(math.prod(s))]
        coordinates["neuroid_id"] = "neuroid", np.array(names)
        return np.concatenate(parts).reshape(len(paths) * kept, len(names), -1), coordinates
