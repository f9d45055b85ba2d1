from cce_core._ext.ir.views import Kernel
from cce_core._ext.pipeline import BuiltinPass

expand: BuiltinPass

def core_form(kernel: Kernel) -> Kernel: ...
