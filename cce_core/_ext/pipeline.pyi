from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, final

from cce_core._ext.ir import Kernel, MachineData
from cce_core.errors import Error
from cce_core.target import Target

RATE_NAMES: tuple[str, ...]

@final
class Reports:
    def __iter__(self) -> Iterator[dict[str, Any]]: ...

@final
class BuiltinPass:
    @property
    def name(self) -> str: ...

def builtin_pass_named(name: str) -> BuiltinPass: ...

_Result = TypeVar("_Result", bound=Kernel)

def run_passes(
    kernel: Kernel,
    passes: Iterable[BuiltinPass],
    machine: MachineData,
    result_type: type[_Result],
    frugal: bool = ...,
    reports: Reports | None = ...,
) -> _Result: ...
def lower_kernel(
    kernel: Kernel, passes: tuple[BuiltinPass, ...], target: Target, result_type: type[_Result], /
) -> _Result: ...
def lower_chunk(
    kernels: tuple[Kernel, ...], passes: Iterable[BuiltinPass], target: Target, result_type: type[_Result]
) -> list[_Result | Error]: ...
