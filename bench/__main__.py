"""Reruns the comparisons and writes their results into the manual. With CCE_CORPUS set:

python -m bench [SECTION ...]    every section, unless some are named
"""

import subprocess
import sys
from pathlib import Path

from bench import lowering
from bench.plot import plot_suites
from tests.corpus import MANIFEST

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
OTHER_PAGES = {"calibration": PAGE.with_name("targets.md")}
# Each runs in a process of its own: they measure memory, and the two peers' `tvm` modules cannot meet.
SCRIPTS = {
    "operators": ["rooflines ratios", "rooflines unseen", "rooflines sizes"],
    "compile-time": ["compile_time"],
    "products": ["products library", "products mutate"],
    "random-products": ["products random 2000"],
    "search": ["rooflines search"],
    "arithmetic": ["arithmetic"],
    "batches": ["batches scaling", "batches shared"],
    "memory": ["batches memory"],
    "tuning": ["tuning ratio --count 140", "tuning agree --count 20"],
    "sweep-rate": [f"tuning rate --kernel bias_relu --count {count}" for count in (10_000, 100_000)],
    "best-few": ["best_few large", "best_few wide"],
    "build-speed": ["building speed", "building overlap"],
    "build-checks": ["building verify", "building mutate", "building host"],
    "checker": ["checker"],
    "calibration": ["calibration"],
    "limits": ["limits growth", "limits refusals"],
    "lengths": ["sweeps lengths"],
    "nests": ["sweeps nests 4000 --target ascend910b --built"],
}


def compare_with_akg() -> str:
    suites = lowering.measure()
    plot_suites(suites, PAGE.with_suffix(".png"))
    return "\n".join(lowering.report(suites))


def tables_from(scripts: list[str]) -> str:
    """The tables that the scripts print, each after its command. Their other lines are details, and only shown."""
    parts = []
    for script in scripts:
        command = ["-m", *f"bench.{script}".split()]
        output = subprocess.run([sys.executable, *command], stdout=subprocess.PIPE, text=True, check=False).stdout
        print(output, flush=True)
        tables = "\n".join(line for line in output.splitlines() if line.startswith("|") or not line)
        parts.append(f"`python {' '.join(command)}`\n\n{tables.strip()}")
    return "\n\n".join(parts)


def main(sections: list[str]) -> None:
    known = ["lowering", *SCRIPTS]
    if not MANIFEST or set(sections) - set(known):
        sys.exit(f"{__doc__}\nsections: {', '.join(known)}")
    for section in sections or known:
        text = compare_with_akg() if section == "lowering" else tables_from(SCRIPTS[section])
        page = OTHER_PAGES.get(section, PAGE)
        before, opening, rest = page.read_text("utf-8").partition(f"<!-- {section} -->\n")
        page.write_text(f"{before}{opening}{text}\n{rest[rest.index('<!-- end -->') :]}", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
