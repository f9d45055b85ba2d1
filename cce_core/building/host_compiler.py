"""Compiles CCE C against the host header, into a library for each kind of core."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cce_core.errors import Error
from cce_core.isa.declarations import declarations
from cce_core.target import Target

HOST_HEADER = Path(__file__).with_name("cce_host.h")
CORES_OF = {"whole": ("vector",), "vector": ("vector",), "cube": ("cube",), "mixed": ("vector", "cube")}
_FLAGS = ("-std=c++17", "-fno-strict-aliasing", "-ffp-contract=off", "-fvisibility=hidden", "-fPIC")
_SHOWN_CHARACTERS = 4000


@dataclass(frozen=True)
class HostCompiler:
    """g++, or the compiler that CXX names. `name` is the kernel's, for errors."""

    name: str
    target: Target
    folder: Path

    def header_flags(self, core: str) -> list[str]:
        (self.folder / "chip.h").write_text(declarations(self.target.architecture, self.target.instructions))
        half = {"vector": "VEC", "cube": "CUBE"}[core]
        macros = [f"-D__DAV_{half}__", f"-D__DAV_C220_{half}__"] if self.target.cubes else []
        return [*macros, "-I", str(self.folder), '-DCCE_INTRINSICS="chip.h"', "-include", str(HOST_HEADER)]

    def run(self, *arguments: str | Path) -> None:
        compiler = shlex.split(os.environ.get("CXX") or "g++")
        command: Sequence[str | Path] = [*compiler, *_FLAGS, *arguments]
        try:
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        except OSError as cause:
            raise Error(f"cannot run the compiler {compiler[0]}: {cause.strerror}. Name another in CXX") from None
        if result.returncode:
            raise Error(f"{compiler[0]} rejected the C of {self.name}:\n{result.stderr[:_SHOWN_CHARACTERS]}")


def entry_text(function: str, pointers: int, numbers: int, kind: str) -> str:
    """What the simulator calls to run the kernel on one core."""
    head = 'extern "C" __attribute__((visibility("default"))) void cce_main(cce_bridge* host)'
    return f"\n{head} {{ cce_host = host; cce_call<{pointers}, {numbers}, {int(kind == 'mixed')}>({function}); }}\n"


def launch_text(cores: int | str, workspace_bytes: int | str | None) -> str:
    """The body of a kernel that only declares how native code is launched."""
    text = f"// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = {cores}\n"
    if workspace_bytes is not None:
        text += '// attr [cce_workspace] storage_scope = "global"\n'
        text += f"allocate cce_workspace[uint8 * ({workspace_bytes})]\n"
    return text
