"""`Diagram`: a placed graph with its title and legend, in any of the formats."""

import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pygraphviz import AGraph

from hvgraph.errors import HvgraphError, listing
from hvgraph.io.files import PathName, replacing
from hvgraph.viz.fonts import GRAPHVIZ_FONTS, show_fonts_to_graphviz
from hvgraph.viz.style import INK, MUTED, caption, width_of

FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}
_DPI, _MOST_PIXELS, _LONGEST_PNG, _LONGEST_PDF_INCHES = 200, 40e6, 30_000, 199
_SAMPLE, _ROW = 30, 17  # The legend's measures, in points.

graphviz_lock = threading.RLock()  # Graphviz keeps its state in globals.

Key = tuple[str, dict[str, Any]]  # A legend's words, and the look of an edge or else of a node.


def blank_graph() -> AGraph:
    show_fonts_to_graphviz()
    graph = AGraph(name="model", directed=True, strict=False, pad=0.12, fontname=GRAPHVIZ_FONTS)
    graph.node_attr.update(fontname=GRAPHVIZ_FONTS, fontsize=10, color=INK, penwidth=1, label=" ")
    graph.edge_attr.update(fontname=GRAPHVIZ_FONTS, fontsize=9, fontcolor=MUTED)
    return graph


def coordinates(attribute: str) -> list[float]:
    return [float(part) for part in attribute.split(",")]


def point(place: complex) -> str:
    return f"{place.real:.2f},{place.imag:.2f}"


def arc(start: complex, end: complex, bend: float, clear: Sequence[float]) -> dict[str, str]:
    """Places an edge that bows `bend` points to its right, and stops `clear` of its ends."""
    side = -1j * (end - start) / abs(end - start) * bend * 4 / 3
    first, second = start + (end - start) / 4 + side, end - (end - start) / 4 + side
    leaving, arriving = (first - start) / abs(first - start), (end - second) / abs(end - second)
    tip = end - arriving * clear[1]
    curve = [start + leaving * clear[0], first, second, tip - arriving * 6.5]
    if not bend:
        curve[1:3] = (2 * curve[0] + curve[3]) / 3, (curve[0] + 2 * curve[3]) / 3
    middle = (curve[0] + 3 * curve[1] + 3 * curve[2] + curve[3]) / 8
    return {"pos": f"e,{point(tip)} {' '.join(map(point, curve))}", "lp": point(middle)}


def add_text(graph: AGraph, label: str, place: complex, **look: Any) -> None:
    plain = {"shape": "plain", "style": "", "width": 0, "height": 0} | look
    graph.add_node(f"text{len(graph)}", label=label, pos=point(place), **plain)


class Diagram:
    """A drawing. Jupyter shows it inline, and `save` writes it."""

    def __init__(
        self, placed: AGraph, bounds: Sequence[float], title: str, legend: Sequence[Key]
    ) -> None:
        left, bottom, right, top = bounds
        across = [coordinates(node.attr["pos"])[0] for node in placed]
        middle = (min(across) + max(across)) / 2
        if title:
            add_text(placed, caption(title, size=15), complex(middle, top + 20))
        widths = [_SAMPLE + 20 + width_of(words) for words, _ in legend]
        column = max(widths, default=1)
        columns = max(min(int((right - left) // column), len(legend)), 2)
        start = middle - column * min(columns, len(legend)) / 2
        for index, (words, look) in enumerate(legend):
            row, place = divmod(index, columns)
            _add_key(placed, words, look, complex(start + place * column, bottom - 22 - row * _ROW))
        placed.graph_attr.update(layout="nop2")
        self._source = placed.to_string()
        self._inches = (max(right - left, 2 * column) / 72 + 1, (top - bottom) / 72 + 2)

    def render(self, format: str = "svg") -> bytes:
        """The contents of an `svg`, `png`, `pdf` or `dot` file."""
        if format not in FORMATS.values():
            raise HvgraphError(f"A diagram is svg, png, pdf or dot, not {format!r}.")
        if format == "dot":
            return self._source.encode()
        with graphviz_lock:
            show_fonts_to_graphviz()
            graph = AGraph(string=self._source)
            if format == "png":
                fitting = _LONGEST_PNG / max(self._inches)
                filling = math.sqrt(_MOST_PIXELS / math.prod(self._inches))
                graph.graph_attr["dpi"] = min(_DPI, fitting, filling)
            elif format == "pdf":
                graph.graph_attr["size"] = _LONGEST_PDF_INCHES
            graph.has_layout = True
            return graph.draw(format=format)

    def save(self, path: PathName) -> None:
        """In the format of the name's extension."""
        content = self.render(format_of(path))
        with replacing(path) as partial:
            partial.write_bytes(content)

    def _repr_svg_(self) -> str:
        document = self.render().decode()
        return document[document.index("<svg") :]

    def __repr__(self) -> str:
        return "<Diagram; `.save(path)` writes it as SVG, PNG, PDF or DOT>"


def format_of(path: PathName) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise HvgraphError(f"Cannot write {path}: a diagram's name ends in {listing(FORMATS)}.")
    return FORMATS[suffix]


def _add_key(graph: AGraph, words: str, look: dict[str, Any], place: complex) -> None:
    if "arrowhead" in look:
        ends = [f"key{len(graph)}", f"key{len(graph) + 1}"]
        for end, offset in zip(ends, (0, _SAMPLE), strict=True):
            graph.add_node(end, shape="point", style="invis", width=0, pos=point(place + offset))
        graph.add_edge(*ends, **look, pos=arc(place, place + _SAMPLE, 0, (0, 0))["pos"])
    else:
        graph.add_node(f"key{len(graph)}", **look, pos=point(place + _SAMPLE - 8))
    width = width_of(words) + 8
    flush = {"shape": "plaintext", "width": width / 72, "margin": 0, "fontsize": 9}
    add_text(graph, words + "\\l", place + _SAMPLE + 5 + width / 2, **flush, fontcolor=MUTED)
