"""`cce-core verify`"""

import argparse

from cce_core.cli.c_files import add_c_options, read_runnables, to_compile
from cce_core.cli.kernels import built, lowered_or_built, verdict_on
from cce_core.cli.options import add_kernel, add_optional_building, add_output, add_seed, wants_build
from cce_core.cli.output import verdict_fields, verdict_line, write_json, write_text

SUMMARY = "check that a lowering leaves the same values as its kernel"


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    parser.add_argument("lowering", nargs="?", help="the lowering or C file to check (default: lower the kernel now)")
    add_output(parser)
    add_seed(parser)
    add_optional_building(parser)
    add_c_options(parser)


def run(options: argparse.Namespace) -> int:
    if options.lowering is not None:
        kernel, candidate = read_runnables(options, options.kernel, options.lowering)
        candidate = built(to_compile(candidate), options) if wants_build(options) else candidate
    else:
        (kernel,) = read_runnables(options, options.kernel)
        candidate = lowered_or_built(to_compile(kernel), options)
    verdict = verdict_on(kernel, candidate, options)
    if options.json:
        write_json(options, {"kernel": kernel.name, "target": options.target} | verdict_fields(verdict))
    else:
        write_text(options, verdict_line(verdict))
    return 0 if verdict.ok else 1
