"""ONNX: a whole run, or one tick with its state in the open, in float32 and for any batch."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hvgraph.compiler.schedule import Schedule
from hvgraph.errors import RunError, import_extra
from hvgraph.hosts.translation import Array, Translation
from hvgraph.hosts.unrolling import Course
from hvgraph.io.files import PathName, replacing
from hvgraph.ir.leaves import Normal, Past, Since, Source, Weight
from hvgraph.ir.node import Node, Shape
from hvgraph.ir.windows import Conv, ConvTranspose, Pool
from hvgraph.runtime.network import Network

onnx: Any = import_extra("onnx", "onnx", "Writing ONNX")
FLOAT, DOUBLE, INT64 = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64

OPSET, IR_VERSION = 18, 8
MOST_BYTES = 2_000_000_000  # Of a protocol buffer, less room for the graph.
# No area's name starts with a colon.
TICK, STATE, NEXT = ":tick", ":state:", ":next:"
FUNCTIONS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{"maximum": "Max", "minimum": "Min", "abs": "Abs", "sqrt": "Sqrt", "exp": "Exp"},
    **{"log": "Log", "tanh": "Tanh"},
}


def _begins_then_ends(margins: Shape) -> list[int]:
    return [*margins[::2], *margins[1::2]]


class _Onnx(Translation):
    """Values are the names of the graph's edges."""

    def __init__(self, net: Network, movies: Mapping[str, int], warmup: int = 0) -> None:
        super().__init__(net.step)
        if 4 * sum(values.size for values in net.weights.values()) > MOST_BYTES:
            raise RunError(f"An ONNX file holds up to {MOST_BYTES:,} bytes of weights.")
        self._net, self._movies, self._warmup = net, movies, warmup
        self._nodes: list[Any] = []
        self._stored: dict[Any, Any] = {}
        self._outputs: list[Any] = []
        self.inputs: dict[str, tuple[int, tuple[int | str, ...]]] = {}
        for name, inlet in net.step.inlets.items():
            frames = (movies[name],) if name in movies else ()
            self.inputs[name] = FLOAT, ("batch", *frames, *inlet.shape)

    def add(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f":{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _store(self, values: np.ndarray, name: str = "") -> str:
        key = name or (values.dtype, values.shape, values.tobytes())
        if key not in self._stored:
            name = f":weight:{name}" if name else f":constant:{len(self._stored)}"
            self._stored[key] = onnx.numpy_helper.from_array(values, name)
        return self._stored[key].name

    def integers(self, values: Any) -> str:
        return self._store(np.array(values, np.int64))

    def constant(self, values: np.ndarray) -> Array:
        with np.errstate(over="ignore"):
            return self._store(values.astype(np.float32))

    def weight(self, op: Weight) -> Array:
        stored = self._store(self._net.weights[op.name].astype(np.float32, copy=False), op.name)
        if not self.step.tensors[op.name].ticks:
            return stored
        if op.tick is None:  # Warm-up uses the weights of tick 0.
            return self.add("Gather", stored, self.add("Max", TICK, self.integers(0)))
        return self.add("Gather", stored, self.integers(op.tick))

    def outside(self, node: Node, inputs: list[Array]) -> Array:
        match node.op:
            case Source(dims, name, frame):
                shown = self.take(name, np.array([frame]), 1) if name in self._movies else name
                return self.reshape(shown, -1, *dims)
            case Past(name=name, delay=delay):
                return self.add("Gather", STATE + name, self.integers(delay - 1))
            case Since(age, from_onset):
                early = self.add("Less", TICK, self.integers(age - self._warmup * (not from_onset)))
                return self.add("Where", early, *inputs[::-1])
            case Normal(dims):
                return self.for_each_stimulus(self.constant(np.zeros((1, *dims))))
        return self.rectify(inputs[0])

    def for_each_stimulus(self, x: Array) -> Array:
        for name, (_, shape) in self.inputs.items():
            if "batch" in shape:
                axis = shape.index("batch")
                batch = self.add("Shape", name, start=axis, end=axis + 1)
                return self.add("Expand", x, self.concat([batch, self.integers([1, 1, 1])], 0))
        return x

    def map(self, function: str, *inputs: Array) -> Array:
        if function == "greater":
            return self.add("Cast", self.add("Greater", *inputs), to=FLOAT)
        if function == "where":
            is_zero = self.add("Equal", inputs[0], self.constant(np.array(0.0)))
            return self.add("Where", is_zero, inputs[2], inputs[1])
        if function == "sigmoid":  # Runtimes' own are exact only to 1e-7, which loses its low tail.
            below = self.map(
                "add", self.add("Exp", self.add("Neg", *inputs)), self.constant(np.array(1.0))
            )
            return self.add("Reciprocal", below)
        return self.add(FUNCTIONS[function], *inputs)

    def rectify(self, x: Array) -> Array:
        return self.add("Relu", x)

    def expand(self, x: Array, dims: Shape) -> Array:
        return self.add("Expand", x, self.integers([1, *dims]))

    def reshape(self, x: Array, *shape: int) -> Array:
        return self.add("Reshape", x, self.integers(shape))

    def transpose(self, x: Array, *axes: int) -> Array:
        return self.add("Transpose", x, perm=axes)

    def take(self, x: Array, indices: np.ndarray, axis: int) -> Array:
        return self.add("Gather", x, self.integers(indices), axis=axis)

    def concat(self, parts: list[Array], axis: int) -> Array:
        return self.add("Concat", *parts, axis=axis)

    def pad(self, x: Array, margins: Shape) -> Array:
        # Crops are slices, since runtimes fold a `Pad` into the next filter, whatever its sign.
        if max(margins) > 0:
            sides = [max(side, 0) for side in (0, 0, 0, 0, *margins)]
            x = self.add("Pad", x, self.integers(_begins_then_ends(tuple(sides))))
        if min(margins) < 0:
            starts = [max(-side, 0) for side in margins[::2]]
            stops = [side if side < 0 else 2**62 for side in margins[1::2]]
            x = self.add("Slice", x, *map(self.integers, (starts, stops, (2, 3))))
        return x

    def reduce(self, reduction: str, x: Array, *axes: int) -> Array:
        return self.add(f"Reduce{reduction.title()}", x, self.integers(axes))

    def pool(self, op: Pool, x: Array) -> Array:
        window: Any = {
            "kernel_shape": op.size,
            "strides": op.stride,
            "pads": _begins_then_ends(op.padding),
        }
        if op.reduction == "max":
            return self.add("MaxPool", x, **window)
        return self._scaled(
            self.add("AveragePool", x, count_include_pad=1, **window), math.prod(op.size)
        )

    def matmul(self, a: Array, b: Array) -> Array:
        return self.add("MatMul", a, b)

    def conv(self, op: Conv, x: Array, w: Array) -> Array:
        pads = _begins_then_ends(op.padding)
        return self.add(
            "Conv", x, w, strides=op.stride, dilations=op.dilation, group=op.groups, pads=pads
        )

    def conv_transpose(self, op: ConvTranspose, x: Array, w: Array) -> Array:
        return self.add(
            "ConvTranspose", x, w, strides=op.stride, dilations=op.dilation, group=op.groups
        )

    def ranks(self, x: Array, length: int) -> Array:
        for largest in (1, 0):  # The order, and then where each unit is in it.
            order = self.add("TopK", x, self.integers([length]), largest=largest) + ":order"
            self._nodes[-1].output.append(order)
            x = self.add("Cast", order, to=FLOAT)
        return x

    def widen(self, x: Array, wide: bool) -> Array:
        return self.add("Cast", x, to=DOUBLE if wide else FLOAT)

    def output(self, name: str, value: Array, shape: tuple[int | str, ...]) -> None:
        name = f"{name}:out" if name in self.inputs else name
        self.add("Identity", value, output=name)
        self._outputs.append(onnx.helper.make_tensor_value_info(name, FLOAT, shape))

    def write(self, path: PathName) -> None:
        helper = onnx.helper
        inputs = [helper.make_tensor_value_info(name, *kind) for name, kind in self.inputs.items()]
        graph = helper.make_graph(self._nodes, self.step.name or "model", inputs, self._outputs)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)])
        model.graph.initializer.extend(self._stored.values())
        model.ir_version, model.producer_name = IR_VERSION, "hvgraph"
        timing = {"dt_ms": repr(self.step.dt)} if self.step.dt else {}
        probes, written = self.step.probes, (each.name for each in self._outputs)
        labels = {name: probes[name].labels for name in written if name in probes}
        described = {"fingerprint": self._net.fingerprint, "labels": json.dumps(labels)}
        helper.set_model_props(model, described | timing)
        with replacing(path) as partial:
            partial.write_bytes(model.SerializeToString())


def write_run(path: PathName, net: Network, course: Course) -> None:
    graph = _Onnx(net, dict.fromkeys(course.movies, course.steps))
    for name, value in graph.records(*course.unroll(net.step)).items():
        graph.output(name, value, ("batch", len(course.kept), *net.step.probes[name].shape))
    graph.write(path)


def write_tick(path: PathName, net: Network, record: tuple[str, ...], warmup: int) -> None:
    """State is laid out as in a `Snapshot`: (ticks ago, batch, channel, y, x)."""
    step, graph, schedule = net.step, _Onnx(net, {}, warmup), Schedule(net.step, record)
    graph.inputs[TICK] = INT64, ()
    shapes: Any = {
        name: (n, "batch", *step.memory[name].shape) for name, n in schedule.depths.items()
    }
    graph.inputs |= {STATE + name: (FLOAT, shape) for name, shape in shapes.items()}
    wanted = [*(step.probes[name].node for name in record), *(step.memory[name] for name in shapes)]
    values = graph.evaluate(schedule.nodes, wanted)
    for name in record:
        probe = step.probes[name]
        graph.output(
            name, graph.reshape(values[probe.node], -1, *probe.shape), ("batch", *probe.shape)
        )
    for name, depth in schedule.depths.items():
        newest = graph.reshape(values[step.memory[name]], 1, -1, *step.memory[name].shape)
        older = [graph.take(STATE + name, np.arange(depth - 1), 0)] if depth > 1 else []
        graph.output(NEXT + name, graph.concat([newest, *older], 0), shapes[name])
    graph.write(path)
