from cce_core._ext.ir import Kernel
from cce_core.ir.expressions import Expr

MAX_TEXT_LENGTH: int

def parse_kernel(text: str, file: str, declarations: tuple[str, ...]) -> Kernel: ...
def parse_free_expression(text: str) -> Expr: ...
