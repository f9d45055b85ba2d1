# Running sums, products and extremes along rows, y[j] = y[j - 1] op x.
#
# Rows are cut into segments, and transposed so that each segment has a lane: a plane then holds one element of every
# segment, and each is added to the next. The segments' totals are scanned in the same way, and added to all planes.

cdef enum:
    SHORTEST_SCAN = 64  # elements in all; below it the planes cost more than scalar code
    SEGMENT = 16
    LONGEST_SEGMENT = 32  # for a row that is one
    LONGEST_SCAN = 8192  # in one piece
    GUESSED_SCAN = 2048  # the same, for a dynamic length: a piece costs what its bound does


cdef bint suits_scan(Emitter* em, Node* value, int64_t elements) noexcept nogil:
    if value.op not in (Op.ADD, Op.MUL, Op.MIN, Op.MAX) or not word_type(em, Fn.VGATHER, value.dtype):
        return False
    return supports(em.machine, binary_instruction(value.op), value.dtype) and elements >= SHORTEST_SCAN


cdef int64_t scan_chunk(Emitter* em, Size length) noexcept nogil:
    cdef int64_t longest = GUESSED_SCAN if length.expr else LONGEST_SCAN
    return min(scratch_budget(em) // 1024 * 256, longest)


cdef int64_t in_whole_segments(int64_t length) noexcept nogil:
    return length if length <= LONGEST_SEGMENT else SEGMENT * in_whole_segments(ceil_div(length, SEGMENT))


cdef inline Shape plane_shape(Size row, Size rows) noexcept nogil:
    cdef Shape shape
    shape.rank, shape.extent[0], shape.extent[1] = 2, row, rows
    return shape


cdef inline Operand plane_at(Emitter* em, Operand* planes, Size number) noexcept nogil:
    cdef Operand plane = planes[0]
    advance(em, &plane, 1, 1, number)
    plane.end_free = False
    return plane


cdef void scan_runs(
    Emitter* em, int op, int64_t length, int64_t rows, Operand* result, Operand* terms, Operand* carry, bint exclusive
) noexcept nogil:
    """The rows adjoin in both operands. `carry` has what precedes each along its axis 0; it may be NULL."""
    cdef int64_t segment = length if length <= LONGEST_SEGMENT else SEGMENT, segments = length // segment
    cdef int fn = binary_instruction(op)
    cdef Shape plane = run_of(fixed(rows * segments)), shape = plane_shape(plane.extent[0], fixed(segment + 1))
    cdef Operand planes = scratch(em, &shape, terms.dtype, NULL), earlier, later
    cdef Operand before = plane_at(em, &planes, fixed(0)), body = plane_at(em, &planes, fixed(1))
    cdef Operand runs = strided(terms.buffer, terms.dtype, terms.base, fixed(1), fixed(0), fixed(0))
    shape.extent[1], runs.stride[0] = fixed(segment), fixed(segment)
    move(em, &shape, &body, &runs)
    if segment > 1:
        earlier = plane_at(em, &body, begin_loop(em, fixed(segment - 1)))
        later = plane_at(em, &earlier, fixed(1))
        emit_binary(em, fn, &plane, &later, &earlier, &later)
        end(em)
    if segments > 1:
        later = plane_at(em, &planes, fixed(segment))
        scan_runs(em, op, segments, rows, &before, &later, carry, True)
    elif carry:
        copy_in(em, &plane, &before, carry)
    else:
        fill(em, &plane, &before, neutral_element(em, op, terms.dtype))
    earlier = before
    earlier.stride[1] = fixed(0)
    emit_binary(em, fn, &shape, &body, &earlier, &body)
    runs.buffer, runs.base = result.buffer, result.base
    move(em, &shape, &runs, &before if exclusive else &body)


cdef bint is_run_of_rows(Emitter* em, Shape* shape, Operand* operand, int64_t length) noexcept nogil:
    if not operand or not is_vector(em, operand) or residue(em, operand.base, per_block(operand.dtype)):
        return False
    if not equals(shape.extent[0], length) or shape.extent[1].expr:
        return False
    return equals(shape.extent[1], 1) or equals(operand.stride[1], length)


cdef void scan_piece(Emitter* em, Nest* nest, int op, NodeId term, Operand* carry) noexcept nogil:
    """`carry` has an element for each row, or is NULL."""
    cdef int64_t length = in_whole_segments(most(em, nest.shape.extent[0])), rows = nest.shape.extent[1].value
    cdef Operand* destination = &nest.operands[0]
    cdef Operand* terms = leaf_of(em, nest, term)
    cdef bint in_place = is_run_of_rows(em, &nest.shape, destination, length)
    cdef Shape run = run_of(fixed(length * rows))
    cdef Operand carried, staged = destination[0]
    if not in_place:
        staged = scratch(em, &run, destination.dtype, NULL)
        staged.stride[1], staged.end_free = fixed(length), False
        staged.pad_free = length % per_block(staged.dtype) == 0
    if not is_run_of_rows(em, &nest.shape, terms, length):
        compute(em, nest, term, &staged)
        terms = &staged
    if carry:
        carried = carry[0]
        carried.stride[0] = carry.stride[1]
    cdef bint usually_avoids_waits = em.avoids_waits
    em.avoids_waits = True  # the few totals of the last level would otherwise go by the scalar unit
    scan_runs(em, op, length, rows, &staged, terms, &carried if carry else NULL, False)
    em.avoids_waits = usually_avoids_waits
    if scope_of(em, destination) == Scope.GM:
        copy_out(em, &nest.shape, destination, &staged)
    elif not in_place:
        move(em, &nest.shape, destination, &staged)


cdef void scan_rows(Emitter* em, Nest* nest, int op, NodeId term, NodeId carry, bint updates_carry) noexcept nogil:
    """The nest has the row and one static axis more. The leaf `carry`, if any, precedes the first term."""
    cdef int64_t chunk = scan_chunk(em, nest.shape.extent[0])
    cdef int64_t length = in_whole_segments(min(most(em, nest.shape.extent[0]), chunk))
    cdef int64_t at_once = scratch_budget(em) // (length * WIDEST_LANE)
    if em.room and is_run_of_rows(em, &nest.shape, nest.operands.data(), length):
        at_once = 2 * scratch_budget(em) // (length * WIDEST_LANE)  # only the planes need scratch
    cdef Parts parts, rows = split(nest.shape.extent[1], in_whole_blocks(at_once))
    cdef Operand last
    cdef Nest piece
    while next_part(em, &rows):
        parts = split(nest.shape.extent[0], chunk)
        while next_part(em, &parts):
            piece = nest[0]
            narrow(em, &piece.shape, piece.operands.data(), operand_count(&piece), 1, rows.start, rows.length)
            narrow(em, &piece.shape, piece.operands.data(), operand_count(&piece), 0, parts.start, parts.length)
            scan_piece(em, &piece, op, term, leaf_of(em, &piece, carry) if carry else NULL)
            if updates_carry:
                last = piece.operands[0]
                advance(em, &last, 1, 0, offset(parts.length, -1))
                piece.shape.extent[0] = fixed(1)
                move(em, &piece.shape, leaf_of(em, &piece, carry), &last)
    describe(em, b"scan", binary_instruction(op))


cdef bint has_rows_to_scan(Emitter* em, Nest* nest, int64_t between) noexcept nogil:
    """Whether the destination is static rows with at least `between` elements between them. One row gets its axis."""
    cdef Operand* destination = &nest.operands[0]
    cdef Node value = at(em.arena, nest.value)[0]
    cdef int index
    if nest.shape.rank == 1:
        insert_axis(&nest.shape, nest.operands.data(), operand_count(nest), 1, fixed(1))
    for index in range(operand_count(nest)):
        if nest.operands[index].stride[0].expr or nest.operands[index].stride[1].expr:
            return False
    cdef int64_t row = most(em, nest.shape.extent[0]), rows = nest.shape.extent[1].value
    if nest.shape.extent[1].expr or not suits_scan(em, &value, min(row, <int64_t>UNBOUNDED) * rows):
        return False
    if not destination.stride[0].value or scope_of(em, destination) not in (Scope.UB, Scope.GM):
        return False
    return rows == 1 or destination.stride[1].value >= llabs(destination.stride[0].value) * (row + between)


cdef NodeId scanned_term(Emitter* em, Nest* nest, NodeId earlier) noexcept nogil:
    """x, if `earlier` is the operand of the value that reads the element before the one stored."""
    cdef Node value = at(em.arena, nest.value)[0]
    cdef NodeId term = value.right if earlier == value.left else value.left
    cdef Operand* leaf = leaf_of(em, nest, earlier)
    cdef Operand before = nest.operands[0]
    before.base = minus(em, before.base, before.stride[0])
    if not leaf or not is_identical(em, &nest.shape, leaf, &before) or mentions(em.arena, term, before.buffer):
        return 0
    return term


cdef bint emit_scan(Emitter* em, Nest nest) noexcept nogil:
    """Emit a nest of one or two loops. False, with nothing emitted, if it is no scan that vectors suit."""
    cdef Node value = at(em.arena, nest.value)[0]
    if not has_rows_to_scan(em, &nest, 1):
        return False
    cdef NodeId earlier = value.left if scanned_term(em, &nest, value.left) else value.right
    cdef NodeId term = scanned_term(em, &nest, earlier)
    if not term:
        return False
    cdef Operand* whole_rows = leaf_of(em, &nest, earlier)
    cdef Size length = offset(nest.shape.extent[0], 1)
    if is_vector(em, whole_rows) and is_aligned(em, &nest.shape, whole_rows) and leaf_of(em, &nest, term):
        # The rows start on blocks if the element before each counts as its first term.
        if upper_bound(em, length) <= scan_chunk(em, length):
            compute(em, &nest, term, nest.operands.data())
            nest.shape.extent[0], nest.operands[0], term, earlier = length, whole_rows[0], earlier, 0
    scan_rows(em, &nest, value.op, term, earlier, False)
    return True
