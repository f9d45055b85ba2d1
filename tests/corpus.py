"""Finds the outside corpus through CCE_CORPUS. Tests that need it skip without it."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(os.environ["CCE_CORPUS"]) if os.environ.get("CCE_CORPUS") else None
needs_corpus = pytest.mark.skipif(ROOT is None, reason="CCE_CORPUS is not set")


def json_lines(relative):
    return [json.loads(line) for line in (ROOT / relative).read_text().splitlines()] if ROOT else []


MANIFEST = json_lines("kernels/manifest.jsonl")
TRAPS = sorted((ROOT / "traps").glob("*.ir")) if ROOT else []


def kernel_path(row, stage):
    """`stage` is loops, tagged or akg."""
    return ROOT / "kernels" / row["name"] / f"{stage}.ir"


def each_row(keep):
    """Parametrise a test's `row` over the manifest rows that `keep` accepts."""
    return pytest.mark.parametrize("row", [row for row in MANIFEST if keep(row)], ids=lambda row: row["name"])
