"""Gratings, plaids, bars, edges and noise, around mid-gray."""

from functools import lru_cache
from typing import Any

import numpy as np

from hvgraph.errors import InputError
from hvgraph.stimuli.sets import (
    GRAY,
    Screen,
    Stimuli,
    exemplars,
    inside,
    one_by_one,
    require_range,
    seeded,
)


@lru_cache(maxsize=128)
def _aperture(screen: Screen, x: float, y: float, diameter: float, hole: float) -> np.ndarray:
    radius = np.hypot(screen.x - x, screen.y[:, None] - y)
    disc, gap = (inside(radius - size / 2) * min(size, 1) for size in (diameter, hole))
    return np.maximum(disc - gap, 0).astype(np.float32)


def _require_sampled(cycles: np.ndarray, name: str, sample: str) -> None:
    if np.abs(cycles).max() >= 0.5:
        raise InputError(
            f"`{name}` comes to {np.abs(cycles).max():.3g} cycles a {sample}, which is too fine "
            f"for the sampling. It must be under 0.5; a bare number is in cycles a {sample}."
        )


def _wave(screen: Screen, tick: int, p: dict[str, np.ndarray], part: str = "") -> np.ndarray:
    """One grating about zero. It is a sum of two products of a column and a row."""

    def get(name: str, absent: float = 0.0) -> np.ndarray:
        return p.get(part + name, p.get(name, np.full(len(p["frequency"]), absent)))

    _require_sampled(get("frequency"), "frequency", "pixel")
    _require_sampled(get("temporal_frequency"), "temporal_frequency", "tick")
    heading = get("direction") if "direction" in p else get("orientation") + 90
    heading = np.radians(heading + (p["angle"] * (0.5 if part else -0.5) if "angle" in p else 0))
    turns = 2 * np.pi * get("temporal_frequency") * tick
    standing = get("counterphase").astype(bool)
    amplitude = GRAY * get("contrast") * np.where(standing, np.cos(turns), 1)
    k, phase = 2 * np.pi * get("frequency"), np.radians(get("phase")) + turns * ~standing
    across = (k * np.cos(heading))[:, None] * (screen.x - p["x"][:, None]) - phase[:, None]
    down = (k * np.sin(heading))[:, None] * (screen.y - p["y"][:, None])
    across, down = (np.remainder(a, 2 * np.pi).astype(np.float32) for a in (across, down))
    columns = np.stack([np.cos(down), -np.sin(down)], 2) * amplitude[:, None, None].astype("f")
    return columns @ np.stack([np.cos(across), np.sin(across)], 1)


def _windowed(
    wave: np.ndarray, screen: Screen, p: dict[str, np.ndarray], *sizes: Any
) -> np.ndarray:
    diameter, hole = (np.broadcast_to(size, len(wave)) for size in sizes)
    require_range(np.minimum(diameter, hole), "diameter", 0)
    for frame, *shape in zip(wave, p["x"], p["y"], diameter, hole, strict=True):
        if shape[2:] != [np.inf, 0]:
            frame *= _aperture(screen, *map(float, shape))
    return wave


def draw_gratings(screen: Screen, tick: int, **p: np.ndarray) -> np.ndarray:
    """A second grating may lie over the first, as a `mask_`, or around it, as a `surround_`."""
    require_range(
        p["contrast"] + p.get("mask_contrast", 0), "contrast` with any `mask_contrast", 0, 1
    )
    wave = _wave(screen, tick, p)
    if "mask_contrast" in p:
        wave += _wave(screen, tick, p, "mask_")
    wave = _windowed(wave, screen, p, p.get("diameter", np.inf), p.get("hole", 0))
    if "surround_contrast" in p:
        wave += _windowed(_wave(screen, tick, p, "surround_"), screen, p, np.inf, p["diameter"])
    wave += GRAY
    return wave


def _heading(orientation: Any, direction: Any) -> dict[str, Any]:
    if orientation is not None and direction is not None:
        raise InputError("Give an `orientation` or a `direction`, which is at right angles to it.")
    return (
        {"orientation": 0 if orientation is None else orientation}
        if direction is None
        else {"direction": direction}
    )


def _require_duration(duration: Any, **motion: Any) -> None:
    for name, given in motion.items():
        if given is not None and duration is None:
            raise InputError(f"With a `{name}`, say how long they move: `duration=`.")


def gratings(
    *,
    frequency: Any,
    orientation: Any = None,
    direction: Any = None,
    phase: Any = 0,
    contrast: Any = 1.0,
    temporal_frequency: Any = None,
    counterphase: bool = False,
    duration: Any = None,
    diameter: Any = None,
    hole: Any = None,
    x: Any = 0,
    y: Any = 0,
) -> Stimuli:
    """Phase 0 is bright at (`x`, `y`). They drift towards `direction`, or else `orientation + 90`.

    A `diameter` makes a disc, and a `hole` an annulus.
    """
    _require_duration(duration, temporal_frequency=temporal_frequency)
    return Stimuli.of(
        draw_gratings,
        **_heading(orientation, direction),
        **{"frequency": frequency, "phase": phase, "contrast": contrast},
        **{"temporal_frequency": temporal_frequency, "counterphase": counterphase or None},
        **{"duration": duration, "diameter": diameter, "hole": hole, "x": x, "y": y},
    )


def plaids(
    *, angle: Any = 120, contrast: Any = 0.5, mask_contrast: Any = None, **options: Any
) -> Stimuli:
    """Two gratings, `angle` apart and to either side of the `direction` or `orientation`.

    Each has the `contrast`, unless the second has its own. The rest is as in `gratings`.
    """
    stimuli = gratings(contrast=contrast, **options).times(angle=angle)
    if mask_contrast is None:
        stimuli.labels["mask_contrast"] = stimuli.labels["contrast"]
        return stimuli
    return stimuli.times(mask_contrast=mask_contrast)


def _turned(screen: Screen, tick: int, p: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Distances along a line and across it, as it moves."""
    heading = np.radians(p["direction"] if "direction" in p else p["orientation"] + 90)
    x, y = screen.x - p["x"], screen.y[:, None] - p["y"]
    across = x * np.cos(heading) + y * np.sin(heading) - p.get("speed", 0) * tick
    require_range(np.array([p["contrast"]]), "contrast", -1, 1)
    return x * np.sin(heading) - y * np.cos(heading), across


def _covered(distance: np.ndarray, size: float) -> np.ndarray:
    return inside(distance - size / 2) - inside(distance + size / 2)


def _draw_bar(screen: Screen, tick: int, **p: Any) -> np.ndarray:
    along, across = _turned(screen, tick, p)
    require_range(np.array([p["width"], p.get("length", 0)]), "width or length", 0)
    bar = _covered(across, p["width"]) * _covered(along, p.get("length", np.inf))
    return GRAY + GRAY * p["contrast"] * bar * (1 - _covered(along, p.get("hole", 0)))


def bars(
    *,
    width: Any,
    length: Any = None,
    orientation: Any = None,
    direction: Any = None,
    contrast: Any = 1.0,
    hole: Any = None,
    speed: Any = None,
    duration: Any = None,
    x: Any = 0,
    y: Any = 0,
) -> Stimuli:
    """Light on gray, or dark with a negative `contrast`. A `hole` breaks them in the middle."""
    _require_duration(duration, speed=speed)
    return Stimuli.of(
        one_by_one(_draw_bar),
        **_heading(orientation, direction),
        **{"width": width, "length": length, "contrast": contrast, "hole": hole},
        **{"speed": speed, "duration": duration, "x": x, "y": y},
    )


def _draw_edge(screen: Screen, tick: int, **p: Any) -> np.ndarray:
    return GRAY + p["contrast"] * (GRAY - inside(_turned(screen, tick, p)[1]))


def edges(
    *,
    orientation: Any = None,
    direction: Any = None,
    contrast: Any = 1.0,
    speed: Any = None,
    duration: Any = None,
    x: Any = 0,
    y: Any = 0,
) -> Stimuli:
    """Light on the side of the `direction`, or of `orientation + 90`."""
    _require_duration(duration, speed=speed)
    heading = _heading(orientation, direction)
    return Stimuli.of(
        one_by_one(_draw_edge),
        **heading,
        contrast=contrast,
        speed=speed,
        duration=duration,
        x=x,
        y=y,
    )


def _draw_noise(screen: Screen, tick: int, **p: Any) -> np.ndarray:
    check, frame = max(round(p["check"]), 1), int(tick / p.get("frame", 1) + 1e-9)
    shape = -(-screen.rows // check), -(-screen.columns // check)
    values: Any = seeded(p["seed"], p["exemplar"], frame).standard_normal(shape, np.float32)
    if p["exponent"]:
        radius = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
        radius[0, 0] = np.inf
        values = np.fft.irfft2(np.fft.rfft2(values) * radius ** -p["exponent"], shape)
        values /= values.std() or 1
    values = np.sign(values) if p["binary"] else values
    values = values.repeat(check, 0).repeat(check, 1)[: screen.rows, : screen.columns]
    return np.clip(GRAY + GRAY * p["contrast"] * values, 0, 1)


def noise(
    count: int = 1,
    *,
    contrast: Any = 0.3,
    exponent: Any = 0,
    check: Any = 1,
    binary: bool = False,
    duration: Any = None,
    frame: Any = None,
    seed: int = 0,
) -> Stimuli:
    """Gaussian, of this RMS `contrast`, with amplitudes that fall as frequency to the `exponent`.

    With a `duration`, it is drawn anew after each `frame`, by default each tick.
    """
    _require_duration(duration, frame=frame)
    stimuli = Stimuli.of(
        one_by_one(_draw_noise),
        **{"contrast": contrast, "exponent": exponent, "check": check, "binary": binary},
        **{"duration": duration, "frame": frame},
    ).times(**exemplars(count, seed))
    for name in {"contrast", "exponent", "check", "frame"} & stimuli.labels.keys():
        require_range(stimuli.labels[name], name, 1e-9 * (name in ("check", "frame")))
    return stimuli
