"""Compiles a kernel's C with the vendor's compiler, once, and launches it on PyTorch's current stream.

This follows the public descriptions of both. It has run against stand-ins only, never on a chip.
"""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cce_core.building.source import compiler_flags, entry_of
from cce_core.building.tensors import Operand
from cce_core.checking.binding import Bound
from cce_core.errors import Error

_DEFAULT_HOME = "/usr/local/Ascend/ascend-toolkit/latest"


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("CCE_CACHE") or Path(home, "cce_core"))


def compiled(source: str, kind: str) -> Path:
    """The shared library, from the cache if the same compiler has made it from the same text."""
    name, *options = shlex.split(os.environ.get("CCE_BISHENG", "")) or ["bisheng"]
    if not (compiler := shutil.which(name)):
        raise Error(f"cannot find the compiler {name}: source CANN's set_env.sh, or name it in CCE_BISHENG")
    before, after = compiler_flags(kind, os.environ.get("ASCEND_HOME_PATH") or _DEFAULT_HOME)
    version = os.path.realpath(compiler), os.stat(compiler).st_mtime_ns
    library = _cache() / f"{hashlib.sha256(repr((source, version, options, before, after)).encode()).hexdigest()}.so"
    if library.exists():
        return library
    try:
        library.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The rename is atomic, so processes that compile together never load half a file.
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            text, made = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
            text.write_text(source)
            command = [compiler, *options, *before, str(text), "-o", str(made), *after]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if result.returncode:
                raise Error(f"{name} rejected the kernel's C:\n{result.stderr[:4000]}")
            made.replace(library)
    except OSError as cause:
        raise Error(f"cannot compile into {library.parent}: {cause}. Name another folder in CCE_CACHE") from None
    return library


def _scalar(value: float, dtype: str) -> Any:
    """A 16-bit float is passed as its bits."""
    number = np.array(value, dtype)
    number = number.view(np.uint16) if dtype in ("float16", "bfloat16") else number
    number = number.view(np.uint64) if dtype == "float64" else number
    return np.ctypeslib.as_ctypes_type(number.dtype)(number.item())


class Launch:
    """One kernel at one set of parameters."""

    def __init__(self, library: ctypes.CDLL, function: str, bound: Bound) -> None:
        session = bound.session
        self.entry = library[entry_of(function)]
        self.scalars = [
            _scalar(value, dtype) for value, (_, dtype) in zip(bound.values, session.parameters, strict=True)
        ]
        self.is_mixed = session.is_mixed
        self.blocks = session.blocks() // (1 + self.is_mixed)
        self.workspace_bytes = session.workspace_bytes(512)

    def __call__(self, operands: Sequence[Operand]) -> None:
        npu, device = sys.modules["torch"].npu, operands[0].value.device
        if self.is_mixed and self.blocks > (groups := npu.get_device_properties(device).cube_core_num):
            raise Error(f"the kernel's {self.blocks} groups of cores wait for each other, and {device} has {groups}")
        if not self.blocks:
            return
        values = [*(ctypes.c_void_p(each.address) for each in operands), *self.scalars]
        with npu.device(device):
            if self.workspace_bytes is not None:
                # PyTorch hands these bytes out again only to later work on this stream.
                workspace = operands[0].new((self.workspace_bytes,), "uint8", cleared=False)
                values.append(ctypes.c_void_p(workspace.data_ptr()))
            # Reading the handle drains torch_npu's queue of operators, which a kept handle could overtake.
            error = self.entry(ctypes.c_uint32(self.blocks), npu.current_stream()._as_parameter_, *values)
        if error:
            raise Error(f"the runtime gave no address for signals between cores: error {error}")
