"""Files of CCE C, which `run`, `verify` and `compare` take in place of a kernel."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cce_core as cce
from cce_core.checking.binding import Runnable
from cce_core.cli.kernels import check_parameters, read_kernels
from cce_core.cli.options import UsageError
from cce_core.cli.output import check_output

_SUFFIXES = (".cce", ".cpp", ".cc", ".c")


def add_c_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a .cce or .cpp file, which runs as native code and is declared by --arg")
    group.add_argument("--blocks", default="1", metavar="N", help="its count in <<<...>>>, or a formula (default: 1)")
    group.add_argument("--workspace", default=0, metavar="BYTES", help="the size of scratch GM, its last pointer")
    group.add_argument("--kind", choices=("vector", "cube", "mixed"), help="of a 910B's launch (default: by its words)")
    group.add_argument("--function", metavar="NAME", help="the kernel, if the file has several")


def _declarations(kernel: cce.Kernel) -> Iterator[str]:
    yield from (f"{each.name}: {each.dtype}[{', '.join(map(str, each.shape))}]" for each in kernel.args)
    yield from (f"{each.name}: {each.dtype}" for each in kernel.params)


def read_runnables(options: argparse.Namespace, *names: str) -> list[Runnable]:
    """--arg declares the C, if there is any. Without it, C has the arguments of the last kernel among `names`."""
    files = [name for name in names if Path(name).suffix in _SUFFIXES]
    if not files:
        return list(read_kernels(options, *names))
    check_output(options.output, [Path(name) for name in files])
    others = [name for name in names if name not in files]
    found: dict[str, Runnable] = {}
    args = options.arg
    if others:
        kernels = read_kernels(argparse.Namespace(**vars(options) | {"param": [], "check_at": [], "arg": []}), *others)
        found, args = dict(zip(others, kernels, strict=True)), args or list(_declarations(kernels[-1]))
    if not args:
        raise UsageError(f"declare the arguments of {files[0]} in order, as in --arg 'x: float16[n, 16]'")
    workspace = 0 if options.workspace == "0" else options.workspace
    launch = {"blocks": options.blocks, "workspace_bytes": workspace, "kind": options.kind}
    found |= {name: cce.load_c(name, options.target, args, function=options.function, **launch) for name in files}
    check_parameters(options, found.values())
    return [found[name] for name in names]


def to_compile(kernel: Runnable) -> cce.Kernel:
    if isinstance(kernel, cce.CKernel):
        raise UsageError(f"{kernel.file} is C already, and cannot be lowered or built")
    return kernel
