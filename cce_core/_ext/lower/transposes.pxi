# Moves 16-bit elements between lanes with vtranspose: transpositions, and with them spreads and broadcasts.

cdef enum:
    SIDE = 16
    TILE = SIDE * SIDE

# In the step, axis 0 runs along the destination's rows and axis 1 along the source's. A strip is 16 values of axis 0:
# its tiles lie side by side, so that once each is transposed, the strip has one block for each value of axis 1.
cdef struct Tiles:
    NodeId buffer
    int dtype
    Size base
    int64_t strip_pitch


cdef Operand strided(NodeId buffer, int dtype, Size base, Size second, Size third, Size fourth) noexcept nogil:
    cdef Operand operand = NO_OPERAND
    operand.buffer, operand.dtype, operand.base = buffer, dtype, base
    operand.stride[0], operand.stride[1], operand.stride[2], operand.stride[3] = fixed(1), second, third, fourth
    return operand


cdef void move_strips(
    Emitter* em, Step* step, Tiles* tiles, bint inward, Size first, Size count, Size width
) noexcept nogil:
    """Copy `count` strips of `width` values, from the source into the tiles or from the tiles to the destination."""
    cdef Operand* end_point = &step.operands[inward]
    cdef Size pitch = fixed(tiles.strip_pitch)
    cdef Operand staged, outside
    cdef Shape shape
    shape.rank, shape.extent[3] = 4, count
    if inward:
        shape.extent[0], shape.extent[1], shape.extent[2] = fixed(SIDE), width, units(em, step.shape.extent[1], SIDE)
        staged = strided(tiles.buffer, tiles.dtype, tiles.base, fixed(SIDE), fixed(TILE), pitch)
        outside = strided(
            end_point.buffer, tiles.dtype, end_point.base,
            end_point.stride[0], fixed(SIDE), scaled(em, end_point.stride[0], SIDE),
        )
    else:
        shape.extent[0], shape.extent[1], shape.extent[2] = width, step.shape.extent[1], fixed(1)
        staged = strided(tiles.buffer, tiles.dtype, tiles.base, fixed(SIDE), fixed(0), pitch)
        outside = strided(end_point.buffer, tiles.dtype, end_point.base, end_point.stride[1], fixed(0), fixed(SIDE))
        outside.pad_free = end_point.pad_free
    advance(em, &staged, 1, 3, first)
    advance(em, &outside, 1, 3, first)
    copy_lanes(em, &shape, &staged if inward else &outside, &outside if inward else &staged)


cdef void move_all_strips(Emitter* em, Step* step, Tiles* tiles, bint inward, Size length) noexcept nogil:
    cdef Size whole = quotient(em, length, SIDE), rest = remainder(em, length, SIDE)
    if when(em, at_least(em, whole, 1)):
        move_strips(em, step, tiles, inward, fixed(0), whole, fixed(SIDE))
        end(em)
    if when(em, at_least(em, rest, 1)):
        move_strips(em, step, tiles, inward, whole, fixed(1), rest)
        end(em)


cdef NodeId tile_pointer(Emitter* em, Tiles* tiles, Size strip, Size tile, int access) noexcept nogil:
    cdef Size pitch = fixed(tiles.strip_pitch)
    cdef int dtype = DType.UINT16 if tiles.dtype == DType.BFLOAT16 else tiles.dtype
    cdef Operand operand = strided(tiles.buffer, dtype, tiles.base, fixed(TILE), pitch, fixed(0))
    advance(em, &operand, 1, 2, strip)
    advance(em, &operand, 1, 1, tile)
    return pointer(em, &operand, fixed(TILE), access)


cdef void transpose_piece(Emitter* em, Step* step) noexcept nogil:
    cdef Operand* destination = &step.operands[0]
    cdef Operand* source = &step.operands[1]
    cdef Size across = step.shape.extent[0], along = step.shape.extent[1]
    # Every strip of a broadcast is the same, so one serves them all.
    cdef bint broadcast = equals(source.stride[0], 0)
    cdef Size gathered = least(em, across, fixed(SIDE)) if broadcast else across
    cdef int64_t pitch = ceil_div(most(em, along), SIDE) * TILE
    cdef bint from_source = equals(source.stride[0], SIDE) and pitch == TILE and residue(em, across, SIDE) == 0
    cdef bint to_destination = equals(destination.stride[1], SIDE) and residue(em, along, SIDE) == 0
    to_destination &= equals(across, SIDE) or (destination.pad_free and upper_bound(em, across) <= SIDE)
    cdef Tiles staged = Tiles(0, destination.dtype, fixed(0), 0 if broadcast else pitch)
    if not from_source or not to_destination:
        staged.buffer = allocate(
            em, b"scratch_local_UB_", staged.dtype, Scope.UB, fixed(ceil_div(most(em, gathered), SIDE) * pitch)
        )
    cdef Tiles before = Tiles(source.buffer, staged.dtype, source.base, TILE) if from_source else staged
    cdef Tiles after = Tiles(destination.buffer, staged.dtype, destination.base, 0) if to_destination else staged
    cdef NodeId arguments[2]
    if not from_source:
        move_all_strips(em, step, &staged, True, gathered)
    cdef Size strip = begin_loop(em, units(em, gathered, SIDE))
    cdef Size tile = begin_loop(em, units(em, along, SIDE))
    arguments[0] = tile_pointer(em, &after, strip, tile, Access.WRITE)
    arguments[1] = tile_pointer(em, &before, strip, tile, Access.READ)
    put_call(em, Fn.VTRANSPOSE, arguments, 2, vector_cycles(em.machine, Fn.VTRANSPOSE, 1))
    end(em)
    end(em)
    if not to_destination:
        move_all_strips(em, step, &staged, False, across)


cdef bint by_transposing(Emitter* em, Step* step, int variant) noexcept nogil:
    """A Method for a move between UB operands, ordered by its destination."""
    cdef Operand* source = &step.operands[1]
    cdef Shape* shape = &step.shape
    cdef size_t depth = em.frames.size()
    cdef int axis, along = 0
    if byte_width(source.dtype) != 2 or not supports(em.machine, Fn.VTRANSPOSE, DType.UINT16) or shape.rank == MAX_AXES:
        return False
    if not is_aligned(em, shape, &step.operands[0]) or residue(em, source.base, SIDE):
        return False
    if equals(shape.extent[0], 1):
        source.stride[0] = fixed(0)
    for axis in range(shape.rank):
        if axis and not along and equals(source.stride[axis], 1):
            along = axis
        elif residue(em, source.stride[axis], SIDE):
            return False
    if along:
        swap_axes(shape, step.operands, 2, along, 1)
    else:
        insert_axis(shape, step.operands, 2, 1, fixed(1))
    for axis in range(shape.rank - 1, 1, -1):
        pin(em, shape, step.operands, 2, axis)
    cdef int64_t budget = max(scratch_budget(em) // (2 * TILE), 1)
    cdef int64_t tiles_along = min(ceil_div(most(em, shape.extent[1]), SIDE), budget)
    cdef Parts lengths, columns = split(shape.extent[1], tiles_along * SIDE)
    cdef Step column, piece
    while next_part(em, &columns):
        take_slice(em, &column, step, 1, columns.start, columns.length)
        lengths = split(shape.extent[0], budget // tiles_along * SIDE)
        while next_part(em, &lengths):
            take_slice(em, &piece, &column, 0, lengths.start, lengths.length)
            transpose_piece(em, &piece)
    end_to(em, depth)
    em.tally.report.pattern, em.tally.report.instruction = b"transpose", Fn.VTRANSPOSE
    return True
