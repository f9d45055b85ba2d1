from collections.abc import Mapping, Sequence

from cce_core._ext.ir.views import Kernel

def print_c(
    kernel: Kernel,
    opening: Sequence[str],
    closing: Sequence[str],
    spellings: Mapping[str, str],
    extra_arguments: Mapping[str, Sequence[str]],
) -> tuple[str, str]: ...
