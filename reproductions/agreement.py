"""What the deep networks' reproductions share: a count of parameters, and PyTorch's numbers."""

import math
from typing import Any

import numpy as np

import hvgraph as hv
from hvgraph.errors import import_extra
from hvgraph.lab import Finding
from hvgraph.model.tracer import trace
from hvgraph.reproductions.panels import grouped_bars

ROUNDING = 1e-4


def pytorch() -> Any:
    return import_extra("torch", "reproduce", "Comparing with PyTorch")


def doubles(array: Any) -> Any:
    return pytorch().from_numpy(np.array(array, np.float64))


def activated(x: Any, w: dict[str, Any], key: str, tick: Any = ...) -> Any:
    """PyTorch's batch norm and rectification. `tick` chooses among norms that are `per_tick`."""
    parts = ("running_mean", "running_var", "weight", "bias")
    return pytorch().nn.functional.batch_norm(x, *(w[f"{key}.{p}"][tick] for p in parts)).relu()


def parameters(m: hv.Model) -> int:
    """Counted without drawing them."""
    tensors = trace(m).step.tensors.values()
    return sum(math.prod(t.stored_shape) for t in tensors if t.role == "learned")


def perturbed(m: hv.Model, seed: int = 0, **settings: Any) -> hv.Network:
    """A network whose biases, gains and statistics are not the zeros and ones that hide errors."""
    net, rng = m.build(seed=seed, **settings), np.random.default_rng(seed)
    plain = {name: w for name, w in net.weights.items() if w.ndim < 2 or not np.ptp(w)}
    return net.with_weights(
        {name: w + rng.uniform(-0.2, 0.2, w.shape) for name, w in plain.items()}
    )


def counted(m: hv.Model, published: int, paper: str, control: tuple[str, hv.Model]) -> Finding:
    return Finding(
        f"parameters, less {published:,}",
        paper=paper,
        ours=parameters(m) - published,
        control=(control[0], parameters(control[1]) - published),
        least=0,
        most=0,
    )


def error(values: Any, expected: Any) -> float:
    """The largest difference, over the largest response."""
    values, expected = np.asarray(values), np.asarray(expected)
    return float(np.abs(values.reshape(expected.shape) - expected).max() / np.abs(expected).max())


def agreeing(ours: Any, expected: Any, control: tuple[str, Any], ax: Any) -> Finding:
    """It draws each response's difference from the one that PyTorch gave."""
    flat = np.asarray(expected).ravel()
    for label, values in [("ours", ours), control]:
        apart = np.abs(np.asarray(values).ravel() - flat) / np.abs(flat).max()
        ax.semilogy(flat[:2000], apart[:2000], ".", markersize=2, label=label)
    ax.axhline(ROUNDING, color="gray", linestyle=":")
    top = 1e3 * max(1, apart.max())  # With room for the legend.
    ax.set(xlabel="PyTorch's response", ylabel="relative difference", ylim=(1e-9, top))
    ax.legend(frameon=False, loc="upper left", markerscale=4, fontsize="small", handletextpad=0)
    return Finding(
        "largest difference from PyTorch, over the largest response",
        paper="the same network",
        ours=error(ours, expected),
        control=(control[0], error(control[1], expected)),
        most=ROUNDING,
    )


def exported(net: hv.Network, x: np.ndarray, area: str, edge: str, ax: Any) -> Finding:
    """Agreement with the network's own export, beside a control in which `edge` is too strong."""
    with (torch := pytorch()).no_grad():
        expected = net.to_torch(record=area)(torch.tensor(x, dtype=torch.float32))[area]
    ours, off = (n.run(x, record=area)[area] for n in (net, hv.lab.scale(net, 1.01, edges=edge)))
    return agreeing(ours, expected, ("one edge 1% stronger", off), ax)


def draw_sizes(net: hv.Network, ax: Any) -> None:
    """Where the parameters are, and where the work is."""
    areas = {name: area for name, area in net.describe().items() if area.parameters}
    shares = {}
    for measure in ("parameters", "operations"):
        counts = np.array([getattr(area, measure) for area in areas.values()])
        shares[measure] = counts / counts.sum()
    grouped_bars(ax, areas, shares, 0.4)
    ax.set(ylabel="share")
    ax.legend(frameon=False)
