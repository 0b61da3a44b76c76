"""The adjoints of the linear primitives, as signals."""

import math
from dataclasses import replace

import numpy as np

from hvgraph.compiler import moving
from hvgraph.compiler.ops import FilterGradient, Moved, Resample, Values
from hvgraph.ir.layout import Pad, Resize, Take
from hvgraph.ir.node import Node, Op, Shape
from hvgraph.ir.selection import Sparse
from hvgraph.ir.windows import Conv, ConvTranspose, Filtering, Pool, PoolChannels, spans
from hvgraph.model.signal import Signal, apply, as_signal, concat


def signal(node: Node) -> Signal:
    return Signal(node, vector=False)


def summed_to(g: Signal, shape: Shape) -> Signal:
    """The adjoint of broadcasting."""
    rows, columns = (full // kept for full, kept in zip(g.size, shape[1:], strict=True))
    g = apply(Pool("sum", (rows, columns)), g)
    members = g.channels // shape[0]
    return apply(PoolChannels("sum", members, 1, members), g)


def of_take(channels: tuple[int, ...], g: Signal, count: int) -> Signal:
    (table,) = moving.grouped_by(np.array(channels), count, np.arange(1, len(channels) + 1))
    padded = concat([as_signal(0).stretched((1, *g.size)), g])
    copies = apply(Take(tuple(table.T.ravel().tolist())), padded)
    return apply(PoolChannels("sum", table.shape[1], count, table.shape[1]), copies)


def of_move(op: Moved, g: Signal, shape: Shape) -> Signal:
    """`g` is flattened if `op` makes filters."""
    read = op.move(moving.numbered(*shape))
    read = (moving.flattened(read) if read.ndim == 4 else read).ravel()
    if g.dims == shape and (np.diff(read, prepend=0) == 1).all():
        return g
    used = np.flatnonzero(read)
    (table,) = moving.grouped_by(read[used] - 1, math.prod(shape), used + 1)
    dims, copies = (*shape[:2], shape[2] * table.shape[1]), (1, table.shape[1])
    return apply(
        Pool("sum", copies, copies), apply(Moved(dims, moving.looked_up, (Values(table),)), g)
    )


def _resampled(x: Signal, axis: int, indices: np.ndarray, weights: np.ndarray) -> Signal:
    dims = (*x.dims[:axis], len(indices), *x.dims[axis + 1 :])
    return apply(Resample(dims, axis, Values(indices), Values(weights)), x)


def _of_taps(g: Signal, axis: int, indices: np.ndarray, weights: np.ndarray, old: int) -> Signal:
    readers, taps = np.nonzero(weights)
    tables = moving.grouped_by(indices[readers, taps], old, readers, weights[readers, taps])
    return _resampled(g, axis, *tables)


def of_resize(op: Resize, g: Signal, shape: Shape) -> Signal:
    for axis in (1, 2):
        if shape[axis] != g.dims[axis]:
            g = _of_taps(g, axis, *op.taps(shape[axis], g.dims[axis]), shape[axis])
    return g


def of_sum_pool(op: Pool, g: Signal, shape: Shape) -> Signal:
    for axis, size, stride, before in zip((1, 2), op.size, op.stride, op.padding[::2], strict=True):
        read = np.add.outer(np.arange(g.dims[axis]) * stride - before, np.arange(size))
        whole = read.shape == (1, shape[axis]) and not before
        if not whole and not np.array_equal(read, np.arange(shape[axis])[:, None]):
            g = _of_taps(g, axis, read, 1.0 * ((read >= 0) & (read < shape[axis])), shape[axis])
    return g.stretched(shape)


def to_members(op: PoolChannels, pooled: Signal) -> Signal:
    """Each channel gets the value of its pool, where that is all of the middle axis."""
    pools = np.arange(pooled.channels).reshape(-1, 1, op.inner).repeat(op.length, axis=1)
    return pooled if pooled.channels == 1 else apply(Take(tuple(pools.ravel().tolist())), pooled)


def of_channel_sum(op: PoolChannels, g: Signal, shape: Shape) -> Signal:
    if op.whole:
        return to_members(op, g).stretched(shape)
    padding = op.size - 1 - op.padding[0], op.size - 1 - op.padding[1]
    return apply(replace(op, length=op.length + sum(op.padding) - op.size + 1, padding=padding), g)


def _border_taps(op: Filtering, axis: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    indices = np.pad(np.arange(length), op.padding[2 * axis - 2 : 2 * axis], op.border)[:, None]  # type: ignore[arg-type]
    return indices, np.ones(indices.shape)


def with_zero_border(op: Filtering, x: Signal) -> tuple[Conv, Signal]:
    """A convolution and an input that give the same windows, with any other border written out."""
    if op.border == "zero":
        return Conv(**vars(op)), x
    for axis in (1, 2):
        x = _resampled(x, axis, *_border_taps(op, axis, x.dims[axis]))
    return Conv(op.stride, op.dilation, groups=op.groups), x


def of_conv(op: Filtering, g: Signal, w: Signal, shape: Shape) -> Signal:
    """With respect to an input of this shape."""
    filters, padding = w.node.shape, op.padding
    if op.border != "zero":
        bordered = shape[0], shape[1] + sum(padding[:2]), shape[2] + sum(padding[2:])
        g = of_conv(Conv(op.stride, op.dilation, groups=op.groups), g, w, bordered)
        for axis in (1, 2):
            g = _of_taps(g, axis, *_border_taps(op, axis, shape[axis]), shape[axis])
        return g
    if filters[1:] == shape and op.dilation == (1, 1) and not any(padding):
        dense = apply(Moved((math.prod(shape), filters[0], 1, 1), moving.by_afferent), w)
        return apply(Conv(), g, dense).reshape(*shape)
    span = spans(filters[2:], op.dilation)
    rest = tuple(span[side // 2] - 1 - margin for side, margin in enumerate(padding))
    if op.stride == (1, 1) and min(rest) >= 0:
        dims = shape[0], filters[0] // op.groups, *filters[2:]
        back = apply(Moved(dims, moving.reversed_in_space, (op.groups,)), w)
        return apply(Conv((1, 1), op.dilation, rest, op.groups), g, back)  # type: ignore[arg-type]
    bottom, right = (
        (g.size[a] - 1) * op.stride[a] + span[a] - padding[2 * a] - shape[1 + a] for a in (0, 1)
    )
    crop = padding[0], bottom, padding[2], right
    return apply(ConvTranspose(op.stride, op.dilation, crop, op.groups), g, w)


def undoing(op: ConvTranspose, g: Signal) -> tuple[Conv, Signal]:
    """The convolution that is the adjoint of a transposed one, and what it reads of `g`."""
    padding, excess = (tuple(keep(side, 0) for side in op.crop) for keep in (max, min))
    return Conv(op.stride, op.dilation, padding, op.groups), apply(Pad(excess), g)  # type: ignore[arg-type]


def of_projection(op: Op, g: Signal, w: Signal, shape: Shape) -> Signal:
    """`g` sent back through the weights of any kind of projection."""
    if isinstance(op, Sparse):
        reading = moving.afferents_of(op, w.dims)
        return of_move(reading, summed_to(g.reshape(*w.dims[:2], 1) * w, reading.dims), shape)
    if isinstance(op, ConvTranspose):
        return apply(*undoing(op, g), w)
    assert isinstance(op, Filtering)
    return of_conv(op, g, w, shape)


def of_filters(op: Conv, filters: Shape, *pairs: Signal) -> Signal:
    """For inputs and gradients in turn: that of the flattened filters, over all stimuli."""
    return apply(FilterGradient(moving.flat_dims(filters), op, filters), *pairs)
