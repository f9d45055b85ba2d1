"""The CCE C file around a printed kernel: its macros, the state that it starts from, its helpers and its entry."""

from collections.abc import Sequence
from dataclasses import dataclass

from cce_core._ext.codegen import kind_of_launch, print_c
from cce_core._ext.ir import Kernel
from cce_core.building.helpers import helpers_for
from cce_core.isa.declarations import namespace_of
from cce_core.isa.instructions import INSTRUCTIONS
from cce_core.isa.schema import ARCHITECTURES
from cce_core.target import Target

_PREAMBLE = """\
// Printed by cce_core. Compile it with
//   {command}
// or on a host with g++ -x c++ -include cce_host.h.
#ifdef __CCE_KT_TEST__
#define __aicore__
#else
#define __aicore__ [aicore]
#endif
#ifdef CCE_HOST_CHIP
CCE_HOST_CHIP({namespace})
#endif
#ifndef CCE_ADDRESS
#define CCE_ADDRESS(scope, bytes) (bytes)
#define CCE_OFFSET(pointer) ((uint64_t)(pointer))
#endif
#ifndef CCE_FAIL
#define CCE_FAIL(message) {failure}
#endif
"""
# Newer compilers define the first name of each pair, and older ones the second.
_HALVES = """\
#if defined(__DAV_CUBE__) || defined(__DAV_C220_CUBE__)
#define CCE_CUBE_CORE
#elif defined(__DAV_VEC__) || defined(__DAV_C220_VEC__)
#define CCE_VECTOR_CORE
#endif
"""
# The next block of work may start on this core at once, and it knows nothing of what is still in flight.
_DRAIN = "pipe_barrier(PIPE_ALL);"


@dataclass(frozen=True)
class _Convention:
    command: str
    failure: str
    opening: tuple[str, ...]
    """A kernel starts in whatever state the one before it left."""
    closing: tuple[str, ...]


def _older(architecture: str, *opening: str) -> _Convention:
    command = f"ccec -c -O2 kernel.cce --cce-aicore-arch={architecture} --cce-aicore-only -o kernel.o"
    return _Convention(command, f"{{ {_DRAIN} return; }}", opening, (_DRAIN,))


def compiler_flags(kind: str, toolkit: str) -> tuple[list[str], list[str]]:
    """Those of bisheng, before the files and after them."""
    suffix = {"vector": "-vec", "cube": "-cube", "mixed": ""}[kind]
    flags = f"-xcce -O2 -std=c++17 -fPIC -shared --cce-aicore-arch=dav-c220{suffix}".split()
    folders = ("include", "pkg_inc", "pkg_inc/runtime", "pkg_inc/profiling")
    runtime = [*(f"-I{toolkit}/{folder}" for folder in folders), f"-L{toolkit}/lib64", "-lruntime"]
    return flags, runtime if kind == "mixed" else []


def entry_of(function: str) -> str:
    return f"{function}_launch"


def _host_entry(function: str, parameters: Sequence[tuple[str, str]]) -> str:
    """It takes any pointer, and a 16-bit float as its bits. It returns 0, or the runtime's error."""
    declared, passed, lines, includes = ["uint32_t cce_blocks", "void* cce_stream"], [], [], []
    for kind, name in parameters:
        plain = kind.removeprefix("__gm__ ").removesuffix(" __restrict__")
        if name == "cce_ffts":
            includes.append('#include "runtime/rt_ffts.h"')
            lines += ["uint64_t cce_ffts = 0;", "uint32_t cce_length = 0;"]
            lines.append("if (int cce_error = rtGetC2cCtrlAddr(&cce_ffts, &cce_length)) return cce_error;")
        elif plain in ("half", "bfloat16_t"):
            declared.append(f"uint16_t cce_bits_of_{name}")
            lines += [f"{plain} {name};", f"__builtin_memcpy(&{name}, &cce_bits_of_{name}, 2);"]
        else:
            declared.append(f"{'void*' if plain != kind else plain} {name}")
        passed.append(f"({plain}){name}" if plain != kind else name)
    lines += [f"{function}<<<cce_blocks, nullptr, cce_stream>>>({', '.join(passed)});", "return 0;"]
    head = f'extern "C" int {entry_of(function)}({", ".join(declared)}) {{'
    return "\n".join(["#ifndef CCE_HOST_CHIP", *includes, head, *(f"  {line}" for line in lines), "}", "#endif\n"])


def _on_a2(kind: str) -> _Convention:
    def on_vector_cores(*lines: str) -> tuple[str, ...]:
        return {"vector": lines, "cube": (), "mixed": ("#ifdef CCE_VECTOR_CORE", *lines, "#endif")}[kind]

    before, after = compiler_flags(kind, "$ASCEND_HOME_PATH")
    return _Convention(
        " ".join(["bisheng", *before, "kernel.cce -o kernel.so", *after]),
        "trap()",
        (
            *(["set_ffts_base_addr(cce_ffts);"] if kind == "mixed" else []),
            "const int64_t cce_entry_ctrl = get_ctrl();",
            "// IEEE float16, full float32 products, integers that wrap, and casts that saturate",
            "set_ctrl(sbitset1(sbitset0(sbitset0(sbitset0(cce_entry_ctrl, 46), 53), 59), 48));",
            "set_atomic_none();",
            *on_vector_cores("set_mask_norm();"),
        ),
        (
            _DRAIN,
            "set_atomic_none();",
            *on_vector_cores("set_mask_norm();", "set_vector_mask(0xffffffffffffffffull, 0xffffffffffffffffull);"),
            "set_ctrl(cce_entry_ctrl);",
        ),
    )


_OLDER = {"dav-m100": _older("dav-m100"), "dav-c100": _older("dav-c100", "set_atomic_none();")}
_SPELLINGS = {
    architecture: {row.name: row.c_text[architecture] for row in INSTRUCTIONS if architecture in row.c_text}
    for architecture in ARCHITECTURES
}


def print_source(kernel: Kernel, target: Target) -> tuple[str, str]:
    """The name of the kernel's function, and the whole file."""
    kind = kind_of_launch(kernel, target._machine)
    chip = _on_a2(kind) if target.cubes else _OLDER[target.architecture]
    spellings = _SPELLINGS[target.architecture]
    name, parameters, function = print_c(kernel, kind, chip.opening, chip.closing, spellings, target.extra_arguments)
    preamble = _PREAMBLE.format(command=chip.command, failure=chip.failure, namespace=namespace_of(target.architecture))
    entry = [_host_entry(name, parameters)] if target.cubes else []
    return name, "\n".join([preamble + _HALVES * (kind == "mixed"), *helpers_for(function), function, *entry])
