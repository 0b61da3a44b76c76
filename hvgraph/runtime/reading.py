"""Reading back a recording that a run has written."""

from pathlib import Path
from typing import Any

import numpy as np

from hvgraph.errors import InputError, import_extra
from hvgraph.io.files import PathName, reading, require_format
from hvgraph.runtime.recording import FORMAT, Recording


def read_recording(path: PathName) -> Recording:
    """What a run wrote to a `.zarr` store, which is read as it is indexed, or to an `.npz` file."""
    if not Path(path).expanduser().exists() and Path(f"{path}.unfinished").expanduser().exists():
        raise InputError(f"{path} is unfinished. Repeat the run that began it, and it goes on.")
    with reading(path, "a recording") as found:
        if found.suffix.lower() not in (".npz", ".zarr"):
            raise ValueError("those that can be read back are .npz and .zarr")
        return _from_store(found) if found.suffix.lower() == ".zarr" else _from_archive(found)


def _recording(arrays: dict[str, Any], own: Any, **fields: Any) -> Recording:
    dt, seed = float(own["dt"]) if "dt" in own else None, int(own["seed"])
    provenance: Any = {"noise": bool(own["noise"]), "fingerprint": str(own["fingerprint"])}
    return Recording(arrays, dt=dt, seed=seed, **provenance, **fields)


def _from_archive(path: Path) -> Recording:
    with np.load(path) as archive:
        if "recorded" not in archive:
            raise ValueError("hvgraph did not write it")
        require_format(archive["format"], FORMAT)
        arrays = {name: archive[name] for name in archive["recorded"].tolist()}

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): archive[k] for k in archive if k.startswith(prefix)}

        labels = {
            name: {k: tuple(v.tolist()) for k, v in under(f"{name}:labels:").items()}
            for name in arrays
        }
        rows = {"stimuli": archive["stimuli"].tolist(), "trials": archive["trials"]}
        fields = {"bins": archive["bins"], "labels": labels, "conditions": under("stimuli:")}
        return _recording(arrays, archive, **rows, **fields)


def _from_store(path: Path) -> Recording:
    from hvgraph.runtime.store import description_of
    from hvgraph.runtime.unfinished import file_name, open_group

    if (description := description_of(path)) is None:
        raise ValueError("hvgraph did not write it")
    group = open_group(path, "r")
    dataset = import_extra("xarray", "zarr", "Reading a store").open_zarr(path, chunks=None)

    def along(axis: str) -> dict[str, list[Any]]:
        labelled = (v for v in dataset.coords.values() if v.dims == (axis,) and "label" in v.attrs)
        return {v.attrs["label"]: v.values.tolist() for v in labelled}

    names = {name: file_name(name) for name in description["recorded"]}
    return _recording(
        {name: group[stored] for name, stored in names.items()},
        dataset.attrs,
        stimuli=dataset["stimulus"].values.tolist(),
        trials=dataset["trial"].values,
        bins=np.c_[dataset["time"].values, dataset["time_stop"].values],
        labels={
            name: {k: tuple(v) for k, v in along(dataset[stored].dims[2]).items()}
            for name, stored in names.items()
        },
        conditions={name: np.array(values) for name, values in along("stimulus").items()},
    )
