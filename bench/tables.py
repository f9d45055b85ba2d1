"""Prints results as Markdown tables, which `python -m bench` copies into the manual."""

from collections.abc import Iterable

_columns: list[str] = []


def start_table(columns: Iterable[str]) -> None:
    _columns[:] = columns
    print(f"\n| {' | '.join(_columns)} |\n|{' --- |' * len(_columns)}", flush=True)


def print_cells(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table_row(cells: dict[str, object]) -> None:
    """A row whose columns differ from those of the last one starts a new table."""
    if list(cells) != _columns:
        start_table(cells)
    print_cells(*cells.values())
