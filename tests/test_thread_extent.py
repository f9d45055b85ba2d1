"""thread_extent, wherever AKG prints it, becomes the kernel's first statement."""

import numpy as np
import pytest

import cce_core as cce
from tests.shorthand import kernel


def rows(count):
    """Each core adds 1 to its row, so a core too many or too few shows."""
    return f"cores({count}); for (j, 0, 16) {{ y[blockIdx.x*16 + j] += 1f }}"


ALONE = "for (j, 0, 16) { y[j] += 1f }"
FORMS = {
    "after a let": (f"let k = n + 1; {rows('k')}", lambda n: n + 1),
    "in a test": (f"let k = n*2; if (k > 2) {{ {rows(4)} }}", lambda n: 4 * (n > 1)),
    "in the second arm": (f"if (n > 1) {{ 0 }} else {{ {rows(4)} }}", lambda n: 4 * (n <= 1)),
    "in both arms": (f"if (n > 1) {{ {rows(4)} }} else {{ {rows(2)} }}", lambda n: 4 if n > 1 else 2),
    "beside one core": (f"if (n > 1) {{ {rows(4)} }} else {{ {ALONE} }}", lambda n: 4 if n > 1 else 1),
    "in a chain": (f"if (n > 2) {{ {rows(5)} }} else if (n > 0) {{ {rows(3)} }}", lambda n: (0, 3, 3, 5)[n]),
    "by a guarded division": (f"if (n > 0) {{ let k = 6/n; if (k > 2) {{ {rows('k')} }} }}", lambda n: (0, 6, 3, 0)[n]),
    "as blockDim": (f"if (n > 1) {{ {rows(2**31 - 1)} }}", lambda n: 7 * (n > 1)),
    "as blockDim or not": (f"if (n > 1) {{ {rows(2**31 - 1)} }} else {{ {rows(2)} }}", lambda n: 7 if n > 1 else 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_path_runs_on_its_own_number_of_cores(form):
    body, count = FORMS[form]
    source = kernel("y: float32[8, 16]", body, "n blockDim")
    cce.check(source)
    assert isinstance(source.body.statements[0], cce.ir.Cores) and cce.parse(str(source)) == source
    built = cce.build(source)
    for n in range(4):
        params = {"n": n, "blockDim": 7}
        for each, given in ((source, params), (built, params), (cce.build(cce.specialize(source, params)), {})):
            result = cce.simulate(each, {"y": np.zeros((8, 16), "float32")}, given)["y"]
            assert result[:, 0].tolist() == [float(row < count(n)) for row in range(8)]


def test_one_constant_stays_the_launchs_count():
    built = cce.build(kernel("y: float32[8, 16]", FORMS["in a test"][0], "n"))
    cost = cce.estimate(built, {"n": 3})
    assert built.launch["cores"] == 4 and cost.latency * 3 < cost.cycles


@pytest.mark.parametrize(
    "body",
    [
        "cores(2); cores(2)",
        "produce p { cores(2) }",
        f"y[0] = 0f; {rows(2)}",
        f"if (n > 0) {{ {rows(2)} }}; y[0] = 0f",
        f"if (n > 0) {{ {rows(2)} }}; if (n > 1) {{ {rows(2)} }}",
        f"for (i, 0, n) {{ {rows(2)} }}",
        f"if (y[0] > 0f) {{ {rows(2)} }}",
        f"if (y[0, 0] > 0f) {{ {rows(2)} }}",
        f"let v = y[0]; {rows(2)}",
    ],
)
def test_work_outside_the_cores_is_refused(body):
    with pytest.raises(cce.ParseError, match="once, at the top") as caught:
        kernel("y: float32[8, 16]", body, "n")
    assert "thread_extent" in caught.value.text


def test_lets_cannot_blow_up_the_count():
    lets = "let k = n;" + "let k = k + k;" * 100
    with pytest.raises(cce.ParseError, match="over 10000 nodes"):
        kernel("y: float32[8, 16]", lets + rows("k"), "n")
