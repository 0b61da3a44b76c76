"""PyTorch: a network as a differentiable module."""

import math
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from hvgraph.errors import InputError, import_extra
from hvgraph.hosts.translation import Array, Translation
from hvgraph.hosts.unrolling import Course
from hvgraph.io.images import check_range
from hvgraph.ir.leaves import Normal, Source, Weight
from hvgraph.ir.node import Node, Shape, show
from hvgraph.ir.step import Inlet, Step, Tensor
from hvgraph.ir.windows import Conv, ConvTranspose, Pool
from hvgraph.recent import with_newest
from hvgraph.runtime.network import SIZES_KEPT, Network
from hvgraph.runtime.request import by_source

torch: Any = import_extra("torch", "torch", "`to_torch`")
functional = torch.nn.functional


def _power(base: Array, exponent: Array) -> Array:
    """A root's infinite slope at zero counts as none, or every black pixel would give NaN."""
    steep = (base == 0) & (exponent < 1)
    return torch.where(steep, (base**exponent).detach(), torch.where(steep, 1, base) ** exponent)


def _sqrt(x: Array) -> Array:
    return torch.where(x == 0, 0, torch.where(x == 0, 1, x).sqrt())


FUNCTIONS = {
    "add": torch.add,
    "subtract": torch.sub,
    "multiply": torch.mul,
    "divide": torch.div,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "power": _power,
    "greater": lambda a, b: (a > b).to(a.dtype),
    "where": lambda test, a, b: torch.where(test != 0, a, b),
    "abs": torch.abs,
    "sqrt": _sqrt,
    "exp": torch.exp,
    "log": torch.log,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}
_REDUCTIONS = {"sum": torch.sum, "max": torch.amax, "min": torch.amin, "mean": torch.mean}


def _with_gradient_of(value: Array, proxy: Array) -> Array:
    return value.detach() + (proxy - proxy.detach())


def _constrained(values: Array, tensor: Tensor) -> Array:
    """Gradients pass straight through a sign's clamp, or a weight past zero could never return."""
    out = 0 if tensor.ticks is None else 1
    match tensor.constraint:
        case "symmetric":
            return (values + values.transpose(out, out + 1)) / 2
        case "positive":
            return _with_gradient_of(values.clamp(min=0), values)
        case "negative":
            return _with_gradient_of(values.clamp(max=0), values)
        case "unit_norm":
            afferents = tuple(range(out + (len(tensor.shape) > 1), values.ndim))
            return functional.normalize(values, dim=afferents)
    return values


class _Torch(Translation):
    """One forward pass. `like` has its batch, dtype and device."""

    def __init__(
        self, step: Step, course: Course, weights: Any, sources: Any, like: Array, cache: Any
    ) -> None:
        super().__init__(step)
        self._course, self._weights, self._sources, self._like = course, weights, sources, like
        # Each pass asks for the same constants in the same order.
        self._cache, self._asked = cache, 0

    def _placed(self, values: np.ndarray, dtype: Any) -> Array:
        if self._asked == len(self._cache):
            with torch.inference_mode(False):  # A later pass may want gradients through it.
                self._cache[self._asked] = torch.tensor(
                    values, dtype=dtype, device=self._like.device
                )
        self._asked += 1
        return self._cache[self._asked - 1]

    def constant(self, values: np.ndarray) -> Array:
        return self._placed(values, self._like.dtype)

    def weight(self, op: Weight) -> Array:
        return self._weights[op.name] if op.tick is None else self._weights[op.name][op.tick]

    def outside(self, node: Node, inputs: list[Array]) -> Array:
        match node.op:
            case Source(dims, name, frame):
                given = self._sources.get(name)
                if given is None:
                    return self._like.new_zeros(len(self._like), *dims)
                return (given[:, frame] if name in self._course.movies else given).reshape(
                    -1, *dims
                )
            case Normal(dims):
                return self._like.new_empty(len(self._like), *dims).normal_()
        mean = inputs[0].relu()  # Counts, with the gradient of their mean.
        return _with_gradient_of(torch.poisson(mean.detach()), mean)

    def for_each_stimulus(self, x: Array) -> Array:
        return x.expand(len(self._like), *x.shape[1:])

    def map(self, function: str, *inputs: Array) -> Array:
        return FUNCTIONS[function](*inputs)

    def rectify(self, x: Array) -> Array:
        return x.relu()

    def expand(self, x: Array, dims: Shape) -> Array:
        return x.expand(-1, *dims)

    def reshape(self, x: Array, *shape: int) -> Array:
        return x.reshape(shape)

    def transpose(self, x: Array, *axes: int) -> Array:
        return x.permute(axes)

    def take(self, x: Array, indices: np.ndarray, axis: int) -> Array:
        return x.index_select(axis, self._placed(indices, torch.int64))

    def concat(self, parts: list[Array], axis: int) -> Array:
        return torch.cat(parts, axis)

    def pad(self, x: Array, margins: Shape, value: float = 0.0) -> Array:
        return functional.pad(x, (*margins[2:], *margins[:2]), value=value) if any(margins) else x

    def reduce(self, reduction: str, x: Array, *axes: int) -> Array:
        return _REDUCTIONS[reduction](x, axes, keepdim=True)

    def pool(self, op: Pool, x: Array) -> Array:
        if op.reduction == "max":
            return functional.max_pool2d(self.pad(x, op.padding, -math.inf), op.size, op.stride)
        return functional.avg_pool2d(self.pad(x, op.padding), op.size, op.stride) * math.prod(
            op.size
        )

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def conv(self, op: Conv, x: Array, w: Array) -> Array:
        even = op.padding[::2] == op.padding[1::2]
        x, padding = (x, op.padding[::2]) if even else (self.pad(x, op.padding), 0)
        return functional.conv2d(x, w, None, op.stride, padding, op.dilation, op.groups)

    def conv_transpose(self, op: ConvTranspose, x: Array, w: Array) -> Array:
        return functional.conv_transpose2d(x, w, None, op.stride, 0, 0, op.groups, op.dilation)

    def ranks(self, x: Array, length: int) -> Array:
        return x.argsort(dim=-1, descending=True, stable=True).argsort(dim=-1).to(x.dtype)

    def with_gradient_of(self, value: Array, proxy: Array) -> Array:
        return _with_gradient_of(value, proxy)

    def widen(self, x: Array, wide: bool) -> Array:
        widest = torch.float32 if x.device.type == "mps" else torch.float64  # It has no float64.
        return x.to(widest if wide else self._like.dtype)


class Module(torch.nn.Module):
    """Made by `Network.to_torch`. Its `state_dict` is a checkpoint of the model.

    The learned tensors that reach its outputs are parameters, and all others are buffers.
    """

    def __init__(self, net: Network, course: Course) -> None:
        super().__init__()
        self._net, self._course = net, course
        self._plans: dict[Any, Any] = {}
        self._paths: dict[str, str] = {}
        self.register_buffer("_like", torch.from_numpy(np.zeros(0, net.dtype)), persistent=False)
        used = {node.op.name for node in self._plan(None)[1] if isinstance(node.op, Weight)}
        for name, values in net.weights.items():
            self._register(
                name,
                torch.tensor(values),
                name in used and net.step.tensors[name].role == "learned",
            )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_plans": {}}

    def _register(self, name: str, values: Array, learned: bool) -> None:
        """Dots make submodules. A part that PyTorch has a use for, such as `train`, gains a `_`."""
        holder, path, (*scopes, leaf) = self, [], name.split(".")
        for scope in scopes:
            while (
                not scope or type(getattr(holder, scope, torch.nn.Module())) is not torch.nn.Module
            ):
                scope += "_"
            if not hasattr(holder, scope):
                holder.add_module(scope, torch.nn.Module())
            holder = getattr(holder, scope)
            path.append(scope)
        while not leaf or hasattr(holder, leaf):
            leaf += "_"
        if learned:
            holder.register_parameter(leaf, torch.nn.Parameter(values))
        else:
            holder.register_buffer(leaf, values)
        self._paths[name] = ".".join([*path, leaf])

    def _plan(self, size: tuple[int, int] | None) -> tuple[Step, list[Node], Any, dict[Any, Any]]:
        if size not in self._plans:
            step = self._net.step_at(size)
            plan: Any = step, *self._course.unroll(step), {}
            self._plans = with_newest(self._plans, size, plan, SIZES_KEPT)
        return self._plans[size]

    def _weights(self) -> dict[str, Array]:
        tensors = self._net.step.tensors
        return {n: _constrained(attrgetter(p)(self), tensors[n]) for n, p in self._paths.items()}

    def state_dict(
        self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> Any:
        """Under the network's names and constraints. Tracers ask for the variables as they are."""
        state = super().state_dict(destination=destination, prefix=prefix, keep_vars=keep_vars)
        if not keep_vars:
            tensors = self._net.step.tensors
            stored = {name: state.pop(prefix + path) for name, path in self._paths.items()}
            state.update({prefix + n: _constrained(v, tensors[n]) for n, v in stored.items()})
        return state

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any) -> None:
        """PyTorch hands over a copy, and then reads the submodules' entries from it."""
        paths = {prefix + name: prefix + path for name, path in self._paths.items()}
        state.update({path: state.pop(name) for name, path in paths.items() if name in state})
        super()._load_from_state_dict(state, prefix, *rest)

    def to_network(self) -> Network:
        """The network with this module's weights as they are now, constraints applied."""
        return self._net.with_weights(self._weights())

    def _checked(self, name: str, inlet: Inlet, x: Any) -> Array:
        frames = (self._course.steps,) if name in self._course.movies else ()
        if not torch.is_tensor(x) or x.ndim == 0 or x.shape[1:] != (*frames, *inlet.shape):
            got = show(x.shape) if torch.is_tensor(x) else f"a {type(x).__name__}"
            raise InputError(
                f"{name} takes a tensor of {show(('N', *frames, *inlet.shape))}, not {got}. "  # type: ignore[arg-type]
                "A module neither crops nor resizes, and takes frames only with `movie=`."
            )
        if inlet.image and not (x.is_floating_point() or x.dtype in (torch.uint8, torch.bool)):
            raise InputError(f"{name} takes floats from 0 to 1, or uint8, not {x.dtype}.")
        x = x.to(self._like.dtype) / 255 if inlet.image and x.dtype == torch.uint8 else x
        if inlet.bounded and x.numel() and not x.is_meta and not torch.compiler.is_compiling():
            check_range(np.array(float(x.detach().abs().max())), True, name)
        return x.to(self._like.dtype)

    def forward(self, stimuli: Any = None) -> dict[str, Array]:
        """`stimuli` is (stimulus, channel, y, x), or a dict by source. Absent signals are zero."""
        given: Mapping[str, Any] = by_source(stimuli, self._net.step)
        images = (x for name, x in given.items() if self._net.step.inlets[name].image)
        size = tuple(np.shape(next(images))[-2:]) if self._net.takes_any_size else ()
        step, nodes, outputs, caches = self._plan(size if len(size) == 2 else None)
        sources = {name: self._checked(name, step.inlets[name], x) for name, x in given.items()}
        counts = {len(x) for x in sources.values()} - {1} or {1}
        if len(counts) > 1:
            raise InputError(
                f"The sources have {show(sorted(counts)).replace('x', ' and ')} stimuli."
            )
        like = self._like.new_empty(*counts, 0)
        sources = {name: x.expand(len(like), *x.shape[1:]) for name, x in sources.items()}
        cache = caches.setdefault((like.dtype, like.device), {})
        return _Torch(step, self._course, self._weights(), sources, like, cache).records(
            nodes, outputs
        )
