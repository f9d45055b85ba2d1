"""Compiles a built kernel's C with the host's compiler, and runs it."""

import _ctypes
import ctypes
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cce_core._ext.check import MAX_STEPS, run_cores
from cce_core.building.built import Built
from cce_core.checking.binding import Array, Bound, Inputs, Params
from cce_core.errors import Error
from cce_core.isa.declarations import declarations

HOST_HEADER = Path(__file__).with_name("cce_host.h")
_FLAGS = "-std=c++17 -Wall -Werror -fno-strict-aliasing -ffp-contract=off -fvisibility=hidden -fPIC -shared"
_SLACK = bytes(32)


@contextmanager
def _loaded(built: Built) -> Iterator[int]:
    """The address of the compiled kernel's entry."""
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
        source.write_text(f"{built.source}\nCCE_EXPORT({built.launch['function']})\n")
        Path(folder, "chip.h").write_text(declarations(built.target.architecture, built.target.instructions))
        headers = ["-I", folder, '-DCCE_INTRINSICS="chip.h"', "-include", str(HOST_HEADER)]
        command = [*compiler, *_FLAGS.split(), *headers, str(source), "-o", str(library)]
        try:
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        except OSError as cause:
            raise Error(f"cannot run the compiler {compiler[0]}: {cause.strerror}. Name another in CXX") from None
        if result.returncode:
            raise Error(f"{compiler[0]} rejected the C of {built.name}:\n{result.stderr[:4000]}")
        loaded = ctypes.CDLL(str(library))
    try:
        yield ctypes.cast(loaded.cce_main, ctypes.c_void_p).value or 0
    finally:
        _ctypes.dlclose(loaded._handle)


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
    with _loaded(built) as entry:
        why = run_cores(built.target._machine, entry, bound.session.blocks(), memory, values)
    if why:
        raise Error(f"{built.name} stopped on the host: {why}")
    return {
        each.name: np.frombuffer(contents, each.dtype, each.size).reshape(each.shape)
        for each, contents in zip(bound.arguments, memory, strict=True)
    }
