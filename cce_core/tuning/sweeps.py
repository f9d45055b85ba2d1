"""`sweep`: the modelled cost of many ways to tile and build one kernel."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cce_core._ext.ir import Kernel
from cce_core._ext.tune import Sweeper
from cce_core.checking.binding import is_lowered, target_of
from cce_core.lowering.passes import DEFAULT_PASSES
from cce_core.target import Target, check_count
from cce_core.threads import MAX_WORKERS, stoppable_threads
from cce_core.tuning.candidates import Array, Candidates
from cce_core.tuning.tiling import argument_bits, expanded, nests_of

_CHUNK = 128  # candidates in one compiled call: few enough that threads finish together
_UNPRICED = (0, 0, np.nan, np.inf, np.inf, 0)  # reason, UB bytes, mask rate, cycles, latency, cores used


@dataclass(frozen=True, eq=False)
class Sweep:
    """Arrays of one shape, with an element for each candidate. Cycles are modelled."""

    feasible: NDArray[np.bool_]
    reason: NDArray[np.object_]
    """Why the candidate is not feasible; an empty string if it is."""
    ub_bytes: NDArray[np.int64]
    """Those used, or needed if they do not fit; 0 if the candidate failed before they were known."""
    mask_rate: NDArray[np.float64]
    """The share of issued vector lanes that are on; NaN if none are issued."""
    cycles: NDArray[np.float64]
    """The sum over all instructions of all cores. Like `latency`, it is infinite where not feasible."""
    latency: NDArray[np.float64]
    tiles: dict[str, Array]
    params: dict[str, Array]
    cores: Array | None
    double_buffer: Array
    parts: Array
    cores_used: NDArray[np.int64]
    """Those that do any work, which may be fewer than `cores` allows."""

    def best(self, count: int = 1) -> list[dict[str, Any]]:
        """Up to `count` feasible candidates, lowest latency first. Ties go to fewer cycles, then to less UB."""
        order = np.lexsort([each.reshape(-1) for each in (self.ub_bytes, self.cycles, self.latency)])
        order = order[: check_count("count", count, 0, np.iinfo(np.intp).max)]
        return [self._row(index) for index in order if self.feasible.flat[index]]

    def _row(self, index: int) -> dict[str, Any]:
        return {
            "tiles": {name: int(each.flat[index]) for name, each in self.tiles.items()},
            "params": {name: each.flat[index].item() for name, each in self.params.items()},
            "cores": None if self.cores is None else int(self.cores.flat[index]),
            "double_buffer": bool(self.double_buffer.flat[index]),
            "parts": int(self.parts.flat[index]),
            "cores_used": int(self.cores_used.flat[index]),
            "ub_bytes": int(self.ub_bytes.flat[index]),
            "mask_rate": float(self.mask_rate.flat[index]),
            "cycles": int(self.cycles.flat[index]),
            "latency": int(self.latency.flat[index]),
        }


def sweep(
    kernel: Kernel,
    tiles: Mapping[str, ArrayLike | None] | ArrayLike | None = None,
    *,
    params: Mapping[str, ArrayLike] | None = None,
    cores: ArrayLike | None = None,
    double_buffer: ArrayLike = False,
    parts: ArrayLike = 1,
    whole_rows: Iterable[str] = (),
    target: Target | str | None = None,
    workers: int = 1,
) -> Sweep:
    """Tile, build and estimate every candidate. The arrays broadcast together, and the results take their shape.

    `tiles` maps axes to sizes, or is an array whose last dimension runs over `tile_axes`. Without it, the kernel is
    built as it is. A bad candidate gets a reason, and raises nothing.
    """
    source, chip = expanded(kernel), target_of(kernel, target)
    nests = None if tiles is None else nests_of(source)
    resident = argument_bits(source, whole_rows)
    passes = () if is_lowered(kernel) else DEFAULT_PASSES
    table = Candidates(source, nests, tiles, params, cores, double_buffer, parts, chip)
    figures = np.tile(np.array(_UNPRICED), (len(table.words), 1))

    def price(rows: NDArray[np.intp]) -> None:
        sweeper, found = Sweeper(source, nests, resident, passes, chip._machine), figures[rows]
        sweeper.sweep(table.words[rows], found)
        figures[rows] = found
        table.reasons[rows] = np.array(list(sweeper.reasons), object)[found[:, 0].astype(np.intp)]

    # Candidates that differ only in parameters or buffering become neighbours, and share work.
    order = np.lexsort(table.words[:, : table.setting_count].T)
    order = order[table.reasons[order] == ""]
    chunks = [order[start : start + _CHUNK] for start in range(0, len(order), _CHUNK)]
    workers = check_count("workers", workers, 1, MAX_WORKERS)
    with stoppable_threads(workers) as pool:
        list((map if workers == 1 else pool.map)(price, chunks))
    reason = table.reasons.reshape(table.shape)
    ub_bytes, mask_rate, cycles, latency, cores_used = (column.reshape(table.shape) for column in figures.T[1:].copy())
    return Sweep(
        np.asarray(reason == ""),
        reason,
        ub_bytes.astype(np.int64),
        mask_rate,
        cycles,
        latency,
        table.tiles,
        table.params,
        table.cores,
        table.double_buffer,
        table.parts,
        cores_used.astype(np.int64),
    )
