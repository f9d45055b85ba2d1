# A cast to an integer gives a position if any fargmax or fargmin stores to the buffer, even one that never runs.


cdef bint is_searched(Arena* arena, NodeId buffer, NodeId statement) noexcept nogil:
    cdef Node* node = at(arena, statement)
    cdef int index
    if not is_statement(node.op) or not node.uses & USES_ARG_EXTREME:
        return False
    if node.op == Op.STORE and node.buffer == buffer and op_of(arena, node.value) == Op.CALL:
        return at(arena, node.value).mode in (Fn.FARGMAX, Fn.FARGMIN)
    for index in range(child_count(arena, statement)):
        if is_searched(arena, buffer, child(arena, statement, index)):
            return True
    return False


cdef bint reads_position(Arena* arena, NodeId expression, NodeId scope) noexcept nogil:
    """Whether it is a cast that gives a position, by the searches in the statement `scope`."""
    cdef Node* cast = at(arena, expression)
    if cast.op != Op.CAST or not is_integer(cast.dtype) or op_of(arena, cast.operand) != Op.LOAD:
        return False
    return is_float(dtype_of(arena, cast.operand)) and is_searched(arena, at(arena, cast.operand).buffer, scope)


cdef size_t calling_statements(Facts* facts, NodeId root) noexcept nogil:
    cdef vector[NodeId] nodes
    cdef size_t index, count = 0
    list_nodes(<Analyzer*>facts.state, root, -1, USES_CALL, &nodes)
    for index in range(nodes.size()):
        count += op_of(facts.arena, nodes[index]) in (Op.STORE, Op.STORE_ND, Op.EVALUATE)
    return count


cdef NodeId keep_positions(Facts* facts, NodeId before, NodeId after) except -1 nogil:
    """Mend the casts of a simplified statement. Where it has lost a buffer's last search, every position is 0."""
    cdef Arena* arena = facts.arena
    cdef vector[NodeId] nodes, casts, zeros
    cdef size_t index
    if not at(arena, before).uses & USES_ARG_EXTREME:
        return after
    if op_of(arena, before) != Op.KERNEL or at(arena, before).uses & USES_RICH:
        # The casts may be elsewhere, and a function may search under another name, so no search can go.
        return after if calling_statements(facts, after) == calling_statements(facts, before) else before
    list_nodes(<Analyzer*>facts.state, after, -1, USES_LOAD, &nodes)
    for index in range(nodes.size()):
        if reads_position(arena, nodes[index], before) and not reads_position(arena, nodes[index], after):
            casts.push_back(nodes[index])
            zeros.push_back(make_int(arena, dtype_of(arena, nodes[index]), 0))
    return substitute(facts, after, casts.data(), zeros.data(), casts.size()) if casts.size() else after
