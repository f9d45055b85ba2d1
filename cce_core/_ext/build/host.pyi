from typing import Any

from numpy.typing import NDArray

from cce_core._ext.machine import MachineData

def run_cores(
    machine: MachineData, entry: int, cores: int, arguments: list[bytearray], parameters: list[NDArray[Any]]
) -> str | None: ...
