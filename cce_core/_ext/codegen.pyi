from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cce_core._ext.ir import Kernel, MachineData
from cce_core._ext.pipeline import Reports

def print_c(
    kernel: Kernel,
    kind: str,
    opening: Sequence[str],
    closing: Sequence[str],
    spellings: Mapping[str, str],
    extra_arguments: Mapping[str, Sequence[str]],
) -> tuple[str, list[tuple[str, str]], str]: ...
def kind_of_launch(kernel: Kernel, machine: MachineData) -> str: ...
def describe_launch(kernel: Kernel, machine: MachineData) -> dict[str, Any]: ...

_K = TypeVar("_K", bound=Kernel)

def run_build(
    kernel: Kernel, passes: Iterable[object], machine: MachineData, result_type: type[_K], cores: int, doubled: bool
) -> tuple[_K, dict[str, int | None], Reports, list[str]]: ...
