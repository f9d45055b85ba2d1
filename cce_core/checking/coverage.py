"""Which way the reference's decisions on data have gone, over all the trials."""

from cce_core.checking.binding import Bound

_RARE = 8  # a side that is taken this many times less often than the other


class Coverage:
    def __init__(self, reference: Bound) -> None:
        self._session = reference.session
        self._met: set[int] = set()
        self._missing: dict[tuple[int, int], str] = {}  # by decision and side
        self.has_contest = False
        """Whether some decision is between two pieces of data."""
        self.seeks_extremes = reference.session.searches
        """Whether one side of such a decision is rare, as it is when a running maximum meets a new element."""

    def add_last_run(self) -> None:
        for number, *counts, is_contest in self._session.decisions():
            if number not in self._met and not all(counts):
                line, text, sides = self._session.describe_decision(number)
                place = f"line {line}: " if line else ""
                quoted = text if len(text) <= 100 else f"{text[:60]} ... {text[-35:]}"
                self._missing |= {(number, side): f"{place}{quoted} never {sides[side]}" for side in (0, 1)}
            if is_contest and number not in self._met:
                self.has_contest = True
                self.seeks_extremes |= min(counts) * _RARE < max(counts)
            self._met.add(number)
            for side in (0, 1):
                if counts[side]:
                    self._missing.pop((number, side), None)

    @property
    def has_decisions(self) -> bool:
        return bool(self._met)

    @property
    def unreached(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for _, text in sorted(self._missing.items())))
