"""A whole run: here or on a cluster, into memory or a file."""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hvgraph.errors import RunError
from hvgraph.io.files import new_file
from hvgraph.recent import with_newest
from hvgraph.runtime import cluster, replay
from hvgraph.runtime.chunking import chunking
from hvgraph.runtime.job import Job
from hvgraph.runtime.recording import SUFFIXES, Recording
from hvgraph.runtime.request import Options
from hvgraph.runtime.sharing import slices
from hvgraph.runtime.workspace import Control, Timings

if TYPE_CHECKING:
    from hvgraph.runtime.network import Network


def run(network: "Network", stimuli: Any, o: Options, timings: Timings | None = None) -> Recording:
    if not (o.progress is None or callable(o.progress)):
        raise RunError("`progress` is a function of the presentations done and their total.")
    if o.out is None:
        if timings is None and (form := replay.form_of(stimuli, o)):
            return _remembered(network, stimuli, o, *form)
        return _in_memory(Job(network, stimuli, o), o, timings)
    out = Path(str(o.out)).expanduser()
    if out.suffix.lower() == ".zarr":
        from hvgraph.runtime.store import run_into_store

        return run_into_store(Job(network, stimuli, o), out, o)
    if out.suffix.lower() not in SUFFIXES:
        raise RunError(f"Cannot write {o.out}: a recording is .zarr, .npz or .mat.")
    with new_file(out, o.overwrite) as unfinished:
        job = Job(network, stimuli, o)
        job.recording(job.placeholders(), []).entries(out)  # What cannot be saved is not computed.
        recording = _in_memory(job, o, timings)
        recording.save(unfinished)
    return recording


def _remembered(
    network: "Network", stimuli: Any, o: Options, key: Hashable, arrays: list[np.ndarray]
) -> Recording:
    if (known := network.replays.get(key)) is None:
        job = Job(network, stimuli, o)
        if (known := replay.Replay.of(job, stimuli, arrays)) is None:
            return _in_memory(job, o, None)
        network.replays = with_newest(network.replays, key, known, replay.KEPT)
    return known(arrays)


def _in_memory(job: Job, o: Options, timings: Timings | None) -> Recording:
    arrays = job.allocate(job.rows, len(job.samples))
    if o.client is None:
        control = Control(job.network.threads, timings)
        return job.recording(arrays, job.play(slice(0, job.rows), arrays, control, o.progress))
    chunks, done = slices(job.rows, chunking(job)[0]), 0
    skipped: list[int] = []
    for rows, (part, bad) in cluster.spread(o.client, partial(_fetch, job), chunks, job.network):
        for name, values in part.items():
            arrays[name][rows] = values
        done, skipped = done + rows.stop - rows.start, skipped + bad
        if o.progress:
            o.progress(done, job.rows)
    return job.recording(arrays, skipped)


def _fetch(job: Job, rows: slice, control: Control) -> tuple[dict[str, np.ndarray], list[int]]:
    arrays = job.allocate(rows.stop - rows.start, len(job.samples))
    return arrays, job.play(rows, arrays, control)
