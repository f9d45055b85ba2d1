# Moves elements between lanes with the 910B's vgather, by tables of offsets.

cdef enum:
    LONGEST_TABLE = 4096  # offsets

# How one table of offsets covers a move.
cdef enum:
    ALONG_ROW  # the repeats follow a row
    DOWN_ROWS  # each repeat is in another row
    THROUGH_ROWS  # a repeat holds several short rows
    IN_GROUPS  # the same, but it ends early, where a row starts at the first row's lane
    GATHER_WAYS


cdef inline int word_type(Emitter* em, int fn, int dtype) noexcept nogil:
    """The unsigned type as which `fn` moves elements of this width, or VOID."""
    cdef int carrier = DType.UINT16 if byte_width(dtype) == 2 else DType.UINT32
    return carrier if byte_width(dtype) == byte_width(carrier) and supports(em.machine, fn, carrier) else 0


cdef inline NodeId word_pointer(Emitter* em, Operand* operand, Size extent, int access) noexcept nogil:
    cdef Operand words = operand[0]
    words.dtype = DType.UINT16 if byte_width(operand.dtype) == 2 else DType.UINT32
    return pointer(em, &words, extent, access)


cdef void put_gather(Emitter* em, Step* step, Size skipped, Size repeats, Size pitch, Mask mask) noexcept nogil:
    """The operands are the destination, the element that offsets count from, and the offsets."""
    cdef int64_t block = per_block(step.operands[0].dtype), lanes = REPEAT_BLOCKS * block
    cdef Parts parts = split(repeats, em.machine.limits.repeat)
    cdef Operand destination, offsets
    cdef NodeId arguments[5]
    set_mask(em, mask)
    while next_part(em, &parts):
        destination, offsets = step.operands[0], step.operands[2]
        destination.base = plus(em, destination.base, times(em, plus(em, skipped, parts.start), pitch))
        offsets.base = plus(em, offsets.base, scaled(em, plus(em, skipped, parts.start), lanes))
        arguments[0] = word_pointer(em, &destination, times(em, parts.length, pitch), Access.WRITE)
        arguments[1] = word_pointer(em, &offsets, scaled(em, parts.length, lanes), Access.READ)
        arguments[2] = word_pointer(em, &step.operands[1], fixed(1), Access.READ)
        arguments[3], arguments[4] = node_of(em, quotient(em, pitch, block)), node_of(em, parts.length)
        put_call(em, Fn.VGATHER, arguments, 5, vector_cycles(em.machine, Fn.VGATHER, guess(em, parts.length)))
    describe(em, b"gather", Fn.VGATHER)


cdef inline Mask lanes_in(Emitter* em, Size first, Size last, Mask pattern) noexcept nogil:
    cdef Mask run = run_mask(em, first, last)
    return Mask(intersection(em, run.high, pattern.high), intersection(em, run.low, pattern.low))


cdef void gather_run(Emitter* em, Step* step, Size head, Size length, Mask pattern) noexcept nogil:
    """Lanes from `head` up to `length`, counted from a block. The first and the last are in the pattern."""
    cdef int64_t lanes = REPEAT_BLOCKS * per_block(step.operands[0].dtype), done = not equals(head, 0)
    cdef Size pitch = fixed(lanes), whole = quotient(em, length, lanes), rest = remainder(em, length, lanes)
    if done:
        put_gather(em, step, fixed(0), fixed(1), pitch, lanes_in(em, head, least(em, length, pitch), pattern))
    if when(em, at_least(em, whole, done + 1)):
        put_gather(em, step, fixed(done), offset(whole, -done), pitch, lanes_in(em, fixed(0), pitch, pattern))
        end(em)
    if when(em, both(em, at_least(em, whole, done), at_least(em, rest, 1))):
        put_gather(em, step, whole, fixed(1), pitch, lanes_in(em, fixed(0), rest, pattern))
        end(em)


cdef void gather_at(Emitter* em, Shape* shape, Operand* destination, Operand* table, Operand* offsets) noexcept nogil:
    """The destination and the byte offsets have their rows on blocks."""
    cdef Step step
    start_copy(&step, shape, destination, offsets)
    cdef size_t depth = em.frames.size()
    merge_axes(em, &step.shape, step.operands, 2)
    pin_outer(em, &step, 1, False)
    step.operands[2] = step.operands[1]
    step.operands[1] = table[0]
    gather_run(em, &step, fixed(0), step.shape.extent[0], constant_mask(em, -1, -1))
    end_to(em, depth)


cdef Size start_at_lowest(Emitter* em, Step* step, int rank) noexcept nogil:
    """Offsets cannot be negative: move the source to its lowest element, and return how far back that is."""
    cdef Size back = fixed(0)
    cdef int axis
    for axis in range(rank):
        if not step.operands[1].stride[axis].expr and step.operands[1].stride[axis].value < 0:
            back = minus(em, back, times(em, step.operands[1].stride[axis], offset(step.shape.extent[axis], -1)))
    step.operands[1].base = minus(em, step.operands[1].base, back)
    return back


cdef void pin_outer(Emitter* em, Step* step, int rank, bint only_unaligned) noexcept nogil:
    cdef int axis
    for axis in range(step.shape.rank - 1, rank - 1, -1):
        if not only_unaligned or residue(em, step.operands[0].stride[axis], per_block(step.operands[0].dtype)):
            pin(em, &step.shape, step.operands, 2, axis)


cdef inline Size source_step(Emitter* em, Step* step, int axis) noexcept nogil:
    """In bytes."""
    return scaled(em, step.operands[1].stride[axis], byte_width(step.operands[1].dtype))


cdef void gather_along_row(Emitter* em, Step* step) noexcept nogil:
    pin_outer(em, step, 1, True)
    cdef Size head = remainder(em, step.operands[0].base, per_block(step.operands[0].dtype))
    cdef Size rise = source_step(em, step, 0), length = plus(em, head, step.shape.extent[0])
    cdef Size first = scaled(em, start_at_lowest(em, step, 1), byte_width(step.operands[1].dtype))
    step.operands[0].base = minus(em, step.operands[0].base, head)
    first = minus(em, first, times(em, head, rise))
    step.operands[2] = counted_table(em, most(em, length), first, rise, UNBOUNDED, fixed(0))
    pin_outer(em, step, 1, False)
    gather_run(em, step, head, length, constant_mask(em, -1, -1))


cdef void gather_down_rows(Emitter* em, Step* step) noexcept nogil:
    cdef int64_t lanes = REPEAT_BLOCKS * per_block(step.operands[0].dtype)
    cdef int64_t length = lanes * most(em, step.shape.extent[1])
    cdef Size first = scaled(em, start_at_lowest(em, step, 2), byte_width(step.operands[1].dtype))
    cdef Parts parts = split(step.shape.extent[0], lanes)
    cdef Step column
    cdef Mask mask
    step.operands[2] = counted_table(em, length, first, source_step(em, step, 0), lanes, source_step(em, step, 1))
    pin_outer(em, step, 2, False)
    while next_part(em, &parts):
        take_slice(em, &column, step, 0, parts.start, parts.length)
        column.operands[2] = step.operands[2]  # the table is no operand of the step, and every column reads it whole
        mask = run_mask(em, fixed(0), parts.length)
        put_gather(em, &column, fixed(0), step.shape.extent[1], step.operands[0].stride[1], mask)


cdef void count_by_dividing(Emitter* em, Step* step, int64_t length, int64_t head, Size first) noexcept nogil:
    """Offsets for rows whose pitch is no power of two. Positions this small divide exactly in float32."""
    cdef int64_t row = step.operands[0].stride[1].value
    cdef Shape shape = run_of(fixed(length))
    cdef Operand rows = new_table(em, length)
    cdef Operand floats = scratch(em, &shape, DType.FLOAT32, NULL)
    cdef Operand* table = &step.operands[2]
    cdef Size rise = source_step(em, step, 0), jump = minus(em, source_step(em, step, 1), scaled(em, rise, row))
    count_up(em, table, length, fixed(-head), fixed(1), UNBOUNDED, fixed(0))
    emit_unary(em, Fn.VCONV_S322F32, &shape, &floats, table, 0)
    emit_unary(em, Fn.VADDS, &shape, &floats, &floats, number(em, DType.FLOAT32, 0.5))
    emit_unary(em, Fn.VMULS, &shape, &floats, &floats, number(em, DType.FLOAT32, 1.0 / row))
    emit_unary(em, Fn.VCONV_F322S32F, &shape, &rows, &floats, 0)
    emit_unary(em, Fn.VMULS, &shape, &rows, &rows, node_of(em, jump))
    emit_unary(em, Fn.VMULS, &shape, table, table, node_of(em, rise))
    emit_binary(em, Fn.VADD, &shape, table, table, &rows)
    if not equals(first, 0):
        add_number(em, &shape, table, table, first)


cdef inline bint repeats_its_lanes(Step* step, int64_t head) noexcept nogil:
    """Whether rows take the same lanes of every word of the mask."""
    cdef int64_t pitch = step.operands[0].stride[1].value
    return WORD_LANES % pitch == 0 and head % pitch + step.shape.extent[0].value <= pitch


cdef void gather_through_rows(Emitter* em, Step* step, int64_t head) noexcept nogil:
    cdef int64_t row = step.shape.extent[0].value, pitch = step.operands[0].stride[1].value
    cdef Size length = offset(scaled(em, step.shape.extent[1], pitch), head + row - pitch)
    cdef Size first = scaled(em, start_at_lowest(em, step, 2), byte_width(step.operands[1].dtype))
    cdef Size rise = source_step(em, step, 0), row_rise = source_step(em, step, 1)
    cdef uint64_t pattern = UINT64_MAX
    step.operands[0].base = offset(step.operands[0].base, -head)
    if repeats_its_lanes(step, head):
        first = minus(em, first, plus(em, scaled(em, rise, head % pitch), scaled(em, row_rise, head // pitch)))
        step.operands[2] = counted_table(em, most(em, length), first, rise, pitch, row_rise)
        pattern = UINT64_MAX // low_bits(pitch) * (low_bits(row) << head % pitch)
    else:
        step.operands[2] = new_table(em, most(em, length))
        count_by_dividing(em, step, most(em, length), head, first)
    pin_outer(em, step, 2, False)
    gather_run(em, step, fixed(head), length, constant_mask(em, pattern, pattern))


cdef int64_t rows_in_group(Step* step, int64_t head) noexcept nogil:
    """The most that fit a repeat and take whole blocks."""
    cdef int64_t pitch = step.operands[0].stride[1].value, block = per_block(step.operands[0].dtype)
    cdef int64_t period = block // gcd(pitch, block)
    return (REPEAT_BLOCKS * block - head) // (period * pitch) * period


cdef void gather_in_groups(Emitter* em, Step* step, int64_t head) noexcept nogil:
    cdef int64_t lane, pitch = step.operands[0].stride[1].value, group = rows_in_group(step, head)
    cdef int64_t lanes = REPEAT_BLOCKS * per_block(step.operands[0].dtype)
    cdef Size whole = quotient(em, step.shape.extent[1], group), rest = remainder(em, step.shape.extent[1], group)
    cdef Size first = scaled(em, start_at_lowest(em, step, 2), byte_width(step.operands[1].dtype))
    cdef Shape table = run_of(fixed(lanes * ceil_div(most(em, step.shape.extent[1]), group)))
    cdef uint64_t words[2]
    words[0] = words[1] = 0
    for lane in range(head, head + group * pitch):
        if (lane - head) % pitch < step.shape.extent[0].value:
            words[lane // WORD_LANES] |= <uint64_t>1 << lane % WORD_LANES
    cdef Mask pattern = constant_mask(em, words[1], words[0])
    step.operands[0].base = offset(step.operands[0].base, -head)
    step.operands[2] = new_table(em, table.extent[0].value)
    count_by_dividing(em, step, lanes, head, first)
    repeat_along(em, &table, &step.operands[2], 0, lanes, scaled(em, source_step(em, step, 1), group))
    pin_outer(em, step, 2, False)
    if when(em, at_least(em, whole, 1)):
        put_gather(em, step, fixed(0), whole, fixed(group * pitch), pattern)
        end(em)
    if when(em, at_least(em, rest, 1)):
        pattern = lanes_in(em, fixed(0), offset(scaled(em, rest, pitch), head), pattern)
        put_gather(em, step, whole, fixed(1), fixed(group * pitch), pattern)
        end(em)


cdef int64_t offsets_for_each(Emitter* em, Step* step, int way) noexcept nogil:
    """The table's entries for one value of the axis that it walks; 0 if the way does not apply."""
    cdef Operand* destination = &step.operands[0]
    cdef int64_t block = per_block(destination.dtype), head = residue(em, destination.base, block)
    cdef Size row = step.shape.extent[0], pitch = destination.stride[1]
    cdef int axis
    if way == ALONG_ROW:
        return not equals(row, 1)
    if step.shape.rank < 2 or head == UNKNOWN:
        return 0
    for axis in range(1 if way == DOWN_ROWS else 2, step.shape.rank):
        if residue(em, destination.stride[axis], block):
            return 0
    if way == DOWN_ROWS:
        if head or upper_bound(em, pitch) > operand_row(Fn.VGATHER, 3).highest * block:
            return 0
        if lower_bound(em, step.operands[1].stride[0]) < 0 and upper_bound(em, row) > REPEAT_BLOCKS * block:
            return 0
        return REPEAT_BLOCKS * block
    if row.expr or pitch.expr or not row.value <= pitch.value <= REPEAT_BLOCKS * block:
        return 0
    if way == IN_GROUPS:
        return 2 * pitch.value if rows_in_group(step, head) else 0
    return pitch.value if row.value == pitch.value or repeats_its_lanes(step, head) else 0


cdef bint can_permute(Emitter* em, Step* step, int fn) noexcept nogil:
    cdef Operand* source = &step.operands[1]
    if not word_type(em, fn, source.dtype) or byte_width(source.dtype) != byte_width(step.operands[0].dtype):
        return False
    return scope_of(em, source) == Scope.UB and not source.splat and source.buffer != step.operands[0].buffer


cdef bint by_gathering(Emitter* em, Step* step, int variant) noexcept nogil:
    """A Method for a move between UB operands, ordered by its destination. Past the ways, it uses a table to keep."""
    cdef int axis, way = variant % GATHER_WAYS, walked = way != ALONG_ROW
    cdef int64_t longest = LONGEST_TABLE if variant < GATHER_WAYS else LONGEST_KEPT_TABLE
    if not can_permute(em, step, Fn.VGATHER):
        return False
    if equals(step.shape.extent[0], 1):
        step.operands[1].stride[0] = fixed(0)
    for axis in range(min(walked + 1, step.shape.rank)):
        if step.operands[1].stride[axis].expr and at_least(em, step.operands[1].stride[axis], 0) != ALWAYS:
            return False
    cdef int64_t each = offsets_for_each(em, step, way)
    if not each:
        return False
    cdef int64_t head = residue(em, step.operands[0].base, per_block(step.operands[0].dtype))
    cdef int64_t chunk = max(min(scratch_budget(em) // 4, longest) // each // BLOCK_HALVES, 1)
    cdef Cut cut = Cut(
        walked if most(em, step.shape.extent[walked]) > chunk * BLOCK_HALVES else -1, chunk * BLOCK_HALVES
    )
    cdef Pieces pieces = cut_step(em, step, cut)
    cdef Step piece
    cdef size_t depth
    while next_step(em, &pieces, step, &piece):
        depth = em.frames.size()
        if way == ALONG_ROW:
            gather_along_row(em, &piece)
        elif way == DOWN_ROWS:
            gather_down_rows(em, &piece)
        elif way == THROUGH_ROWS:
            gather_through_rows(em, &piece, head)
        else:
            gather_in_groups(em, &piece, head)
        end_to(em, depth)
    return True
