"""Fixes a kernel's parameters, and simplifies what then is constant."""

from libc.stdint cimport INT32_MAX
from libc.string cimport memset, strcmp

from cce_core._ext.arith.analysis cimport Facts, close_facts, open_facts
from cce_core._ext.arith.statements cimport simplify_statement
from cce_core._ext.ir.arena cimport (
    Arena, Node, at, clone_arena, count_of, int_value, item, make_block, name_of, op_of, text_of, with_slots,
)
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.ops cimport Op
from cce_core._ext.ir.views cimport Kernel, Owner, adopt, publish_kernel
from cce_core._ext.rich.state cimport Expansion, begin_expansion, bind, refuse
from cce_core._ext.rich.statements cimport expand_function


cdef inline bint is_constant(Arena* arena, NodeId node, long long value) noexcept nogil:
    return op_of(arena, node) == Op.INT and int_value(arena, node) == value


cdef int check_shapes(Expansion* state, NodeId arguments) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef NodeId extent, argument
    cdef int index, axis
    for index in range(count_of(arena, arguments)):
        argument = item(arena, arguments, index)
        for axis in range(count_of(arena, at(arena, argument).b)):
            extent = item(arena, at(arena, argument).b, axis)
            if op_of(arena, extent) == Op.INT and int_value(arena, extent) < 0:
                refuse(state, b"these parameters give {} a negative size", name_of(arena, argument))
    return 0


cdef NodeId settle_conditions(Expansion* state, NodeId body, NodeId core_count) except -1 nogil:
    """Drop the outermost conditions that now hold, refuse those that fail, and put in the number of cores."""
    cdef Arena* arena = state.arena
    cdef vector[NodeId] kept
    cdef Node node
    cdef int index
    for index in range(count_of(arena, body)):
        state.statement = item(arena, body, index)
        node = arena.nodes[state.statement]
        if node.op == Op.CORES and core_count and is_constant(arena, node.b, INT32_MAX):
            kept.push_back(with_slots(arena, state.statement, node.a, core_count, 0, 0))
        elif node.op not in (Op.ASSERT, Op.ASSUME) or op_of(arena, node.a) != Op.INT:
            kept.push_back(state.statement)
        elif is_constant(arena, node.a, 0):
            refuse(state, b"these parameters break the kernel's condition: {}", text_of(arena, node.b))
    return make_block(arena, kept.data(), kept.size())


cdef NodeId specialize_kernel(Context* context, NodeId kernel, const NodeId* values) except -1 nogil:
    cdef Arena* arena = context.arena
    cdef Expansion state
    cdef NodeId core_count = 0, parameters = at(arena, kernel).c
    cdef int index
    begin_expansion(&state, arena, context.file)
    state.facts = context.facts
    for index in range(count_of(arena, parameters)):
        bind(&state, item(arena, parameters, index), values[index])
        # In AKG's dialect, the largest int32 as the number of cores stands for this parameter.
        if strcmp(name_of(arena, item(arena, parameters, index)), b"blockDim") == 0:
            core_count = values[index]
    kernel = expand_function(&state, kernel)
    cdef Node node = arena.nodes[kernel]
    check_shapes(&state, node.b)
    node.d = settle_conditions(&state, node.d, core_count)
    return simplify_statement(context.facts, with_slots(arena, kernel, node.a, node.b, node.c, node.d))


def with_constants(Kernel kernel not None, list values not None):
    """`values` has a constant node or None for each parameter."""
    cdef Owner owner = Owner.__new__(Owner)
    cdef vector[NodeId] constants
    cdef Facts facts
    cdef Context context
    cdef NodeId root
    clone_arena(&owner.arena, &kernel.owner.arena, kernel.root)
    for value in values:
        constants.push_back(0 if value is None else adopt(&owner.arena, value))
    constants.resize(count_of(&owner.arena, at(&owner.arena, kernel.root).c), 0)
    memset(&context, 0, sizeof(Context))
    context.arena, context.facts, context.file = &owner.arena, &facts, <void*>kernel.file
    with nogil:
        open_facts(&facts, context.arena)
        try:
            root = specialize_kernel(&context, kernel.root, constants.data())
        finally:
            close_facts(&facts)
    return publish_kernel(Kernel, owner, root, kernel.file)
