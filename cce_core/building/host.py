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
from cce_core.checking.simulation import simulate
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
    # Native code checks no index, so it runs only on inputs that the simulator accepts.
    simulate(built, inputs, params, races=False)
    bound = Bound(built, params, built.target, MAX_STEPS, lowered=True)
    given = bound.accept(inputs)
    arrays = [given.get(each.name, np.zeros(each.shape, each.dtype)) for each in bound.arguments]
    memory = [bytearray(array.tobytes() + _SLACK) for array in arrays]
    values = [np.array([(params or {})[name]], dtype) for name, dtype in bound.session.parameters]
    entry = ctypes.cast(_load(built).cce_main, ctypes.c_void_p).value or 0
    if why := run_cores(built, built.target._machine, entry, memory, values):
        raise Error(f"{built.name} stopped on the host: {why}")
    return {
        argument.name: np.frombuffer(contents, array.dtype, array.size).reshape(array.shape)
        for argument, array, contents in zip(bound.arguments, arrays, memory, strict=True)
    }
