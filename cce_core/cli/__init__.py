"""The `cce-core` command. Each subcommand is a module with `SUMMARY`, `configure(parser)` and `run(options)`."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cce_core import Error, __version__
from cce_core.cli.options import UsageError, settle
from cce_core.cli.output import note

COMMANDS = ("demo", "compile", "lower", "verify", "explain", "build", "run", "compare", "batch", "tune")

_INTERRUPTED = 130  # as a shell reports SIGINT
_PIPE_CLOSED = 141  # and SIGPIPE


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="cce-core",
        description="Compile tensor loop nests to Ascend CCE kernels, and check the result without the hardware.",
        epilog="Start with 'cce-core demo'. Exit status: 1 for a refusal or a failed check, 2 for wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"cce-core {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        command.set_defaults(run=module.run, parser=command, compile=False, check_at=[])
        module.configure(command)
    if words and words[0] in COMMANDS:  # only a parser with no subcommands lets options come between file names
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def _describe(fault: Exception) -> str:
    if isinstance(fault, Error):
        return str(fault)
    if isinstance(fault, OSError):
        return f"{fault.filename}: {fault.strerror}" if fault.filename else fault.strerror or str(fault)
    return "out of memory" if isinstance(fault, MemoryError) else f"internal error, please report it: {fault!r}"


def _run(words: Sequence[str]) -> int:
    options = _parse(words)
    try:
        settle(options)
        return int(options.run(options))
    except UsageError as fault:
        note(f"{options.parser.format_usage()}{options.parser.prog}: error: {fault}")
        return 2
    except (Error, OSError) as fault:
        if options.json and not isinstance(fault, BrokenPipeError):
            print(json.dumps({"ok": False, "error": type(fault).__name__, "message": _describe(fault)}, indent=2))
        raise


def _drop_unwritable_output() -> None:
    """Keep Python's own last flush from failing again, aloud."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(words: Sequence[str] | None = None) -> int:
    """Run the command on `words`, or on the process's arguments, and return its exit status."""
    if sys.stdout is None:
        note("cce-core: error: standard output is closed")
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if words is None else words)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        note("cce-core: interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except Exception as fault:
        note(f"cce-core: error: {_describe(fault)}")
        return 1
    finally:
        _drop_unwritable_output()
