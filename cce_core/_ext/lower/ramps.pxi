# Tables of evenly spaced integers: loop variables as vectors, and the offsets of gathers. No instruction makes one.

cdef enum:
    TABLE_LANES = 64  # int32 in a repeat


cdef inline Shape run_of(Size length) noexcept nogil:
    cdef Shape shape
    shape.rank, shape.extent[0] = 1, length
    return shape


cdef inline Size wrapped(Emitter* em, Size size) noexcept nogil:
    """Lanes wrap, and those past a table's end may do so."""
    return size if size.expr else fixed(wrap(DType.INT32, size.value))


cdef void emit_unary(Emitter* em, int fn, Shape* shape, Operand* result, Operand* source, NodeId scalar) noexcept nogil:
    cdef Step step
    start_copy(&step, shape, result, source)
    step.fn, step.scalar = fn, scalar
    emit_vector(em, &step)


cdef void add_number(Emitter* em, Shape* shape, Operand* result, Operand* source, Size amount) noexcept nogil:
    cdef NodeId scalar = node_of(em, wrapped(em, amount))
    cdef Operand addend
    if supports(em.machine, Fn.VADDS, DType.INT32):
        emit_unary(em, Fn.VADDS, shape, result, source, scalar)
    else:
        addend = splat_of(em, scalar, DType.INT32)
        emit_binary(em, Fn.VADD, shape, result, source, &addend)


cdef void add_to_lanes(Emitter* em, Operand* table, uint64_t lanes, Size amount) noexcept nogil:
    """Within the table's first repeat."""
    cdef NodeId arguments[10]
    cdef Size reach = fixed(TABLE_LANES)
    cdef Operand addend
    cdef int index, fn = Fn.VADDS if supports(em.machine, Fn.VADDS, DType.INT32) else Fn.VADD
    arguments[0], arguments[1] = pointer(em, table, reach, Access.WRITE), pointer(em, table, reach, Access.READ)
    arguments[2] = node_of(em, wrapped(em, amount))
    for index in range(3, 10):
        arguments[index] = node_of(em, fixed(index < 6))  # one repeat, of blocks that follow each other
    if fn == Fn.VADD:
        addend = splat_of(em, arguments[2], DType.INT32)
        arguments[2] = pointer(em, &addend, fixed(per_block(DType.INT32)), Access.READ)
    set_mask(em, constant_mask(em, 0, lanes))
    put_call(em, fn, arguments, 10 if fn == Fn.VADD else 8, vector_cycles(em.machine, fn, 1))


cdef void repeat_along(Emitter* em, Shape* shape, Operand* table, int axis, int64_t done, Size rise) noexcept nogil:
    """Double the first `done` values of a static axis until it is full. Each `done` of them add `rise`."""
    cdef Shape part = shape[0]
    cdef Operand later
    while done < shape.extent[axis].value:
        part.extent[axis] = fixed(min(done, shape.extent[axis].value - done))
        later = table[0]
        later.end_free = False
        advance(em, &later, 1, axis, fixed(done))
        add_number(em, &part, &later, table, rise)
        done, rise = 2 * done, wrapped(em, scaled(em, rise, 2))


cdef void count_up(
    Emitter* em, Operand* table, int64_t length, Size first, Size step, int64_t period, Size period_step
) noexcept nogil:
    """table[p] = first + (p % period)*step + (p / period)*period_step, where `period` is a power of two.

    Each bit of p adds a fixed amount: under a mask within the first repeat, and by doubling after it.
    """
    cdef Shape shape = run_of(fixed(min(length, <int64_t>TABLE_LANES)))
    cdef int64_t done = 1
    cdef Size rise
    fill(em, &shape, table, node_of(em, wrapped(em, first)))
    while done < length:
        rise = scaled(em, step, done) if done < period else scaled(em, period_step, done // period)
        if done >= TABLE_LANES:
            shape.extent[0] = fixed(min(2 * done, length))
            repeat_along(em, &shape, table, 0, done, rise)
        elif not equals(rise, 0):
            add_to_lanes(em, table, UINT64_MAX // (low_bits(done) + 2) << done & low_bits(length), rise)
        done *= 2


cdef Operand new_table(Emitter* em, int64_t length) noexcept nogil:
    cdef Shape shape = run_of(fixed(length))
    return scratch(em, &shape, DType.INT32, NULL)


cdef Operand ramp(Emitter* em, Shape* shape, Operand* position) noexcept nogil:
    """The values of an operand that has no buffer, in scratch."""
    cdef Shape bounds = shape[0]
    cdef int axis
    for axis in range(shape.rank):
        bounds.extent[axis] = fixed(1 if axis and equals(position.stride[axis], 0) else most(em, shape.extent[axis]))
    cdef Operand table = scratch(em, &bounds, DType.INT32, NULL)
    cdef Operand row = table
    row.end_free = False
    count_up(em, &row, bounds.extent[0].value, position.base, position.stride[0], UNBOUNDED, fixed(0))
    for axis in range(1, shape.rank):
        bounds.rank = axis + 1
        repeat_along(em, &bounds, &table, axis, 1, position.stride[axis])
    return table
