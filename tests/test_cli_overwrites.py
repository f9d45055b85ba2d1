"""No command replaces a user's source, and `--resume` trusts only the outputs that its report describes."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce
from tests.command import KERNEL, LOWERED, TEXT, saved

SOURCES = {
    "typed": TEXT,
    "printed": str(KERNEL),
    "lowered and edited": LOWERED + "// tuned by hand\n",
    "with no header": "for (i, 0, 8) {\n  y[i] = x[i]\n}\n",
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "words",
    [
        "batch --report a.ir b.ir",
        "batch --resume --report a.ir b.ir",
        "batch -o . in/a.ir --report -",
        "compare -o a.ir b.ir b.ir",
        "demo -o a.ir",
        "lower - -o a.ir",
        *(f"{name} -o a.ir b.ir" for name in ("lower", "verify", "explain", "build", "run", "tune")),
    ],
)
def test_a_kernel_that_is_no_input_is_not_overwritten(command, words, source):
    for name in ("b.ir", "in/a.ir"):
        saved(name, TEXT)
    saved("a.ir", SOURCES[source])
    printed = command(*words.split(), status=1, stdin=TEXT.encode())
    assert "would overwrite" in printed.err + printed.out
    assert Path("a.ir").read_text() == SOURCES[source]


def test_an_array_is_not_overwritten(command):
    np.save("y.npy", np.arange(3))
    assert "would overwrite an array" in command("run", saved("k.ir", TEXT), "-o", "y.npy", status=1).err
    assert np.load("y.npy").tolist() == [0, 1, 2]


def test_two_results_do_not_share_a_file(command):
    pytest.importorskip("matplotlib")
    words = ["tune", "example:softmax", "-o", "map.svg", "--heat-map", "./map.svg"]
    assert "would overwrite the heat map" in command(*words, status=2).err


def test_results_are_replaced(command):
    saved("k.ir", TEXT)
    for words in ("lower", "build --emit ir", "build", "lower --json", "lower", "explain", "lower"):
        command(*words.split(), "k.ir", "-o", "out.ir")
    assert Path("out.ir").read_text() == LOWERED
    for form in ("csv", "jsonl", "csv"):
        assert "1 ok" in command("batch", "k.ir", "--report", "rows.txt", "--format", form).err


@pytest.mark.parametrize("spoil", ["another run", "k.cce", "k.json"])
def test_resume_redoes_an_output_that_has_changed(command, spoil):
    words = ["batch", saved("k.ir", TEXT), "-o", "out", "--build"]
    command(*words, "--report", "first.csv")
    assert "1 skipped" in command(*words, "--report", "first.csv", "--resume").err
    if spoil == "another run":
        command(*words, "--target", "ascend910b")
    else:
        saved(f"out/{spoil}", "")
    assert command(*words, "--report", "first.csv", "--resume").err.startswith("1 ok")
    built = cce.build(KERNEL)
    assert (Path("out/k.cce").read_text(), json.loads(Path("out/k.json").read_text())) == (built.source, built.launch)


def test_resume_opens_a_report_whose_digests_leave_out_the_outputs(command):
    source, output = Path(saved("k.ir", TEXT)), Path(saved("out/k.ir", LOWERED.replace("0.5h", "2h")))
    settings = [cce.__version__, source, (output,), "ascend910", [], [], False, None, False, False, 0]
    digest = hashlib.sha256(ascii(settings).encode() + source.read_bytes()).hexdigest()[:32]
    saved("out/report.jsonl", json.dumps({"file": "k.ir", "status": "ok", "output": str(output), "digest": digest}))
    assert command("batch", "k.ir", "-o", "out", "--resume").err.startswith("1 ok")
    assert output.read_text() == LOWERED
