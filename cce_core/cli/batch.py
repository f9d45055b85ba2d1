"""`cce-core batch`"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from cce_core.batching.chunks import Spread
from cce_core.cli.options import UsageError, add_check, add_check_values, add_optional_building, add_settings, at_least
from cce_core.cli.output import is_stream, note, write_atomically
from cce_core.cli.report import FORMATS, Row, heading, line_of, protect_other_files, read_rows
from cce_core.cli.tasks import Task, plan

SUMMARY = "lower, build or compile many kernels, with a report row for each"

_FINISHED = ("ok", "verified")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", default=[], metavar="PATH", help="files, folders, or - for a list on standard input"
    )
    parser.add_argument("--list", action="append", default=[], metavar="FILE", help="a file of paths, one to a line")
    parser.add_argument("--glob", default="*.ir", help="the files to take from folders, at any depth (default: *.ir)")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="save the results here")
    parser.add_argument(
        "--report", metavar="FILE", help="write the rows here (default: FOLDER/report.jsonl, or standard output)"
    )
    parser.add_argument("--format", choices=FORMATS, help="of the report (default: csv for a .csv file, else jsonl)")
    parser.add_argument("--json", action="store_true", help="print each row on standard output, in JSON Lines")
    parser.add_argument("--resume", action="store_true", help="skip what the report lists as finished, if unchanged")
    parser.add_argument("-j", "--workers", type=at_least(1), metavar="N", help="threads (default: one for each core)")
    add_settings(parser)
    add_optional_building(parser)
    add_check(parser)
    add_check_values(parser)


def _report_of(options: argparse.Namespace) -> tuple[Path | None, str]:
    """Its file, or None for standard output, and its format."""
    if options.report is None:
        form = options.format or "jsonl"
        return options.output and options.output / f"report.{form}", form
    form = options.format or ("csv" if options.report.lower().endswith(".csv") else "jsonl")
    return None if options.report == "-" else Path(options.report), form


def _finished_rows(tasks: list[Task], earlier: list[Row], options: argparse.Namespace) -> dict[Task, Row]:
    rows = {str(row["digest"]): row for row in earlier if row.get("status") in _FINISHED and row.get("digest")}
    return {task: rows[digest] for task in tasks if (digest := task.digest_on_disk(options)) in rows}


@contextmanager
def _open_report(path: Path | None, form: str, kept: list[Row]) -> Iterator[TextIO]:
    start = heading(form) + "".join(line_of(row, form) for row in kept)
    if path is None:
        print(start, end="")
        yield sys.stdout
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, start)
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        yield stream


def _perform(tasks: list[Task], report: TextIO, form: str, options: argparse.Namespace, tally: Counter[str]) -> None:
    from tqdm import tqdm  # here, so that the other commands do not wait for its import

    spread = Spread(options.workers, chunk_size=1)
    rows = spread.stream(lambda chunk: [task.perform(options) for task in chunk], tasks)
    with closing(rows), tqdm(rows, total=len(tasks), unit=" kernels", disable=None, leave=False) as progress:
        for row in progress:
            if report is not sys.stdout:
                print(line_of(row, form), end="", file=report, flush=True)
            if report is sys.stdout or options.json:
                progress.write(line_of(row, form if report is sys.stdout else "jsonl"), end="")
                sys.stdout.flush()
            elif row["status"] not in _FINISHED:
                progress.write(f"{row['file']}: {row['status']}: {row['message']}", file=sys.stderr)
            tally[row["status"]] += 1


def run(options: argparse.Namespace) -> int:
    path, form = _report_of(options)
    if not options.paths and not options.list:
        raise UsageError("name some files or folders, or give --list")
    if path is None and options.resume:
        raise UsageError("--resume reads the last report: give -o or --report")
    if path is None and options.json and form != "jsonl":
        raise UsageError("--json and a CSV report cannot share standard output: give --report")
    tasks = plan(options, path)
    if path and not is_stream(path):
        protect_other_files(path)
    finished = _finished_rows(tasks, read_rows(path, form), options) if path and options.resume else {}
    tally = Counter({"skipped": len(finished)})
    try:
        with _open_report(path, form, list(finished.values())) as report:
            _perform([task for task in tasks if task not in finished], report, form, options, tally)
    except KeyboardInterrupt:
        note(f"stopped after {tally.total()} of {len(tasks)} kernels" + ("; --resume continues" if path else ""))
        raise
    counts = ", ".join(f"{count} {status}" for status, count in tally.items() if count)
    note(counts + (f"; the report is {path}" if path else ""))
    return 1 if tally["error"] or tally["wrong"] else 0
