"""The built-in passes, in order."""

from collections.abc import Callable

from cce_core._ext.emit import emit
from cce_core._ext.ir.views import Kernel
from cce_core._ext.passes.conditions import split_conditions
from cce_core._ext.passes.restructuring import restructure_nests
from cce_core._ext.pipeline import BuiltinPass
from cce_core._ext.rich.expand import expand

Pass = BuiltinPass | Callable[[Kernel], Kernel]

DEFAULT_PASSES = (expand, split_conditions, restructure_nests, emit)


def default_passes() -> list[Pass]:
    """A new list of the built-in passes, to edit and give to `lower`. The last one emits the instructions."""
    return list(DEFAULT_PASSES)
