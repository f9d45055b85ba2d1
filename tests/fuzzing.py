"""Seeded mutants of valid kernels, and every stage that one goes through. bench/fuzz.py runs them at length."""

import functools
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

import cce_core as cce
from cce_core import ir
from cce_core.checking.binding import Bound, target_of
from cce_core.checking.samples import Sampler
from cce_core.checking.trials import differs, trials
from tests.corpus import ROOT
from tests.random_chains import Chain
from tests.random_kernels import random_kernel
from tests.random_layouts import random_copies, random_product
from tests.random_nests import Nest

STEPS = 300_000
LARGEST_FILE = 9000  # bytes of text
LARGEST_ARGUMENT = 1 << 17  # elements, in a kernel that is run
EDGES = [0, 0, 1, 1, -1, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 4095, 4096, 65535, 65536]
EDGES += [2**24, 2**28, 2**30, 2**31 - 1, -(2**31), 2**31, f"(int64){2**62}", f"(int64){2**63 - 1}"]
FAMILIES = [
    ["float16", "float32", "int32", "int8", "uint8", "int16", "uint16", "uint32", "int64", "uint64", "bool"],
    ["local.UB", "local.L1", "local.L0A", "local.L0B", "local.L0C", "local.REG", "global"],
    [" + ", " - ", "*", "/", " % "],
    [" < ", " <= ", " > ", " >= ", " == ", " != "],
    [" && ", " || "],
    ["min(", "max(", "floordiv(", "floormod("],
]
NUMBER = r"(?<![\w.])(?<! if )(?<! if -)\d+(?![\w.])"
VARIABLE = r"(?<=for \()\w+|(?<=param )\w+"
BUFFER = r"\w+(?=\[)"


def _replace(rng, text, pattern, change):
    """Change one match of `pattern`, or now and then all that read the same."""
    if not (matches := list(re.finditer(pattern, text))):
        return text
    match = rng.choice(matches)
    changed = str(change(match[0]))
    if rng.random() < 0.25:
        return re.sub(pattern, lambda other: changed if other[0] == match[0] else other[0], text)
    return text[: match.start()] + changed + text[match.end() :]


def _edge(rng, text):
    return _replace(rng, text, NUMBER, lambda _: rng.choice(EDGES))


def _neighbour(rng, text):
    return _replace(rng, text, NUMBER, lambda old: rng.choice([int(old) - 1, int(old) + 1, int(old) // 2, f"-{old}"]))


def _word(rng, text):
    family = rng.choice(FAMILIES)
    return _replace(rng, text, "|".join(map(re.escape, family)), lambda _: rng.choice(family))


def _name(rng, text):
    names = re.findall(rng.choice([VARIABLE, BUFFER, r'(?<=pragma_emit_insn = ")\w+', r"\w+(?=\()"]), text) or ["i"]
    return _replace(rng, text, rf"\b(?:{'|'.join(names)})\b", lambda _: rng.choice(names))


def _index(rng, text):
    names = re.findall(VARIABLE, text) or ["1"]
    form = rng.choice(["({} + {})", "({} - {})", "({1} - {0})", "({}*{})", "({}/{})", "({} % {})", "min({}, {})"])
    other = rng.choice([rng.choice(names), rng.choice(EDGES)])
    uses = rf"(?<!for \()(?<!param )\b(?:{'|'.join(names)})\b|{NUMBER}(?=\) {{)"
    return _replace(rng, text, uses, lambda old: form.format(old, other))


def _wrap(rng, text):
    name, extent = rng.choice(re.findall(VARIABLE, text) or ["1"]), rng.choice(EDGES)
    head = rng.choice([f"if (({name} < {extent}))", f"if (({name} == 1))", f"for (again, 0, {extent})"])
    return _replace(rng, text, r"(?m)^ *\w+\[.*\] = .*$", lambda store: f"{head} {{\n{store}\n}}")


def _line(rng, text):
    lines = text.splitlines()
    at, other = rng.randrange(len(lines)), rng.randrange(len(lines))
    near = min(at + 1, len(lines) - 1)
    match rng.randrange(4):
        case 0:
            lines[at] = ""
        case 1:
            lines.insert(other, lines[at])
        case 2:
            lines.insert(at, lines[at])
        case _:
            lines[at], lines[near] = lines[near], lines[at]
    return "\n".join(lines)


def _character(rng, text):
    return _replace(rng, text, r"\S", lambda _: rng.choice(["", *'()[]{},:"\\\0-.x9é']))


MUTATIONS = [_edge, _edge, _edge, _neighbour, _neighbour, _word, _word, _name, _index, _index, _wrap, _line, _character]


@functools.cache
def _files():
    found = [*(Path(cce.__file__).parent / "examples").glob("*.ir"), *(ROOT.glob("kernels/*/*.ir") if ROOT else ())]
    return sorted(path for path in found if path.stat().st_size < LARGEST_FILE)


def _original(rng):
    seed = rng.randrange(10**6)
    match rng.randrange(10):
        case 0 | 1 | 2:
            return Nest(seed).text
        case 3:
            return random_kernel(seed)
        case 4:
            return str(Chain(seed).kernel)
        case 5:
            return str(cce.build(cce.parse(Nest(seed).text)))
        case 6:
            return str(rng.choice([random_copies, random_product])(rng))
    return rng.choice(_files()).read_text()


def mutant(seed):
    rng = random.Random(seed)
    try:
        text = _original(rng)
    except cce.CapacityError:
        text = Nest(seed).text
    for mutate in rng.choices(MUTATIONS, k=rng.choice([1, 1, 2, 3, 5])):
        text = mutate(rng, text)
    return text


def _is_small(kernel, params):
    with suppress(cce.Error):
        arguments = Bound(kernel, params, target_of(kernel, None), STEPS).arguments
        return all(argument.size <= LARGEST_ARGUMENT for argument in arguments)
    return False


def _depends_on_core_order(kernel, params):
    """Cores run in no order, so such a nest has no one meaning."""
    head, found, body = re.split(r"(thread_extent = .*)|\Z", str(kernel), maxsplit=1)
    if not found:
        return False
    mirrored = body.replace("blockIdx.x", f"(({found.partition('= ')[2]} - 1) - blockIdx.x)")
    return not cce.verify(kernel, cce.parse(head + found + mirrored), params, max_steps=STEPS)


def _cores_meet(kernel, params, target):
    """Whether two cores store one element. They may agree in either order, and yet not when interleaved."""
    source = Bound(kernel, params, target_of(kernel, target), STEPS)
    arrays, _ = next(trials(Sampler(source, {}, 0), list(source.session.written)))
    source.run(arrays, watches_cores=True)
    return source.session.cores_share_writes


def _with_fresh_memory(kernel):
    """The kernel with no two buffers at one address, and with new buffers filled in several ways."""
    text = re.sub(r".* storage_address = .*", "", str(kernel))
    yield from ((text, garbage) for garbage in (0, 3, 5, 7))
    for value in (1, -1) if "tvm_access_ptr" not in text else ():
        fill = rf"\g<0>\nfor (fresh, 0, \3) {{\n\1[fresh] = \2({value})\n}}"
        yield re.sub(r"allocate (\w+)\[(\w+) \* (.*)\]", fill, text), 1


def _depends_on_fresh_memory(kernel, params, target):
    chip = target_of(kernel, target)
    # The position of an element that was never stored is as unset as its value, but the reference run gives 0.
    kernel = cce.parse(re.sub(r"\bfargm..\(", "vadds(", str(kernel)))
    source = Bound(kernel, params, chip, STEPS)
    outputs = list(source.session.written)
    runs = list(trials(Sampler(source, {}, 0), outputs))
    for text, garbage in _with_fresh_memory(kernel):
        other = Bound(cce.parse(text), params, chip, 10 * STEPS)
        for arrays, expected in runs:
            other.run(arrays, unrounded=True, garbage=garbage)
            if any(differs(expected[index], other.exact_result(index)).any() for index in outputs):
                return True
    return False


def _may_overflow(node, ranges):
    """Whether a signed sum or product may leave its type, by the ranges of the loops and lets around it."""
    match node:
        case ir.For(variable, start, extent):
            last = cce.max(start, start + extent - 1)
            ranges[variable] = cce.bounds(start, ranges)[0], cce.bounds(last, ranges)[1]
            if _may_overflow(start + extent, ranges):
                return True
        case ir.Cores(variable, extent):
            ranges[variable] = 0, cce.bounds(cce.max(extent - 1, 0), ranges)[1]
        case ir.Let(variable, value) if "int" in value.dtype:
            ranges[variable] = cce.bounds(value, ranges)
        case ir.Add() | ir.Sub() | ir.Mul() if node.dtype.startswith("int"):
            limits = np.iinfo(node.dtype)
            if any(end is not None and not limits.min <= end <= limits.max for end in cce.bounds(node, ranges)):
                return True
    return any(_may_overflow(child, ranges) for child in node.children)


def is_undefined(kernel, params, target):
    """Whether the source kernel is seen to have more than one result, or none."""
    if _may_overflow(kernel.function, {each: (params[each.name],) * 2 for each in kernel.params}):
        return True
    try:
        return _depends_on_fresh_memory(kernel, params, target) or _depends_on_core_order(kernel, params)
    except cce.SimulationError:  # it has run once, so an index or a divisor came from fresh memory
        return True


def exercise(text, seed, enter=lambda stage: None):
    """Take `text` through every stage, naming each to `enter`. Returns how a result was wrong, or None."""
    rng = random.Random(seed)
    results = []
    try:
        enter("parse")
        kernel = cce.parse(text)
    except cce.Error:
        return None
    params = {each.name: rng.choice([0, 1, 2, 3, 5, 16, 33]) for each in kernel.params}
    target = rng.choice(["ascend910", "ascend910", "ascend310"])
    with suppress(cce.Error):
        enter("lower")
        results.append(cce.lower(kernel, target, passes=rng.choice([None, None, cce.default_passes()[-1:]])))
        enter("explain")
        str(results[0].explain())
        enter("build")
        results.append(cce.build(results[0], double_buffer=rng.random() < 0.3, cores=rng.choice([None, None, 2])))
        enter("print")
        assert results[1].source and results[1].launch
    if not _is_small(kernel, params):
        return None
    with suppress(cce.Error):
        enter("estimate")
        cce.estimate(results[-1] if results else kernel, params, max_steps=STEPS)
    with suppress(cce.Error):
        enter("run")
        if not cce.verify(kernel, kernel, params, target=target, max_steps=STEPS):
            return None
        for stage, result in zip(("verify lowered", "verify built"), results, strict=False):
            enter(stage)
            verdict = cce.verify(kernel, result, params, max_steps=STEPS)
            source_races = isinstance(verdict.error, cce.RaceError) and (
                "tvm_access_ptr" in text or ("between cores" in verdict.message and _cores_meet(kernel, params, target))
            )
            is_refused = "the buffers must fit" in verdict.message  # a CapacityError, for sizes known only now
            if not (verdict or source_races or is_refused or is_undefined(kernel, params, target)):
                return f"{verdict.message} (on {target}, with {params})"
    return None
