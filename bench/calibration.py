"""Fits the 910B's prices to the timings that its makers publish, and prints the errors. With CCE_CORPUS set:

python -m bench.calibration    fails if the fit is not what cce_core/target.py holds
"""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from statistics import linear_regression, median

import cce_core as cce
from bench.product_timings import cube_timings, library_products, tiling_pairs
from bench.published import Row, Timing, copy_timings, read
from bench.tables import table_row
from bench.timed_kernels import one_cast, one_cube_transfer, one_transfer, placed_add, tiled_add, tiled_read
from cce_core.isa.instructions import BY_NAME
from cce_core.target import TARGETS, Target
from tests.corpus import ROOT

Rates = dict[tuple[str, bool], int]  # by instruction, and whether its elements have 16 bits

SOLVED_FROM = {
    "launch": "cast of one element",
    "load_latency": "add 1",
    "gm_bytes_per_cycle": "add 4",
    "scalar_load": "add 0",
    "dma_issue": "copy 1x64",
    "ragged_burst_bytes": "copy 64x1024 of 12287 columns",
    "l1_issue": "copy to L1 64x64",
}
"""Each of these prices is the one at which `estimate` comes nearest to one timing."""
_FAMILIES = {"vectordup": "vector_dup", "vcmp": "vcmp_", "vcmpv": "vcmpv_", "vcmpvs": "vcmpvs_"}
_CORRUPT = ("vmuls", "fp16")
_STEADY_REPEATS = 8  # shorter runs show the rate of issue


def add_kernel(row: Row) -> cce.Kernel:
    cores, tile, slots = int(row["cores"]), int(row["tile_elements"]), 1 + int(row["double_buffer"])
    return tiled_add(8192 * 8192, cores, tile, slots, row["unit"] == "scalar", row["bank_conflicts_avoided"] == "1")


def kernel_timings() -> dict[str, Timing]:
    found = {}
    for row in read("devkit_add_tilings"):
        name = f"add {row['case']}" + " (bypasses L2, which is not modelled)" * int(row["l2_bypass"])
        found[name] = Timing(add_kernel(row), float(row["task_us"]))
    found |= copy_timings("GM_TO_UB", "copy", tiled_read)
    casts = [row for row in read("kernels_910b") if row["op"].endswith("Cast") and row["input_shapes"] == "1"]
    found["cast of one element"] = Timing(one_cast(), median(float(row["median_us"]) for row in casts))
    return found


def library_adds() -> Iterator[Timing]:
    """On a 910B4-1. Their tilings are unknown, so a float16 add of as many bytes stands in."""
    for row in read("kernels_910b"):
        shape = row["output_shapes"]
        is_plain = row["output_types"] == "bfloat16" and row["input_shapes"] == f"{shape};{shape}"
        if row["op"] in ("Add", "Mul") and is_plain:
            size = prod(map(int, shape.split("x")))
            yield Timing(tiled_add(size, int(row["block_dim"]), 8192, 2), float(row["median_us"]))


def transfers(path: str) -> list[tuple[int, float]]:
    rows = [row for row in read("mskpp_dma") if (row["chip"], row["path"]) == ("910B1", path)]
    return [(int(row["bytes"]), float(row["cycles"])) for row in rows]


def repeat_timings(parity: int) -> Iterator[tuple[str, bool, float]]:
    """Cycles for one repeat, from the runs whose count is even or odd. A family's figures go to all its members."""
    for row in read("mskpp_vector"):
        name, dtype, repeats = row["instruction"], row["types"].split()[0], int(row["repeat"])
        if repeats >= _STEADY_REPEATS and repeats % 2 == parity and (name, dtype) != _CORRUPT:
            cycles = float(row["cycles_recorded"] or row["cycles_as_mskpp_computes"]) / repeats
            members = [each for each in BY_NAME if each.startswith(_FAMILIES[name])] if name in _FAMILIES else [name]
            yield from ((member, dtype.endswith("16"), cycles) for member in members if member in BY_NAME)


def conflicting() -> set[str]:
    """The instructions that were timed with their two sources in the same banks: they take 1 cycle otherwise."""
    rows = [row for row in read("tilesim_vector_params") if row["table"] == "no_bank_conflict"]
    quick = {row["instruction"].lower() for row in rows if row["cycles_per_repeat"] == "1"}
    return {name for name in quick & set(BY_NAME) if BY_NAME[name].position("src1") >= 0}


def fit_repeats() -> Rates:
    samples = defaultdict(list)
    for name, narrow, cycles in repeat_timings(parity=0):
        samples[name, narrow].append(cycles)
    slowed = conflicting()
    # No price goes below the instruction table's, which is from the manuals.
    return {
        (name, narrow): max(round(median(cycles)) - (name in slowed), BY_NAME[name].repeat_cycles or 1)
        for (name, narrow), cycles in samples.items()
    }


def repeat_price(target: Target, name: str, narrow: bool) -> int:
    usual = target.prices.slow_repeats.get(name, target.prices.vector_repeat)
    return target.prices.slow_repeats_16.get(name, usual) if narrow else usual


def price(target: Target, name: str) -> int:
    return int(getattr(target.prices if hasattr(target.prices, name) else target.prices.paths, name))


def priced(target: Target, **values: int) -> Target:
    assert target.prices.paths is not None
    own = {name: values.pop(name) for name in list(values) if hasattr(target.prices, name)}
    return replace(target, prices=replace(target.prices, **own, paths=replace(target.prices.paths, **values)))


def solve(target: Target, name: str, timing: Timing) -> int:
    def excess(value: int) -> float:
        """It rises with the value."""
        error = timing.ratio(priced(target, **{name: value})) - 1
        return -error if name.endswith("_per_cycle") else error

    above = bisect_left(range(4096), 0, lo=2, key=excess)
    return min(above - 1, above, key=lambda value: abs(excess(value)))


def fit_lines() -> dict[str, int]:
    """One core's transfers, from every second size; and the launch of a core, from the time outside the cores."""
    load, store, within, to_l1, fixpipe = (
        linear_regression(*zip(*transfers(path)[::2], strict=True))
        for path in ("GM_TO_UB", "UB_TO_GM", "UB_TO_UB", "GM_TO_L1", "L0C_TO_GM")
    )
    smallest, cycles = transfers("UB_TO_GM")[0]
    adds = read("devkit_add_tilings")
    one, many = (float(adds[case]["task_us"]) - float(adds[case]["aiv_us"]) for case in (1, 4))
    return {
        "dma_bytes_per_cycle": round(1 / load.slope),
        "store_bytes_per_cycle": round(1 / store.slope),
        "store_latency": round(cycles - smallest * store.slope),
        "ub_bytes_per_cycle": round(1 / within.slope / 32) * 32,
        "l1_bytes_per_cycle": round(1 / to_l1.slope),
        "fixpipe_bytes_per_cycle": round(1 / fixpipe.slope),
        "launch_per_core": round((many - one) / (int(adds[4]["cores"]) - 1) * TARGETS["ascend910b"].megahertz),
    }


def fit_910b(timings: dict[str, Timing]) -> dict[str, int]:
    values = fit_lines() | dict.fromkeys(SOLVED_FROM, 1) | {"gm_bytes_per_cycle": 4096}
    for _ in range(3):  # the prices barely interact, so this settles
        for name, case in SOLVED_FROM.items():
            values[name] = solve(priced(TARGETS["ascend910b"], **values), name, timings[case])
    return values


def scale_to_910b4(big: Target) -> dict[str, int]:
    """No timing names its tiling on this chip, so its bandwidths are the 910B's, in the ratios of the makers' model."""
    small = TARGETS["ascend910b4"]
    table = {tuple(row.values())[:4]: float(row["gb_per_s_per_core"]) for row in read("tilesim_bandwidth_by_cores")}

    def scaled(name: str, source: str, destination: str, cores: tuple[str, str], share: float = 1) -> int:
        ratio = table["910B4", source, destination, cores[0]] / table["910B1", source, destination, cores[1]]
        return round(price(big, name) * ratio * share * big.megahertz / small.megahertz)

    everyone, share = (str(small.cores), str(big.cores)), small.cores / big.cores
    return {
        "dma_bytes_per_cycle": scaled("dma_bytes_per_cycle", "GM", "UB", ("1", "1")),
        "store_bytes_per_cycle": scaled("store_bytes_per_cycle", "UB", "GM", ("1", "1")),
        "gm_bytes_per_cycle": scaled("gm_bytes_per_cycle", "GM", "UB", everyone, share),
        "l2_bytes_per_cycle": scaled("l2_bytes_per_cycle", "L2", "UB", ("", ""), share),
    }


def differences() -> Iterator[str]:
    """Between a fresh fit and the targets."""
    big, small = TARGETS["ascend910b"], TARGETS["ascend910b4"]
    for target, values in ((big, fit_910b(kernel_timings() | cube_timings())), (small, scale_to_910b4(big))):
        for name, value in values.items():
            if value != price(target, name):
                yield f"{target.name}: {name} fits as {value}, and is {price(target, name)}"
    for (name, narrow), value in fit_repeats().items():
        if value != repeat_price(big, name, narrow):
            yield f"a {16 if narrow else 32}-bit repeat of {name} fits as {value}"


def bank_ratios(target: Target) -> Iterator[float]:
    for row in read("devkit_bank_conflicts"):
        kernel = placed_add(*map(int, list(row.values())[1:6]))
        yield cce.estimate(kernel, target=target).cycles / float(row["cycles_each_at_1850mhz"])


def held_out_ratios() -> dict[str, list[float]]:
    target, slowed = TARGETS["ascend910b"], conflicting()
    unlaunched = priced(target, launch=0, launch_per_core=0)
    found = {
        f"one transfer, {path}": [
            cce.estimate(one_transfer(path, size), target=unlaunched).latency / cycles
            for size, cycles in transfers(path)[1::2]
        ]
        for path in ("GM_TO_UB", "UB_TO_GM", "UB_TO_UB")
    }
    for path in ("GM_TO_L1", "L1_TO_L0A", "L1_TO_L0B", "L0C_TO_GM"):
        found[f"one transfer, {path}"] = [
            cce.estimate(one_cube_transfer(path, size), target=target).by_class["dma"] / cycles
            for size, cycles in transfers(path)[1::2]
        ]
    found["one repeat of a vector instruction"] = [
        (repeat_price(target, name, narrow) + (name in slowed)) / cycles
        for name, narrow, cycles in repeat_timings(parity=1)
    ]
    found["vector pipe of add 1 to 6"] = [
        cce.estimate(add_kernel(row), target=target).by_class["vector"]
        / (int(row["cores"]) * target.megahertz * float(row["vec_us"]))
        for row in read("devkit_add_tilings")[1:]
    ]
    found["placements of a vadd"] = list(bank_ratios(target))
    found["library adds and products, on ascend910b4"] = [each.ratio(TARGETS["ascend910b4"]) for each in library_adds()]
    found["library MatMulV2, on ascend910b4"] = [ours / theirs for _, theirs, ours in library_products("MatMulV2")]
    return found


def print_products() -> None:
    for shape, theirs, ours in library_products("MatMulV3"):
        times = {"Measured, µs": f"{theirs:,.1f}", "Modelled, µs": f"{ours:,.1f}"}
        table_row({"MatMulV3": shape, **times, "Modelled / measured": f"{ours / theirs:.2f}"})
    for name, first, second in tiling_pairs():
        theirs, ours = (f"{one:.1f}, {other:.1f}" for one, other in zip(first, second, strict=True))
        agrees = "yes" if (first[0] - second[0]) * (first[1] - second[1]) > 0 else "no"
        table_row({"Two tilings of": name, "Measured, µs": theirs, "Modelled, µs": ours, "Same order": agrees})


def main() -> int:
    fitted = {case: name for name, case in SOLVED_FROM.items()}
    for case, timing in (kernel_timings() | cube_timings()).items():
        ratio = timing.ratio(TARGETS["ascend910b"])
        times = {"Measured, µs": f"{timing.microseconds:,.2f}", "Modelled, µs": f"{ratio * timing.microseconds:,.2f}"}
        use = f"fits `{fitted[case]}`" if case in fitted else "held out"
        table_row({"Kernel": case, "Use": use, **times, "Modelled / measured": f"{ratio:.2f}"})
    for name, ratios in held_out_ratios().items():
        spread = {"Lowest ratio": min(ratios), "Median": median(ratios), "Highest": max(ratios)}
        table_row({"Held out": name, "Rows": len(ratios)} | {key: f"{value:.2f}" for key, value in spread.items()})
    print_products()
    stale = list(differences())
    print("", *stale, sep="\n")
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main() if ROOT else __doc__)
