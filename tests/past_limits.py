"""A call past each stated limit, with its error. The tests check the errors, and bench/limits.py what each costs."""

import functools
import tempfile

import cce_core as cce
from cce_core import ir

HEADER = "// arg x: float16[64]\n// arg n: int32[1]\n"
ON_CORES = "// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = {}\n"
X, N = ir.Buffer("x", "float16", 64), ir.Buffer("n", "int32", 1)


def parsed(body):
    return cce.parse(HEADER + body)


def doubled(seed, times):
    """A tree of about 2**times nodes, of which only `times` differ."""
    return functools.reduce(lambda value, _: value * value, range(times), seed)


def kernel_of(statement):
    return cce.Kernel("kernel", [X, N], [], statement)


def doubled_statements(times):
    return functools.reduce(lambda body, _: ir.Produce("twice", [body, body]), range(times), ir.Store(X, 0, 1))


def nested(depth, statement):
    return "".join(f"for (i{level}, 0, 2) {{\n" for level in range(depth)) + statement + "\n}" * depth


def load_outsize_file():
    with tempfile.NamedTemporaryFile() as stream:
        stream.truncate(2**36)
        cce.load(stream.name)


def calls_that_multiply():
    functions = "function f0(a: float16[64]) {\na[0] = 1h\n}\n"
    functions += "".join(f"function f{at + 1}(a: float16[64]) {{\nf{at}(a)\nf{at}(a)\n}}\n" for at in range(50))
    return parsed(f"module m {{\n{functions}}}\nf50(x)")


def doubling_copy():
    return parsed("for (i, 0, 64) {\nx[i] = (x[i]*2h)\n}")


def long_pipeline():
    return cce.build(parsed("for (i, 0, 2000000) {\nfor (j, 0, 64) {\nx[j] = exp(x[j])\n}\n}"))


PAST_LIMITS = {
    "text": (cce.LimitError, lambda: cce.parse(" " * (2**28 + 1))),
    "a file of 64 GiB": (cce.LimitError, load_outsize_file),
    "digits": (cce.ParseError, lambda: parsed(f"x[0] = 0.{'1' * 10**6}h")),
    "nested loops": (cce.ParseError, lambda: parsed(nested(10**5, "x[0] = 1h"))),
    "nested calls": (cce.ParseError, lambda: parsed(f"x[0] = {'exp(' * 10**6}x[0]{')' * 10**6}")),
    "a long chain": (cce.LimitError, lambda: parsed(f"x[0] = x[0]{' + x[1]' * 10**6}")),
    "shared values": (cce.LimitError, lambda: kernel_of(ir.Store(X, 0, doubled(X[0], 60)))),
    "shared statements": (cce.LimitError, lambda: kernel_of(doubled_statements(60))),
    "growth by calls": (cce.LimitError, lambda: cce.lower(calls_that_multiply())),
    "one value": (cce.LoweringError, lambda: cce.lower(kernel_of(ir.Store(X, 0, doubled(X[0], 22))))),
    "memory on the chip": (
        cce.CapacityError,
        lambda: cce.build(parsed(f"allocate u[float16 * {2**29}]\nu[n[0]] = x[0]\nx[1] = u[1]")),
    ),
    "a printed value": (cce.LimitError, lambda: str(doubled(X[0], 60))),
    "printed statements": (cce.LimitError, lambda: str(doubled_statements(60))),
    "simplified statements": (cce.LimitError, lambda: cce.simplify(doubled_statements(60))),
    "steps": (cce.LimitError, lambda: cce.simulate(parsed(f"for (i, 0, {2**31 - 1}) {{\nn[0] = i\nn[0] = 1\n}}"))),
    "hidden steps": (
        cce.LimitError,
        lambda: cce.simulate(parsed(f"n[0] = {2**30}\nfor (i, 0, n[0]) {{\nx[0] = 1h\n}}"), max_steps=10**6),
    ),
    "one buffer": (cce.LimitError, lambda: cce.simulate(cce.parse(f"// arg x: float16[{2**40}]"))),
    "all buffers": (
        cce.LimitError,
        lambda: cce.simulate(cce.parse("".join(f"// arg x{at}: int8[{2**30}]\n" for at in range(9)))),
    ),
    "a value that is run": (cce.SimulationError, lambda: cce.simulate(kernel_of(ir.Store(X, 0, doubled(X[0], 22))))),
    "blocks": (cce.SimulationError, lambda: cce.simulate(parsed(ON_CORES.format(10**6) + "x[0] = 1h"))),
    "a timeline": (cce.LimitError, lambda: cce.timeline(long_pipeline())),
    "loops to tile": (cce.LoweringError, lambda: cce.tile_axes(parsed(nested(20, "x[i0] = 1h")))),
    "candidates": (cce.LimitError, lambda: cce.sweep(doubling_copy(), {"i": range(1, 10**12)})),
    "workers": (cce.Error, lambda: cce.lower_many([doubling_copy()], workers=10**6)),
}
