"""`compile`: chooses a schedule by formula, and among the best few by the cost model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cce_core._ext.ir import Kernel
from cce_core._ext.tune import Nests, Proposer
from cce_core.building.built import Built, build
from cce_core.building.explaining import Schedule
from cce_core.checking.binding import Bound, Params, is_lowered
from cce_core.errors import CapacityError, Error, LoweringError
from cce_core.target import Target, resolve_target
from cce_core.tuning.tiling import expanded
from cce_core.tuning.typical_sizes import typical_values

_Record = tuple[tuple[int, ...], int, int]  # sizes, parts, and a bit for each argument with whole rows
_Small = tuple[int, _Record] | None

_MOST_PRICED = 4  # for each way of reading the kernel
_MOST_MISFITS = 12
_NEAR_FLOOR = 1.06
_WORTH_BUILDING = 0.97  # a forecast must be below this share of the best time so far
_PRICING_STEPS = 10**6


@dataclass(frozen=True)
class _Proposal:
    records: tuple[_Record | None, ...]  # by phase
    double_buffer: bool
    cycles: float
    floor: float
    ub_bytes: int


@dataclass(frozen=True)
class _Attempt:
    built: Built
    cycles: float
    is_near_floor: bool = False


def _latency(built: Built, params: Params) -> float | None:
    """None where data steers the kernel, so that pricing it would mean running it."""
    try:
        session = Bound(built, params, built.target, _PRICING_STEPS).session
        if not session.needs_data:
            session.meter(False)
            return session.cost[0]
    except Error:
        pass  # as when the typical values break an assertion
    return None


def _cause(refusal: Error) -> str:
    where = f"line {refusal.line}" if isinstance(refusal, LoweringError) else "the kernel"
    return f"{where} is built as written: {str(refusal).splitlines()[0].removeprefix('cannot tile: ')}"


def _noted(built: Built, params: Params, schedules: Sequence[Schedule | None], refusals: Sequence[Error]) -> Built:
    notes = (*map(_cause, refusals), *built._decisions.notes)
    built._decisions = replace(built._decisions, schedules=tuple(schedules), params=params, notes=notes)
    return built


class _Chooser:
    def __init__(self, kernel: Kernel, nests: Nests, target: Target, params: dict[str, float]) -> None:
        self.kernel, self.nests, self.target, self.params = kernel, nests, target, params
        values = [int(value) if isinstance(value, int) and value < 2**63 else 0 for value in params.values()]
        self.proposer, self.phases = Proposer(nests, target._machine, values), nests.phases
        self.room = target.ub_bytes  # as forecasts count it
        self.failure: Error | None = None

    def proposals(self, double_buffer: bool, thorough: bool) -> Iterator[_Proposal]:
        """The best schedule of every phase, then the second best, and so on."""
        found = {
            phase: self.proposer.propose(phase, double_buffer, self.room, thorough)
            for phase, axes in enumerate(self.phases)
            if axes is not None
        }
        for rank in range(max(map(len, found.values())) if all(found.values()) else 0):
            chosen = {phase: ranked[min(rank, len(ranked) - 1)] for phase, ranked in found.items()}
            records = tuple(chosen[phase][0] if phase in chosen else None for phase in range(len(self.phases)))
            _, cycles, floors, sizes = zip(*chosen.values(), strict=True)
            yield _Proposal(records, double_buffer, sum(cycles), sum(floors), max(sizes))

    def schedule(self, phase: int, record: _Record, small: _Small = None) -> Schedule:
        (sizes, parts, rows), axes = record, self.phases[phase] or []
        tiles = {name: size for (name, _), size in zip(axes, sizes, strict=True)}
        names = (
            tuple(each.name for position, each in enumerate(self.kernel.args) if rows >> position & 1) if rows else ()
        )
        if small is None:
            return Schedule(tiles, parts, names)
        axis = next(name for name, extent in axes if extent is None)
        return Schedule(tiles, parts, names, (f"{axis} has under {small[0]} trips", self.schedule(phase, small[1])))

    def build(self, proposal: _Proposal, small: Sequence[_Small]) -> Built:
        scheduled = self.proposer.write(proposal.records, small, proposal.double_buffer)
        built = build(scheduled, self.target, cores=self.target.cores, double_buffer=proposal.double_buffer)
        schedules = [each and self.schedule(phase, each, small[phase]) for phase, each in enumerate(proposal.records)]
        return _noted(built, self.params, schedules, self.nests.refusals)

    def with_small_versions(self, proposal: _Proposal, built: Built) -> Built:
        room = self.room
        for _ in range(2):
            small = [
                record and self.proposer.small_version(phase, record, proposal.double_buffer, room)
                for phase, record in enumerate(proposal.records)
            ]
            try:
                return self.build(proposal, small) if any(small) else built
            except CapacityError:
                room //= 2
        return built

    def ranked(self, thorough: bool) -> list[_Proposal]:
        found = list(self.proposals(True, thorough))
        if thorough or not found:
            found += self.proposals(False, False)
        return sorted(found, key=lambda each: each.cycles)

    def choose(self) -> _Attempt | None:
        """A forecast can be wrong about room: each schedule that does not fit lowers what the next may take."""
        best: tuple[float, _Proposal, Built] | None = None
        tried: set[_Proposal] = set()
        waiting, thorough, priced = self.ranked(False), False, 0
        while priced < _MOST_PRICED and len(tried) - priced < _MOST_MISFITS:
            waiting = [each for each in waiting if each not in tried]
            if not waiting or (best and waiting[0].cycles > _WORTH_BUILDING * best[0]):
                if thorough:
                    break
                waiting, thorough = self.ranked(True), True
                continue
            tried.add(proposal := waiting[0])
            try:
                built = self.build(proposal, [None] * len(self.phases))
            except CapacityError as misfit:
                self.failure = misfit
                self.room = int(proposal.ub_bytes * min(misfit.capacity / misfit.needed, 0.95))
                waiting = self.ranked(thorough)
                continue
            except LoweringError as refusal:
                self.failure = refusal
                break
            cycles, priced = _latency(built, self.params) or proposal.cycles, priced + 1
            if best is None or cycles < best[0]:
                best = cycles, proposal, built
            if cycles <= _NEAR_FLOOR * proposal.floor:
                break
            if len(built._decisions.notes) > len(self.nests.refusals):  # it fits only at a price
                self.room = int(proposal.ub_bytes * 0.85)
                waiting = self.ranked(thorough)
        if best is None:
            return None
        return _Attempt(self.with_small_versions(*best[1:]), best[0], best[0] <= _NEAR_FLOOR * best[1].floor)

    def as_written(self) -> _Attempt:
        """Temporaries go to GM only as far as they must."""
        refusals: Sequence[Error] = self.nests.refusals or [self.failure or Error("no schedule fits in UB")]
        *roomy, last = [(self.target.ub_bytes * 4, True), (self.target.ub_bytes * 4, False)] + [
            (room, False) for room in (self.target.ub_bytes, self.target.ub_bytes // 16, 0)
        ]
        for room, double_buffer in roomy:
            try:
                return self.attempt(room, double_buffer, refusals)
            except CapacityError:
                continue
        return self.attempt(*last, refusals)

    def attempt(self, room: int, double_buffer: bool, refusals: Sequence[Error]) -> _Attempt:
        kernel = self.proposer.as_written(room)
        built = build(kernel, self.target, cores=self.target.cores, double_buffer=double_buffer)
        return _Attempt(_noted(built, self.params, [None], refusals), _latency(built, self.params) or math.inf)


def compile(kernel: Kernel, target: Target | str, params: Params | None = None) -> Built:
    """Choose fusion, tiles, cores and buffering for plain loop nests, and build them.

    `params` are typical values, which guide the choice; the result is right for all values. What cannot be tiled is
    built as it is written, and `explain()` says why.
    """
    source, chip = expanded(kernel), resolve_target(target)
    typical = typical_values(source, params, chip)
    if is_lowered(kernel):
        return _noted(build(kernel, chip, cores=chip.cores), typical, [None], [Error("it is lowered already")])
    chooser = _Chooser(source, Nests(source), chip, typical)
    best = chooser.choose() if chooser.nests.is_tiled else None
    if best is None:
        return chooser.as_written().built
    if chooser.nests.refusals:
        best = min(best, chooser.as_written(), key=lambda each: each.cycles)
    elif (
        not best.is_near_floor
        and (nests := Nests(source, unrolls=True)).phases != chooser.phases
        and not nests.refusals
    ):
        best = min(best, _Chooser(source, nests, chip, typical).choose() or best, key=lambda each: each.cycles)
    return best.built
