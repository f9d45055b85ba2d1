"""Simplifies statements under their loops, lets, asserts and branches, and drops those that do nothing."""

from cce_core._ext.arith.analysis cimport interval_of, learn, learn_let, learn_loop, mark, rewind, simplify
from cce_core._ext.arith.lessons cimport is_spoken_of
from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.walks cimport mentions_any
from cce_core._ext.ir.arena cimport (
    Arena, Node, at, count_of, dtype_of, int_value, item, make_block, make_int, make_not, make_statement, make_string,
    op_of, with_slots,
)
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.ops cimport Attr, Op


cdef inline bint is_tag(Arena* arena, NodeId statement) noexcept nogil:
    """Whether it is an attribute about the statement that follows it."""
    cdef Node* node = at(arena, statement)
    return node.op == Op.ATTR and (node.mode == Attr.EMIT_INSN or node.mode == Attr.IM2COL or node.mode == Attr.LOAD3D)


cdef bint does_nothing(Arena* arena, NodeId block) noexcept nogil:
    cdef int index, op
    for index in range(count_of(arena, block)):
        op = op_of(arena, item(arena, block, index))
        if op != Op.ALLOCATE and op != Op.LET and op != Op.ATTR:
            return False
    return True


cdef bint shadows(Facts* facts, NodeId statement) noexcept nogil:
    """Whether it declares a variable that is already in use, as only a tree built in Python can."""
    cdef State* state = <State*>facts.state
    cdef Node node = at(facts.arena, statement)[0]
    if node.op != Op.FOR and node.op != Op.LET and node.op != Op.CORES:
        return False
    if mentions_any(state, node.b, &node.a, 1) or mentions_any(state, node.c, &node.a, 1):
        return True
    return is_spoken_of(state, node.a)


cdef NodeId simplify_loop(Facts* facts, NodeId loop) except -1 nogil:
    cdef Node node = at(facts.arena, loop)[0]
    cdef NodeId start = simplify(facts, node.b), extent = simplify(facts, node.c)
    cdef size_t position = mark(facts)
    if shadows(facts, loop):
        return loop
    if interval_of(facts, extent).high <= 0:
        return 0
    learn_loop(facts, node.a, node.b, node.c)
    cdef NodeId body = simplify_block(facts, node.d)
    rewind(facts, position)
    return 0 if does_nothing(facts.arena, body) else with_slots(facts.arena, loop, node.a, start, extent, body)


cdef NodeId simplify_side(Facts* facts, NodeId condition, bint holds, NodeId block) except -1 nogil:
    cdef size_t position = mark(facts)
    learn(facts, condition, holds)
    block = simplify_block(facts, block)
    rewind(facts, position)
    return 0 if does_nothing(facts.arena, block) else block


cdef NodeId simplify_branch(Facts* facts, NodeId branch) except -1 nogil:
    cdef Arena* arena = facts.arena
    cdef Node node = at(arena, branch)[0]
    cdef NodeId condition = simplify(facts, node.a), then, otherwise
    if op_of(arena, condition) == Op.INT:
        return simplify_block(facts, node.b if int_value(arena, condition) else node.c)
    then, otherwise = simplify_side(facts, node.a, True, node.b), simplify_side(facts, node.a, False, node.c)
    if not then and otherwise:
        return with_slots(arena, branch, simplify(facts, make_not(arena, condition)), otherwise, 0, 0)
    return with_slots(arena, branch, condition, then, otherwise, 0) if then else 0


cdef NodeId simplify_item(Facts* facts, NodeId statement) except -1 nogil:
    """Absent if the statement does nothing. What a declaration says is left among the facts."""
    cdef Arena* arena = facts.arena
    cdef Node node = at(arena, statement)[0]
    if node.op == Op.FOR:
        return simplify_loop(facts, statement)
    if node.op == Op.BRANCH:
        return simplify_branch(facts, statement)
    if node.op == Op.BLOCK:
        return simplify_block(facts, statement)
    if node.op == Op.KERNEL:
        node.d = simplify_block(facts, node.d)
    elif node.op == Op.PRODUCE:
        node.b = simplify_block(facts, node.b)
        if does_nothing(arena, node.b):
            return 0
    elif node.op == Op.STORE or node.op == Op.STORE_ND:
        node.b, node.c = simplify(facts, node.b), simplify(facts, node.c)
    elif node.op == Op.EVALUATE:
        node.a = simplify(facts, node.a)
        if op_of(arena, node.a) == Op.INT:
            return 0
    elif node.op == Op.ALLOCATE:
        node.b = simplify(facts, node.b)
    elif node.op == Op.LET:
        node.b = simplify(facts, node.b)
        learn_let(facts, node.a, at(arena, statement).b)
    elif node.op == Op.CORES:
        learn_loop(facts, node.a, make_int(arena, dtype_of(arena, node.a), 0), node.b)
    elif node.op == Op.ASSUME:
        learn(facts, node.a, True)
    elif node.op == Op.ASSERT:
        node.a = simplify(facts, node.a)
        if op_of(arena, node.a) == Op.INT and int_value(arena, node.a):
            return 0
        learn(facts, at(arena, statement).a, True)
    return with_slots(arena, statement, node.a, node.b, node.c, node.d)


cdef void splice(Arena* arena, vector[NodeId]* items, NodeId block) noexcept nogil:
    """Add the items of a block, in a scope of their own if any of them declares something."""
    cdef int index
    for index in range(count_of(arena, block)):
        if Op.ALLOCATE <= op_of(arena, item(arena, block, index)) <= Op.LET:
            items.push_back(make_statement(arena, Op.PRODUCE, 0, make_string(arena, b"scope", 5), block, 0, 0))
            return
    for index in range(count_of(arena, block)):
        items.push_back(item(arena, block, index))


cdef NodeId simplify_block(Facts* facts, NodeId block) except -1 nogil:
    cdef Arena* arena = facts.arena
    cdef size_t position = mark(facts)
    cdef vector[NodeId] items
    cdef bint changed = False, shadowed = False
    cdef NodeId result
    cdef int index
    items.reserve(count_of(arena, block))
    for index in range(count_of(arena, block)):
        result = item(arena, block, index)
        shadowed |= op_of(arena, result) != Op.FOR and shadows(facts, result)
        if not shadowed:
            result = simplify_item(facts, result)
        changed |= result != item(arena, block, index)
        if op_of(arena, result) == Op.BLOCK and not does_nothing(arena, result):
            splice(arena, &items, result)
        elif result and op_of(arena, result) != Op.BLOCK:
            items.push_back(result)
        elif op_of(arena, item(arena, block, index)) != Op.ASSERT:
            while not items.empty() and is_tag(arena, items.back()):
                items.pop_back()
    rewind(facts, position)
    return make_block(arena, items.data(), items.size()) if changed else block


cdef NodeId simplify_statement(Facts* facts, NodeId statement) except -1 nogil:
    cdef size_t position = mark(facts)
    statement = simplify_item(facts, statement)
    rewind(facts, position)
    return statement if statement else make_block(facts.arena, NULL, 0)
