"""A CSV file that lists stimuli, with labels in its other columns."""

import csv
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from hvgraph.errors import InputError
from hvgraph.io.files import reading

SUFFIXES = (".csv", ".tsv", ".txt")
MOST_BYTES = 500_000_000
_FILE = re.compile(r"\.(?!name$|path$|file$|id$)[a-z][a-z0-9]{1,3}$", re.IGNORECASE)
_FILE_HEADINGS = ("file", "filename", "path", "image", "stimulus", "movie")

# Thousands are certain only beside another mark for decimals.
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,\s'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
Rows = list[tuple[int, list[str]]]  # Each with the number of its line.


def _rows(lines: list[str], delimiter: str) -> Rows:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _file_columns(rows: Rows, suffixes: tuple[str, ...]) -> list[int]:
    cells = ((column, cell) for _, row in rows for column, cell in enumerate(row))
    return sorted({column for column, cell in cells if cell.lower().endswith(suffixes)})


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def read_table(path: Path, suffixes: tuple[str, ...]) -> tuple[list[str], dict[str, np.ndarray]]:
    """The files as they are written there, and each other column by its heading."""
    with reading(path, "a table in UTF-8"):
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes.")
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)

        def fit(delimiter: str) -> tuple[bool, int]:
            """The right one sets a file's name apart, and splits the most rows."""
            try:
                rows = _rows(lines, delimiter)
            except csv.Error:  # It is the right one only if no other splits anything.
                return True, 1
            return bool(_file_columns(rows, suffixes)), sum(len(row) > 1 for _, row in rows) * 2

        rows = _rows(lines, delimiter := max("\t;,", key=fit))
    columns = _file_columns(rows, suffixes)
    if not columns:
        raise InputError(f"No column of {path} names files with an extension, such as .png.")
    width, written = max(len(row) for _, row in rows), [len(row) for _, row in rows]
    rows = [(line, row + [""] * (width - len(row))) for line, row in rows]
    first = next(i for i, (_, row) in enumerate(rows) if any(_FILE.search(row[c]) for c in columns))
    # A title is a line by itself, and no heading of several columns.
    titled = first and _filled(rows[first - 1][1]) == 1 < _filled(rows[first][1])
    header = rows[first - 1][1] if first and not titled else [""] * width
    for line, row in rows[: max(first - 1, 0)]:
        if _filled(row) >= max(_filled(header), 2):
            raise InputError(
                f"Line {line} of {path} looks like its headings, but line {rows[first - 1][0]} "
                "below it names no file. Give that file its extension, or remove the line."
            )
    if len(columns) > 1:
        chosen = [column for column in columns if header[column].lower() in _FILE_HEADINGS]
        if len(chosen) != 1:
            raise InputError(f"Several columns of {path} name files. Head the one to show `file`.")
        columns = chosen
    for line, row in rows[first:]:
        if not row[columns[0]]:
            raise InputError(f"Line {line} of {path} names no file.")
        if any(header) and any(row[written[first - 1] :]):
            raise InputError(f"Line {line} of {path} has more cells than there are headings.")
    cells = [*zip(*(row for _, row in rows[first:]), strict=True)]
    labels: dict[str, np.ndarray] = {}
    for column, (heading, values) in enumerate(zip(header, cells, strict=True)):
        if heading in labels:
            raise InputError(f"Two columns of {path} are headed {heading!r}. Rename one.")
        if column != columns[0] and (heading or any(values)):
            labels[heading or f"column{column + 1}"] = _typed(values, delimiter)
    return [*cells[columns[0]]], labels


def _typed(cells: tuple[str, ...], delimiter: str) -> np.ndarray:
    """Numbers if all are, with NaN for an empty cell. A code such as 007 or 1_2 stays text."""
    plain = [c.replace(mark[1], "") if (mark := _THOUSANDS.fullmatch(c)) else c for c in cells]
    # Between tabs, 1,200 may be a thousand and more, and so stays text too.
    grouped = all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in plain if "," in cell)
    decimal_comma = "." not in "".join(plain) and (
        delimiter == ";" or (delimiter == "\t" and not grouped)
    )
    if any(cells) and not any(re.match(r"0\d|.*_|\d{16}", cell) for cell in cells):
        with suppress(ValueError):
            return np.array([int(cell) for cell in cells])
        with suppress(ValueError):
            texts = [cell.replace(",", ".") if decimal_comma else cell for cell in plain]
            return np.array([float(text or "nan") for text in texts])
    return np.array(cells)
