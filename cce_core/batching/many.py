"""`lower_many`, `build_many` and `compile_many`, and their iterator forms."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial

from cce_core.batching.chunks import Spread
from cce_core.batching.work import Source, compile_with_own, lower_at_once, one_by_one, screen
from cce_core.building.built import Built, build
from cce_core.checking.binding import Params
from cce_core.errors import Error
from cce_core.lowering.emitters import Emitter
from cce_core.lowering.lower import Lowered, lower
from cce_core.lowering.passes import Pass
from cce_core.target import Target, check_count, resolve_target


def _sources(kernels: Iterable[Source]) -> Iterator[Source]:
    if isinstance(kernels, str | bytes) or not isinstance(kernels, Iterable):
        raise Error(f"expected a list or an iterator of kernels, not {type(kernels).__name__}")
    return map(screen, kernels)


def _lowering(
    target: Target | str, passes: Iterable[Pass] | None, emitters: Mapping[str, Emitter] | None
) -> Callable[[list[Source]], list[Lowered | Error]]:
    chip = resolve_target(target)
    if passes is None and not emitters:
        return partial(lower_at_once, chip)
    steps = None if passes is None else list(passes)
    return partial(one_by_one, partial(lower, target=chip, passes=steps, emitters=emitters))


def _building(
    target: Target | str | None, double_buffer: bool, cores: int | None
) -> Callable[[list[Source]], list[Built | Error]]:
    chip = None if target is None else resolve_target(target)
    if cores is not None:  # with no target, each kernel's own decides
        check_count("cores", cores, 1, sys.maxsize if chip is None else chip.cores)
    return partial(one_by_one, partial(build, target=chip, double_buffer=double_buffer, cores=cores))


def _compiling(target: Target | str, params: Params | None) -> Callable[[list[Source]], list[Built | Error]]:
    if not isinstance(params, Mapping | None):
        raise Error(f"params maps names to numbers, and cannot be {type(params).__name__}")
    return partial(one_by_one, partial(compile_with_own, target=resolve_target(target), params=dict(params or {})))


def lower_many(
    kernels: Iterable[Source],
    target: Target | str = "ascend910",
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    passes: Iterable[Pass] | None = None,
    emitters: Mapping[str, Emitter] | None = None,
) -> list[Lowered | Error]:
    """Lower kernels, their texts or their paths. The results are in input order, with an `Error` for each that fails.

    They run on `workers` threads, by default one for each core, or on `executor`, `chunk_size` kernels to a task.
    """
    return Spread(workers, executor, chunk_size).gather(_lowering(target, passes, emitters), list(_sources(kernels)))


def iter_lower(
    kernels: Iterable[Source],
    target: Target | str = "ascend910",
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    passes: Iterable[Pass] | None = None,
    emitters: Mapping[str, Emitter] | None = None,
) -> Generator[Lowered | Error, None, None]:
    """`lower_many` in bounded memory: it reads only a few chunks ahead for each of `workers`."""
    return Spread(workers, executor, chunk_size).stream(_lowering(target, passes, emitters), _sources(kernels))


def build_many(
    kernels: Iterable[Source],
    target: Target | str | None = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    double_buffer: bool = False,
    cores: int | None = None,
) -> list[Built | Error]:
    """As `lower_many`, for `build`."""
    work = _building(target, double_buffer, cores)
    return Spread(workers, executor, chunk_size).gather(work, list(_sources(kernels)))


def iter_build(
    kernels: Iterable[Source],
    target: Target | str | None = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    double_buffer: bool = False,
    cores: int | None = None,
) -> Generator[Built | Error, None, None]:
    """As `iter_lower`, for `build`."""
    return Spread(workers, executor, chunk_size).stream(_building(target, double_buffer, cores), _sources(kernels))


def compile_many(
    kernels: Iterable[Source],
    target: Target | str,
    params: Params | None = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
) -> list[Built | Error]:
    """As `lower_many`, for `compile`. Each kernel takes from `params` the names that it has."""
    return Spread(workers, executor, chunk_size).gather(_compiling(target, params), list(_sources(kernels)))


def iter_compile(
    kernels: Iterable[Source],
    target: Target | str,
    params: Params | None = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
) -> Generator[Built | Error, None, None]:
    """As `iter_lower`, for `compile`."""
    return Spread(workers, executor, chunk_size).stream(_compiling(target, params), _sources(kernels))
