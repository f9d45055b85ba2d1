"""Operators at real sizes, with the least bytes that each must move: the corpus's, and those of `bench/operators`."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import cce_core as cce
from tests.corpus import ROOT


@dataclass(frozen=True)
class Listed:
    name: str
    group: str
    params: dict
    bytes: int
    mad_steps: int
    inputs: dict
    """For arguments that cannot take any value: `positive`, `below N` or `distinct below N`."""
    text: str

    @property
    def kernel(self):
        return cce.parse(self.text)

    @property
    def roofline_microseconds(self):
        """On the 910B: 1.6 TB/s of GM, or 24 cubes at 1850 MHz."""
        return max(self.bytes / 1.6e6, self.mad_steps / 24 / 1850)

    def resized(self, sizes):
        """With each number that is a key of `sizes` replaced."""

        def changed(text):
            return re.sub(r"(?<![\w.])\d+(?=f?\b)", lambda found: str(sizes.get(int(found[0]), found[0])), text)

        return replace(
            self, text=changed(self.text), inputs={name: changed(each) for name, each in self.inputs.items()}
        )

    def arrays(self, rows, only_constrained=False):
        """Seeded contents for the arguments, at T = `rows`."""
        random, arrays = np.random.default_rng(rows), {}
        for name, dtype, extents in re.findall(r"// arg (\w+): (\w+)(\[.*\])", self.text):
            shape, (rule, _, bound) = eval(extents, {"T": rows}), self.inputs.get(name, "").rpartition("below ")
            if name not in self.inputs and only_constrained:
                continue
            if bound and bound != "positive":
                values = random.choice(max(eval(bound, {"T": rows}), 1), shape, not rule)
            elif "int" in dtype:
                values = random.integers(0, 256, shape)
            else:
                values = abs(random.normal(size=shape)) if bound else random.normal(size=shape)
            arrays[name] = values.astype(dtype)
        return arrays


def _listed_in(folder):
    rows = map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines())
    return {row["name"]: Listed(**row, text=(folder / f"{row['name']}.ir").read_text("utf-8")) for row in rows}


OF_CORPUS = _listed_in(ROOT / "operators") if ROOT else {}
UNSEEN = _listed_in(Path(__file__).parents[1] / "bench" / "operators")


# For each of the corpus's products, the numbers of its text that a width of n and a depth of k replace.
PRODUCT_SIZES = {
    "linear": lambda n, k: {4096: n},
    "odd_matmul": lambda n, k: {2333: n, 1777: k},
    "decode_linear": lambda n, k: {14336: n, 4096: k},
    "linear_bias_relu": lambda n, k: {4096: n, 1024: k},
    "head_scores": lambda n, k: {1024: n, 128: k},
    "convolution": lambda n, k: {28: min(k, 5 + k % 3), 128: min(n, 40 + n % 64)},
    "linear_gelu": lambda n, k: {4096: n},
    "int8_linear": lambda n, k: {4096: n, 7168: k},
    "attention": lambda n, k: {2048: n, 128: min(k, 40 + k % 64)},
}
BATCHED = {"head_scores", "convolution", "attention"}  # T counts whole matrices
