"""Worker threads that Ctrl-C can stop. Python sends signals to the main thread alone."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

MAX_WORKERS = 4096

_worker = threading.local()


class _Abandoned(BaseException):
    """Ends work whose result nobody waits for. Like KeyboardInterrupt, it passes `except Exception`."""


def check_stop() -> None:
    """Long work calls this now and then. On the main thread, the call itself lets signal handlers run."""
    stop = getattr(_worker, "stop", None)
    if stop is not None and stop.is_set():
        raise _Abandoned


@contextmanager
def stoppable_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose work under way ends at its next `check_stop` once the block is left."""
    stop = threading.Event()
    with ThreadPoolExecutor(count, "cce_core", setattr, (_worker, "stop", stop)) as pool:
        try:
            yield pool
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
