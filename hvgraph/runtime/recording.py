"""The result of a run."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hvgraph.errors import HvgraphError, UnknownNameError, import_extra, listing, suggest
from hvgraph.io.files import PathName, replacing
from hvgraph.ir.node import show
from hvgraph.ir.step import Labels
from hvgraph.names import name_of

FORMAT = 1
SUFFIXES, MOST_FOR_MATLAB = (".npz", ".mat"), 2**31


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Mapping[str, np.ndarray]):
    """Arrays of (stimulus, time, channel, y, x), or (stimulus, time, unit), by name.

    With several trials, each stimulus has that many rows in turn, and `trials` numbers them.
    `times` is in ms if the model has a `dt`, and else in ticks. `bins` holds the start and stop of
    each sample in the same unit, and `labels` says what each recorded channel stands for.
    `conditions` holds each row's parameters if it was generated, or its labels from a table.
    """

    arrays: dict[str, np.ndarray]
    stimuli: list[str]
    trials: np.ndarray
    bins: np.ndarray
    dt: float | None
    labels: dict[str, Labels]
    seed: int
    noise: bool
    fingerprint: str
    conditions: dict[str, np.ndarray] = field(default_factory=dict)

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays have no single truth value.

    @property
    def times(self) -> np.ndarray:
        return self.bins[:, 0]

    @property
    def trial_count(self) -> int:
        return int(self.trials.max()) + 1

    @property
    def row_descriptors(self) -> dict[str, Any]:
        """Each row's name and conditions, as rsatoolbox is given them."""
        return {"stimulus": self.stimuli} | {f"stimulus_{n}": v for n, v in self.conditions.items()}

    @property
    def time_unit(self) -> str:
        return "ticks" if self.dt is None else "ms"

    def __getitem__(self, name: Any) -> np.ndarray:
        if not isinstance(name := name_of(name), str) or name not in self.arrays:
            raise UnknownNameError(f"{name!r} was not recorded. {suggest(name, self.arrays)}")
        return self.arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    @property
    def summary(self) -> str:
        return listing(f"{name} {show(array.shape)}" for name, array in self.items())

    def __repr__(self) -> str:
        return f"<Recording of {self.summary}>"

    @property
    def _provenance(self) -> dict[str, Any]:
        timing = {} if self.dt is None else {"dt": self.dt}
        return {
            "seed": self.seed,
            "noise": int(self.noise),
            "fingerprint": self.fingerprint,
        } | timing

    def to_xarray(self) -> Any:
        """A `Dataset`. The axes of the area V1 are `V1_channel`, `V1_y` and `V1_x`."""
        xarray = import_extra("xarray", "xarray", "`to_xarray`")
        variables = {}
        coordinates: dict[str, Any] = {
            "stimulus": self.stimuli,
            "trial": ("stimulus", self.trials),
            "time": ("time", self.times, {"units": self.time_unit}),
            "time_stop": ("time", self.bins[:, 1]),
            **{f"stimulus_{n}": ("stimulus", v, {"label": n}) for n, v in self.conditions.items()},
        }
        for name, array in self.items():
            axes = [f"{name}_{a}" for a in (["unit"] if array.ndim == 3 else ["channel", "y", "x"])]
            variables[name] = (["stimulus", "time", *axes], array)
            for label, values in self.labels[name].items():
                coordinates[f"{name}_{label}"] = (axes[0], list(values), {"label": label})
        for name in variables.keys() & coordinates.keys():
            raise HvgraphError(f"The dataset has an axis or label {name!r}. Rename that area.")
        return xarray.Dataset(variables, coordinates, self._provenance)

    def entries(self, path: PathName) -> dict[str, Any]:
        """What a file of this name holds: the arrays by name, and the labels beside them."""
        if not str(path).lower().endswith(SUFFIXES):
            raise HvgraphError(f"Cannot write {path}: a recording is saved as .npz or .mat.")
        entries = {
            "format": FORMAT,
            "stimuli": self.stimuli,
            "trials": self.trials,
            "times": self.times,
            "bins": self.bins,
            "time_unit": self.time_unit,
            **self._provenance,
            **{f"stimuli:{name}": values for name, values in self.conditions.items()},
            **{f"{name}:labels:{k}": v for name in self for k, v in self.labels[name].items()},
        }
        entries["recorded"] = [*self]
        for name in {*entries, "dt"} & self.keys():
            raise HvgraphError(
                f"A saved recording uses the name {name!r} itself. Rename that area."
            )
        entries = self.arrays | entries
        if str(path).lower().endswith(".npz"):
            return entries
        if any(array.nbytes >= MOST_FOR_MATLAB for array in self.values()):
            raise HvgraphError(f"Cannot write {path}: MATLAB takes up to 2 GB an array. Use .zarr.")
        names = respelled(entries, _matlab_name)
        return {names.get(name, name): _for_matlab(values) for name, values in entries.items()}

    def save(self, path: PathName) -> None:
        """As `.npz` or `.mat`."""
        entries = self.entries(path)
        with replacing(path) as partial:
            if str(path).lower().endswith(".mat"):
                from scipy.io import savemat

                savemat(partial, entries, appendmat=False, oned_as="column")
                return
            # Not `np.savez`, whose own arguments would clash with an area named "file".
            with zipfile.ZipFile(partial, "w") as archive:
                for name, values in entries.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


def respelled(names: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
    """The names that a format spells otherwise. No two may come out alike."""
    taken: dict[str, str] = {}
    for name in sorted(names):
        if (other := taken.setdefault(spell(name), name)) != name:
            raise HvgraphError(
                f"{other!r} and {name!r} would both be saved as {spell(name)!r}. Rename one."
            )
    return {name: spelling for spelling, name in taken.items() if spelling != name}


def _matlab_name(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9]", lambda c: "_" if c[0].isascii() else f"u{ord(c[0]):x}", name)
    return (plain if plain[0].isalpha() else f"x{plain}")[:63]


def _for_matlab(values: Any) -> np.ndarray:
    """A list of texts becomes a cell array, and not rows of letters padded with spaces."""
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind == "U" and array.ndim else array
