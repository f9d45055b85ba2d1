"""Sees whether a kernel has more than one result, or none, so that the fuzzer may excuse a difference from it."""

import re

import numpy as np

import cce_core as cce
from cce_core import ir
from cce_core.checking.binding import Bound, target_of
from cce_core.checking.coverage import Coverage
from cce_core.checking.domains import differs
from cce_core.checking.samples import Sampler
from cce_core.checking.trials import trials

STEPS = 300_000


def _trials(source):
    return trials(Sampler(source, {}, 0), source, list(source.session.written), Coverage(source))


def _depends_on_core_order(kernel, params, target):
    """Cores run in no order, so such a nest has no one meaning."""
    head, found, body = re.split(r"(thread_extent = .*)|\Z", str(kernel), maxsplit=1)
    if not found:
        return False
    mirrored = body.replace("blockIdx.x", f"(({found.partition('= ')[2]} - 1) - blockIdx.x)")
    return not cce.verify(kernel, cce.parse(head + found + mirrored), params, target=target, max_steps=STEPS)


def cores_meet(kernel, params, target):
    """Whether two cores store one element. They may agree in either order, and yet not when interleaved."""
    source = Bound(kernel, params, target_of(kernel, target), STEPS)
    for trial in _trials(source):
        source.run(trial.arrays, watches_cores=True)
        if source.session.cores_share_writes:
            return True
    return False


def _overruns_a_buffer(kernel, params, target):
    """Into the rest of its last block, which it loses when it is moved to a workspace or joined to its other copies."""
    source = Bound(kernel, params, target_of(kernel, target), STEPS)
    for trial in _trials(source):
        source.run(trial.arrays)
        if source.session.used_padding:
            return True
    return False


def _with_fresh_memory(kernel):
    """The kernel with no two buffers at one address, and with new buffers filled in several ways."""
    text = re.sub(r".* storage_address = .*", "", str(kernel))
    yield from ((text, garbage) for garbage in (0, 3, 5, 7))
    for value in (1, -1, "0f/0f") if "tvm_access_ptr" not in text else ():
        fill = rf"\g<0>\nfor (fresh, 0, \3) {{\n\1[fresh] = \2({value})\n}}"
        yield re.sub(r"allocate (\w+)\[(\w+) \* (.*)\]", fill, text), 1


def _depends_on_fresh_memory(kernel, params, target):
    chip = target_of(kernel, target)
    # The position of an element that was never stored is as unset as its value, but the reference run gives 0.
    kernel = cce.parse(re.sub(r"\bfargm..\(", "vadds(", str(kernel)))
    source = Bound(kernel, params, chip, STEPS)
    outputs = list(source.session.written)
    runs = list(_trials(source))
    for text, garbage in _with_fresh_memory(kernel):
        other = Bound(cce.parse(text), params, chip, 10 * STEPS)
        for trial in runs:
            other.run(trial.arrays, unrounded=True, garbage=garbage)
            if any(differs(trial.expected[index], other.exact_result(index)).any() for index in outputs):
                return True
    return False


def _is_index(node, ranges):
    """Data wraps, so only what is made of loop variables, parameters and constants is taken not to overflow."""
    is_data = (isinstance(each, ir.Load) or (isinstance(each, ir.Var) and each not in ranges) for each in ir.walk(node))
    return node.dtype == "int64" and not any(is_data)


def _may_overflow(node, ranges):
    """Whether index arithmetic may leave its type, by the ranges of the loops and lets around it."""
    match node:
        case ir.For(variable, start, extent):
            last = cce.max(start, start + extent - 1)
            ranges[variable] = cce.bounds(start, ranges)[0], cce.bounds(last, ranges)[1]
            if _may_overflow(start + extent, ranges):
                return True
        case ir.Cores(variable, extent):
            ranges[variable] = 0, cce.bounds(cce.max(extent - 1, 0), ranges)[1]
        case ir.Let(variable, value) if _is_index(value, ranges):
            ranges[variable] = cce.bounds(value, ranges)
        case ir.Add() | ir.Sub() | ir.Mul() if _is_index(node, ranges):
            limits = np.iinfo(node.dtype)
            if any(end is None or not limits.min <= end <= limits.max for end in cce.bounds(node, ranges)):
                return True
    return any(_may_overflow(child, ranges) for child in node.children)


def is_undefined(kernel, params, target):
    """Whether the source kernel is seen to have more than one result, or none."""
    if _may_overflow(kernel.function, {each: (params[each.name],) * 2 for each in kernel.params}):
        return True
    try:
        causes = _overruns_a_buffer, _depends_on_fresh_memory, _depends_on_core_order
        return any(cause(kernel, params, target) for cause in causes)
    except cce.SimulationError:  # it has run once, so an index or a divisor came from fresh memory
        return True
