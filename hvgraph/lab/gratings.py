"""`Protocol`: gratings centred on each unit's receptive field, and the one that it likes best."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hvgraph.errors import RunError
from hvgraph.lab.electrode import Electrode, electrode, share
from hvgraph.runtime.network import Network
from hvgraph.stimuli.patterns import draw_gratings
from hvgraph.stimuli.sets import Stimuli, parameter
from hvgraph.units import Amount

PHASES = 10  # With 8, a period of 8 pixels would meet the grid in one way only.
FINEST = 2**-1.5  # In cycles a pixel.
FLAT = 0.05  # A curve that varies by less than this share of its size is untuned.
USUAL_HZ, USUAL_PERIOD, SHORTEST_PERIOD = 4, 16, 4
LONGEST_WINDOW = 100  # Ticks that hold whole cycles, unless one is longer.


class Responses(NamedTuple):
    """The mean over whole cycles and the first harmonic's amplitude, each as (unit, level).

    Both are of the difference from a blank run, whose mean is the `baseline`.
    """

    f0: np.ndarray
    f1: np.ndarray
    baseline: np.ndarray
    floor: np.ndarray


class Best(NamedTuple):
    direction: np.ndarray
    frequency: np.ndarray
    modulated: np.ndarray  # Whether F1, rather than F0, stands for the unit's response.
    baseline: np.ndarray
    floor: np.ndarray
    reasons: list[str]


class Protocol:
    """Gratings `drift` by so many cycles a tick. At zero, each phase is a still of its own."""

    def __init__(self, at: Electrode, drift: Fraction, contrast: float) -> None:
        self.at, self.drift, self.contrast = at, drift, contrast

    @property
    def frequencies(self) -> np.ndarray:
        """Half an octave apart, down to about one cycle across the screen."""
        width = max(self.at.screen.rows, self.at.screen.columns)
        return FINEST * 2 ** (-np.arange(max(int(2 * np.log2(FINEST * width)), 0) + 1)[::-1] / 2)

    def stimuli(
        self, own: Mapping[str, Any], levels: Mapping[str, Any], phases: int
    ) -> tuple[Stimuli, np.ndarray]:
        """Each level for each distinct row of the units' `own` columns, and each unit's row."""
        columns = {"x": self.at.centres[:, 0], "y": self.at.centres[:, 1], **own}
        rows, which = np.unique(np.array([*columns.values()]).T, axis=0, return_inverse=True)
        made = Stimuli.of(
            draw_gratings, contrast=self.contrast, phase=0.0, frequency=0.0, direction=0.0
        )
        if self.drift:
            made = made.times(temporal_frequency=float(self.drift))
        made = made.times(**dict(zip(columns, rows.T, strict=True))).times(**levels)
        if not self.drift:
            made = made.times(phase=np.arange(phases) * 360 / phases)
        labels = made.labels
        for part in ("mask_", "surround_"):
            if f"{part}turn" in labels:
                labels[f"{part}direction"] = labels["direction"] + labels.pop(f"{part}turn")
        if "mask_direction" in labels:  # So that no one relation of the two phases decides.
            labels["mask_phase"] = 3 * labels["phase"]
        return made, which.ravel()

    def measure(
        self, own: Mapping[str, Any], phases: int = PHASES, window: int = 0, **levels: Any
    ) -> Responses:
        """A `mask_turn` or a `surround_turn` is added to the direction.

        Levels of `temporal_frequency` come with a `window` of ticks that holds whole cycles.
        """
        at, count = self.at, max(map(np.size, levels.values()))
        stimuli, rows = self.stimuli(own, levels, phases)
        and_blank = {
            name: np.append(values, 0 if name.endswith("contrast") else values[-1])
            for name, values in stimuli.labels.items()
        }
        stimuli = replace(stimuli, labels=and_blank)
        if self.drift:
            window, rates = (
                window or self.drift.denominator,
                and_blank["temporal_frequency"][:count],
            )
            first = at.steps - 1 + window * at.dynamic  # The onset's transient has to pass.
            ticks = slice(first, first + window)
            responses, floor = at.run(stimuli.times(duration=ticks.stop), at=ticks)
        else:
            (responses, floor), window = at.counted(stimuli), phases
            rates = np.full(count, 1 / phases)
        evoked = (responses[:-1] - responses[-1]).reshape(-1, count, window, at.count)
        cycles = evoked[rows, ..., np.arange(at.count)]
        harmonic = 2 * (cycles * np.exp(2j * np.pi * np.outer(rates, np.arange(window)))).mean(2)
        baseline = responses[-1].reshape(-1, at.count).mean(0)
        return Responses(cycles.mean(2), np.abs(harmonic), baseline, floor)

    @cached_property
    def best(self) -> Best:
        directions = np.arange(12) * (30 if self.drift else 15) + 90.0
        direction, frequency = (a.ravel() for a in np.meshgrid(directions, self.frequencies))
        found = self.measure({}, 4, direction=direction, frequency=frequency)
        evoked, f1, baseline = found.f0, found.f1, found.baseline
        modulated = f1.max(1) > evoked.max(1)
        strength = np.where(modulated[:, None], f1, evoked)
        chosen = strength.argmax(1)
        reasons = np.where(strength.max(1) > found.floor, "", "silent").astype(object)
        suppressed = -evoked.min(1) > np.maximum(10 * strength.max(1), found.floor)
        reasons[suppressed] = "only suppressed"
        return Best(
            direction[chosen], frequency[chosen], modulated, baseline, found.floor, [*reasons]
        )

    def curves(
        self, *kept: str, own: Mapping[str, Any] = {}, **levels: Any
    ) -> tuple[np.ndarray, list[str]]:
        """(unit, level) above the baseline, at each unit's best values of what is `kept`.

        With it come the reasons, so far, why a unit has no measures.
        """
        best = self.best
        found = self.measure({name: getattr(best, name) for name in kept} | dict(own), **levels)
        return np.where(best.modulated[:, None], found.f1, found.f0), [*best.reasons]


def is_flat(curve: np.ndarray) -> bool:
    return bool(np.ptp(curve) <= FLAT * np.abs(curve).max() or curve.max() <= 0)


def protocol(
    net: Network,
    area: Any,
    units: Any,
    drifts: bool = False,
    *,
    temporal_frequency: Amount | None = None,
    contrast: float = 1.0,
    **options: Any,
) -> Protocol:
    at, drift = electrode(net, area, units, **options), Fraction(0)
    if temporal_frequency is not None:
        cycles, *more = parameter(at.screen, "temporal_frequency", temporal_frequency)
        if more:
            raise RunError("Give one `temporal_frequency`. `speed_tuning` compares several.")
        if not 1e-4 <= cycles <= 1 / SHORTEST_PERIOD:
            raise RunError(
                f"A cycle lasts {SHORTEST_PERIOD} to 10,000 ticks, not {1 / (cycles or 1e-9):g}."
            )
        drift = Fraction(cycles).limit_denominator(max(round(1 / cycles), LONGEST_WINDOW))
    elif drifts:
        period = max(round(1000 / USUAL_HZ / at.screen.dt), 8) if at.screen.dt else USUAL_PERIOD
        drift = Fraction(1, period)
    contrast = share(contrast, "contrast")
    return at.memo.setdefault((drift, contrast), Protocol(at, drift, contrast))
