"""`cce-core batch`"""

import csv
import json
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

import cce_core as cce
from cce_core.cli.kernels import EXAMPLES
from tests.command import KERNEL, LOWERED, PLAIN, ROOT, STATIC, TEXT, WRONG, saved


@pytest.fixture
def folder(command):
    saved("in/a/k.ir", TEXT)
    saved("in/b/k.ir", "for (")
    saved("in/c/k.ir", TEXT)
    saved("in/notes.txt", "no kernel")
    return "in"


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def test_a_folder_is_mirrored_and_a_bad_kernel_costs_no_other(command, folder):
    assert "2 verified, 1 error" in command("batch", folder, "-o", "out", "--check", "-j", "2", status=1).err
    assert files_under("out") == ["a/k.ir", "c/k.ir", "report.jsonl"]
    assert Path("out/c/k.ir").read_text() == LOWERED
    first, second, third = rows_of(Path("out/report.jsonl").read_text())
    assert (first["file"], first["cycles"]) == ("in/a/k.ir", cce.estimate(cce.lower(KERNEL)).cycles)
    assert (second["status"], second["error"], second["output"]) == ("error", "ParseError", None)
    assert third["output"] == "out/c/k.ir"


def test_files_and_lists_are_taken_once_each(command, folder):
    listed = saved("list.txt", "\ufeff# kernels\r\n\r\nin/a/k.ir \r\nabsent.ir\r\n")
    out = command("batch", "in/c/k.ir", "--list", listed, "-", stdin=b"in/c/k.ir\nin/b/k.ir", status=1).out
    assert [row["file"] for row in rows_of(out)] == ["in/c/k.ir", "in/a/k.ir", "absent.ir", "in/b/k.ir"]
    assert "no kernel found" in command("batch", folder, "--glob", "*.tir", status=1).err


def test_a_folder_that_cannot_be_listed_is_an_error(command, folder, monkeypatch):
    def scandir(path, scan=os.scandir):  # permissions would not stop root
        if os.fspath(path) == "in/b":
            raise PermissionError(13, "Permission denied", "in/b")
        return scan(path)

    monkeypatch.setattr(os, "scandir", scandir)
    rows = rows_of(command("batch", folder, status=1).out)
    assert ("in/b", "error") in [(row["file"], row["status"]) for row in rows]


def test_building_saves_the_c_and_the_launch(command, folder):
    command("batch", "in/a", "-o", "out", "--build")
    assert Path("out/k.cce").read_text() == cce.build(KERNEL).source
    assert json.loads(Path("out/k.json").read_text())["kernel"] == KERNEL.name


def test_compiling_gives_each_kernel_the_parameters_that_it_has(command):
    words = ("batch", STATIC, PLAIN, "-o", "out", "--target", "ascend910b", "--param", "rows=900", "--resume")
    assert "2 verified" in command(*words, "--compile", "--check-at", "rows=3").err
    assert (
        Path("out/rms_norm.cce").read_text()
        == cce.compile(cce.load(EXAMPLES[PLAIN]), "ascend910b", {"rows": 900}).source
    )
    assert "2 ok" in command(*words, "--compile").err
    assert "2 skipped" in command(*words, "--compile").err
    assert "2 ok" in command(*words, "--build").err


def test_a_wrong_result_is_reported_and_not_saved(command, folder, monkeypatch):
    monkeypatch.setattr(cce, "lower", lambda *_: cce.parse(WRONG))
    (row,) = rows_of(command("batch", "in/a", "-o", "out", "--check", "--json", status=1).out)
    assert row["status"] == "wrong"
    assert files_under("out") == ["report.jsonl"]


def test_inputs_are_never_overwritten_nor_results_taken_for_inputs(command, folder):
    assert "would overwrite the input" in command("batch", folder, "-o", folder, status=2).err
    assert "would overwrite the input" in command("batch", folder, "--report", "in/a/k.ir", status=2).err
    for _ in range(2):
        assert "1 ok" in command("batch", "in/a", "-o", "in/a/out").err


def test_csv_cells_stay_text(command):
    names = [saved(f"{start}1.ir", TEXT.replace("add_relu", f"{start}SUM(A1)")) for start in "=+-@"]
    command("batch", "--report", "report.csv", "--list", saved("list", "\n".join(names)))
    with open("report.csv", newline="") as report:
        cells = [(row["file"], row["kernel"]) for row in csv.DictReader(report)]
    assert cells == [(f"'{start}1.ir", f"'{start}SUM(A1)") for start in "=+-@"]


@pytest.mark.parametrize("report", ["report.jsonl", "report.csv"])
def test_a_rerun_skips_only_what_is_finished_and_unchanged(command, folder, report):
    def rerun(*words, status=0):
        return command("batch", folder, "-o", "out", "--report", report, "--resume", *words, status=status).err

    assert "2 ok, 1 error" in rerun(status=1)
    saved("in/b/k.ir", TEXT)
    assert "2 skipped, 1 ok" in rerun()
    whole = Path(report).read_bytes()
    assert "3 skipped;" in rerun()
    assert len(Path(report).read_bytes()) == len(whole)
    Path(report).write_bytes(Path(report).read_bytes()[:-9])
    assert "2 skipped, 1 ok" in rerun()
    saved("in/a/k.ir", TEXT.replace("300", "301"))
    os.remove("out/c/k.ir")
    assert "1 skipped, 2 ok" in rerun()
    assert rerun("--target", "ascend310").startswith("3 ok")


def test_ctrl_c_stops_cleanly_on_a_terminal_and_the_rerun_finishes(command, tmp_path):
    count = 600
    for index in range(count):
        saved(f"in/{index}.ir", TEXT)
    words = ["batch", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--json"]
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    # Its rows fill the pipe, so it cannot finish before the signal comes.
    with subprocess.Popen(
        [sys.executable, "-m", "cce_core", *words],
        stdout=subprocess.PIPE,
        stderr=terminal,
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while not Path("out/0.ir").exists():
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"interrupted" not in shown:
            shown += os.read(screen, 4096)
        process.communicate()
    os.close(screen)
    assert process.returncode == 130
    assert f"/{count} [".encode() in shown
    assert b"--resume continues" in shown
    results = [name for name in files_under("out") if name != "report.jsonl"]
    assert 0 < len(results) < count
    assert {Path("out", name).read_text() for name in results} == {LOWERED}
    command(*words, "--resume")
    assert len(rows_of(Path("out/report.jsonl").read_text())) == count
