import pickle
import re

import pytest

import cce_core as cce
from tests.corpus import ROOT, needs_corpus

CLEAN = """\
// kernel scale
// arg x: float16[n, 16]
// arg y: float16[(n*16)]
// param n: int32
// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2
// attr [0] [MemoryLimit_UB] = (n <= 64)
let half = (n/2)
assert((0 < n), "a \\"positive\\" size")
// attr [t] storage_scope = "local.UB"
allocate t[float16 * (n + 1) * 16]
produce t {
  // attr [{"k": [1]}] anything = at all
  // attr [0] pragma_emit_insn = "dma_copy"
  for (i, 0, (half*16)) {
    t[i] = x[((blockIdx.x*half) + i)]
  }
}
unrolled (i, 1, 3) {
  if ((i == 1)) {
    t[i] = select(!(t[i] < -65504h), exp(t[i]):float16:PI, 0.5h)
  } else if (((i % 2) != 0)) {
    t[i] = float16(floor(t[i]):int32:PI)
  } else {
    y[floordiv(i, 2)] = min(t[0], float16((uint64)18446744073709551615))
  }
}
"""


def test_clean_text_prints_as_written():
    assert str(cce.parse(CLEAN)) == CLEAN


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("} else", "}\n\n# why\nelse"),
        CLEAN.replace(" {\n", "\n{\n"),
        CLEAN.replace("else if", "elif"),
        CLEAN.replace("h)\n", "h);\n"),
        CLEAN.replace("float16[", "half[").replace("[float16", "[half"),
        "\ufeff" + CLEAN,
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "  \n"),
        CLEAN.replace("\n", "\n// kernel authors argue here\n# and here\n"),
        CLEAN.replace("{\n", "{  // why\n"),
        CLEAN.replace("+ i)]", "+ i)] if -2 if half"),
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\xa0"),
    ],
)
def test_text_as_people_save_it(saved, tmp_path):
    (tmp_path / "k.ir").write_bytes(saved.encode())
    assert str(cce.parse(saved)) == str(cce.load(tmp_path / "k.ir")) == CLEAN


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("a + b*c - 2 < 7 && !(a == b)", "((((a + (b*c)) - 2) < 7) && !(a == b))"),
        ("(uint8)200 + 87", "((uint8)200 + (uint8)87)"),
        ("(int64)-9223372036854775808", "(int64)-9223372036854775808"),
        ("3000000000", "(int64)3000000000"),
        ("1e-06f*0.1", "(1e-06f*0.1f)"),
        ("1.00000012f", "1.00000012f"),
        ("-inff", "-inff"),
        ("-(0f)", "-(0f)"),
        ("2049h", "2048h"),
    ],
)
def test_expressions(text, printed):
    assert str(cce.parse_expr(text)) == str(cce.parse_expr(printed)) == printed


def test_a_long_chain_needs_no_recursion():
    text = "(" * 100_000 + "x" + " + 1)" * 100_000
    assert str(cce.parse_expr(text)) == text


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("x[0] = (x[1] + )", 16, "expected an expression"),
        ("x[0] = (x[1] + 1h", 18, r"expected '\)'"),
        ("x[0] = (x[1] + 1f)", 14, "float16 and float32"),
        ("x[0] = y[0]*z[1]", 8, "undeclared buffer: y, z"),
        ("x[n] = 0h", 3, "n is not declared"),
        ("x[0.5f] = 0h", 3, "expected an integer"),
        ("x[0] = (uint8)256", 15, "does not fit uint8"),
        ("for (i, 0, 4) {", 15, "never closed"),
        ("}", 1, "closes nothing"),
        ("x[0] = 0h \0", 11, "end of the line"),
        ("x[0] = exp(x[0], x[1])", 8, "exp: it takes one argument"),
        ("x[0] = vmadd(x[0], x[1])", 8, "vmadd: it takes three arguments"),
        ("x[0] = sqrt(4)", 8, "sqrt: it takes floats"),
        ("x[0] = relu(x)", 8, "relu: it takes numbers"),
        ("x[0] = bitwise_not(x[0])", 8, "bitwise_not: it takes integers"),
        ("allocate t[real * 4]", 12, "expected a type"),
    ],
)
def test_errors_give_place_and_cause(line, column, cause):
    with pytest.raises(cce.ParseError, match=cause) as caught:
        cce.parse(f"// arg x: float16[4]\n\n{line}\n", file="bad.ir")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line, error.column, error.text) == ("bad.ir", 3, column, line)
    assert str(error).startswith(f"bad.ir:3:{column}: ") and line in str(error)


@pytest.mark.parametrize("text", ["min(1, " * 5000 + "0" + ")" * 5000, "!" * 5000 + "(a < b)"])
def test_deep_nesting_is_refused(text):
    with pytest.raises(cce.Error, match="deep"):
        cce.parse_expr(text)


def line_heads(text):
    """How each line starts. AKG prints some scopes far from their allocation, so those are left out."""
    return [re.match(r"\s*(\w+|.)", line)[1] for line in text.splitlines() if "storage_scope" not in line]


@needs_corpus
def test_the_corpus_survives_print_and_parse():
    paths = sorted([*ROOT.glob("kernels/*/*.ir"), *ROOT.glob("traps/*.ir")])
    assert paths
    for path in paths:
        text = str(cce.load(path))
        assert str(cce.parse(text)) == text, path
        assert line_heads(text) == line_heads(path.read_text()), path


DUMP = """\
allocate t[float16 * 16]
for (i, 0, n) {
  t[i] = vadds((x[i] + 1h), 2h):float16:PI
  if (mask[i]) {
    y[((i*m) + 1)] = exp(x[i]):float16:PI
  }
}
"""
DUMP_ARGS = ["x: float16[n]", "n: int32", "mask: bool[16]", "y: float16[4, 16]", "m:int32"]


def test_a_dump_with_no_header_takes_its_arguments_beside_it(tmp_path):
    (tmp_path / "dump.ir").write_text(DUMP)
    kernel = cce.load(tmp_path / "dump.ir", args=DUMP_ARGS)
    assert [symbol.name for symbol in kernel.args + kernel.params] == ["x", "mask", "y", "n", "m"]
    assert [statement.line for statement in kernel.body] == [1, 2]
    assert cce.parse(str(kernel)) == kernel


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "<text>:2:12: undeclared buffer: x, mask, y; n, m are not declared"),
        (DUMP_ARGS[:3], "<text>:5:5: undeclared buffer: y; m is not declared"),
        (["x: float16[k]"], "<args>:1:12: k is not declared"),
        (["x float16[4]"], "expected one declaration"),
        (["n: int32\nm: int32"], "expected one declaration"),
        (["n: int32", "n: int64"], "n is declared twice"),
        ([4], "expected text"),
    ],
)
def test_missing_and_faulty_arguments_are_named(args, message):
    with pytest.raises(cce.Error, match=message):
        cce.parse(DUMP, args=args)


def test_a_stored_value_of_another_type_is_cast():
    assert str(cce.parse("y[0] = n", args=["y: float16[1]", "n: int32"]).body) == "y[0] = float16(n)\n"


@pytest.mark.parametrize("text", ["", " \n", "// only a comment"])
def test_text_with_no_kernel_is_refused(text):
    with pytest.raises(cce.ParseError, match="no kernel here"):
        cce.parse(text)
