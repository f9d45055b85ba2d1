"""Compiles a built kernel's C with the host's compiler, and runs it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cce_core._ext.check import MAX_STEPS
from cce_core.building.built import Built
from cce_core.building.host_compiler import CORES_OF, HostCompiler, entry_text, launch_text
from cce_core.checking.binding import Array, Bound, Inputs, Params
from cce_core.checking.native import CKernel
from cce_core.errors import Error, SimulationError
from cce_core.ir.text import parse

_WORKSPACE_ALIGNMENT = 512


def _compiled(built: Built, bound: Bound, folder: TemporaryDirectory[str]) -> CKernel:
    """With the sizes of `bound`, and names that go by position."""
    session, launch, compiler = bound.session, built.launch, HostCompiler(built.name, built.target, Path(folder.name))
    workspace, source = session.workspace_bytes(_WORKSPACE_ALIGNMENT), compiler.folder / "kernel.cpp"
    pointers = len(bound.arguments) + (workspace is not None)
    source.write_text(built.source + entry_text(launch["function"], pointers, len(bound.values), launch["kind"]))
    libraries = {core: compiler.folder / f"{core}.so" for core in CORES_OF[launch["kind"]]}
    for core, library in libraries.items():
        compiler.run("-Wall", "-Werror", "-shared", *compiler.header_flags(core), source, "-o", library)
    header = [f"// arg a{index}: {each.dtype}[{each.size}]\n" for index, each in enumerate(bound.arguments)]
    header += [f"// param p{index}: {dtype}\n" for index, (_, dtype) in enumerate(session.parameters)]
    declared = parse("".join(header) + launch_text(max(session.blocks(), 0), workspace))
    return CKernel(built.name, built.file, built.target, launch["kind"], declared, folder, libraries, True)


def run_on_host(built: Built, inputs: Inputs | None = None, params: Params | None = None) -> dict[str, Array]:
    """As `simulate`, but by compiling `built.source` with g++, or the compiler that CXX names, and calling it."""
    if not isinstance(built, Built):
        raise Error(f"expected the result of build, not {type(built).__name__}")
    bound = Bound(built, params, built.target, MAX_STEPS, lowered=True)
    arrays = bound.complete(inputs)
    # Native code checks no index or divisor, so the simulator goes first, with the zeros that fresh memory holds here.
    bound.run(arrays, garbage=0)
    values = {f"p{index}": value for index, value in enumerate(bound.values)}
    with (folder := TemporaryDirectory()):
        native = Bound(_compiled(built, bound, folder), values, built.target, MAX_STEPS)
        try:
            native.run({f"a{index}": arrays[each.name] for index, each in enumerate(bound.arguments)}, garbage=0)
        except SimulationError as error:
            raise Error(f"{built.name} stopped on the host: {str(error).splitlines()[0]}") from None
    return {each.name: native.result(index).reshape(each.shape) for index, each in enumerate(bound.arguments)}
