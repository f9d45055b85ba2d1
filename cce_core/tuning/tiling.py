"""`tile`: stages loop nests over GM through UB."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from cce_core._ext.ir import Kernel
from cce_core._ext.rich import core_form
from cce_core._ext.tune import Nests
from cce_core.errors import Error
from cce_core.target import check_count

MAX_SIZE = 2**31 - 1


def expanded(kernel: Kernel) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise Error(f"expected a kernel, as from load or parse, not {type(kernel).__name__}")
    return core_form(kernel)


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
    return Nests(expanded(kernel)).axes


def tile(kernel: Kernel, sizes: Mapping[str, int | None] | Iterable[int | None] | int) -> Kernel:
    """Stage a kernel's nests over GM through UB, with exact tails, keeping intermediates on chip.

    `sizes` has a tile size for each axis, by the name of a loop variable or in the order of `tile_axes`. An axis with
    no size, or one beyond its extent, stays whole. `lower` and `build` keep these sizes.
    """
    nests = Nests(expanded(kernel))
    given = size_by_axis(nests, sizes if np.iterable(sizes) else [sizes])
    return nests.tile([check_count(f"the tile size of {name}", size, 1, MAX_SIZE) for name, size in given.items()])
