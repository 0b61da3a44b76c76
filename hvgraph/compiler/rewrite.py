"""Choosing how each window operation is computed, which may turn it into several."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hvgraph.compiler.algorithms import choose
from hvgraph.compiler.costs import LAUNCH_CYCLES
from hvgraph.compiler.graph import Graph, readers_of
from hvgraph.compiler.lower_pointwise import partial_of
from hvgraph.compiler.moving import afferents_of, in_rows, trimmed
from hvgraph.compiler.ops import Energy, Filter, FilterGradient, Moved, Nearest, RowDots
from hvgraph.compiler.parameters import Parameters
from hvgraph.compiler.problem import Algorithm, Problem, problem_of
from hvgraph.compiler.sensitivity import sensitive_nodes
from hvgraph.ir.layout import Pad
from hvgraph.ir.learning import Surrogate
from hvgraph.ir.node import Node, Shape
from hvgraph.ir.pointwise import Map
from hvgraph.ir.selection import Sparse
from hvgraph.ir.windows import Conv, ConvTranspose, Distance, Filtering, Pool, PoolChannels
from hvgraph.kernels.target import lanes

EXACT = ("direct", "depthwise")
LEAST_PARTIAL = 4096  # Units whose sum over space is taken as they are computed.


def rewrite(
    graph: Graph, parameters: Parameters, batch: int, sensitive_memory: set[str], exact: bool
) -> Graph:
    """With `exact`, no convolution is transformed, so a zero in the equations is a zero."""
    nodes = graph.live()
    sensitive = sensitive_nodes(graph, nodes, parameters, sensitive_memory)
    readers = readers_of(nodes)
    writer = _Writer(parameters, batch)
    became: dict[Node, Node] = {}
    for node in nodes:
        writer.graph.owner = node.owner
        inputs = [became[parent] for parent in node.inputs]
        match op := node.op:
            case Conv():
                new = writer.conv(op, inputs[0], inputs[1], node in sensitive, exact)
            case ConvTranspose():
                planned = Filter(
                    node.shape, op, None, ("x", "filter"), exact=exact or node in sensitive
                )
                new = writer.graph.add(planned, *inputs)
            case Distance():
                new = writer.planned(op, Algorithm("direct"), *inputs)
            case Pool("min") if op.size == node.inputs[0].shape[1:] and node.pixels == 1:
                alone = len(readers[node.inputs[0]]) == 1
                new = (writer.nearest(inputs[0]) if alone else None) or writer.pool(op, *inputs)
            case Pool("sum") if _sums_a_chain(node, readers):
                sums = writer.graph.add(partial_of(inputs[0], writer.lanes), *inputs)
                new = writer.pool(Pool("sum", sums.shape[1:]), sums)  # type: ignore[arg-type]
            case FilterGradient():
                new = writer.graph.add(replace(op, exact=exact), *inputs)
            case Surrogate():
                new = inputs[0]
            case Sparse():
                new = writer.sparse(op, *inputs)
            case Pool():
                new = writer.pool(op, *inputs)
            case PoolChannels():
                new = writer.pool_channels(op, *inputs)
            case _:
                new = writer.graph.add(op, *inputs)
        became[node] = new
    return writer.graph


def _sums_a_chain(node: Node, readers: dict[Node, list[Node]]) -> bool:
    (x,) = node.inputs
    whole = node.op == Pool("sum", x.shape[1:]) and x.size >= LEAST_PARTIAL  # type: ignore[arg-type]
    return whole and isinstance(x.op, Map) and len(readers[x]) == 1


class _Writer:
    def __init__(self, parameters: Parameters, batch: int) -> None:
        self.graph, self.parameters, self.batch = Graph(), parameters, batch
        self.lanes = lanes(parameters.dtype)
        self._factors: dict[Node, tuple[np.ndarray, ...]] = {}
        self._arrays: dict[tuple[Shape, bytes], Node] = {}

    def array(self, values: np.ndarray) -> Node:
        key = values.shape, values.tobytes()
        if key not in self._arrays:
            self._arrays[key] = self.graph.array(values)
        return self._arrays[key]

    def problem(self, op: Filtering, x: Node, w: Node) -> Problem:
        batch, learns = self.batch if x in self.graph.batched else 1, w not in self.graph.parametric
        return problem_of(op, x.shape, w.shape, batch, self.parameters.dtype.itemsize, learns)

    def sparse(self, op: Sparse, x: Node, w: Node) -> Node:
        reading = afferents_of(op, w.shape)
        afferents = self.graph.add(in_rows(reading.dims, reading), x)
        rows = self.graph.add(in_rows(w.shape), w) if w.shape[0] > 1 else w
        return self.graph.add(RowDots(op.shape(x.shape, w.shape)), afferents, rows)

    def planned(
        self, op: Conv | Distance, algorithm: Algorithm, x: Node, w: Node, *guard: Node
    ) -> Node:
        roles = ("x", "filter", "energy")[: 2 + len(guard)]
        return self.graph.add(
            Filter(op.shape(x.shape, w.shape), op, algorithm, roles), x, w, *guard
        )

    def conv(self, op: Conv, x: Node, w: Node, guarded: bool = False, exact: bool = False) -> Node:
        op, w = self.trimmed(op, x, w)
        p = self.problem(op, x, w)
        if p.depthwise and not p.learns and (factored := self.factored(op, x, w)):
            return factored
        guard = p.batch * (x.size + x.pixels * (32 + sum(p.kernel))) / p.lanes + 4 * LAUNCH_CYCLES
        methods = EXACT if exact else (*EXACT, "winograd", "fourier")
        _, algorithm = choose(p, methods, guard if guarded else 0)
        if (
            algorithm.method == "winograd"
            and not p.learns
            and _cancels_the_mean(self.parameters.value(w))
        ):
            _, algorithm = choose(p, (*EXACT, "fourier"), guard if guarded else 0)
        if not (guarded and algorithm.transforms):
            return self.planned(op, algorithm, x, w)
        return self.planned(op, algorithm, x, w, self.energy(op, x, p.kernel))

    def trimmed(self, op: Conv, x: Node, w: Node) -> tuple[Conv, Node]:
        """Without the taps that lie on zeros for every unit, when the map is the smaller."""
        if op.border != "zero" or op.dilation != (1, 1):
            return op, w
        kept, padding = [], []
        for axis, units in enumerate(op.shape(x.shape, w.shape)[1:]):
            taps, (before, after) = w.shape[2 + axis], op.padding[2 * axis : 2 * axis + 2]
            first = min(max(before - (units - 1) * op.stride[axis], 0), taps - 1)
            stop = min(before + x.shape[1 + axis], taps)
            kept.append((first, stop))
            padding += [before - first, after - (taps - stop)]
        if tuple(padding) == op.padding:
            return op, w
        dims = (*w.shape[:2], *(stop - first for first, stop in kept))
        w = self.graph.add(Moved(dims, trimmed, tuple(kept)), w)
        return replace(op, padding=tuple(padding)), w  # type: ignore[arg-type]

    def factored(self, op: Conv, x: Node, w: Node) -> Node | None:
        """A depthwise filter as a plain sum, or as a column times a row, where it is one."""
        filters = self.parameters.value(w)
        size = filters.shape[2], filters.shape[3]
        fits = max(op.padding[:2]) < size[0] and max(op.padding[2:]) < size[1]
        if (filters == 1).all() and op.border == "zero" and op.dilation == (1, 1) and fits:
            return self.pool(Pool("sum", size, op.stride, op.padding), x)
        if math.prod(size) < 2 * sum(size) + 4:
            return None
        if w not in self._factors:  # It is the same at every tick.
            self._factors[w] = _column_and_row(filters, self.parameters.dtype)
        if not (factors := self._factors[w]):
            return None
        for axis, factor in enumerate(factors):
            one_way = replace(op, **_along(axis, op.stride, op.padding))
            x = self.conv(one_way, x, self.array(factor), exact=True)
        return x

    def energy(self, op: Filtering, x: Node, kernel: tuple[int, int]) -> Node:
        """The sum of squares in each window."""
        over_channels = PoolChannels("sum", x.shape[0], 1, x.shape[0])
        squares = self.pool_channels(over_channels, self.graph.map("multiply", x, x))
        box = Conv(op.stride, op.dilation, op.padding, 1, op.border)
        return self.conv(box, squares, self.array(np.ones((1, 1, *kernel))), exact=True)

    def nearest(self, distances: Node) -> Node | None:
        """The least distance over space without the map of distances, if that is quicker."""
        if not isinstance(distances.op, Filter) or not isinstance(op := distances.op.op, Distance):
            return None
        x, w = distances.inputs
        p = self.problem(op, x, w)
        if op.groups > 1 or op.dilation != (1, 1) or op.border != "zero" or p.learns:
            return None
        cycles, algorithm = choose(p, ("fourier",), 6 * LAUNCH_CYCLES)
        if cycles > choose(p, ("direct",))[0] + p.batch * 2 * distances.size / p.lanes:
            return None
        x, op = self.graph.add(Pad(op.padding), x), replace(op, padding=(0, 0, 0, 0))
        energy = self.energy(op, x, p.kernel)
        return self.graph.add(Nearest((p.outputs, 1, 1), op, algorithm), x, w, energy)

    def pool(self, op: Pool, x: Node) -> Node:
        """Down the columns and then along the rows, if that reads less."""
        channels, rows, columns = op.shape(x.shape)
        whole_row = x.shape[2] * channels / self.lanes
        row = whole_row if op.stride[1] == 1 < columns else columns * -(-channels // self.lanes)
        apart = rows * ((op.size[0] + 4) * whole_row + (op.size[1] + 4) * row) + LAUNCH_CYCLES
        if min(op.size) == 1 or apart >= rows * row * (math.prod(op.size) + 4):
            return self.graph.add(op, x)
        for axis, size in enumerate([(op.size[0], 1), (1, op.size[1])]):
            x = self.graph.add(Pool(op.reduction, size, **_along(axis, op.stride, op.padding)), x)
        return x

    def pool_channels(self, op: PoolChannels, x: Node) -> Node:
        squares = x.op == Map("multiply") and x.inputs[0] is x.inputs[1]
        if squares and op.reduction == "sum" and op.size > 1:
            return self.graph.add(Energy(**vars(op)), x.inputs[0])
        return self.graph.add(op, x)


def _column_and_row(filters: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """Whose product they are, or nothing."""
    columns, strengths, rows = np.linalg.svd(filters.astype(float), full_matrices=False)
    if (strengths[..., 1] > np.finfo(dtype).eps * strengths[..., 0]).any():
        return ()
    return columns[..., :1] * strengths[..., :1, None], rows[..., :1, :]


def _cancels_the_mean(filters: np.ndarray) -> bool:
    """Then a faint contrast gives all of the response, while Winograd's error follows the mean."""
    rows = filters.reshape(len(filters), -1)
    return bool(np.linalg.norm(rows.sum(axis=1)) < 0.1 * np.linalg.norm(rows))


def _along(axis: int, stride: Shape, padding: Shape) -> dict[str, Any]:
    if axis == 0:
        return {"stride": (stride[0], 1), "padding": (*padding[:2], 0, 0)}
    return {"stride": (1, stride[1]), "padding": (0, 0, *padding[2:])}
