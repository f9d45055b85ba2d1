# Argmax and argmin of whole tiles, without the scalar unit.
#
# Each level holds the extreme of every 64 elements of the one below. From the top, each level's winner says which 64
# to gather and search on the next.

cdef enum:
    MAX_SEARCH_LEVELS = 3
    LONGEST_SEARCH = 1 << 18


cdef Operand search_each_row(Emitter* em, int fn, Shape* shape, Operand* terms, bint finds_lane) noexcept nogil:
    cdef Operand results = row_results(em, shape, DType.INT32 if finds_lane else terms.dtype, 1)
    cdef Operand written = results
    written.dtype, results.stride[0], results.stride[1] = terms.dtype, fixed(1), fixed(1)
    set_mask(em, run_mask(em, fixed(0), shape.extent[0]))
    put_across(
        em, fn, &written, terms, shape.extent[1], 1, fixed(per_block(terms.dtype)), terms.stride[1],
        <const char*>b"ONLY_INDEX" if finds_lane else <const char*>b"ONLY_VALUE",
    )
    return results


cdef void descend(
    Emitter* em, int fn, Shape* level, Operand* terms, Operand* lanes, Operand* positions
) noexcept nogil:
    """Turn positions in the level above into positions in this one. `lanes` counts from 0 to 63."""
    cdef Shape column = run_of(level.extent[1]), shape = plane_shape(fixed(TABLE_LANES), level.extent[1])
    cdef Operand offsets = scratch(em, &shape, DType.INT32, NULL), row_starts, splat
    emit_unary(em, Fn.VMULS, &column, positions, positions, number(em, DType.INT32, TABLE_LANES))
    splat = broadcast(em, &shape, positions)
    emit_binary(em, Fn.VADD, &shape, &offsets, lanes, &splat)
    if level.extent[0].value % TABLE_LANES:  # copies of the last element cannot win against it
        emit_unary(em, Fn.VMINS, &shape, &offsets, &offsets, node_of(em, offset(level.extent[0], -1)))
    if not equals(level.extent[1], 1):
        row_starts = counted_table(em, level.extent[1].value, fixed(0), terms.stride[1], UNBOUNDED, fixed(0))
        row_starts.stride[1] = fixed(1)
        splat = broadcast(em, &shape, &row_starts)
        emit_binary(em, Fn.VADD, &shape, &offsets, &offsets, &splat)
    emit_unary(em, Fn.VMULS, &shape, &offsets, &offsets, number(em, DType.INT32, byte_width(terms.dtype)))
    cdef Operand candidates = scratch(em, &shape, terms.dtype, NULL)
    gather_at(em, &shape, &candidates, terms, &offsets)
    cdef Operand winners = search_each_row(em, fn, &shape, &candidates, True)
    emit_binary(em, Fn.VADD, &column, positions, positions, &winners)


cdef void search_rows(Emitter* em, int fn, Shape* shape, Operand* terms, Operand* found) noexcept nogil:
    """`found` gets the extreme of each row of float32, and its position."""
    cdef Shape shapes[MAX_SEARCH_LEVELS]
    cdef Operand levels[MAX_SEARCH_LEVELS]
    cdef Operand lanes
    cdef int level, top = 0
    shapes[0], levels[0] = shape[0], terms[0]
    while shapes[top].extent[0].value > TABLE_LANES:
        top += 1
        shapes[top], levels[top] = shapes[top - 1], levels[top - 1]
        for _ in range(2):
            shrink_rows(em, Fn.VCGMAX if fn == Fn.VCMAX else Fn.VCGMIN, &shapes[top], &levels[top])
    for level in range(2):
        found[level] = search_each_row(em, fn, &shapes[top], &levels[top], level)
    if top:
        lanes = counted_table(em, TABLE_LANES, fixed(0), fixed(1), UNBOUNDED, fixed(0))
    for level in range(top - 1, -1, -1):
        descend(em, fn, &shapes[level], &levels[level], &lanes, &found[1])


cdef int update_extremes(Emitter* em, Node* store, Operand* held, Size rows, Operand* found, Size seen) except -1 nogil:
    """On a tie the earlier element stays, and so does the first NaN."""
    cdef Arena* arena = em.arena
    cdef NodeId row = fresh_var(arena, make_string(arena, b"row", 3), DType.INT32), empty = make_block(arena, NULL, 0)
    cdef NodeId loop = make_statement(arena, Op.FOR, em.line, row, node_of(em, fixed(0)), node_of(em, rows), empty)
    cdef NodeId index = node_of(em, plus(em, held.base, times(em, held.stride[1], Size(row, 0))))
    cdef NodeId old = as_float32(em, make_load(arena, store.buffer, index))
    cdef NodeId extreme = make_load(arena, found[0].buffer, row)
    cdef NodeId stays = make_binary(arena, Op.LE if at(arena, store.value).mode == Fn.FARGMAX else Op.GE, extreme, old)
    stays = make_binary(arena, Op.OR, stays, make_binary(arena, Op.NE, old, old))
    cdef NodeId buffers[3]
    cdef NodeId values[3]
    buffers[:] = [note(em, store.buffer).positions, note(em, store.buffer).updates, store.buffer]
    cdef NodeId before = make_load(arena, buffers[1], index)
    values[0] = make_binary(arena, Op.ADD, before, make_load(arena, found[1].buffer, row))
    values[0] = make_select(arena, stays, make_load(arena, buffers[0], index), values[0])
    values[1] = make_binary(arena, Op.ADD, before, node_of(em, seen))
    values[2] = converted(em, held.dtype, make_select(arena, stays, old, extreme))
    cdef Nest nest
    cdef int which
    nest.atomic = False
    for which in range(3):
        gather(em, &nest, &loop, 1, make_statement(arena, Op.STORE, em.line, buffers[which], index, values[which], 0))
        any_order(em, &nest)
        emit_nest(em, &nest)
    return 0


cdef bint emit_tile_search(Emitter* em, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """Emit the search of one static row, or of several. False, with nothing emitted, if the nest is neither."""
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId term = item(em.arena, at(em.arena, node.value).arguments, 1)
    cdef int dtype = dtype_of(em.arena, term)
    cdef int fn = Fn.VCMAX if at(em.arena, node.value).mode == Fn.FARGMAX else Fn.VCMIN
    cdef Nest nest, piece
    if dtype != dtype_of(em.arena, node.buffer) or not is_float(dtype) or mentions(em.arena, term, node.buffer):
        return False
    term = as_float32(em, term)
    if not gather(em, &nest, loops, count, with_slots(em.arena, store, node.buffer, node.index, term, 0)):
        return False
    if count == 1:
        insert_axis(&nest.shape, nest.operands.data(), operand_count(&nest), 1, fixed(1))
    cdef Size row = nest.shape.extent[0], rows = nest.shape.extent[1]
    if row.expr or rows.expr or min(row.value, rows.value) < 1 or not equals(nest.operands[0].stride[0], 0):
        return False
    if scope_of(em, nest.operands.data()) != Scope.UB or not (rows.value == 1 or equals(nest.operands[0].stride[1], 1)):
        return False
    cdef Operand* leaf = leaf_of(em, &nest, term)
    cdef int64_t room = scratch_budget(em) // WIDEST_LANE
    if leaf and is_vector(em, leaf) and is_aligned(em, &nest.shape, leaf):
        room *= REPEAT_BLOCKS
    cdef int64_t chunk = min(max(room // CHUNK_LANES, 1) * CHUNK_LANES, <int64_t>LONGEST_SEARCH)
    cdef int64_t at_once = min(room // round_up(row.value, TABLE_LANES), scratch_budget(em) // 512)
    cdef Parts parts, groups = split(rows, in_whole_blocks(at_once))
    cdef Operand found[2]
    cdef Operand terms
    cdef size_t facts = em.knowledge.size()
    if nest.has_positions:
        know_positions(em, &nest, loops, count)
    while next_part(em, &groups):
        parts = split(row, chunk)
        while next_part(em, &parts):
            piece = nest
            narrow(em, &piece.shape, piece.operands.data(), operand_count(&piece), 1, groups.start, groups.length)
            narrow(em, &piece.shape, piece.operands.data(), operand_count(&piece), 0, parts.start, parts.length)
            adopt_leaves(em, &piece)
            terms = fetch_in_full(em, &piece, term)
            search_rows(em, fn, &piece.shape, &terms, found)
            update_extremes(em, &node, piece.operands.data(), groups.length, found, parts.length)
    forget(em, facts)
    describe(em, b"arg_extreme", fn)
    return True
