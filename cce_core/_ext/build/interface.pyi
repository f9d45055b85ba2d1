from typing import Any

from cce_core._ext.ir.views import Kernel
from cce_core._ext.machine import MachineData

def describe_launch(kernel: Kernel, machine: MachineData) -> dict[str, Any]: ...
