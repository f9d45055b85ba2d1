# The 910B's way out of L0C, with its casts, scales and relu.

cdef enum Scaling:
    UNSCALED
    ONE_SCALE
    COLUMN_SCALES

cdef struct Fixpipe:
    const Operand* to
    const Operand* source
    int64_t n
    int64_t m
    int64_t dst_stride
    int64_t src_stride
    int scaling
    bint relu
    int column_width  # of the result's fractals, or 0 if it is in rows
    int64_t matrices
    int64_t src_matrix_stride  # bytes, like the next
    int64_t dst_matrix_stride


cdef bint set_matrices(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.matrices = operands[0].value.i
    return True


cdef bint set_scale_word(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.scale_word, chip.registers.has_scale_word = operands[0].value.i, True
    return True


cdef bint set_scales(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Operand scales
    if not find_in_table(chip, operands, Scope.FB, &scales):
        return False
    chip.registers.scales, chip.registers.scales_offset = scales.region, scales.offset
    return True


cdef const char* quant_mode(int source, int result) noexcept nogil:
    if source == result:
        return b"NoQuant"
    if result == DType.INT8 or result == DType.UINT8:
        return <const char*>b"QF322B8_PRE" if source == DType.FLOAT32 else <const char*>b"REQ8"
    if result == DType.FLOAT16:
        return <const char*>b"F322F16" if source == DType.FLOAT32 else <const char*>b"DEQF16"
    if result == DType.BFLOAT16 and source == DType.FLOAT32:
        return b"F322BF16"
    return NULL


cdef bint decode_scaling(Chip* chip, Fixpipe* job, const char* mode) noexcept nogil:
    cdef const char* wanted = quant_mode(job.source.dtype, job.to.dtype)
    cdef Registers* registers = &chip.registers
    job.scaling = Scaling.UNSCALED
    if byte_width(job.to.dtype) == 1 or (job.to.dtype == DType.FLOAT16 and job.source.dtype == DType.INT32):
        job.scaling = Scaling.COLUMN_SCALES if mode[0] == c"V" else Scaling.ONE_SCALE
    if not wanted or strcmp(mode + (job.scaling == Scaling.COLUMN_SCALES), wanted):
        return fail(
            chip, Fault.ILLEGAL, b"%.40s does not turn %s into %s", mode, dtype_name(job.source.dtype),
            dtype_name(job.to.dtype),
        )
    if job.scaling == Scaling.ONE_SCALE and not registers.has_scale_word:
        return fail(chip, Fault.ILLEGAL, b"%s needs set_quant_pre first", mode)
    if job.scaling != Scaling.COLUMN_SCALES:
        return True
    if not registers.scales:
        return fail(chip, Fault.ILLEGAL, b"%s needs set_fpc first", mode)
    return check_field(chip, b"n, with a scale for each column,", job.n, 1, 256) and reach(
        chip, registers.scales, registers.scales_offset, 8 * job.n, False
    )


cdef bint decode_rows(Chip* chip, Fixpipe* job) noexcept nogil:
    cdef uint64_t packed = chip.registers.matrices
    cdef int64_t step = packed >> 32 & 0xFFFF, row_span = job.n, matrix_span = (job.m - 1) * job.dst_stride + job.n
    job.matrices, job.src_matrix_stride = packed & 0xFFFF, 1024 * (packed >> 16 & 0xFFFF)
    job.dst_matrix_stride = step * byte_width(job.to.dtype)
    if not job.matrices:
        return fail(chip, Fault.ILLEGAL, b"nz2nd needs set_nd_para first, with at least one matrix")
    if job.matrices > 1 and step < matrix_span:  # then they must lie side by side
        row_span += (job.matrices - 1) * step
    if (job.m > 1 and job.dst_stride < row_span) or (job.matrices > 1 and step < job.n):
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the rows of the result meet")
    if job.matrices > 1:
        check_field(chip, b"the source stride given to set_nd_para", job.src_matrix_stride // 1024, 0, 512)
    return not chip.fault and check_field(chip, b"m, with nz2nd,", job.m, 1, 8192)


cdef bint decode_columns(Chip* chip, Fixpipe* job, bint splits) noexcept nogil:
    cdef int width = byte_width(job.to.dtype), unit = 8 if splits else 16
    job.column_width = 32 if width == 1 else unit
    if job.n % unit:
        return fail(chip, Fault.ILLEGAL, b"n is %ld: without nz2nd it must be a multiple of %d", job.n, unit)
    if job.to.region.scope == Scope.L1 and width == 4:
        return fail(chip, Fault.ILLEGAL, b"Fixpipe writes no 32-bit result to L1")
    if job.n > job.column_width and 32 * job.dst_stride < job.m * job.column_width * width:
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the columns of the result meet")
    return check_aligned(chip, job.to, 32)


cdef Value scaled(Chip* chip, const Fixpipe* job, int64_t column, Value value) noexcept nogil:
    cdef uint64_t word = chip.registers.scale_word
    cdef int result = job.to.dtype
    cdef float scale = 0
    if job.scaling == Scaling.COLUMN_SCALES:
        memcpy(&word, chip.registers.scales.bytes + chip.registers.scales_offset + 8 * column, 8)
    if word >> 36 & 1:
        fail(chip, Fault.ILLEGAL, b"bit 36 of a scale word asks for a shift, which is not simulated")
    cdef uint32_t bits = word & 0xFFFFE000U
    memcpy(&scale, &bits, 4)
    value = convert(job.source.dtype, DType.FLOAT32, Rounding.NEAREST, chip.cast_precision, value)
    value.f = rounded(DType.FLOAT32, chip.precision, value.f * scale)
    if result == DType.FLOAT16:
        return convert(DType.FLOAT32, result, Rounding.NEAREST, chip.cast_precision, value)
    if (word >> 46 & 1) != (result == DType.INT8):
        fail(chip, Fault.ILLEGAL, b"bit 46 of a scale word, the result's sign, does not suit %s", dtype_name(result))
    cdef int64_t nearest = min(max(saturated(DType.INT16, nearbyint(value.f)), <int64_t>-256), <int64_t>255)
    return integer(saturated(result, nearest + (<int64_t>(word << 18) >> 55)))


cdef bint fix_run(Chip* chip, const Fixpipe* job, int64_t at, int64_t start, int64_t column, int count) noexcept nogil:
    """Up to 16 elements of one row."""
    cdef Tile storage
    cdef Region* staged = open_tile(&storage)
    cdef int index, source = job.source.dtype, width = byte_width(job.to.dtype)
    cdef Value value
    if not (
        reach(chip, job.source.region, start, 4 * count, False) and reach(chip, job.to.region, at, width * count, True)
    ):
        return False
    for index in range(count):
        value = read_value(job.source.region, source, start + 4 * index)
        if job.relu:
            value = combine(Op.MAX, source, chip.precision, value, integer(0))
        if job.scaling:
            value = scaled(chip, job, column + index, value)
        else:
            value = convert(source, job.to.dtype, Rounding.NEAREST, chip.cast_precision, value)
        write_value(staged, job.to.dtype, width * index, value)
    if job.to.region.scope == Scope.GM:
        return not chip.fault and store_burst(chip, job.to, at, staged, 0, width * count)
    move_bytes(job.to.region, at, staged, 0, width * count)
    return not chip.fault


cdef bint fix_matrix(Chip* chip, const Fixpipe* job, int64_t matrix) noexcept nogil:
    cdef int64_t row, at, start, column = 0, width = byte_width(job.to.dtype), span = job.column_width
    cdef int run = 8 if span == 8 else 16
    while column < job.n:
        for row in range(job.m):
            start = matrix * job.src_matrix_stride + 64 * (column // 16 * job.src_stride + row) + column % 16 * 4
            if span:
                at = 32 * (column // span) * job.dst_stride + width * (span * row + column % span)
            else:
                at = matrix * job.dst_matrix_stride + width * (row * job.dst_stride + column)
            if not fix_run(chip, job, job.to.offset + at, job.source.offset + start, column, min(run, job.n - column)):
                return False
        column += run
    return poll_signals(chip)


cdef bint run_fixpipe(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Fixpipe job = Fixpipe(
        operands, operands + 1, operands[3].value.i, operands[4].value.i, operands[5].value.i, operands[6].value.i,
        Scaling.UNSCALED, operands[9].value.i, 0, 1, 0, 0,
    )
    cdef bint splits = operands[10].value.i, in_rows = operands[11].value.i
    cdef int64_t matrix
    if splits and (in_rows or operands[0].dtype != DType.FLOAT32):
        return fail(chip, Fault.ILLEGAL, b"split is only for a float32 result without nz2nd")
    if not (
        check_type(chip, call.fn, operands[1].dtype) and check_aligned(chip, operands + 1, 64)
        and decode_scaling(chip, &job, operands[8].name)
        and (decode_rows(chip, &job) if in_rows else decode_columns(chip, &job, splits))
    ):
        return False
    for matrix in range(job.matrices):
        if not fix_matrix(chip, &job, matrix):
            return False
    return True
