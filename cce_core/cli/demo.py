"""`cce-core demo`"""

import argparse

import cce_core as cce
from cce_core.cli.kernels import EXAMPLES
from cce_core.cli.options import add_output
from cce_core.cli.output import check_output, verdict_fields, verdict_line, write_json, write_text

SUMMARY = "lower a bundled kernel, and check the result against its loop nest"

_EXAMPLE = "example:add_relu"


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser)


def run(options: argparse.Namespace) -> int:
    check_output(options.output, [EXAMPLES[_EXAMPLE]])
    kernel = cce.load(EXAMPLES[_EXAMPLE])
    lowered = cce.lower(kernel)
    verdict, cycles = cce.verify(kernel, lowered), cce.estimate(lowered).cycles
    if options.json:
        write_json(options, verdict_fields(verdict) | {"loops": str(kernel), "ir": str(lowered), "cycles": cycles})
    else:
        sections = [
            f"== The loop nest: y = max(x + 0.5, 0) over 300 values, where a vector holds 128\n{kernel}",
            f"== Lowered for the Ascend 910\n{lowered}",
            f"== Simulated, and compared with the loop nest\n{verdict_line(verdict)}; {cycles} modelled cycles",
            f"Next: cce-core explain {_EXAMPLE}, cce-core build {_EXAMPLE}, or cce-core --help",
        ]
        write_text(options, "\n\n".join(section.rstrip() for section in sections))
    return 0 if verdict.ok else 1
