"""Reading kernels and expressions from text."""

import io
import os
from collections.abc import Iterable

from cce_core._ext.ir import Kernel
from cce_core._ext.text import MAX_TEXT_LENGTH, parse_free_expression, parse_kernel
from cce_core.errors import Error
from cce_core.ir.expressions import Expr
from cce_core.ir.node import items_of


def _require_text(text: str) -> str:
    if not isinstance(text, str):
        raise Error(f"expected text, not {type(text).__name__}")
    if "\r" in text:
        text = io.StringIO(text, newline=None).read()
    # Text copied from a web page has no-break spaces, which would turn an attribute into a comment.
    return text if text.isascii() else text.removeprefix("\ufeff").replace("\xa0", " ")


def parse(text: str, *, args: Iterable[str] = (), file: str = "<text>") -> Kernel:
    """Parse a kernel. `file` is the name that errors give as its place.

    For text with no header, `args` declares buffers and scalars in call order: ["x: float16[n, 16]", "n: int32"].
    """
    declarations = tuple(map(_require_text, items_of(args))) if args else ()
    return parse_kernel(_require_text(text), str(file), declarations)


def load(path: str | os.PathLike[str], *, args: Iterable[str] = ()) -> Kernel:
    """Parse the kernel in a UTF-8 file. `args` is as for `parse`."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a path, not {type(path).__name__}")
    try:
        with open(path, encoding="utf-8") as stream:
            # A bounded read reserves its whole bound, which is enough, even after a BOM, to show too long a text.
            fits = os.path.isfile(path) and os.path.getsize(path) <= MAX_TEXT_LENGTH
            text = stream.read(-1 if fits else MAX_TEXT_LENGTH + 2)
    except OSError as fault:
        raise Error(f"{path}: {fault.strerror}") from None
    except UnicodeDecodeError as fault:
        raise Error(f"{path}: byte {fault.start + 1} is not UTF-8; save the file as UTF-8") from None
    return parse(text, args=args, file=os.fspath(path))


def parse_expr(text: str) -> Expr:
    """Parse one expression, keeping the tree as written. Its names are int32 variables."""
    return parse_free_expression(_require_text(text).strip())
