"""Ctrl-C stops a sweep or a batch in the middle of a chunk, on any thread."""

import signal
import time

import numpy as np
import pytest

import cce_core as cce
from cce_core.tuning import sweep_jobs
from tests.tuning_kernels import text

NESTS = [f"for (i, 0, 4000) {{ y[i] = (y[i] + (x[i]*{k}f)) }}" for k in range(450)]
LONG = text("".join(NESTS), "x: float32[4000]; y: float32[4000]")
CHUNK = 4000
PATIENCE = 10  # seconds of CPU; a whole chunk takes several times that

JOBS = {
    "lower_many": lambda workers: cce.lower_many([LONG] * CHUNK, workers=workers, chunk_size=CHUNK),
    "build_many": lambda workers: cce.build_many([LONG] * CHUNK, workers=workers, chunk_size=CHUNK),
    "sweep": lambda workers: cce.sweep(LONG, np.arange(CHUNK), workers=workers),
    "the best of a sweep": lambda workers: cce.sweep(LONG, np.arange(CHUNK), workers=workers, top=CHUNK // 2),
}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("job", JOBS)
def test_a_long_job_stops(job, workers, monkeypatch):
    monkeypatch.setattr(sweep_jobs, "_CHUNK", CHUNK)
    before, start = signal.signal(signal.SIGALRM, signal.default_int_handler), time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            JOBS[job](workers)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert time.process_time() - start < PATIENCE
