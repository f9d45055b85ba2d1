from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from cce_core._ext.ir.views import Kernel
from cce_core._ext.machine import MachineData

def run_cores(
    kernel: Kernel, machine: MachineData, entry: int, arguments: Sequence[bytearray], parameters: Sequence[NDArray[Any]]
) -> str | None: ...
