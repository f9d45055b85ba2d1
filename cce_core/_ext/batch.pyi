from collections.abc import Iterable
from typing import TypeVar

from cce_core._ext.ir.views import Kernel
from cce_core._ext.pipeline import BuiltinPass
from cce_core.errors import Error
from cce_core.target import Target

_Result = TypeVar("_Result", bound=Kernel)

def lower_chunk(
    kernels: tuple[Kernel, ...], passes: Iterable[BuiltinPass], target: Target, result_type: type[_Result]
) -> list[_Result | Error]: ...
