# The img2col instruction and the two registers that it reads, with the range of each operand.

cdef enum:
    X
    Y
    MAX_JUMP = 127

# The operands of set_fmatrix and img2col. Each pair is along x and then y.
cdef struct Patches:
    Size image[2]
    Size pad_before[2]
    Size pad_after[2]
    Size tap[2]
    Size origin[2]
    Size channel_block
    Size stride[2]
    Size taps[2]
    Size dilation[2]
    Size jump
    Size mode
    Size repeat


cdef int require(Emitter* em, Condition holds, const char* rule) except -1 nogil:
    """Refuse a nest that breaks the rule. If that depends on the parameters, assert it."""
    if holds == NEVER:
        refuse(em.context, em.statement, b"img2col {}: tile the image, or copy the windows by loops", rule, b"")
    if holds != ALWAYS:
        put(em, make_statement(em.arena, Op.ASSERT, em.line, holds, make_string(em.arena, rule, strlen(rule)), 0, 0))
    return 0


cdef int require_range(Emitter* em, Size value, int64_t low, int64_t high, const char* rule) except -1 nogil:
    return require(em, both(em, at_least(em, value, low), at_most(em, value, high)), rule)


cdef int set_feature_map(Emitter* em, Patches* patches) except -1 nogil:
    """Check what describes the whole image and its windows, and emit set_fmatrix."""
    cdef Size fields[6]
    cdef int shifts[6]
    cdef unsigned long long bits = 0
    cdef NodeId term, packed = 0
    cdef int axis, index
    for axis in range(2):
        require_range(em, patches.image[axis], 1, 32767, b"takes an image of 1 to 32767 rows and columns")
        require_range(em, patches.pad_before[axis], 0, 255, b"pads by 0 to 255")
        require_range(em, patches.pad_after[axis], 0, 255, b"pads by 0 to 255")
        require_range(em, patches.stride[axis], 1, 63, b"takes a stride of 1 to 63")
        require_range(em, patches.taps[axis], 1, 255, b"takes a filter size of 1 to 255")
        require_range(em, patches.dilation[axis], 1, 255, b"takes a dilation of 1 to 255")
        fields[axis], shifts[axis] = patches.image[axis], 16 * axis
        fields[2 + axis], shifts[2 + axis] = patches.pad_before[axis], 32 + 16 * axis
        fields[4 + axis], shifts[4 + axis] = patches.pad_after[axis], 40 + 16 * axis
    for index in range(6):
        if fields[index].expr:
            term = make_cast(em.arena, DType.UINT64, Rounding.PLAIN, node_of(em, fields[index]))
            term = make_binary(em.arena, Op.MUL, term, make_int(em.arena, DType.UINT64, 1LL << shifts[index]))
            packed = make_binary(em.arena, Op.ADD, packed, term) if packed else term
        else:
            bits |= <unsigned long long>fields[index].value << shifts[index]
    term = make_int(em.arena, DType.UINT64, <int64_t>bits)
    packed = make_binary(em.arena, Op.ADD, packed, term) if packed else term
    put_call(em, Fn.SET_FMATRIX, &packed, 1, em.machine.prices.setting)
    return 0


cdef void set_padding(Emitter* em, unsigned bits) noexcept nogil:
    cdef NodeId value = make_int(em.arena, DType.UINT64, bits)
    put_call(em, Fn.SET_PADDING, &value, 1, em.machine.prices.setting)


cdef int img2col_into(Emitter* em, NodeId buffer) except -1 nogil:
    """The instruction that writes to the buffer."""
    cdef int scope = at(em.arena, buffer).mode
    require(em, ALWAYS if scope in (Scope.UB, Scope.L0A, Scope.L0B) else NEVER, b"writes to L0A, L0B or UB")
    if scope == Scope.UB:
        return Fn.IMG2COL_CBUF_TO_UB
    return Fn.IMG2COL_CBUF_TO_CA if scope == Scope.L0A else Fn.IMG2COL_CBUF_TO_CB


cdef int put_img2col(Emitter* em, Patches* patches, Operand* destination, Operand* image, Size read) except -1 nogil:
    """`read` is how many elements the image has."""
    cdef int axis, fn = img2col_into(em, destination.buffer)
    cdef Size written = offset(times(em, offset(patches.repeat, -1), patches.jump), 1)
    cdef NodeId arguments[17]
    if not patches.channel_block.expr:
        require_range(em, patches.channel_block, 0, 4095, b"takes at most 4096 blocks of channels")
    arguments[0] = pointer(em, destination, scaled(em, written, per_fractal(destination.dtype)), Access.WRITE)
    arguments[1] = pointer(em, image, read, Access.READ)
    for axis in range(2):
        arguments[2 + axis], arguments[4 + axis] = node_of(em, patches.tap[axis]), node_of(em, patches.origin[axis])
        arguments[7 + axis], arguments[9 + axis] = node_of(em, patches.stride[axis]), node_of(em, patches.taps[axis])
        arguments[11 + axis] = node_of(em, patches.dilation[axis])
    arguments[6], arguments[13] = node_of(em, patches.channel_block), node_of(em, patches.jump)
    arguments[14], arguments[15] = node_of(em, patches.mode), node_of(em, patches.repeat)
    arguments[16] = node_of(em, fixed(0))
    put_call(em, fn, arguments, 17, dma_cycles(em.machine, guess(em, patches.repeat), FRACTAL_BYTES))
    describe(em, b"img2col", fn)
    return 0
