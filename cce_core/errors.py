"""Every error that the package raises on purpose."""

from typing import Any, Self

_SHOWN_WIDTH = 160
_SHOWN_BUFFERS = 8


class Error(Exception):
    """The base of all errors. Details given by keyword become attributes, and survive pickling."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.__dict__.update(details)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, self.__dict__


class ParseError(Error):
    """Text that is not a kernel or an expression. `line` and `column` count from 1."""

    file: str
    line: int
    column: int
    text: str

    @classmethod
    def at(cls, cause: str, file: str, line: int, column: int, text: str) -> Self:
        start = max(0, min(column - _SHOWN_WIDTH // 2, len(text) - _SHOWN_WIDTH))
        shown = text[start : start + _SHOWN_WIDTH].replace("\t", " ")
        message = f"{file}:{line}:{column}: {cause}\n  {shown}\n  {' ' * (column - 1 - start)}^"
        return cls(message, file=file, line=line, column=column, text=text)


class StatementError(Error):
    """A fault of one statement. `line` is 0 where the statement has no source."""

    file: str
    line: int
    statement: str

    @classmethod
    def at(cls, cause: str, file: str, line: int, statement: str) -> Self:
        place = f"{file}:{line}" if line else file
        shown = statement if len(statement) <= 2 * _SHOWN_WIDTH else statement[: 2 * _SHOWN_WIDTH] + " ..."
        return cls(f"{cause}\n  at {place}   {shown}", file=file, line=line, statement=statement)


class CheckError(StatementError):
    """A node that breaks a rule of form, type or scope."""


class LoweringError(StatementError):
    """A statement that cannot be lowered for the target."""


class SimulationError(StatementError):
    """A statement or an instruction that is illegal when it runs."""


class RaceError(SimulationError):
    """Accesses that nothing orders, or a misused flag. `earlier` is the other statement, where there is one."""

    earlier: StatementError | None = None

    def after(self, earlier: StatementError) -> Self:
        message = f"{self}{str(earlier).replace('  at ', '  after ', 1)}"
        return type(self)(message, **self.__dict__, earlier=earlier)


class CapacityError(StatementError):
    """A kernel that does not fit on the chip. `live` has the bytes of each buffer in use where the most are."""

    scope: str
    needed: int
    capacity: int
    live: dict[str, int]

    @classmethod
    def of(cls, kernel: str, scope: str, needed: int, capacity: int, live: dict[str, int], *place: Any) -> Self:
        """`place` is the file, line and statement."""
        largest = sorted(live, key=live.__getitem__, reverse=True)
        shown = ", ".join(f"{name[:_SHOWN_WIDTH]} ({live[name]} bytes)" for name in largest[:_SHOWN_BUFFERS])
        more = f" and {len(live) - _SHOWN_BUFFERS} more" if len(live) > _SHOWN_BUFFERS else ""
        located = cls.at(f"{kernel} needs {needed} bytes of {scope}, but the target has {capacity}", *place)
        advice = f"use smaller tiles: there is room for {capacity * 100 // needed}% of this"
        message = f"{located}\n  live here: {shown}{more}\n  {advice}"
        return cls(message, **vars(located), scope=scope, needed=needed, capacity=capacity, live=live)


class LimitError(Error):
    """Input past one of the stated limits."""
