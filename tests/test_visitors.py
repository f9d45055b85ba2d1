import pytest

import cce_core as cce
from cce_core import ir
from tests.test_text import CLEAN


def test_methods_are_found_by_class_and_by_base():
    class Count(cce.Visitor):
        loops = comparisons = 0

        def visit_For(self, node):
            self.loops += 1
            self.generic_visit(node)

        def visit_Comparison(self, node):
            self.comparisons += 1

    count = Count()
    count.visit(cce.parse(CLEAN))
    assert (count.loops, count.comparisons) == (2, 5)


def test_what_has_not_changed_is_the_same_object():
    kernel = cce.parse(CLEAN)
    body = kernel.body
    assert cce.Mutator()(kernel) is kernel and cce.Mutator().visit(body) is body


def test_a_mutator_with_match():
    class Edit(cce.Mutator):
        def visit(self, node):
            match node := self.generic_visit(node):
                case ir.Call("exp", [operand]):
                    return cce.log(operand)
                case ir.Assert():
                    return None
                case ir.Let():
                    return [node, ir.Evaluate(0)]
            return node

    edited = Edit().visit(cce.parse(CLEAN))
    lines = CLEAN.replace("exp(", "log(").replace("(n/2)\n", "(n/2)\n0\n").splitlines()
    assert str(edited).splitlines() == [line for line in lines if not line.startswith("assert")]
    assert edited.body.statements[-1].line == 18


@pytest.mark.parametrize(
    ("replacement", "cause"),
    [(None, "only a statement"), ("text", "not str"), (cce.var("stranger"), "not declared"), (ir.Block(), "not Block")],
)
def test_nonsense_from_a_mutator_is_refused(replacement, cause):
    class Wrong(cce.Mutator):
        def visit_FloorDiv(self, node):
            return replacement

    with pytest.raises(cce.CheckError, match=cause):
        Wrong()(cce.parse(CLEAN))


def test_deep_trees():
    class Rename(cce.Mutator):
        def visit_Var(self, node):
            return cce.var("y")

    class Recursive(cce.Visitor):
        def visit_Add(self, node):
            self.generic_visit(node)

    chain = cce.parse_expr("x" + " + 1" * 5000)
    assert Rename()(chain) == cce.parse_expr("y" + " + 1" * 5000)
    with pytest.raises(cce.LimitError, match="too deep"):
        Recursive()(chain)
