"""A run that streams to a Zarr store, and resumes.

Until it is whole, the store lies inside `NAME.zarr.unfinished`, which one run at a time has locked.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hvgraph.errors import InputError, RunError, import_extra, listing
from hvgraph.io.files import reading, require_format
from hvgraph.runtime import cluster
from hvgraph.runtime.chunking import chunking
from hvgraph.runtime.job import Job
from hvgraph.runtime.recording import Recording, respelled
from hvgraph.runtime.request import Options
from hvgraph.runtime.sharing import share_out, slices
from hvgraph.runtime.unfinished import UNKNOWN, Note, Unfinished, file_name, open_group
from hvgraph.runtime.workspace import Control

FORMAT, KEY = 1, "hvgraph"
MOST_FAILURES = 10


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=lambda a: a.tolist()).encode()).hexdigest()[:32]


def _identity(job: Job) -> dict[str, str]:
    """What must be the same for two runs to be one. The keys complete "another ..."."""
    conditions = [dict(each.conditions) for each in job.shown.values()]
    return {
        "model or other weights": f"{job.network.fingerprint} {job.network.dtype}",
        "list of stimuli": _digest(sorted(job.shown), job.names, conditions),
        "`record` or `pool`": _digest(job.record, job.pool),
        "`steps`, `at`, `bins` or `warmup`": _digest(job.samples.spans(), job.warmup),
        "`trials`, `seed`, `ids` or `noise`": _digest(job.trials, job.seed, job.ids, job.noise),
    }


def _dataset(recording: Recording) -> Any:
    """Its names are those of folders, and its text is of any length."""
    dataset = recording.to_xarray()
    dataset = dataset.rename(respelled({*dataset.variables, *dataset.dims}, file_name))
    texts = {k: v.variable.astype(object) for k, v in dataset.coords.items() if v.dtype.kind == "U"}
    return dataset.assign_coords(texts)


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise RunError(
            f"Cannot write {out}: {cause.strerror or cause}. What is finished is kept, and the "
            "same call goes on from there."
        ) from cause


def description_of(store: Path) -> dict[str, Any] | None:
    """None unless hvgraph wrote it."""
    if not (store / ".zattrs").is_file():
        return None
    with reading(store / ".zattrs", "a store's attributes") as path:
        found = json.loads(path.read_text()).get(KEY)
        description = found and json.loads(found)
        if description:
            require_format(description["format"], FORMAT)
    return description


def _refuse(path: Path, difference: str) -> RunError:
    return RunError(
        f"{path} was made with another {difference}. Choose another name, or pass "
        "`overwrite=True` (--overwrite) to replace it."
    )


def _require_same(job: Job, description: dict[str, Any], path: Path) -> None:
    for what, value in _identity(job).items():
        if description["run"][what] != value:
            raise _refuse(path, what)


def _clear(folder: Path) -> None:
    for part in ("progress", "store"):
        if (folder / part).exists():
            shutil.rmtree(folder / part)
    (folder / "progress").mkdir()


def _create(job: Job, folder: Path) -> dict[str, Any]:
    from numcodecs import Blosc

    dataset, chunks = _dataset(job.recording(job.placeholders(), [])), chunking(job)
    _clear(folder)
    group = open_group(folder / "store", "w")
    for name in job.record:
        variable = dataset[file_name(name)]
        group.create_array(
            variable.name,
            shape=variable.shape,
            dtype=variable.dtype,
            chunks=(*chunks, *variable.shape[2:]),
            fill_value=np.nan,
            compressors=Blosc("lz4", 3, Blosc.SHUFFLE),
            attributes={"_ARRAY_DIMENSIONS": variable.dims, "recorded": name},
        )
    description = {"format": FORMAT, "run": _identity(job), "chunks": chunks}
    group.attrs[KEY] = json.dumps(description)
    return description


def _fill_all(store: Unfinished, chunks: list[slice], o: Options) -> None:
    """A bad stimulus holds up only its own chunk, unless there are many."""
    job, failures = store.job, {}

    def here() -> Iterator[tuple[slice, str | None]]:
        def fill(rows: slice, control: Control) -> None:
            results[rows.start] = store.fill(rows, control)

        results: dict[int, str | None] = {}
        for rows in share_out(fill, chunks, Control(job.network.threads)):
            yield rows, results.pop(rows.start)

    done = job.rows - sum(rows.stop - rows.start for rows in chunks)
    filled: Any = (
        here() if o.client is None else cluster.spread(o.client, store.fill, chunks, job.network)
    )
    with closing(filled):
        for rows, failure in filled:
            done += rows.stop - rows.start
            if o.progress:
                o.progress(done, job.rows)
            if failure:
                failures[rows.start] = failure
            if len(failures) >= MOST_FAILURES:
                break
    if failures:
        reasons = "\n".join(failures[row] for row in sorted(failures))
        raise InputError(
            f"{reasons}\nWhat is finished is kept in {store.folder}. Repair the cause and run "
            "again, or pass `skip_bad=True` (--skip-bad) to leave NaN for such stimuli."
        )


def _finish(store: Unfinished, description: dict[str, Any], out: Path) -> None:
    job, inner = store.job, store.folder / "store"
    notes = [store.note(rows) for rows in slices(job.rows, description["chunks"][0])]
    description["recorded"] = job.record
    description["stimuli"] = [note.digest for note in notes]
    description["skipped"] = sorted(row for note in notes for row in note.skipped)
    dataset = _dataset(job.recording(job.placeholders(), description["skipped"]))
    labels = dataset.drop_vars(dataset.data_vars).assign_attrs({KEY: json.dumps(description)})
    for stray in inner.rglob("*.partial"):  # Zarr's own, from a write that was cut short.
        if stray.is_file():
            stray.unlink()
    _require_whole(job, inner)
    labels.to_zarr(inner, mode="a", zarr_format=2, consolidated=True)
    if out.exists():
        shutil.rmtree(store.folder / "replaced", ignore_errors=True)
        out.rename(store.folder / "replaced")
    inner.rename(out)


def _require_whole(job: Job, store: Path) -> None:
    for array in (open_group(store, "r")[file_name(name)] for name in job.record):
        if array.nchunks_initialized < array.nchunks:
            raise RunError(f"{store} has lost some of its chunks. Delete it, and run again.")


def _content_in(job: Job, rows: slice) -> str:
    names = job.names[rows.start // job.trials : -(-rows.stop // job.trials)]
    return f"content in one of its stimuli {listing(names, 3)}, or with an iterator"


def _left_of(job: Job, folder: Path, description: dict[str, Any]) -> list[slice]:
    """The chunks to do, if all that the store holds is this run's. Skipped rows get a new try."""
    _require_same(job, description, folder)
    store, left = Unfinished(job, folder, description["chunks"][1]), []
    for rows in slices(job.rows, description["chunks"][0]):
        note = store.note(rows)
        if note.skipped or note.digest == UNKNOWN:
            store.forget(rows)
        elif note.digest != store.digest(rows, note.done):
            raise _refuse(folder, _content_in(job, rows))
        elif note.done == len(job.samples):
            continue
        left.append(rows)
    return left


def _reopened(job: Job, out: Path, folder: Path, description: dict[str, Any]) -> bool:
    """A finished store is checked. If files that it skipped have changed, it is opened again."""
    _require_same(job, description, out)
    _require_whole(job, out)
    (each, samples), done, repaired = description["chunks"], len(job.samples), False
    store, notes = Unfinished(job, folder, samples), []
    for rows, digest in zip(slices(job.rows, each), description["stimuli"], strict=True):
        skipped = [row for row in description["skipped"] if rows.start <= row < rows.stop]
        notes.append((rows, Note(digest, done, skipped, {})))
        if digest == UNKNOWN or digest != store.digest(rows, done):
            if not skipped:
                raise _refuse(out, _content_in(job, rows))
            repaired = True
    if repaired:
        _clear(folder)
        for rows, note in notes:
            store.keep(rows, note)
        out.rename(folder / "store")
    return repaired


@contextmanager
def _locked(out: Path) -> Iterator[Path]:
    filelock = import_extra("filelock", "zarr", "Writing a Zarr store")
    (folder := out.with_name(f"{out.name}.unfinished")).mkdir(exist_ok=True)
    try:
        (lock := filelock.FileLock(folder / "lock")).acquire(timeout=0)
    except filelock.Timeout:
        raise RunError(f"Another run is writing {out}. Stop it, or choose another name.") from None
    try:
        yield folder
    finally:
        lock.release()
        if (out / ".zattrs").exists() and not (folder / "store").exists():
            shutil.rmtree(folder, ignore_errors=True)


def _complete(job: Job, out: Path, folder: Path, o: Options) -> dict[str, Any]:
    finished = description_of(out)
    if finished and not o.overwrite and not _reopened(job, out, folder, finished):
        return finished
    begun = description_of(folder / "store")
    try:
        left = _left_of(job, folder, description := begun or _create(job, folder))
    except RunError:
        if not (begun and o.overwrite):
            raise
        left = _left_of(job, folder, description := _create(job, folder))
    store = Unfinished(job, folder, description["chunks"][1])
    _fill_all(store, left, o)
    _finish(store, description, out)
    return description


def run_into_store(job: Job, out: Path, o: Options) -> Recording:
    if (out := out.resolve()).exists() and description_of(out) is None:
        raise RunError(f"{out} exists, and is not a store of hvgraph's. Choose another name.")
    if not out.parent.is_dir():
        raise RunError(f"Cannot write {out}: its folder does not exist.")
    with _writing(out), _locked(out) as folder:
        skipped = _complete(job, out, folder, o)["skipped"]
    group = open_group(out, "r")
    return job.recording({name: group[file_name(name)] for name in job.record}, skipped)
