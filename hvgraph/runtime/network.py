"""`Network`: a traced model with its weights."""

import hashlib
import importlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hvgraph.errors import ModelError, RunError
from hvgraph.io import saved
from hvgraph.io.checkpoints import read_checkpoint
from hvgraph.io.files import PathName
from hvgraph.ir.node import show
from hvgraph.ir.step import CLASS, Labels, Step
from hvgraph.model.model import Model
from hvgraph.model.parts import Resizing
from hvgraph.model.selection import tensors_in
from hvgraph.model.tracer import trace
from hvgraph.recent import with_newest
from hvgraph.runtime import description, request
from hvgraph.runtime.recording import Recording
from hvgraph.runtime.request import Options
from hvgraph.runtime.resources import cores, require_memory
from hvgraph.runtime.weights import checked, weights_for
from hvgraph.units import Amount, Quantity, deg

if TYPE_CHECKING:
    from hvgraph.runtime.engine import Engine
    from hvgraph.runtime.simulation import Simulation
    from hvgraph.viz import Diagram

SIZES_KEPT = 8


@cache
def _running() -> Any:
    """It imports numba, which only running needs."""
    return importlib.import_module("hvgraph.runtime.run")


class Network:
    """Made by `Model.build` or `hv.load`. It never changes, so threads may share it.

    If an input has no size, the network keeps its model and traces it for each size that it sees.
    """

    def __init__(
        self,
        step: Step,
        weights: Mapping[str, np.ndarray],
        dtype: DTypeLike,
        threads: int | None,
        unsized: Model | None = None,
    ) -> None:
        if dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise ModelError(f'`dtype` is "float32" or "float64", not {dtype!r}.')
        self.step, self.dtype, self._unsized = step, np.dtype(dtype), unsized
        self.threads_asked = threads  # Another machine may have other cores.
        self.threads = (
            cores() if threads is None else request.whole_number(threads, "threads", 1, 1024)
        )
        self._weights = checked(weights, step.tensors, self.dtype)
        self._engines: dict[tuple[int, int] | None, Engine] = {}
        self.replays: dict[Hashable, Any] = {}

    @classmethod
    def from_model(
        cls,
        model: Model,
        seed: int,
        size: Any,
        weights: PathName | Mapping[str, ArrayLike] | None,
        fresh: Any,
        threads: int | None,
        dtype: DTypeLike,
    ) -> "Network":
        seed = request.whole_number(seed, "seed", 0)
        traced = trace(model, None if size is None else Resizing(size).size)
        checkpoints = model.checkpoints if weights is None else {"": weights}
        given = {root: read_checkpoint(each) for root, each in checkpoints.items()}
        unsized = size is None and model.takes_any_size
        anew = set() if fresh is None else tensors_in(fresh, traced.step)
        values, step = weights_for(traced, seed, given, anew), traced.step
        classes = {
            root + area: names
            for root, source in ({} if anew else checkpoints).items()
            for area, names in saved.classes_in(source).items()
            if root + area in step.probes and step.probes[root + area].shape[0] == len(names)
        }
        step = _with_classes(step, classes)
        return cls(step, values, dtype, threads, model if unsized else None)

    def __repr__(self) -> str:
        return f"<Network {self.step.name!r}, {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        parts = saved.encode(self.step), self.step.constants, self._weights
        return _unpickled, (*parts, self.dtype.name, self.threads_asked, self._unsized)

    def __deepcopy__(self, memo: Any) -> "Network":
        return self

    @property
    def weights(self) -> Mapping[str, np.ndarray]:
        """Read-only arrays by name. `with_weights` gives a network with others."""
        return MappingProxyType(self._weights)

    def with_weights(self, weights: PathName | Mapping[str, ArrayLike]) -> "Network":
        """A network in which these tensors replace those of the same names."""
        merged = self._weights | read_checkpoint(weights)
        return Network(self.step, merged, self.dtype, self.threads_asked, self._unsized)

    def with_step(self, step: Step) -> "Network":
        """Other equations on the same weights, whose packed forms the two networks share."""
        self.require_size("This")
        return self._twin(step)

    def _twin(self, step: Step) -> "Network":
        twin = object.__new__(Network)
        shared = {"_shared": self._shared, "_weights_digest": self._weights_digest}
        vars(twin).update(vars(self) | shared, step=step, _engines={}, replays={})
        vars(twin).pop("fingerprint", None)
        return twin

    def with_classes(self, classes: Mapping[str, Sequence[str]]) -> "Network":
        """With a name for each unit of these areas, or with none."""
        return self._twin(_with_classes(self.step, classes))

    def at_size(self, size: Any) -> "Network":
        """If it takes images of any size, a network of this one. Any other fits them to its own."""
        if not self.takes_any_size:
            return self
        return Network(
            self.step_at(Resizing(size).size), self._weights, self.dtype, self.threads_asked
        )

    @property
    def takes_any_size(self) -> bool:
        return self._unsized is not None

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the graph, the preprocessing and the weights."""
        graph = saved.encode(self.step).encode()
        return hashlib.sha256(graph + self._weights_digest).hexdigest()[:32]

    @cached_property
    def _weights_digest(self) -> bytes:
        digest = hashlib.sha256()
        for array in self._weights.values():
            digest.update(array.data)
        return digest.digest()

    @cached_property
    def _shared(self) -> tuple[Any, Any]:
        """What the engines for all sizes have in common."""
        from hvgraph.compiler.parameters import Parameters
        from hvgraph.runtime.workspace import Workspaces

        return Parameters(self._weights, {}, self.dtype), Workspaces()

    def step_at(self, size: tuple[int, int] | None) -> Step:
        """The step for images of this size. A network of one size fits them to its own."""
        if size is None or self._unsized is None:
            return self.step
        step = trace(self._unsized, size).step
        if step.tensors != self.step.tensors:
            raise ModelError(
                f"The weights of {step.name} depend on the size of its input, so it cannot "
                f"take images of any size. Give the input a size, or use `build(size={size})`."
            )
        return _with_classes(step, _classes_in(self.step))

    def engine(self, size: tuple[int, int] | None = None) -> "Engine":
        engine = self._engines.get(size)
        if engine is None:
            from hvgraph.runtime.engine import Engine  # Imports numba, which only running needs.

            step = self.step_at(size)
            parameters, workspaces = self._shared
            parameters.constants.update(step.constants)
            engine = Engine(step, parameters, workspaces)
            self._engines = with_newest(self._engines, size, engine, SIZES_KEPT)
        return engine

    def require_size(self, purpose: str, option: str = "`size=`") -> None:
        if self.takes_any_size:
            raise RunError(f"{purpose} needs a network of one size. Build it with {option}.")

    def run(
        self,
        stimuli: Any = None,
        *,
        steps: Amount | None = None,
        record: Any = None,
        at: Any = None,
        bins: Any = None,
        warmup: Amount = 0,
        trials: int = 1,
        seed: int = 0,
        ids: Iterable[int | str] | None = None,
        noise: bool = True,
        allow_unreached: bool = False,
        progress: Callable[[int, int], None] | None = None,
        pool: str | int | None = None,
        skip_bad: bool = False,
        out: PathName | None = None,
        overwrite: bool = False,
        client: Any = None,
    ) -> Recording:
        """Show each stimulus to a network at rest, and record.

        `stimuli` is files, a folder, an array, a `Movie`, a `Sequence`, or a dict of them by
        source. `at` keeps only some ticks; `bins` averages over a width or over (start, stop)
        pairs. `warmup` blank ticks come first. Noise is keyed by `seed`, trial and `ids`, and
        `noise=False` replaces each draw by its mean. `progress(done, total)` counts presentations.

        `pool` is "mean" or "max" over space, or the side of a grid to shrink maps to. `skip_bad`
        leaves NaN for a stimulus that cannot be used. `out` is a .zarr store to stream to and
        resume, or a .npz or .mat file. A `dask.distributed` `client` does the work on its cluster.
        """
        options = Options(
            *(steps, record, at, bins, warmup, trials, seed, ids, noise, allow_unreached),
            *(progress, pool, skip_bad, out, overwrite, client),
        )
        return _running().run(self, stimuli, options)

    def profile(self, stimuli: Any = None, **options: Any) -> description.Profile:
        """The time that each area's kernels take in `run(stimuli, **options)`, once warm."""
        self.run(stimuli, **options)
        timings: dict[Any, list[float]] = {}
        _running().run(self, stimuli, Options(**options), timings)
        return description.Profile.of(timings)

    def start(
        self,
        batch: int = 1,
        *,
        record: Any = None,
        warmup: Amount = 0,
        seed: int = 0,
        ids: Iterable[int | str] | None = None,
        noise: bool = True,
    ) -> "Simulation":
        """A simulation to drive tick by tick."""
        from hvgraph.runtime.simulation import Simulation

        self.require_size("`start`")
        return Simulation(self, batch, record, warmup, seed, ids, noise)

    def describe(
        self, steps: Amount | None = None, *, algorithms: bool = False
    ) -> description.Description:
        """Each area's shape, receptive field, latency, parameters, operations and memory.

        Receptive fields are those after `steps` ticks, by default the model's or one sweep's.
        `algorithms` adds how each filter is computed for a single stimulus.
        """
        step, ticks = self.step, description.span_of(steps, self.step)
        launches = self.engine().launches(ticks) if algorithms else []
        sizes = {show(inlet.dims[1:]) for inlet in step.inlets.values() if inlet.image}
        note = f" (takes any size; shown for {' and '.join(sizes)})" if self.takes_any_size else ""
        return description.describe(step, self.dtype.itemsize, ticks, launches, note)

    def draw(self, path: PathName | None = None, **options: Any) -> "Diagram":
        """The diagram of the architecture, with the options of `hv.viz.draw`."""
        from hvgraph.viz import draw

        return draw(self, path, **options)

    def labels(self, area: Any) -> Labels:
        """What each channel stands for, such as `{"orientation": (0.0, 45.0, ...)}`."""
        return dict(self.step.probes[request.one_name(area, self.step)].labels)

    def positions(self, area: Any, unit: Quantity | None = None) -> np.ndarray:
        """Each unit's centre on the input, as (y, x, 2) holding a row and a column.

        They are in pixels from the top left one or, with `unit=hv.deg`, degrees from the middle.
        """
        self.require_size("`positions`")
        probe = self.step.probes[request.one_name(area, self.step)]
        if probe.field is None:
            raise RunError(f"No image reaches {probe.area}, so its units have no positions.")
        axes = zip((probe.field.y, probe.field.x), probe.node.shape[1:], strict=True)
        centres = np.stack(
            np.meshgrid(*(a.start + a.step * np.arange(n) for a, n in axes), indexing="ij"), -1
        )
        if unit is None:
            return centres
        if unit != deg or probe.field.degrees is None:
            raise RunError("Positions are in pixels or, if the input has `degrees=`, in `hv.deg`.")
        middle = (np.array(self.step.inlets[probe.field.source].dims[1:]) - 1) / 2
        return (centres - middle) * probe.field.degrees

    def to_torch(
        self,
        steps: Amount | None = None,
        record: Any = None,
        *,
        at: Any = None,
        warmup: Amount = 0,
        movie: bool | str | Iterable[str] = False,
        noise: bool = False,
    ) -> Any:
        """A differentiable `torch.nn.Module` from a tensor to a dict of tensors shaped as in `run`.

        The sources in `movie` take an axis of ticks after that of stimuli. With `noise`, it is
        drawn from PyTorch's generator.
        """
        from hvgraph.hosts.torch import Module
        from hvgraph.hosts.unrolling import Course

        return Module(self, Course.of(self.step, steps, record, at, warmup, movie, noise))

    def to_onnx(
        self,
        path: PathName,
        steps: Amount | None = None,
        record: Any = None,
        *,
        at: Any = None,
        warmup: Amount = 0,
        movie: bool | str | Iterable[str] = False,
    ) -> None:
        """Write a whole run, as `to_torch` computes it, with inputs and outputs named by area."""
        from hvgraph.hosts.onnx import write_run
        from hvgraph.hosts.unrolling import Course

        write_run(path, self, Course.of(self.step, steps, record, at, warmup, movie, False))

    def tick_to_onnx(self, path: PathName, record: Any = None, *, warmup: Amount = 0) -> None:
        """Write one tick, which takes the state and returns the next. Ticks start at `-warmup`."""
        from hvgraph.hosts.onnx import write_tick

        before = request.tick_count(warmup, self.step, "warmup", 0)
        write_tick(path, self, request.recorded_names(record, self.step), before)

    def save(self, path: PathName) -> None:
        """One safetensors file with the weights and the traced graph."""
        self.require_size("`save`")
        saved.write_network(path, self.step, self._weights, self.dtype)


def _classes_in(step: Step) -> dict[str, Any]:
    return {name: p.labels[CLASS] for name, p in step.probes.items() if CLASS in p.labels}


def _with_classes(step: Step, classes: Mapping[str, Sequence[str]]) -> Step:
    probes = dict(step.probes)
    for area, names in classes.items():
        labels = probes[area].labels | {CLASS: tuple(names)}
        probes[area] = replace(probes[area], labels={k: v for k, v in labels.items() if v})
    return replace(step, probes=probes)


def require_network(net: Any) -> Network:
    if not isinstance(net, Network):
        hint = " Call its `.build()`." if isinstance(net, Model) else ""
        raise RunError(f"Expected a network, not a {type(net).__name__}.{hint}")
    return net


def load(path: PathName, *, threads: int | None = None, dtype: DTypeLike | None = None) -> Network:
    """A network that `Network.save` wrote. Loading runs no code from the file."""
    step, weights, stored_dtype = saved.read_network(path)
    # Planning makes tables as long as a map's side or a window, before any map is allocated.
    longest = max(max(*n.shape, n.op.operations(n) // n.size) for n in step.nodes)
    require_memory(100 * longest, f"Planning {path}", "Its maps or windows are too large.")
    return Network(step, weights, dtype or stored_dtype, threads)


def _unpickled(text: str, constants: Any, *rest: Any) -> Network:
    return Network(saved.decode(text, constants), *rest)
