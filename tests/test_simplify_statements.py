"""simplify on kernels: what loops, lets, asserts and branches say, and what then disappears."""

import pytest

import cce_core as cce
from cce_core import ir
from tests.corpus import MANIFEST, kernel_path, needs_corpus

HEADER = "// kernel k\n// arg out: int32[4096]\n// arg data: int32[4096]\n// param n: int32\n"


def lines_of(kernel):
    return [line.strip() for line in str(kernel).splitlines()[4:] if line.strip()]


def simplified(*lines, **bounds):
    return lines_of(cce.simplify(cce.parse(HEADER + "\n".join(lines)), bounds=bounds))


def proved(condition, *context):
    closers = ["}"] * sum(line.endswith("{") for line in context)
    return "out[0] = 1" in simplified(*context, f"out[0] = select({condition}, 1, 2)", *closers)


TILED = ('assert(n > 0, "empty")', "let tile = min(1000, n)", "let tiles = n/tile", "let tail = n - tiles*tile")


@pytest.mark.parametrize(
    ("condition", "context"),
    [
        ("i < n && n > 0", ["for (i, 0, n) {"]),
        ("j >= i && j < i + n", ["for (i, 0, 8) {", "for (j, i, n) {"]),
        ("i*n + j < n*n", ["for (i, 0, n) {", "for (j, 0, n) {"]),
        ("i*8 < n", ["for (i, 0, (n + 7)/8) {"]),
        ("i < 10", ["for (i, 0, n) {", "if (n <= 10) {"]),
        ("tile <= 1000 && tile <= n", TILED),
        ("0 <= tail && tail < 1000", TILED),
        ("((tile - 1)/8 + 1)*8 >= tile", TILED),
        ("floormod(n*3, 8) == 0", ["if (floormod(n, 16) == 0) {"]),
        ("first <= 5", ["let first = min(data[0], 5)"]),
    ],
)
def test_facts_prove(condition, context):
    assert proved(condition, *context)


@pytest.mark.parametrize(
    ("condition", "context"),
    [
        ("i + 1 < n", ["for (i, 0, n) {"]),
        ("data[0] > 0", ["if (data[0] > 0) {", "data[0] = 0"]),
        ("first == data[0]", ["let first = data[0]", "data[0] = 7"]),
        ("i < data[0]", ["for (i, 0, data[0]) {", "data[0] = 0"]),
        ("n < 5", ["if (n < 5 || n > 9) {"]),
    ],
)
def test_facts_do_not_overreach(condition, context):
    assert not proved(condition, *context)


def test_facts_end_with_their_scope():
    lines = ["for (i, 0, n) {", "out[i] = 0", "}", "if ((1 <= n)) {", "out[0] = 1", "}"]
    assert simplified(*lines) == lines


def test_dead_branches_and_empty_loops_go():
    assert simplified(
        "for (i, 0, 16) {",
        "if (i < 16) {",
        "out[(i*4 + 2)/4] = 1",
        "} else {",
        "out[i] = 2",
        "}",
        "}",
        '// attr [0] pragma_emit_insn = "dma_copy"',
        "for (j, 0, min(n, 0)) {",
        "out[j] = 3",
        "}",
        "for (k, 0, n) {",
        "if (k < 0) {",
        "out[k] = 4",
        "}",
        "}",
        'assert(n <= n, "always")',
    ) == ["for (i, 0, 16) {", "out[i] = 1", "}"]


def test_an_empty_side_turns_the_branch_round():
    assert simplified("if (n < 4) {", "0", "} else {", "out[max(n, 2)] = 1", "}") == [
        "if ((4 <= n)) {",
        "out[n] = 1",
        "}",
    ]


def test_lets_keep_their_names_unless_constant():
    assert simplified("let a = 2*3", "let b = n + a", "out[a] = b")[1:] == ["let b = (n + 6)", "out[6] = b"]


def test_bounds_reach_parameters_only():
    assert simplified("out[0] = n", "for (n, 0, 4) {", "out[n] = 0", "}", n=(9, 9))[0::2] == [
        "out[0] = 9",
        "out[n] = 0",
    ]


def test_a_redeclared_variable_is_not_confused_with_the_outer_one():
    i, out = cce.var("i"), ir.Buffer("out", "int32", [64])
    inner = ir.For(i, 0, 8, [ir.Store(out, cce.min(i, 3), 0)])
    assert cce.simplify(ir.For(i, 0, 2, [inner])).body.same_as(ir.Block([inner]))


@needs_corpus
@pytest.mark.parametrize("group", ["vector", "dynamic"])
def test_corpus_kernels_compute_the_same(group):
    rows = [row for row in MANIFEST if row["group"] == group and row["runnable"] and row["akg_cycles"]]
    for row in sorted(rows, key=lambda row: row["akg_cycles"][0] or 10**9)[:40:2]:
        kernel = cce.load(kernel_path(row, "tagged"))
        result = cce.simplify(kernel)
        assert cce.verify(kernel, result, params=row["bindings"][0]).ok, row["name"]
