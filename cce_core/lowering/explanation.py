"""How each statement of a kernel was lowered."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_SHOWN_WIDTH = 110


@dataclass(frozen=True)
class StatementReport:
    """One store, with the loops that went into its instructions."""

    line: int
    statement: str
    pattern: str
    instruction: str | None
    mask_rate: float | None
    """The share of issued vector lanes that are on."""
    mask_rates: dict[str, float]
    """AKG's rating of each pattern that applies to the last vector instruction; empty for symbolic shapes."""
    cycles: int
    """Modelled, over all the statement's runs on all cores."""
    exact: bool
    """False if `cycles` rests on a guessed size, or counts both arms of a branch."""
    scalar: bool
    """Whether there is a scalar loop over elements."""
    reason: str | None
    """Why there is, or why the kernel runs on one core."""

    def __str__(self) -> str:
        shown = self.statement if len(self.statement) <= _SHOWN_WIDTH else self.statement[:_SHOWN_WIDTH] + " ..."
        facts = [f"{self.instruction}, pattern {self.pattern}" if self.instruction else self.pattern]
        if self.mask_rate is not None:
            facts.append(f"{self.mask_rate:.0%} of lanes on")
        facts.append(f"{'' if self.exact else 'about '}{self.cycles} modelled cycles")
        lines = [f"line {self.line}: {shown}", ", ".join(facts)]
        if self.mask_rates:
            lines.append("mask rates: " + ", ".join(f"{name} {rate:.3f}" for name, rate in self.mask_rates.items()))
        if self.reason:
            lines.append(f"scalar loop: {self.reason}" if self.scalar else self.reason)
        return "\n    ".join(lines)


class Explanation(tuple[StatementReport, ...]):
    """The reports in program order. `str` gives them as text."""

    __slots__ = ()

    def __str__(self) -> str:
        return "\n".join(map(str, self))


def explain(records: Iterable[dict[str, Any]]) -> Explanation:
    return Explanation(StatementReport(**record) for record in records)
