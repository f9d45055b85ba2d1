"""Compiles a built kernel's C with the host's compiler, and runs it."""

import ctypes
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from cce_core._ext.build.host import run_cores
from cce_core._ext.check.session import MAX_STEPS
from cce_core.building.built import Built
from cce_core.checking.binding import Array, Bound, Inputs, Params
from cce_core.errors import Error

HOST_HEADER = Path(__file__).with_name("cce_host.h")
_FLAGS = "-std=c++17 -Wall -Werror -fwrapv -fno-strict-aliasing -ffp-contract=off -fPIC -shared"
_SLACK = bytes(32)


def _load(built: Built) -> ctypes.CDLL:
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
        source.write_text(f"{built.source}\nCCE_EXPORT({built.launch['function']})\n")
        command = [*compiler, *_FLAGS.split(), "-include", str(HOST_HEADER), str(source), "-o", str(library)]
        try:
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        except OSError as cause:
            raise Error(f"cannot run the compiler {compiler[0]}: {cause.strerror}. Name another in CXX") from None
        if result.returncode:
            raise Error(f"{compiler[0]} rejected the C of {built.name}:\n{result.stderr[:4000]}")
        return ctypes.CDLL(str(library))


def run_on_host(built: Built, inputs: Inputs | None = None, params: Params | None = None) -> dict[str, Array]:
    """As `simulate`, but by compiling `built.source` with g++, or the compiler that CXX names, and calling it."""
    if not isinstance(built, Built):
        raise Error(f"expected the result of build, not {type(built).__name__}")
    bound = Bound(built, params, built.target, MAX_STEPS, lowered=True)
    arrays = bound.complete(inputs)
    # Native code checks no index or divisor, so the simulator goes first, with the zeros that fresh memory holds here.
    bound.run(arrays, garbage=0)
    memory = [bytearray(arrays[each.name].tobytes() + _SLACK) for each in bound.arguments]
    values = [
        np.array([value], dtype) for value, (_, dtype) in zip(bound.values, bound.session.parameters, strict=True)
    ]
    entry = ctypes.cast(_load(built).cce_main, ctypes.c_void_p).value or 0
    if why := run_cores(built.target._machine, entry, bound.session.blocks(), memory, values):
        raise Error(f"{built.name} stopped on the host: {why}")
    return {
        each.name: np.frombuffer(contents, each.dtype, each.size).reshape(each.shape)
        for each, contents in zip(bound.arguments, memory, strict=True)
    }
