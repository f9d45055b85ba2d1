"""The outcome of a verification."""

from dataclasses import dataclass

from cce_core.errors import SimulationError


@dataclass(frozen=True)
class Verdict:
    """The outcome of `verify`, which is true if `ok`. `str` gives `message`."""

    ok: bool
    message: str
    buffer: str | None = None
    index: int | None = None
    """Flat, as in the kernel's own subscripts."""
    expected: float | None = None
    actual: float | None = None
    error: SimulationError | None = None
    """The illegal instruction or the race, if the candidate did not run to its end."""
    unreached: tuple[str, ...] = ()
    """If `ok`, the sides of the reference's decisions on data that no input took. They are not verified."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.message
