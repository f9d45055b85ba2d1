"""`cce-core compile`"""

import argparse

from cce_core.cli.build import add_forms, deliver
from cce_core.cli.kernels import compiled, read_kernel
from cce_core.cli.options import add_check, add_check_values, add_kernel, add_output

SUMMARY = "choose tiles, cores and buffering for plain loops, and make a whole CCE C kernel"


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser, compiles=True)
    add_output(parser)
    add_forms(parser)
    add_check(parser)
    add_check_values(parser)


def run(options: argparse.Namespace) -> int:
    kernel = read_kernel(options)
    return deliver(kernel, compiled(kernel, options), options)
