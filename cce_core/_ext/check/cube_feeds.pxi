# What only the 910B has for feeding its cube: ND to NZ copies, fills of L1, transposing loads and the tables.


cdef bint put_nz_block(Chip* chip, const Operand* operands, int64_t at, int64_t start, int64_t size) noexcept nogil:
    """`chip.written` has an entry for each block of the destination."""
    cdef Region* to = operands[0].region
    if not reach(chip, to, at, 32, True):
        return False
    if chip.written[at // 32]:
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the copy writes byte %ld of %.80s twice", at, to.name)
    chip.written[at // 32] = 1
    move_bytes(to, at, operands[1].region, start, size)
    if size < 32:
        memset(to.bytes + at + size, 0, 32 - size)
        forget_exact(to, at + size, 32 - size)
    return True


cdef bint run_nd_to_nz(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t width = byte_width(operands[1].dtype), size = operands[5].value.i * width
    cdef int64_t matrix, row, block, at, start
    if not (
        check_type(chip, call.fn, operands[0].dtype) and check_type(chip, call.fn, operands[1].dtype)
        and check_aligned(chip, operands, 32)
    ):
        return False
    if operands[3].value.i > 1 and operands[10].value.i * width % 32:
        return fail(chip, Fault.ILLEGAL, b"dst_matrix_stride is %ld, which is not whole blocks", operands[10].value.i)
    chip.written.assign(operands[0].region.size // 32 + 1, 0)
    for matrix in range(operands[3].value.i if size else 0):
        for row in range(operands[4].value.i):
            start = operands[1].offset + width * (matrix * operands[6].value.i + row * operands[7].value.i)
            at = operands[0].offset + width * matrix * operands[10].value.i + 32 * row * operands[9].value.i
            if not reach(chip, operands[1].region, start, size, False):
                return False
            for block in range((size + 31) // 32):
                if not put_nz_block(
                    chip, operands, at + 32 * block * operands[8].value.i, start + 32 * block,
                    min(size - 32 * block, <int64_t>32),
                ):
                    return False
    return True


cdef bint run_l1_fill(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t burst, word, at, size = operands[2].value.i * 32
    if not check_aligned(chip, operands, 32):
        return False
    for burst in range(operands[1].value.i if size else 0):
        at = operands[0].offset + burst * (size + operands[3].value.i * 32)
        if not reach(chip, operands[0].region, at, size, True):
            return False
        for word in range(size // 4):
            write_value(operands[0].region, DType.UINT32, at + 4 * word, operands[4].value)
    return True


cdef inline int64_t place_in_square(int width, int row, int column, int64_t fractal_step) noexcept nogil:
    """The two fractals of a square lie one above the other for bytes, and side by side for 32-bit elements."""
    return (row // 16 + column * width // 32) * fractal_step + row % 16 * 32 + column * width % 32


cdef bint run_transposing_load(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Region* to = operands[0].region
    cdef Region* source = operands[1].region
    cdef int row, column, part, width = byte_width(operands[1].dtype)
    cdef int side = 32 if width == 1 else 16, parts = 1 if width == 2 else 2
    cdef int64_t repeat, at, start, part_step = 512 * (operands[6].value.i + 1)
    if not (
        check_type(chip, call.fn, operands[1].dtype)
        and check_placed(chip, operands) and check_placed(chip, operands + 1)
    ):
        return False
    for repeat in range(operands[3].value.i):
        start = operands[1].offset + 512 * parts * (operands[2].value.i + repeat * operands[4].value.i)
        at = operands[0].offset + 512 * repeat * (operands[5].value.i + 1)
        reach(chip, source, start, 512 * parts, False)
        for part in range(parts):
            reach(chip, to, at + part * part_step, 512, True)
        if chip.fault:
            return False
        for row in range(side):
            for column in range(side):
                move_element(
                    to, at + place_in_square(width, column, row, part_step), source,
                    start + place_in_square(width, row, column, 512), width,
                )
    return True


cdef bint run_table_load(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef bint is_bias = call.fn == Fn.COPY_CBUF_TO_BT
    cdef int64_t size = operands[2].value.i * (64 if is_bias else 128)
    cdef Operand to
    if not (
        find_in_table(chip, operands, Scope.BT if is_bias else Scope.FB, &to) and check_aligned(chip, operands + 1, 32)
        and reach(chip, operands[1].region, operands[1].offset, size, False)
        and reach(chip, to.region, to.offset, size, True)
    ):
        return False
    move_bytes(to.region, to.offset, operands[1].region, operands[1].offset, size)
    return True
