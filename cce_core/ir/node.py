"""The base of all node classes, and the descriptors that read their fields."""

import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from types import FrameType
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np

from cce_core._ext.ir import View, register_class
from cce_core.errors import CheckError
from cce_core.isa.elements import DType

T = TypeVar("T")
TypeLike: TypeAlias = str | type | np.dtype


def user_place() -> tuple[str, int]:
    """The file and line of the innermost caller outside this package."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cce_core."):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def misuse(cause: str) -> CheckError:
    """An error that points at the user's line."""
    file, line = user_place()
    return CheckError.at(cause, file, line, linecache.getline(file, line).strip())


class Spellings:
    """The words that stand in Python for the members of a compiled enumeration."""

    def __init__(self, what: str, members: type[Enum], case: Callable[[str], str] = str.lower) -> None:
        self.what, self.case = what, case
        self.codes = {case(name): int(member.value) for name, member in members.__members__.items()}
        self.names = {code: name for name, code in self.codes.items()}

    def code(self, name: str) -> int:
        code = self.codes.get(self.case(name)) if isinstance(name, str) else None
        if code is None:
            raise misuse(f"unknown {self.what} {name!r}: choose from {', '.join(self.codes)}")
        return code


DTYPES = Spellings("type", DType)


def type_name(dtype: TypeLike) -> str:
    """The name of a type that is given by name or as NumPy gives it."""
    if isinstance(dtype, str) and dtype in DTYPES.codes:
        return dtype
    if isinstance(dtype, type | np.dtype):
        dtype = np.dtype(dtype).name
    return DTYPES.names[DTYPES.code(dtype)]


class Part(Generic[T]):
    """A field that is one of the node's parts, or an item nested in one."""

    def __init__(self, *path: int) -> None:
        self.path = path

    def __get__(self, node: View | None, owner: type) -> T:
        value: Any = self if node is None else node._parts
        for index in () if node is None else self.path:
            value = value[index] if value else ()
        return value  # type: ignore[no-any-return]


class Mode:
    """A field that is the node's mode, as a word."""

    def __init__(self, spellings: Spellings) -> None:
        self.spellings = spellings

    def __get__(self, node: View | None, owner: type) -> str:
        return self.spellings.what if node is None else self.spellings.names[node._header[2]]


class Draft:
    """Shared by a builder's symbols and all that is made of them. It is open while the kernel is being written."""

    is_open = True


class Node(View):
    """An immutable node. Equality and hashing are structural, and `match` takes the fields in constructor order."""

    __slots__ = ("_draft",)
    _draft: Draft  # unset in a node that owes nothing to a builder
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _keywords: ClassVar[tuple[str, ...]] = ()  # the constructor's other arguments, which hold no nodes
    _op: ClassVar[int]

    def __init_subclass__(cls, op: int | None = None) -> None:
        if op is not None:
            cls._op = int(op)
            register_class(op, cls)

    def _fill(self, *parts: object, dtype: str = "void", mode: int = 0, lanes: int = 1, line: int = 0) -> None:
        if not (isinstance(lanes, int) and 1 <= lanes < 1 << 16 and isinstance(line, int) and 0 <= line < 1 << 31):
            raise misuse("lanes go from 1 to 65535, and a line is a whole number from 0")
        self._define(self._op, DTYPES.codes[dtype], mode, lanes, line, parts)
        for part in nodes_in(parts):
            if draft := getattr(part, "_draft", None):
                self._draft = draft
                break

    @property
    def children(self) -> tuple["Node", ...]:
        """The nodes directly below, in the order of the fields."""
        return tuple(nodes_in(tuple(getattr(self, name) for name in self.__match_args__)))

    def replace(self, **changes: Any) -> Self:
        """A node of the same kind with some fields changed."""
        fields = {name: getattr(self, name) for name in self.__match_args__ + self._keywords}
        if unknown := changes.keys() - fields.keys():
            raise misuse(f"{type(self).__name__} has no field {min(unknown)}; it has {', '.join(fields)}")
        return type(self)(**fields | changes)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Typed(Node):
    """A node that has an element type."""

    __slots__ = ()

    @property
    def dtype(self) -> str:
        return DTYPES.names[self._header[1]]


def nodes_in(field: object) -> Iterator[Node]:
    if isinstance(field, Node):
        yield field
    elif isinstance(field, tuple):
        for item in field:
            yield from nodes_in(item)


def require(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        raise misuse(f"expected {what}, not {type(value).__name__}")
    return value


def items_of(values: Any) -> tuple[Any, ...]:
    """A sequence as a tuple. Anything else counts as a sequence of one."""
    is_sequence = hasattr(values, "__iter__") and not isinstance(values, Node | str | Mapping)
    return tuple(values) if is_sequence else (values,)
