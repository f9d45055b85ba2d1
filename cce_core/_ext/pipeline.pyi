from collections.abc import Iterable
from typing import TypeVar, final

from cce_core._ext.ir.views import Kernel
from cce_core._ext.lower.reports import Reports
from cce_core._ext.machine import MachineData

_Result = TypeVar("_Result", bound=Kernel)

@final
class BuiltinPass:
    @property
    def name(self) -> str: ...

def builtin_pass_named(name: str) -> BuiltinPass: ...
def run_passes(
    kernel: Kernel,
    passes: Iterable[BuiltinPass],
    machine: MachineData,
    result_type: type[_Result],
    frugal: bool = ...,
    reports: Reports | None = ...,
) -> _Result: ...
