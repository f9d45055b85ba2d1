"""Uses point one way: between modules, between packages, and between the files that make up one compiled stage."""

import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "cce_core" / "_ext"
STAGES = sorted(CORE.glob("*.pyx"))
IMPORT = re.compile(r"^\s*(?:from|c?import) (cce_core[\w.]*)", re.MULTILINE)
DEFINITION = re.compile(r"^cp?def (?:(?:struct|cppclass|class|union|enum) (\w+)|[^=(\n]*?(\w+)\()", re.MULTILINE)
USE = re.compile(r"(?<![.\w])(?:([a-z_]\w*)\(|([A-Z][a-z]\w*))")
PROSE = re.compile(r'""".*?"""|"[^"\n]*"|#[^\n]*', re.DOTALL)


def package_of(module):
    parts = module.split(".")
    return ".".join(parts[: 3 if "_ext" in parts else 2])


def imports(unit_of):
    graph = defaultdict(set)
    for path in ROOT.glob("cce_core/**/*"):
        if path.suffix in (".py", ".pyx", ".pxd", ".pxi"):
            unit = unit_of(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
            graph[unit] |= set(map(unit_of, IMPORT.findall(path.read_text("utf-8")))) - {unit}
    return graph


def included(stage):
    return [CORE / name for name in re.findall(r'^include "(.*)"', stage.read_text("utf-8"), re.MULTILINE)]


@pytest.mark.parametrize("unit_of", [str, package_of])
def test_imports_make_no_cycle(unit_of):
    order = list(TopologicalSorter(imports(unit_of)).static_order())
    assert order.index("cce_core.errors") < order.index("cce_core")


def test_the_checker_uses_none_of_the_compiler():
    assert imports(package_of)["cce_core._ext.check"] == {"cce_core._ext.ir", "cce_core.errors"}


@pytest.mark.parametrize("stage", STAGES, ids=lambda path: path.stem)
def test_a_file_uses_only_those_included_before_it(stage):
    code = {path.stem: PROSE.sub("", path.read_text("utf-8")) for path in included(stage)}
    later = {}
    for name in reversed(code):
        used = {call or kind for call, kind in USE.findall(code[name])}
        defined = {kind or function for kind, function in DEFINITION.findall(code[name])}
        methods = set(re.findall(r"^    (?:cp?)?def [^=(\n]*?(\w+)\(", code[name], re.MULTILINE))
        assert {each: later[each] for each in used - methods if each in later} == {}, f"in {name}"
        later |= dict.fromkeys(defined, name)


def test_every_file_is_included_and_has_a_name_of_its_own():
    headers = [path for stage in CORE.glob("*.pxd") for path in included(stage)]
    assert {*CORE.glob("*/**/*.px[di]")} == {*headers, *(path for stage in STAGES for path in included(stage))}
    sources = [path for path in ROOT.glob("cce_core/**/*") if path.suffix in (".py", ".pyx", ".pxi")]
    compiled = {path.stem for path in sources if path.suffix == ".pxi"}
    assert [
        name for name, count in Counter(path.stem for path in sources).items() if count > 1 and name in compiled
    ] == []
