"""Compiles a built kernel's C with the host's compiler, and runs it."""

import _ctypes
import ctypes
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
_WORKSPACE_ALIGNMENT = 512
_UNDEFINED = b"\x7b"  # large in every type


@contextmanager
def _loaded(built: Built, kind: str) -> Iterator[int]:
    """The address of the entry of the kernel, compiled for a kind of core: VEC or CUBE."""
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
        source.write_text(f"{built.source}\nCCE_EXPORT({built.launch['function']})\n")
        Path(folder, "chip.h").write_text(declarations(built.target.architecture, built.target.instructions))
        headers = ["-I", folder, '-DCCE_INTRINSICS="chip.h"', "-include", str(HOST_HEADER)]
        macros = [f"-D__DAV_{kind}__", f"-D__DAV_C220_{kind}__"] if built.target.cubes else []
        command = [*compiler, *_FLAGS.split(), *macros, *headers, str(source), "-o", str(library)]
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
    session = bound.session
    values: list[bytearray | Array] = [*memory]
    values += [np.array([value], dtype) for value, (_, dtype) in zip(bound.values, session.parameters, strict=True)]
    if (workspace := session.workspace_bytes(_WORKSPACE_ALIGNMENT)) is not None:
        values.append(bytearray(_UNDEFINED * workspace + _SLACK))
    if session.is_mixed:
        values.append(np.zeros(1, np.uint64))  # the FFTS base
    with ExitStack() as loaded:
        vector = 0 if session.runs_on_cubes else loaded.enter_context(_loaded(built, "VEC"))
        cube = loaded.enter_context(_loaded(built, "CUBE")) if session.runs_on_cubes or session.is_mixed else 0
        why = run_cores(built.target._machine, vector, cube, session.blocks(), values)
    if why:
        raise Error(f"{built.name} stopped on the host: {why}")
    return {
        each.name: np.frombuffer(contents, each.dtype, each.size).reshape(each.shape)
        for each, contents in zip(bound.arguments, memory, strict=True)
    }
