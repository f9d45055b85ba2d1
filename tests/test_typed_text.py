"""Text as people type it is read as they mean it, or refused with the cause and the place."""

import numpy as np
import pytest

import cce_core as cce

ARGS = ["a: int[8]", "b: int32_t[2, 4]", "x: half[8]", "f: float[8]", "t: bool[8]", "n: int"]


def typed(line):
    return cce.parse(f"for (i, 0, 8) {{\n{line}\n}}", args=ARGS)


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        *((f"a[i] {op}= n + 1", f"a[i] = a[i] {op} (n + 1)") for op in ("+", "-", "*", "/", "%", "&", "|", "^", "<<")),
        ("a[i] >>= 1", "a[i] = shift_right(a[i], 1):int32:PI"),
        ("a[i] //= 2", "a[i] = floordiv(a[i], 2)"),
        ("b[1][i // 2] += (a[i] // 2*3)", "b[1, floordiv(i, 2)] = b[1, floordiv(i, 2)] + floordiv(a[i], 2)*3"),
        ("x[i] = abs(x[i]) + .5 + -.25h", "x[i] = fabs(x[i]) + 0.5h + -0.25h"),
        ("x[i] = half(f[i])*half(2)*float16(0.5)", "x[i] = float16(f[i])*2h*0.5h"),
        ("f[i] = float(x[i])*(1.0/4.0)", "f[i] = float32(x[i])*0.25f"),
        ("x[i] *= select(t[i], 1.0, -1)", "x[i] = x[i]*select(t[i], 1h, -1h)"),
        ("a[i] = int(f[i])", "a[i] = trunc(f[i]):int32:PI"),
        ("x[i] = max(x[i], -inf, 0)", "x[i] = max(max(x[i], -infh), 0h)"),
        ("f[i] = select(t[i], INFINITY, nan)", "f[i] = select(t[i], inff, nanf)"),
        ("t[i] = i < 2 and t[i] or False", "t[i] = ((i < 2) && t[i]) || (bool)0"),
        ("t[i] = ~t[i] & (i < 2)", "t[i] = !t[i] && (i < 2)"),
        ("t[i] = a[i] & 0xf == 0", "t[i] = (bitwise_and(a[i], 15):int32:PI == 0)"),
        ("if t[i] { a[i] = 1; f[i] = 2 } else { 0 }", "if (t[i]) {\na[i] = 1\nf[i] = 2f\n} else {\n0\n}"),
        ("assert(n > 0)", 'assert(n > 0, "")'),
    ],
)
def test_plain_spellings(line, meaning):
    assert str(typed(line)) == str(typed(meaning))


@pytest.mark.parametrize(
    "value",
    ["abs(a[i])", "a[i] >> 1 & 0x0F", "a[i] | 3 ^ a[i] & 6", "1 + ~a[i] << 2", "(a[i] // 3 * 5)", "(-a[i] // -2)"],
)
def test_integer_operators_mean_what_they_do_in_python(value):
    a = np.array([-100, -7, -1, 0, 1, 5, 77, 1000], "int32")
    result = cce.simulate(cce.build(typed(f"a[i] = {value}")), {"a": a}, {"n": 0})["a"]
    np.testing.assert_array_equal(result, eval(value, {"a": a, "i": ...}))


@pytest.mark.parametrize(
    "comment",
    [
        "// copy",
        "// 2 elements",
        "// a",
        "// z[i]",
        "// (see above",
        "// -inf",
        "//",
        "/// 2",
        "# 2",
        "; // 2",
        "// 1/",
    ],
)
def test_comments_stay_comments(comment):
    assert typed(f"a[i] = n {comment}\na[i] = 2") == typed("a[i] = n\na[i] = 2")


def test_declared_names_and_a_users_operations_keep_their_meaning():
    text = """\
// kernel names
// arg else: float32[1]
// param inf: float32
// param true: int32
module m {
  function half(k: int32) {
    else[k] = abs(inf):float32:PI
  }
}
if ((true < 1)) {
  half(true)
}
else[0] = float32((float64)0.5)
"""
    kernel = cce.parse(text)
    assert str(kernel) == text
    assert cce.parse_expr("inf") == cce.var("inf")


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("a[i] = a[i] // 2", 13, "a division or a comment"),
        ("a[i] += a[i]//n + 1  # why", 13, "a division or a comment"),
        ("let k = i // (n - 1)", 11, "a division or a comment"),
        ("f[i] = f[i] // 0.5;", 13, "a division or a comment"),
        ("a[i] == n", 1, "written with one ="),
        ("a[i] != n", 1, "no effect"),
        ("- f[i]", 1, "no effect"),
        ("-1", 1, "no effect"),
        ("exp(f[i])", 1, "no effect"),
        ("a[i]", 1, "no effect"),
        ("primitive(add, [n, n])", 1, "no effect"),
        ("a[i] = n if i < 4", 10, "cannot follow a value"),
        ("a[i] = n if (i < 4)", 10, "cannot follow a value"),
        ("t[i] = 0 <= a[i] < 1", 18, "do not chain"),
        ("t[i] = i == n == 1", 16, "do not chain"),
        ("f[i] += x[i]", 1, "float32 and float16"),
        ("f[i] = f[i] & 1", 13, "expected an integer"),
        ("a[i] = 0x10000000000000000", 8, "does not fit"),
        ("a[i] = t[i] ? 1 : 0", 13, "select"),
        ("f[i] = f[i]**2", 13, "as a product"),
        ("for j in range(4):", 5, "start, extent"),
    ],
)
def test_what_could_be_misread_is_refused(line, column, cause):
    with pytest.raises(cce.ParseError, match=cause) as caught:
        typed(line)
    assert (caught.value.line, caught.value.column) == (2, column)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_however_they_end(end):
    text = "if (n > 0)\n{\na[0] = 1\n}\n\nelse\n{\na[0] = 2; a[1] = 3\n}\nif (n > 1) { 0 }\n\na[2] = 4"
    branch, _, last = cce.parse(text.replace("\n", end), args=ARGS).body
    assert [each.line for each in (branch, *branch.then, *branch.otherwise, last)] == [1, 3, 8, 8, 12]
