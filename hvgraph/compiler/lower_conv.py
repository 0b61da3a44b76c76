"""Convolutions and distances: from a node to the jobs that the direct or tiled kernel takes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hvgraph.compiler.algorithms import choose
from hvgraph.compiler.lower_direct import launch_direct
from hvgraph.compiler.lower_tiled import grid_of, launch_tiled
from hvgraph.compiler.lower_window import lower_depthwise
from hvgraph.compiler.lowering import Job, Lowering, Origins, Placed
from hvgraph.compiler.moving import transposed
from hvgraph.compiler.ops import Filter, Nearest
from hvgraph.compiler.parameters import recipe
from hvgraph.compiler.problem import Algorithm, Problem, ceil, problem_of
from hvgraph.ir.node import Node
from hvgraph.ir.windows import Conv, ConvTranspose, Distance
from hvgraph.kernels import nearest, staging
from hvgraph.kernels.direct import Guard
from hvgraph.kernels.tile import Epilogue
from hvgraph.kernels.tiled_arguments import Grid

# A window is recomputed directly when its root mean square is under this share of its tile's.
FAINT = {"fourier": 0.03, "winograd": 0.1}


def lower_filter(low: Lowering, op: Filter, nodes: tuple[Node, ...], y: Placed) -> None:
    inputs = dict(zip(op.roles, nodes, strict=True))
    x, w, (channels, _, width) = low[inputs["x"]], inputs["filter"], y.shape

    def per_channel(role: str, absent: float) -> np.ndarray:
        return np.full(channels, low.contents(inputs[role]).ravel() if role in inputs else absent)

    def filters() -> np.ndarray:
        values = low.contents(w)
        return transposed(values, op.op.groups) if isinstance(op.op, ConvTranspose) else values

    roles = "filter", "scale", "bias"
    origins = Origins(*(low.origin(inputs[role]) if role in inputs else None for role in roles))
    learns = origins.filters is not None
    out = Epilogue(y.data, y.stride, width * channels, channels, y.data, floor=float(op.floor))
    if "residual" in inputs:
        residual = low[inputs["residual"]]
        out = out._replace(residual=residual.data, residual_stimulus=residual.stride, adds=1)
    job = Job(
        problem=problem_of(op.op, x.shape, w.shape, low.batch, low.itemsize, learns),
        x=x,
        key=recipe(w),
        filters=filters,
        scale=per_channel("scale", 1.0),
        bias=per_channel("bias", 0.0),
        out=out,
        measure="distance" if isinstance(op.op, Distance) else "product",
        origins=origins,
    )
    if isinstance(op.op, ConvTranspose):
        methods = ("direct",) if op.exact else ("direct", "winograd", "fourier")
        at_once = x.shape[1:] == (1, 1) and y.shape[1:] == job.problem.kernel and op.op.groups == 1
        for phase in [_one_patch(job)] if at_once and not any(op.op.crop) else _phases(op.op, job):
            _launch(low, phase, choose(phase.problem, methods)[1])
        return
    assert op.algorithm is not None
    if op.algorithm.method == "depthwise" and isinstance(op.op, Conv):
        lower_depthwise(low, op.op, filters(), origins.filters, x, y)
        return
    job = replace(job, border=(op.op.padding[0], op.op.padding[2], staging.BORDERS[op.op.border]))
    if "energy" in inputs:
        _launch_guarded(low, job, op.algorithm, low[inputs["energy"]])
    else:
        _launch(low, job, op.algorithm)


def _window_share(p: Problem, grid: Grid) -> float:
    return math.prod(p.kernel) / (grid.input_rows * grid.input_columns)


def _launch_guarded(low: Lowering, job: Job, algorithm: Algorithm, energy: Placed) -> None:
    p, grid = job.problem, grid_of(job.problem, algorithm)
    totals = low.temporary(grid.down, grid.across)
    launch_tiled(low, job, algorithm, totals=totals)
    ratio = _window_share(p, grid) * FAINT[algorithm.method] ** 2
    guard = Guard(energy.data, totals.data, grid.rows, grid.columns, ratio)
    launch_direct(low, job, choose(p, ("direct",))[1], guard)


def _launch(low: Lowering, job: Job, algorithm: Algorithm) -> None:
    (launch_tiled if algorithm.transforms else launch_direct)(low, job, algorithm)


class _Phase(NamedTuple):
    """Along one axis: the taps that reach these outputs, and how they lie on the input."""

    taps: np.ndarray
    spacing: int
    before: int
    length: int


def _phase(op: ConvTranspose, p: Problem, axis: int, phase: int) -> _Phase:
    stride, dilation = op.stride[axis], op.dilation[axis]
    reads = phase + op.crop[2 * axis] - np.arange(p.kernel[axis]) * dilation
    taps = np.flatnonzero(reads % stride == 0)[::-1]
    before = -int(reads[taps[0]]) // stride if len(taps) else 0
    spacing = dilation // math.gcd(dilation, stride)
    return _Phase(taps, spacing, before, ceil(p.size[axis] - phase, stride))


def _one_patch(job: Job) -> Job:
    """From one pixel, the result in the order of its memory is that of a dense projection."""
    p, ones = job.problem, (1, 1)
    taps = math.prod(p.kernel)
    dense = replace(p, outputs=p.outputs * taps, kernel=ones, stride=ones, dilation=ones, size=ones)
    return replace(
        job,
        problem=dense,
        key=(job.key, "one patch"),
        filters=lambda: job.filters().transpose(2, 3, 0, 1).reshape(dense.outputs, -1, 1, 1),
        scale=np.tile(job.scale, taps),
        bias=np.tile(job.bias, taps),
    )


def _phases(op: ConvTranspose, job: Job) -> Iterator[Job]:
    """A transposed convolution as plain ones, each for the outputs of one phase of the stride.

    Where it can, one takes all the phases of a row as its channels, and so writes whole rows.
    """
    p, out = job.problem, job.out
    joined = (
        op.stride[1] if p.size[1] % op.stride[1] == 0 and p.groups == op.dilation[1] == 1 else 1
    )
    for row, column in np.ndindex(
        min(op.stride[0], p.size[0]), min(op.stride[1] // joined, p.size[1])
    ):
        y, xs = _phase(op, p, 0, row), [_phase(op, p, 1, column + i) for i in range(joined)]
        before = max((x.before for x in xs if len(x.taps)), default=0)
        width = max((before - x.before + len(x.taps) for x in xs if len(x.taps)), default=1)
        problem = replace(
            p,
            outputs=p.outputs * joined,
            kernel=(max(len(y.taps), 1), width),
            stride=(1, 1),
            dilation=(y.spacing, xs[0].spacing),
            size=(y.length, xs[0].length),
            foldable=joined == op.stride[1],
        )
        shift = (row * out.row + column * out.column) * p.itemsize
        yield replace(
            job,
            problem=problem,
            border=(y.before, before, 0),
            key=(job.key, op, row, column, joined),
            filters=partial(_phase_filters, job, y, xs, before, problem.kernel),
            scale=np.tile(job.scale, joined),
            bias=np.tile(job.bias, joined),
            out=out._replace(
                y=out.y + shift,
                residual=out.residual + shift,
                row=out.row * op.stride[0],
                column=out.column * op.stride[1],
            ),
        )


def _phase_filters(
    job: Job, y: _Phase, xs: list[_Phase], before: int, kernel: tuple[int, int]
) -> np.ndarray:
    rows = job.filters()[:, :, y.taps]
    filters = np.zeros((len(xs), *rows.shape[:2], *kernel), rows.dtype)
    for phase, x in zip(filters, xs, strict=True):
        phase[:, :, : len(y.taps), before - x.before + np.arange(len(x.taps))] = rows[..., x.taps]
    return filters.reshape(-1, *filters.shape[2:])


def lower_nearest(low: Lowering, op: Nearest, nodes: tuple[Node, ...], y: Placed) -> None:
    x, w, energy, parameters = low[nodes[0]], nodes[1], low[nodes[2]], low.parameters
    p = problem_of(op.op, x.shape, w.shape, low.batch, low.itemsize)
    prototypes, grid = parameters.value(w), grid_of(p, op.algorithm)
    norms = np.square(prototypes, dtype=float).sum(axis=(1, 2, 3))
    guesses = low.temporary(grid.down * grid.across, 2, p.outputs)
    out = Epilogue(guesses.data, guesses.stride, row=0, column=p.outputs)
    job = Job(p, x, recipe(w), lambda: -2 * prototypes, np.ones(p.outputs), norms, out, "distance")
    totals = low.temporary(grid.down, grid.across)
    launch_tiled(low, job, op.algorithm, energy, totals)

    cycles = w.size / low.lanes * 2 + p.outputs * (60 + 4 * grid.down * grid.across)
    per_task = ceil(p.outputs, low.pieces(cycles, p.outputs))
    arguments = nearest.Nearest(
        x=x.data,
        stimulus=x.stride,
        pitch=x.shape[2] * p.inputs,
        channels=p.inputs,
        prototypes=low.packed(
            ("rows", recipe(w)), lambda: parameters.place(prototypes.transpose(0, 2, 3, 1))
        ),
        norms=parameters.place(np.sqrt(norms)),
        totals=totals.data,
        share=_window_share(p, grid),
        rounding=32 * float(np.finfo(parameters.dtype).eps),
        count=p.outputs,
        rows=p.kernel[0],
        run=p.kernel[1] * p.inputs,
        grid=grid,
        guesses=guesses.data,
        y=y.data,
        per_task=per_task,
    )
    tasks = low.batch * ceil(p.outputs, per_task)
    low.launch(nearest.nearest, arguments, tasks, low.batch * cycles, "nearest", low.lanes)
