"""What was decided in making a built kernel, and what came of it: the result of `Built.explain`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cce_core._ext.ir import Kernel
from cce_core.checking.binding import Bound, Params
from cce_core.checking.estimation import Estimate, estimate
from cce_core.errors import Error
from cce_core.ir import Load, Pointer, walk
from cce_core.lowering.explanation import Explanation, StatementReport
from cce_core.target import Target

_PRICING_STEPS = 10**8
_FINISHES = {
    "stored": "the cube stores the result",
    "fused": "the vector cores take each block while the cube does the next",
    "staged": "the vector cores take the result after a barrier",
}


@dataclass(frozen=True)
class Schedule:
    """How one phase of a kernel is tiled. The first three fields are the arguments of `tile`."""

    tiles: Mapping[str, int] = field(hash=False)
    parts: int = 1
    whole_rows: tuple[str, ...] = ()
    small: "tuple[str, Schedule] | None" = None
    """A condition on an axis's extent, and the schedule that takes over where it holds."""

    def __str__(self) -> str:
        facts = [f"tiles of {', '.join(f'{axis}={size}' for axis, size in self.tiles.items()) or 'one element'}"]
        if self.parts > 1:
            facts.append(f"reductions in {self.parts} parts, joined through the workspace")
        if self.whole_rows:
            facts.append(f"whole rows of {' and '.join(self.whole_rows)} kept in UB")
        if self.small:
            facts.append(f"where {self.small[0]}, {self.small[1]}")
        return "; ".join(facts)


@dataclass(frozen=True)
class ProductSchedule:
    """How the cubes do one product."""

    tiles: Mapping[str, int] = field(hash=False)
    """Along the axes that stand for M, N and K. The last is the depth in L1."""
    step: int
    """The depth in L0."""
    parts: int
    finish: str
    """What becomes of the sums: `stored` by the cube, `fused` with vector work block by block, or `staged` whole."""

    def __str__(self) -> str:
        tiles = ", ".join(f"{axis}={size}" for axis, size in self.tiles.items())
        parts = f"; K in {self.parts} parts" if self.parts > 1 else ""
        return f"cube tiles of {tiles}, in steps of {self.step}{parts}; {_FINISHES[self.finish]}"


@dataclass(frozen=True)
class Decisions:
    cores: int | None = None
    """The most that were allowed; None if none were asked for."""
    double_buffer: bool = False
    schedules: tuple[Schedule | ProductSchedule | None, ...] = ()
    """For each phase that `compile` found; None where it stays as written."""
    params: Mapping[str, float] = field(default_factory=dict, hash=False)
    notes: tuple[str, ...] = ()


class BuiltExplanation(Explanation):
    """The statements' reports, with what holds for the whole kernel. `str` gives all of it as text."""

    target: Target
    kind: str
    """As in `Built.launch`."""
    decisions: Decisions
    estimate: Estimate | None
    """At `params`. None if a parameter has no value, or the kernel cannot be priced."""
    params: Mapping[str, float]
    roofline_microseconds: float | None
    notes: list[str]
    """Each thing that was given up, and why."""

    @property
    def schedules(self) -> tuple[Schedule | ProductSchedule | None, ...]:
        return self.decisions.schedules

    @property
    def busiest_pipe(self) -> str | None:
        return max(self.estimate.pipes, key=self.estimate.pipes.__getitem__) if self.estimate else None

    @property
    def roofline_ratio(self) -> float | None:
        if not self.estimate or not self.roofline_microseconds:
            return None
        return self.estimate.microseconds / self.roofline_microseconds

    @property
    def _available_cores(self) -> str:
        vectors, cubes = self.target.cores, self.target.cubes
        if not cubes or self.kind == "vector":
            return str(vectors)
        return f"{cubes} cubes" if self.kind == "cube" else f"{cubes + vectors} cubes and vector cores"

    @property
    def summary(self) -> str:
        """The text without the statements' reports."""
        lines = [f"schedule: {each or 'as written'}" for each in self.schedules]
        buffering = "double buffering" if self.decisions.double_buffer else "single buffering"
        if cost := self.estimate:
            sizes = "".join(f", {name}={value}" for name, value in self.params.items())
            lines.append(f"cores: {cost.cores} of {self._available_cores} work, with {buffering}")
            lines.append(f"modelled time on {self.target.name}{sizes}: {cost.microseconds:.1f} us")
            if self.roofline_ratio:
                lines[-1] += f", {self.roofline_ratio:.2f} times the roofline of {self.roofline_microseconds:.1f} us"
            share = max(cost.pipes.values()) / max(cost.latency, 1)
            lines.append(f"busiest pipe: {self.busiest_pipe}, for {share:.0%} of that time")
        return "\n".join(lines + [f"note: {note}" for note in self.notes])

    def __str__(self) -> str:
        return "\n".join([self.summary, *map(str, self)]).strip()


def _roofline_cycles(built: Kernel, target: Target, params: Params, cost: Estimate) -> float:
    """To move each argument once each way that it goes, or else to do the products on all cubes."""
    moved: set[tuple[str, str]] = set()
    for node in walk(built.body):
        if isinstance(node, Pointer | Load) and node.buffer.scope == "GM":
            moved.update((node.buffer.name, way) for way in (node.access if isinstance(node, Pointer) else "r"))
    sizes = {each.name: each.size * each.dtype.itemsize for each in Bound(built, params, target, 1).arguments}
    least = sum(sizes.get(name, 0) for name, _ in moved)
    products = cost.by_class["cube"] / (target.cubes or target.cores)
    if target.prices.paths is None:  # each core has a path of its own in each direction
        return max(least / (2 * target.cores * target.prices.dma_bytes_per_cycle), products)
    return max(min(least, cost.traffic) / target.prices.paths.gm_bytes_per_cycle, products)


def _why_fewer_cores(launched: object, target: Target, decisions: Decisions, cost: Estimate | None) -> list[str]:
    allowed = decisions.cores or 1
    if launched == 1 and allowed > 1:
        causes = "its trips depend on each other, or it has only one"
        if target.prices.paths is None:
            causes += f", or two would share a 32-byte block of an output; and {target.name} has no barrier"
        if decisions.schedules and all(decisions.schedules):
            return [f"one core: the work is too small to pay for more, or no tile loop can be shared: {causes}"]
        return [f"one core: no outer loop can be shared: {causes}"]
    if cost and cost.cores < allowed and not cost.by_class["cube"]:
        cause = "the independent trips come to so many equal shares"
        if decisions.schedules and target.prices.launch_per_core:
            cause += ", or the work is too small to pay for starting more"
        return [f"{cost.cores} of {allowed} cores: {cause}"]
    return []


def explain_built(
    built: Kernel,
    target: Target,
    reports: Iterable[StatementReport],
    decisions: Decisions,
    launch: Mapping[str, Any],
    params: Params | None,
) -> BuiltExplanation:
    result = BuiltExplanation(reports)
    result.target, result.decisions, result.notes = target, decisions, list(decisions.notes)
    result.kind = launch["kind"]
    result.params, result.estimate, result.roofline_microseconds = {**decisions.params, **(params or {})}, None, None
    try:
        result.estimate = estimate(built, result.params, max_steps=_PRICING_STEPS)
        result.roofline_microseconds = (
            _roofline_cycles(built, target, result.params, result.estimate) / target.megahertz
        )
    except Error as refusal:
        if params is not None:
            raise
        result.notes.append(f"no modelled time: {str(refusal).splitlines()[0]}")
    result.notes += _why_fewer_cores(launch["cores"], target, decisions, result.estimate)
    result.notes += dict.fromkeys(f"scalar code at line {each.line}: {each.reason}" for each in result if each.scalar)
    return result
