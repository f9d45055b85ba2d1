"""GELU in its tanh form, for a length that is given at run time, written with the builder."""

import math

import cce_core as cce


def gelu(dtype: str = "float32") -> cce.Kernel:
    b = cce.Builder("gelu")
    n = b.param("n")
    x, y = b.arg("x", dtype, n), b.arg("y", dtype, n)
    with b.loop(n) as i:
        inner = math.sqrt(2 / math.pi) * (x[i] + 0.044715 * x[i] ** 3)
        # (1 + tanh(u))/2 is 1/(1 + exp(-2u)).
        y[i] = x[i] / (1 + cce.exp(-2 * inner))
    return b.kernel()


if __name__ == "__main__":
    print(cce.lower(gelu()).explain())
