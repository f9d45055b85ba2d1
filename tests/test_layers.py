"""Imports point one way, between modules and between packages."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
IMPORT = re.compile(r"^\s*(?:from|c?import) (cce_core[\w.]*)", re.MULTILINE)


def package_of(module):
    parts = module.split(".")
    return ".".join(parts[: 3 if "_ext" in parts else 2])


def imports(unit_of):
    graph = defaultdict(set)
    for path in ROOT.glob("cce_core/**/*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            unit = unit_of(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
            graph[unit] |= set(map(unit_of, IMPORT.findall(path.read_text("utf-8")))) - {unit}
    return graph


@pytest.mark.parametrize("unit_of", [str, package_of])
def test_imports_make_no_cycle(unit_of):
    order = list(TopologicalSorter(imports(unit_of)).static_order())
    assert order.index("cce_core.errors") < order.index("cce_core")


def test_the_checker_uses_none_of_the_compiler():
    below = {"cce_core._ext.ir", "cce_core._ext.machine", "cce_core._ext.guard", "cce_core.errors", "cce_core.threads"}
    assert imports(package_of)["cce_core._ext.check"] == below
