# The two other spellings of img2col that hand-scheduled kernels use, rewritten to the one with 17 operands.

cdef enum:
    PACKED_OPERANDS = 5  # dst, src, two words of fields, csize
    LONG_OPERANDS = 23  # the instruction's 17, then the padding (top, bottom, left, right), the height and the width


cdef int read_operands(Emitter* em, NodeId arguments, Operand* operands) except -1 nogil:
    cdef Node node
    cdef int index
    for index in range(count_of(em.arena, arguments)):
        node = at(em.arena, item(em.arena, arguments, index))[0]
        if node.op != Op.POINTER if index < 2 else not is_integer(node.dtype):
            refuse(em.context, em.statement, b"img2col takes two pointers and then integers", b"", b"")
        if index < 2:
            operands[index].buffer, operands[index].dtype = node.buffer, node.dtype
            operands[index].base = size_of(em, node.index)
    if at(em.arena, operands[1].buffer).mode != Scope.L1:
        refuse(em.context, em.statement, b"img2col reads from L1: copy the image there", b"", b"")
    return 0


cdef inline Size argument(Emitter* em, NodeId arguments, int index) noexcept nogil:
    return size_of(em, item(em.arena, arguments, index))


cdef void read_long(Emitter* em, NodeId arguments, Patches* patches) noexcept nogil:
    cdef int axis
    for axis in range(2):
        patches.tap[axis], patches.origin[axis] = argument(em, arguments, 2 + axis), argument(em, arguments, 4 + axis)
        patches.stride[axis], patches.taps[axis] = argument(em, arguments, 7 + axis), argument(em, arguments, 9 + axis)
        patches.dilation[axis] = argument(em, arguments, 11 + axis)
        patches.pad_before[axis] = argument(em, arguments, 19 - 2 * axis)
        patches.pad_after[axis] = argument(em, arguments, 20 - 2 * axis)
        patches.image[axis] = argument(em, arguments, 22 - axis)
    patches.channel_block, patches.jump = argument(em, arguments, 6), argument(em, arguments, 13)
    patches.mode, patches.repeat = argument(em, arguments, 14), argument(em, arguments, 15)


cdef Size field(Emitter* em, NodeId word, int lowest_bit, int width) noexcept nogil:
    if op_of(em.arena, word) == Op.INT:
        return fixed(int_value(em.arena, word) >> lowest_bit & ((1 << width) - 1))
    word = make_binary(em.arena, Op.FLOORDIV, word, make_int(em.arena, DType.INT64, 1LL << lowest_bit))
    word = make_binary(em.arena, Op.FLOORMOD, word, make_int(em.arena, DType.INT64, 1LL << width))
    return size_of(em, word)


cdef NodeId packed_word(Emitter* em, NodeId value) noexcept nogil:
    if op_of(em.arena, value) == Op.INT or dtype_of(em.arena, value) == DType.INT64:
        return value
    return make_cast(em.arena, DType.INT64, Rounding.PLAIN, value)


cdef void read_packed(Emitter* em, NodeId arguments, Patches* patches) noexcept nogil:
    cdef NodeId where = packed_word(em, item(em.arena, arguments, 2))
    cdef NodeId how = packed_word(em, item(em.arena, arguments, 3))
    cdef int axis
    for axis in range(2):
        patches.tap[axis] = field(em, where, 16 + 8 * axis, 8)
        patches.origin[axis] = field(em, where, 32 + 16 * axis, 16)  # signed
        patches.origin[axis] = offset(remainder(em, offset(patches.origin[axis], 0x8000), 0x10000), -0x8000)
        patches.stride[axis], patches.taps[axis] = field(em, how, 6 * axis, 6), field(em, how, 12 + 8 * axis, 8)
        patches.dilation[axis] = field(em, how, 28 + 8 * axis, 8)
    patches.channel_block, patches.jump = field(em, where, 0, 12), field(em, how, 44, 8)
    patches.mode, patches.repeat = field(em, how, 52, 1), field(em, how, 56, 8)


cdef bint expand_img2col(Emitter* em, Cube* cube, NodeId call) except -1 nogil:
    """False for any other call."""
    cdef Node node = at(em.arena, call)[0]
    cdef Operand operands[2]
    cdef Patches patches
    cube.own_padding |= node.mode == Fn.SET_PADDING
    cdef bint packed = row_of(node.mode).reads & Register.FEATURE_MAP
    if packed:
        if count_of(em.arena, node.arguments) != PACKED_OPERANDS:
            return False
    elif node.mode != Fn.UNKNOWN or count_of(em.arena, node.arguments) != LONG_OPERANDS:
        return False
    elif (
        strcmp(text_of(em.arena, node.callee), b"cce_img2col_")
        and strcmp(text_of(em.arena, node.callee), b"cce_img2col_ub")
    ):
        return False
    read_operands(em, node.arguments, operands)
    if not equals(argument(em, node.arguments, 4 if packed else 16), 0):
        refuse(em.context, em.statement, b"img2col with 4 channels to a block is not built in: pad them", b"", b"")
    if packed:
        read_packed(em, node.arguments, &patches)
    else:
        read_long(em, node.arguments, &patches)
        set_feature_map(em, &patches)
    if not cube.own_padding:
        set_padding(em, 0)
    put_img2col(
        em, &patches, operands, operands + 1, size_of(em, at(em.arena, item(em.arena, node.arguments, 1)).extent)
    )
    return True
