"""Building kernels that have a workspace, a barrier between cores, or work for the 910B's cube."""

import re
import shutil

import numpy as np
import pytest

import cce_core as cce
from tests.built_checks import host_differences, without_each_sync
from tests.cube_programs import Product
from tests.shorthand import kernel

A2 = "ascend910b"
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")


def workspace(name, size):
    return f'// attr [{name}] storage_scope = "global"; allocate {name}[float32 * {size}]'


def rotation(cores=4):
    """Each core doubles a row into the workspace, and after a barrier adds one to its neighbour's."""
    return kernel(
        "x: float32[4, n]; y: float32[4, n]",
        f"""cores({cores}); {workspace("first", 4)}; {workspace("unused", 999)}
        let row = n*4; {workspace("rows", "row")}
        first[blockIdx.x] = 1f
        for (j, 0, n) {{ rows[blockIdx.x*n + j] = x[blockIdx.x*n + j]*2f; }}
        ffts_cross_core_sync(PIPE_MTE3, 1); wait_flag_dev(0)
        for (j, 0, n) {{ y[blockIdx.x*n + j] = rows[(blockIdx.x + 1) % 4*n + j] + first[3 - blockIdx.x]; }}""",
        "n",
    )


@pytest.mark.parametrize("double_buffer", [False, True])
def test_a_workspace_and_a_barrier_make_a_mixed_launch(double_buffer):
    built = cce.build(rotation(), A2, double_buffer=double_buffer)
    launch = built.launch
    assert (launch["kind"], launch["cores"], launch["blocks"]) == ("mixed", 4, 2)
    assert eval(launch["workspace_bytes"], {"floordiv": int.__floordiv__, "n": 33}) == 512 + 1024
    assert re.search(r"pipe_barrier\(PIPE_ALL\)\nffts_cross_core_sync", str(built))
    assert "--cce-aicore-arch=dav-c220 " in built.source
    for n in (0, 1, 33, 70000):
        assert cce.verify(rotation(), built, {"n": n}).ok
    assert str(cce.build(cce.parse(str(built)), A2)).count("PIPE_ALL") == 1


@needs_compiler
def test_the_c_of_a_barrier_runs_on_the_host():
    x = np.arange(4 * 33, dtype=np.float32).reshape(4, 33)
    assert (cce.run_on_host(cce.build(rotation(), A2), {"x": x}, {"n": 33})["y"] == 2 * np.roll(x, -1, 0) + 1).all()


@needs_compiler
@pytest.mark.parametrize("target", ["ascend910", A2])
def test_a_workspace_alone_keeps_the_launch(target):
    body = "for (j, 0, 64) { w[j] = x[j]; }; for (j, 0, 64) { y[j] = w[63 - j]; }"
    source = kernel("x: float32[64]; y: float32[64]", f"{workspace('w', 64)}; {body}")
    built = cce.build(source, target)
    assert (built.launch["workspace_bytes"], built.launch["blocks"]) == (512, 1)
    assert cce.verify(source, built).ok and not host_differences(built)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("cores(3); wait_flag_dev(0)", "even thread_extent"),
        ("wait_flag_dev(0)", "even thread_extent"),
        ("cores(50); wait_flag_dev(0)", "within the target's cores"),
        (f"cores(2); {workspace('w', '(blockIdx.x + 1)')}; w[0] = 1f", "parameters only"),
        (
            "allocate a[float32 * 8]; set_nd_para(1); copy_gm_to_ubuf(a@0, x@0, 0, 1, 1, 0, 0)",
            "cube core has no copy",
        ),
        ("cores(2); if (!is_cube_core()) { set_nd_para(1); }", "a vector core has no set_nd_para"),
    ],
)
def test_what_no_launch_can_run_is_refused(body, cause):
    with pytest.raises(cce.LoweringError, match=cause):
        cce.build(kernel("x: float32[64]", body), A2)


SMALL = {"tile_m": 32, "tile_n": 48, "tile_k": 64, "step_k": 32, "cubes": 2}


@pytest.mark.parametrize("double_buffer", [False, True])
@pytest.mark.parametrize(("form", "kind", "cores"), [("on_cubes", "cube", 2), ("mixed", "mixed", 4)])
@pytest.mark.parametrize("w_rows", ["n", "k"])
def test_a_product_gets_its_addresses_and_flags(w_rows, form, kind, cores, double_buffer):
    product = Product(120, 104, 200, w_rows=w_rows, **SMALL)
    built = cce.build(getattr(product, form)(), A2, double_buffer=double_buffer)
    assert (built.launch["kind"], built.launch["cores"], built.launch["blocks"]) == (kind, cores, 2)
    assert "PIPE_ALL" not in str(built)
    inputs, y = product.example()
    assert (cce.simulate(built, inputs)["y"] == y + (kind == "mixed")).all()
    if double_buffer and shutil.which("g++"):
        assert (cce.run_on_host(built, inputs)["y"] == y + (kind == "mixed")).all()


def test_a_built_product_is_as_fast_as_one_with_flags_by_hand():
    by_hand = Product(2048, 2048, 2048).on_cubes()
    built = cce.build(by_hand, A2, double_buffer=True)
    assert cce.estimate(built).latency <= cce.estimate(by_hand, target=A2).latency


def test_an_accumulator_that_fills_l0c_keeps_one_copy():
    lines = str(cce.build(Product(512, 512, 512, cubes=2).on_cubes(), A2)).splitlines()
    declaration = [line for line in lines if re.match(r"// attr \[c\]|allocate c\b", line)]
    rest = "\n".join(line for line in lines if line not in declaration)
    built = cce.build(
        cce.parse(re.sub(r"(for \(t, .*)", "\n".join([r"\1", *declaration]), rest)), A2, double_buffer=True
    )
    assert built.memory["L0C"] == 128 * 1024 and built.memory["L0B"] == 64 * 1024
    assert built._decisions.notes == ("L0C is not double buffered in full: two copies do not fit",)


def test_every_flag_of_a_product_is_needed():
    product = Product(100, 104, 200, **SMALL)
    for mutant in without_each_sync(cce.build(product.on_cubes(), A2, double_buffer=True)):
        with pytest.raises(cce.RaceError):
            cce.simulate(mutant, product.example()[0], target=A2)


def test_an_atomic_fixpipe_ends_before_the_mode_changes():
    text = str(Product(32, 48, 64, **SMALL).on_cubes())
    adds = re.sub(r"(copy_matrix_cc_to_gm.*)", r"set_atomic_f32()\nset_atomic_add()\n\1\nset_atomic_none()", text)
    inputs, y = Product(32, 48, 64).example()
    assert (cce.simulate(cce.build(cce.parse(adds), A2), inputs | {"y": y})["y"] == 2 * y).all()


def test_tests_of_the_kind_of_core_may_stand_anywhere():
    row = "copy_gm_to_ubuf(a@0, x@(t*8), 0, 1, 1, 0, 0); copy_ubuf_to_gm(y@(t*8), a@0, 0, 1, 1, 0, 0)"
    source = kernel(
        "x: float32[24]; y: float32[24]",
        f"""cores(2); allocate a[float32 * 8]
        for (t, 0, 3) {{ if (is_cube_core()) {{ set_nd_para(1); }}
          if (!is_cube_core() && blockIdx.x == 0) {{ {row}; }} }}""",
    )
    built = cce.build(source, A2)
    assert str(built).count("is_cube_core") == 1
    assert list(cce.simulate(built, {"x": np.arange(24)})["y"]) == list(range(24))
