"""`load_c`: anyone's CCE C, as a kernel for the checker."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from cce_core.building.host_compiler import CORES_OF, HOST_HEADER, HostCompiler, entry_text, launch_text
from cce_core.checking.native import CKernel
from cce_core.errors import Error
from cce_core.ir.text import parse
from cce_core.isa.declarations import namespace_of
from cce_core.isa.elements import SCOPES
from cce_core.target import Target, resolve_target

_SCOPE_OF = {scope.qualifier: scope.name for scope in SCOPES if scope.is_addressed and scope.qualifier}
_POINTER = rf"((?:(?:const|volatile)\s+)*({'|'.join(_SCOPE_OF)})\b[^();{{}}=]*?\*)"
_CAST = re.compile(rf"(\w*)(\s*)\(\s*{_POINTER}\s*\)")
_NAMED_CAST = re.compile(rf"\b(?:reinterpret|static)_cast\s*<\s*{_POINTER}\s*>")
_BEFORE_A_VALUE = ("", "return", "else", "do")
_KERNEL = re.compile(r"\b__global__\b[^;{]*?\bvoid\s+(\w+)\s*\(")
_ONLY_FOR_CHIPS = re.compile(rf"\b(?:__global__|__gm__|{'|'.join(_SCOPE_OF)})\b|\[aicore\]|<<<[^;]*?>>>")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_WATCHED = ("-O1", "-g", "-w", "-ffunction-sections", "-fsanitize=thread", "-fsanitize-coverage=trace-pc")


def _through_scope(cast: re.Match[str]) -> str:
    """After any other word, as after `sizeof` or a function's name, the brackets are no cast."""
    return cast[0] + f"(cce_in<CCE_{_SCOPE_OF[cast[4]]}>)" * (cast[1] in _BEFORE_A_VALUE)


def _for_host(preprocessed: str) -> str:
    """On a chip a pointer's scope is part of its type. Here a cast into one adds where that scope lies."""
    text = _NAMED_CAST.sub(lambda cast: f"cce_cast<CCE_{_SCOPE_OF[cast[2]]}, {cast[1]}>", preprocessed)
    return _ONLY_FOR_CHIPS.sub(lambda found: "\n" * found[0].count("\n"), _CAST.sub(_through_scope, text))


def _kind_of(source: str, target: Target) -> str:
    code = _COMMENT.sub("", source)
    if not target.cubes:
        return "whole"
    uses_cube = re.search(r"\b__(?:cbuf|ca|cb|cc)__\b", code)
    if re.search(r"\b(?:ffts_cross_core_sync|wait_flag_dev)\b", code) or (uses_cube and "__ubuf__" in code):
        return "mixed"
    return "cube" if uses_cube else "vector"


def _function_in(preprocessed: str, file: str) -> str:
    found = list(dict.fromkeys(_KERNEL.findall(preprocessed)))
    if len(found) != 1:
        raise Error(f"{file} has {len(found)} __global__ functions: name the kernel, as in function= or --function")
    return str(found[0])


def _preprocessed(compiler: HostCompiler, path: Path, core: str) -> str:
    wrapper, result = compiler.folder / "kernel.cpp", compiler.folder / "kernel.ii"
    chip = namespace_of(compiler.target.architecture)
    wrapper.write_text(f"CCE_HOST_CHIP({chip})\n#include CCE_KERNEL_FILE\n")
    macros = ("-DCCE_KEEP_QUALIFIERS", "-D__aicore__=", f'-DCCE_KERNEL_FILE="{path.resolve()}"')
    compiler.run("-E", "-w", *macros, *compiler.header_flags(core), wrapper, "-o", result)
    return result.read_text("utf-8", "surrogateescape")


def _library(compiler: HostCompiler, text: str, core: str) -> Path:
    source, compiled, library = (compiler.folder / f"{core}.{ending}" for ending in ("ii", "o", "so"))
    source.write_text(text, "utf-8", "surrogateescape")
    compiler.run(*_WATCHED, "-c", source, "-o", compiled)
    # Host code in the same file may call the vendor's runtime. Nothing here calls it, so it is dropped.
    probes = ("-O1", "-x", "c++", HOST_HEADER.with_name("cce_probes.h"))
    compiler.run("-shared", "-Wl,--gc-sections", "-Wl,--no-undefined", compiled, *probes, "-o", library)
    return library


def load_c(
    path: str | os.PathLike[str],
    target: Target | str,
    args: Iterable[str],
    *,
    blocks: int | str = 1,
    workspace_bytes: int | str = 0,
    kind: str | None = None,
    function: str | None = None,
) -> CKernel:
    """Compile a file of CCE C for the checker. It will run as native code, with your rights: load only what you trust.

    `args` declares the kernel's pointers in order, as in `"x: float16[n, 16]"`, and its numbers, as in `"n: int32"`.
    A workspace is its last pointer. `blocks` is the count in `<<<...>>>`; it and `workspace_bytes` may be formulas of
    the numbers. On a 910B `kind` is vector, cube or mixed, and by default follows from the words in the file.
    """
    target, file = resolve_target(target), os.fspath(path)
    try:
        source = Path(file).read_text("utf-8", "replace")
    except OSError as cause:
        raise Error(f"cannot read {file}: {cause.strerror}") from None
    kind = _kind_of(source, target) if kind is None else kind
    if kind not in (kinds := ("vector", "cube", "mixed") if target.cubes else ("whole",)):
        raise Error(f"kind is {kind!r}, and {target.name} has only {', '.join(kinds)}")
    cores = f"2*({blocks})" if kind == "mixed" else blocks
    declared = parse(launch_text(cores, workspace_bytes or None), args=args, file=f"<the declarations of {file}>")
    folder, libraries = TemporaryDirectory(), {}
    compiler = HostCompiler(file, target, Path(folder.name))
    for core in CORES_OF[kind]:
        text = _preprocessed(compiler, Path(file), core)
        function = function or _function_in(text, file)
        entry = entry_text(function, len(declared.args) + bool(workspace_bytes), len(declared.params), kind)
        libraries[core] = _library(compiler, f'{_for_host(text)}\n# 1 "<the call of {function}>"{entry}', core)
    return CKernel(function or "", file, target, kind, declared, folder, libraries)
