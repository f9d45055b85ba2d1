"""Measures the arithmetic against TVM, SymEngine and NumPy in one run: `python -m bench.arithmetic`.

Each timed call is the first on a freshly parsed expression. Our time always includes reading the bounds. TVM's
analyzers are set up beforehand, except in the line that says otherwise. The two sides take turns, and a ratio is the
median over the rounds. The held-out cases are generated here, and no profile is ever taken on them.
"""

import gc
import json
import random
import statistics
import time

import numpy as np
import symengine
import tvm

import cce_core as cce
from bench import arithmetic_peers as peers
from bench.tables import table_row
from tests.algebra import Generator, node_count
from tests.corpus import json_lines

ROUNDS = 9
GENERATED_CASES = 1500
HELD_OUT_CASES = 600


def seconds(function, prepare, cases_per_call=1):
    gc.collect()
    calls = prepare()
    start = time.process_time()
    for arguments in calls:
        function(*arguments)
    return (time.process_time() - start) / (len(calls) * cases_per_call)


def race(title, ours, theirs, unit=("us", 1e6)):
    """Each side is a function, and a function that makes a fresh list of its arguments."""
    rounds = [[seconds(*ours), seconds(*theirs)] for _ in range(ROUNDS)]
    ratios = [other / own for own, other in rounds]
    own, other = (statistics.median(side) * unit[1] for side in zip(*rounds, strict=True))
    times = {"Ours": f"{own:.2f} {unit[0]}", "The peer's": f"{other:.2f} {unit[0]}"}
    ratio, first = (f"{value:.{1 if value >= 1 else 2}f}" for value in (statistics.median(ratios), ratios[0]))
    table_row({"Job and peer": title, **times, "Ratio": ratio, "First round": first})


def parsed(rows, key):
    """The other argument is made afresh too, as TVM's are."""
    return [(cce.parse_expr(row["expr"]), json.loads(json.dumps(row[key]))) for row in rows]


def one_by_one(function, rows, key, *extra):
    return function, lambda: [case + extra for case in parsed(rows, key)]


def in_bulk(function, rows, key):
    return function, lambda: [tuple(map(list, zip(*parsed(rows, key), strict=True)))], len(rows)


def tvm_simplifying(rows):
    return tvm.sym.Analyzer.simplify, lambda: [peers.tvm_problem(*case) for case in parsed(rows, "bounds")]


def tvm_detecting(rows):
    return (
        lambda expression, variables: list(tvm.sym.detect_linear_equation(expression, variables)),
        lambda: [peers.tvm_linear_problem(*case) for case in parsed(rows, "vars")],
    )


def race_single_and_bulk(kind, rows, linear_rows):
    for single, bulk, chosen, key, theirs in (
        (cce.simplify, cce.simplify_many, rows, "bounds", tvm_simplifying),
        (cce.detect_linear_equation, cce.detect_linear_equations, linear_rows, "vars", tvm_detecting),
    ):
        race(f"{single.__name__}, {len(chosen)} {kind}, TVM", one_by_one(single, chosen, key), theirs(chosen))
        race(f"{bulk.__name__}, {len(chosen)} {kind}, TVM", in_bulk(bulk, chosen, key), theirs(chosen))


def race_variants(rows, linear_rows):
    race(
        f"simplify, {len(rows)} cases, TVM also making its analyzer and setting the bounds",
        one_by_one(cce.simplify, rows, "bounds"),
        (
            lambda expression, bounds: peers.tvm_analyzer(bounds).simplify(expression),
            lambda: [peers.tvm_unbound_problem(*case) for case in parsed(rows, "bounds")],
        ),
    )
    race(
        f"detect_linear_equation with its parts simplified, {len(linear_rows)} cases, TVM",
        one_by_one(cce.detect_linear_equation, linear_rows, "vars", {}),
        tvm_detecting(linear_rows),
    )
    polynomials = [row for row in rows if peers.is_polynomial(cce.parse_expr(row["expr"]))]
    recipes = [peers.symengine_recipe(expression) for expression, _ in parsed(polynomials, "bounds")]
    ours = one_by_one(cce.simplify, polynomials, "bounds")
    title = f"simplify, {len(polynomials)} polynomials"
    race(f"{title}, TVM", ours, tvm_simplifying(polynomials))
    race(f"{title}, SymEngine building and expanding", ours, (lambda build: build().expand(), lambda: [*zip(recipes)]))
    race(
        f"{title}, SymEngine only expanding", ours, (symengine.Basic.expand, lambda: [(build(),) for build in recipes])
    )


def index_case(source):
    """An index made by fusing loops and splitting them another way, perhaps clamped or tested."""
    index, bounds = None, {}
    for name in "ijk"[: source.randint(1, 3)]:
        extent = source.choice([2, 3, 4, 6, 7, 8, 16, 32])
        bounds[name] = (0, extent - 1)
        index = cce.var(name) if index is None else index * extent + cce.var(name)
    n, bounds["n"] = cce.var("n"), (1, source.choice([None, 1024]))
    for _ in range(source.randint(1, 2)):
        a, b = source.choices([2, 3, 4, 8, 16, 32, n], k=2)
        shapes = [index // a, index % a, index // a * b + index % a, index % a * b + index // a, index // a % b]
        shapes += [cce.truncdiv(index, a) * a + cce.truncmod(index, a), cce.min(index + a, n) - index, index * a - b]
        index = source.choice(shapes)
    limit = source.choice([4, 16, 50, 64, n])
    return source.choice([index, index, index < limit, (index >= 1) & (index < limit)]), bounds


def schedule_case(source):
    """What a schedule leaves: a tail's extent or guard, a window's place, a count of tiles or a blocked offset."""
    tile, stride, pad, block = (source.choice(sizes) for sizes in ([4, 7, 16, 48, 64], [1, 2, 3], [0, 1, 3], [8, 16]))
    outer, inner, tap, core, n = map(cce.var, ("outer", "inner", "tap", "core", "n"))
    size, cores = source.choice([n, n, 56, 100, 224, 1000]), source.choice([2, 24, 48])
    bounds = {"outer": (0, source.choice([3, 15, None])), "inner": (0, tile - 1), "tap": (0, 2 * pad)}
    bounds |= {"core": (0, cores - 1), "n": (1, source.choice([None, 8192]))}
    row = source.choice([outer, outer * cores + core]) * tile + inner
    place, tiles = row * stride + tap - pad, (n + tile - 1) // tile
    shapes = [
        row < size,
        cce.min(size - (row - inner), tile),
        cce.max(cce.min(row + tile, size) - row, 0) * stride,
        (place >= 0) & (place < size),
        cce.select((place >= 0) & (place < size), place * block + core, 0),
        cce.min(cce.max(place, 0), size - 1) - outer * tile * stride,
        (tiles - core + cores - 1) // cores,
        tiles * tile - n < tile,
        (row // block * tiles + place // block) * block * block + row % block * block + place % block,
        (row * stride + block - 1) // block * block - row * stride // block * block,
        (place + pad - tap) % stride + (place + pad - tap) // stride,
    ]
    return source.choice(shapes), bounds


def address_case(source):
    """An element's offset in a tiled tensor, with rows that may be padded or of unknown length, and some counters."""
    offset, counters = None, []
    for axis in "bhw"[: source.randint(2, 3)]:
        names = [f"{axis}{level}" for level in range(source.randint(1, 3))]
        counters += names
        position = cce.var(names[0])
        for name in names[1:]:
            position = position * source.choice([2, 3, 4, 7, 8, 16, 32]) + cce.var(name)
        position = source.choice([*[position] * 8, position - source.randint(1, 3), position * 2, position // 4])
        size = cce.var(f"{axis}_size")
        row = source.choice([14, 28, 56, 64, 224, size, size, (size + 15) // 16 * 16])
        offset = position if offset is None else offset * row + position
    return offset, counters[source.choice([0, source.randrange(len(counters))]) :]


def generated(make_case, key):
    """Rows like those of the corpus."""
    source = random.Random(f"held-out {key}")
    cases = (make_case(source) for _ in range(HELD_OUT_CASES))
    return [{"expr": str(expression), key: argument} for expression, argument in cases]


def random_case(source):
    generator = Generator(source)
    return generator.expression(), generator.bounds()


def report_sizes(title, pairs):
    smaller, larger = (sum(sign * (ours - theirs) > 0 for ours, theirs in pairs) for sign in (-1, 1))
    table_row({"Expressions": title, "Count": len(pairs), "Larger than TVM's": larger, "Smaller": smaller})


def compare_sizes(title, make_case):
    source, pairs = random.Random(title), []
    while len(pairs) < GENERATED_CASES:
        expression, bounds = make_case(source)
        if any(isinstance(node, cce.ir.Cast) for node in cce.ir.walk(expression)):
            continue
        analyzer, converted = peers.tvm_problem(expression, bounds)
        try:
            theirs = peers.tvm_node_count(analyzer.simplify(converted))
        except (RuntimeError, ValueError):  # TVM refuses a divisor that it finds to be zero
            continue
        pairs.append((node_count(cce.simplify(expression, bounds)), theirs))
    report_sizes(title, pairs)


def race_mask_rates(count=1_000_000):
    generator = np.random.default_rng(0)
    extents = np.stack([generator.integers(1, top, count) for top in (40, 300, 33)], axis=1)
    extents[::2, 2] *= 16
    rows = (extents[:, 2, None] + 15) // 16 * 16 + generator.choice([0, 0, 0, 16, 16, 32, 3], (count, 3))
    strides = np.stack([rows * extents[:, 1, None], rows, np.ones_like(rows)], axis=2)
    np.testing.assert_allclose(cce.mask_rates(extents, strides), peers.numpy_mask_rates(extents, strides), atol=5e-6)
    sides = [(function, lambda: [(extents, strides)]) for function in (cce.mask_rates, peers.numpy_mask_rates)]
    race(f"mask_rates, {count} nests, NumPy", *sides, unit=("ms", 1e3))
    one_read = lambda extents, strides: (extents.sum(), strides.sum()), sides[0][1]
    race(f"mask_rates, {count} nests, one NumPy sum over the input", sides[0], one_read, unit=("ms", 1e3))


def best_milliseconds(text):
    return 1e3 * min(seconds(cce.simplify, lambda: [(cce.parse_expr(text),)]) for _ in range(5))


def report_growth():
    shapes = {
        "a sum of distinct terms": lambda size: " + ".join(f"x{term}*{term % 9 + 2}" for term in range(size // 4)),
        "a sum of quotients": lambda size: " + ".join(f"floordiv(x + {term}, n)" for term in range(size // 6)),
        "nested divisions": lambda size: "(" * (size // 2) + "x" + "/y) + z)" * (size // 4),
        "a chain of conditions": lambda size: " && ".join(f"x{term} < y" for term in range(size // 4)),
    }
    for title, text in shapes.items():
        small, large = (best_milliseconds(text(size)) for size in (10_000, 100_000))
        table_row({"Simplifying": title, "10,000 nodes": f"{small:.1f} ms", "100,000 nodes": f"{large:.1f} ms"})


def main():
    gc.disable()
    rows, linear_rows = json_lines("arith/simplify.jsonl"), json_lines("arith/linear.jsonl")
    if rows:
        race_single_and_bulk("cases", rows, linear_rows)
    race_single_and_bulk("held-out cases", generated(schedule_case, "bounds"), generated(address_case, "vars"))
    indices = generated(index_case, "bounds")
    race(
        f"simplify, {len(indices)} generated indices, TVM",
        one_by_one(cce.simplify, indices, "bounds"),
        tvm_simplifying(indices),
    )
    if rows:
        race_variants(rows, linear_rows)
        sizes = [node_count(cce.simplify(*case)) for case in parsed(rows, "bounds")]
        report_sizes("corpus", [(size, row["peer_nodes"]) for size, row in zip(sizes, rows, strict=True)])
    else:
        print("CCE_CORPUS is not set, so the corpus is skipped")
    compare_sizes("generated indices", index_case)
    compare_sizes("held-out cases", schedule_case)
    compare_sizes("random expressions", random_case)
    race_mask_rates()
    report_growth()


if __name__ == "__main__":
    main()
