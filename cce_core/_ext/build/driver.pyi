from collections.abc import Iterable
from typing import TypeVar

from cce_core._ext.ir.views import Kernel
from cce_core._ext.machine import MachineData

_K = TypeVar("_K", bound=Kernel)

def run_build(
    kernel: Kernel, passes: Iterable[object], machine: MachineData, result_type: type[_K], cores: int, doubled: bool
) -> tuple[_K, dict[str, int | None]]: ...
