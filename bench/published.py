"""Reads the makers' timings, from `timings/` under CCE_CORPUS."""

import csv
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
