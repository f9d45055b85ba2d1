"""`cce-core explain`"""

import argparse
from dataclasses import asdict

import cce_core as cce
from cce_core.cli.kernels import cost_of, read_kernel
from cce_core.cli.options import add_kernel, add_output
from cce_core.cli.output import write_json, write_text

SUMMARY = "give each statement's pattern, mask rates and modelled cost, and why it is scalar if it is"


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    add_output(parser)


def run(options: argparse.Namespace) -> int:
    lowered = cce.lower(read_kernel(options), options.target)
    statements, cost = lowered.explain(), cost_of(lowered, options)
    if options.json:
        report = {"ok": True, "kernel": lowered.name, "target": options.target}
        write_json(options, report | cost | {"statements": [asdict(each) for each in statements]})
    elif cost["cycles"] is None:
        write_text(options, str(statements))
    else:
        classes = ", ".join(f"{name} {cycles}" for name, cycles in cost["by_class"].items())
        write_text(options, f"{statements}\ntotal: {cost['cycles']} modelled cycles ({classes})")
    return 0
