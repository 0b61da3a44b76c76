"""rsatoolbox: a recording as a `Dataset` or a `TemporalDataset`."""

from typing import Any

import numpy as np

from hvgraph.errors import import_extra
from hvgraph.names import name_of
from hvgraph.runtime.choosing import sample_at, unit_table
from hvgraph.runtime.recording import Recording

data: Any = import_extra("rsatoolbox.data", "rsatoolbox", "This adapter")


def _descriptors(rec: Recording, area: str) -> dict[str, Any]:
    """rsatoolbox sorts by the descriptor that it is given; `position` keeps the order shown."""
    positions = np.arange(len(rec.stimuli)) // rec.trial_count
    observations = rec.row_descriptors | {"position": positions, "trial": rec.trials}
    return {
        "descriptors": {"area": area, "fingerprint": rec.fingerprint},
        "obs_descriptors": {name: np.array(values) for name, values in observations.items()},
        "channel_descriptors": unit_table(rec[area].shape[2:], rec.labels[area]),
    }


def dataset(rec: Recording, area: Any, at: Any = -1) -> Any:
    """Observations by units, at a tick or a time in ms."""
    values = rec[area][:, sample_at(rec, at)]
    return data.Dataset(
        values.reshape(len(values), -1).astype(float), **_descriptors(rec, name_of(area))
    )


def temporal_dataset(rec: Recording, area: Any) -> Any:
    """Observations by units by time. `time` holds `rec.times`."""
    values = rec[area][:]
    values = values.reshape(*values.shape[:2], -1).swapaxes(1, 2).astype(float)
    times = {"time": rec.times.astype(float)}  # `bin_time` fails on any other descriptor of time.
    return data.TemporalDataset(values, time_descriptors=times, **_descriptors(rec, name_of(area)))
