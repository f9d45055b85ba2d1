"""Reads the kernels that a command names, and takes them through the stages that its options ask for."""

import argparse
import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cce_core as cce
from cce_core.batching.work import compile_with_own
from cce_core.checking.binding import Runnable
from cce_core.cli.options import UsageError, wants_build
from cce_core.cli.output import check_output

EXAMPLES = {f"example:{path.stem}": path for path in sorted((Path(__file__).parents[1] / "examples").glob("*.ir"))}


def read_standard_input() -> str:
    if sys.stdin is None:
        raise cce.Error("standard input is closed")
    try:
        return io.TextIOWrapper(io.BytesIO(sys.stdin.buffer.read()), encoding="utf-8-sig").read()
    except UnicodeDecodeError as fault:
        raise cce.Error(f"<stdin>: byte {fault.start + 1} is not UTF-8") from None


def locate(name: str) -> Path:
    if name.startswith("example:") and name not in EXAMPLES:
        raise UsageError(f"there is no {name}; try {' or '.join(EXAMPLES)}")
    if not name:
        raise UsageError("a file's name is empty")
    return EXAMPLES.get(name, Path(name))


def read_kernels(options: argparse.Namespace, *names: str) -> list[cce.Kernel]:
    if names.count("-") > 1:
        raise UsageError("only one kernel can come from standard input")
    check_output(options.output, [locate(name) for name in names if name != "-"])
    kernels = [_read(name, options.arg) for name in names]
    check_parameters(options, kernels)
    return kernels


def check_parameters(options: argparse.Namespace, kernels: Iterable[Runnable]) -> None:
    known = {parameter.name: None for kernel in kernels for parameter in kernel.params}
    for name, _ in options.param + options.check_at:
        if name not in known:
            raise UsageError(f"the kernel has no parameter {name}; it has {', '.join(known) or 'none'}")


def read_kernel(options: argparse.Namespace) -> cce.Kernel:
    return read_kernels(options, options.kernel)[0]


def _read(name: str, args: list[str]) -> cce.Kernel:
    if name == "-":
        return cce.parse(read_standard_input(), args=args, file="<stdin>")
    return cce.load(locate(name), args=args)


def compiled(kernel: cce.Kernel, options: argparse.Namespace) -> cce.Built:
    return compile_with_own(kernel, options.target, dict(options.param))


def built(kernel: cce.Kernel, options: argparse.Namespace) -> cce.Built:
    if options.compile:
        return compiled(kernel, options)
    return cce.build(kernel, options.target, double_buffer=options.double_buffer, cores=options.cores)


def lowered_or_built(kernel: cce.Kernel, options: argparse.Namespace) -> cce.Kernel:
    return built(kernel, options) if wants_build(options) else cce.lower(kernel, options.target)


def verdict_on(kernel: Runnable, candidate: Runnable, options: argparse.Namespace) -> cce.Verdict:
    return cce.verify(kernel, candidate, dict(options.param + options.check_at), options.seed, target=options.target)


def cost_of(kernel: cce.Kernel, options: argparse.Namespace) -> dict[str, Any]:
    """The modelled cost. Its fields are None where parameters have no value, or the kernel is past a limit."""
    params = dict(options.param)
    unknown = dict.fromkeys(("cycles", "latency", "by_class"))
    if any(parameter.name not in params for parameter in kernel.params):
        return unknown
    try:
        return dict(vars(cce.estimate(kernel, params, target=options.target)))
    except cce.LimitError:
        return unknown
