"""Results go to standard output or, whole or not at all, to a file. Remarks go to standard error."""

import argparse
import json
import math
import os
import shutil
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cce_core import Error, Verdict
from cce_core.cli.options import UsageError
from cce_core.cli.sources import protect_source

_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"))  # /dev/stdout may lead to a file that the shell holds open


def note(message: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):
            print(message, file=sys.stderr, flush=True)


def is_stream(path: Path) -> bool:
    """Whether it is to be added to, and never replaced."""
    return path.parent in _STREAM_FOLDERS or (path.exists() and not path.is_file())


def check_output(name: str | None, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, a place that cannot take the result or that holds an input or a source."""
    if name is None or name == "-":
        return
    if not os.path.basename(name) or os.path.isdir(name):
        raise Error(f"cannot write {name!r}: name a file, not a folder")
    if not os.path.isdir(os.path.dirname(name) or "."):
        raise Error(f"cannot write {name!r}: there is no folder {os.path.dirname(name)}")
    for source in filter(os.path.isfile, inputs) if os.path.isfile(name) else ():
        if os.path.samefile(source, name):
            raise UsageError(f"writing {name} would overwrite the input {source}")
    if not is_stream(Path(name)):
        protect_source(Path(name))


def _replace(final: Path, data: bytes) -> None:
    draft = final.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        with suppress(FileNotFoundError):
            shutil.copymode(final, draft)
        os.replace(draft, final)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as fault:
        raise Error(f"{path}: {fault.strerror}") from None


def write_text(options: argparse.Namespace, text: str) -> None:
    text = text.rstrip("\n") + "\n"
    if options.output == "-":
        print(text, end="", flush=True)
    else:
        write_atomically(Path(options.output), text)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become text."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def write_json(options: argparse.Namespace, report: dict[str, Any]) -> None:
    write_text(options, json.dumps(_finite(report), indent=2))


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    return {name: value for name, value in vars(verdict).items() if name != "error"}


def verdict_line(verdict: Verdict) -> str:
    return verdict.message if verdict.ok else f"FAILED: {verdict.message}"


def write_checked(options: argparse.Namespace, result: str | dict[str, Any], verdict: Verdict | None) -> int:
    """Write a result, unless it failed its check, or a report in any case. Returns the exit status."""
    ok = verdict is None or verdict.ok
    if isinstance(result, dict):
        write_json(options, {"ok": ok, **result, "check": None if verdict is None else verdict_fields(verdict)})
    elif ok:
        write_text(options, result)
    if verdict is not None:
        note(verdict_line(verdict))
    return 0 if ok else 1
