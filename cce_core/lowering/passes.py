"""The built-in passes, in order."""

from collections.abc import Callable

from cce_core._ext.ir import Kernel
from cce_core._ext.lower import emit
from cce_core._ext.passes import restructure_nests, split_conditions
from cce_core._ext.pipeline import BuiltinPass
from cce_core._ext.rich import expand

Pass = BuiltinPass | Callable[[Kernel], Kernel]

DEFAULT_PASSES = (expand, split_conditions, restructure_nests, emit)


def default_passes() -> list[Pass]:
    """A new list of the built-in passes, to edit and give to `lower`. The last one emits the instructions."""
    return list(DEFAULT_PASSES)
