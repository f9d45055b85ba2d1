"""Small kernels around one statement, and what their lowerings hold."""

import re

import cce_core as cce
from cce_core import ir

EMITTER = cce.default_passes()[-1:]


def loops(extents, statement):
    """`extents` maps loop variables to extents, outermost first."""
    return "\n".join(
        [*(f"for ({name}, 0, {extent}) {{" for name, extent in extents.items()), statement, *"}" * len(extents)]
    )


def on_chip(buffers, body, params=(), header=""):
    """A kernel that loads every buffer whole, runs `body` in UB, and stores the first. Buffers map to (type, size)."""
    lines = [f"// arg gm_{name}: {dtype}[{size}]" for name, (dtype, size) in buffers.items()]
    lines += [f"// param {name}: int32" for name in params]
    lines.append(header)
    for name, (dtype, size) in buffers.items():
        lines += [f"allocate {name}[{dtype} * {size}]", loops({"c": size}, f"{name}[c] = gm_{name}[c]")]
    result, (_, size) = next(iter(buffers.items()))
    return cce.parse("\n".join([*lines, body, loops({"c": size}, f"gm_{result}[c] = {result}[c]")]))


def checked(kernel, target="ascend910", passes=EMITTER, **params):
    lowered = cce.lower(kernel, target, passes=passes)
    verdict = cce.verify(kernel, lowered, params=params)
    assert verdict.ok, verdict.message
    return lowered


def middle(lowered):
    """The report of the last statement before the final store."""
    return lowered.explain()[-2]


def calls(lowered, pattern):
    """The integer operands of each instruction whose name matches, in program order."""
    found = [node for node in ir.walk(lowered) if isinstance(node, ir.Call) and re.fullmatch(pattern, node.name)]
    return [tuple(each.value for each in call.args if isinstance(each, ir.Int)) for call in found]


def spread_out(text):
    """Kernel text in which braces and semicolons stand for line breaks."""
    return re.sub(r" *(})", r"\n\1", re.sub(r"; +", "\n", text).replace("{ ", "{\n"))
