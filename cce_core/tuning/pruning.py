"""Finds a sweep's best few by branch and bound: a candidate is built only while its floor could still beat them.

A floor starts as a formula. For those that pass, it is raised to the cycles of the tiling as it is lowered.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cce_core._ext.tune import Nests
from cce_core.tuning.candidates import CORES, DOUBLE_BUFFER, PARTS, Array, distinct_rows
from cce_core.tuning.sweep_jobs import COUNTS, Jobs, Rows

# Vector work and UB depend on the emitter, so their formulas are scaled by the least ratio seen so far, times this.
_MARGIN = 0.8
_SAMPLE = 24  # tilings drawn at random, so that the ratio has seen shapes of all kinds
_MISFITS = 8  # that must be seen before any candidate is dismissed for its size
_LEAST_COUNTED, _LEAST_PRICED = 32, 8  # in a round; rounds then grow with the work done


def ranking(latency: Array, cycles: Array, ub_bytes: Array) -> Rows:
    return np.lexsort([each.reshape(-1) for each in (ub_bytes, cycles, latency)])


class Pruner:
    def __init__(self, jobs: Jobs, nests: Nests, copies: Array, top: int) -> None:
        """`copies` says for how many candidates each row stands."""
        self.jobs, self.copies, self.top, self.floors = jobs, copies, top, jobs.floors(nests)
        _, self.tilings = distinct_rows(np.column_stack([jobs.words[:, CORES] > 1, jobs.words[:, PARTS:]]))
        self.counts = np.zeros(self.tilings.max() + 1, COUNTS)
        self.is_counted = np.full(len(self.counts), jobs.subject.on_cubes)  # the formulas of products need no help
        self.vector_ratio = np.inf

    def count(self, rows: Rows) -> None:
        tilings, first = np.unique(self.tilings[rows], return_index=True)
        self.counts[tilings], self.is_counted[tilings] = self.jobs.counts(rows[first]), True
        vector, formula = self.counts["vector"][tilings], self.floors["all_vector"][rows[first]]
        is_known = (self.counts["total"][tilings] > 0) & (formula > 0)
        self.vector_ratio = (vector[is_known] / formula[is_known]).min(initial=self.vector_ratio)

    def try_large_ones(self) -> None:
        """Large tiles have low floors, so they must be seen not to fit before they can be dismissed."""
        room = self.floors["room"]
        is_large = (room > self.jobs.subject.target.ub_bytes / _MARGIN) & (room < np.inf)
        for copies in (0, 1):
            rows = np.flatnonzero(is_large & (self.jobs.words[:, DOUBLE_BUFFER] == copies))
            if len(rows) > _LEAST_COUNTED:
                sum(self.jobs.price(np.random.default_rng(0).choice(rows, _MISFITS + 2, replace=False)))

    def cannot_fit(self) -> NDArray[np.bool_]:
        room, used, capacity = self.floors["room"], self.jobs.figures["ub_bytes"], self.jobs.subject.target.ub_bytes
        is_too_large: NDArray[np.bool_] = np.isinf(room)
        for copies in (0, 1):
            is_alike = self.jobs.words[:, DOUBLE_BUFFER] == copies
            seen = np.flatnonzero(is_alike & (used > 0) & (room > 0) & (room < np.inf))
            if np.count_nonzero(used[seen] > capacity) >= _MISFITS:
                is_too_large |= is_alike & (room * _MARGIN * (used[seen] / room[seen]).min(initial=1) > capacity)
        return is_too_large

    def least_costs(self) -> tuple[Array, Array]:
        """Latency and cycles. Should a priced candidate have cost less than its floor, all floors drop as much."""
        floors, counts, figures = self.floors, self.counts[self.tilings], self.jobs.figures
        rate = np.where((counts["total"] > 0) | (self.vector_ratio == np.inf), 0, _MARGIN * self.vector_ratio)
        computing = np.maximum(counts["vector"], counts["scalar"]) * floors["busiest_share"] + rate * floors["vector"]
        moving = np.maximum(counts["loads"], counts["stores"]) * floors["moving_share"]
        latency = floors["launch"] + np.maximum.reduce([floors["memory"], floors["elsewhere"], computing, moving])
        cycles = np.maximum(counts["total"], floors["all_transfers"] + rate * floors["all_vector"])
        for least, actual in ((latency, figures["latency"]), (cycles, figures["cycles"])):
            np.floor(least, out=least)
            is_below = actual < least
            least *= (actual[is_below] / least[is_below]).min(initial=1) ** 2
        return np.where(self.cannot_fit(), np.inf, latency), cycles

    def contenders(self) -> Rows:
        """Those not yet priced that may be among the best, the most promising first."""
        (latency, cycles), figures = self.least_costs(), self.jobs.figures
        is_open, leaders = ~self.jobs.is_priced, np.flatnonzero(figures["latency"] < np.inf)
        leaders = leaders[ranking(*(figures[name][leaders] for name in ("latency", "cycles", "ub_bytes")))]
        beyond = leaders[np.cumsum(self.copies[leaders]) >= self.top]
        if len(beyond):
            last = figures[beyond[0]]
            is_open &= (latency < last["latency"]) | ((latency == last["latency"]) & (cycles <= last["cycles"]))
        rows = np.flatnonzero(is_open)
        return rows[np.lexsort([cycles[rows], latency[rows]])]

    def rounds(self) -> Iterator[int]:
        """After each, yields how many rows are still in question."""
        unknown = np.flatnonzero(~self.is_counted[self.tilings] & (self.floors["room"] < np.inf))
        self.count(np.random.default_rng(0).permutation(unknown)[:_SAMPLE])
        self.try_large_ones()
        while len(rows := self.contenders()):
            yield len(rows)
            is_ready, priced = self.is_counted[self.tilings[rows]], np.count_nonzero(self.jobs.is_priced)
            batch = max(_LEAST_PRICED, priced // (8 if is_ready.all() else 16))
            sum(self.jobs.price(rows[is_ready][:batch]))
            self.count(rows[~is_ready][: max(_LEAST_COUNTED, np.count_nonzero(self.is_counted) // 2)])
