from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from cce_core._ext.ir import Kernel, MachineData
from cce_core._ext.pipeline import BuiltinPass
from cce_core.errors import LoweringError

_Schedule = tuple[tuple[int, ...], int, int]

class Nests:
    def __init__(self, kernel: Kernel, unrolls: bool = False) -> None: ...
    @property
    def refusals(self) -> list[LoweringError]: ...
    @property
    def is_tiled(self) -> bool: ...
    @property
    def phases(self) -> list[list[tuple[str, int | None]] | None]: ...
    @property
    def axes(self) -> dict[str, int | None]: ...
    @property
    def aliases(self) -> dict[str, str]: ...
    @property
    def takes_parts(self) -> bool: ...
    def tile(self, sizes: list[int], parts: int, whole_rows: int) -> Kernel: ...

class Proposer:
    def __init__(self, nests: Nests, machine: MachineData, values: Sequence[int]) -> None: ...
    @property
    def argument_bytes(self) -> float: ...
    def propose(
        self, phase: int, double_buffer: bool, ub_bytes: int, thorough: bool
    ) -> tuple[list[tuple[_Schedule, float, float, int]], bool]: ...
    def small_version(
        self, phase: int, usual: _Schedule, double_buffer: bool, ub_bytes: int
    ) -> tuple[int, _Schedule] | None: ...
    def write(
        self,
        schedules: Sequence[_Schedule | None],
        small_versions: Sequence[tuple[int, _Schedule] | None],
        double_buffer: bool,
    ) -> Kernel: ...
    def as_written(self, ub_bytes: int) -> Kernel: ...

def propose_products(
    proposer: Proposer, ub_bytes: int, aligns: bool
) -> tuple[Kernel, list[tuple[dict[str, int], int, int, bool, bool, float]], bool, str | None] | None: ...
def tile_products(proposer: Proposer, sizes: list[int], parts: int, cores: int) -> Kernel: ...
def find_floors(
    nests: Nests,
    whole_rows: int,
    machine: MachineData,
    on_cubes: bool,
    candidates: NDArray[np.int64],
    found: NDArray[np.float64],
) -> None: ...

class Sweeper:
    reasons: dict[str, int]
    def __init__(
        self,
        kernel: Kernel,
        nests: Nests | None,
        whole_rows: int,
        passes: Iterable[BuiltinPass],
        machine: MachineData,
        on_cubes: bool,
    ) -> None: ...
    def sweep(self, candidates: NDArray[np.int64], figures: NDArray[np.float64]) -> None: ...
    def count_cycles(self, candidates: NDArray[np.int64], counts: NDArray[np.float64]) -> None: ...
