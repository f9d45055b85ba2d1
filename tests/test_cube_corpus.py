"""The cube kernels of the corpus: what lowers, what is refused, and that img2col and mad run as they do in AKG's."""

import re

import pytest

import cce_core as cce
from cce_core import ir
from tests.corpus import each_row, kernel_path

NOT_BUILT_IN = re.compile(r"\b(set_fcol2img|dropout|iou|nms|proposal_sort|topk_sort)\(")
OPERATORS = {ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.FloorDiv: "//", ir.FloorMod: "%", ir.And: "and", ir.Or: "or"}
OPERATORS |= {ir.LT: "<", ir.LE: "<=", ir.GT: ">", ir.GE: ">=", ir.EQ: "==", ir.NE: "!="}
FUNCTIONS = {ir.Min: "min({0}, {1})", ir.Max: "max({0}, {1})", ir.Div: "int({0} / {1})"}
FUNCTIONS |= {ir.Mod: "({0} - int({0} / {1}) * {1})"}
LOGGED = re.compile("mad|set_fmatrix|.*img2col.*")


def missing_feature(row):
    found = NOT_BUILT_IN.search(kernel_path(row, "tagged").read_text())
    return found and found[1]


def python_of(value):
    match value:
        case ir.Int(number):
            return f"({int(number)})"
        case ir.Var(name):
            return re.sub(r"\W", "_", name)
        case ir.Cast(_, inner):
            return python_of(inner)
        case ir.Select(condition, then, otherwise):
            return f"({python_of(then)} if {python_of(condition)} else {python_of(otherwise)})"
        case ir.Not(inner):
            return f"(not {python_of(inner)})"
        case ir.Pointer(buffer, offset):
            return f"({buffer.name!r}, {python_of(offset)})"
    a, b = python_of(value.a), python_of(value.b)
    return f"({a} {OPERATORS[type(value)]} {b})" if type(value) in OPERATORS else FUNCTIONS[type(value)].format(a, b)


def lines_of(block, indent=""):
    """Python that runs the loops and branches around the cube's instructions, on the first and the last core."""
    for statement in block.statements:
        match statement:
            case ir.Cores(var, extent):
                yield f"{indent}for {python_of(var)} in (0, {python_of(extent)} - 1):"
                indent += " "
            case ir.Let(var, value):
                yield f"{indent}{python_of(var)} = {python_of(value)}"
            case ir.Produce(_, body):
                yield from lines_of(body, indent)
            case ir.For(var, start, extent, body) if inner := list(lines_of(body, indent + " ")):
                first = python_of(start)
                yield f"{indent}for {python_of(var)} in range({first}, {first} + {python_of(extent)}):"
                yield from inner
            case ir.IfThenElse(condition, then, otherwise):
                for arm, test in (then, "if"), (otherwise, "if not"):
                    if arm and (inner := list(lines_of(arm, indent + " "))):
                        yield f"{indent}{test} {python_of(condition)}:"
                        yield from inner
            case ir.Evaluate(ir.Call(name, args)) if LOGGED.fullmatch(name):
                yield f"{indent}log(({name!r}, {', '.join(map(python_of, args))}))"


def unpacked(where, how, csize):
    def fields(word, *widths):
        for width in widths:
            yield word % (1 << width)
            word >>= width

    c1, _, fx, fy, *origin = fields(where, 12, 4, 8, 8, 16, 16)
    *shape, mode, _, repeat = fields(how, 6, 6, 8, 8, 8, 8, 8, 1, 3, 8)
    return [fx, fy, *(each - 2 * (each & 0x8000) for each in origin), c1, *shape, mode, repeat, csize]


def executed(program):
    """Each mad, and each img2col with the feature map then in force, whichever way it is spelt."""
    calls, result, feature_map = [], [], None
    exec("\n".join(lines_of(program.function.body)), {"log": calls.append})
    for name, *operands in calls:
        if name == "set_fmatrix":
            (feature_map,) = operands
        elif name == "mad":
            result.append(operands)
        else:
            to, image, *numbers = operands
            if name.startswith("cce_"):
                *numbers, top, bottom, left, right, height, width = numbers
                feature_map = width | height << 16 | left << 32 | right << 40 | top << 48 | bottom << 56
            # Windows that end within a fractal reach UB by way of scratch.
            to = None if to[0].startswith(("windows_local_UB", "im2col_row_major")) else to
            result.append([to, image, feature_map, *(unpacked(*numbers) if len(numbers) == 3 else numbers)])
    return result


@each_row(lambda row: row["group"] == "conv" and not missing_feature(row) and kernel_path(row, "akg").exists())
def test_img2col_and_mad_run_with_the_operands_that_akg_gives_them(row):
    theirs = executed(cce.load(kernel_path(row, "akg")))
    assert theirs
    assert executed(cce.lower(cce.load(kernel_path(row, "tagged")))) == theirs


@each_row(lambda row: row["name"] in ("quantized_max_pool_0", "quantized_max_pool_1"))
def test_the_kernels_with_pragma_load3d_verify(row):
    source = cce.load(kernel_path(row, "tagged"))
    assert cce.verify(source, cce.build(source)).ok


@each_row(lambda row: row["group"] in ("conv", "special") and missing_feature(row))
def test_a_feature_that_is_not_built_in_is_refused_by_name(row):
    with pytest.raises(cce.LoweringError, match=missing_feature(row)):
        cce.lower(cce.load(kernel_path(row, "tagged")))


@each_row(lambda row: row["group"] == "matmul")
def test_the_matmul_group_verifies_and_costs_no_more_than_akg(row):
    source = cce.load(kernel_path(row, "tagged"))
    for program in cce.lower(source), cce.build(source):
        assert not row["runnable"] or cce.verify(source, program).ok
    if row["akg"]["verdict"] not in ("wrong", "illegal"):
        assert cce.estimate(cce.lower(source)).cycles <= row["akg_cycles"][0]
