"""Which areas share a box, and which kind of line each edge gets."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import networkx as nx

from hvgraph.errors import ModelError
from hvgraph.ir.step import Link, Step
from hvgraph.names import groups_of, select
from hvgraph.viz.subjects import ascending, hierarchy_of

Unfold = bool | str | Iterable[str]
MOST_OPEN = 8


@dataclass(frozen=True)
class Place:
    """A box: one area, or a folded group. `frame` is the open group around it."""

    title: str
    areas: tuple[str, ...]
    frame: str | None = None


def _are_few(group: str, names: list[str]) -> bool:
    """Such as simple and complex cells, or a small included model, and not a numbered series."""
    own = [name.removeprefix(f"{group}/") for name in names]
    return len(own) <= MOST_OPEN and not any(name.rpartition("/")[2].isdigit() for name in own)


def places(step: Step, unfold: Unfold = False, keep: str | None = None) -> list[Place]:
    """Groups are folded, but for those in `unfold` and those around the area `keep`."""
    members = defaultdict(list)
    for name in step.areas:
        for group in groups_of(name) if name not in step.inlets else ():
            members[group].append(name)
    if isinstance(unfold, bool):
        opened = {group for group, names in members.items() if unfold or _are_few(group, names)}
    else:
        opened = set(select(unfold, members, "a group", ModelError))
    opened.update(outer for name in [*opened, keep or ""] for outer in groups_of(name))
    found: dict[tuple[str, bool], Place] = {}
    for name in ascending(step):
        groups = [g for g in groups_of(name) if name not in step.inlets and len(members[g]) > 1]
        folded = next((group for group in groups if group not in opened), None)
        frame = groups[0] if groups and groups[0] in opened else None
        place = found.setdefault((folded or name, not folded), Place(folded or name, (), frame))
        found[folded or name, not folded] = replace(place, areas=(*place.areas, name))
    return list(found.values())


def stroked(step: Step) -> list[tuple[str, Link]]:
    """Each edge and state with its kind of line.

    A skip is a feedforward edge beside a longer way up: through more areas, or more filters.
    """
    direct = nx.transitive_reduction(hierarchy_of(step))
    deepest: dict[tuple[str, ...], int] = defaultdict(int)
    for e in step.links:
        key = e.source, e.target, e.kind, e.port
        deepest[key] = max(deepest[key], e.depth)

    def skips(e: Link) -> bool:
        shallower = e.depth < deepest[e.source, e.target, e.kind, e.port]
        return e.kind == "feedforward" and (shallower or not direct.has_edge(e.source, e.target))

    edges: list[tuple[str, Link]] = [
        ("skip" if skips(link) else link.kind, link) for link in step.links
    ]
    return edges + [("lateral" if s.kind == "lateral" else "state", s) for s in step.states]
