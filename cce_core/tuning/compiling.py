"""`compile`: chooses a schedule by formula, and among the best few by the cost model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cce_core._ext.ir import Kernel
from cce_core._ext.tune import Nests, propose_products
from cce_core.building.built import Built, build
from cce_core.building.explaining import ProductSchedule, Schedule
from cce_core.checking.binding import Bound, Params, is_lowered
from cce_core.errors import CapacityError, Error, LoweringError
from cce_core.target import Target, resolve_target
from cce_core.tuning.tiling import expanded, proposer_for
from cce_core.tuning.typical_sizes import typical_values

_Record = tuple[tuple[int, ...], int, int]  # sizes, parts, and a bit for each argument with whole rows
_Ranked = list[tuple[_Record, float, float, int]]  # with the forecast of the cycles, their floor, and the bytes of UB
_Small = tuple[int, _Record] | None

_MOST_PRICED = 4  # for each way of reading the kernel
_MOST_MISFITS = 12
_NEAR_FLOOR = 1.06
_WORTH_BUILDING = 0.97  # a forecast must be below this share of the best time so far
_SMALL_CYCLES = 10**5
_SMALL_BYTES = 1 << 21  # of the arguments
_AS_FORECAST = 1.3
_PRICING_STEPS = 10**7
_CUBE_TERMS = 1 << 26  # with fewer multiplications, the vector cores may be faster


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
    is_final: bool = False
    """Whether no other way of compiling the kernel is worth trying."""
    is_as_forecast: bool = False


def _faster(one: _Attempt, other: _Attempt | None) -> _Attempt:
    return other if other and other.cycles < one.cycles else one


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


def _noted(
    built: Built, params: Params, schedules: Sequence[Schedule | ProductSchedule | None], refusals: Sequence[Error]
) -> Built:
    notes = (*map(_cause, refusals), *built._decisions.notes)
    built._decisions = replace(built._decisions, schedules=tuple(schedules), params=params, notes=notes)
    return built


def _with_product_note(built: Built, cause: str) -> Built:
    note = f"a product runs on the vector cores: {cause}"
    built._decisions = replace(built._decisions, notes=(*built._decisions.notes, note))
    return built


class _Chooser:
    def __init__(self, kernel: Kernel, nests: Nests, target: Target, params: dict[str, float]) -> None:
        self.kernel, self.nests, self.target, self.params = kernel, nests, target, params
        self.proposer, self.phases = proposer_for(nests, target, params), nests.phases
        self.room = target.ub_bytes  # as forecasts count it
        self.failure: Error | None = None
        self.searched: dict[tuple[int, bool, int], _Ranked] = {}

    def search(self, phase: int, double_buffer: bool, thorough: bool) -> _Ranked:
        question = phase, double_buffer, self.room
        if question in self.searched:
            return self.searched[question]
        found, was_thorough = self.proposer.propose(*question, thorough)
        if was_thorough:
            self.searched[question] = found
        return found

    def proposals(self, double_buffer: bool, thorough: bool) -> Iterator[_Proposal]:
        """The best schedule of every phase, then the second best, and so on."""
        found = {
            phase: self.search(phase, double_buffer, thorough)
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

    def with_less_room(self, waiting: list[_Proposal], room: float, thorough: bool) -> list[_Proposal]:
        self.room = min(self.room, int(room))
        return sorted([*waiting, *self.ranked(thorough)], key=lambda each: each.cycles)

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
                self.room, thorough = self.target.ub_bytes, True
                waiting = self.ranked(thorough)
                continue
            tried.add(proposal := waiting[0])
            try:
                built = self.build(proposal, [None] * len(self.phases))
            except CapacityError as misfit:
                self.failure = misfit
                share = min(misfit.capacity / misfit.needed, 0.95)
                waiting = self.with_less_room(waiting, proposal.ub_bytes * share, thorough)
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
                waiting = self.with_less_room(waiting, proposal.ub_bytes * 0.85, thorough)
        if best is None:
            return None
        cycles, proposal, built = best
        built = self.with_small_versions(proposal, built)
        return _Attempt(built, cycles, cycles <= _NEAR_FLOOR * proposal.floor, cycles <= _AS_FORECAST * proposal.cycles)

    def on_cubes(self, aligns: bool = False) -> _Attempt | None:
        """`aligns` copies factors whose rows start inside blocks to a workspace first. It is tried where it may pay."""
        room = self.target.ub_bytes
        while found := propose_products(self.proposer, room, aligns):
            kernel, records, has_ragged_factor, obstacle = found
            try:
                built = build(kernel, self.target, double_buffer=True)
            except CapacityError as misfit:
                if misfit.scope != "UB" or room < self.target.ub_bytes // 8:
                    raise
                room = int(room * min(misfit.capacity / misfit.needed, 0.8))
                continue
            schedules = [
                ProductSchedule(tiles, step, parts, "stored" if is_stored else "fused" if is_fused else "staged")
                for tiles, step, parts, is_fused, is_stored, _ in records
            ]
            is_large = sum(record[-1] for record in records) >= _CUBE_TERMS
            built = _noted(built, self.params, schedules, self.nests.refusals)
            built = _with_product_note(built, obstacle) if obstacle else built
            attempt = _Attempt(built, _latency(built, self.params) or 0, is_large)
            return _faster(attempt, self.on_cubes(True)) if has_ragged_factor and is_large and not aligns else attempt
        return None

    def may_be_best_as_written(self, tiled: _Attempt) -> bool:
        """So it is for some kernels with little data, or with little work that the tiles make slow."""
        if self.kernel.params or tiled.cycles >= _SMALL_CYCLES:
            return False
        return not tiled.is_as_forecast or self.proposer.argument_bytes < _SMALL_BYTES

    def as_written(self, cause: Error | None = None) -> _Attempt:
        """Temporaries go to GM only as far as they must."""
        refusals: Sequence[Error] = self.nests.refusals or [cause or self.failure or Error("no schedule fits in UB")]
        ub = self.target.ub_bytes
        for room, double_buffer in [(4 * ub, True), (4 * ub, False), (ub, False), (ub // 16, False)]:
            with suppress(CapacityError):
                return self.attempt(room, double_buffer, refusals)
        return self.attempt(0, False, refusals)

    def attempt(self, room: int, double_buffer: bool, refusals: Sequence[Error]) -> _Attempt:
        kernel = self.proposer.as_written(room)
        built = build(kernel, self.target, cores=self.target.cores, double_buffer=double_buffer)
        return _Attempt(_noted(built, self.params, [None], refusals), _latency(built, self.params) or math.inf)


def _on_vectors(chooser: _Chooser) -> _Attempt:
    best = chooser.choose() if chooser.nests.is_tiled else None
    if best is None:
        return chooser.as_written()
    if chooser.nests.refusals:
        return _faster(best, chooser.as_written())
    if best.is_final:
        return best
    if chooser.may_be_best_as_written(best):
        with suppress(CapacityError, LoweringError):
            best = _faster(best, chooser.as_written(Error("no tiling was faster")))
    unrolled = Nests(chooser.kernel, unrolls=True)
    if unrolled.refusals or unrolled.phases == chooser.phases:
        return best
    return _faster(best, _Chooser(chooser.kernel, unrolled, chooser.target, chooser.params).choose())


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
    try:
        on_cubes = chooser.on_cubes() if chooser.nests.is_tiled else None
    except (CapacityError, LoweringError) as refusal:
        return _with_product_note(_on_vectors(chooser).built, str(refusal).splitlines()[0])
    return (on_cubes if on_cubes and on_cubes.is_final else _faster(_on_vectors(chooser), on_cubes)).built
