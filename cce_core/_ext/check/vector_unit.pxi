# The vector unit: element-wise instructions, comparisons and reductions.

cdef struct VectorInstruction:  # a decoded instruction
    int fn
    int operation
    int count  # of vector operands
    int64_t repeats
    ActiveLanes active
    LaneFootprint operands[3]
    const Operand* scalar


cdef bint same_type(Chip* chip, int fn, int dtype, int wanted) noexcept nogil:
    return dtype == wanted or fail(
        chip, Fault.ILLEGAL, b"%s is given %s where it needs %s", fn_name(fn), dtype_name(dtype), dtype_name(wanted)
    )


cdef bint check_types(Chip* chip, int fn, const Operand* pointers, int count) noexcept nogil:
    cdef int index, source = pointers[count - 1].dtype
    if not check_type(chip, fn, source):
        return False
    if is_conversion(fn):
        # A bool is a byte of either sign.
        return same_type(chip, fn, source, row_of(fn).source) and (
            (pointers[0].dtype == DType.BOOL and byte_width(row_of(fn).result) == 1)
            or same_type(chip, fn, pointers[0].dtype, row_of(fn).result)
        )
    if fn == Fn.VAXPY and source == DType.FLOAT16 and pointers[0].dtype == DType.FLOAT32:
        return True
    for index in range(count - 1):
        if not same_type(chip, fn, pointers[index].dtype, source):
            return False
    return True


cdef bint decode(
    Chip* chip, VectorInstruction* work, const Operand* pointers, const Operand* strides, int columns, bint masked
) noexcept nogil:
    """Locate `work.count` operands. Their block strides start at `strides`, their repeat strides `columns` later."""
    cdef int index, widest = max(byte_width(pointers[0].dtype), byte_width(pointers[work.count - 1].dtype))
    cdef bint compares = is_comparison(work.operation)
    if not check_types(chip, work.fn, pointers, work.count):
        return False
    if not work.repeats:
        return True
    if not find_active(chip, &work.active, widest, masked):
        return False
    for index in range(work.count):
        if not locate(
            chip, &work.operands[index], pointers + index, &work.active, strides[index].value.i,
            strides[columns + index].value.i, work.repeats, index == 0 and not compares,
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
    if fn == Fn.VRELU or fn == Fn.VMADDRELU:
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
    return work.fn == Fn.VSEL


cdef void move_repeat(Chip* chip, const VectorInstruction* work, int64_t repeat) noexcept nogil:
    cdef const LaneFootprint* result = &work.operands[0]
    cdef const LaneFootprint* source = &work.operands[1]
    cdef int index, lane, width = byte_width(result.dtype)
    cdef int64_t at
    for index in range(work.active.count):
        at = result.start + repeat * result.step + result.offsets[index]
        if work.scalar:
            move_element(result.region, at, work.scalar.region, work.scalar.offset, width)
            continue
        if work.fn == Fn.VSEL:
            lane = work.active.lanes[index]
            source = &work.operands[2 - (chip.registers.compared[lane >> 6] >> (lane & 63) & 1)]
        move_element(
            result.region, at, source.region, source.start + repeat * source.step + source.offsets[index], width
        )


cdef bint run_elementwise(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef VectorInstruction work
    cdef Operand paired[3]
    cdef int64_t repeat
    cdef int index, fn = call.fn
    cdef bint accumulates = fn in (Fn.VADD, Fn.VSUB, Fn.VMUL, Fn.VMAX, Fn.VMIN)
    work.fn, work.operation, work.count = fn, call.operation, 1
    while operands[work.count].kind == OperandKind.ADDRESS:
        work.count += 1
    work.scalar = operands + work.count if row_of(fn).scalar == work.count else NULL
    cdef const Operand* fields = operands + work.count + (work.scalar != NULL)
    work.repeats = fields[0].value.i
    if fn == Fn.VAND or fn == Fn.VOR or fn == Fn.VNOT:  # these take 8-bit data in pairs
        for index in range(work.count):
            paired[index] = operands[index]
            paired[index].dtype = DType.UINT16 if byte_width(operands[index].dtype) == 1 else operands[index].dtype
        operands = paired
    if not decode(chip, &work, operands, fields + 1, max(work.count, 2), True):
        return False
    if work.repeats == 0:
        return True
    if not check_overlap(chip, work.operands, work.count, work.repeats, accumulates):
        return False
    if fn == Fn.VSEL and not touch_compared(chip, False):
        return False
    cdef bint moves = only_moves(&work)
    for repeat in range(work.repeats):
        for index in range(work.count - 1, -1, -1):
            if chip.checks_races and not touch_repeat(chip, &work.operands[index], repeat, index == 0):
                return False
        if moves:
            move_repeat(chip, &work, repeat)
        else:
            compute_repeat(chip, &work, repeat)
    return True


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
    cdef bint to_memory = operands[2].kind == OperandKind.ADDRESS
    cdef uint64_t* bits = &packed[0] if to_memory else &chip.registers.compared[0]
    cdef const Operand* sources = operands + to_memory
    cdef int index, lane, comparison = call.operation
    cdef int64_t repeat
    cdef VectorInstruction work
    work.fn, work.operation, work.count, work.repeats = call.fn, comparison, 2, sources[2].value.i
    packed[0] = packed[1] = 0
    if not decode(chip, &work, sources, sources + 4, 3, not to_memory):
        return False
    cdef bint nan_differs = comparison == Op.NE and is_float(sources[0].dtype)
    for repeat in range(work.repeats):
        if not (
            touch_repeat(chip, &work.operands[0], repeat, False)
            and touch_repeat(chip, &work.operands[1], repeat, False)
        ):
            return False
        read_operand(&work, 0, repeat, values)
        read_operand(&work, 1, repeat, others)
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


cdef inline bint spans_repeat(int fn) noexcept nogil:
    return fn == Fn.VCADD or fn == Fn.VCMAX or fn == Fn.VCMIN


cdef void reduce_repeat(
    Chip* chip, const VectorInstruction* work, int64_t repeat, const Operand* result, int64_t at
) noexcept nogil:
    cdef Value values[REPEAT_LANES]
    cdef Value tree[REPEAT_LANES]
    cdef int fn = work.fn, dtype = result.dtype, width = byte_width(dtype), lanes = min(256 // width, <int>REPEAT_LANES)
    cdef int group = lanes if spans_repeat(fn) else 2 if fn == Fn.VCPADD else lanes // 8
    cdef bint greatest = work.operation == Op.MAX, sums = work.operation == Op.ADD
    cdef double held
    cdef int index = 0, first, best, size, lane, start
    read_operand(work, 0, repeat, values)
    for start in range(lanes // group):
        first = best = index
        while index < work.active.count and work.active.lanes[index] < (start + 1) * group:
            best = index if beats(greatest, values[index].f, values[best].f) else best
            index += 1
        if first == index:
            # Some chips leave such a result alone and others write the identity: it is known only if both agree.
            held = read_value(result.region, dtype, at).f
            if not (held == 0 if sums else held <= -65504 if greatest else held >= 65504):
                fill_garbage(result.region, at, at + width, &chip.garbage)
        elif sums:
            fill(tree, group, real(0))
            for lane in range(first, index):
                tree[work.active.lanes[lane] - start * group] = values[lane]
            size = group
            while size > 1:
                size //= 2
                for lane in range(size):
                    tree[lane] = combine(Op.ADD, dtype, chip.precision, tree[2 * lane], tree[2 * lane + 1])
            write_value(result.region, dtype, at, tree[0])
        else:
            write_value(result.region, dtype, at, values[best])
            if spans_repeat(fn):
                write_value(
                    result.region, DType.UINT16 if width == 2 else DType.UINT32, at + width,
                    integer(work.active.lanes[best]),
                )
        at += width


cdef bint reads_results(
    const VectorInstruction* work, int64_t repeat, const Operand* result, int64_t step, int size
) noexcept nogil:
    """Whether this repeat reads what an earlier one wrote: `size` bytes every `step` from `result`."""
    cdef const LaneFootprint* source = &work.operands[0]
    cdef int64_t at, start = distance(source.region, source.start + repeat * source.step, result.region, result.offset)
    cdef int index
    for index in range(work.active.count):
        at = start + source.offsets[index]
        if 0 <= at < repeat * step and at % step < size:
            return True
    return False


cdef bint run_reduction(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int fn = call.fn, width = byte_width(operands[1].dtype)
    cdef int size = 128 if fn == Fn.VCPADD else width * (1 if fn == Fn.VCADD else 2 if spans_repeat(fn) else 8)
    cdef int64_t repeat, at, step = operands[3].value.i
    cdef VectorInstruction work
    work.fn, work.operation, work.count, work.repeats = fn, call.operation, 1, operands[2].value.i
    if not check_types(chip, fn, operands, 2):
        return False
    if work.repeats > 1 and step == 0:
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: two repeats write one address")
    step *= size
    if work.repeats and not (
        find_active(chip, &work.active, width, True)
        and locate(
            chip, work.operands, operands + 1, &work.active, operands[4].value.i, operands[5].value.i, work.repeats,
            False,
        )
        and check_aligned(chip, operands, min(size, 32))
        and check_inside(
            chip, operands[0].region, operands[0].offset, operands[0].offset + (work.repeats - 1) * step + size, True
        )
    ):
        return False
    for repeat in range(work.repeats):
        at = operands[0].offset + repeat * step
        if reads_results(&work, repeat, operands, step, size):
            return fail(chip, Fault.ILLEGAL, b"illegal overlap: a repeat reads what an earlier repeat wrote")
        if not (touch_repeat(chip, work.operands, repeat, False) and touch(chip, operands[0].region, at, size, True)):
            return False
        reduce_repeat(chip, &work, repeat, operands, at)
    return True
