"""Experiments that follow gradients to the image: receptive fields, best images and attacks."""

from functools import reduce
from typing import Any

import numpy as np

from hvgraph.errors import RunError
from hvgraph.lab import plots
from hvgraph.lab.electrode import TAP, Electrode, electrode, held_signals, share
from hvgraph.lab.table import Table
from hvgraph.learning.gradients import gradients
from hvgraph.runtime import request
from hvgraph.runtime.network import Network, require_network
from hvgraph.runtime.presentation import present_all, size_shown
from hvgraph.runtime.resources import require_memory
from hvgraph.stimuli.sets import GRAY

PIXELS_AT_ONCE = 20_000_000
HELD = 0.95  # Of a gradient's energy, within the `width` and `height` of a field.


def _slopes(at: Electrode, images: np.ndarray, units: np.ndarray, exact: bool) -> np.ndarray:
    """For each image, the gradient of its own unit at the last tick."""
    wanted = {TAP: (units[:, None] == np.arange(at.count))[:, None]}
    options: Any = {
        "steps": at.steps,
        "at": -1,
        "warmup": at.warmup,
        "noise": False,
        "exact": exact,
    }
    found = gradients(at.net, at.shown(images), wanted, weights=False, **options)
    return reduce(np.add, (found.stimuli[name] for name in at.net.step.images))


def _noise(at: Electrode, count: int, deviation: float, seed: int) -> np.ndarray:
    require_memory(
        16 * count * int(np.prod(at.inlet.dims)), f"{count:,} images", "Use fewer units."
    )
    draws = np.random.default_rng(seed).standard_normal((count, *at.inlet.dims), np.float32)
    return (GRAY + deviation * draws).clip(0, 1)


def _cropped(at: Electrode, images: np.ndarray, side: float) -> np.ndarray:
    """A square about each unit's centre, for a plot."""
    size = np.array(images.shape[-2:])
    side = np.minimum(int(side) + 2, size)
    corners = (
        (size / 2 + at.centres[:, ::-1] * [-1, 1] - side / 2)
        .round()
        .clip(0, size - side)
        .astype(int)
    )
    return np.array(
        [
            image[..., y : y + side[0], x : x + side[1]]
            for image, (y, x) in zip(images, corners, strict=True)
        ]
    )


def gradient_field(
    net: Network, area: Any, units: Any = None, *, samples: int = 16, seed: int = 0, **options: Any
) -> Table:
    """Where the gradient at the last tick lies, as a root mean square over images of noise.

    `centre_x` and `centre_y` are its centroid, `width` and `height` hold 95% of its energy, and
    `reach` is the longer side of all that is not exactly zero. `details["field"]` is (unit, y, x).
    """
    at, samples = (
        electrode(net, area, units, seed=seed, **options),
        request.whole_number(samples, "samples", 1),
    )
    noise = _noise(at, samples, 0.2, seed)
    energy = np.zeros((at.count, *noise.shape[2:]))
    each = max(PIXELS_AT_ONCE // noise.size, 1)
    for chosen in np.split(np.arange(at.count), range(each, at.count, each)):
        slopes = _slopes(at, np.tile(noise, (len(chosen), 1, 1, 1)), chosen.repeat(samples), True)
        slopes = slopes.reshape(len(chosen), -1, *noise.shape[2:])
        energy[chosen] = np.einsum("unyx,unyx->uyx", slopes, slopes, dtype=float) / samples
    reasons = np.where(energy.any((1, 2)), "", "no gradient").tolist()

    def measure(unit: int) -> tuple[Any, ...]:
        across, down = (energy[unit].sum(axis) / energy[unit].sum() for axis in (0, 1))
        held = (
            np.searchsorted(np.cumsum(p), [(1 - HELD) / 2, (1 + HELD) / 2]) for p in (across, down)
        )
        reach = max(np.ptp(np.flatnonzero(p)) + 1 for p in (across, down))
        return (
            across @ at.screen.x,
            down @ at.screen.y,
            *(np.ptp(ends) + 1 for ends in held),
            reach,
            "",
        )

    measures = at.each(measure, ["centre_x", "centre_y", "width", "height", "reach"], reasons)
    field, draw = np.sqrt(energy), plots.images("near", None)
    near = _cropped(at, field, np.nan_to_num(measures["reach"]).max())
    return at.table(
        "Receptive fields by gradient",
        measures,
        reasons,
        draw,
        dict.fromkeys(measures, "deg"),
        field=field,
        near=near,
    )


def preferred_image(
    net: Network,
    area: Any,
    units: Any = None,
    *,
    contrast: float = 0.3,
    iterations: int = 60,
    seed: int = 0,
    **options: Any,
) -> Table:
    """The image of this RMS `contrast` over a unit's field that drives it most at the last tick.

    `response` is to that image, `details["image"]`, and `start` to the noise that it grew from.
    """
    at = electrode(net, area, units, seed=seed, **options)
    iterations = request.whole_number(iterations, "iterations", 1)
    contrast = share(contrast, "contrast")
    channels, *size = at.inlet.dims
    area_seen = np.minimum(at.extents, size[0]) * np.minimum(at.extents, size[1])
    budget = (GRAY * contrast * np.sqrt(channels * area_seen))[:, None, None, None].astype("f")
    units, first = np.arange(at.count), _noise(at, at.count, GRAY * contrast, seed)
    slopes = _slopes(at, first, units, True)
    for seed_ in range(seed + 1, seed + 9):  # A rectified unit may be silent for the first noise.
        if (silent := ~slopes.any((1, 2, 3))).any():
            first[silent] = _noise(at, at.count, GRAY * contrast, seed_)[silent]
            slopes = _slopes(at, first, units, True)

    def scaled(x: np.ndarray, length: Any, only_down: bool = False) -> np.ndarray:
        norms = np.sqrt(np.einsum("ucyx,ucyx->u", x, x))[:, None, None, None].clip(1e-30)
        return x * (np.minimum(length / norms, 1) if only_down else length / norms)

    change, moved = (first - GRAY) * (slopes != 0), slopes.any((1, 2, 3))
    for iteration in range(iterations):
        slopes = _slopes(at, GRAY + change, units, False) if iteration else slopes
        change += scaled(slopes, budget * (0.5 * (1 - iteration / iterations) + 0.02))
        change = scaled(change, budget, True).clip(-GRAY, GRAY)
    images = GRAY + change
    found = at.run(np.concatenate([images, first]), steps=at.steps, at=-1)[0][:, 0]
    measures = {"response": found[units, units], "start": found[units + at.count, units]}
    measures["response"][~moved] = np.nan
    near, reasons = _cropped(at, images, at.extents.max()), np.where(moved, "", "no gradient")
    return at.table(
        "Preferred images", measures, reasons, plots.images("near", GRAY), image=images, near=near
    )


def adversarial(
    net: Network,
    images: Any,
    area: Any = None,
    *,
    epsilons: Any = (0.5 / 255, 1 / 255, 2 / 255, 4 / 255, 8 / 255),
    iterations: int = 10,
    signals: Any = None,
    seed: int = 0,
    **options: Any,
) -> Table:
    """The share of choices `changed` by moving each pixel up to `epsilon`, and `changed_by_noise`.

    A choice is the most active unit of `area` at the last tick, and is attacked by projected
    gradient descent on its lead. `details["image"]` is (epsilon, stimulus, channel, y, x).
    """
    step, iterations = require_network(net).step, request.whole_number(iterations, "iterations", 1)
    name = request.one_name(step.outputs[0] if area is None else area, step)
    (source, shown), *others = present_all(images, step)[0].items()
    levels = np.sort(np.atleast_1d(np.array(epsilons, float)))
    if (
        others
        or shown.length
        or not step.inlets[source].image
        or not (levels[0] > 0 and levels[-1] <= 1)
    ):
        raise RunError("An attack takes still images for one input, and `epsilons` from 0 to 1.")
    net = net.at_size(size_shown({source: shown}, step, 0) or step.inlets[source].dims[1:])
    clean = shown.load(0, np.arange(len(shown.names)), net.step.inlets[source], net.dtype)
    others_on = held_signals(signals, step)
    options |= {"at": -1, "noise": False}
    rows, signs = np.arange(len(clean)), np.random.default_rng(seed).choice([-1, 1], clean.shape)

    def scores(x: np.ndarray) -> np.ndarray:
        return net.run(others_on | {source: x}, record=name, **options)[name].reshape(len(x), -1)

    first = scores(clean)
    chosen, attacked, changed = first.argmax(1), [], []
    for epsilon in levels.tolist():
        x, now = clean, first
        for _ in range(iterations):
            if not (held := now.argmax(1) == chosen).any():
                break
            lead = np.zeros_like(now)
            lead[
                rows, np.where(np.arange(now.shape[1]) == chosen[:, None], -np.inf, now).argmax(1)
            ] = held
            lead[rows, chosen] -= held
            wanted = {name: lead.reshape(len(x), 1, *net.step.probes[name].shape)}
            slopes = gradients(
                net, others_on | {source: x}, wanted, weights=False, **options
            ).stimuli[source]
            x = x + min(2.5 / iterations, 1) * epsilon * np.sign(slopes)
            now = scores(x := x.clip(clean - epsilon, clean + epsilon).clip(0, 1))
        attacked.append(x)
        noisy = scores((clean + epsilon * signs).clip(0, 1))
        changed.append([(each.argmax(1) != chosen).mean() for each in (now, noisy)])
    columns = dict(
        zip(
            ("epsilon", "changed", "changed_by_noise"),
            (levels, *np.transpose(changed)),
            strict=True,
        )
    )
    draw = plots.lines("epsilon", "changed", "changed_by_noise", log=True)
    return Table(
        f"Adversarial perturbation of {name}", columns, draw, details={"image": np.array(attacked)}
    )
