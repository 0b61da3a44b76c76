"""Placing boxes and arrows with Graphviz's `dot`, so that the hierarchy ascends."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import networkx as nx
from pygraphviz import AGraph

from hvgraph.errors import ModelError
from hvgraph.viz.diagram import arc, blank_graph, coordinates, graphviz_lock, point
from hvgraph.viz.fonts import place_quietly
from hvgraph.viz.style import FAINT, MUTED, PANEL_FILL, caption, edge_look, width_of

MOST_BOXES, MOST_ARROWS = 5_000, 50_000
# dot's time grows fast with the levels that arrows cross. Those past this total become plain arcs.
_MOST_ROUTED = 1_500
_LOOP = 27  # The height that each loop takes, in points.
_WEIGHTS = {"feedforward": 100, "wire": 4}  # How much it matters that an arrow is upright.
_RISING = ("wire", "feedforward", "skip")


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    kind: str
    port: str = "drive"
    label: str = ""


@dataclass
class Sketch:
    """Boxes by id with their Graphviz attributes, and the titled frames that enclose some."""

    boxes: dict[str, dict[str, Any]] = field(default_factory=dict)
    arrows: list[Arrow] = field(default_factory=list)
    frames: dict[str, list[str]] = field(default_factory=dict)

    def box(self, name: str, frame: str | None = None, **look: Any) -> str:
        """Add a box, and return its id, which is safe in any format."""
        id_ = f"n{len(self.boxes)}_{re.sub('[^A-Za-z0-9]+', '_', name)[:30]}"
        self.boxes[id_] = look
        if frame is not None:
            self.frames.setdefault(frame, []).append(id_)
        return id_


def _ordered(sketch: Sketch) -> nx.DiGraph:
    """Which end of each arrow is the lower. Folding may have closed a cycle of rising ones."""
    order = nx.DiGraph()
    order.add_nodes_from(sketch.boxes)
    rising = [(a.source, a.target) for a in sketch.arrows if a.kind in _RISING]
    if nx.is_directed_acyclic_graph(nx.DiGraph(rising)):
        order.add_edges_from(rising, gap=1)
    for arrow in sorted(sketch.arrows, key=lambda a: (a.kind not in _RISING, a.kind != "top_down")):
        low, high = arrow.source, arrow.target
        if low == high or order.has_edge(low, high) or order.has_edge(high, low):
            continue
        if arrow.kind == "top_down":
            low, high = high, low
        if nx.has_path(order, high, low):
            low, high = high, low
        order.add_edge(low, high, gap=int(arrow.kind != "lateral" or arrow.port == "state"))
    return order


def _routed(order: nx.DiGraph) -> set[tuple[str, str]]:
    """The pairs that dot is given: one that holds each box up, and then the shortest."""
    level: dict[str, int] = {}
    routed = set()
    for box in nx.topological_sort(order):
        below = [(level[low] + pair["gap"], low) for low, pair in order.pred[box].items()]
        level[box], support = max(below, default=(0, None))
        if support is not None:
            routed.add((support, box))
    total = len(routed)
    for low, high in sorted(order.edges, key=lambda pair: level[pair[1]] - level[pair[0]]):
        total += ((low, high) not in routed) * max(level[high] - level[low], 1)
        if total <= _MOST_ROUTED:
            routed.add((low, high))
    return routed


def _look(arrow: Arrow) -> dict[str, Any]:
    return edge_look(arrow.kind, arrow.port) | {"label": caption("", arrow.label)}


def lay_out(sketch: Sketch) -> tuple[AGraph, list[float]]:
    """The placed graph, and its left, bottom, right and top."""
    if len(sketch.boxes) > MOST_BOXES or len(sketch.arrows) > MOST_ARROWS:
        raise ModelError(
            f"A diagram holds up to {MOST_BOXES:,} boxes and {MOST_ARROWS:,} arrows, and this has "
            f"{len(sketch.boxes):,} and {len(sketch.arrows):,}. Group areas by a `/` in each name."
        )
    order = _ordered(sketch)
    routed = _routed(order)
    loops, arcs, given = defaultdict(list), [], []
    places: dict[str, int] = {}
    with graphviz_lock:
        graph = _with_boxes(sketch, order)
        # dot puts the first arrows on the left, where the long ones keep clear of the loops.
        for key, arrow in enumerate(sorted(sketch.arrows, key=lambda a: a.kind in _WEIGHTS)):
            ends = arrow.source, arrow.target
            pair = ends if ends in routed else ends[::-1]
            if arrow.source == arrow.target:
                loops[arrow.source].append(arrow)
            elif pair not in routed:
                arcs.append(arrow)
            else:
                gap, weight = order.edges[pair]["gap"], _WEIGHTS.get(arrow.kind, 1)
                look = _look(arrow) | {"dir": "forward" if pair == ends else "back"}
                if not gap:  # dot can abort on the labels of edges within a level.
                    look["label"] = ""
                given.append((pair, key, arrow))
                graph.add_edge(*pair, key, minlen=gap, weight=weight, **look)
        for box, own in loops.items():
            # Room on its right, for the loops that are drawn there in place of dot's flat ones.
            widest = max((arrow.label for arrow in own), key=width_of)
            graph.add_edge(box, box, "room", label=caption("", f"{widest}__"))
            # A second place, even if empty, leaves the middle to an edge from alongside.
            beside = any(not gap for *_, gap in order.to_undirected(as_view=True).edges(box, "gap"))
            places[box] = max(len(own), 2 * beside)
            graph.get_node(box).attr["height"] = max(places[box] * _LOOP / 72, 0.5)
        place_quietly(graph)
        for pair, key, arrow in given:
            placed = graph.get_edge(*pair, key).attr
            if not placed["pos"]:  # Now and then it finds no way round a frame.
                graph.remove_edge(*pair, key)
                arcs.append(arrow)
            elif arrow.label and not placed["label"]:
                _add_label(placed, arrow)
        for box, own in loops.items():
            graph.remove_edge(box, box, "room")
            _add_loops(graph, box, own, places[box])
        _add_arcs(graph, arcs)
        return graph, coordinates(graph.graph_attr["bb"])


def _with_boxes(sketch: Sketch, order: nx.DiGraph) -> AGraph:
    graph = blank_graph()
    rising = nx.subgraph_view(order, filter_edge=lambda *pair: order.edges[pair]["gap"])
    widest_level = max(map(len, nx.topological_generations(rising)))
    up = min(0.4 + 0.06 * max(widest_level - 4, 0), 3)  # Arrows across a wide level need room.
    across = 0.3 if rising.number_of_edges() == order.number_of_edges() else 0.6
    graph.graph_attr.update(rankdir="BT", newrank=True, nodesep=across, ranksep=up)
    if len(sketch.boxes) > 100:
        graph.graph_attr.update(nslimit=2, mclimit=0.3)
    for id_, look in sketch.boxes.items():
        graph.add_node(id_, id=id_, **look)
    for index, (title, members) in enumerate(sketch.frames.items()):
        frame = {"style": "rounded,filled", "color": FAINT, "fillcolor": PANEL_FILL}
        label = caption(title, color=MUTED, size=11)
        graph.add_subgraph(members, f"cluster{index}", label=label, labeljust="l", **frame)
    return graph


def _add_label(placed: Any, arrow: Arrow) -> None:
    curve = [complex(*coordinates(part)) for part in placed["pos"].split() if part[0] not in "se"]
    middle = (curve[len(curve) // 2] + curve[(len(curve) - 1) // 2]) / 2
    placed.update(label=caption("", arrow.label), lp=point(middle + 7j))


def _add_loops(graph: AGraph, box: str, loops: list[Arrow], places: int) -> None:
    placed = graph.get_node(box).attr
    side = complex(*coordinates(placed["pos"])) + 36 * float(placed["width"])
    for index, arrow in enumerate(loops):
        at = side + 1j * _LOOP * ((places - 1) / 2 - index)
        curve = (0 - 4j, 9 - 12j, 23 - 11j, 23, 23 + 8j, 15 + 10j, 6.5 + 6.5j)
        route = f"e,{point(at + 0.5 + 3.5j)} {' '.join(point(at + offset) for offset in curve)}"
        beside = point(at + 29 + width_of(arrow.label) / 2)
        graph.add_edge(box, box, **_look(arrow), pos=route, lp=beside)


def _add_arcs(graph: AGraph, arrows: list[Arrow]) -> None:
    places = {node: complex(*coordinates(node.attr["pos"])) for node in graph}
    radii = {node: 36 * float(node.attr["height"]) + 2 for node in graph}
    for arrow in arrows:
        start, end = places[arrow.source], places[arrow.target]
        bend = 6 * math.sqrt(abs(end - start)) * (-1 if arrow.kind == "lateral" else 1)
        placing = arc(start, end, bend, (radii[arrow.source], radii[arrow.target]))
        graph.add_edge(arrow.source, arrow.target, **_look(arrow), **placing)
