"""A saved network: one safetensors file, with the traced step as JSON in its metadata."""

import json
import math
import os
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from hvgraph.errors import HvgraphError, InputError
from hvgraph.io.checkpoints import OWN_PREFIX
from hvgraph.io.files import PathName, reading, replacing, require_format
from hvgraph.ir.field import Field
from hvgraph.ir.leaves import Constant, Past, Source, Weight
from hvgraph.ir.node import Count, Index, Node, Op
from hvgraph.ir.step import CLASS, Inlet, Labels, Link, Positive, Probe, Step, Tensor

FORMAT, SUFFIX = 1, ".safetensors"
_KEY, _CONSTANT = "hvgraph", f"{OWN_PREFIX}constant/"


@dataclass
class _Node:
    op: str
    settings: dict[str, Any]
    inputs: list[Index]
    owner: str


@dataclass
class _Probe:
    node: Index
    area: str
    vector: bool
    labels: Labels
    field: Field | None


@dataclass
class _Document:
    format: int
    name: str
    dt: Positive | None
    steps: Count | None
    inlets: dict[str, Inlet]
    links: tuple[Link, ...]
    states: tuple[Link, ...]
    tensors: dict[str, Tensor]
    nodes: list[_Node]
    probes: dict[str, _Probe]
    readouts: tuple[str, ...]
    outputs: tuple[str, ...]
    memory: dict[str, Index]
    deliveries: dict[str, Index]


_adapter: Any = cache(TypeAdapter)


def encode(step: Step) -> str:
    number = {node: index for index, node in enumerate(step.nodes)}
    document = _Document(
        *(FORMAT, step.name, step.dt, step.steps, step.inlets, step.links, step.states),
        tensors=step.tensors,
        nodes=[
            _Node(type(n.op).__name__, vars(n.op), [number[x] for x in n.inputs], n.owner)
            for n in step.nodes
        ],
        probes={
            name: _Probe(number[p.node], p.area, p.vector, p.labels, p.field)
            for name, p in step.probes.items()
        },
        readouts=step.readouts,
        outputs=step.outputs,
        memory={name: number[node] for name, node in step.memory.items()},
        deliveries={name: number[node] for name, node in step.deliveries.items()},
    )
    return json.dumps(document, default=vars, separators=(",", ":"))


def decode(text: str, constants: dict[str, np.ndarray]) -> Step:
    """Raises whatever the damage leads to; nothing that returns can misdirect a kernel."""
    raw = json.loads(text)
    require_format(raw["format"], FORMAT)
    d: _Document = _adapter(_Document).validate_python(raw)
    nodes: list[Node] = []
    for entry in d.nodes:
        op = _adapter(Op.registry[entry.op]).validate_python(entry.settings)
        nodes.append(Node(op, [nodes[index] for index in entry.inputs], entry.owner))
    probes = {
        name: Probe(nodes[p.node], p.area, p.vector, p.labels, p.field)
        for name, p in d.probes.items()
    }
    memory = {name: nodes[index] for name, index in d.memory.items()}
    step = Step(
        *(d.name, d.dt, d.steps, d.inlets, d.links, d.states, probes, d.readouts, d.outputs),
        *(memory, d.tensors, constants, {name: nodes[i] for name, i in d.deliveries.items()}),
    )
    ends = {end for link in d.links + d.states for end in (link.source, link.target)}
    sound = (
        all(_agrees(node, step) for node in nodes)
        and all(
            len(p.node.shape) == 3 and math.prod(p.shape) == p.node.size for p in probes.values()
        )
        and all(math.prod(inlet.shape) == math.prod(inlet.dims) for inlet in d.inlets.values())
        and probes.keys() >= {*d.outputs, *(probe.area for probe in probes.values())}
        and ends <= {*step.areas}
        and {*step.deliveries.values()} <= {*step.nodes}
    )
    if not sound:
        raise ValueError("its graph and its tensors do not agree")
    return step


def _agrees(node: Node, step: Step) -> bool:
    match node.op:
        case Source(dims, name):
            return dims == step.inlets[name].dims
        case Past(dims, name):
            return dims == step.memory[name].shape
        case Constant(dims, name):
            return dims == step.constants[name].shape
        case Weight(_, name, tap, tick):
            shape = step.tensors[name].shape
            taps = 1 if tap is None else shape[2]
            return tick is None and (tap or 0) < taps and node.size * taps == math.prod(shape)
    return True


def write_tensors(path: PathName, tensors: dict[str, np.ndarray], metadata: dict[str, str]) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    with replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata=metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error


def sealed(tensors: dict[str, np.ndarray], metadata: dict[str, str]) -> dict[str, str]:
    """The metadata with a checksum, since a changed weight or setting would look like any other."""
    total = zlib.crc32(f"{metadata[_KEY]}{metadata['dtype']}".encode())
    for name, array in sorted(tensors.items()):
        total = zlib.crc32(f"{name}{array.shape}{array.dtype}".encode(), total)
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return metadata | {"checksum": f"{total:08x}"}


def require_suffix(path: PathName) -> None:
    if not str(path).lower().endswith(SUFFIX):
        raise HvgraphError(f"Networks are saved as {SUFFIX}. Name it {Path(path).stem}{SUFFIX}.")


def write_network(
    path: PathName, step: Step, weights: dict[str, np.ndarray], dtype: np.dtype
) -> None:
    require_suffix(path)
    tensors = weights | {_CONSTANT + name: array for name, array in step.constants.items()}
    write_tensors(path, tensors, sealed(tensors, {_KEY: encode(step), "dtype": dtype.name}))


def classes_in(checkpoint: Any) -> dict[str, list[str]]:
    """Those that each area's units stand for, if the checkpoint is a saved network."""
    from safetensors import safe_open

    name = str(checkpoint) if isinstance(checkpoint, str | os.PathLike) else ""
    if name.startswith("hf:") or not name.lower().endswith(SUFFIX):
        return {}
    with reading(checkpoint, "a checkpoint") as found, safe_open(found, "np") as file:
        probes = json.loads((file.metadata() or {}).get(_KEY, "{}")).get("probes", {})
        return {
            k: [*map(str, p["labels"][CLASS])] for k, p in probes.items() if CLASS in p["labels"]
        }


def read_network(path: PathName) -> tuple[Step, dict[str, np.ndarray], str]:
    from safetensors import safe_open

    if str(path).lower().rstrip("/").endswith((".npz", ".zarr")):
        raise InputError(f"{path} is no saved network. For a recording, use `hv.read_recording`.")
    with reading(path, "a saved network") as found, safe_open(found, "np") as file:
        metadata = file.metadata() or {}
        if _KEY not in metadata:
            raise InputError(f"{path} holds weights but no graph. Use `model.build(weights=...)`.")
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if json.loads(metadata[_KEY])["format"] == FORMAT and sealed(weights, metadata) != metadata:
            raise ValueError("it has been damaged or edited since it was saved")
        own = [name for name in weights if name.startswith(_CONSTANT)]
        constants = {name.removeprefix(_CONSTANT): weights.pop(name) for name in own}
        return decode(metadata[_KEY], constants), weights, metadata["dtype"]
