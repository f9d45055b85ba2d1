import pickle

import pytest

import cce_core as cce
from cce_core import ir
from tests.lowering import EMITTER, calls, checked, loops, on_chip

BUFFERS = dict.fromkeys("da", ("float16", 256))


def kernel_with(statement, buffers=BUFFERS):
    return on_chip(buffers, loops({"i": 200}, statement))


@pytest.mark.parametrize(
    ("statement", "buffers", "target", "cause"),
    [
        ("d[i] = frobnicate(a[i])", BUFFERS, "ascend910", "'frobnicate' is not built in"),
        ("launch_rockets(i)", BUFFERS, "ascend910", "'launch_rockets' is not built in"),
        ("d[i] = float16(float64(a[i]) + 1)", BUFFERS, "ascend910", "ascend910 has no .* float64"),
        ("d[i] = d[i] + a[i]", dict.fromkeys("da", ("float64", 256)), "ascend910", "ascend910 has no .* float64"),
        ("d[i] = exp(a[i])", dict.fromkeys("da", ("float32", 256)), "ascend310", "ascend310 has no exp on float32"),
        ("d[i] = 1h + fargmax(d[i], a[i])", BUFFERS, "ascend910", "must update an on-chip element"),
    ],
)
def test_a_refusal_names_the_statement(statement, buffers, target, cause):
    with pytest.raises(cce.LoweringError, match=cause) as caught:
        cce.lower(kernel_with(statement, buffers), target)
    assert caught.value.line == 13 and caught.value.statement[:4] == statement[:4]
    assert f"<text>:13   {caught.value.statement}" in str(caught.value)


@pytest.mark.parametrize("arguments", [("text",), (None,), (kernel_with("d[i] = a[i]"), "ascend9000")])
def test_wrong_arguments(arguments):
    with pytest.raises(cce.Error):
        cce.lower(*arguments)


@pytest.mark.parametrize("options", [{"passes": 3}, {"trace": 3}, {"emitters": 3}])
def test_wrong_options(options):
    with pytest.raises(cce.Error, match="must"):
        cce.lower(kernel_with("d[i] = a[i]"), **options)


def test_the_explanation_is_of_the_last_emission():
    small = cce.parse("// arg y: float16[1]\ny[0] = 1h")
    lowered = cce.lower(kernel_with("d[i] = a[i]*2h"), passes=[*EMITTER, lambda _: small, *EMITTER])
    assert [report.statement for report in lowered.explain()] == ["y[0] = 1h"]


def test_a_lowered_kernel_parses_back_and_pickles_with_its_explanation():
    lowered = checked(kernel_with("d[i] = a[i]*2h"))
    assert str(cce.parse(str(lowered))) == str(lowered)
    copy = pickle.loads(pickle.dumps(lowered))
    assert (str(copy), copy.explain(), copy.target) == (str(lowered), lowered.explain(), lowered.target)


def test_explain_accounts_for_every_cycle():
    lowered = checked(kernel_with("d[i] = a[i]*2h"))
    report = lowered.explain()[2]
    assert sum(each.cycles for each in lowered.explain()) == cce.estimate(lowered).cycles
    assert (report.instruction, report.pattern, report.mask_rate) == ("vmuls", "1d", 200 / 256)
    assert report.mask_rates == {"1d": cce.mask_rates([[200]], [[[1], [1]]], dst="float16", src="float16")[0, 3]}
    assert "vmuls, pattern 1d, 78% of lanes on" in str(lowered.explain())


def test_a_python_pass_and_a_trace():
    class AddInstead(cce.Mutator):
        def visit_Mul(self, node):
            return node.a + node.b if node.dtype == "float16" else node

    seen = []
    passes = [AddInstead(), *cce.default_passes()]
    lowered = cce.lower(kernel_with("d[i] = a[i]*d[i]"), passes=passes, trace=lambda *step: seen.append(step))
    assert cce.verify(kernel_with("d[i] = a[i] + d[i]"), lowered).ok and lowered.explain()
    assert [name for name, _, _ in seen] == ["AddInstead", *(each.name for each in cce.default_passes())]
    assert "vadd(" not in str(seen[-2][1]) and str(seen[-1][1]) == str(lowered)


@pytest.mark.parametrize("step", [lambda kernel: None, lambda kernel: "kernel", 7])
def test_a_pass_that_returns_nonsense(step):
    with pytest.raises(cce.Error, match="pass"):
        cce.lower(kernel_with("d[i] = a[i]"), passes=[step, *cce.default_passes()])


def emit_square(nest, target):
    store = nest.body.statements[0]
    return nest.replace(body=store.replace(value=store.value.args[0] * store.value.args[0]))


def test_an_emitter_for_an_operation():
    lowered = cce.lower(kernel_with("d[i] = square(a[i])"), emitters={"square": emit_square})
    assert cce.verify(kernel_with("d[i] = a[i]*a[i]"), lowered).ok
    with pytest.raises(cce.Error, match="returned int"):
        cce.lower(kernel_with("d[i] = square(a[i])"), emitters={"square": lambda nest, target: 3})


def test_an_emitter_for_a_tag_may_write_instructions_that_count_on_a_full_mask():
    def emit_by_hand(nest, target):
        store = nest.body.statements[0]
        pointers = [ir.Pointer(store.buffer, 0, 128, "w"), ir.Pointer(store.value.buffer, 0, 128, "r")]
        return ir.Evaluate(ir.Call("vabs", [*pointers, 1, 1, 1, 8, 8]))

    before = loops({"i": 5}, "a[i] = a[i]*2h") + '\n// attr [0] pragma_emit_insn = "magnitude"\n'
    lowered = cce.lower(
        on_chip(BUFFERS, before + loops({"i": 128}, "d[i] = a[i]")), emitters={"magnitude": emit_by_hand}
    )
    assert cce.verify(on_chip(BUFFERS, before + loops({"i": 128}, "d[i] = fabs(a[i])")), lowered).ok
    assert calls(lowered, "vabs") == [(1, 1, 1, 8, 8)]


def test_lowering_twice_changes_no_result():
    kernel = kernel_with("d[i] = select(a[i] < 0h, d[i], exp(min(a[i], 2h)))")
    assert cce.verify(kernel, cce.lower(cce.lower(kernel))).ok
