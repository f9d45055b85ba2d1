# The cube path of every chip: fractal loads, img2col, and the copies between UB and L0C.

cdef struct Window:  # the state of an img2col walk, with x before y in each pair
    int64_t image[2]
    int64_t pad_before[2]
    int64_t pad_after[2]
    int64_t tap[2]
    int64_t origin[2]
    int64_t stride[2]
    int64_t taps[2]
    int64_t dilation[2]
    int64_t channel_block


cdef inline bint check_placed(Chip* chip, const Operand* pointer) noexcept nogil:
    cdef int scope = pointer.region.scope
    if scope == Scope.L0C:
        return check_aligned(chip, pointer, 256 * byte_width(pointer.dtype))
    return scope == Scope.GM or check_aligned(chip, pointer, 32 if scope == Scope.UB or scope == Scope.L1 else 512)


cdef bint find_in_table(Chip* chip, const Operand* given, int scope, Operand* pointer) noexcept nogil:
    """C knows the bias table and the scales' buffer only by byte offsets."""
    pointer[0] = given[0]
    if given.kind != OperandKind.ADDRESS:
        pointer.region, pointer.offset = chip.wholes[scope], min(max(given.value.i, <int64_t>-1), <int64_t>INT32_MAX)
    if not pointer.region:
        return fail(chip, Fault.ILLEGAL, b"no buffer has an address in %s", scope_name(scope))
    return check_aligned(chip, pointer, 64 if scope == Scope.BT else 128)


cdef void convert_run(
    Chip* chip, const Operand* to, int64_t at, const Operand* source, int64_t start, int64_t count
) noexcept nogil:
    cdef int64_t index
    cdef Value value
    if to.dtype == source.dtype:
        move_bytes(to.region, at, source.region, start, count * byte_width(to.dtype))
        return
    for index in range(count):
        value = read_value(source.region, source.dtype, start + index * byte_width(source.dtype))
        value = convert(source.dtype, to.dtype, Rounding.NEAREST, chip.cast_precision, value)
        write_value(to.region, to.dtype, at + index * byte_width(to.dtype), value)


cdef const char* conversion_mode(int source, int result) noexcept nogil:
    if source == result:
        return b"CRMODE_NONE"
    if source == DType.FLOAT32 and result == DType.FLOAT16:
        return b"CRMODE_F32toF16_NONE"
    if source == DType.FLOAT16 and result == DType.FLOAT32:
        return b"CRMODE_F16toF32_NONE"
    if source == DType.INT32 and result == DType.FLOAT16:
        return b"CRMODE_S32toF16_NONE"
    return NULL


cdef bint run_matrix_copy(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef const char* wanted = conversion_mode(operands[1].dtype, operands[0].dtype)
    cdef const char* mode = operands[7].name if call.count > 7 else <const char*>b"CRMODE_NONE"
    cdef int64_t starts[2]
    cdef int64_t burst, fractal, gap, length = operands[4].value.i
    cdef int side
    if not wanted or strcmp(mode, wanted):
        return fail(
            chip, Fault.ILLEGAL, b"%.40s does not turn %s into %s", mode, dtype_name(operands[1].dtype),
            dtype_name(operands[0].dtype),
        )
    if not (check_placed(chip, operands) and check_placed(chip, operands + 1)):
        return False
    for burst in range(operands[3].value.i):
        for side in range(2):
            fractal = 256 * byte_width(operands[side].dtype)
            gap = operands[6 - side].value.i * (fractal if operands[side].region.scope == Scope.L0C else 32)
            starts[side] = operands[side].offset + burst * (length * fractal + gap)
            if not reach(chip, operands[side].region, starts[side], length * fractal, side == 0):
                return False
        convert_run(chip, operands, starts[0], operands + 1, starts[1], length * 256)
    return True


cdef bint run_row_broadcast(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t row_bytes = 16 * byte_width(operands[0].dtype), run_bytes = 16 * byte_width(operands[1].dtype)
    cdef int64_t burst, run, row, at, start, runs = operands[3].value.i
    if not (check_placed(chip, operands) and check_placed(chip, operands + 1)):
        return False
    for burst in range(operands[2].value.i):
        for run in range(runs):
            start = operands[1].offset + (burst * runs + run) * run_bytes + burst * operands[4].value.i * 32
            at = operands[0].offset + (burst * (runs + operands[5].value.i) + run) * 16 * row_bytes
            if not (
                reach(chip, operands[1].region, start, run_bytes, False)
                and reach(chip, operands[0].region, at, 16 * row_bytes, True)
            ):
                return False
            for row in range(16):
                convert_run(chip, operands, at + row * row_bytes, operands + 1, start, 16)
    return True


cdef bint run_fractal_load(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """The call's `operation` says whether it has a gap in place of `sid`."""
    cdef Region* to = operands[0].region
    cdef Region* source = operands[1].region
    cdef int64_t repeat, at, start, step = 512 * (operands[5].value.i + 1 if call.operation else 1)
    cdef bint transposes = call.count > 6 and (
        strcmp(operands[6].name, b"true") == 0 if operands[6].kind == OperandKind.NAME else operands[6].value.i != 0
    )
    if transposes and (source.scope != Scope.L1 or byte_width(operands[1].dtype) != 2):
        return fail(chip, Fault.ILLEGAL, b"only a load of 16-bit data from L1 can transpose")
    if not (check_placed(chip, operands) and check_placed(chip, operands + 1)):
        return False
    for repeat in range(operands[3].value.i):
        at = operands[0].offset + repeat * step
        start = operands[1].offset + (operands[2].value.i + repeat * operands[4].value.i) * 512
        if transposes:
            transpose_fractal(chip, to, at, source, start)
        elif reach(chip, source, start, 512, False) and reach(chip, to, at, 512, True):
            move_bytes(to, at, source, start, 512)
    return not chip.fault


cdef bint decode_window(Chip* chip, Window* window, const Operand* operands) noexcept nogil:
    cdef uint64_t packed = chip.registers.feature_map
    cdef int axis
    for axis in range(2):
        window.image[axis] = packed >> (16 * axis) & 0xFFFF
        window.pad_before[axis] = packed >> (32 + 16 * axis) & 0xFF
        window.pad_after[axis] = packed >> (40 + 16 * axis) & 0xFF
        window.tap[axis], window.origin[axis] = operands[2 + axis].value.i, operands[4 + axis].value.i
        window.stride[axis], window.taps[axis] = operands[7 + axis].value.i, operands[9 + axis].value.i
        window.dilation[axis] = operands[11 + axis].value.i
        if not (
            check_field(chip, b"an image size given to set_fmatrix", window.image[axis], 1, 32767)
            and check_field(chip, b"a position in the filter", window.tap[axis], 0, window.taps[axis] - 1)
        ):
            return False
    window.channel_block = operands[6].value.i
    return True


cdef inline bint leaves_image(const Window* window, int axis) noexcept nogil:
    cdef int64_t last = window.origin[axis] + (window.taps[axis] - 1) * window.dilation[axis]
    return last >= window.image[axis] + window.pad_after[axis]


cdef bint gather_fractal(Chip* chip, Window* window, const Operand* operands, int64_t at) noexcept nogil:
    """Write one row for each of the next 16 windows, and move past them."""
    cdef Region* to = operands[0].region
    cdef int64_t x, y, start
    cdef int row, pair
    if not reach(chip, to, at, 512, True):
        return False
    for row in range(16):
        x = window.origin[0] + window.tap[0] * window.dilation[0]
        y = window.origin[1] + window.tap[1] * window.dilation[1]
        if 0 <= x < window.image[0] and 0 <= y < window.image[1]:
            start = operands[1].offset + ((window.channel_block * window.image[1] + y) * window.image[0] + x) * 32
            if not reach(chip, operands[1].region, start, 32, False):
                return False
            move_bytes(to, at + row * 32, operands[1].region, start, 32)
        else:
            for pair in range(16):
                write_value(to, DType.UINT16, at + row * 32 + pair * 2, integer(chip.registers.padding))
        window.origin[0] += window.stride[0]
        if leaves_image(window, 0):
            window.origin[0] = -window.pad_before[0]
            window.origin[1] += window.stride[1]
    return True


cdef bint run_img2col(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Window window
    cdef int64_t repeat, jump = operands[13].value.i, mode = operands[14].value.i
    if not (
        decode_window(chip, &window, operands)
        and check_placed(chip, operands) and check_placed(chip, operands + 1)
    ):
        return False
    for repeat in range(operands[15].value.i):
        if not gather_fractal(chip, &window, operands, operands[0].offset + repeat * (jump if mode else 1) * 512):
            return False
        if mode == 0:
            window.origin[0], window.origin[1] = operands[4].value.i, operands[5].value.i
            window.tap[0] = (window.tap[0] + 1) % window.taps[0]
            if window.tap[0] == 0:
                window.tap[1] = (window.tap[1] + 1) % window.taps[1]
                window.channel_block += window.tap[1] == 0
    return True
