"""The compiled work of a sweep, in chunks that threads share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cce_core._ext.ir import Kernel
from cce_core._ext.pipeline import BuiltinPass
from cce_core._ext.tune import Nests, Sweeper, find_floors
from cce_core.target import Target
from cce_core.tuning.candidates import Array

Rows = NDArray[np.intp]

# These three are laid out as the compiled code writes them.
FIGURES = np.dtype([(name, float) for name in ("reason", "ub_bytes", "mask_rate", "cycles", "latency", "cores_used")])
COUNTS = np.dtype([(name, float) for name in ("vector", "scalar", "loads", "stores", "total")])
FLOORS = np.dtype(
    [
        ("room", float),  # bytes of UB by formula; infinite if it surely cannot be built
        ("launch", float),
        ("memory", float),  # the time in which GM and L2 can serve all cores
        ("vector", float),  # the busiest core's vector work, in the formula's own units
        ("elsewhere", float),  # cycles of its busiest other pipe
        ("all_vector", float),
        ("all_transfers", float),
        ("busiest_share", float),  # of all the work, what some core must do
        ("moving_share", float),  # the same for transfers
    ]
)
UNPRICED = np.array((0, 0, np.nan, np.inf, np.inf, 0), FIGURES)

_CHUNK = 128  # candidates in one compiled call: few enough that threads finish together
_FLOOR_CHUNK = 1 << 14


def _as_table(records: Array) -> NDArray[np.float64]:
    return records.view(float).reshape(len(records), -1)


@dataclass(frozen=True)
class Subject:
    """What all the candidates of a sweep have in common."""

    kernel: Kernel
    nests: Nests | None
    whole_rows: int
    passes: Iterable[BuiltinPass]
    target: Target
    on_cubes: bool

    def sweeper(self) -> Sweeper:
        return Sweeper(self.kernel, self.nests, self.whole_rows, self.passes, self.target._machine, self.on_cubes)


class Jobs:
    """Keeps the figures and the reason of each row of `words` that it is asked to price."""

    def __init__(
        self,
        subject: Subject,
        words: Array,
        setting_count: int,
        workers: int,
        spread: Callable[[Callable[[Rows], int], list[Rows]], Iterator[int]],
    ) -> None:
        self.subject, self.words, self.workers, self.spread = subject, words, workers, spread
        self.settings = words[:, :setting_count]
        self.figures, self.reasons = np.full(len(words), UNPRICED), np.full(len(words), "", object)
        self.is_priced = np.zeros(len(words), bool)

    def _in_chunks(self, work: Callable[[Rows], int], rows: Rows, longest: int) -> Iterator[int]:
        size = max(min(longest, -(-len(rows) // self.workers)), 1)
        return self.spread(work, [rows[start : start + size] for start in range(0, len(rows), size)])

    def price(self, rows: Rows) -> Iterator[int]:
        """Yields how many each chunk had, as it ends."""

        def work(chunk: Rows) -> int:
            sweeper, found = self.subject.sweeper(), self.figures[chunk]
            sweeper.sweep(self.words[chunk], _as_table(found))
            self.figures[chunk], self.is_priced[chunk] = found, True
            self.reasons[chunk] = np.array(list(sweeper.reasons), object)[found["reason"].astype(np.intp)]
            return len(chunk)

        # Candidates that differ only in parameters or buffering become neighbours, and share work.
        return self._in_chunks(work, rows[np.lexsort(self.settings[rows].T)], _CHUNK)

    def counts(self, rows: Rows) -> Array:
        """The cycles of their tilings, once lowered; zeros where that fails."""
        counts = np.zeros(len(rows), COUNTS)

        def work(chunk: Rows) -> int:
            found = counts[chunk]
            self.subject.sweeper().count_cycles(self.words[rows[chunk]], _as_table(found))
            counts[chunk] = found
            return len(chunk)

        sum(self._in_chunks(work, np.arange(len(rows)), _CHUNK))
        return counts

    def floors(self, nests: Nests) -> Array:
        subject, floors = self.subject, np.zeros(len(self.words), FLOORS)

        def work(chunk: Rows) -> int:
            found = _as_table(floors[chunk[0] : chunk[-1] + 1])
            find_floors(nests, subject.whole_rows, subject.target._machine, subject.on_cubes, self.words[chunk], found)
            return len(chunk)

        sum(self._in_chunks(work, np.arange(len(floors)), _FLOOR_CHUNK))
        return floors
