# Transposes with the 910B's scatter_vnchwconv, which takes its 16 source and 16 destination blocks from lists.
#
# A square has as many elements on a side as a block holds. A repeat is one square of 16-bit elements, or two of 32.

cdef enum:
    LISTED_BLOCKS = 16
    REGISTER_BLOCKS = 8
    LONGEST_LIST_STRIDE = 65535  # blocks

cdef const char* ADDRESS_REGISTERS[4]
ADDRESS_REGISTERS[:] = [b"VA0", b"VA1", b"VA2", b"VA3"]


cdef void put_address(Emitter* em, NodeId holder, int64_t place, NodeId target) noexcept nogil:
    cdef NodeId arguments[2]
    cdef NodeId address = make_load(em.arena, holder, node_of(em, fixed(place)))
    arguments[0], arguments[1] = make_call(em.arena, Fn.REG, DType.UINT64, CallKind.EXTERN, &address, 1), target
    put_typed_call(em, Fn.PRINTER_CAST, DType.UINT64, arguments, 2, em.machine.prices.scalar)


cdef void list_blocks(Emitter* em, int side, Operand* first, Size pitch, Size second_square) noexcept nogil:
    """Load two address registers. The destination's list alternates between the squares; the source's does not."""
    cdef Operand block, addresses
    cdef NodeId arguments[2]
    cdef int entry, row, square
    memset(&addresses, 0, sizeof(Operand))
    addresses.dtype = DType.UINT64
    for entry in range(LISTED_BLOCKS):
        if entry % REGISTER_BLOCKS == 0:
            addresses.buffer = allocate(em, b"blocks_local_REG_", DType.UINT64, Scope.REG, fixed(REGISTER_BLOCKS))
        row, square = entry, 0
        if byte_width(first.dtype) == 4:
            row, square = entry % 8 if side else entry // 2, entry // 8 if side else entry % 2
        block = first[0]
        block.base = plus(em, block.base, plus(em, scaled(em, pitch, row), scaled(em, second_square, square)))
        arguments[1] = word_pointer(em, &block, fixed(per_block(block.dtype)), Access.READ if side else Access.WRITE)
        put_address(em, addresses.buffer, entry % REGISTER_BLOCKS, arguments[1])
        if entry % REGISTER_BLOCKS == REGISTER_BLOCKS - 1:
            arguments[0] = keyword(em, ADDRESS_REGISTERS[2 * side + entry // REGISTER_BLOCKS])
            arguments[1] = pointer(em, &addresses, fixed(REGISTER_BLOCKS), Access.READ)
            put_call(em, Fn.SET_VA_REG_SB, arguments, 2, em.machine.prices.setting)


cdef void group_by(Emitter* em, Step* step, int axis, int64_t group) noexcept nogil:
    cdef int side
    step.shape.extent[axis] = quotient(em, step.shape.extent[axis], group)
    for side in range(2):
        step.operands[side].stride[axis] = scaled(em, step.operands[side].stride[axis], group)


cdef int source_row_axis(Emitter* em, Step* step) noexcept nogil:
    """The axis along the source's rows, if the move is static and made of whole squares; otherwise 0."""
    cdef int64_t stride, block = per_block(step.operands[0].dtype)
    cdef int axis, along = 0
    for axis in range(step.shape.rank):
        stride = step.operands[1].stride[axis].value
        if step.shape.extent[axis].expr or step.operands[0].stride[axis].expr or step.operands[1].stride[axis].expr:
            return 0
        if axis and not along and stride == 1:
            along = axis
        elif stride % block or stride < 0:
            return 0
        if max(stride, step.operands[0].stride[axis].value) > LONGEST_LIST_STRIDE:
            return 0
    return 0 if step.shape.extent[0].value % block or step.shape.extent[along].value % block else along


cdef bint by_listing_blocks(Emitter* em, Step* step, int paired) noexcept nogil:
    """A Method for a move between UB operands. A repeat's two squares adjoin in the rows of the side `paired`."""
    cdef int width = byte_width(step.operands[0].dtype), axis, side, longest = 0
    cdef int fn = Fn.SCATTER_VNCHWCONV_B16 if width == 2 else Fn.SCATTER_VNCHWCONV_B32
    cdef int64_t block = BLOCK_BYTES // width
    if not can_permute(em, step, fn) or em.has_instructions or (paired and width == 2):
        return False
    cdef int along = source_row_axis(em, step)
    if not along or not is_aligned(em, &step.shape, step.operands) or residue(em, step.operands[1].base, block):
        return False
    cdef Size pitches[2]
    cdef Size second_square[2]
    pitches[0], pitches[1] = step.operands[0].stride[along], step.operands[1].stride[0]
    paired = along if paired else 0
    if step.shape.extent[paired].value % LISTED_BLOCKS:
        return False
    for side in range(2):
        second_square[side] = scaled(em, step.operands[side].stride[paired], block)
    group_by(em, step, paired, LISTED_BLOCKS)
    group_by(em, step, along - paired, block)
    for axis in range(step.shape.rank):
        longest = axis if step.shape.extent[axis].value > step.shape.extent[longest].value else longest
    swap_axes(&step.shape, step.operands, 2, 0, longest)
    cdef size_t depth = em.frames.size()
    cdef Parts parts = split(step.shape.extent[0], em.machine.limits.repeat)
    cdef NodeId arguments[5]
    cdef Step part
    pin_outer(em, step, 1, False)
    while next_part(em, &parts):
        take_slice(em, &part, step, 0, parts.start, parts.length)
        for side in range(2):
            list_blocks(em, side, &part.operands[side], pitches[side], second_square[side])
            arguments[side] = keyword(em, ADDRESS_REGISTERS[2 * side])
            # A single repeat would add its strides all the same.
            arguments[3 + side] = in_blocks(em, part.operands, part.operands[side].stride[0])
            arguments[3 + side] = node_of(em, fixed(0)) if equals(parts.length, 1) else arguments[3 + side]
        arguments[2] = node_of(em, parts.length)
        put_call(em, fn, arguments, 5, vector_cycles(em.machine, fn, parts.length.value))
    end_to(em, depth)
    describe(em, b"transpose", fn)
    return True
