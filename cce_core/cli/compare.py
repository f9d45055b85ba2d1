"""`cce-core compare`"""

import argparse
from typing import Any

import cce_core as cce
from cce_core.checking.binding import Runnable
from cce_core.cli.c_files import add_c_options, read_runnables
from cce_core.cli.kernels import verdict_on
from cce_core.cli.options import add_output, add_seed, add_settings
from cce_core.cli.output import verdict_fields, verdict_line, write_json, write_text

SUMMARY = "say whether two lowerings of one kernel agree, and give their modelled cost by instruction class"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="A", help="a lowering or CCE C: a file, or - for standard input")
    parser.add_argument("second", metavar="B", help="another")
    parser.add_argument("--kernel", metavar="FILE", help="their loop nest, to learn which of the two is wrong")
    add_settings(parser)
    add_output(parser)
    add_seed(parser)
    add_c_options(parser)


def _agreement(first: Runnable, second: Runnable, options: argparse.Namespace) -> cce.Verdict:
    try:
        return verdict_on(first, second, options)
    except cce.SimulationError as fault:  # verify raises for its reference, which here is only a candidate too
        return cce.Verdict(False, str(fault), error=fault)


def _cycles(kernel: Runnable, options: argparse.Namespace) -> dict[str, int]:
    """By class and in all; nothing for a lowering that cannot run."""
    try:
        cost = cce.estimate(kernel, dict(options.param), target=options.target)
    except cce.SimulationError:
        return {}
    return {**cost.by_class, "total": cost.cycles, "latency": cost.latency}


def _table(first: dict[str, int], second: dict[str, int]) -> list[str]:
    rows: list[tuple[object, ...]] = [("modelled cycles", "A", "B", "B/A")]
    for name in first or second:
        ratio = f"{second[name] / first[name]:.2f}" if second and first.get(name) else "-"
        rows.append((name, first.get(name, "-"), second.get(name, "-"), ratio))
    return ["{:<15} {:>12} {:>12} {:>7}".format(*row) for row in rows]


def run(options: argparse.Namespace) -> int:
    names = [options.first, options.second, *filter(None, [options.kernel])]
    first, second, *nests = read_runnables(options, *names)
    sides = {"A": first, "B": second}
    agreement = _agreement(first, second, options)
    cycles = {label: _cycles(side, options) for label, side in sides.items()}
    checks = {label: verdict_on(nest, side, options) for nest in nests for label, side in sides.items()}
    ok = agreement.ok and all(checks.values())
    if options.json:
        report: dict[str, Any] = {"ok": ok, "agreement": verdict_fields(agreement)}
        for label, side in sides.items():
            check = verdict_fields(checks[label]) if checks else None
            report[label] = {"file": side.file, "cycles": cycles[label] or None, "check": check}
        write_json(options, report)
    else:
        lines = [f"{label} is {side.file}" for label, side in sides.items()]
        lines.append(f"B against A: {verdict_line(agreement)}")
        lines += [f"{label} against the kernel: {verdict_line(check)}" for label, check in checks.items()]
        write_text(options, "\n".join([*lines, "", *_table(*cycles.values())]))
    return 0 if ok else 1
