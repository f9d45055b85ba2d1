"""Many kernels at once: order, errors in place, bounded reading, and executors of every kind."""

import gc
import multiprocessing
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count, islice

import pytest

import cce_core as cce
from tests.corpus import MANIFEST, kernel_path, needs_corpus
from tests.random_nests import Nest


def scaling_text(size, dtype="float16"):
    return f"""// kernel scale_{size}
// arg x: {dtype}[{size}]
// attr [a] storage_scope = "local.UB"
allocate a[{dtype} * {size}]
for (i, 0, {size}) {{
  a[i] = x[i]
}}
for (i, 0, {size}) {{
  a[i] = exp(a[i]):{dtype}:PI
}}
for (i, 0, {size}) {{
  x[i] = a[i]
}}
"""


GOOD = [cce.parse(scaling_text(size)) for size in range(100, 4000, 97)]
REFUSED = cce.parse(scaling_text(64, "float64"))
TOO_LARGE = cce.parse(scaling_text(200_000))
MIXED = [REFUSED, *GOOD[:9], REFUSED, REFUSED, TOO_LARGE, *GOOD[9:], REFUSED]
FORMS = [
    (cce.lower_many, cce.lower),
    (cce.iter_lower, cce.lower),
    (cce.build_many, cce.build),
    (cce.iter_build, cce.build),
]


def described(results):
    return [(type(result), str(result)) for result in results]


def one_at_a_time(step, kernels, **options):
    for kernel in kernels:
        try:
            yield step(kernel, **options)
        except cce.Error as error:
            yield error


@pytest.mark.parametrize(("many", "one"), FORMS)
@pytest.mark.parametrize("spread", [{}, {"workers": 1}, {"workers": 3, "chunk_size": 2}, {"chunk_size": 1000}])
def test_results_and_errors_are_those_of_single_calls_in_order(many, one, spread):
    results = list(many(iter(MIXED), "ascend310", **spread))
    assert described(results) == described(one_at_a_time(one, MIXED, target="ascend310"))
    assert isinstance(results[0], cce.LoweringError)
    assert results[1].target.name == "ascend310"


def test_a_result_is_a_whole_lowering():
    (lowered,) = cce.lower_many([cce.parse(scaling_text(300))])
    assert lowered.explain() == cce.lower(cce.parse(scaling_text(300))).explain() != ()
    assert cce.verify(cce.parse(scaling_text(300)), lowered).ok
    assert cce.lower_many([]) == []


def test_texts_paths_and_rubbish_each_get_their_own_result(tmp_path):
    path = tmp_path / "good.ir"
    path.write_text(scaling_text(100))
    results = cce.lower_many([path, str(path), scaling_text(100), tmp_path / "absent.ir", "for (\n", None])
    assert results[:3] == [cce.lower(GOOD[0])] * 3
    assert "absent.ir" in str(results[3])
    assert isinstance(results[4], cce.ParseError)
    assert "not NoneType" in str(results[5])


def test_errors_pass_from_one_stage_to_the_next():
    refused, large, good = cce.iter_build(cce.iter_lower([REFUSED, TOO_LARGE, GOOD[0]]))
    assert (type(refused), type(large), type(good)) == (cce.LoweringError, cce.CapacityError, cce.Built)


def test_a_pass_that_raises_costs_only_its_kernel():
    def fussy(kernel):
        return 1 / 0 if kernel.name == GOOD[1].name else kernel

    first, second, third = cce.lower_many(GOOD[:3], passes=iter([fussy, *cce.default_passes()]), chunk_size=3)
    assert [first, third] == [cce.lower(GOOD[0]), cce.lower(GOOD[2])]
    assert isinstance(second, cce.Error)
    assert isinstance(second.__cause__, ZeroDivisionError)


def test_build_options_reach_every_kernel():
    kernel = cce.load("cce_core/examples/row_sums.ir")
    options = {"double_buffer": True, "cores": 4}
    assert cce.build_many([kernel] * 2, **options) == [cce.build(kernel, **options)] * 2 != [cce.build(kernel)] * 2
    with pytest.raises(cce.Error, match="cores"):
        cce.build_many([kernel], "ascend310", cores=3)


def test_compiling_gives_each_kernel_its_own_parameters():
    norm, params = cce.load("cce_core/examples/rms_norm.ir"), {"rows": 2}
    expected = [cce.compile(norm, "ascend910b", params), cce.compile(GOOD[0], "ascend910b")]
    assert expected[0] != cce.compile(norm, "ascend910b")
    *built, bad = cce.compile_many([norm, GOOD[0], "for (\n"], "ascend910b", params, workers=2)
    assert (built, type(bad)) == (expected, cce.ParseError)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        (remote,) = cce.iter_compile(iter([norm]), "ascend910b", params, executor=pool)
    assert str(remote.explain()) == str(expected[0].explain())
    with pytest.raises(cce.Error, match="params"):
        cce.compile_many([norm], "ascend910b", [64])


def test_an_iterator_reads_little_ahead_and_leaves_no_thread():
    taken, before = count(), threading.active_count()
    results = cce.iter_lower((GOOD[0] for _ in taken), workers=2, chunk_size=5)
    assert list(islice(results, 100)) == [cce.lower(GOOD[0])] * 100
    results.close()
    assert next(taken) <= 100 + 2 * 4 * 5
    assert threading.active_count() == before


def test_the_calling_thread_is_one_of_the_workers():
    meeting, threads = threading.Barrier(2, timeout=60), set()

    def meet(kernel):
        threads.add(threading.current_thread())
        meeting.wait()
        return kernel

    assert cce.lower_many(GOOD[:2], passes=[meet, *cce.default_passes()], workers=2) == list(map(cce.lower, GOOD[:2]))
    assert threading.current_thread() in threads and sum(thread.is_alive() for thread in threads) == 1


@pytest.mark.parametrize("in_caller", [False, True])
def test_running_out_of_memory_in_any_worker_ends_the_batch(in_caller):
    meeting, caller, before = threading.Barrier(2, timeout=60), threading.current_thread(), threading.active_count()

    def fail(kernel):
        meeting.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise MemoryError
        return kernel

    with pytest.raises(MemoryError):
        cce.lower_many(GOOD[:2], passes=[fail], workers=2)
    assert threading.active_count() == before


@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
def test_a_lowering_does_not_depend_on_what_its_thread_lowered_before(target):
    kernels = [REFUSED, *(cce.parse(Nest(seed, symbolic=seed % 2 == 0).text) for seed in range(30))]
    alone = []
    for kernel in kernels:
        with ThreadPoolExecutor(1) as fresh:
            alone += fresh.submit(cce.lower_many, [kernel], target, workers=1).result()
    assert described(cce.lower_many(kernels + kernels[::-1], target, workers=1)) == described(alone + alone[::-1])


def test_dropped_results_leave_no_object_behind():
    def blocks_after(rounds):
        for _ in range(rounds):
            cce.lower_many(MIXED, workers=1)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(2)
    assert blocks_after(50) - before < 50


def test_eight_threads_share_one_kernel():
    results = cce.lower_many([GOOD[-1]] * 800, workers=8, chunk_size=10)
    assert set(map(str, results)) == {str(cce.lower(GOOD[-1]))}


@pytest.mark.parametrize("many", [many for many, _ in FORMS])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"workers": 0}, "workers"),
        ({"workers": "2"}, "workers"),
        ({"chunk_size": -1}, "chunk_size"),
        ({"executor": "threads"}, "executor"),
        ({"target": "ascend9"}, "unknown target"),
        ({"kernels": GOOD[0]}, "a list or an iterator"),
        ({"kernels": "one.ir"}, "a list or an iterator"),
    ],
)
def test_wrong_options_raise_at_the_call(many, options, cause):
    with pytest.raises(cce.Error, match=cause):
        many(**{"kernels": GOOD} | options)


def check_executor(executor):
    for many, one in FORMS:
        *results, unpicklable = many([*MIXED, threading.Lock()], executor=executor, chunk_size=16)
        assert described(results) == described(one_at_a_time(one, MIXED))
        assert "not lock" in str(unpicklable)
    twice = cce.lower_many(GOOD[:1] * 2, executor=executor, chunk_size=1)
    assert [each.explain() for each in twice] == [cce.lower(GOOD[0]).explain()] * 2
    assert cce.build_many(GOOD[:1], executor=executor)[0].source == cce.build(GOOD[0]).source


def test_on_a_thread_pool():
    with ThreadPoolExecutor(2) as pool:
        check_executor(pool)


def test_on_a_process_pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_executor(pool)


def test_on_a_local_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    # The scheduler serves HTTP even with no dashboard, on a fixed port unless told otherwise.
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=local,
        local_directory=str(tmp_path),
    )
    with cluster, distributed.Client(cluster) as client:
        check_executor(client.get_executor())
        check_executor(client)


@needs_corpus
def test_two_workers_agree_with_single_calls_on_the_corpus():
    paths = [kernel_path(row, "tagged") for row in MANIFEST]
    assert described(cce.lower_many(paths, workers=2)) == described(one_at_a_time(cce.lower, map(cce.load, paths)))
