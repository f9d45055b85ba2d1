"""The code in the manual runs, and so do the example scripts."""

import re
import runpy
import shlex
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text("utf-8")
]
TESTS = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/test_*.py"))
SCRIPTS = [script for script in sorted(ROOT.glob("examples/*.py")) if script.name not in TESTS]


@pytest.fixture(autouse=True)
def from_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_blocks_of_a_page_run_in_order(page, monkeypatch):
    module = types.ModuleType("page")  # a real one, which dataclasses and pickle can look up
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text = page.read_text("utf-8")
    if "import tvm" in text:
        pytest.importorskip("tvm")
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "a block is indented or not closed, and would not be run"
    for block in blocks:
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback names the page's own line
        exec(compile(lines_above + block[1], str(page), "exec"), vars(module))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_an_example_that_no_other_test_names_runs(script, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script)])
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        assert not stop.code


def test_the_shell_blocks_of_the_command_line_page_run_in_order(command):
    text = (ROOT / "docs/command-line.md").read_text("utf-8")
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)).splitlines()
    assert lines
    for program, *words in map(shlex.split, lines):
        if program == "python":
            exec(words[1], {})
        else:
            command(*words)
