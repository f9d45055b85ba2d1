"""Times parsing and lowering with pytest-benchmark: `python -m pytest bench`. Only the ratios need the corpus."""

import statistics

import pytest

import cce_core as cce
from bench.lowering import SUITES, Suite, time_suite
from tests.corpus import needs_corpus
from tests.dynamic_forms import dynamic_kernel
from tests.lowering import loops, on_chip

TILES = dict.fromkeys("dab", ("float16", 8192))
CHAIN = "\n".join(loops({"i": 5000 - step}, f"d[i] = d[i]*a[i] + {step}h") for step in range(20))
WORKLOADS = {
    "add": on_chip(TILES, loops({"i": 8000}, "d[i] = a[i] + b[i]")),
    "chain_of_20": on_chip(TILES, CHAIN),
    "broadcast": on_chip(TILES, loops({"i": 50, "j": 150}, "d[i*160 + j] = a[i*160 + j] - b[i]")),
    "row_sums": on_chip(TILES, loops({"i": 50, "j": 150}, "d[i] = d[i] + a[i*160 + j]")),
    "transpose": on_chip(TILES, loops({"i": 64, "j": 128}, "d[i*128 + j] = a[j*64 + i]")),
    "dynamic_select": dynamic_kernel("select", "float32"),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_parse(benchmark, name):
    benchmark.group = name
    benchmark(cce.parse, str(WORKLOADS[name]))


@pytest.mark.parametrize("name", WORKLOADS)
def test_lower(benchmark, name):
    benchmark.group, text = name, str(WORKLOADS[name])
    benchmark.pedantic(cce.lower, setup=lambda: ((cce.parse(text),), {}), rounds=500)


@needs_corpus
@pytest.mark.parametrize(("group", "stage"), SUITES)
def test_beside_akg(benchmark, capsys, group, stage):
    suite = Suite(group, stage)
    benchmark.pedantic(time_suite, (suite,), warmup_rounds=1)
    benchmark.extra_info["times_akg"] = speedup = statistics.geometric_mean(suite.speedups.values())
    with capsys.disabled():
        print(f"\n{suite.name}: {speedup:.1f} times AKG's speed over {len(suite.speedups)} kernels")
