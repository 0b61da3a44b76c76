"""Models of the visual cortex as typed graphs, scheduled in time and run on fast CPU kernels."""

import importlib
from typing import TYPE_CHECKING, Any

from hvgraph import stimuli
from hvgraph.blocks.banks import center_surround, gabors, gaussian_derivatives
from hvgraph.blocks.competition import KWinners, Percentile, Rank, WinnerTakeAll
from hvgraph.blocks.gated import ConvGRU, ConvLSTM
from hvgraph.blocks.linear import Conv, Dense
from hvgraph.blocks.nonlinear import (
    LeakyRelu,
    Power,
    abs,
    elu,
    exp,
    half_square,
    identity,
    log,
    relu,
    sigmoid,
    softmax,
    softplus,
    sqrt,
    square,
    tanh,
)
from hvgraph.blocks.normalization import BatchNorm, GroupNorm, LocalResponseNorm, Normalize
from hvgraph.blocks.pooling import (
    EnergyPool,
    GaussianPool,
    GlobalMax,
    GlobalMean,
    GlobalMin,
    GlobalSum,
    MaxPool,
    MeanPool,
    SumPool,
)
from hvgraph.blocks.spatial import Crop, Mask, Pad, Resize
from hvgraph.blocks.spiking import IntegrateAndFire, Spike
from hvgraph.blocks.temporal import GaussianNoise, History, LowPass, PoissonNoise
from hvgraph.blocks.tuning import Distance, GaussianTuning, NormalizedDot
from hvgraph.blocks.unshared import LocallyConnected, Sample, Sparse
from hvgraph.catalog import spec
from hvgraph.errors import (
    DivergenceError,
    HvgraphError,
    InputError,
    ModelError,
    RunError,
    WeightsError,
)
from hvgraph.imprinting import imprint
from hvgraph.io.prototypes import read_prototypes
from hvgraph.model.block import Block, cell
from hvgraph.model.context import Context
from hvgraph.model.model import Model
from hvgraph.model.signal import Signal, concat, maximum, minimum, stop_gradient, surrogate, where
from hvgraph.model.weights import Weights
from hvgraph.runtime.network import Network, load
from hvgraph.runtime.presentation import Movie, Sequence, blank
from hvgraph.runtime.reading import read_recording
from hvgraph.runtime.recording import Recording
from hvgraph.units import Hz, cpd, deg, dps, ms

if TYPE_CHECKING:  # So that editors know the names that are imported on first use.
    from hvgraph import hosts as hosts
    from hvgraph import lab as lab
    from hvgraph import viz as viz
    from hvgraph.learning import rules as rules
    from hvgraph.learning.gradients import gradients
    from hvgraph.learning.rule import rule
    from hvgraph.learning.trainer import Trainer
    from hvgraph.learning.training import train
    from hvgraph.sweeping import sweep

__version__ = "0.1.0"


_LATE = {
    "Trainer": "learning.trainer",
    "gradients": "learning.gradients",
    "rule": "learning.rule",
    "sweep": "sweeping",
    "train": "learning.training",
}
_LATE_MODULES = {"hosts": "hosts", "lab": "lab", "rules": "learning.rules", "viz": "viz"}


def __getattr__(name: str) -> Any:
    """Some names are imported on first use, since their libraries are slow to load."""
    if name in _LATE:
        return getattr(importlib.import_module(f"hvgraph.{_LATE[name]}"), name)
    if name in _LATE_MODULES:
        return importlib.import_module(f"hvgraph.{_LATE_MODULES[name]}")
    raise AttributeError(f"module 'hvgraph' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_LATE_MODULES, "__version__"]


__all__ = [
    "BatchNorm",
    "Block",
    "Context",
    "Conv",
    "ConvGRU",
    "ConvLSTM",
    "Crop",
    "Dense",
    "Distance",
    "DivergenceError",
    "EnergyPool",
    "GaussianNoise",
    "GaussianPool",
    "GaussianTuning",
    "GlobalMax",
    "GlobalMean",
    "GlobalMin",
    "GlobalSum",
    "GroupNorm",
    "History",
    "HvgraphError",
    "Hz",
    "InputError",
    "IntegrateAndFire",
    "KWinners",
    "LeakyRelu",
    "LocalResponseNorm",
    "LocallyConnected",
    "LowPass",
    "Mask",
    "MaxPool",
    "MeanPool",
    "Model",
    "ModelError",
    "Movie",
    "Network",
    "Normalize",
    "NormalizedDot",
    "Pad",
    "Percentile",
    "PoissonNoise",
    "Power",
    "Rank",
    "Recording",
    "Resize",
    "RunError",
    "Sample",
    "Sequence",
    "Signal",
    "Sparse",
    "Spike",
    "SumPool",
    "Trainer",
    "Weights",
    "WeightsError",
    "WinnerTakeAll",
    "abs",
    "blank",
    "cell",
    "center_surround",
    "concat",
    "cpd",
    "deg",
    "dps",
    "elu",
    "exp",
    "gabors",
    "gaussian_derivatives",
    "gradients",
    "half_square",
    "identity",
    "imprint",
    "load",
    "log",
    "maximum",
    "minimum",
    "ms",
    "read_prototypes",
    "read_recording",
    "relu",
    "rule",
    "sigmoid",
    "softmax",
    "softplus",
    "spec",
    "sqrt",
    "square",
    "stimuli",
    "stop_gradient",
    "surrogate",
    "sweep",
    "tanh",
    "train",
    "where",
]
