"""How far a cell is from the border of the pattern or the component cells."""

import numpy as np

import hvgraph as hv

RIVAL = {"pattern": "component", "component": "pattern"}


def lead(table: hv.lab.Table, kind: str) -> float:
    """The Z of this kind, less the other's or zero, for the one cell of a `pattern_index`."""
    return (table[f"z_{kind}"] - np.maximum(table[f"z_{RIVAL[kind]}"], 0)).item()
