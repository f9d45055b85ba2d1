"""Times `compile`, from text to C, against the vendor's compiler: `python -m bench.compile_time`.

The corpus's script times the peer on an add and a softmax. These are the same two kernels as plain loops.
"""

import json
import subprocess
import sys
import time
from statistics import median

import cce_core as cce
from bench.tables import table_row
from tests.corpus import ROOT

ROUNDS, RUNS = 3, 5  # the peer's script also takes the best of five runs
KERNELS = {
    "add": """// kernel add
// arg a: float16[1024, 1024]
// arg b: float16[1024, 1024]
// arg y: float16[1024, 1024]
for (i, 0, 1024) {
  for (j, 0, 1024) { y[i, j] = a[i, j] + b[i, j] }
}
""",
    "softmax": """// kernel softmax
// arg x: float32[1024, 512]
// arg y: float32[1024, 512]
for (i, 0, 1024) {
  allocate most[float32 * 1]
  allocate total[float32 * 1]
  most[0] = -3e38f
  total[0] = 0f
  for (j, 0, 512) { most[0] = max(most[0], x[i, j]) }
  for (j, 0, 512) { total[0] += exp(x[i, j] - most[0]) }
  for (j, 0, 512) { y[i, j] = exp(x[i, j] - most[0])/total[0] }
}
""",
}


def seconds_to_c(text: str, params: dict[str, int] | None = None) -> float:
    start = time.perf_counter()
    _ = cce.compile(cce.parse(text), "ascend910b", params).source
    return time.perf_counter() - start


def main() -> None:
    command = [sys.executable, str(ROOT / "peers" / "bishengir_time.py")]
    rounds = []
    for _ in range(ROUNDS):
        theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        rounds.append(
            {name: ([seconds_to_c(text) for _ in range(RUNS)], theirs[name]) for name, text in KERNELS.items()}
        )
    for name in KERNELS:
        runs, theirs = zip(*(each[name] for each in rounds), strict=True)
        ratios = [peer / min(ours) for ours, peer in zip(runs, theirs, strict=True)]
        table_row(
            {
                "Kernel": name,
                "Ours": f"{median(map(min, runs)) * 1e3:.2f} ms",
                "The vendor's": f"{median(theirs) * 1e3:.0f} ms",
                "Ratio": f"{median(ratios):.0f}",
                "Lowest round": f"{min(ratios):.0f}",
                "Our first call": f"{runs[0][0] * 1e3:.1f} ms",
            }
        )


if __name__ == "__main__":
    main()
