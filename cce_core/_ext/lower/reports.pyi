from collections.abc import Iterator
from typing import Any, final

RATE_NAMES: tuple[str, ...]

@final
class Reports:
    def __iter__(self) -> Iterator[dict[str, Any]]: ...
