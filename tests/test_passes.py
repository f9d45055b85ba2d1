"""The passes that rewrite loop nests: each case checks the shape of the result, and that it means the same."""

import re

import pytest

import cce_core as cce
from cce_core._ext.passes import restructure_nests, split_conditions
from cce_core._ext.pipeline import run_passes
from tests.corpus import each_row, kernel_path, needs_corpus
from tests.random_kernels import random_kernel

HEADER = "// kernel case\n" + "".join(f"// arg {name}: float32[65536]\n" for name in "xyz")
HEADER += "// arg keys: int32[64]\n// param n: int32\n"
BINDINGS = [{"n": n} for n in (0, 3, 40)]


def kernel_of(text):
    """`ub a[8]` allocates, and `for i < 8, j < 4: ...` is a nest on one line; `{` opens a longer body."""
    lines = []
    for line in map(str.strip, text.strip().splitlines()):
        if line.startswith("ub "):
            for name, size in re.findall(r"(\w+)\[(\d+)\]", line):
                lines += [f'// attr [{name}] storage_scope = "local.UB"', f"allocate {name}[float32 * {size}]"]
        elif nest := re.fullmatch(r"for (.*?): (.*)", line):
            loops = [f"for ({name}, 0, {extent}) {{" for name, extent in re.findall(r"(\w+) < (\w+)", nest[1])]
            lines += loops if nest[2] == "{" else [*loops, *nest[2].split("; "), *"}" * len(loops)]
        else:
            lines.append(line)
    return cce.parse(HEADER + "\n".join(lines) + "\n")


def rewrite(kernel, frugal=False, **target):
    return run_passes(kernel, [split_conditions, restructure_nests], cce.Target(**target)._machine, cce.Kernel, frugal)


def rewritten(text, **options):
    kernel = kernel_of(text)
    result = rewrite(kernel, **options)
    cce.check(result)
    for params in BINDINGS:
        report = cce.verify(kernel, result, params=params)
        assert report.ok, f"{report}\n{result}"
    return str(result)


def extents(text):
    return re.findall(r"for \(\S+, .*?, (.*)\) \{", text)


def stores(text):
    return [line.strip() for line in text.splitlines() if re.match(r"\s*\w+\[.*\] = ", line)]


def sizes(text):
    return [int(size) for size in re.findall(r"allocate \S+\[\w+ \* (\d+)\]", text)]


def tiles(count, tail=0):
    body = """
        ub a[{0}] b[{0}]
        for i < {0}: a[i] = x[({1} + i)]
        for i < {0}: b[i] = fabs(a[i])
        for i < {0}: y[({1} + i)] = b[i]
    """
    return f"for t < {count}: {{{body.format(4, '(t*4)')}}}" + (body.format(tail, 4 * count) if tail else "")


def test_small_tiles_and_their_tail_become_one():
    assert extents(rewritten(tiles(100, tail=3))) == ["403"] * 3


def test_tiles_grow_only_as_far_as_ub_allows():
    text = rewritten(tiles(1024), ub_bytes=16384)
    assert extents(text) == ["8", "512", "512", "512"]


def test_strips_leave_a_remainder():
    text = rewritten(tiles(1021), ub_bytes=16384)
    assert extents(text) == ["7", *["512"] * 3, *["500"] * 3]


def test_nothing_grows_when_frugal():
    assert sizes(rewritten(tiles(100, tail=3), frugal=True)) == [4, 4, 3, 3]


def test_note_keeps_tiles():
    note = "// attr [0] pragma_fixed_tiles = 1\n"
    text = rewritten(note + tiles(100, tail=3))
    assert sizes(text) == [4, 4, 3, 3]
    assert note in text


def test_scratch_from_outside_the_loop_is_widened_too():
    text = rewritten("ub a[1]\nfor i < 64: a[0] = (x[i]*2f); y[i] = (a[0] + a[0])")
    assert extents(text) == ["64", "64"]


def test_scratch_that_is_read_after_the_loop_is_not():
    text = rewritten("ub a[1]\nfor i < 64: a[0] = (x[i]*2f); y[i] = (a[0] + a[0])\nz[0] = a[0]")
    assert extents(text) == ["64"]


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        ("y[i] = x[i]; z[i] = y[i]", 2),
        ("y[(i + 1)] = x[i]; z[i] = y[i]", 2),
        ("y[i] = x[i]; z[i] = y[(i + 1)]", 1),
        ("z[i] = y[i]; y[(i + 1)] = x[i]", 1),
        ("y[(99 - i)] = x[i]; z[i] = y[(98 - i)]", 1),
        ("y[(98 - i)] = x[i]; z[i] = y[(99 - i)]", 2),
        ("y[0] = (y[0] + x[i]); z[i] = y[0]", 1),
        ("y[0] = (y[0] + x[i]); z[i] = x[i]", 2),
    ],
)
@pytest.mark.parametrize("extent", ["64", "n"])
def test_distribution_follows_dependences(body, loops, extent):
    assert extents(rewritten(f"for i < {extent}: {body}")) == [extent] * loops


@pytest.mark.parametrize(
    ("body", "ranges"),
    [
        ("if ((i < 50)) {; y[i] = x[i]; } else {; y[i] = 0f; }", ["50", "14"]),
        ("y[i] = select(((2 <= i) && ((i*3) < 100)), x[(i - 2)], 0f)", ["2", "32", "30"]),
        ("if ((i != 9)) {; y[i] = x[i]; }", ["9", "54"]),
        ("if ((i < n)) {; y[i] = x[i]; }", ["min(n, 64)"]),
        ("y[i] = x[(((i % 8)*100) + (i/8))]", ["8", "8"]),
    ],
)
def test_conditions_on_the_variable_become_ranges(body, ranges):
    text = rewritten(f"for i < 64: {body}")
    assert extents(text) == ranges
    assert not re.search(r"if \(|select|%", text)


def test_recurrence_keeps_only_its_own_statements_in_the_loop():
    text = rewritten("for i < 64: z[i] = x[i]; y[(i + 1)] = (x[i] + z[i]); x[(i + 1)] = y[(i + 1)]; y[(i + 39)] = 1f")
    assert extents(text) == ["64"]
    text = rewritten("for i < 64: z[i] = 2f; y[(i + 1)] = (x[i] + z[i]); x[(i + 1)] = y[(i + 1)]; z[i] = y[i]")
    assert extents(text) == ["64"] * 3


def test_scalar_loop_of_unknown_length_is_cut_into_strips():
    kernel = kernel_of("ub a[1]\nfor i < n: a[0] = (x[i]*2f); y[i] = (a[0] + a[0])")
    result = rewrite(kernel)
    assert sizes(str(result)) == [2048]
    assert all(cce.verify(kernel, result, params={"n": n}).ok for n in (-1, 0, 1, 2047, 2048, 2049, 5000))


def test_slices_follow_the_rows_of_gm():
    text = rewritten("""
        for t < 4: {
            ub a[64]
            for i < 16, j < 4: a[((i*4) + j)] = x[(((i*16) + (t*4)) + j)]
            for i < 16, j < 4: y[(((i*16) + (t*4)) + j)] = a[((i*4) + j)]
        }
    """)
    assert extents(text) == ["256", "256"]


@pytest.mark.parametrize(("between", "kept"), [("z[i] = v", False), ("x[i] = 0f", True)])
def test_let_is_inlined_unless_its_value_may_change(between, kept):
    text = rewritten(f"for i < 64: let p = (i + 8); let v = (x[i]*2f); {between}; y[p] = v")
    assert ("let v" in text) == kept


def test_let_may_read_a_buffer_of_its_own_loop():
    assert "let v" not in rewritten("for i < 8: {\nub a[1]\na[0] = (x[i]*2f)\nlet v = a[0]\ny[i] = (v + v)\n}")


def test_each_copy_of_a_body_has_its_own_lets():
    text = rewritten("""
        for i < 2: {
            let p = (floormod(keys[0], 7) + i)
            ub a[64]
            for j < 64: a[j] = x[(p + j)]
            for j < 64: y[((i*64) + j)] = select((i == 0), a[j], (a[j]*2f))
        }
    """)
    assert text.count("= x[") == 2


def test_index_whose_constant_part_is_beyond_int32_stays():
    kernel = kernel_of("for i < 64: y[(((n - 1000000)*4096) + i)] = x[i]; z[i] = x[i]")
    cce.check(rewrite(kernel))
    assert cce.verify(kernel, rewrite(kernel), params={"n": 1000001}).ok


def test_each_store_of_a_branch_on_data_becomes_a_select():
    text = rewritten("""
        ub a[64] b[64] c[64]
        for i < 64: a[i] = x[i]; b[i] = y[i]; c[i] = z[i]
        for i < 64: if ((a[i] < 0f)) {; b[i] = 1f; c[i] = 2f; } else {; c[i] = b[i]; }
        for i < 64: y[i] = (b[i] + c[i])
    """)
    assert text.count("select") == 3


def test_short_triangular_loop_is_unrolled():
    text = rewritten("for i < 3, j < 3: if ((j <= i)) {; y[((i*8) + j)] = x[j]; }")
    assert extents(text) == ["1", "2", "3"]


def test_invariant_condition_leaves_the_loop():
    text = rewritten("for i < 64: y[i] = select((n < 5), x[i], z[i])")
    assert text.index("if (") < text.index("for (")
    assert "select" not in text


def test_condition_that_may_divide_by_zero_stays():
    text = rewritten("for i < n: y[i] = select(((12/n) < 5), x[i], z[i])")
    assert "select" in text


@pytest.mark.parametrize("otherwise", ["", "} else {; a[i] = 2f; "])
def test_branch_on_data_becomes_a_select(otherwise):
    body = f"if ((a[i] < 0f)) {{; a[i] = 1f; {otherwise}}}"
    text = rewritten(f"ub a[64]\nfor i < 64: a[i] = x[i]\nfor i < 64: {body}\nfor i < 64: y[i] = a[i]")
    assert "select" in text
    assert "if (" not in text


def test_branch_around_a_vaxpy_keeps_its_destination():
    body = "if ((a[i] < 0f)) {; b[i] = vaxpy(a[i], 2f):float32:PI; } else {; b[i] = 1f; }"
    loads = "ub a[64] b[64]\nfor i < 64: a[i] = x[i]; b[i] = y[i]"
    assert "*2f) + b[" in rewritten(f"{loads}\nfor i < 64: {body}\nfor i < 64: z[i] = b[i]")


def test_one_hot_loop_becomes_one_store():
    text = rewritten("""
        ub a[512]
        for i < 64, j < 8: a[((i*8) + j)] = select((j == floormod(keys[i], 11)), 1f, 0f)
        for i < 512: y[i] = a[i]
    """)
    assert extents(text) == ["512", "64", "512"]


def test_tail_by_min_is_peeled():
    text = rewritten("""
        for t < 5: {
            ub a[16]
            for (i, 0, min(16, (70 - (t*16)))) {
                a[i] = x[((t*16) + i)]
                y[((t*16) + i)] = a[i]
            }
        }
    """)
    assert extents(text) == ["70", "70"]


def test_work_on_a_broadcast_is_done_once():
    text = rewritten("""
        ub s[1] a[512] b[512] c[512] d[512]
        s[0] = z[0]
        for i < 512: a[i] = s[0]
        for i < 512: b[i] = (a[i] + 1f)
        for i < 512: c[i] = x[i]
        for i < 512: d[i] = (c[i]*b[i])
        for i < 512: y[i] = d[i]
    """)
    assert extents(text) == ["512"] * 3


def test_copy_is_not_forwarded_past_a_write_to_its_source():
    text = rewritten("""
        ub a[64] b[64]
        for i < 64: a[i] = x[i]
        for i < 64: b[i] = a[i]
        for k < 2: {
            for i < 64: y[((k*64) + i)] = b[i]
            for i < 64: a[i] = (a[i] + y[i])
        }
        for i < 64: z[i] = a[i]
    """)
    assert len(stores(text)) == 5


def test_product_is_fused_into_a_dead_operand():
    text = rewritten("""
        ub a[64] b[64] p[64] s[64]
        for i < 64: a[i] = x[i]
        for i < 64: b[i] = y[i]
        for i < 64: p[i] = (a[i]*3f)
        for i < 64: s[i] = (p[i] + b[i])
        for i < 64: z[i] = s[i]
    """)
    assert stores(text)[2] == "b[i0] = ((a[i0]*3f) + b[i0])"


@pytest.mark.parametrize(("between", "loads"), [("z[0] = a[0]", 1), ("x[3] = a[0]", 2)])
def test_second_load_is_shared_unless_gm_changed(between, loads):
    text = rewritten(f"""
        ub a[64] b[64]
        for i < 64: a[i] = x[i]
        {between}
        for i < 64: b[i] = x[i]
        for i < 64: y[i] = (a[i] + b[i])
    """)
    assert text.count("= x[") == loads


def test_dead_stores_go():
    text = rewritten("""
        ub a[64] b[64]
        for i < 64: a[i] = 0f
        for i < 64: b[i] = y[i]
        for i < 64: a[i] = x[i]
        for i < 64: z[i] = a[i]
    """)
    assert len(stores(text)) == 2
    assert sizes(text) == [64]


def test_invariant_load_leaves_a_loop_that_stays():
    text = rewritten("""
        // attr [0] pragma_fixed_tiles = 1
        for t < 4: {
            ub a[64] b[64]
            for i < 64: a[i] = z[i]
            for i < 64: b[i] = x[((t*64) + i)]
            for i < 64: y[((t*64) + i)] = (a[i]*b[i])
        }
    """)
    assert text.index("= z[") < text.index("for (t")


ROWS = """
    ub bias[{1}] a[{2}] b[{2}]
    for j < {1}: bias[j] = z[j]
    for i < {0}, j < {1}: a[((i*{1}) + j)] = x[((i*{1}) + j)]
    for i < {0}, j < {1}: b[((i*{1}) + j)] = (a[((i*{1}) + j)] + bias[j])
    for i < {0}, j < {1}: y[((i*{1}) + j)] = b[((i*{1}) + j)]
"""


def test_rows_are_padded_to_blocks():
    assert sizes(rewritten(ROWS.format(4, 1001, 4004))) == [1001, 4 * 1008, 4 * 1008]


def test_rows_are_not_padded_past_ub():
    assert sizes(rewritten(ROWS.format(4, 1001, 4004), ub_bytes=40000)) == [1001, 4004, 4004]


def test_rows_with_nothing_to_align_become_dense():
    text = rewritten("""
        ub a[800] b[800]
        for i < 100: a[(i*8)] = x[i]
        for i < 100: b[(i*8)] = fabs(a[(i*8)])
        for i < 100: y[i] = b[(i*8)]
    """)
    assert sizes(text) == [100, 100]


def test_own_tag_keeps_its_nest_and_buffers():
    tagged = '// attr [0] pragma_emit_insn = "my_copy"\nfor i < 4: b[i] = a[i]'
    text = rewritten(tiles(8).replace("for i < 4: b[i] = fabs(a[i])", tagged))
    assert sizes(text) == [4, 4]
    assert re.search(r'"my_copy"\s+for .*\s+b\[i\] = a\[i\]', text)


def test_atomic_tag_stays_with_its_widened_nest():
    tagged = '// attr [0] pragma_emit_insn = "dma_atomic_add"\nfor i < 4: y[((t*4) + i)] = (y[((t*4) + i)] + b[i])'
    text = rewritten(tiles(8).replace("for i < 4: y[((t*4) + i)] = b[i]", tagged))
    assert re.search(r'"dma_atomic_add"\s+for \(i0, 0, 32\)', text)


def test_loops_too_deep_for_the_model_stay():
    text = rewritten(
        "".join(f"for v{k} < 1: {{\ny[{k}] = x[v{k}]\nlet w{k} = keys[0]\n" for k in range(90)) + "}\n" * 90
    )
    assert len(stores(text)) == 90


def test_long_kernel():
    steps = "".join(f"ub b{k + 1}[8]\nfor i < 8: b{k + 1}[i] = b{k}[i]\n" for k in range(5000))
    text = rewritten(f"ub b0[8]\nfor i < 8: b0[i] = x[i]\n{steps}for i < 8: y[i] = b5000[i]")
    assert len(stores(text)) == 2


def check_random_kernel(seed):
    kernel = cce.parse(random_kernel(seed))
    result = rewrite(kernel, frugal=seed % 11 == 0, ub_bytes=[1 << 18, 1 << 18, 4096, 1024, 16384][seed % 5])
    report = cce.verify(kernel, cce.parse(str(result)), params={"n": seed % 6}, seed=seed)
    assert report.ok, f"seed {seed}: {report}"


def test_random_kernels():
    for seed in range(400):
        check_random_kernel(seed)


def test_random_kernels_through_the_emitter():
    for seed in range(1000, 1100):
        kernel = cce.parse(random_kernel(seed))
        report = cce.verify(kernel, cce.lower(kernel), params={"n": seed % 6}, seed=seed)
        assert report.ok, f"seed {seed}: {report}"


@needs_corpus
@each_row(lambda row: row["loops_ok"] and row["runnable"] and (row["akg_cycles"][0] or 0) < 30000)
def test_corpus(row):
    kernel = cce.load(kernel_path(row, "loops"))
    assert cce.verify(kernel, rewrite(kernel), params=row["bindings"][0]).ok


@pytest.mark.parametrize("start", [0, 3])
@pytest.mark.parametrize("test", ["i <= n", "i < n", "i > n", "i >= n", "n < (i + 3)", "(i*2) < n"])
def test_a_limit_may_be_the_largest_or_least_int32(test, start):
    kernel = kernel_of(f"for (i, {start}, 64) {{\nif (({test})) {{\ny[i] = x[i]\n}} else {{\ny[i] = 1f\n}}\n}}")
    assert "if (" not in str(rewrite(kernel))
    lowered = cce.lower(kernel)
    for n in (5, 2**31 - 1, -(2**31)):
        assert cce.verify(kernel, lowered, {"n": n}).ok
