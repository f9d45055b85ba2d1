"""`tile`: stages loop nests over GM through UB."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from cce_core._ext.ir import Kernel
from cce_core._ext.rich import core_form
from cce_core._ext.tune import Nests, Proposer, propose_products, tile_products
from cce_core.checking.binding import Params
from cce_core.errors import Error, LoweringError
from cce_core.target import Target, check_count, resolve_target
from cce_core.tuning.typical_sizes import typical_values

MAX_SIZE = 2**31 - 1
MAX_PARTS = 65535
_MAX_WHOLE_ROWS = 64


def expanded(kernel: Kernel) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise Error(f"expected a kernel, as from load or parse, not {type(kernel).__name__}")
    return core_form(kernel)


def nests_of(kernel: Kernel) -> Nests:
    """Raises if any of the expanded kernel cannot be tiled."""
    nests = Nests(kernel)
    if nests.refusals:
        raise nests.refusals[0]
    return nests


def argument_bits(kernel: Kernel, names: Iterable[str] | str) -> int:
    known = [argument.name for argument in kernel.args[:_MAX_WHOLE_ROWS]]
    wanted = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in wanted:
        if name not in known:
            raise Error(f"whole_rows takes names among {', '.join(known) or 'no arguments'}, not {name!r}")
    return sum(1 << position for position, name in enumerate(known) if name in wanted)


def proposer_for(nests: Nests, target: Target, params: Mapping[str, float]) -> Proposer:
    """`params` has a value for every parameter, in order."""
    values = [value if isinstance(value, int) and value < 2**63 else 0 for value in params.values()]
    return Proposer(nests, target._machine, values)


def has_cube_products(kernel: Kernel, nests: Nests, target: Target) -> bool:
    """Whether `tile` and `sweep` use the target's cubes. That does not depend on the sizes or the parameters."""
    if not target.cubes:
        return False
    try:
        proposer = proposer_for(nests, target, typical_values(kernel, None, target))
        return propose_products(proposer, target.ub_bytes, False) is not None
    except LoweringError:  # the cubes would not give the nest's result
        return False


def size_by_axis(nests: Nests, sizes: Mapping[str, Any] | Iterable[Any]) -> dict[str, Any]:
    """A size for every axis, in order. An axis that is left out, or has None, stays whole."""
    axes = nests.axes
    listed = ", ".join(axes) or "none"
    if isinstance(sizes, Mapping):
        given, aliases = {}, nests.aliases
        for name, size in sizes.items():
            if name not in aliases:
                raise Error(f"the kernel has no loop named {name!r}; its axes are {listed}")
            if aliases[name] in given:
                raise Error(f"two tile sizes are given for one axis, {aliases[name]}; the axes are {listed}")
            given[aliases[name]] = size
    else:
        in_order = list(islice(sizes, len(axes) + 1))
        if len(in_order) != len(axes):
            found = len(in_order) if len(in_order) < len(axes) else "more"
            raise Error(f"expected {len(axes)} tile sizes, for the axes {listed}, not {found}")
        given = dict(zip(axes, in_order, strict=True))
    for name, extent in axes.items():
        if given.get(name) is None:
            if extent is None:
                raise Error(f"the extent of {name} depends on parameters, so it needs a tile size")
            given[name] = extent
    return {name: given[name] for name in axes}


def tile_axes(kernel: Kernel) -> dict[str, int | None]:
    """The axes that `tile` takes sizes for, in order, with their extents; None where parameters decide."""
    return nests_of(expanded(kernel)).axes


def tile(
    kernel: Kernel,
    sizes: Mapping[str, int | None] | Iterable[int | None] | int,
    *,
    parts: int = 1,
    whole_rows: Iterable[str] = (),
    target: Target | str | None = None,
    params: Params | None = None,
    cores: int | None = None,
) -> Kernel:
    """Stage a kernel's nests over GM through UB, with exact tails, keeping intermediates on chip.

    `sizes` has a tile size for each axis, by the name of a loop variable or in the order of `tile_axes`. An axis with
    no size, or one beyond its extent, stays whole. `lower` and `build` keep these sizes.
    `parts` cuts the longest reduced axis into that many shares, which cores can take. `whole_rows` names inputs whose
    rows are loaded whole, though they are used in tiles.
    With a 910B as the `target`, matrix products go to its cubes, or to one for each two `cores`. Typical `params` then
    guide the order of their tiles, and the work around them.
    """
    source = expanded(kernel)
    nests = nests_of(source)
    given = size_by_axis(nests, sizes if np.iterable(sizes) else [sizes])
    checked = [check_count(f"the tile size of {name}", size, 1, MAX_SIZE) for name, size in given.items()]
    if check_count("parts", parts, 1, MAX_PARTS) > 1 and not nests.takes_parts:
        raise Error("parts must be 1: the kernel has no reduction whose terms may come in any order")
    resident = argument_bits(source, whole_rows)
    if target is None or not has_cube_products(source, nests, chip := resolve_target(target)):
        return nests.tile(checked, parts, resident)
    most = 0 if cores is None else check_count("cores", cores, 1, chip.cores)
    return tile_products(proposer_for(nests, chip, typical_values(source, params, chip)), checked, parts, most)
