"""The values of the parameters that `compile` chooses a schedule for."""

from bisect import bisect_left
from collections.abc import Mapping

from cce_core._ext.ir import Kernel
from cce_core.checking.binding import Bound, Params, parameter_value
from cce_core.errors import Error
from cce_core.target import Target

_LARGE_BITS = 24  # an argument of 2**24 elements keeps every core busy
_NARROW_DEFAULT = 1


def typical_values(kernel: Kernel, params: Params | None, target: Target) -> dict[str, float]:
    """Integers that are left out all get the least power of two that makes the arguments large; others get 1."""
    if not isinstance(params, Mapping | None):
        raise Error(f"params maps names to numbers, and cannot be {type(params).__name__}")
    given, types = dict(params or {}), {each.name: each.dtype for each in kernel.params}
    for name in given:
        if name not in types:
            raise Error(f"the kernel has no parameter {name!r}; it has {', '.join(types) or 'none'}")

    def with_sizes(bits: int) -> dict[str, float]:
        wide = ("int32", "int64", "uint32", "uint64")
        return {name: given.get(name, 1 << bits if dtype in wide else _NARROW_DEFAULT) for name, dtype in types.items()}

    def elements(bits: int) -> list[int]:
        try:
            return [each.size for each in Bound(kernel, with_sizes(bits), target, 1).arguments]
        except Error:
            return []

    if len(given) == len(types):
        return {name: parameter_value(name, dtype, given) for name, dtype in types.items()}
    least = elements(4)

    def is_large(bits: int) -> bool:
        sizes = elements(bits)
        growing = [size for size, small in zip(sizes, least, strict=False) if size != small]
        return bool(least) and (not sizes or max(growing, default=0) >> _LARGE_BITS > 0)

    bits = bisect_left(range(_LARGE_BITS + 1), True, lo=5, key=is_large)
    if bits > _LARGE_BITS:  # no shape depends on them, so they can at most count an argument's elements
        bits = min(max([1, *least]), 1 << 12).bit_length() - 1
    return {name: parameter_value(name, dtype, with_sizes(bits)) for name, dtype in types.items()}
