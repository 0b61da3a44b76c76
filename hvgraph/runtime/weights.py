"""A network's weights: seeded, or taken strictly from a checkpoint."""

import math
from collections.abc import Mapping

import numpy as np

from hvgraph.errors import WeightsError, listing, suggest
from hvgraph.ir.node import show
from hvgraph.ir.step import Tensor
from hvgraph.model.tracer import Traced
from hvgraph.model.weights import constrained, initial_values
from hvgraph.runtime.resources import require_memory


def weights_for(
    traced: Traced, seed: int, checkpoints: Mapping[str, Mapping[str, np.ndarray]], anew: set[str]
) -> dict[str, np.ndarray]:
    """Each checkpoint is for all under its root. It may leave out fixed weights and those to
    seed `anew`, and may hold those that a lesion has cut."""
    given = {root + k: v for root, tensors in checkpoints.items() for k, v in tensors.items()}
    tensors = traced.step.tensors
    size = sum(math.prod(tensor.stored_shape) for tensor in tensors.values())
    require_memory(
        8 * size, f"{size:,} weights", "Pool before any `hv.Dense`, or use fewer channels."
    )
    unwanted = anew | traced.lesioned
    given = {name: values for name, values in given.items() if name not in unwanted}
    return given | {
        name: initial_values(name, tensor, traced.inits[name], seed)
        for name, tensor in tensors.items()
        if name not in given
        and (
            name in anew
            or tensor.role == "fixed"
            or not traced.roots[name].startswith(tuple(checkpoints))
        )
    }


def checked(
    weights: Mapping[str, np.ndarray], tensors: Mapping[str, Tensor], dtype: np.dtype
) -> dict[str, np.ndarray]:
    """Read-only copies, or one error that names all that is wrong."""
    missing = [name for name in tensors if name not in weights]
    unused = [name for name in weights if name not in tensors]
    faults: dict[str, list[str]] = {"Missing": missing, "Unused": unused}
    copies = {}
    for name, tensor in tensors.items():
        if name in missing:
            continue
        with np.errstate(over="ignore"):
            copy = copies[name] = np.array(weights[name], dtype, order="C")
        copy.flags.writeable = False
        if copy.shape != tensor.stored_shape:
            fault = "Misshapen"
            name = f"{name} ({show(copy.shape)}, not {show(tensor.stored_shape)})"
        elif not np.isfinite(copy).all():
            fault = "Not finite"
        elif tensor.constraint and not np.allclose(constrained(copy, tensor), copy, 1e-4, 1e-6):
            fault = f"Not {tensor.constraint}"
        else:
            continue
        faults.setdefault(fault, []).append(name)
    if any(faults.values()):
        lines = [f"{fault}: {listing(names)}." for fault, names in faults.items() if names]
        if missing and unused and (hint := suggest(unused[0], missing)).startswith("Did"):
            lines.append(f"For {unused[0]!r}: {hint}")
        elif missing or "Misshapen" in faults:
            lines.append("To start some anew, name them or their area in `fresh=` (--fresh).")
        raise WeightsError("\n".join(["The weights do not fit the model.", *lines]))
    return copies
