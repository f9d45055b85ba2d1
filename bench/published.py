"""Reads the makers' timings, from `timings/` under CCE_CORPUS."""

import csv
from collections.abc import Callable
from dataclasses import dataclass

import cce_core as cce
from cce_core.target import Target
from tests.corpus import ROOT

Row = dict[str, str]


@dataclass(frozen=True)
class Timing:
    kernel: cce.Kernel
    microseconds: float

    def ratio(self, target: Target) -> float:
        return cce.estimate(self.kernel, target=target).microseconds / self.microseconds


def read(name: str) -> list[Row]:
    assert ROOT is not None
    return list(csv.DictReader((ROOT / "timings" / f"{name}.csv").read_text("utf-8").splitlines()))


def copy_timings(path: str, label: str, kernel_for: Callable[..., cce.Kernel]) -> dict[str, Timing]:
    """The tiled copies along one path, each with the kernel that does the same."""
    found = {}
    for row in read("devkit_copy_tilings"):
        if row["path"] == path:
            name = f"{label} {row['tile_rows']}x{row['tile_cols']}"
            name += f" of {row['cols']} columns" * (row["cols"] != row["rows"])
            shape = (int(row[column]) for column in ("rows", "cols", "tile_rows", "tile_cols", "cores"))
            found[name] = Timing(kernel_for(*shape), float(row["task_us"]))
    return found
