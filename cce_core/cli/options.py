"""The options that several commands take."""

import argparse
from collections.abc import Callable

from cce_core.target import TARGETS

_DEFAULT_TARGET = "ascend910"


class UsageError(Exception):
    """Options that make no sense together."""


def at_least(lowest: int) -> Callable[[str], int]:
    """The type of an option that counts."""

    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"expected a whole number from {lowest} up, not {text!r}")
        return int(text)

    return count


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    for number in (int, float) if name.strip() else ():
        try:
            return name.strip(), number(value)
        except ValueError:
            continue
    raise argparse.ArgumentTypeError(f"expected NAME=NUMBER, as in I0=77, not {text!r}")


def add_kernel(parser: argparse.ArgumentParser, *, compiles: bool = False) -> None:
    """One kernel, and the options that say how to read it."""
    parser.add_argument("kernel", help="a file, - for standard input, or example:NAME for a bundled kernel")
    add_settings(parser, compiles=compiles)


def add_settings(parser: argparse.ArgumentParser, *, compiles: bool = False) -> None:
    chip = "the chip" if compiles else f"the chip (default: {_DEFAULT_TARGET})"
    parser.add_argument("--target", choices=TARGETS, required=compiles, help=chip)
    use = "a parameter's typical value, which guides the choice" if compiles else "the value of a parameter"
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=_assignment,
        metavar="NAME=VALUE",
        help=f"{use}, for checking, running and pricing; may be repeated",
    )
    parser.add_argument(
        "--arg",
        action="append",
        default=[],
        metavar="DECLARATION",
        help="for a dump with no header, each argument in call order: 'x: float16[n, 16]' or 'n: int32'",
    )


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="write here, not to standard output")
    parser.add_argument("--json", action="store_true", help="give a report in JSON")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=at_least(0), default=0, help="chooses the check's inputs (default: 0)")


def add_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="verify the result, and write it only if it is right")
    add_seed(parser)


def add_check_values(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check-at",
        action="append",
        default=[],
        type=_assignment,
        metavar="NAME=VALUE",
        help="as --check, with this value in place of --param's, which may be too large to simulate",
    )


def add_building(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cores", type=at_least(1), metavar="N", help="build for up to N cores")
    parser.add_argument("--double-buffer", action="store_true", help="build with two copies of each tile buffer")


def add_optional_building(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", action="store_true", help="build, and not only lower; the next two imply it")
    add_building(parser)
    parser.add_argument(
        "--compile", action="store_true", help="build with tiles, cores and buffering chosen for --target and --param"
    )


def settle(options: argparse.Namespace) -> None:
    """Fills in what one option leaves to another."""
    if options.compile and options.target is None:
        raise UsageError("--compile chooses for one chip: give --target")
    if options.compile and (options.cores or options.double_buffer):
        raise UsageError("--compile chooses cores and buffering itself: leave out --cores and --double-buffer")
    options.target = getattr(options, "target", None) or _DEFAULT_TARGET
    if options.check_at:
        options.check = True


def wants_build(options: argparse.Namespace) -> bool:
    return bool(options.build or options.compile or options.cores or options.double_buffer)
