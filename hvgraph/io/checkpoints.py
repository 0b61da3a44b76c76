"""Tensors by name, from the files that authors publish."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from hvgraph.errors import WeightsError, import_extra
from hvgraph.io.arrays import variables
from hvgraph.io.files import PathName, reading

OWN_PREFIX = ":"  # A saved network's tensors that are not weights.


def read_checkpoint(source: PathName | Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Without the `state_dict` wrapper, the `module.` prefix and batch norm's counters."""
    tensors = source if isinstance(source, Mapping) else _read(source)
    if isinstance(tensors.get("state_dict"), Mapping):
        tensors = tensors["state_dict"]
    wrapped = all(str(name).startswith("module.") for name in tensors)
    return {
        str(name).removeprefix("module." if wrapped else ""): _as_array(name, tensor)
        for name, tensor in tensors.items()
        if not str(name).endswith(".num_batches_tracked") and not str(name).startswith(OWN_PREFIX)
    }


def _as_array(name: str, tensor: Any) -> np.ndarray:
    if hasattr(tensor, "detach"):  # NumPy has no bfloat16.
        tensor = tensor.detach().cpu()
        tensor = tensor.float() if tensor.element_size() < 4 else tensor
    with suppress(ValueError):
        if (array := np.asarray(tensor)).dtype.kind in "biuf":
            return array
    raise WeightsError(f"The checkpoint's {name!r} is not an array of real numbers.")


def _download(address: str) -> str:
    owner, _, rest = address.partition("/")
    name, _, file = rest.partition("/")
    hub = import_extra("huggingface_hub", "hub", "Reading `hf:` weights")
    try:
        return hub.hf_hub_download(f"{owner}/{name}", file or "model.safetensors")
    except Exception as cause:
        reason = str(cause).strip().partition("\n")[0]
        raise WeightsError(f"Cannot download hf:{address}: {reason}") from cause


def _read(source: PathName) -> Mapping[str, Any]:
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        raise WeightsError(f"`weights` is a path or a mapping, not a {type(source).__name__}.")
    if isinstance(source, str) and source.startswith("hf:"):
        source = _download(source.removeprefix("hf:"))
    with reading(source, "a checkpoint", WeightsError) as path:
        suffix = path.suffix.lower()
        if suffix == ".npz":
            return variables(path)
        if suffix in (".pth", ".pt", ".bin", ".ckpt", ".tar"):
            torch = import_extra("torch", "torch", f"Reading {suffix} files")
            return dict(torch.load(path, map_location="cpu", weights_only=True))
        from safetensors import safe_open

        with safe_open(path, "np") as file:
            names = file.keys()
            in_numpy = all(file.get_slice(name).get_dtype() != "BF16" for name in names)
        if not in_numpy:
            import_extra("torch", "torch", "Reading bfloat16")
        with safe_open(path, "np" if in_numpy else "pt") as file:
            return {name: file.get_tensor(name) for name in names}
