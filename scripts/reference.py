"""`make api`: the reference page, from the signatures and docstrings of the public names."""

import inspect
import sys
from pathlib import Path
from typing import Any

import hvgraph as hv
from hvgraph.model.block import CellType
from hvgraph.runtime.simulation import Simulation

HEAD = """# API reference

Every public name, with the first paragraph of its docstring; `help()` has the rest. All else may
change. `make api` writes this page.
"""
METHODS = {
    hv.Model: "input signal area readout feedforward lateral top_down include "
    "without unroll draw build",
    hv.Network: "run start describe profile labels positions draw with_weights at_size "
    "save to_torch to_onnx tick_to_onnx",
    Simulation: "step reset snapshot restore",
    hv.Recording: "to_xarray save",
    hv.Context: "state param expose past integrate ticks pixels",
}


def _default(value: Any) -> Any:
    plain = isinstance(value, int | float | str | tuple | None) or type(value) is type(hv.ms)
    return value if plain or value is inspect.Parameter.empty else ...


def _row(name: str, value: Any) -> str:
    signature = ""
    if isinstance(value, CellType):
        signature = f"({', '.join(f'{k}={v!r}' for k, v in value.settings.items())})"
    elif inspect.isroutine(value) or (inspect.isclass(value) and not issubclass(value, Exception)):
        given = (p for p in inspect.signature(value).parameters.values() if p.name != "self")
        bare = [p.replace(annotation=p.empty, default=_default(p.default)) for p in given]
        signature = str(inspect.Signature(bare)).replace("Ellipsis", "...")
    told = inspect.getdoc(value) or "" if signature or inspect.isclass(value) else ""
    told = "" if told.startswith(f"{name.rpartition('.')[2]}(") else told  # A dataclass's own.
    summary = " ".join(told.partition("\n\n")[0].split())
    return f"- `{name}{signature}`" + (f"  \n  {summary}" if summary else "")


def page() -> str:
    modules = {"hv": hv} | {
        f"hv.{n}": getattr(hv, n) for n in ("stimuli", "lab", "rules", "viz", "hosts")
    }
    sections = {
        title: [_row(name, getattr(module, name)) for name in sorted(module.__all__, key=str.lower)]
        for title, module in modules.items()
    }
    for cls, names in METHODS.items():
        sections[cls.__name__] = [_row(name, getattr(cls, name)) for name in names.split()]
    return HEAD + "".join("\n".join([f"\n## {k}\n", *rows, ""]) for k, rows in sections.items())


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), "utf-8")
