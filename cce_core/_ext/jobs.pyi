from collections.abc import Iterable
from typing import TypeVar

from cce_core._ext.ir.views import Kernel
from cce_core._ext.lower.reports import Reports
from cce_core._ext.machine import MachineData
from cce_core._ext.pipeline import BuiltinPass

_Result = TypeVar("_Result", bound=Kernel)

def run_passes(
    kernel: Kernel,
    passes: Iterable[BuiltinPass],
    machine: MachineData,
    result_type: type[_Result],
    frugal: bool = ...,
    reports: Reports | None = ...,
) -> _Result: ...
