# A loop of two stores, of which one updates a total and the other reads it, becomes a scan and an element-wise nest.

cdef struct RunningTotal:
    NodeId update  # total = total op term
    NodeId reader  # absent if the loop is not of this kind
    bint reads_first


cdef NodeId replaced(Emitter* em, NodeId value, NodeId old, NodeId replacement) noexcept nogil:
    """Throughout a statement or a value."""
    cdef Node node = at(em.arena, value)[0]
    cdef vector[NodeId] items
    cdef int index
    if value == old or (node.op <= Op.BUFFER and node.op != Op.LIST):
        return replacement if value == old else value
    if node.op == Op.LIST:
        for index in range(count_of(em.arena, value)):
            items.push_back(replaced(em, item(em.arena, value, index), old, replacement))
        return make_list(em.arena, items.data(), items.size())
    for index in range(child_slots(node.op)):
        slots(&node)[index] = replaced(em, slots(&node)[index], old, replacement)
    return with_slots(em.arena, value, node.a, node.b, node.c, node.d)


cdef bint is_running_total(Emitter* em, NodeId loop, NodeId update, NodeId reader) noexcept nogil:
    cdef Node store = at(em.arena, update)[0], other = at(em.arena, reader)[0]
    if store.op != Op.STORE or other.op != Op.STORE or (store.uses | other.uses) & (USES_CUBE_SCOPE | USES_ARG_EXTREME):
        return False
    cdef Node value = at(em.arena, store.value)[0]
    if not suits_scan(em, &value, size_of(em, at(em.arena, loop).extent)) or em.has_positions:
        return False
    if at(em.arena, store.index).uses & USES_LOAD or mentions(em.arena, store.index, at(em.arena, loop).variable):
        return False
    cdef NodeId total = make_load(em.arena, store.buffer, store.index), zero = number(em, value.dtype, 0)
    cdef NodeId term = value.right if value.left == total else value.left
    if total not in (value.left, value.right) or at(em.arena, store.buffer).mode == Scope.GM:
        return False
    if mentions(em.arena, term, store.buffer) or mentions(em.arena, term, other.buffer):
        return False
    if not is_rectangular(em, &loop, 1, store.buffer) or not is_rectangular(em, &loop, 1, other.buffer):
        return False
    if tree_size(em.arena, reader) > LARGEST_POSITIONAL:
        return False
    return not mentions(em.arena, replaced(em, reader, total, zero), store.buffer)


cdef RunningTotal find_running_total(Emitter* em, NodeId loop) noexcept nogil:
    cdef NodeId first, second, body = at(em.arena, loop).body
    if count_of(em.arena, body) == 2:
        first, second = item(em.arena, body, 0), item(em.arena, body, 1)
        if is_running_total(em, loop, first, second):
            return RunningTotal(first, second, False)
        if is_running_total(em, loop, second, first):
            return RunningTotal(second, first, True)
    return RunningTotal(0, 0, False)


cdef int lower_running_total(Emitter* em, Nest* nest, NodeId loop, RunningTotal running) except -1 nogil:
    """The totals of a chunk lie in scratch from its second block on, after the total so far."""
    cdef Node header = at(em.arena, loop)[0], store = at(em.arena, running.update)[0]
    cdef NodeId total = make_load(em.arena, store.buffer, store.index), totals, before, after, part, position, statement
    cdef int64_t block = per_block(dtype_of(em.arena, total))
    cdef Size place = offset(size_of(em, header.variable), block), length = normal_size(em, header.extent)
    cdef Parts parts = split(length, scan_chunk(em))
    if not when(em, at_least(em, length, 1)):
        return 0
    while next_part(em, &parts):
        totals = allocate(
            em, b"totals_local_UB_", dtype_of(em.arena, total), Scope.UB, fixed(block + most(em, parts.length))
        )
        part = with_slots(
            em.arena, loop, header.variable, node_of(em, fixed(0)), node_of(em, parts.length), header.body
        )
        position = node_of(em, plus(em, size_of(em, header.variable), plus(em, size_of(em, header.start), parts.start)))
        put_store(em, totals, node_of(em, fixed(block - 1)), total)
        before = make_load(em.arena, totals, node_of(em, offset(place, -1)))
        after = make_load(em.arena, totals, node_of(em, place))
        statement = replaced(em, replaced(em, store.value, header.variable, position), total, before)
        statement = with_slots(em.arena, running.update, totals, node_of(em, place), statement, 0)
        lower_in_loops(em, nest, &part, 1, statement)
        statement = replaced(em, running.reader, header.variable, position)
        lower_in_loops(em, nest, &part, 1, replaced(em, statement, total, before if running.reads_first else after))
        after = make_load(em.arena, totals, node_of(em, offset(parts.length, block - 1)))
        put_store(em, store.buffer, store.index, after)
    end(em)
    em.tally.report.pattern = b"scan"
    return 0
