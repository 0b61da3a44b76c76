"""What every node's lowering needs: where values are, and somewhere to put launches."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hvgraph.compiler.graph import Graph
from hvgraph.compiler.lower_tables import launch_lookup, launch_taps
from hvgraph.compiler.moving import numbered, positions, taps_of
from hvgraph.compiler.ops import Moved
from hvgraph.compiler.packing import Packed, pack_direct, pack_tiled, real_form
from hvgraph.compiler.parameters import Parameters, aligned_zeros, recipe
from hvgraph.compiler.problem import Algorithm, Problem, ceil
from hvgraph.compiler.program import Buffer, Launch, Pointer
from hvgraph.ir.node import Node, Shape, show
from hvgraph.kernels.routine import Routine
from hvgraph.kernels.staging import Plane
from hvgraph.kernels.target import lanes
from hvgraph.kernels.tile import Epilogue

LEAST_TASK_CYCLES = 4000


@dataclass(frozen=True)
class Placed:
    """Channels-last values in memory. A `stride` of zero shows every stimulus the same ones."""

    data: Pointer
    stride: int
    shape: Shape

    def plane(self, *border: Any) -> list[Plane]:
        channels, height, width = self.shape
        return [Plane(self.data, self.stride, height, width, channels, *border)]


class Origins(NamedTuple):
    """Where kernels have put a job's parameters. Its arrays then hold positions there."""

    filters: Placed | None = None
    scale: Placed | None = None
    bias: Placed | None = None


@dataclass(frozen=True)
class Job:
    """One convolution or distance. `filters` is called only if none are packed under `key`."""

    problem: Problem
    x: Placed
    key: Hashable
    filters: Callable[[], np.ndarray]
    scale: np.ndarray
    bias: np.ndarray
    out: Epilogue
    measure: str
    border: tuple[int, int, int] = (0, 0, 0)  # Top, left, and what lies beyond.
    origins: Origins = Origins()  # noqa: RUF009

    def label(self, algorithm: Algorithm) -> str:
        return f"{self.measure} {show(self.problem.kernel)}: {algorithm}"


class Lowering:
    """`node` is the one being lowered, and `batch` the number of stimuli that it has."""

    def __init__(self, graph: Graph, parameters: Parameters, threads: int) -> None:
        self.graph, self.parameters, self.threads = graph, parameters, threads
        self.itemsize, self.lanes = parameters.dtype.itemsize, lanes(parameters.dtype)
        self.maps: dict[Node, Placed] = {}
        self.held: list[object] = []  # Packed weights live as long as the plan does.
        self.setup: list[Launch] = []
        self.launches: list[Launch] = []
        self._relearned: dict[Hashable, Packed] = {}
        self.node: Node
        self.batch: int

    def __getitem__(self, node: Node) -> Placed:
        if node not in self.maps:
            placed = self.packed(
                ("map", recipe(node)),
                lambda: self.parameters.place(self.parameters.value(node).transpose(1, 2, 0)),
            )
            self.maps[node] = Placed(Pointer(placed), 0, node.shape)
        return self.maps[node]

    def packed(self, key: Any, pack: Any) -> Any:
        self.held.append(self.parameters.packed(key, pack))
        return self.held[-1]

    def origin(self, node: Node) -> Placed | None:
        """Where a parameter is, unless its values are known by now."""
        if node in self.graph.parametric:
            return None
        return self.origin(node.inputs[0]) if len(node.shape) == 4 else self[node]

    def contents(self, node: Node) -> np.ndarray:
        """Its values, or else their positions in its origin."""
        if node in self.graph.parametric:
            return self.parameters.value(node)
        if isinstance(node.op, Moved) and len(node.shape) == 4:
            return node.op.move(self.contents(node.inputs[0]))
        return positions(node.shape)

    @contextmanager
    def _in_setup(self) -> Iterator[None]:
        before, self.launches, self.batch = (self.launches, self.batch), self.setup, 1
        yield
        self.launches, self.batch = before

    def place(self, contents: np.ndarray, origin: Placed | None) -> np.ndarray:
        if origin is None:
            return self.parameters.place(contents)
        placed = aligned_zeros(contents.size, self.parameters.dtype)
        with self._in_setup():
            launch_lookup(self, contents, origin, Pointer(placed))
        return placed

    def filters(self, job: Job, algorithm: Algorithm) -> Packed:
        """Packed once for every batch and size of map, and if possible for every stride."""
        p, dtype, fold, origin = job.problem, self.parameters.dtype, algorithm.fold, job.origins[0]
        sparse = job.measure == "product" and (fold > 1 or not p.packs_whole)
        tiled = algorithm.transforms and not algorithm.late
        how = (job.measure, algorithm, p.stride) if tiled else (sparse, fold, fold > 1 and p.stride)
        key = job.key, how, p.dilation, p.groups

        def pack() -> Packed:
            if tiled:
                later = [partial(self._transform_later, origin)] if origin else []
                return pack_tiled(job.filters(), p, algorithm, dtype, *later)
            if origin is None:
                return pack_direct(job.filters(), p, fold, dtype, sparse)
            packed = pack_direct(job.filters(), p, fold, np.dtype("int32"), sparse)
            return replace(packed, store=self.place(packed.store, origin))

        if origin is None:
            return self.packed(key, pack)
        if key not in self._relearned:
            self._relearned[key] = pack()
        return self._relearned[key]

    def _transform_later(
        self,
        origin: Placed,
        taps: np.ndarray,
        down: np.ndarray,
        across: np.ndarray,
        into: np.ndarray,
    ) -> None:
        """What `transform_now` does, as launches of the setup."""
        (columns, rows), inner, parts = taps.shape[:2], taps[0, 0].size, into.shape[2]
        points = len(across)
        if parts > 1:  # The first pass leaves the parts outside the rows, and the second inside.
            across, down = real_form(across)[:, ::2], real_form(down)
            down = np.hstack([down[:, ::2], down[:, 1::2]])
        with self._in_setup():
            x, halfway = self.temporary(taps.size), self.temporary(len(across) * rows * inner)
            y = self.temporary(into.size) if parts > 1 else Placed(Pointer(into), 0, into.shape)
            launch_lookup(self, taps, origin, x.data)
            label, sizes = "filters to points", (points, parts * rows, inner)
            launch_taps(
                self, taps_of(across), x.data, halfway.data, (1, columns, rows * inner), label
            )
            launch_taps(self, taps_of(down), halfway.data, y.data, sizes, label)
            if parts > 1:
                order = numbered(len(into), parts, *taps.shape[2:])
                launch_lookup(self, order.swapaxes(1, 2), y, Pointer(into))

    def epilogue(self, job: Job, algorithm: Algorithm) -> Epilogue:
        given = zip((job.scale, job.bias), job.origins[1:], strict=True)
        scale, bias = (
            self.place(np.concatenate([v] * algorithm.fold), origin) for v, origin in given
        )
        return job.out._replace(scale=scale, bias=bias)

    def temporary(self, *shape: int) -> Placed:
        size = math.prod(shape)
        return Placed(Pointer(Buffer(self.batch * size * self.itemsize)), size, shape)

    def pieces(self, cycles: float, most: int) -> int:
        """Into how many tasks to cut one stimulus's work, so that all threads get a fair share."""
        wanted = ceil(4 * self.threads, self.batch) if self.threads > 1 else 1
        worthwhile = int(cycles // LEAST_TASK_CYCLES)
        if self.threads < worthwhile < wanted:
            worthwhile -= worthwhile % self.threads
        return max(min(max(wanted, int(cycles // 1e6)), worthwhile, most), 1)

    def launch(
        self,
        kernel: Routine,
        arguments: Any,
        tasks: int,
        cycles: float,
        label: str,
        scratch: int = 0,
    ) -> None:
        """`cycles` is for all stimuli, and `scratch` in reals."""
        self.launches.append(
            Launch(
                kernel, arguments, tasks, cycles, scratch * self.itemsize, self.node.owner, label
            )
        )
