import pytest

import cce_core as cce
from tests.fuzzing import is_undefined
from tests.lowering import loops
from tests.random_nests import VECTOR_TYPES, Nest, fault


@pytest.mark.parametrize("first", range(0, 800, 200))
def test_random_nests_verify(first):
    assert not [found for seed in range(first, first + 200) if (found := fault(seed))]


def test_random_nests_with_symbolic_strides_and_offsets_verify():
    assert not [found for seed in range(200) if (found := fault(seed, symbolic=True))]


def test_static_rows_on_blocks_take_no_scalar_loop():
    nests = [nest for seed in range(500) if not (nest := Nest(seed, aligned=True, types=VECTOR_TYPES)).params]
    for nest in nests:
        if all(buffer.staged for buffer in nest.buffers):
            reports = cce.lower(cce.parse(nest.text)).explain()
            assert not [str(report) for report in reports if report.scalar], nest.text


@pytest.mark.parametrize(
    ("before", "value", "undefined"),
    [
        (loops({"i": 16}, "a[i] = x[i]"), "a[i]", False),
        (loops({"i": 15}, "a[i] = x[i]"), "min(a[i], x[i])", True),
        (loops({"i": 15}, "a[i] = x[i]"), "int32(bool(a[i] + 1))", True),
        (loops({"i": 16}, "a[i] = x[i]"), f"a[i] + i*{2**28}", False),
        (loops({"i": 16}, "a[i] = x[i]"), f"a[i] + int32(int64(i)*(int64){2**60})", True),
        ("// attr [b] storage_address = 0\nallocate b[int32 * 16]\n" + loops({"i": 16}, "b[i] = x[i]"), "a[i]", True),
    ],
)
def test_the_fuzzer_excuses_only_kernels_with_no_one_result(before, value, undefined):
    header = "// arg x: int32[16]\n// arg y: int32[16]\n// attr [a] storage_address = 0\nallocate a[int32 * 16]\n"
    kernel = cce.parse(header + before + "\n" + loops({"i": 16}, f"y[i] = {value}"))
    assert is_undefined(kernel, {}, "ascend910") == undefined
