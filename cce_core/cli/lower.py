"""`cce-core lower`"""

import argparse

import cce_core as cce
from cce_core.cli.kernels import cost_of, read_kernel, verdict_on
from cce_core.cli.options import add_check, add_kernel, add_output
from cce_core.cli.output import note, write_checked

SUMMARY = "lower a kernel's loop nests to CCE intrinsics"


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    add_output(parser)
    add_check(parser)
    parser.add_argument("--trace", action="store_true", help="dump the IR and time after each pass to standard error")


def _dump(name: str, kernel: cce.Kernel, seconds: float) -> None:
    note(f"// after {name}: {seconds * 1e6:.0f} us\n{kernel}")


def run(options: argparse.Namespace) -> int:
    kernel = read_kernel(options)
    lowered = cce.lower(kernel, options.target, trace=_dump if options.trace else None)
    verdict = verdict_on(kernel, lowered, options) if options.check else None
    if not options.json:
        return write_checked(options, str(lowered), verdict)
    report = {"kernel": kernel.name, "target": options.target, "ir": str(lowered)}
    return write_checked(options, report | cost_of(lowered, options), verdict)
