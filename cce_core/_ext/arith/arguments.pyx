"""Checks what Python passes to the arithmetic functions, and brings it into an arena."""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint32_t

from cce_core._ext.arith.lessons cimport narrow
from cce_core._ext.arith.ranges cimport between
from cce_core._ext.arith.state cimport Memo, State, memo_of, tick
from cce_core._ext.arith.walks cimport mentions_any
from cce_core._ext.ir.arena cimport (
    Node, at, clone_arena, dtype_of, make_node, make_string, name_of, op_of, reset_arena, tree_size,
)
from cce_core._ext.ir.dtypes cimport DType, dtype_name
from cce_core._ext.ir.ops cimport Op, is_statement
from cce_core._ext.ir.views cimport View, adopt

from collections.abc import Iterable, Mapping
from operator import index as as_integer

from cce_core.errors import Error

cdef enum:
    SPARE_NODES = 12


cdef NodeId load(Arena* arena, object tree) except -1:
    """Start an arena with a tree. Cloning the tree's arena is quickest, unless the tree is a small part of it."""
    if not isinstance(tree, View):
        advice = ": parse it with parse_expr" if isinstance(tree, str) else ""
        raise Error(f"expected an expression, not {type(tree).__name__}{advice}")
    cdef View node = <View>tree
    node.settle()
    cdef Arena* source = &node.owner.arena
    if not is_statement(op_of(source, node.id)) and source.nodes.size() <= 3 * <size_t>tree_size(source, node.id) + 32:
        clone_arena(arena, source, SPARE_NODES + source.nodes.size() // 2)
        return node.id
    reset_arena(arena, SPARE_NODES)
    return adopt(arena, node)


cdef str kind_of(Arena* arena, NodeId node):
    return "a statement" if is_statement(op_of(arena, node)) else dtype_name(dtype_of(arena, node)).decode()


cdef NodeId symbol_of(Arena* arena, object variable) except -1:
    """The STRING of a name, or the VAR of a variable."""
    cdef Py_ssize_t length = 0
    cdef const char* text
    cdef NodeId node
    if isinstance(variable, str):
        try:
            text = PyUnicode_AsUTF8AndSize(variable, &length)
        except UnicodeEncodeError:
            raise Error(f"the name {variable!r} is not valid Unicode") from None
        return make_string(arena, text, length)
    node = adopt(arena, <View>variable) if isinstance(variable, View) else 0
    if op_of(arena, node) != Op.VAR:
        raise Error(f"expected a variable or its name, not {variable!r}")
    return node


cdef uint32_t index_by_name(State* state, bint free_only) noexcept:
    """Chain the variables of each name through their memos, from the name's. Returns the walk that marks a chain."""
    cdef uint32_t walk = tick(state)
    cdef NodeId node, last = state.arena.nodes.size() - 1
    cdef Memo* memos = memo_of(state, last) - last
    cdef Node* nodes = at(state.arena, 0)
    cdef Memo* name
    for node in range(1, last + 1):
        if nodes[node].op == Op.VAR and not (free_only and nodes[node].b):
            name = &memos[nodes[node].a]
            memos[node].image = name.image if name.walk == walk else 0
            name.walk, name.image = walk, node
    return walk


cdef inline NodeId first_named(State* state, NodeId name, uint32_t walk) noexcept:
    return state.memos[name].image if memo_of(state, name).walk == walk else 0


cdef int64_t end_of(object end, int64_t when_open) except? -1:
    """An end beyond int64 counts as the nearest one within it."""
    cdef int overflow = 0
    if end is None:
        return when_open
    cdef int64_t value = PyLong_AsLongLongAndOverflow(end if type(end) is int else as_integer(end), &overflow)
    return value if not overflow else INT64_MAX if overflow > 0 else INT64_MIN


cdef int apply_bounds(Facts* facts, object bounds, bint free_only) except -1:
    """With `free_only`, a name does not reach the variables that loops and lets declare."""
    cdef State* state = <State*>facts.state
    cdef int64_t low, high
    cdef NodeId symbol
    if bounds is None:
        return 0
    if type(bounds) is not dict:
        if not isinstance(bounds, Mapping):
            raise Error(f"bounds must map variables to (low, high) pairs, and is a {type(bounds).__name__}")
        bounds = dict(bounds)
    cdef uint32_t walk = 0
    for variable, pair in (<dict>bounds).items():
        try:
            first, last = pair
            low, high = end_of(first, INT64_MIN), end_of(last, INT64_MAX)
        except (TypeError, ValueError):
            raise Error(f"the bounds of {variable} must be (low, high), integers or None, not {pair!r}") from None
        if low > high:
            raise Error(f"the bounds of {variable} are empty: {first} is above {last}")
        if low == INT64_MIN and high == INT64_MAX and isinstance(variable, str):
            continue
        symbol = symbol_of(facts.arena, variable)
        if op_of(facts.arena, symbol) == Op.VAR:
            narrow(state, symbol, between(low, high))
            continue
        walk = walk if walk else index_by_name(state, free_only)
        symbol = first_named(state, symbol, walk)
        while symbol:
            narrow(state, symbol, between(low, high))
            symbol = state.memos[symbol].image
    return 0


cdef NodeId variable_named(State* state, NodeId root, NodeId name, uint32_t walk) except -1:
    """The variable of the expression that has this name; a new one if there is none."""
    cdef NodeId found = first_named(state, name, walk), other
    if not found:
        return make_node(state.arena, Op.VAR, DType.INT32, 0, name, 0, 0, 0)
    if not state.memos[found].image:
        return found
    cdef vector[NodeId] used
    for other in range(1, root + 1):
        if op_of(state.arena, other) == Op.VAR and at(state.arena, other).a == name:
            if mentions_any(state, root, &other, 1):
                used.push_back(other)
    if used.size() > 1:
        raise Error(f"several variables are named {name_of(state.arena, found).decode()}: pass the one that you mean")
    return found if used.empty() else used[0]


cdef int find_variables(Facts* facts, NodeId root, object variables, vector[NodeId]* found) except -1:
    """Returns how many."""
    cdef State* state = <State*>facts.state
    cdef uint32_t walk = index_by_name(state, False)
    cdef NodeId symbol
    cdef size_t index
    if type(variables) is not list:
        if isinstance(variables, (str, View)) or not isinstance(variables, Iterable):
            raise Error(f"variables must be a list, such as ['i', 'j'], not {variables!r}")
        variables = list(variables)
    found.reserve(2 * len(<list>variables) + 1)
    for variable in <list>variables:
        symbol = symbol_of(facts.arena, variable)
        if state.clock != walk:  # a search of the tree has overwritten the chains
            walk = index_by_name(state, False)
        found.push_back(symbol if op_of(facts.arena, symbol) == Op.VAR else variable_named(state, root, symbol, walk))
    walk = tick(state)
    for index in range(found.size()):
        if memo_of(state, found[0][index]).walk == walk:
            raise Error(f"the variable {name_of(facts.arena, found[0][index]).decode()} is listed twice")
        state.memos[found[0][index]].walk = walk
    return found.size()
