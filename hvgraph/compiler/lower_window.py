"""Pools and their gradients, depthwise convolutions, moments, ranks and unshared sums."""

import math
from functools import lru_cache

import numpy as np

from hvgraph.compiler.lowering import Lowering, Placed
from hvgraph.compiler.ops import Energy
from hvgraph.compiler.problem import ceil
from hvgraph.ir.node import Shape
from hvgraph.ir.selection import Rank
from hvgraph.ir.windows import Conv, Moments, Pool, PoolChannels, spans
from hvgraph.kernels import channels as channel_kernels
from hvgraph.kernels import dots, moments, rank, staging, unpool, window

BAND_VECTORS = 1024


def lower_pool(low: Lowering, op: Pool, x: Placed, y: Placed) -> None:
    _slide(low, op.reduction, Conv(op.stride, padding=op.padding), op.size, x, y)


def lower_pool_channels(low: Lowering, op: PoolChannels, x: Placed, y: Placed) -> None:
    length = op.length * op.inner
    rows = math.prod(x.shape) // length
    kept = math.prod(y.shape) // rows
    reduction = "squares" if isinstance(op, Energy) else op.reduction
    per_row = 2 + length / low.lanes if kept == 1 else ceil(kept, low.lanes) * (2 + 1.5 * op.size)
    per_task = ceil(rows, low.pieces(rows * per_row, rows) * low.lanes) * low.lanes
    rows *= low.batch
    arguments = channel_kernels.Channels(
        x=x.data,
        y=y.data,
        reduction=window.REDUCTIONS[reduction].code,
        rows=rows,
        per_task=per_task,
        length=length,
        kept=kept,
        taps=op.size,
        inner=op.inner,
        before=op.padding[0],
    )
    collapses = kept == 1 and op.size == length > 1 and not any(op.padding)
    kernel = channel_kernels.collapse if collapses else channel_kernels.slide
    low.launch(kernel, arguments, ceil(rows, per_task), rows * per_row, f"{reduction} of channels")


def lower_depthwise(
    low: Lowering, op: Conv, filters: np.ndarray, origin: Placed | None, x: Placed, y: Placed
) -> None:
    by_tap = filters.reshape(len(filters), -1).T
    alike = bool((by_tap == by_tap[:, :1]).all())  # Positions are, only for a single channel.
    columns = 1 if alike else (ceil(len(filters), low.lanes) + 1) * low.lanes
    cyclic = by_tap[:, np.arange(columns) % len(filters)]
    weights = low.place(cyclic, origin).reshape(cyclic.shape)
    _slide(low, "blurred" if alike else "weighted", op, filters.shape[2:], x, y, weights)


@lru_cache(maxsize=256)
def _vectors(
    rows: int, columns: int, channels: int, step: int, row_step: int, lanes: int
) -> np.ndarray:
    """A band's table of `window.Vector`. With no stride, vectors run on from pixel to pixel."""
    runs, length = (1, columns * channels) if step == channels else (columns, channels)
    row, run, start = np.meshgrid(range(rows), range(runs), range(0, length, lanes), indexing="ij")
    source, target = row * row_step + run * step + start, (row * runs + run) * length + start
    return np.stack([source, target, length - start, start % channels], axis=-1).astype(np.int64)


def _slide(
    low: Lowering,
    reduction: str,
    op: Conv,
    size: Shape,
    x: Placed,
    y: Placed,
    weights: np.ndarray | None = None,
) -> None:
    (channels, rows, columns), span = y.shape, spans(size, op.dilation)
    staged = any(op.padding)
    read_columns = (columns - 1) * op.stride[1] + span[1] if staged else x.shape[2]
    pitch, step = read_columns * channels, op.stride[1] * channels
    down, across = np.arange(size[0]) * op.dilation[0] * pitch, np.arange(size[1]) * op.dilation[1]
    offsets = np.add.outer(down, across * channels).ravel().astype(np.int64)

    per_row = len(_vectors(1, columns, channels, step, 0, low.lanes).reshape(-1, 4))
    cycles = rows * per_row * (1.2 * len(offsets) + 4) + staged * math.prod(x.shape) / low.lanes * 2
    pieces = low.pieces(cycles, rows * ceil(per_row, window.TOGETHER))
    most_rows = max(BAND_VECTORS // per_row, staged * ceil(span[0], op.stride[0]), 1)
    band = min(ceil(rows, pieces), most_rows)
    bands = ceil(rows, band)
    parts = ceil(pieces, bands) if pieces > rows else 1
    border = (
        op.padding[0],
        op.padding[2],
        staging.BORDERS[op.border],
        window.REDUCTIONS[reduction].start,
    )
    arguments = window.Window(
        plane=x.plane(*border),
        stage=staging.stage if staged else 0,
        columns=read_columns,
        span=span[0],
        stride=op.stride[0],
        reduction=window.REDUCTIONS[reduction].code,
        offsets=offsets,
        taps=len(offsets),
        weights=0 if weights is None else weights,
        weight_stride=0 if weights is None else weights.shape[1],
        vectors=_vectors(band, columns, channels, step, op.stride[0] * pitch, low.lanes),  # type: ignore[arg-type]
        band_vectors=band * per_row,
        last_band_vectors=(rows - (bands - 1) * band) * per_row,
        band_rows=band,
        bands=bands,
        parts=parts,
        y=y.data,
        rows=rows,
        row_length=columns * channels,
    )
    scratch = staged * ((band - 1) * op.stride[0] + span[0]) * pitch
    label = f"{'depthwise' if weights is not None else f'{reduction} pool'} {size[0]}x{size[1]}"
    low.launch(
        window.window, arguments, low.batch * bands * parts, low.batch * cycles, label, scratch
    )


def lower_moments(low: Lowering, op: Moments, x: Placed, y: Placed) -> None:
    channels, pixels = x.shape[0], x.shape[1] * x.shape[2]
    chunks = ceil(pixels, min(max(16384 // channels, 25), 512))
    chunk = ceil(pixels, chunks)
    chunks = ceil(pixels, chunk)
    partial = low.temporary(chunks, 2, channels)
    arguments = moments.Moments(
        x.data, partial.data, y.data, pixels, channels, op.groups, chunk, chunks
    )
    cycles = low.batch * 2 * pixels * ceil(channels, low.lanes)
    low.launch(moments.chunk_moments, arguments, low.batch * chunks, cycles, "moments")
    merging = low.batch * chunks * channels
    low.launch(moments.merge_moments, arguments, low.batch, merging, "merge moments", 4 * channels)


def lower_unpool(low: Lowering, op: Pool, xs: list[Placed], y: Placed) -> None:
    (x, pooled, errors), (channels, rows, columns) = xs, y.shape
    windows = pooled.shape[1] * pooled.shape[2] * ceil(channels, low.lanes)
    cycles = windows * (20 + 6 * math.prod(op.size)) + math.prod(y.shape) / low.lanes
    # A window that two bands share is searched by both.
    band = min(ceil(rows, low.pieces(cycles, rows)), ceil(16384, channels * columns))
    band = min(
        max(ceil(band, op.stride[0]) * op.stride[0], 4 * op.size[0] - 3 * op.stride[0]), rows
    )
    planes = x.plane(*op.padding[::2])[0], pooled.plane()[0], errors.plane()[0]
    arguments = unpool.Unpool(*planes, y.data, *op.size, *op.stride, band, ceil(rows, band))
    low.launch(unpool.unpool, arguments, low.batch * ceil(rows, band), low.batch * cycles, "unpool")


def lower_rank(low: Lowering, op: Rank, x: Placed, y: Placed) -> None:
    length, inner = op.rivals(x.shape), 1 if op.over == "channels" else x.shape[0]
    rows, room = math.prod(x.shape) // length, ceil(length, low.lanes) * low.lanes
    cycles = rows * length * (4 + min(2 * length / low.lanes, 20 * length.bit_length()))
    per_task = ceil(rows, low.pieces(cycles, rows))
    arguments = rank.Ranking(x.data, y.data, length, inner, low.batch * rows, per_task, room)
    tasks = ceil(low.batch * rows, per_task)
    low.launch(rank.rank, arguments, tasks, low.batch * cycles, "rank", 6 * room)


def lower_dots(low: Lowering, x: Placed, w: Placed, y: Placed) -> None:
    _, rows, length = w.shape
    cycles = rows * (12 + 3 * ceil(length, low.lanes))
    per_task = ceil(rows, low.pieces(cycles, rows) * window.TOGETHER) * window.TOGETHER
    arguments = dots.Dots(
        x.data, x.stride, w.data, w.stride, y.data, rows, length, rows // x.shape[1], per_task
    )
    tasks = low.batch * ceil(rows, per_task)
    low.launch(dots.dots, arguments, tasks, low.batch * cycles, "unshared sums")
