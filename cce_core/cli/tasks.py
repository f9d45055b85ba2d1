"""Finds a batch's kernels, decides where each result goes, and works on one."""

import argparse
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cce_core as cce
from cce_core.cli.kernels import locate, lowered_or_built, read_standard_input, verdict_on
from cce_core.cli.options import UsageError, wants_build
from cce_core.cli.output import write_atomically
from cce_core.cli.report import Row
from cce_core.cli.sources import protect_source

_PRICING_STEPS = 1_000_000  # one huge kernel that data steers would take longer to price than all others to lower
_DECIDING_OPTIONS = ("target", "param", "arg", "build", "cores", "double_buffer", "check", "seed")


@dataclass(frozen=True)
class Task:
    source: Path
    outputs: tuple[Path, ...]
    """The lowering, or the C and the launch description; empty without an output folder."""

    def _digest_of_input(self, options: argparse.Namespace) -> str | None:
        """Changes with anything that could change the result."""
        settings = [cce.__version__, self.source, self.outputs, *(getattr(options, name) for name in _DECIDING_OPTIONS)]
        if options.compile or options.check_at:  # only then, so that reports from before these options still resume
            settings += [options.compile, options.check_at]
        if not _is_readable(self.source):
            return None
        with self.source.open("rb") as text:
            return hashlib.file_digest(text, lambda: hashlib.sha256(ascii(settings).encode())).hexdigest()[:32]

    def digest_on_disk(self, options: argparse.Namespace) -> str | None:
        """The digest of a row that has left the files as they are now."""
        if not all(map(_is_readable, self.outputs)):
            return None
        return _with_outputs(self._digest_of_input(options), map(Path.read_bytes, self.outputs))

    def perform(self, options: argparse.Namespace) -> Row:
        row: Row = {"file": str(self.source), "digest": self._digest_of_input(options)}
        try:
            kernel = cce.load(self.source, args=options.arg)
            row["kernel"] = kernel.name
            result = lowered_or_built(kernel, options)
            if options.check and not (verdict := verdict_on(kernel, result, options)):
                return row | {"status": "wrong", "message": verdict.message}
            with suppress(cce.Error):  # a kernel is no less lowered for having no price
                cost = cce.estimate(result, dict(options.param), max_steps=_PRICING_STEPS)
                row |= {"cycles": cost.cycles, "latency": cost.latency}
            if self.outputs:
                row |= {"output": str(self.outputs[0]), "digest": _with_outputs(row["digest"], self._save(result))}
            return row | {"status": "verified" if options.check else "ok"}
        except (cce.Error, OSError) as fault:
            return row | {"status": "error", "error": type(fault).__name__, "message": str(fault)}

    def _save(self, result: cce.Kernel) -> list[bytes]:
        """Returns what was written, since another run may replace the files at any time."""
        texts = [result.source, result.launch_json + "\n"] if isinstance(result, cce.Built) else [str(result)]
        contents = [text.encode() for text in texts]
        for path in self.outputs:
            protect_source(path)
        self.outputs[0].parent.mkdir(parents=True, exist_ok=True)
        for path, content in zip(self.outputs, contents, strict=True):
            write_atomically(path, content)
        return contents


def _is_readable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)


def _with_outputs(digest: str | None, contents: Iterable[bytes]) -> str | None:
    for content in contents:
        digest = digest and hashlib.sha256(digest.encode() + content).hexdigest()[:32]
    return digest


def _named_paths(options: argparse.Namespace) -> Iterator[Path]:
    lists = [*options.list, *(["-"] if "-" in options.paths else [])]
    yield from (locate(name) for name in options.paths if name != "-")
    for name in dict.fromkeys(lists):
        text = read_standard_input() if name == "-" else Path(name).read_text("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise cce.Error(f"{name} is not a list of paths in UTF-8")
        lines = (line.strip() for line in text.split("\n"))
        yield from (locate(line) for line in lines if line and not line.startswith("#"))


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links to be reported by whatever opens it."""
    return Path(os.path.realpath(path))


def _files_in(folder: Path, pattern: str, output: Path | None) -> list[Path]:
    """All that match but the results of an earlier run, where the output folder lies inside this one.

    A folder that cannot be listed is among them, so that the report names it.
    """
    if not pattern or os.path.isabs(pattern):
        raise UsageError(f"--glob takes a relative pattern such as '*.ir', not {pattern!r}")
    files: list[Path] = []
    for parent, _, names in os.walk(folder, onerror=lambda fault: files.append(Path(fault.filename))):
        paths = (Path(parent, name) for name in names)
        files.extend(path for path in paths if path.relative_to(folder).match(pattern.removeprefix("**/")))
    if output is not None and _real(folder) in output.parents:
        files = [path for path in files if output not in _real(path).parents]
    return sorted(files)


def _outputs(place: Path, options: argparse.Namespace) -> tuple[Path, ...]:
    return (place.with_suffix(".cce"), place.with_suffix(".json")) if wants_build(options) else (place,)


def _refuse_clashes(tasks: list[Task], lists: list[str], report: Path | None) -> None:
    taken = {_real(path): f"the input {path}" for path in [*map(Path, lists), *(task.source for task in tasks)]}
    written = [(path, f"the result of {task.source}") for task in tasks for path in task.outputs]
    for path, what in written + ([(report, "the report")] if report else []):
        if (other := taken.setdefault(_real(path), what)) != what:
            raise UsageError(f"{what} would overwrite {other}")


def plan(options: argparse.Namespace, report: Path | None) -> list[Task]:
    """Each kernel once. The output folder mirrors the tree below the folder that holds all the paths named."""
    output = None if options.output is None else _real(options.output)
    sources: dict[str, Path] = {}
    folders = []
    for path in _named_paths(options):
        folders.append(os.path.abspath(path if os.path.isdir(path) else path.parent))
        for file in _files_in(path, options.glob, output) if os.path.isdir(path) else [path]:
            sources.setdefault(os.path.abspath(file), file)
    if not sources:
        raise cce.Error(f"no kernel found: folders are searched for {options.glob}")
    root = os.path.commonpath(folders)
    tasks = [
        Task(source, _outputs(options.output / os.path.relpath(whole, root), options) if output else ())
        for whole, source in sources.items()
    ]
    _refuse_clashes(tasks, options.list, report)
    return tasks
