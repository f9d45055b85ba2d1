"""The commands that work on one or two kernels."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce
from cce_core.cli import COMMANDS
from cce_core.cli.kernels import EXAMPLES
from tests.command import DYNAMIC, KERNEL, LOWERED, PLAIN, ROOT, STATIC, TEXT, WRONG, saved


def test_version_and_help(command):
    assert command("--version").out == f"cce-core {cce.__version__}\n"
    for name in COMMANDS:
        assert command(name, "--help").out.startswith(f"usage: cce-core {name}")


def test_demo_compiles_checks_and_prices_an_rms_norm(command):
    out = command("demo").out
    assert all(each in out for each in ("bfloat16[rows, 5120]", "48 of 48 work", "modelled time", "values agree"))
    assert "__aicore__" in command(*out.partition("CCE C: cce-core ")[2].splitlines()[0].split()).out
    report = json.loads(command("demo", "--json").out)
    assert report["ok"]
    assert report["roofline_ratio"] < 1.6


def test_lower_reads_and_writes_files_and_streams(command):
    assert command("lower", saved("k.ir", TEXT)).out == LOWERED
    assert command("lower", "-", stdin=("\ufeff" + TEXT.replace("\n", "\r\n")).encode()).out == LOWERED
    assert command("lower", STATIC, "-o", "out.ir").out == ""
    assert Path("out.ir").read_text() == LOWERED
    assert sorted(os.listdir()) == ["k.ir", "out.ir"]


def test_output_goes_through_a_link_and_into_a_pipe(command):
    os.symlink(saved("real.ir", ""), "link.ir")
    os.chmod("real.ir", 0o600)
    command("lower", STATIC, "-o", "link.ir")
    assert os.stat("real.ir").st_mode & 0o777 == 0o600
    assert Path("real.ir").read_text() == LOWERED
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        command("lower", STATIC, "-o", "pipe")
        assert pipe.read() == LOWERED


def test_output_to_an_open_descriptor_is_appended(command):
    with open(saved("log", "before\n"), "a") as log:
        command("lower", STATIC, "-o", f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text() == "before\n" + LOWERED


def test_a_dump_with_no_header_takes_its_arguments_from_options(command):
    dump = saved("dump.ir", TEXT.split("\n", 3)[3])
    assert "x, y" in command("lower", dump, status=1).err
    out = command("lower", dump, "--arg", "x: float16[300]", "--arg", "y: float16[300]", "--check").out
    assert out.partition("\n")[2] == LOWERED.partition("\n")[2]


def test_lower_checks_traces_and_reports(command):
    printed = command("lower", STATIC, "--check", "--trace", "--json")
    report = json.loads(printed.out)
    assert (report["ir"], report["cycles"]) == (LOWERED, cce.estimate(cce.lower(KERNEL)).cycles)
    assert report["check"]["ok"]
    assert printed.err.count("// after ") == len(cce.default_passes())
    assert json.loads(command("lower", DYNAMIC, "--json").out)["cycles"] is None


def test_a_result_that_fails_its_check_is_not_written(command, monkeypatch):
    monkeypatch.setattr(cce, "lower", lambda *_, **__: cce.parse(WRONG))
    assert "FAILED: y[" in command("lower", STATIC, "--check", "-o", "out.ir", status=1).err
    assert os.listdir() == []


def test_verify(command):
    assert command("verify", DYNAMIC, "--param", "n=77", "--cores", "2").out.startswith("ok")
    assert command("verify", STATIC, "--build", saved("right.ir", LOWERED)).out.startswith("ok")
    report = json.loads(command("verify", STATIC, "-", "--json", stdin=WRONG.encode(), status=1).out)
    assert (report["ok"], report["buffer"]) == (False, "y")
    assert report["expected"] != report["actual"]


def test_explain(command):
    explanation = cce.lower(KERNEL).explain()
    assert command("explain", STATIC).out.startswith(f"{explanation}\ntotal: ")
    statements = json.loads(command("explain", STATIC, "--json").out)["statements"]
    assert [each["pattern"] for each in statements] == [each.pattern for each in explanation]


def test_build_gives_each_form(command):
    built = cce.build(cce.load(EXAMPLES[DYNAMIC]), "ascend910b", cores=4, double_buffer=True)
    words = ("build", DYNAMIC, "--target", "ascend910b", "--cores", "4", "--double-buffer", "--param", "n=200")
    assert command(*words, "--check").out == built.source
    assert command(*words, "--emit", "ir").out == str(built)
    assert command(*words, "--emit", "launch").out == built.launch_json + "\n"
    assert json.loads(command(*words, "--emit", "timeline").out) == cce.timeline(built, {"n": 200})
    assert json.loads(command(*words, "--json").out)["source"] == built.source


def test_build_explains_with_or_without_a_price(command):
    assert "modelled time on ascend910, n=9" in command("build", DYNAMIC, "--emit", "explain", "--param", "n=9").out
    assert "no modelled time" in command("build", DYNAMIC, "--emit", "explain").out
    assert json.loads(command("build", DYNAMIC, "--json").out)["cycles"] is None


def test_compile_gives_each_form(command):
    built = cce.compile(cce.load(EXAMPLES[PLAIN]), "ascend910b", {"rows": 3})
    words = ("compile", PLAIN, "--target", "ascend910b", "--param", "rows=3")
    assert command(*words, "--check").out == built.source
    assert command(*words, "--emit", "ir").out == str(built)
    assert command(*words, "--emit", "launch").out == built.launch_json + "\n"
    assert command(*words, "--emit", "explain").out == f"{built.explain()}\n"
    assert json.loads(command(*words, "--emit", "timeline").out) == cce.timeline(built, {"rows": 3})
    report, explanation = json.loads(command(*words, "--json", "--emit", "explain").out), built.explain()
    assert (report["source"], report["microseconds"]) == (built.source, explanation.estimate.microseconds)
    assert report["schedules"][0]["tiles"] == explanation.schedules[0].tiles
    assert len(report["statements"]) == len(explanation)


def test_compile_checks_at_other_values_than_it_is_tuned_for(command):
    words = ("compile", PLAIN, "--target", "ascend910b")
    assert "--param rows=" in command(*words, "--check", status=1).err
    assert json.loads(command(*words, "--json").out)["params"]["rows"] > 1000
    report = json.loads(command(*words, "--param", "rows=1000000", "--check-at", "rows=2", "--json").out)
    assert (report["params"], report["check"]["ok"]) == ({"rows": 1000000}, True)


def test_verify_can_compile_first(command):
    assert command("verify", PLAIN, "--compile", "--target", "ascend910b4", "--param", "rows=2").out.startswith("ok")


@pytest.mark.parametrize(
    "words",
    [
        ["x.npy"],
        ["x.npy", "--compile", "--target", "ascend310"],
        ["--lower", "x=other.npy"],
        ["all.npz", "--build"],
        ["x=all.npz"],
    ],
)
def test_run(command, words):
    x = np.linspace(-2, 2, 300).astype(np.float16)
    np.save("x.npy", x)
    np.save("other.npy", x)
    np.savez("all.npz", x=x, y=x)
    expected = np.maximum(x + np.float16(0.5), 0)
    command("run", STATIC, *words, "-o", "out.npz")
    with np.load("out.npz") as results:
        assert np.array_equal(results["y"], expected)
    assert json.loads(command("run", STATIC, *words, "--json").out)["outputs"] == {"y": expected.tolist()}
    assert command("run", STATIC, *words).out.startswith("y: float16[300]\n")


def test_run_names_what_is_wrong_with_an_array(command):
    np.save("x.npy", np.zeros(7))
    np.save("objects.npy", np.array([None]))
    assert "shape (300,), not (7,)" in command("run", STATIC, "x.npy", status=1).err
    assert "input x" in command("run", STATIC, status=1).err
    assert "two arrays" in command("run", STATIC, "x.npy", "x=x.npy", status=2).err
    assert "objects.npy is damaged, or is not" in command("run", STATIC, "x=objects.npy", status=1).err
    os.rename("x.npy", "data.npy")
    assert "data.npy: the kernel has no argument 'data'" in command("run", STATIC, "data.npy", status=1).err


def test_run_names_a_damaged_file(command):
    np.save("x.npy", np.zeros(300))
    whole = Path("x.npy").read_bytes()
    with zipfile.ZipFile("notes.npz", "w") as archive:
        archive.writestr("x", "no array")
    for content in (b"", b"1, 2, 3", whole[:200], whole.replace(b"), }", b",  ("), Path("notes.npz").read_bytes()):
        Path("x.npy").write_bytes(content)
        assert "x.npy is damaged" in command("run", STATIC, "x.npy", status=1).err


def test_run_takes_any_order_of_bytes_and_elements(command):
    x = np.arange(500).reshape(5, 100)
    np.save("x.npy", np.asfortranarray(x, ">f4"))
    out = command("run", DYNAMIC, "x.npy", "--param", "n=5", "--json").out
    assert json.loads(out)["outputs"] == {"sums": x.sum(1).tolist()}


@pytest.mark.parametrize(
    "words",
    [
        *([name, "k.ir", "-o", "./k.ir"] for name in ("lower", "verify", "explain", "build", "run", "tune")),
        ["compare", STATIC, "k.ir", "-o", "link"],
        ["run", STATIC, "x=k.ir", "-o", "k.ir"],
        ["batch", "--list", "k.ir", "--report", "link"],
    ],
)
def test_no_input_is_overwritten(command, words):
    os.symlink(saved("k.ir", TEXT), "link")
    assert "would overwrite the input k.ir" in command(*words, status=2).err
    assert Path("k.ir").read_text() == TEXT


def test_a_loop_of_links_is_named(command):
    os.symlink("loop", "loop")
    for words in (["lower", STATIC, "-o", "loop"], ["batch", "loop", "-o", "out"]):
        assert "loop: Too many levels" in command(*words, status=1).err


def test_json_has_no_bare_nan(command):
    np.save("x.npy", np.full((1, 100), np.nan))
    out = command("run", DYNAMIC, "x.npy", "--param", "n=1", "--json").out
    assert json.loads(out)["outputs"] == {"sums": ["nan"]}


def test_compare(command):
    built = cce.build(KERNEL)
    right, wrong = saved("right.ir", LOWERED), saved("wrong.ir", WRONG)
    report = json.loads(command("compare", right, saved("built.ir", str(built)), "--json").out)
    assert report["ok"]
    assert report["B"]["cycles"].items() >= cce.estimate(built).by_class.items()
    out = command("compare", wrong, right, "--kernel", STATIC, status=1).out
    assert "A against the kernel: FAILED" in out
    assert "B against the kernel: ok" in out
    illegal = saved("illegal.ir", LOWERED.replace("a, 0, ", "a, 1, "))
    for pair in ((illegal, right), (right, illegal)):
        assert "at illegal.ir" in command("compare", *pair, status=1).out


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        (["lower", "absent.ir"], b"", "absent.ir: No such file"),
        (["lower", "."], b"", "Is a directory"),
        (["lower", "-"], b"for (i, 0 {", "<stdin>:1:11"),
        (["lower", "-"], b"\xff\xfe", "not UTF-8"),
        (["lower", "-"], TEXT.replace("relu(", "mystery(").encode(), "mystery"),
        (["lower", STATIC, "-o", "no/folder.ir"], b"", "there is no folder no"),
        (["lower", STATIC, "-o", "new/"], b"", "not a folder"),
        (["run", STATIC, "x=absent.npy"], b"", "absent.npy: No such file"),
        (["verify", DYNAMIC], b"", "--param n="),
        (["compile", PLAIN, "--target", "ascend910"], b"", "bfloat16"),
        (["compile", PLAIN, "--target", "ascend910b", "--param", "rows=1.5"], b"", "cannot be 1.5"),
        (["build", "-"], TEXT.replace("300", "300000").encode(), "bytes of UB"),
    ],
)
def test_a_refusal_exits_with_1_and_names_its_cause(command, words, stdin, cause):
    printed = command(*words, stdin=stdin, status=1)
    assert cause in printed.err
    assert printed.out == ""


def test_a_refusal_is_reported_in_json_too(command):
    assert json.loads(command("lower", "-", "--json", stdin=b"}", status=1).out)["error"] == "ParseError"
    assert "absent.npy" in json.loads(command("run", STATIC, "absent.npy", "--json", status=1).out)["message"]


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["melt"],
        ["lower"],
        ["lower", "example:absent"],
        ["lower", STATIC, "--target", "ascend9"],
        ["lower", DYNAMIC, "--param", "n"],
        ["lower", DYNAMIC, "--param", "m=3"],
        ["build", STATIC, "--cores", "0"],
        ["compile", STATIC],
        ["compile", DYNAMIC, "--target", "ascend910", "--check-at", "m=3"],
        ["verify", STATIC, "--compile"],
        ["batch", STATIC, "--compile", "--target", "ascend910", "--cores", "2"],
        ["verify", "-", "-"],
        ["lower", ""],
        ["run", STATIC, "x="],
        ["batch"],
        ["batch", STATIC, "--resume"],
    ],
)
def test_wrong_usage_exits_with_2(command, words):
    assert "usage: cce-core" in command(*words, status=2).err


@pytest.mark.parametrize("words", [["demo"], ["batch", STATIC]])
def test_a_closed_pipe_ends_the_command_quietly(words):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "cce_core", *words], stdout=writing, stderr=subprocess.PIPE, cwd=ROOT)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
