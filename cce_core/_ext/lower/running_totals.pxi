# A loop of two stores, of which one updates a total and the other reads it, becomes a scan and an element-wise nest.

cdef enum:
    MOST_SCANNED_ROWS = 256  # that are taken together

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


cdef bint has_own_totals(Emitter* em, NodeId rows, Node* update, Node* reader) except -1 nogil:
    """Whether the trips of a static loop around the scan share nothing that they write."""
    cdef Node loop = at(em.arena, rows)[0]
    cdef NodeId form[2]
    if not is_int_equal(em.arena, loop.start, 0) or op_of(em.arena, loop.extent) != Op.INT:
        return False
    if not 1 < int_value(em.arena, loop.extent) <= MOST_SCANNED_ROWS or mentions(em.arena, reader.value, reader.buffer):
        return False
    return detect_linear(em.facts, as_index(em.arena, update.index), &loop.variable, 1, form) and is_int_equal(
        em.arena, form[0], 1
    )


cdef bint is_running_total(Emitter* em, const NodeId* loops, int count, NodeId update, NodeId reader) except -1 nogil:
    cdef Node store = at(em.arena, update)[0], other = at(em.arena, reader)[0], loop = at(em.arena, loops[count - 1])[0]
    if store.op != Op.STORE or other.op != Op.STORE or (store.uses | other.uses) & (USES_CUBE_SCOPE | USES_ARG_EXTREME):
        return False
    cdef Node value = at(em.arena, store.value)[0]
    cdef int64_t rows = most(em, size_of(em, at(em.arena, loops[0]).extent)) if count == 2 else 1
    if not suits_scan(em, &value, saturating_product(rows, most(em, size_of(em, loop.extent)))) or em.has_positions:
        return False
    if at(em.arena, store.index).uses & USES_LOAD or mentions(em.arena, store.index, loop.variable):
        return False
    cdef NodeId total = make_load(em.arena, store.buffer, store.index), zero = number(em, value.dtype, 0)
    cdef NodeId term = value.right if value.left == total else value.left
    if total not in (value.left, value.right) or at(em.arena, store.buffer).mode == Scope.GM:
        return False
    if mentions(em.arena, term, store.buffer) or mentions(em.arena, term, other.buffer):
        return False
    if not is_rectangular(em, loops, count, store.buffer) or not is_rectangular(em, loops, count, other.buffer):
        return False
    if tree_size(em.arena, reader) > LARGEST_POSITIONAL:
        return False
    if count == 2:
        # Pieces of the row would reorder the reader's stores.
        if op_of(em.arena, loop.extent) != Op.INT or not has_own_totals(em, loops[0], &store, &other):
            return False
        if not writes_each_once(em, loops, &other):
            return False
    return not mentions(em.arena, replaced(em, reader, total, zero), store.buffer)


cdef bint writes_each_once(Emitter* em, const NodeId* loops, Node* store) except -1 nogil:
    cdef Nest nest
    cdef NodeId zero = number(em, dtype_of(em.arena, store.buffer), 0)
    if not gather(em, &nest, loops, 2, make_statement(em.arena, Op.STORE, em.line, store.buffer, store.index, zero, 0)):
        return False
    return is_injective(em, &nest.shape, nest.operands.data()) == ALWAYS


cdef bint find_running_total(Emitter* em, const NodeId* loops, int count, RunningTotal* found) except -1 nogil:
    cdef NodeId first, second, body = at(em.arena, loops[count - 1]).body
    if count_of(em.arena, body) == 2:
        first, second = item(em.arena, body, 0), item(em.arena, body, 1)
        if is_running_total(em, loops, count, first, second):
            found[0] = RunningTotal(first, second, False)
        elif is_running_total(em, loops, count, second, first):
            found[0] = RunningTotal(second, first, True)
    return found.reader != 0


cdef bint scan_into_reader(
    Emitter* em, Nest* nest, const NodeId* loops, int count, RunningTotal running
) except -1 nogil:
    """If the reader only copies the total to UB, its buffer can hold the totals."""
    cdef Node store = at(em.arena, expand_store(em, running.update))[0], reader = at(em.arena, running.reader)[0]
    cdef Node value = at(em.arena, store.value)[0]
    cdef NodeId total = make_load(em.arena, store.buffer, store.index)
    if running.reads_first or reader.value != total or at(em.arena, reader.buffer).mode != Scope.UB:
        return False
    if dtype_of(em.arena, reader.buffer) != value.dtype or total not in (value.left, value.right):
        return False
    if not gather(em, nest, loops, count, with_slots(em.arena, running.reader, reader.a, reader.b, store.value, 0)):
        return False
    if not leaf_of(em, nest, total) or not has_rows_to_scan(em, nest, 0):
        return False
    scan_rows(em, nest, value.op, value.right if value.left == total else value.left, total, True)
    return True


cdef int scan_into_scratch(
    Emitter* em, Nest* nest, const NodeId* loops, int count, RunningTotal running
) except -1 nogil:
    """The totals of a row's chunk lie in scratch from its second block on, after the total so far."""
    cdef Node header = at(em.arena, loops[count - 1])[0], store = at(em.arena, running.update)[0]
    cdef NodeId total = make_load(em.arena, store.buffer, store.index), totals, before, after, position, statement
    cdef int64_t pitch, block = per_block(dtype_of(em.arena, total))
    cdef int64_t rows = int_value(em.arena, at(em.arena, loops[0]).extent) if count == 2 else 1
    cdef Size row, place, length = normal_size(em, header.extent)
    cdef Parts parts = split(length, max(scan_chunk(em, length) // rows // block, 1) * block)
    cdef NodeId part[2]
    part[0] = loops[0]
    while next_part(em, &parts):
        pitch = block + round_up(most(em, parts.length), block)
        totals = allocate(em, b"totals_local_UB_", dtype_of(em.arena, total), Scope.UB, fixed(rows * pitch))
        row = offset(scaled(em, Size(at(em.arena, loops[0]).variable, 0), pitch) if count == 2 else fixed(0), block)
        place = plus(em, row, size_of(em, header.variable))
        part[count - 1] = with_slots(
            em.arena, loops[count - 1], header.variable, node_of(em, fixed(0)), node_of(em, parts.length), header.body
        )
        position = node_of(em, plus(em, size_of(em, header.variable), plus(em, size_of(em, header.start), parts.start)))
        statement = with_slots(em.arena, running.update, totals, node_of(em, offset(row, -1)), total, 0)
        lower_in_loops(em, nest, part, count - 1, statement)
        before = make_load(em.arena, totals, node_of(em, offset(place, -1)))
        after = make_load(em.arena, totals, node_of(em, place))
        statement = replaced(em, replaced(em, store.value, header.variable, position), total, before)
        statement = with_slots(em.arena, running.update, totals, node_of(em, place), statement, 0)
        lower_in_loops(em, nest, part, count, statement)
        statement = replaced(em, running.reader, header.variable, position)
        lower_in_loops(em, nest, part, count, replaced(em, statement, total, before if running.reads_first else after))
        after = make_load(em.arena, totals, node_of(em, offset(plus(em, row, parts.length), -1)))
        lower_in_loops(em, nest, part, count - 1, with_slots(em.arena, running.update, store.a, store.b, after, 0))
    return 0


cdef int lower_running_total(
    Emitter* em, Nest* nest, const NodeId* loops, int count, RunningTotal running
) except -1 nogil:
    if when(em, runs(em, loops, count)):
        if not scan_into_reader(em, nest, loops, count, running):
            scan_into_scratch(em, nest, loops, count, running)
        end(em)
        em.tally.report.pattern = b"scan"
    return 0
