"""`cce-core tune`"""

import argparse
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import cce_core as cce
from cce_core.cli.kernels import locate, read_kernel
from cce_core.cli.options import UsageError, add_check, add_kernel, add_output, at_least
from cce_core.cli.output import check_output, write_atomically, write_checked
from cce_core.target import resolve_target
from cce_core.tuning.candidates import MAX_DIMENSIONS
from cce_core.tuning.heat_map import check_format, draw_heat_map

SUMMARY = "try tile sizes, core counts, parts and double buffering, and give the candidates of lowest modelled latency"

_MAX_VALUES = 10**6
_DEFAULT_GRID = 2000  # tilings, at most
_LARGEST_DEFAULT = 2**16
_BUFFERING = {"no": [False], "yes": [True], "both": [False, True]}


def _values(text: str) -> list[int]:
    """`1,2,4`, `16:256:16` with both ends included, or a mixture."""
    values: list[int] = []
    for part in text.split(","):
        try:
            first, *rest = map(int, part.split(":"))
            span = range(first, (rest[0] if rest else first) + 1, *rest[1:])
            if not 0 < len(span) <= _MAX_VALUES - len(values):
                raise ValueError
        except (ValueError, TypeError, OverflowError):
            raise argparse.ArgumentTypeError(
                f"expected up to {_MAX_VALUES} whole numbers, as in 1,2,4 or 16:256:16, not {text!r}"
            ) from None
        values += span
    return sorted(set(values))


def _named_values(text: str) -> tuple[str, list[int]]:
    name, _, values = text.partition("=")
    if not name or not values:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUES, as in i=1,2,4 or j=16:256:16, not {text!r}")
    return name, _values(values)


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel(parser)
    add_output(parser)
    named: dict[str, Any] = {"action": "append", "default": [], "type": _named_values, "metavar": "NAME=VALUES"}
    parser.add_argument(
        "--tile",
        **named,
        help="the sizes to try along an axis, as in i=1,2,4 or j=16:256:16 (default: powers of two and even splits)",
    )
    parser.add_argument("--no-tile", action="store_true", help="build the kernel as it is: it has its tiles already")
    parser.add_argument("--vary", **named, help="the values to try for a parameter")
    parser.add_argument("--cores", type=_values, metavar="VALUES", help="the core counts to try (default: all cores)")
    parser.add_argument(
        "--parts", type=_values, default=[1], metavar="VALUES", help="the shares to cut a reduction into (default: 1)"
    )
    parser.add_argument(
        "--whole-rows",
        action="append",
        default=[],
        metavar="INPUT",
        help="load this input's rows whole; may be repeated",
    )
    parser.add_argument(
        "--double-buffer", choices=_BUFFERING, nargs="?", const="yes", default="both", help="(default: both)"
    )
    parser.add_argument("--top", type=at_least(1), default=5, metavar="N", help="how many to give (default: 5)")
    parser.add_argument(
        "--all", action="store_true", help="price every candidate, even those that cannot be in the top"
    )
    parser.add_argument("--heat-map", type=Path, metavar="FILE", help="save a picture of the latency; needs matplotlib")
    parser.add_argument("--workers", type=at_least(1), default=1, metavar="N", help="threads (default: 1)")
    add_check(parser)


def _default_sizes(extent: int | None, most: int) -> list[int]:
    """Powers of two, and the sizes that cut the axis into that many tiles."""
    largest = min(extent or _LARGEST_DEFAULT, _LARGEST_DEFAULT)
    powers = [1 << bits for bits in range((extent or largest).bit_length())]
    splits = [-(-extent // count) for count in powers] if extent else []
    sizes = sorted({size for size in powers + splits if size <= largest})
    return sorted({sizes[round(index)] for index in np.linspace(0, len(sizes) - 1, min(most, len(sizes)))})


def _tile_sizes(kernel: cce.Kernel, given: dict[str, list[int]]) -> dict[str, list[int]]:
    axes = cce.tile_axes(kernel)
    for name in given:
        if name not in axes:
            raise UsageError(f"the kernel has no axis {name}; it has {', '.join(axes) or 'none'}")
    most = max(int(_DEFAULT_GRID ** (1 / max(len(axes) - len(given), 1))), 2)
    return {name: given.get(name) or _default_sizes(extent, most) for name, extent in axes.items()}


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from tqdm import tqdm  # here, so that the other commands do not wait for its import

    with tqdm(unit=" candidates", disable=None, leave=False) as bar:

        def show(settled: int, total: int) -> None:
            bar.total = total
            bar.update(settled - bar.n)

        yield show


def _sweep(kernel: cce.Kernel, options: argparse.Namespace, progress: Callable[[int, int], None]) -> cce.Sweep:
    if options.no_tile and (options.tile or options.whole_rows or options.parts != [1]):
        raise UsageError("--no-tile contradicts --tile, --parts and --whole-rows")
    tiles = {} if options.no_tile else _tile_sizes(kernel, dict(options.tile))
    varied, cores = dict(options.vary), options.cores or [resolve_target(options.target).cores]
    lists: list[Sequence[int]] = [*tiles.values(), *varied.values(), cores, _BUFFERING[options.double_buffer]]
    lists.append(options.parts)
    if len(lists) > MAX_DIMENSIONS:
        raise cce.LimitError(f"a sweep varies up to {MAX_DIMENSIONS} settings, and this kernel has {len(lists)}")
    grid = iter(np.meshgrid(*lists, indexing="ij", sparse=True))
    return cce.sweep(
        kernel,
        None if options.no_tile else {name: next(grid) for name in tiles},
        params=dict(options.param) | {name: next(grid) for name in varied},
        cores=next(grid),
        double_buffer=next(grid),
        parts=next(grid),
        whole_rows=options.whole_rows,
        target=options.target,
        workers=options.workers,
        top=None if options.all or options.heat_map else options.top,
        progress=progress,
    )


def _table(best: list[dict[str, Any]], shows_parts: bool) -> str:
    counts = {"parts": "parts"} if shows_parts else {}
    counts |= {"cores": "cores", "cores used": "cores_used"}
    rows = [[*best[0]["tiles"], *best[0]["params"], *counts, "double", "UB bytes", "mask rate", "cycles", "latency"]]
    for each in best:
        rate = "-" if each["mask_rate"] is None else f"{each['mask_rate']:.2f}"
        settings = [*each["tiles"].values(), *each["params"].values(), *(each[key] for key in counts.values())]
        figures = ["yes" if each["double_buffer"] else "no", each["ub_bytes"], rate, each["cycles"], each["latency"]]
        rows.append([str(cell) for cell in settings + figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _check(kernel: cce.Kernel, winner: dict[str, Any], options: argparse.Namespace) -> cce.Verdict:
    tiled = kernel
    if not options.no_tile:
        settings = {name: winner[name] for name in ("parts", "params", "cores")}
        tiled = cce.tile(kernel, winner["tiles"], whole_rows=options.whole_rows, target=options.target, **settings)
    built = cce.build(tiled, options.target, cores=winner["cores"], double_buffer=winner["double_buffer"])
    return cce.verify(kernel, built, winner["params"], options.seed)


def run(options: argparse.Namespace) -> int:
    kernel = read_kernel(options)
    suffix = options.heat_map.suffix[1:].lower() if options.heat_map else ""
    if options.heat_map:
        check_format(suffix)
        check_output(str(options.heat_map), [locate(options.kernel)])
        if os.path.realpath(options.heat_map) == os.path.realpath(options.output):
            raise UsageError(f"the table would overwrite the heat map {options.heat_map}")
    with _progress_bar() as progress:
        result = _sweep(kernel, options, progress)
    reasons = dict(Counter(result.reason[~result.feasible & ~result.skipped]).most_common())
    best = [each | {"mask_rate": None} if math.isnan(each["mask_rate"]) else each for each in result.best(options.top)]
    if not best:
        raise cce.Error(f"none of the {result.feasible.size} candidates is feasible; most often: {next(iter(reasons))}")
    if options.heat_map:
        write_atomically(options.heat_map, draw_heat_map(result, kernel.name, suffix))
    verdict = _check(kernel, best[0], options) if options.check else None
    counts = {"candidates": result.feasible.size, "feasible": int(result.feasible.sum())}
    counts["skipped"] = int(result.skipped.sum())
    if options.json:
        report = {"kernel": kernel.name, "target": options.target, **counts, "reasons": reasons, "best": best}
        return write_checked(options, report, verdict)
    lines = [_table(best, options.parts != [1])]
    skipped = f", and {counts['skipped']} more were skipped as too slow or too large" if counts["skipped"] else ""
    lines.append(
        f"{counts['feasible']} of {counts['candidates']} candidates are feasible{skipped}; cycles are modelled"
    )
    lines += [f"  {count}: {reason}" for reason, count in list(reasons.items())[:3]]
    return write_checked(options, "\n".join(lines), verdict)
