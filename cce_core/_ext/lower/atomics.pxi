# Stores that the DMA unit combines with what GM holds: sums, maxima and minima.


cdef int atomic_type_setting(int dtype) noexcept nogil:
    """Fn.UNKNOWN for a type that has none."""
    if dtype == DType.FLOAT32:
        return Fn.SET_ATOMIC_F32
    if dtype == DType.FLOAT16:
        return Fn.SET_ATOMIC_F16
    if dtype == DType.BFLOAT16:
        return Fn.SET_ATOMIC_BF16
    if dtype == DType.INT32:
        return Fn.SET_ATOMIC_S32
    if dtype == DType.INT16:
        return Fn.SET_ATOMIC_S16
    return Fn.SET_ATOMIC_S8 if dtype == DType.INT8 else Fn.UNKNOWN


cdef bint can_be_atomic(Emitter* em, int op, int dtype, bint tagged) noexcept nogil:
    """No source says that an atomic sum of integers wraps as a plain one does, so only a tag asks for it."""
    if not has_instruction(em.machine, Fn.SET_ATOMIC_MAX):
        return op == Op.ADD and supports(em.machine, Fn.SET_ATOMIC_ADD_OPEN, dtype)
    if atomic_type_setting(dtype) == Fn.UNKNOWN:
        return False
    return op == Op.MAX or op == Op.MIN or (op == Op.ADD and (tagged or is_float(dtype)))


cdef NodeId neutral_element(Emitter* em, int op, int dtype) noexcept nogil:
    if op == Op.ADD:
        return number(em, dtype, -0.0)
    if op == Op.MUL:
        return number(em, dtype, 1)
    if is_float(dtype):
        return make_float(em.arena, dtype, -INFINITY if op == Op.MAX else INFINITY)
    return make_int(em.arena, dtype, lowest_integer(dtype) if op == Op.MAX else highest_integer(dtype))


cdef void add_blocks(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    put_call(em, Fn.SET_ATOMIC_ADD_OPEN, NULL, 0, em.machine.prices.setting)
    emit_bursts(em, Fn.COPY_UBUF_TO_GM, shape, destination, source)
    put_call(em, Fn.SET_ATOMIC_ADD_CLOSE, NULL, 0, em.machine.prices.setting)
    em.tally.report.pattern = b"atomic_bursts"


cdef void add_in_whole_blocks(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    cdef Step piece, step
    cdef Windows windows
    cdef Shape filled
    start_copy(&step, shape, destination, source)
    order_axes(em, &step.shape, step.operands, 2, 0)
    if bursts_can_read(em, &step) and is_multiple(em, step.shape.extent[0], block_of(&step)) == ALWAYS:
        add_blocks(em, &step.shape, &step.operands[0], &step.operands[1])
        return
    cdef Pieces pieces = cut_step(em, &step, plan_cut(em, &step.shape, 0, BLOCK_BYTES // block_of(&step)))
    while next_step(em, &pieces, &step, &piece):
        windows = open_windows(em, &piece, 0, 1, 0)
        filled = windows.shape
        filled.extent[0] = padded(em, filled.extent[0], block_of(&step))
        # Padding is added too. Adding -0 changes nothing, not even a zero's sign.
        fill(em, &filled, &windows.staged, number(em, destination.dtype, -0.0))
        move(em, &piece.shape, &windows.elements, &piece.operands[1])
        add_blocks(em, &windows.shape, &windows.outer, &windows.staged)


cdef void begin_atomic(Emitter* em, int op, int dtype) noexcept nogil:
    cdef int mode = Fn.SET_ATOMIC_ADD if op == Op.ADD else Fn.SET_ATOMIC_MAX if op == Op.MAX else Fn.SET_ATOMIC_MIN
    put_call(em, atomic_type_setting(dtype), NULL, 0, em.machine.prices.setting)
    put_call(em, mode, NULL, 0, em.machine.prices.setting)


cdef void update_atomically(Emitter* em, int op, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    """`can_be_atomic` must hold."""
    if not has_instruction(em.machine, Fn.SET_ATOMIC_MAX):
        add_in_whole_blocks(em, shape, destination, source)
        return
    begin_atomic(em, op, destination.dtype)
    copy_out(em, shape, destination, source)  # which stores each element once, and nothing else
    put_call(em, Fn.SET_ATOMIC_NONE, NULL, 0, em.machine.prices.setting)
    em.tally.report.pattern = b"atomic_bursts"
