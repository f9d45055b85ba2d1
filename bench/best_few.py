"""Times `sweep` with `top` against the full sweep, on the 910B. From the repository root:

python -m bench.best_few large [NAME ...]    10,000 candidates each, for a few of the corpus's operators
python -m bench.best_few wide [NAME ...]     a few random candidates for every operator, to see that the best agree
"""

import argparse
import json
import time
from typing import Any

import numpy as np

import cce_core as cce
from bench.rooflines import TARGET, tilings
from bench.tables import table_row
from tests.operator_sets import OF_CORPUS, UNSEEN, Listed

TOP = 5
LARGE = ("rms_norm", "swiglu", "gelu_tanh", "layer_norm", "linear", "linear_gelu")
WIDE_TILINGS = 100
SLOW_TO_PRICE = ("causal_softmax", "max_pool", "expert_combine", "depthwise_convolution")  # up to seconds each


def extents_of(operator: Listed) -> list[int]:
    return [extent or operator.params["T"] for extent in cce.tile_axes(operator.kernel).values()]


def large_grid(operator: Listed) -> dict[str, Any]:
    """Evenly spaced sizes, with and without double buffering."""
    if operator.mad_steps:
        *sizes, doubled = np.ix_(range(16, 321, 16), range(16, 401, 16), range(64, 641, 64), [0, 1])
        return {"tiles": dict(zip("ijk", sizes, strict=True)), "double_buffer": doubled}
    step = -(-min(extents_of(operator)[1], 4096) // (50 * 16)) * 16
    *sizes, cores, doubled = np.ix_(range(1, 26), step * np.arange(1, 51), [24, 32, 40, 48], [0, 1])
    return {"tiles": dict(zip("ij", sizes, strict=True)), "cores": cores, "double_buffer": doubled}


def scattered(operator: Listed) -> dict[str, Any]:
    random, extents = np.random.default_rng(0), extents_of(operator)
    if operator.mad_steps:
        sizes = random.choice([1, 4, 16, 48, 64, 128, 208, 256], (WIDE_TILINGS, len(extents)))
        sizes = np.maximum(sizes, [48 if extent > 64 else 1 for extent in extents])
    else:
        sizes = tilings(extents)[:WIDE_TILINGS]
    return {"tiles": sizes, "cores": random.choice([20, 32, 48], len(sizes)), "double_buffer": [[0], [1]]}


def compare(operator: Listed, candidates: dict[str, Any]) -> tuple[cce.Sweep, cce.Sweep, float, float, bool]:
    """The pruned sweep runs before and after the full one, and its mean time counts."""
    results, seconds = [], []
    for top in (TOP, None, TOP):
        kernel, start = operator.kernel, time.process_time()
        results.append(cce.sweep(kernel, **candidates, params=operator.params, target=TARGET, top=top))
        seconds.append(time.process_time() - start)
    pruned, full, _ = results
    is_same = json.dumps(pruned.best(TOP)) == json.dumps(full.best(TOP))
    return pruned, full, (seconds[0] + seconds[2]) / 2, seconds[1], is_same


def large(names: list[str]) -> None:
    for name in names or LARGE:
        pruned, full, fast, slow, is_same = compare(OF_CORPUS[name], large_grid(OF_CORPUS[name]))
        table_row(
            {
                "Operator": f"`{name}`",
                "Candidates": full.feasible.size,
                "Feasible": full.feasible.sum(),
                "Not skipped": (~pruned.skipped).sum(),
                "All": f"{slow:.1f} s",
                f"The best {TOP}": f"{fast:.2f} s",
                "Ratio": f"{slow / fast:.0f}",
                "The same": "yes" if is_same else "no",
            }
        )


def wide(names: list[str]) -> None:
    operators, differing, skipped = OF_CORPUS | UNSEEN, [], []
    for name in names or [name for name in operators if name not in SLOW_TO_PRICE]:
        pruned, _, _, _, is_same = compare(operators[name], scattered(operators[name]))
        differing += [] if is_same else [f"`{name}`"]
        skipped.append(pruned.skipped.mean())
    figures = {"Skipped, on average": f"{np.mean(skipped):.0%}", "Whose best differ": ", ".join(differing) or "none"}
    table_row({"Operators": len(skipped)} | figures)


def main() -> None:
    measures = {"large": large, "wide": wide}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*", metavar="NAME")
    options = parser.parse_args()
    measures[options.measure](options.names)


if __name__ == "__main__":
    main()
