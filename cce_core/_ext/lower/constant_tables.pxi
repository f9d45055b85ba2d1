# Short tables that are the same in every trip are made once, before the outermost tile loop.

cdef enum:
    LONGEST_KEPT_TABLE = 512  # entries
    KEPT_TABLE_BYTES = 4096  # for all of one loop


cdef inline bint keeps_tables(Emitter* em) noexcept nogil:
    return em.room and em.in_tile_loop and not em.handwritten


cdef int64_t kept_bytes(Emitter* em) noexcept nogil:
    cdef int64_t total = 0
    cdef size_t index
    for index in range(em.tables.size()):
        total += 4 * em.tables[index].length
    return total


cdef NodeId kept_table(Emitter* em, ConstantTable wanted) noexcept nogil:
    """Absent if there is no room for it."""
    cdef ConstantTable* table
    cdef size_t index
    for index in range(em.tables.size()):
        table = &em.tables[index]
        if table.length >= wanted.length and table.first == wanted.first and table.step == wanted.step:
            if table.period == wanted.period and table.period_step == wanted.period_step:
                return table.buffer
    if wanted.length > LONGEST_KEPT_TABLE or kept_bytes(em) + 4 * wanted.length > KEPT_TABLE_BYTES:
        return 0
    cdef NodeId extent = node_of(em, fixed(wanted.length)), shape = make_list(em.arena, &extent, 1)
    cdef NodeId name = 0 if em.trials else numbered_name(em, b"table_local_UB_", em.scratch_count)
    wanted.buffer = fresh_buffer(em.arena, name, DType.INT32, Scope.UB, shape)
    if not em.trials:
        em.scratch_count += 1
        em.tables.push_back(wanted)
    return wanted.buffer


cdef Operand counted_table(
    Emitter* em, int64_t length, Size first, Size step, int64_t period, Size period_step
) noexcept nogil:
    """What `count_up` writes, only to be read."""
    cdef Operand table
    memset(&table, 0, sizeof(Operand))
    table.dtype, table.stride[0] = DType.INT32, fixed(1)
    if keeps_tables(em) and not (first.expr or step.expr or period_step.expr):
        table.buffer = kept_table(
            em, ConstantTable(0, round_up(length, TABLE_LANES), first.value, step.value, period, period_step.value)
        )
    if not table.buffer:
        table = new_table(em, length)
        count_up(em, &table, length, first, step, period, period_step)
    return table


cdef void make_kept_tables(Emitter* em, size_t position, Mask entry) noexcept nogil:
    """Put them before the loop that was emitted from `position` on, which counts on the mask `entry`."""
    cdef vector[NodeId] loop
    cdef Mask last = em.tally.mask
    cdef ConstantTable table
    cdef Operand entries
    cdef NodeId extents
    cdef size_t index, statement
    for index in range(position, em.stream.size()):
        loop.push_back(em.stream[index])
    em.stream.resize(position)
    em.tally.mask = entry
    memset(&entries, 0, sizeof(Operand))
    entries.dtype, entries.stride[0] = DType.INT32, fixed(1)
    for index in range(em.tables.size()):
        table = em.tables[index]
        for statement in range(loop.size()):
            if mentions(em.arena, loop[statement], table.buffer):  # and not only a trial that was discarded
                entries.buffer, extents = table.buffer, at(em.arena, table.buffer).shape
                put(em, make_statement(em.arena, Op.ALLOCATE, em.line, table.buffer, extents, 0, 0))
                count_up(
                    em, &entries, table.length, fixed(table.first), fixed(table.step), table.period,
                    fixed(table.period_step),
                )
                break
    if entry.high:
        set_mask(em, entry)
    for index in range(loop.size()):
        em.stream.push_back(loop[index])
    em.tally.mask = last
    em.tables.clear()
