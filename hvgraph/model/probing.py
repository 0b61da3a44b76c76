"""Adding a probe to a step that is already traced."""

from dataclasses import replace

from hvgraph.errors import ModelError
from hvgraph.ir.step import Probe, Step
from hvgraph.model.block import Block
from hvgraph.model.context import setting, trace_at
from hvgraph.model.ledger import Ledger, Lesion, Site
from hvgraph.model.signal import Signal, Tape, current_tape


def with_probe(step: Step, name: str, owner: str, block: Block, *read: Probe) -> Step:
    """`name` is `block` of the probes that it reads, and belongs to the area of the first."""
    tape, ledger = Tape(owner), Ledger(step.dt, Lesion(), {})
    with setting(current_tape, tape):
        inputs = (Signal(each.node, each.vector, each.labels, each.field) for each in read)
        ledger.probe(name, read[0].area, trace_at(Site(ledger, owner, owner), block, *inputs))
    if ledger.tensors or ledger.memory:
        raise ModelError(f"There can be no weights or state in {name}. Put those in a readout.")
    probes = step.probes | {name: ledger.probes[name]}
    return replace(step, probes=probes, constants=step.constants | tape.constants)
