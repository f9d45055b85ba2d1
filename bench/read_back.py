"""Loads the C of each compiled operator as if it were anyone's, and compares it with its `Built`. With CCE_CORPUS set:

python -m bench.read_back [NAME or GROUP...]
"""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cce_core as cce
from bench.tables import table_row
from cce_core.checking.binding import Arrays, Bound
from tests.corpus import ROOT
from tests.read_back import read_back

_SMALL = {"T": 5}
_MOST_STEPS = 400_000_000
_MOST_ELEMENTS = 100_000_000


def _inputs(built: cce.Built) -> Arrays:
    """Integers are small, and distinct for a while, so that they serve as indices."""
    arguments = Bound(built, _SMALL, built.target, _MOST_STEPS).arguments
    if sum(each.size for each in arguments) > _MOST_ELEMENTS:
        raise cce.LimitError("too large")
    floats = np.random.default_rng(0).random(10007)
    return {
        each.name: np.resize((np.arange(4001) if each.dtype.kind in "iub" else floats).astype(each.dtype), each.size)
        for each in arguments
    }


def _without_a_wait(built: cce.Built, folder: Path, inputs: Arrays) -> str:
    """Deletes the first wait for a load that makes a difference. Only one that is never reached makes none."""
    lines = built.source.splitlines()
    for gone in (at for at, line in enumerate(lines, 1) if "wait_flag(PIPE_MTE2" in line):
        mutant = read_back(built, folder, "\n".join([*lines[: gone - 1], "", *lines[gone:]]))
        try:
            cce.simulate(mutant, inputs, _SMALL, max_steps=_MOST_STEPS)
        except cce.RaceError as race:
            calls = [re.findall(r"(\w+)\(|$", each.statement)[0] or "scalar" for each in (race, race.earlier) if each]
            return f"{race.line - gone:+}: {' after '.join(f'`{call}`' for call in calls)}"
    return "not found"


def _compared(built: cce.Built, params: dict[str, int], folder: Path) -> dict[str, object]:
    again = read_back(built, folder)
    ratio = cce.estimate(again, params).latency / cce.estimate(built, params).latency
    try:
        inputs = _inputs(built)
        ours, theirs = (cce.simulate(each, inputs, _SMALL, max_steps=_MOST_STEPS) for each in (built, again))
        same = "yes" if all(ours[name].tobytes() == theirs[name].tobytes() for name in ours) else "no"
        race = _without_a_wait(built, folder, inputs)
    except cce.LimitError:
        same = race = "too large to run"
    return {"Modelled time over the Built's": f"{ratio:.3f}", "Same bits": same, "Race, from a deleted wait": race}


def main(names: list[str]) -> None:
    assert ROOT is not None
    for row in map(json.loads, (ROOT / "operators" / "manifest.jsonl").read_text().splitlines()):
        if row["name"] in names or row["group"] in names or not names:
            built = cce.compile(cce.load(ROOT / "operators" / f"{row['name']}.ir"), "ascend910b", params=row["params"])
            with TemporaryDirectory() as folder:
                table_row({"Operator": row["name"]} | _compared(built, row["params"], Path(folder)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if ROOT else __doc__)
