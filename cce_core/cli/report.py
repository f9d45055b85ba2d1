"""A batch's report: a row for each kernel, in JSON Lines or CSV, written as the kernels finish."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cce_core import Error

Row = dict[str, Any]

# The digest is last, so that a row cut short by a crash is not taken for a finished one.
COLUMNS = ("file", "kernel", "status", "cycles", "latency", "output", "error", "message", "digest")
FORMATS = ("jsonl", "csv")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_START = re.compile(rb"\W*file\W")  # of either format, even after a spreadsheet has saved it


def _csv_line(cells: Iterable[object]) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name or a message as a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in cells
    )
    return line.getvalue()


def heading(form: str) -> str:
    return _csv_line(COLUMNS) if form == "csv" else ""


def line_of(row: Row, form: str) -> str:
    cells = {name: row.get(name) for name in COLUMNS}
    return _csv_line(cells.values()) if form == "csv" else json.dumps(cells) + "\n"


def protect_other_files(path: Path) -> None:
    """Refuse to replace a file that is not a report, by its name or by its start."""
    if not os.path.isfile(path) or path.suffix[1:].lower() in FORMATS:
        return
    with path.open("rb") as stream:
        start = stream.read(64)
    if start and not _START.match(start):
        raise Error(f"the report would overwrite {path}, which is not a report: name another file, or delete this one")


def read_rows(path: Path, form: str) -> list[Row]:
    """The rows of an earlier report that are still legible. The kernels of the others are simply done again."""
    rows: list[Any] = []
    with suppress(FileNotFoundError, csv.Error), path.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        if form == "csv":
            rows.extend(csv.DictReader(lines))
        else:
            for line in lines:
                with suppress(ValueError, RecursionError):
                    rows.append(json.loads(line))
    return [row for row in rows if isinstance(row, dict)]
