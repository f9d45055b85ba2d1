"""What the attributes before a statement allow a pass to do with it."""

from libc.string cimport strncmp

from cce_core._ext.ir.arena cimport Node, at, count_of, item, op_of, text_of
from cce_core._ext.ir.ops cimport Attr, Op


cdef int meaning_of(Arena* arena, NodeId tag) noexcept nogil:
    if not tag:
        return Tag.HINT
    cdef const char* text = text_of(arena, at(arena, tag).a)
    if strncmp(text, "dma_atomic_add", 15) == 0:
        return Tag.ATOMIC
    if strncmp(text, "vec_", 4) == 0 or strncmp(text, "dma_copy", 9) == 0 or strncmp(text, "vector_dup", 11) == 0:
        return Tag.HINT
    if strncmp(text, "broadcast", 10) == 0 or strncmp(text, "opt_broadcast", 14) == 0:
        return Tag.HINT
    return Tag.HINT if strncmp(text, "scatter", 8) == 0 or strncmp(text, "scalar_", 7) == 0 else Tag.BINDING


cdef inline bint is_note(Node* node) noexcept nogil:
    return node.op == Op.ATTR and node.mode == Attr.NOTE


cdef NodeId only_statement(Arena* arena, NodeId block, NodeId* tag) noexcept nogil:
    """The one statement of a block, or 0. A tag before it goes into `tag`, unless that holds more than a hint."""
    cdef NodeId statement, found = 0
    cdef Node* node
    cdef int index
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = at(arena, statement)
        if is_note(node):
            continue
        if found:
            return 0
        if node.op == Op.ATTR and node.mode == Attr.EMIT_INSN and meaning_of(arena, tag[0]) == Tag.HINT:
            tag[0] = statement
        else:
            found = statement
    return only_statement(arena, at(arena, found).b, tag) if op_of(arena, found) == Op.PRODUCE else found
