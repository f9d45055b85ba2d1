# mad. On the 910B it works on whole fractals, and whatever padding can reach is left as garbage.

cdef enum:
    LONG_MAD = 10  # fractals of C, from which the 910B keeps two in order with no barrier

cdef struct Product:
    const Operand* operands  # C, A and B
    int64_t m
    int64_t k
    int64_t n
    int64_t a_pitch  # fractals from one row of them to the next
    bint replaces
    bint is_a2
    Operand bias  # its region is NULL if there is none


cdef bint check_mad_types(Chip* chip, int fn, int result, int a, int b) noexcept nogil:
    cdef bint known
    if is_float(a):
        known = a == b and (result == DType.FLOAT32 or (result == a and not chip.machine.cubes))
    elif b == DType.UINT8:
        known = a == b and result == DType.UINT32
    else:
        known = b == DType.INT8 and result == DType.INT32
    return check_type(chip, fn, a) and (known or fail(
        chip, Fault.ILLEGAL, b"no mad takes %s and %s to %s", dtype_name(a), dtype_name(b), dtype_name(result)
    ))


cdef uint32_t read_factor(
    Chip* chip, const Product* product, int side, int64_t start, int rows, int depth, double* values
) noexcept nogil:
    """Read `rows` rows of a fractal into columns of 16. A double holds every value exactly.

    Returns a bit for each row whose padding is not zeros, which on the 910B may enter the sum.
    """
    cdef const Operand* matrix = product.operands + side
    cdef int row, index, width = byte_width(matrix.dtype), read = 32 // width if product.is_a2 else depth
    cdef uint32_t spoilt = 0
    cdef Value value
    start += matrix.offset
    if not reach(chip, matrix.region, start, (rows - 1) * 32 + read * width, False):
        return 0
    for row in range(rows):
        for index in range(read):
            value = read_value(matrix.region, matrix.dtype, start + row * 32 + index * width)
            values[index * 16 + row] = value.f if is_float(matrix.dtype) else <double>value.i
            spoilt |= (index >= depth and values[index * 16 + row] != 0) << row
    return spoilt


cdef void add_step(
    Chip* chip, const Product* product, const double* a, const double* b, int depth, Value* sums
) noexcept nogil:
    """To one row of C. A step along k is summed exactly, and rounded as it is added."""
    cdef double totals[16]
    cdef int index, column, dtype = product.operands[0].dtype
    memset(totals, 0, sizeof(totals))
    for index in range(depth):
        for column in range(16):
            totals[column] += a[index * 16] * b[index * 16 + column]
    for column in range(16):
        if is_float(dtype):
            sums[column].f = rounded(dtype, chip.precision, sums[column].f + totals[column])
        elif product.is_a2:
            sums[column].i = saturated(dtype, sums[column].i + totals[column])
        else:
            sums[column].i = wrapped(dtype, sums[column].i + <int64_t>totals[column])


cdef bint multiply_fractal(Chip* chip, const Product* product, int64_t row_block, int64_t column_block) noexcept nogil:
    cdef double a[512]
    cdef double b[512]
    cdef Value sums[256]
    cdef const Operand* c = product.operands
    cdef uint32_t spoilt_rows = 0, spoilt_columns = 0
    cdef int64_t step, start, k0 = 32 // byte_width(product.operands[1].dtype)
    cdef int row, column, depth, width = byte_width(c.dtype)
    cdef int rows = min(16, product.m - row_block * 16), columns = min(16, product.n - column_block * 16)
    cdef int64_t at = c.offset + (column_block * ((product.m + 15) // 16) + row_block) * 256 * width
    if not reach(chip, c.region, at, (256 if product.is_a2 else (rows - 1) * 16 + columns) * width, True):
        return False
    memset(b, 0, sizeof(b))
    memset(sums, 0, sizeof(sums))
    for row in range(rows):
        for column in range(columns):
            if product.bias.region:
                start = product.bias.offset + (column_block * 16 + column) * 4
                sums[row * 16 + column] = read_value(product.bias.region, c.dtype, start)
            elif not product.replaces:
                sums[row * 16 + column] = read_value(c.region, c.dtype, at + (row * 16 + column) * width)
    for step in range((product.k + k0 - 1) // k0):
        depth = min(k0, product.k - step * k0)
        start = step * 32 if product.is_a2 and product.m == 1 else (row_block * product.a_pitch + step) * 512
        spoilt_rows |= read_factor(chip, product, 1, start, rows, depth, a)
        start = (step * ((product.n + 15) // 16) + column_block) * 512
        spoilt_columns |= read_factor(chip, product, 2, start, columns, depth, b)
        if chip.fault:
            return False
        for row in range(rows):
            add_step(chip, product, a + row, b, depth, sums + row * 16)
    if product.is_a2 and (rows * columns < 256 or spoilt_rows or spoilt_columns):
        fill_garbage(c.region, at, at + 256 * width, &chip.garbage)
    for row in range(rows):
        for column in range(columns):
            if not (spoilt_rows >> row | spoilt_columns >> column) & 1:
                write_value(c.region, c.dtype, at + (row * 16 + column) * width, sums[row * 16 + column])
    return True


cdef void order_long_mads(Chip* chip, const Product* product) noexcept nogil:
    cdef bint is_long = (product.m // 16) * (product.n // 16) >= LONG_MAD
    if is_long and chip.registers.follows_long_mad and chip.checks_races:
        chip.order.complete[<int>Pipe.M][<int>Pipe.M] = chip.order.issued[<int>Pipe.M] - 1
    chip.registers.follows_long_mad = is_long


cdef bint run_mad(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Product product
    cdef int64_t row_block, column_block, k0 = 32 // byte_width(operands[1].dtype)
    product.operands, product.is_a2 = operands, chip.machine.cubes != 0
    product.bias.region = NULL
    product.m, product.k, product.n = operands[3].value.i, operands[4].value.i, operands[5].value.i
    product.a_pitch, product.replaces = (product.k + k0 - 1) // k0, call.fn == Fn.MAD and operands[6].value.i
    if not (
        check_mad_types(chip, call.fn, operands[0].dtype, operands[1].dtype, operands[2].dtype)
        and check_placed(chip, operands) and check_placed(chip, operands + 1) and check_placed(chip, operands + 2)
    ):
        return False
    if call.count > 7 and operands[7].value.i:
        if operands[1].dtype != DType.FLOAT32:
            return fail(chip, Fault.ILLEGAL, b"k_align is only for float32")
        product.a_pitch += product.a_pitch % 2
    if call.fn == Fn.MAD_BIAS and not (
        find_in_table(chip, operands + 6, Scope.BT, &product.bias)
        and reach(chip, product.bias.region, product.bias.offset, 4 * product.n, False)
    ):
        return False
    if product.is_a2:
        order_long_mads(chip, &product)
    if product.k:
        for column_block in range((product.n + 15) // 16):
            for row_block in range((product.m + 15) // 16):
                if not (multiply_fractal(chip, &product, row_block, column_block) and poll_signals(chip)):
                    return False
    return True
