from cce_core._ext.ir import Kernel, View
from cce_core._ext.pipeline import BuiltinPass

expand: BuiltinPass

def core_form(kernel: Kernel) -> Kernel: ...
def with_constants(kernel: Kernel, values: list[View | None]) -> Kernel: ...
