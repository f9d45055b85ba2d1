# The vector unit: element-wise instructions and comparisons.

cdef struct VectorInstruction:  # a decoded instruction
    int fn
    int operation
    int count  # of vector operands
    int64_t repeats
    ActiveLanes active
    LaneFootprint operands[3]
    const Operand* scalar
    int64_t first  # the number of its first repeat
    bint rounds  # of vshr
    Operand bits  # of vsel in modes 1 and 2; otherwise with no region


cdef bint same_type(Chip* chip, int fn, int dtype, int wanted) noexcept nogil:
    return dtype == wanted or fail(
        chip, Fault.ILLEGAL, b"%s is given %s where it needs %s", fn_name(fn), dtype_name(dtype), dtype_name(wanted)
    )


cdef bint check_types(Chip* chip, int fn, const Operand* pointers, int count) noexcept nogil:
    cdef int index, source = pointers[1 if fn == Fn.VSEL else count - 1].dtype
    if not check_type(chip, fn, source):
        return False
    if is_conversion(fn):
        # A bool is a byte of either sign.
        return same_type(chip, fn, source, row_of(fn).source) and (
            (pointers[0].dtype == DType.BOOL and byte_width(row_of(fn).result) == 1)
            or same_type(chip, fn, pointers[0].dtype, row_of(fn).result)
        )
    if fn == Fn.VSEL:  # its second source may be bits
        return same_type(chip, fn, pointers[0].dtype, source)
    if fn == Fn.VAXPY and source == DType.FLOAT16 and pointers[0].dtype == DType.FLOAT32:
        return True
    for index in range(count - 1):
        if not same_type(chip, fn, pointers[index].dtype, source):
            return False
    return True


cdef bint decode(
    Chip* chip, VectorInstruction* work, const Operand* pointers, const Operand* strides, int columns, Stint stint
) noexcept nogil:
    """Locate `work.count` operands. Their block strides start at `strides`, their repeat strides `columns` later."""
    cdef int index, widest = max(byte_width(pointers[0].dtype), byte_width(pointers[work.count - 1].dtype))
    work.first, work.repeats = stint.first, stint.repeats
    if not find_active(chip, &work.active, widest, stint.leading):
        return False
    for index in range(work.count):
        if not locate(
            chip, &work.operands[index], pointers + index, &work.active, strides[index].value.i,
            strides[columns + index].value.i, stint, index == 0 and not is_comparison(work.operation),
        ):
            return False
    return True


cdef inline void read_operand(const VectorInstruction* work, int index, int64_t repeat, Value* values) noexcept nogil:
    cdef const LaneFootprint* operand = &work.operands[index]
    read_lanes(
        operand.region, operand.dtype, operand.start + repeat * operand.step, operand.offsets, work.active.count, values
    )


cdef int rounding_in_name(int fn) noexcept nogil:
    cdef const char* name = fn_name(fn)
    cdef char suffix = name[strlen(name) - 1]
    if suffix == c"f" or suffix == c"c":
        return Rounding.DOWN if suffix == c"f" else Rounding.UP
    if suffix == c"z" or suffix == c"o":
        return Rounding.TO_ZERO if suffix == c"z" else Rounding.TO_ODD
    return Rounding.AWAY if suffix == c"a" else Rounding.NEAREST


cdef inline void fill(Value* values, int count, Value value) noexcept nogil:
    cdef int lane
    for lane in range(count):
        values[lane] = value


cdef inline int64_t shifted(const VectorInstruction* work, int dtype, int64_t value) noexcept nogil:
    cdef int64_t distance = work.scalar.value.i
    if work.operation == Operation.SHIFT_UP:
        return wrapped(dtype, <uint64_t>value << distance)
    if work.rounds and distance > 0 and is_signed(dtype):
        return (value >> distance) + (value >> (distance - 1) & 1)
    return value >> distance


cdef void compute_repeat(Chip* chip, const VectorInstruction* work, int64_t repeat) noexcept nogil:
    cdef Value values[REPEAT_LANES]
    cdef Value others[REPEAT_LANES]
    cdef const LaneFootprint* result = &work.operands[0]
    cdef int lane, fn = work.fn, count = work.active.count, dtype = result.dtype, precision = chip.precision
    cdef int source = work.operands[work.count - 1].dtype, operation = work.operation
    cdef bint scales_result = fn == Fn.VMADD or fn == Fn.VMADDRELU
    if work.scalar:
        fill(others, count, convert(
            work.scalar.dtype, source, plain_rounding(work.scalar.dtype, source), chip.cast_precision, work.scalar.value
        ))
    if fn == Fn.VECTOR_DUP:
        write_lanes(result.region, dtype, result.start + repeat * result.step, result.offsets, count, others)
        return
    read_operand(work, 1, repeat, values)
    if fn == Fn.VCONV_DEQ:
        for lane in range(count):
            values[lane].f = <double>values[lane].i * chip.registers.scale
        convert_all(DType.FLOAT64, dtype, Rounding.NEAREST, chip.cast_precision, values, count)
    elif operation == Op.CAST and source == dtype:
        for lane in range(count):
            values[lane].f = whole(rounding_in_name(fn), values[lane].f) + 0.0
    elif operation == Op.CAST and is_integer(source) and is_integer(dtype):
        for lane in range(count):
            values[lane].i = min(max(values[lane].i, lowest_integer(dtype)), highest_integer(dtype))
    elif operation == Operation.SHIFT_UP or operation == Operation.SHIFT_DOWN:
        for lane in range(count):
            values[lane].i = shifted(work, dtype, values[lane].i)
    elif fn == Fn.VLRELU:
        for lane in range(count):
            if values[lane].f < 0:
                values[lane] = combine(Op.MUL, dtype, precision, values[lane], others[lane])
    elif operation == Op.CAST:
        convert_all(source, row_of(fn).result, rounding_in_name(fn), chip.cast_precision, values, count)
    elif work.count == 2 and not work.scalar and fn != Fn.VRELU:
        for lane in range(count):
            values[lane] = transform(operation, dtype, precision, values[lane])
    elif fn != Fn.VRELU:
        if not work.scalar:
            read_operand(work, 0 if scales_result else 2, repeat, others)
        combine_all(operation, dtype, precision, values, others, count)
    if scales_result or fn == Fn.VMLA or fn == Fn.VAXPY:
        read_operand(work, 2 if scales_result else 0, repeat, others)
        combine_all(Op.ADD, dtype, precision, values, others, count)
    if fn in (Fn.VRELU, Fn.VMADDRELU, Fn.VADDRELU, Fn.VSUBRELU):
        fill(others, count, integer(0))
        combine_all(Op.MAX, dtype, precision, values, others, count)
    write_lanes(result.region, dtype, result.start + repeat * result.step, result.offsets, count, values)


cdef bint only_moves(const VectorInstruction* work) noexcept nogil:
    """Whether each lane is a copy of some bits, which must then arrive unchanged and with their unrounded value."""
    cdef const LaneFootprint* a = &work.operands[1]
    cdef const LaneFootprint* b = &work.operands[2]
    cdef int last = work.active.count - 1
    if work.fn == Fn.VECTOR_DUP:
        return work.scalar.region != NULL and work.scalar.dtype == work.operands[0].dtype
    if work.fn == Fn.VOR or work.fn == Fn.VAND:
        return a.region == b.region and a.start == b.start and a.offsets[last] == b.offsets[last] and (
            a.step == b.step or work.repeats == 1
        )
    return work.fn == Fn.VSEL or work.fn == Fn.VCOPY


cdef inline bint is_selected(Chip* chip, const VectorInstruction* work, int64_t repeat, int lane) noexcept nogil:
    if not work.bits.region:
        return chip.registers.compared[lane >> 6] >> (lane & 63) & 1
    cdef int64_t bit = (work.first + repeat) * lanes_of(byte_width(work.operands[0].dtype)) + lane
    return work.bits.region.bytes[work.bits.offset + bit // 8] >> (bit % 8) & 1


cdef void move_repeat(Chip* chip, const VectorInstruction* work, int64_t repeat) noexcept nogil:
    cdef const LaneFootprint* result = &work.operands[0]
    cdef const LaneFootprint* source
    cdef int index, width = byte_width(result.dtype)
    cdef int64_t at
    for index in range(work.active.count):
        at = result.start + repeat * result.step + result.offsets[index]
        source = &work.operands[1]
        if work.scalar:
            move_element(result.region, at, work.scalar.region, work.scalar.offset, width)
            continue
        if work.fn == Fn.VSEL and not is_selected(chip, work, repeat, work.active.lanes[index]):
            if work.count == 2:
                write_value(
                    result.region, DType.UINT16 if width == 2 else DType.UINT32, at, integer(chip.registers.compared[0])
                )
                continue
            source = &work.operands[2]
        move_element(
            result.region, at, source.region, source.start + repeat * source.step + source.offsets[index], width
        )


cdef bint find_selecting_bits(
    Chip* chip, VectorInstruction* work, const Operand* operands, int64_t mode
) noexcept nogil:
    """In mode 1 the bits are the second source, and in mode 2 the compare mask holds their address."""
    if mode and not chip.machine.has_modes:
        return fail(chip, Fault.ILLEGAL, b"%.60s has only mode 0 of vsel", chip.machine.name)
    if mode == 1:
        work.bits, work.count = operands[2], 2
    elif byte_width(operands[2].dtype) != byte_width(operands[0].dtype):
        return same_type(chip, Fn.VSEL, operands[2].dtype, operands[0].dtype)
    elif mode == 2 and not find_in_ub(chip, chip.registers.compared[0] & 0xFFFFFFFFULL, &work.bits):
        return False
    return touch_compared(chip, False) and (not mode or check_aligned(chip, &work.bits, 32))


cdef inline bint check_operands_apart(Chip* chip, const VectorInstruction* work) noexcept nogil:
    cdef bint accumulates = work.fn in (Fn.VADD, Fn.VSUB, Fn.VMUL, Fn.VMAX, Fn.VMIN)
    return check_overlap(chip, work.operands, work.count, work.repeats, accumulates)


cdef bint run_stint(Chip* chip, VectorInstruction* work) noexcept nogil:
    cdef bint moves = only_moves(work)
    cdef int64_t repeat, lanes = lanes_of(byte_width(work.operands[0].dtype))
    cdef int index, last_lane = work.active.lanes[work.active.count - 1]
    if not check_operands_apart(chip, work):
        return False
    if work.bits.region and not reach(
        chip, work.bits.region, work.bits.offset + work.first * lanes // 8,
        ((work.repeats - 1) * lanes + last_lane) // 8 + 1, False,
    ):
        return False
    for repeat in range(work.repeats):
        for index in range(work.count - 1, -1, -1):
            if chip.checks_races and not touch_repeat(chip, &work.operands[index], repeat, index == 0):
                return False
        if moves:
            move_repeat(chip, work, repeat)
        else:
            compute_repeat(chip, work, repeat)
    return True


cdef bint run_elementwise(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef VectorInstruction work
    cdef Operand paired[3]
    cdef Stint stints[2]
    cdef int index, widest, fn = call.fn
    cdef const Operand* fields = operands + row_of(fn).repeat
    work.fn, work.operation, work.count = fn, call.operation, 1
    work.rounds = fn == Fn.VSHR and operands[8].value.i
    work.bits.region = NULL
    while operands[work.count].kind == OperandKind.ADDRESS:
        work.count += 1
    work.scalar = operands + work.count if fields > operands + work.count else NULL
    cdef int columns = max(work.count, 2)
    if fn == Fn.VAND or fn == Fn.VOR or fn == Fn.VNOT:  # these take 8-bit data in pairs
        for index in range(work.count):
            paired[index] = operands[index]
            paired[index].dtype = DType.UINT16 if byte_width(operands[index].dtype) == 1 else operands[index].dtype
        operands = paired
    if not check_types(chip, fn, operands, work.count):
        return False
    if fn == Fn.VSEL and not find_selecting_bits(chip, &work, operands, operands[10].value.i if call.count > 10 else 0):
        return False
    widest = max(byte_width(operands[0].dtype), byte_width(operands[work.count - 1].dtype))
    if (fn == Fn.VSHL or fn == Fn.VSHR) and not check_field(chip, b"distance", work.scalar.value.i, 0, 8 * widest):
        return False
    cdef int found = find_stints(chip, fields[0].value.i, widest, stints)
    if found == 2 and not (  # the last repeat, against those before it
        decode(chip, &work, operands, fields + 1, columns, Stint(0, stints[1].first + 1, stints[1].leading))
        and check_operands_apart(chip, &work)
    ):
        return False
    for index in range(found):
        if not (decode(chip, &work, operands, fields + 1, columns, stints[index]) and run_stint(chip, &work)):
            break
    return not chip.fault


cdef bint write_bits(Chip* chip, const Operand* pointer, int64_t repeat, int size, uint64_t* bits) noexcept nogil:
    cdef int64_t start = pointer.offset + repeat * size
    cdef int word
    if not (check_aligned(chip, pointer, 32) and check_inside(chip, pointer.region, start, start + size, True)):
        return False
    for word in range(size // 8):
        write_value(pointer.region, DType.UINT64, start + 8 * word, integer(bits[word]))
    return touch(chip, pointer.region, start, size, True)


cdef bint run_comparison(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef Value values[REPEAT_LANES]
    cdef Value others[REPEAT_LANES]
    cdef uint64_t packed[2]
    cdef bint to_memory = row_of(call.fn).repeat == 3
    cdef uint64_t* bits = &packed[0] if to_memory else &chip.registers.compared[0]
    cdef const Operand* sources = operands + to_memory
    cdef int index, lane, comparison = call.operation
    cdef int64_t repeat
    cdef VectorInstruction work
    cdef Stint stint = Stint(0, sources[2].value.i, REPEAT_LANES if to_memory else 0)
    cdef int dtype = sources[0].dtype
    work.fn, work.operation, work.count = call.fn, comparison, 1 + (sources[1].kind == OperandKind.ADDRESS)
    work.repeats = packed[0] = packed[1] = 0
    if not check_types(chip, call.fn, sources, work.count) or (to_memory and not check_bit_mask(chip, call.fn)):
        return False
    if chip.registers.counts:  # the compare mask holds one repeat
        if not (check_count(chip) and check_field(
            chip, b"the count", chip.registers.mask[0], 0, lanes_of(byte_width(dtype))
        )):
            return False
        stint = Stint(0, chip.registers.mask[0] > 0, chip.registers.mask[0])
    if stint.repeats and not decode(chip, &work, sources, sources + 4, work.count + 1, stint):
        return not chip.fault
    cdef bint nan_differs = comparison == Op.NE and is_float(sources[0].dtype)
    for repeat in range(work.repeats):
        if not (
            touch_repeat(chip, &work.operands[0], repeat, False)
            and touch_repeat(chip, &work.operands[work.count - 1], repeat, False)
        ):
            return False
        read_operand(&work, 0, repeat, values)
        if work.count == 2:
            read_operand(&work, 1, repeat, others)
        else:
            fill(others, work.active.count, convert(
                sources[1].dtype, dtype, plain_rounding(sources[1].dtype, dtype), chip.cast_precision, sources[1].value
            ))
        for index in range(work.active.count):
            if nan_differs and (isnan(values[index].f) or isnan(others[index].f)):  # the chip gives 0, as for `eq`
                values[index] = others[index] = real(0)
        combine_all(comparison, sources[0].dtype, chip.precision, values, others, work.active.count)
        for index in range(work.active.count):
            lane = work.active.lanes[index]
            bits[lane >> 6] = bits[lane >> 6] & ~(1ULL << (lane & 63)) | <uint64_t>values[index].i << (lane & 63)
        if not (
            write_bits(chip, operands, repeat, work.active.count // 8, bits) if to_memory
            else touch_compared(chip, True)
        ):
            return False
    return True
