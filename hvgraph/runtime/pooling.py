"""Pooling what a run records over space, as part of the step."""

from hvgraph.blocks.pooling import GlobalMax, GlobalMean
from hvgraph.blocks.spatial import Resize
from hvgraph.ir.step import Step
from hvgraph.model.block import Block
from hvgraph.model.probing import with_probe


def pooled(step: Step, record: tuple[str, ...], pool: str | int | None) -> Step:
    for name in record if pool else ():
        if (probe := step.probes[name]).vector:
            continue
        block: Block = GlobalMean() if pool == "mean" else GlobalMax()
        if isinstance(pool, int):
            rows, columns = probe.node.shape[1:]
            block = Resize(size=(min(pool, rows), min(pool, columns)))
        step = with_probe(step, name, probe.area, block, probe)
    return step
