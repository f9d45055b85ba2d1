"""What verify accepts and what it catches."""

import numpy as np
import pytest

import cce_core as cce
from tests import mutations
from tests.corpus import each_row, kernel_path
from tests.shorthand import kernel, nest, staged

DENSE = "2, 1, 1, 1, 8, 8, 8"


def each(statement, **types):
    return nest(f"for (i, 0, 256) {{{statement}; }}", **types)


def test_a_failure_names_buffer_index_and_values():
    inputs = {"x": np.full(256, 3), "y": np.ones(256), "z": np.zeros(256)}
    verdict = cce.verify(each("z[i] = x[i] - y[i]"), staged(f"lanes(127); vsub(c@0, a@0, b@0, {DENSE})"), inputs=inputs)
    assert (verdict.ok, verdict.buffer, verdict.index, verdict.expected, verdict.actual) == (False, "z", 127, 2, 0)
    assert str(verdict) == "z[127] is 0.0, not 2.0 (2 of 256 differ)"


@pytest.mark.parametrize("kind", mutations.KINDS)
def test_mutations_are_caught(kind):
    reference, text = each("z[i] = x[i] - y[i]"), str(staged(f"lanes(128); vsub(c@0, a@0, b@0, {DENSE})"))
    assert cce.verify(reference, cce.parse(text)).ok
    (mutant,) = mutations.mutants(text, kind)
    assert not cce.verify(reference, cce.parse(mutations.apply(text, mutant))).ok


@pytest.mark.parametrize(("lanes", "ok"), [(128, True), (127, False)])
def test_a_sum_may_be_reordered_but_not_lose_a_lane(lanes, ok):
    reference = nest("z[0] = 0h; for (i, 0, 16384) {z[0] = z[0] + x[i]; }", size=16384)
    moves = "vor(a:uint16@0, b:uint16@0, b:uint16@0, 1, 1, 1, 1, 8, 8, 8); vtranspose(b@0, a@0); vtranspose(a@0, b@0)"
    body = f"vcadd(b@0, a@0, 128, 1, 1, 8); {moves}; lanes({lanes}); vcadd(b@0, a@0, 1, 1, 1, 8)"
    body += "; allocate r.REG[uint16 * 1]; reg_mov(reg(r.REG[0]), b@0):uint16:EX; reg_mov(c@0, reg(r.REG[0])):uint16:EX"
    assert cce.verify(reference, staged(body, size=16384)).ok == ok


@pytest.mark.parametrize(
    ("start", "step"),
    [("1f", "r[0]*float32(x[i])"), ("0f", "r[0] + float32(x[i]*x[i]*99h)")],
    ids=["a product that would vanish", "a sum that would saturate"],
)
def test_inputs_keep_a_reduction_in_range(start, step):
    def reduction(count):
        loop = f"for (i, 0, {count}) {{r[0] = {step}; }}"
        return nest(f"allocate r[float32 * 1]; r[0] = {start}; {loop}; z[0] = float16(r[0])", 1024)

    assert not cce.verify(reduction(1024), reduction(1000)).ok


def test_real_rounding_is_the_second_chance():
    assert cce.verify(each("z[i] = x[i]*y[i]"), each("z[i] = float16(float32(x[i])*float32(y[i]))")).ok
    assert cce.verify(each("z[i] = x[i]/3h"), each("z[i] = x[i]*0.333333h")).ok
    assert not cce.verify(each("z[i] = x[i]/3h"), each("z[i] = x[i]*0.335h")).ok


@pytest.mark.parametrize(
    ("right", "wrong", "dtype"),
    [
        ("z[i] = select(x[i] < y[i], 1h, 0h)", "z[i] = select(x[i] <= y[i], 1h, 0h)", "float16"),
        ("z[i] = select(x[i] < 6h, x[i], 0h)", "z[i] = select(x[i] <= 6h, x[i], 0h)", "float16"),
        ("z[i] = log(x[i] - 1h)", "z[i] = log(x[i] - 1.1h)", "float16"),
        ("z[i] = x[floormod(y[i], 1000)]", "z[i] = x[0]", "int32"),
        ("z[i] = x[i]/y[i]", "z[i] = floordiv(y[i], x[i])", "int32"),
        ("z[i] = x[i]", "z[i] = int32(float32(x[i]))", "int32"),
        ("z[i/2] = x[i]", "z[i/2] = x[i]; z[255] = 0h", "float16"),
        ("z[i] = x[i]", "z[i] = x[i]; y[0] = 0h", "float16"),
        ("z[i] = x[i]", "allocate u[float16 * 1]; z[i] = x[i] + u[0]", "float16"),
    ],
)
def test_inputs_are_found_that_tell_kernels_apart(right, wrong, dtype):
    assert cce.verify(each(right, dtype=dtype), each(right, dtype=dtype)).ok
    assert not cce.verify(each(right, dtype=dtype), each(wrong, dtype=dtype)).ok


@pytest.mark.parametrize("statement", ["z[i] = sqrt(0h - 1h - fabs(x[i]))", "allocate u[float16 * 1]; z[i] = u[0]"])
def test_a_reference_that_says_nothing_is_refused(statement):
    with pytest.raises(cce.Error, match="nothing to verify"):
        cce.verify(each(statement), each(statement))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("z[0] = a[0]", "scalar store to GM"),
        ("c[0] = exp(a[0])", "no scalar form"),
        ("vabs(c@1, a@0, 1, 1, 1, 8, 8)", "misaligned"),
    ],
)
def test_an_illegal_program_is_a_verdict(body, message):
    verdict = cce.verify(each("z[i] = z[i]"), staged(body))
    assert not verdict.ok and message in verdict.message and isinstance(verdict.error, cce.SimulationError)


def test_arguments_must_match():
    assert "differ in their arguments" in cce.verify(nest("z[0] = x[0]"), nest("z[0] = x[0]", size=16)).message


def test_a_broken_assumption_is_the_callers_fault():
    program = kernel("z: int32[1]", 'assert(n < 5, "small"); z[0] = n', params="n")
    with pytest.raises(cce.SimulationError, match="does not hold"):
        cce.verify(program, program, {"n": 5})


def is_quick(row):
    return row["runnable"] and all(cycles and cycles < 30_000 for cycles in row["akg_cycles"])


@each_row(is_quick)
def test_akg_is_judged_as_the_manifest_says(row):
    reference, candidate = (cce.load(kernel_path(row, stage)) for stage in ("tagged", "akg"))
    assert [cce.verify(reference, candidate, params).ok for params in row["bindings"]] == row["akg_ok"]
    if not any(word in row["name"] for word in ("scatter", "one_hot", "sparse", "segment")):  # these vary with data
        assert [cce.estimate(candidate, params).cycles for params in row["bindings"]] == row["akg_cycles"]


def test_indices_are_not_drawn_into_an_allocations_padding():
    def scatter(index):
        header = "// arg at: int32[32]\n// arg y: float16[10]\nallocate t[float16 * 10]\n"
        nests = [(10, "t[i] = 0h"), (32, f"t[{index}] = float16(i)"), (10, "y[i] = t[i]")]
        return cce.parse(header + "".join(f"for (i, 0, {extent}) {{\n{body}\n}}\n" for extent, body in nests))

    assert cce.verify(scatter("at[i]"), scatter("at[i] % 10")).ok
