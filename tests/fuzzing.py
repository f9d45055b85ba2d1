"""Seeded mutants of valid kernels, and every stage that one goes through. bench/fuzz.py runs them at length."""

import functools
import random
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cce_core as cce
from cce_core.checking.binding import Bound, target_of
from cce_core.target import TARGETS
from tests.corpus import ROOT
from tests.excuses import STEPS, cores_meet, is_undefined
from tests.random_chains import Chain, IrregularKernel
from tests.random_kernels import random_kernel
from tests.random_layouts import random_copies, random_product
from tests.random_nests import Nest
from tests.random_products import RandomProduct

# A mutant counts as the last of these that applies to it.
OUTCOMES = ("verified", "cannot run", "not judged", "excused", "refused at launch", "refused by parse")
OUTCOMES += ("refused by lower", "refused by build", "wrong")
LEAST_VERIFIED = 0.2  # of all mutants. Below this the fuzzer tests little, however few faults it finds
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


class Outcome(NamedTuple):
    kind: str
    message: str = ""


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
    found = sorted((Path(cce.__file__).parent / "examples").glob("*.ir"))
    found += sorted(ROOT.glob("kernels/*/*.ir")) if ROOT else []
    return [path for path in found if path.stat().st_size < LARGEST_FILE]


def _original(rng):
    seed = rng.randrange(10**6)
    match rng.randrange(11):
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
        case 7:
            return str(rng.choice([RandomProduct, IrregularKernel])(seed).kernel)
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
    arguments = Bound(kernel, params, target_of(kernel, None), STEPS).arguments
    return all(argument.size <= LARGEST_ARGUMENT for argument in arguments)


def _can_run(kernel, params, target):
    with suppress(cce.Error):
        return _is_small(kernel, params) and cce.verify(kernel, kernel, params, target=target, max_steps=STEPS).ok
    return False


def judge(kernel, result, params, target):
    """The outcome for what was made of a kernel that can run."""
    try:
        verdict = cce.verify(kernel, result, params, target=target, max_steps=STEPS)
        if verdict.ok:
            return Outcome("verified")
        if "the buffers must fit" in verdict.message:  # a CapacityError, for sizes known only now
            return Outcome("refused at launch")
        is_between_cores = isinstance(verdict.error, cce.RaceError) and "between cores" in verdict.message
        if (is_between_cores and cores_meet(kernel, params, target)) or is_undefined(kernel, params, target):
            return Outcome("excused", verdict.message)
    except cce.Error as error:
        return Outcome("not judged", str(error))
    return Outcome("wrong", f"{verdict.message} (on {target}, with {params})")


def _compiled(kernel, target, params, rng):
    return cce.compile(kernel, target, rng.choice([None, params]))


def _tiled(kernel, target, params, rng):
    sizes, cores = [rng.choice([1, 3, 16, 40, 1000]) for _ in cce.tile_axes(kernel)], rng.choice([1, 2])
    tiled = cce.tile(kernel, sizes, target=target, params=params, cores=cores)
    return cce.build(tiled, target, double_buffer=rng.random() < 0.5, cores=cores)


def exercise(text, seed, enter=lambda stage: None):
    """Take `text` through every stage, naming each to `enter`, and return the one outcome that it counts as."""
    rng = random.Random(seed)
    results, refusal = {}, None
    try:
        enter("parse")
        kernel = cce.parse(text)
    except cce.Error as error:
        return Outcome("refused by parse", str(error))
    params = {each.name: rng.choice([0, 1, 2, 3, 5, 16, 33]) for each in kernel.params}
    target = rng.choice(sorted(TARGETS))
    try:
        enter("lower")
        lowered = results["lowered"] = cce.lower(
            kernel, target, passes=rng.choice([None, None, cce.default_passes()[-1:]])
        )
        enter("explain")
        str(lowered.explain())
        enter("build")
        built = results["built"] = cce.build(
            lowered, double_buffer=rng.random() < 0.3, cores=rng.choice([None, None, 2])
        )
        enter("print")
        assert built.source and built.launch
    except cce.Error as error:
        refusal = Outcome("refused by build" if results else "refused by lower", str(error))
    for stage, schedule in (("compiled", _compiled), ("tiled", _tiled)):
        with suppress(cce.Error):
            if rng.random() < 0.5 and kernel.args:
                enter(stage)
                results[stage] = schedule(kernel, target, params, rng)
                assert results[stage].source
    with suppress(cce.Error):  # a kernel that cannot be priced cannot run either, and is counted as that
        enter("estimate")
        if _is_small(kernel, params):
            cce.estimate([kernel, *results.values()][-1], params, max_steps=STEPS)
    enter("run")
    if not _can_run(kernel, params, target):
        return refusal or Outcome("cannot run")
    outcomes = [refusal] if refusal else []
    for stage, result in results.items():
        enter(f"verify {stage}")
        outcomes.append(judge(kernel, result, params, target))
    return max(outcomes, key=lambda outcome: OUTCOMES.index(outcome.kind))
