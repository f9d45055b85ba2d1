"""The host header refuses what the vendor's compiler does."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce
from cce_core.building.host_compiler import HOST_HEADER
from tests.programs import tiled

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

PARAMETERS = "half* h, float* f, uint16_t* u, int32_t* w, bool* b"
REFUSED = {
    "h[0] = h[1] + h[2];": "h[0] = (half)((float)h[1] + (float)h[2]);",
    "b[0] = h[1] < h[2];": "b[0] = (float)h[1] < (float)h[2];",
    "double d = 1;": "f[0] = 1.0f;",
    "f[0] = f[1] * 0.5;": "f[0] = f[1] * 0.5f;",
    "f[0] = (float)u[0];": "f[0] = (float)(int32_t)u[0];",
    "u[0] = (uint16_t)f[0];": "u[0] = (uint16_t)(int32_t)f[0];",
    "b[0] = (bool)f[0];": "b[0] = f[0] != 0.0f;",
    "f[0] = (float)b[0];": "f[0] = (float)(int32_t)b[0];",
    "vtranspose(h, h);": "vtranspose(u, u);",
    "vadd(h, f, f, 1, 1, 1, 1, 8, 8, 8);": "vadd(f, f, f, 1, 1, 1, 1, 8, 8, 8);",
    "vexp(w, w, 1, 1, 1, 8, 8);": "vexp(f, f, 1, 1, 1, 8, 8);",
    'const char* text = "why"; (void)text;': "w[0] = 1;",
    "trap();": "return;",
    "vcadd(f, f, 1, 1, 1, 8, false);": "vcadd(f, f, 1, 1, 1, 8);",
}


def rejected_lines(statements):
    """Each statement is a function on a line of its own, for the 910."""
    lines = [f"void case{index}({PARAMETERS}) {{ {statement} }}" for index, statement in enumerate(statements)]
    command = ["g++", "-x", "c++", "-std=c++17", "-fsyntax-only", "-include", HOST_HEADER, "-"]
    text = "CCE_HOST_CHIP(dav_c100) " + "\n".join(lines)
    errors = subprocess.run(command, input=text, capture_output=True, text=True, check=False).stderr
    return {statements[int(line) - 1] for line in re.findall(r"<stdin>:(\d+):\d+: +(?:error|required from)", errors)}


def test_what_the_vendor_refuses_does_not_compile():
    assert rejected_lines([*REFUSED, *REFUSED.values()]) == set(REFUSED)


def test_a_vector_kernel_names_the_vector_core():
    assert "--cce-aicore-arch=dav-c220-vec " in cce.build(tiled(), "ascend910b").source


@pytest.mark.parametrize("dropped", [r"set_ctrl\(sbitset1", "set_mask_norm", "set_atomic_none"])
def test_a_kernel_that_relies_on_its_entry_state_goes_wrong(dropped, monkeypatch):
    built, x = cce.build(tiled(tiles=1), "ascend910b"), np.ones(4096)
    assert (cce.run_on_host(built, {"x": x, "y": x})["y"] == 3).all()
    monkeypatch.setattr(cce.Built, "source", re.sub(f".*{dropped}.*", "", built.source))
    with pytest.raises(cce.Error, match="stopped on the host"):
        cce.run_on_host(built, {"x": x, "y": x})


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_the_library_is_unloaded():
    cce.run_on_host(cce.build(tiled(tiles=1)), {"x": np.ones(4096)})
    assert "kernel.so" not in Path("/proc/self/maps").read_text()
