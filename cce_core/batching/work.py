"""What a worker does with one chunk. All of it pickles, so the worker may be another process."""

import os
from collections.abc import Callable
from typing import TypeVar

from cce_core._ext.ir import Kernel
from cce_core._ext.pipeline import lower_chunk
from cce_core.building.built import Built
from cce_core.checking.binding import Params
from cce_core.errors import Error
from cce_core.ir.text import load, parse
from cce_core.lowering.lower import Lowered
from cce_core.lowering.passes import DEFAULT_PASSES
from cce_core.target import Target
from cce_core.threads import check_stop
from cce_core.tuning.compiling import compile

Source = Kernel | str | os.PathLike[str] | Error
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def screen(item: object) -> Source:
    """Turns what is no kernel into an error before it is sent, since it might not pickle."""
    if isinstance(item, (Kernel, str, Error, os.PathLike)):
        return item
    return Error(f"expected a Kernel, its text or its path, not {type(item).__name__}")


def _attempt(step: Callable[[_Item], _Result], item: _Item) -> _Result | Error:
    check_stop()
    try:
        return step(item)
    except MemoryError:  # no fault of this kernel
        raise
    except Error as refusal:
        return refusal.with_traceback(None)  # its frames would keep the whole chunk alive
    except Exception as fault:  # from a pass or an emitter of the caller's
        error = Error(f"{getattr(item, 'file', item)}: {type(fault).__name__}: {fault}")
        error.__cause__ = fault
        return error


def _read(source: str | os.PathLike[str]) -> Kernel:
    return parse(source) if isinstance(source, str) and ("\n" in source or "\r" in source) else load(source)


def _kernels(chunk: list[Source]) -> list[Kernel | Error]:
    return [item if isinstance(item, (Kernel, Error)) else _attempt(_read, item) for item in chunk]


def one_by_one(step: Callable[[Kernel], _Result], chunk: list[Source]) -> list[_Result | Error]:
    return [item if isinstance(item, Error) else _attempt(step, item) for item in _kernels(chunk)]


def compile_with_own(kernel: Kernel, target: Target | str, params: Params) -> Built:
    """The values are for a whole batch, so the kernel may lack some of the names."""
    return compile(kernel, target, {each.name: params[each.name] for each in kernel.params if each.name in params})


def lower_at_once(target: Target, chunk: list[Source]) -> list[Lowered | Error]:
    items = _kernels(chunk)
    kernels = tuple([item for item in items if not isinstance(item, Error)])
    results = iter(lower_chunk(kernels, DEFAULT_PASSES, target, Lowered))
    return [item if isinstance(item, Error) else next(results) for item in items]
