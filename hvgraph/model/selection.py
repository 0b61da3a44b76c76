"""Choosing tensors by their names, or by those of their areas and edges."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from hvgraph.errors import ModelError
from hvgraph.ir.leaves import Past, Weight
from hvgraph.ir.node import Node, ancestry
from hvgraph.ir.step import Link, Step
from hvgraph.names import select


def _read_by(link: Link, step: Step) -> set[str]:
    """The tensors between an edge's source and its port, whatever they are named."""
    source = step.probes[link.source].node if link.source in step.probes else None

    def parents(node: Node) -> Sequence[Node]:
        if node is source or node.owner != link.target:
            return ()
        return [step.memory[node.op.name]] if isinstance(node.op, Past) else node.inputs

    ends = [step.deliveries[link.name]] if link.name in step.deliveries else []
    return {node.op.name for node in ancestry(ends, parents) if isinstance(node.op, Weight)}


def tensors_in(patterns: Any, step: Step) -> set[str]:
    """An area stands for the weights of its cell and of all the edges into it."""
    named: dict[str, set[str]] = defaultdict(set, {name: set() for name in step.areas})
    for node in step.nodes:
        if isinstance(node.op, Weight):
            named[node.owner].add(node.op.name)
            named[node.op.name].add(node.op.name)
    for link in step.links:
        named[link.name] |= _read_by(link, step)
    chosen = select(patterns, named, "a weight, an area or an edge", ModelError)
    return {tensor for name in chosen for tensor in named[name]}
