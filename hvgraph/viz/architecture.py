"""The diagram of a model's areas and edges."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from hvgraph.errors import ModelError, suggest
from hvgraph.io.files import PathName
from hvgraph.ir.step import Link, Step
from hvgraph.names import name_of, select
from hvgraph.runtime.description import Description, describe, span_of
from hvgraph.units import Amount
from hvgraph.viz import style
from hvgraph.viz.circuit import Circuit
from hvgraph.viz.diagram import Diagram, Key, format_of
from hvgraph.viz.folding import Place, Unfold, places, stroked
from hvgraph.viz.layout import Arrow, Sketch, lay_out
from hvgraph.viz.subjects import Subject, step_of

LABELS = ("shape", "delay", "receptive_field", "latency", "parameters")
DEFAULT_LABELS = LABELS[:2]

Values = Mapping[str, float] | Mapping[str, Mapping[str, float]]


def draw(
    subject: Subject,
    path: PathName | None = None,
    *,
    labels: str | Iterable[str] = DEFAULT_LABELS,
    values: Values | None = None,
    unfold: Unfold = False,
    circuit: Any = None,
    steps: Amount | None = None,
    title: str | None = None,
) -> Diagram:
    """The architecture, written to `path` if one is given.

    `values` is numbers by area, or several such tables by title; the first shades the boxes.
    `unfold` opens groups, and `circuit` one area. Receptive fields are those after `steps`.
    """
    if path is not None:
        format_of(path)
    step = step_of(subject)
    if circuit is not None:
        inner = [name for name in step.areas if name not in step.inlets]
        chosen = select(circuit, inner, "an area", ModelError)
        if len(chosen) != 1:
            raise ModelError(f"`circuit` opens one area, and this names {len(chosen)}.")
        circuit = chosen[0]
    drawing = Architecture(step, labels, values, unfold, circuit, steps)
    diagram = drawing.diagram(step.name if title is None else str(title))
    if path is not None:
        diagram.save(path)
    return diagram


def legend_of(arrows: Iterable[Arrow]) -> list[Key]:
    used = {(arrow.kind, arrow.port) for arrow in arrows}
    kinds, ports = {kind for kind, _ in used}, {port for _, port in used}
    keys: list[Key] = [
        (stroke.title, style.edge_look(kind, "state" if kind == "state" else "drive"))
        for kind, stroke in style.STROKES.items()
        if kind in kinds and stroke.title
    ]
    heads = {"gain": "gain", "shunt": "shunt"} | dict.fromkeys(ports - {*style.HEADS}, "other port")
    named = {words: port for port, words in heads.items() if port in ports}
    return keys + [(words, style.edge_look("wire", port)) for words, port in named.items()]


def _tables(values: Values | None, step: Step) -> dict[str, dict[str, float]]:
    if values is None:
        return {}
    if not hasattr(values, "items"):
        raise ModelError('`values` holds numbers by area, as in `{"V1": 0.4}`.')
    titled: Any = values if all(hasattr(v, "items") for _, v in values.items()) else {"": values}
    tables: dict[str, dict[str, float]] = {}
    for title, table in titled.items():
        tables[str(title)] = {}
        for area, given in table.items():
            name = name_of(area)
            number = (
                given.item() if hasattr(given, "item") and math.prod(given.shape) == 1 else given
            )
            if name not in step.areas:
                raise ModelError(f"`values` names no area {name!r}. {suggest(name, step.areas)}")
            if not isinstance(number, Real):
                raise ModelError(f"The value of {name} is a number, not {given!r}.")
            tables[str(title)][name] = float(number)
    return tables


class Architecture:
    """The sketch of a step. `areas` says which areas each of its boxes stands for."""

    def __init__(
        self,
        step: Step,
        labels: str | Iterable[str] = DEFAULT_LABELS,
        values: Values | None = None,
        unfold: Unfold = False,
        circuit: str | None = None,
        steps: Amount | None = None,
    ) -> None:
        self._step, self._values = step, _tables(values, step)
        given = [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else labels
        self._labels = {str(label).replace("-", "_").replace(" ", "_").lower() for label in given}
        for label in self._labels - {*LABELS}:
            raise ModelError(f"There is no label {label!r}. {suggest(label, LABELS)}")
        described, ticks = self._labels - {*DEFAULT_LABELS}, span_of(steps, step)
        self._summaries: Description | None = (
            describe(step, 4, ticks, [], "") if described else None
        )
        self.sketch = Sketch()
        self.areas: dict[str, tuple[str, ...]] = {}
        ports: dict[str, str] = {}
        for place in places(step, unfold, circuit):
            frame = f"{circuit}, opened" if place.areas == (circuit,) else place.frame
            box = self.sketch.box(place.title, frame, **self._look(place))
            self.areas[box] = place.areas
            if circuit and frame and place.areas == (circuit,):
                ports = Circuit(self.sketch, step, circuit, frame, box).ports
        self._add_arrows(circuit, ports)

    def diagram(self, title: str) -> Diagram:
        return Diagram(*lay_out(self.sketch), title, legend_of(self.sketch.arrows))

    def _details(self, areas: tuple[str, ...]) -> list[str]:
        step, lines = self._step, [f"{len(areas)} areas"] * (len(areas) > 1)
        if "shape" in self._labels:
            shapes = sorted((step.probes[name].shape for name in areas), key=math.prod)
            lines.append(" to ".join(map(style.dimensions, dict.fromkeys((shapes[-1], shapes[0])))))
        inner = [name for name in areas if name not in step.inlets]
        summaries = {name: self._summaries[name] for name in inner} if self._summaries else {}
        extents = {
            name: max(s.receptive_field) for name, s in summaries.items() if s.receptive_field
        }
        if "receptive_field" in self._labels and extents:
            degrees = [s.degrees for s in summaries.values() if s.degrees]
            across = f", {style.between(degrees, '.3g')}°" if degrees else ""
            lines.append(f"field {style.between(extents.values(), '.0f')} px{across}")
        latencies = [s.latency for s in summaries.values() if s.latency is not None]
        if "latency" in self._labels and latencies:
            lines.append(f"latency {style.duration(latencies, step.dt)}")
        if "parameters" in self._labels and summaries:
            lines.append(f"{sum(s.parameters for s in summaries.values()):,} parameters")
        for title, table in self._values.items():
            if numbers := [table[name] for name in areas if name in table]:
                pattern = ",.0f" if max(map(abs, numbers)) >= 1000 else ".3g"
                lines.append(f"{title} {style.between(numbers, pattern)}".strip())
        return lines

    def _shade(self, areas: tuple[str, ...]) -> float | None:
        """Where the areas' mean lies in the range of the first table, from 0 to 1."""
        table = {k: v for k, v in next(iter(self._values.values())).items() if math.isfinite(v)}
        if not (numbers := [table[name] for name in areas if name in table]):
            return None
        low, high = min(table.values()), max(table.values())
        return (sum(numbers) / len(numbers) - low) / (high - low) if high > low else 0.5

    def _look(self, place: Place) -> dict[str, Any]:
        step, first = self._step, place.areas[0]
        look: dict[str, Any] = {"shape": "box", "style": "rounded,filled", "width": 1.25}
        fill, ink = style.AREA_FILL, ""
        if first in step.inlets:
            fill = style.SOURCE_FILL
            look |= (
                {"style": "filled"} if step.inlets[first].image else {"style": "filled,diagonals"}
            )
        elif len(place.areas) > 1:
            look |= {"shape": "box3d", "style": "filled", "margin": "0.14,0.1"}
        elif first in step.readouts:
            fill = style.READOUT_FILL
        if self._values:
            shade = self._shade(place.areas)
            fill = "white" if shade is None else f"/blues9/{2 + round(6 * shade)}"
            ink = "white" if shade is not None and shade > 0.6 else style.INK
        label = style.caption(place.title, *self._details(place.areas), color=ink)
        return {"label": label, "fillcolor": fill, "margin": "0.12,0.06"} | look

    def _add_arrows(self, circuit: str | None, ports: dict[str, str]) -> None:
        """Edges that would be drawn alike become one. A folded box hides its inner hierarchy."""
        box_of = {name: box for box, areas in self.areas.items() for name in areas}
        alike: dict[Arrow, list[Link]] = defaultdict(list)
        for kind, link in stroked(self._step):
            source, target = box_of[link.source], box_of[link.target]
            if link.target == circuit:
                if link.port not in ports:
                    continue
                target = ports[link.port]
            if source != target or kind not in ("feedforward", "skip"):
                alike[Arrow(source, target, kind, link.port)].append(link)
        for arrow, links in alike.items():
            delays, words = [link.delay for link in links], []
            if arrow.port == "state":
                words = sorted({link.name.rpartition(":")[2] for link in links})[:4]
            elif "delay" in self._labels and max(delays):
                words.append(style.duration(delays, self._step.dt))
            if arrow.port not in style.HEADS and links[0].target != circuit:
                words.append(arrow.port)
            if len(links) > 1 and arrow.port != "state":
                words.append(f"{len(links)} edges")
            labelled = Arrow(arrow.source, arrow.target, arrow.kind, arrow.port, ", ".join(words))
            self.sketch.arrows.append(labelled)
