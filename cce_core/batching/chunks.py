"""Hands chunks of items to an executor, and gives their results back in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from cce_core.errors import Error
from cce_core.target import check_count
from cce_core.threads import MAX_WORKERS, stoppable_threads

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Work = Callable[[list[_Item]], list[_Result]]

_MAX_CHUNK = 1 << 24
_USUAL_CHUNK = 128  # a few milliseconds of lowering: long beside a hand-over of the GIL
_STREAMED_CHUNK = 16  # about a millisecond of lowering; no more, since results take some 30 kB each
_CHUNKS_PER_WORKER = 4  # enough to keep the others busy while the oldest chunk is slow


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _chunks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def _shrinking_chunks(items: list[_Item], workers: int) -> Iterator[list[_Item]]:
    """Small towards the end, so that the workers finish together."""
    start = 0
    while start < len(items):
        size = min((len(items) - start) // (_CHUNKS_PER_WORKER * workers) + 1, _USUAL_CHUNK)
        yield items[start : start + size]
        start += size


def _share(work: _Work[_Item, _Result], chunks: list[list[_Item]], workers: int) -> list[_Result]:
    """The calling thread is one of the workers. Each takes the next chunk when it is free."""
    waiting = deque(enumerate(chunks))
    results: list[list[_Result]] = [[] for _ in chunks]

    def take_turns() -> None:
        try:
            while True:
                try:
                    index, chunk = waiting.popleft()
                except IndexError:
                    return
                results[index] = work(chunk)
        finally:
            waiting.clear()  # after a fault, the others need not go on

    helpers = min(workers, len(chunks)) - 1
    with stoppable_threads(max(helpers, 1)) as threads:
        futures = [threads.submit(take_turns) for _ in range(helpers)]
        take_turns()
        for future in futures:
            future.result()
    return list(chain.from_iterable(results))


def _in_order(executor: Executor, calls: Iterable[Callable[[], list[_Result]]], ahead: int) -> Iterator[_Result]:
    pending: deque[Future[list[_Result]]] = deque()
    try:
        for call in calls:
            pending.append(executor.submit(call))
            if len(pending) >= ahead:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


class Spread:
    """How work is shared out: among threads of its own, or on the caller's executor, which it never shuts down."""

    def __init__(self, workers: int | None, executor: Executor | None = None, chunk_size: int | None = None) -> None:
        if executor is not None and not callable(getattr(executor, "submit", None)):
            raise Error(f"executor must be a concurrent.futures executor, not {type(executor).__name__}")
        self._executor = executor
        self._workers = _usable_cores() if workers is None else check_count("workers", workers, 1, MAX_WORKERS)
        self._chunk_size = None if chunk_size is None else check_count("chunk_size", chunk_size, 1, _MAX_CHUNK)

    def stream(self, work: _Work[_Item, _Result], items: Iterable[_Item]) -> Generator[_Result, None, None]:
        """Reads only a few chunks for each worker ahead of the consumer."""
        size = _STREAMED_CHUNK if self._executor is None else _USUAL_CHUNK
        return self._run(work, items, self._chunk_size or size, _CHUNKS_PER_WORKER * self._workers)

    def gather(self, work: _Work[_Item, _Result], items: list[_Item]) -> list[_Result]:
        """Submits all chunks at once, so that an executor of any size is kept busy."""
        if self._executor is None and self._workers > 1:
            chunks = _chunks(items, self._chunk_size) if self._chunk_size else _shrinking_chunks(items, self._workers)
            return _share(work, list(chunks), self._workers)
        share = len(items) // (_CHUNKS_PER_WORKER * self._workers) + 1
        return list(self._run(work, items, self._chunk_size or min(share, _USUAL_CHUNK), len(items)))

    def _run(
        self, work: _Work[_Item, _Result], items: Iterable[_Item], size: int, ahead: int
    ) -> Generator[_Result, None, None]:
        # Bound and not passed, because Dask would search a list of arguments for tasks and keys of its own.
        calls = (partial(work, chunk) for chunk in _chunks(items, size))
        if self._executor is not None:
            yield from _in_order(self._executor, calls, ahead)
        elif self._workers == 1:
            for call in calls:
                yield from call()
        else:
            with stoppable_threads(self._workers) as threads:
                yield from _in_order(threads, calls, ahead)
