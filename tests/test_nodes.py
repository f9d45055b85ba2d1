import contextlib
import copy
import math
import pickle
import random
import zlib

import numpy as np
import pytest

import cce_core as cce
from cce_core import ir
from cce_core._ext.ir import NODE_BYTES, View, load_kernel
from tests.test_text import CLEAN

i, j = cce.var("i"), cce.var("j")
x = cce.var("x", "float16")


@pytest.mark.parametrize(
    ("made", "text"),
    [
        (i * 64 + j, "((i*64) + j)"),
        (3 - i // 4 % j, "(3 - floormod(floordiv(i, 4), j))"),
        (cce.truncdiv(i, 4) + cce.truncmod(7, j), "((i/4) + (7 % j))"),
        ((i < 3) & ~(j == i) | (j != 2), "(((i < 3) && !(j == i)) || (j != 2))"),
        (cce.select(i >= 0, cce.min(i, j, 5), -i), "select((i >= 0), min(min(i, j), 5), (0 - i))"),
        (np.int64(2) * i, "(2*i)"),
        (i.astype(np.float16) / 3, "(float16(i)/3h)"),
        (i.astype("float32").astype("int32"), "trunc(float32(i)):int32:PI"),
        (abs(i) >> 1, "shift_right(max(i, (0 - i)), 1):int32:PI"),
        (-(i.astype("float32") ** 2), "((float32(i)*float32(i))*-1f)"),
        (i.astype("uint64") + (2**64 - 1), "(uint64(i) + (uint64)18446744073709551615)"),
    ],
)
def test_operators_build_what_the_parser_does(made, text):
    parsed = cce.parse_expr(text)
    assert str(made) == text
    assert made == parsed and hash(made) == hash(parsed)
    assert pickle.loads(pickle.dumps(made)) == made


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: i + x, "int32 and float16"),
        (lambda: i + 0.5, "does not fit int32"),
        (lambda: i / 2, "use //"),
        (lambda: i + "j", "not str"),
        (lambda: min(i, j), "no truth value"),
        (lambda: cce.exp(i), "takes a float"),
        (lambda: cce.var("i", "half"), "unknown type"),
        (lambda: ir.Call("min", [i, j]), "word of the dialect"),
        (lambda: (i + 1).replace(c=2), "no field c"),
    ],
)
def test_misuse_points_at_the_users_line(make, cause):
    with pytest.raises(cce.CheckError, match=cause) as caught:
        make()
    assert (caught.value.file, caught.value.line) == (__file__, make.__code__.co_firstlineno)


def test_a_node_takes_32_bytes():
    assert NODE_BYTES == 32


@pytest.mark.parametrize("form", ["({0} + {0})", "({0} - {0})", "sum({0}, {0})", "primitive(add, [{0}, {0}])"])
def test_conditions_cannot_be_added(form):
    with pytest.raises(cce.Error, match="cast them to an integer"):
        cce.parse_expr(form.format("(i < 3)"))
    assert cce.parse_expr(form.format("int32((i < 3))")).dtype == "int32"
    with pytest.raises(cce.CheckError, match="cast them to an integer"):
        cce.check((cce.var("i") < 3) + (cce.var("i") < 4))


def test_match():
    match cce.parse(CLEAN).body.statements[-1]:
        case ir.For(ir.Var("i"), ir.Int(1), ir.Int(3), ir.Block([ir.IfThenElse(ir.EQ(_, one)) as branch]), "unrolled"):
            assert one == 1 and branch.line == 19
        case other:
            pytest.fail(repr(other))


def test_equality_is_structural():
    assert i + 1 != i + 2 and i != j and i != cce.var("i", "int64") and i != "i" and i != 0.5
    assert ir.Var.fresh("i") != ir.Var.fresh("i")
    assert ir.Float(0.0) != ir.Float(-0.0) and ir.Float(math.nan) == ir.Float(math.nan)
    assert len({i + 1, cce.parse_expr("i + 1"), 1 + i}) == 2


def test_declared_symbols_compare_by_place():
    def nest(used):
        counters = ir.Var.fresh("i"), ir.Var.fresh("i")
        return ir.For(counters[0], 0, 4, ir.For(counters[1], 0, 4, ir.Evaluate(counters[used])))

    assert nest(0) == nest(0) and hash(nest(0)) == hash(nest(0))
    assert nest(0) != nest(1)


def test_long_chains_and_shared_subtrees_settle():
    chain, doubled = i, i
    for _ in range(100_000):
        chain = ir.Add(chain, j)
    for _ in range(200):
        doubled = doubled + doubled
    assert str(chain).count("+") == 100_000
    for tree in (chain, doubled):
        assert pickle.loads(pickle.dumps(tree + 1)).a == tree


def test_symbols_keep_their_identity_across_kernels():
    kernel = cce.parse(CLEAN)
    again = kernel.replace(name="other")
    assert (again.name, again.args, again.params) == ("other", kernel.args, kernel.params)
    assert again.replace(name="scale") == kernel != again
    assert [(arg.name, arg.dtype, arg.scope) for arg in kernel.args] == [("x", "float16", "GM"), ("y", "float16", "GM")]


def test_a_view_outlives_its_kernel():
    loop = cce.parse(CLEAN).body.statements[-1]
    assert str(loop).startswith("unrolled (i, 1, 3) {")


class Annotated(cce.Kernel):
    pass


def test_a_pickle_keeps_class_attributes_and_lines():
    plain = cce.parse(CLEAN, file="clean.ir")
    kernel = Annotated(plain.name, plain.args, plain.params, plain.body, file=plain.file)
    kernel.note = [1]
    for loaded in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        assert (type(loaded), loaded.note, loaded.file, str(loaded)) == (Annotated, [1], "clean.ir", CLEAN)
        assert loaded.body.statements[-1].line == 18


def test_a_damaged_pickle_raises():
    _, (cls, state, file), _ = cce.parse(CLEAN).__reduce__()
    with pytest.raises(cce.Error, match="format 0"):
        load_kernel(cls, (0, *state[1:]), file)
    for bad in (None, (), state[:-1], (*state[:3], state[3].upper(), state[4])):
        with pytest.raises(cce.Error, match="damaged"):
            load_kernel(cls, bad, file)


def test_a_pickle_with_a_right_checksum_is_still_checked():
    _, (cls, state, file), _ = cce.parse(CLEAN).__reduce__()
    chance, refused = random.Random(0), 0
    for _ in range(1000):
        buffers = [bytearray(part) for part in state[1:4]]
        victim = chance.choices(buffers, [8, 1, 1])[0]
        victim[chance.randrange(len(victim))] = chance.choice([0, 1, 2, 255, chance.randrange(70)])
        try:
            loaded = load_kernel(cls, (state[0], *map(bytes, buffers), zlib.crc32(b"".join(buffers))), file)
        except cce.Error:
            refused += 1
        else:
            assert str(loaded).startswith("// kernel") and list(ir.walk(loaded))
            with contextlib.suppress(cce.Error):
                assert cce.build(loaded).source
    assert refused > 300


@pytest.mark.parametrize("use", [str, hash, pickle.dumps, cce.check, lambda node: str(ir.Evaluate(node))])
@pytest.mark.parametrize("cls", [View, ir.Add, ir.Buffer])
def test_a_node_that_was_never_initialised_raises(cls, use):
    with pytest.raises(cce.Error):
        use(cls.__new__(cls))


def test_a_kernel_cannot_be_left_uninitialised():
    for cls in (cce.Kernel, Annotated):
        with pytest.raises(cce.Error, match="needs a name"):
            cls.__new__(cls)


def test_nodes_cannot_be_changed_or_hold_themselves():
    with pytest.raises(cce.Error, match="cannot be changed"):
        (i + 1).__init__(j, j)
    node = ir.Evaluate.__new__(ir.Evaluate)
    node.__init__(node)
    with pytest.raises(cce.Error, match="hold itself"):
        str(node)
