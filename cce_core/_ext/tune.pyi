from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cce_core._ext.ir import Kernel, MachineData
from cce_core._ext.pipeline import BuiltinPass

class Nests:
    def __init__(self, kernel: Kernel) -> None: ...
    @property
    def axes(self) -> dict[str, int | None]: ...
    @property
    def aliases(self) -> dict[str, str]: ...
    def tile(self, sizes: list[int]) -> Kernel: ...

class Sweeper:
    reasons: dict[str, int]
    def __init__(
        self, kernel: Kernel, nests: Nests | None, passes: Iterable[BuiltinPass], machine: MachineData
    ) -> None: ...
    def sweep(self, candidates: NDArray[np.int64], figures: NDArray[np.float64]) -> None: ...
