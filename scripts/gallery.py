"""`make reproduce`: every signature result, written into the docs."""

import sys
from pathlib import Path

from hvgraph import catalog
from hvgraph.cli.reproducing import HEADER, Outcome, available, outcome, show
from hvgraph.io.files import replacing


def _entry(result: Outcome) -> str:
    rows = [HEADER, ["---"] * len(HEADER), *result.rows()]
    grid = "\n".join(
        f"| {' | '.join(c.replace('|', chr(92) + '|') for c in row)} |" for row in rows
    )
    return (
        f"## {result.name}\n\n{result.story}\n\n![{result.name}](gallery/{result.name}.png)\n\n"
        f"{grid}\n\nFidelity: {catalog.summary(result.name)[0]}. "
        f"It took {result.seconds:.0f} s.\n\n"
    )


def gallery(docs: Path, names: list[str]) -> bool:
    """Run these, or all, and write their parts of `gallery.md`. True if all is as stated."""
    page, held = docs / "gallery.md", True
    (docs / "gallery").mkdir(exist_ok=True)
    for name in names or available():
        show(result := outcome(name, 3, False))
        result.figure.savefig(docs / "gallery" / f"{name}.png", dpi=80)
        head, *parts = page.read_text("utf-8").split("\n## ")
        entries = {part.split()[0]: f"## {part.strip()}\n\n" for part in parts}
        entries[name], held = _entry(result), held and result.as_stated
        with replacing(page) as partial:
            text = "".join(entries[each] for each in sorted(entries))
            partial.write_text(f"{head.strip()}\n\n{text.strip()}\n", "utf-8")
    return held


if __name__ == "__main__":
    sys.exit(not gallery(Path(sys.argv[1]), sys.argv[2:]))
