"""The gradient of filters: its algorithm, its sums, and their way back to the filters' layout."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hvgraph.compiler.algorithms import LENGTHS
from hvgraph.compiler.costs import CACHE, SHARED_CACHE_RATE, transform_cycles
from hvgraph.compiler.lower_tables import launch_lookup, launch_taps
from hvgraph.compiler.lower_tiled import odd_vectors
from hvgraph.compiler.lowering import Lowering, Placed
from hvgraph.compiler.moving import numbered, taps_of
from hvgraph.compiler.ops import FilterGradient
from hvgraph.compiler.packing import filter_transforms, real_form
from hvgraph.compiler.problem import Algorithm, Problem, Tiling, ceil, problem_of
from hvgraph.ir.node import Node, show
from hvgraph.kernels import fourier, outer, staging, winograd
from hvgraph.kernels.direct import Split
from hvgraph.kernels.lines import Pass, Strides

TASKS = 16  # To aim for. It is not the number of threads, which would change the order of sums.
PIXELS, FEWEST_TILES, MOST_TILES = 192, 16, 48  # Summed in the registers at a time.
MOST_SUMS = 64 << 20  # Bytes of one block's, in a transformed domain.


def _blocks(items: int, shares: int, worth: int) -> int:
    """As many as give enough tasks, if each still has the items that are `worth` its own sums."""
    most = max(min(ceil(TASKS, shares), items // worth), 1)
    return 1 << most.bit_length() - 1


@dataclass(frozen=True)
class _Shares:
    """A task takes `inputs` by `outputs` vectors of channels, and `chunk` tiles at a time."""

    p: Problem
    algorithm: Algorithm
    inputs: int
    outputs: int

    def __post_init__(self) -> None:
        self.__dict__["t"] = Tiling(self.p, self.algorithm)

    @property
    def tiling(self) -> Tiling:
        return self.__dict__["t"]

    @property
    def counts(self) -> tuple[int, int]:
        p = self.p
        return ceil(p.inputs, self.inputs * p.lanes), ceil(p.outputs, self.outputs * p.lanes)

    @property
    def rows(self) -> int:
        return min(self.p.inputs, self.inputs * self.p.lanes)

    @property
    def panels(self) -> int:
        return ceil(self.outputs * self.tiling.parts, 2)

    @property
    def tile_bytes(self) -> int:
        t, p = self.tiling, self.p
        return t.points * t.parts * (self.inputs + self.outputs) * p.lanes * p.itemsize

    @property
    def sums(self) -> int:
        return self.tiling.points * 2 * self.panels * self.rows * self.p.lanes

    @property
    def chunk(self) -> int:
        return min(max(CACHE // self.tile_bytes, FEWEST_TILES), MOST_TILES)

    def cycles(self) -> float:
        t, p = self.tiling, self.p
        products = t.points * self.panels * self.rows * t.parts * (1 + 4 / self.chunk)
        transforms = (self.inputs + self.outputs) * transform_cycles(t, self.algorithm) * 1.3
        spilled = 2 * max(self.tile_bytes - CACHE / self.chunk, 0)
        spilled += 2 * self.sums * p.itemsize / self.chunk * (self.sums * p.itemsize > CACHE / 2)
        per_tile = products + transforms + 0.5 * spilled / SHARED_CACHE_RATE
        way_back = self.sums / p.lanes * (12 + 1.5 * t.parts * sum(t.taps))
        return math.prod(self.counts) * (p.batch * math.prod(t.counts) * per_tile + way_back)


def _even(vectors: int, most: int) -> int:
    return ceil(vectors, ceil(vectors, most))


@lru_cache(maxsize=1024)
def choose_sums(p: Problem, methods: tuple[str, ...]) -> _Shares | None:
    """The quickest transform, or None for the direct method."""
    if p.groups > 1 or p.stride != (1, 1) or p.dilation != (1, 1) or p.kernel == (1, 1):
        return None
    candidates = []
    for method, lengths in LENGTHS.items():
        down, across = ([n for n in lengths if n > t] if t > 1 else lengths[:1] for t in p.kernel)
        for tile, inputs, outputs in itertools.product(
            itertools.product(down, across) if method in methods else (), (4, 8), (4, 8)
        ):
            vectors = _even(ceil(p.inputs, p.lanes), inputs), ceil(p.outputs, p.lanes)
            panels = 2 * _even(ceil(vectors[1], 2), outputs // 2)
            shares = _Shares(p, Algorithm(method, 1, tile), vectors[0], min(panels, vectors[1]))
            if shares.sums * math.prod(shares.counts) * p.itemsize <= MOST_SUMS:
                candidates.append(shares)
    best = min(candidates, key=_Shares.cycles, default=None)
    return best if best and (best.cycles() < _direct_cycles(p) or "direct" not in methods) else None


def _direct_cycles(p: Problem) -> float:
    panels = ceil(p.outputs // p.groups, 2 * p.lanes) * p.groups
    panels = ceil(p.outputs, 2 * p.lanes) if p.depthwise else panels
    taps = math.prod(p.kernel) * p.inputs // p.groups
    return p.batch * math.prod(p.size) * panels * (1.1 * max(taps, 4) + 4)


def lower_filter_gradient(
    low: Lowering, op: FilterGradient, nodes: tuple[Node, ...], y: Placed, batch: int
) -> None:
    pairs = list(zip(nodes[::2], nodes[1::2], strict=True))
    terms = [outer.Term(low[x].plane(*op.op.padding[::2]), low[g].plane()) for x, g in pairs]
    examples = [
        (number, stimulus)
        for number, pair in enumerate(pairs)
        for stimulus in range(batch if low.graph.batched.intersection(pair) else 1)
    ]
    p = problem_of(op.op, nodes[0].shape, op.filters, len(examples), low.itemsize)
    listed = outer.Examples(terms, np.array(examples, np.int64), p.size[0])
    shares = choose_sums(p, ("direct",) if op.exact else ("direct", *LENGTHS))
    if shares is None:
        sums, positions = _direct(low, p, listed, nodes[0], any(op.op.padding))
    else:
        sums, positions = _tiled(low, shares, listed, nodes[0])
    launch_lookup(low, positions, sums, y.data)


def _direct(
    low: Lowering, p: Problem, examples: outer.Examples, x: Node, staged: bool
) -> tuple[Placed, np.ndarray]:
    """The sums, and the position in them of each (tap, input, output)."""
    groups, lanes = 1 if p.depthwise else p.groups, low.lanes
    members, inputs = p.outputs // groups, p.inputs // p.groups
    variant = "lanewise" if p.depthwise else "one" if members <= lanes else "two"
    vectors = 1 if variant == "one" else 2
    panels = [
        (group * members + first, first if p.depthwise else group * inputs)
        for group in range(groups)
        for first in range(0, members, vectors * lanes)
    ]
    columns = (p.size[1] - 1) * p.stride[1] + p.span[1] if staged else x.shape[2]
    pitch = columns * p.inputs
    steps = p.dilation[0] * pitch, p.dilation[1] * p.inputs, 1
    offsets = np.tensordot(steps, np.indices((*p.kernel, inputs)), 1).ravel().astype(np.int64)
    size, items = vectors * len(offsets) * lanes, p.batch * p.size[0]
    fitting = CACHE // (2 * p.stride[0] * pitch * p.itemsize) if staged else items
    chunk = max(min(PIXELS // p.size[1], fitting), 1)
    shares = min(len(panels), max(ceil(len(panels) * size * p.itemsize, CACHE // 2), 1))
    blocks = _blocks(items, shares, 4 * chunk)
    shares = min(max(shares, ceil(4, blocks)), len(panels))
    sums = low.temporary(blocks * len(panels) * size, 1, 1)
    packed_at = ceil(2 * chunk * p.size[1] * 8 // p.itemsize, lanes) * lanes
    staged_at = packed_at + chunk * p.size[1] * vectors * lanes
    arguments = outer.DirectSums(
        examples=examples,
        stage=staging.stage if staged else 0,
        columns=columns,
        span=p.span[0],
        stride_y=p.stride[0],
        stride_x=p.stride[1],
        chunk=chunk,
        sweep=outer.over_items[variant],
        taps=[outer.Taps(offsets, len(offsets), len(offsets) * lanes)],
        panels=np.array(panels, np.int64),
        vectors=vectors,
        sums=sums.data,
        packed_at=packed_at,
        staged_at=staged_at,
        split=Split(items, blocks, len(panels), shares, False),
    )
    rows = chunk * p.stride[0] + min(ceil(chunk, p.size[0]) + 1, chunk) * p.span[0]
    label, scratch = f"filter gradient {show(p.kernel)}: direct", staged_at + staged * rows * pitch
    low.launch(outer.direct_sums, arguments, blocks * shares, _direct_cycles(p), label, scratch)
    if blocks > 1:
        parts, sums = sums, low.temporary(len(panels) * size, 1, 1)
        sizes = 1, blocks, len(panels) * size
        launch_taps(low, taps_of(np.ones((1, blocks))), parts.data, sums.data, sizes, "add blocks")
    laid_out = numbered(groups, len(panels) // groups * vectors, len(offsets), lanes)
    return sums, laid_out.transpose(2, 0, 1, 3).reshape(len(offsets), groups, -1)[:, :, :members]


def _side(s: _Shares, of_errors: bool, width: int, place: int) -> outer.Side:
    t, lanes, tile = s.tiling, s.p.lanes, s.algorithm.tile
    read = t.yields if of_errors else tile
    padded = tile if t.complex else read
    if t.complex:
        first, second = fourier.from_real(tile[1]), fourier.of_complex(tile[0])
    elif of_errors:
        second, first = map(winograd.of_errors, tile, t.taps)
    else:
        second, first = map(winograd.of_inputs, tile)
    if of_errors:  # As (point, panel, tile, two vectors).
        channels, vectors, together, part = s.p.outputs, s.outputs, 2 // t.parts, -lanes
        tile_stride, apart = 2 * lanes, s.chunk * 2 * lanes
        point_stride = odd_vectors(s.panels * apart, lanes)
    else:  # As (point, tile, part, input).
        channels, vectors, together, part = s.p.inputs, s.inputs, s.inputs, s.inputs * lanes
        tile_stride, apart = odd_vectors(t.parts * part, lanes), 0
        point_stride = odd_vectors(s.chunk * tile_stride, lanes)
    element = t.parts * lanes
    between = odd_vectors(tile[0] * element, lanes)
    halfway = Strides(between, lanes, t.parts * element)
    passes = [
        Pass(first, Strides(step, step * pixels, t.parts * step * pixels), halfway)
        for step, pixels in ((channels, width), (lanes, padded[1]))
    ]
    points = Strides(point_stride, part, tile[0] * point_stride)
    passes.append(Pass(second, Strides(element, lanes, between), points))
    layout = vectors, together, apart, tile_stride, point_stride, place
    return outer.Side(*read, *padded, passes, padded[0] // t.parts, *layout)


def _tiled(
    low: Lowering, s: _Shares, examples: outer.Examples, x: Node
) -> tuple[Placed, np.ndarray]:
    p, t, lanes, (rows, columns) = s.p, s.tiling, low.lanes, s.algorithm.tile
    between_at = rows * columns * lanes
    inputs_at = between_at + t.columns * odd_vectors(rows * t.parts * lanes, lanes)
    inputs = _side(s, False, x.shape[2], inputs_at)
    errors = _side(s, True, p.size[1], inputs_at + t.points * inputs.point_stride)
    shares, tiles = math.prod(s.counts), math.prod(t.counts)
    blocks = _blocks(p.batch * tiles, shares, 12 * s.chunk)
    sums, half = low.temporary(blocks * shares * s.sums, 1, 1), s.panels * s.rows * lanes
    arguments = outer.TiledSums(
        examples=examples._replace(items=tiles),
        across=t.counts[1],
        x=inputs,
        errors=errors,
        columns=t.columns,
        points=t.points,
        exchange=lanes * t.complex,
        chunk=s.chunk,
        chunk_offsets=np.arange(s.chunk, dtype=np.int64) * inputs.tile_stride,
        sweep=outer.over_items["complex" if t.complex else "two"],
        taps=[outer.Taps(np.arange(s.rows, dtype=np.int64), s.rows, half, s.inputs * lanes)],
        panels=s.panels,
        input_shares=s.counts[0],
        sums=sums.data,
        between_at=between_at,
        split=Split(p.batch * tiles, blocks, shares, shares, False),
    )
    label = f"filter gradient {show(p.kernel)}: {s.algorithm}"
    scratch = errors.place + t.points * errors.point_stride
    low.launch(outer.tiled_sums, arguments, blocks * shares, s.cycles(), label, scratch)
    return _transformed_back(low, s, sums, blocks)


def _transformed_back(
    low: Lowering, s: _Shares, sums: Placed, blocks: int
) -> tuple[Placed, np.ndarray]:
    """Along columns, adding up the blocks, and then along rows."""
    t, shares, rows = s.tiling, math.prod(s.counts), s.algorithm.tile[0]
    down, across = (matrix.T for matrix in filter_transforms(s.algorithm, t))
    if t.complex:  # The errors were conjugated times i, and each column stands for its mirror too.
        mirrored = np.where(np.arange(t.columns) % (t.columns - 1), 1, 0.5)
        down, across = real_form(-1j * down), real_form(across * mirrored)[::2]
    inner, lines = s.sums // (t.points * t.parts), shares * t.columns
    indices, weights = taps_of(down)
    each_block = np.hstack([indices + block * lines * rows * t.parts for block in range(blocks)])
    halfway = low.temporary(lines * len(down) * inner, 1, 1)
    taps, label = (each_block, np.tile(weights, blocks)), "filters from points"
    launch_taps(low, taps, sums.data, halfway.data, (lines, rows * t.parts, inner), label)
    spread = np.einsum("xcp,yz->yxczp", across.reshape(t.taps[1], -1, t.parts), np.eye(t.taps[0]))
    result, old = low.temporary(shares * math.prod(t.taps) * inner, 1, 1), t.columns * len(down)
    launch_taps(
        low,
        taps_of(spread.reshape(-1, old)),
        halfway.data,
        result.data,
        (shares, old, inner),
        label,
    )
    sizes = *s.counts[::-1], math.prod(t.taps), 2 // t.parts, s.panels, s.rows, low.lanes
    positions = numbered(*sizes).transpose(2, 1, 5, 0, 4, 3, 6)
    positions = positions.reshape(math.prod(t.taps), s.counts[0] * s.rows, -1)
    return result, positions[:, : s.p.inputs, : s.p.outputs]
