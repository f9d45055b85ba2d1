"""`sweep`: the modelled cost of many ways to tile and build one kernel."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cce_core._ext.ir import Kernel
from cce_core.checking.binding import is_lowered, target_of
from cce_core.errors import Error
from cce_core.lowering.passes import DEFAULT_PASSES
from cce_core.target import Target, check_count
from cce_core.threads import MAX_WORKERS, stoppable_threads
from cce_core.tuning.candidates import Array, Candidates, distinct_rows
from cce_core.tuning.pruning import Pruner, ranking
from cce_core.tuning.sweep_jobs import UNPRICED, Jobs, Subject
from cce_core.tuning.tiling import argument_bits, expanded, has_cube_products, nests_of

_MAX_COUNT = int(np.iinfo(np.intp).max)
_TOO_FEW_TO_SKIP = 64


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
    skipped: NDArray[np.bool_]
    """Never built, since it cannot be among the best `top`. It counts as not feasible."""
    top: int | None

    def best(self, count: int = 1) -> list[dict[str, Any]]:
        """Up to `count` feasible candidates, lowest latency first. Ties go to fewer cycles, then to less UB."""
        most = self.top if self.top and self.skipped.any() else _MAX_COUNT
        order = ranking(self.latency, self.cycles, self.ub_bytes)[: check_count("count", count, 0, most)]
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


def _settle(jobs: Jobs, copies: Array, top: int | None) -> Iterator[int]:
    """Prices what must be priced, and yields now and then how many rows are left."""
    nests, left = jobs.subject.nests, len(copies)
    if top is not None and nests is not None and left > max(top, _TOO_FEW_TO_SKIP):
        yield from Pruner(jobs, nests, copies, top).rounds()
        return
    for count in jobs.price(np.arange(left)):
        yield (left := left - count)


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
    top: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Sweep:
    """Tile, build and estimate every candidate. The arrays broadcast together, and the results take their shape.

    `tiles` maps axes to sizes, or is an array whose last dimension runs over `tile_axes`. Without it, the kernel is
    built as it is. A bad candidate gets a reason, and raises nothing.
    With `top`, those that cannot be among so many best are skipped. `progress` is called now and then with the count
    of candidates that are settled, and their total.
    """
    source, chip = expanded(kernel), target_of(kernel, target)
    nests = None if tiles is None else nests_of(source)
    on_cubes = nests is not None and has_cube_products(source, nests, chip)
    passes = () if is_lowered(kernel) else DEFAULT_PASSES
    subject = Subject(source, nests, argument_bits(source, whole_rows), passes, chip, on_cubes)
    table = Candidates(source, nests, tiles, params, cores, double_buffer, parts, chip)
    top = None if top is None else check_count("top", top, 1, _MAX_COUNT)
    workers = check_count("workers", workers, 1, MAX_WORKERS)
    if progress is not None and not callable(progress):
        raise Error(f"progress must be a function of two counts, not {type(progress).__name__}")

    total, sound = len(table.words), np.flatnonzero(table.reasons == "")
    words, places = distinct_rows(table.words[sound])
    with stoppable_threads(workers) as pool:
        jobs = Jobs(subject, words, table.setting_count, workers, map if workers == 1 else pool.map)
        settled = 0
        for left in chain(_settle(jobs, np.bincount(places), top), [0]):
            settled = max(settled, total - total * left // max(len(words), 1))
            if progress:
                progress(settled, total)
    jobs.reasons[~jobs.is_priced] = f"skipped: it cannot be among the best {top}"
    figures, skipped = np.full(total, UNPRICED), np.zeros(total, bool)
    figures[sound], table.reasons[sound], skipped[sound] = (
        jobs.figures[places],
        jobs.reasons[places],
        ~jobs.is_priced[places],
    )
    figures, reason = figures.reshape(table.shape), table.reasons.reshape(table.shape)
    return Sweep(
        np.asarray(reason == ""),
        reason,
        figures["ub_bytes"].astype(np.int64),
        figures["mask_rate"].copy(),
        figures["cycles"].copy(),
        figures["latency"].copy(),
        table.tiles,
        table.params,
        table.cores,
        table.double_buffer,
        table.parts,
        figures["cores_used"].astype(np.int64),
        skipped.reshape(table.shape),
        top,
    )
