# Running sums, products and extremes along a row, y[i] = y[i - 1] op x: each pass doubles the terms in every lane.

cdef enum:
    SHORTEST_SCAN = 64  # below it the passes cost more than scalar code
    SCAN_CHUNK = 2048


cdef bint suits_scan(Emitter* em, Node* value, Size length) noexcept nogil:
    if value.op not in (Op.ADD, Op.MUL, Op.MIN, Op.MAX) or not word_type(em, Fn.VGATHER, value.dtype):
        return False
    return supports(em.machine, binary_instruction(value.op), value.dtype) and upper_bound(em, length) >= SHORTEST_SCAN


cdef inline int64_t scan_chunk(Emitter* em) noexcept nogil:
    return min(scratch_budget(em) // 1024 * 256, <int64_t>SCAN_CHUNK)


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


cdef void scan_in_place(Emitter* em, int fn, Shape* shape, Operand* terms) noexcept nogil:
    cdef int64_t distance = 1
    cdef Step later
    cdef Operand earlier
    while distance < upper_bound(em, shape.extent[0]):
        if when(em, at_least(em, shape.extent[0], distance + 1)):
            later = copy_step(shape, terms, terms)
            later = slice_of(em, &later, 0, fixed(distance), offset(shape.extent[0], -distance))
            earlier = scratch(em, &later.shape, terms.dtype, later.operands)
            move(em, &later.shape, &earlier, terms)
            emit_binary(em, fn, &later.shape, later.operands, &earlier, later.operands)
            end(em)
        distance *= 2


cdef bint emit_scan(Emitter* em, Nest* nest) noexcept nogil:
    """Emit a nest of one loop. False, with nothing emitted, if it is no scan that vectors suit."""
    cdef Node value = at(em.arena, nest.value)[0]
    cdef Operand* destination = &nest.operands[0]
    cdef int fn = binary_instruction(value.op)
    if not suits_scan(em, &value, nest.shape.extent[0]):
        return False
    if destination.stride[0].expr or not destination.stride[0].value or not strides_are_static(nest):
        return False
    cdef NodeId earlier = value.left if scanned_term(em, nest, value.left) else value.right
    cdef NodeId term = scanned_term(em, nest, earlier)
    if not term or scope_of(em, destination) not in (Scope.UB, Scope.GM):
        return False
    cdef Parts parts = split(nest.shape.extent[0], scan_chunk(em))
    cdef Nest piece
    cdef Operand terms
    cdef NodeId carried
    while next_part(em, &parts):
        piece = nest[0]
        narrow(em, &piece.shape, piece.operands.data(), operand_count(&piece), 0, parts.start, parts.length)
        terms = scratch(em, &piece.shape, value.dtype, NULL)
        compute(em, &piece, term, &terms)
        carried = element(em, leaf_of(em, &piece, earlier))
        store_element(em, &terms, make_binary(em.arena, value.op, carried, element(em, &terms)))
        scan_in_place(em, fn, &piece.shape, &terms)
        if scope_of(em, destination) == Scope.GM:
            copy_out(em, &piece.shape, piece.operands.data(), &terms)
        else:
            move(em, &piece.shape, piece.operands.data(), &terms)
    describe(em, b"scan", fn)
    return True


cdef bint strides_are_static(Nest* nest) noexcept nogil:
    cdef int index
    for index in range(operand_count(nest)):
        if nest.operands[index].stride[0].expr:
            return False
    return True
