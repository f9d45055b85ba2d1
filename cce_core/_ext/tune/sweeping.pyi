from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cce_core._ext.ir.views import Kernel
from cce_core._ext.machine import MachineData
from cce_core._ext.pipeline import BuiltinPass
from cce_core._ext.tune.tiling import Nests

class Sweeper:
    reasons: dict[str, int]
    def __init__(
        self, kernel: Kernel, nests: Nests | None, passes: Iterable[BuiltinPass], machine: MachineData
    ) -> None: ...
    def sweep(self, candidates: NDArray[np.int64], figures: NDArray[np.float64]) -> None: ...
