# The vector instructions that reduce across lanes.

cdef enum Order:  # of what vcmax and vcmin write
    VALUE_INDEX
    INDEX_VALUE
    ONLY_VALUE
    ONLY_INDEX

cdef const char* ORDER_NAMES[4]
ORDER_NAMES[:] = [b"VALUE_INDEX", b"INDEX_VALUE", b"ONLY_VALUE", b"ONLY_INDEX"]


cdef inline bint spans_repeat(int fn) noexcept nogil:
    return fn == Fn.VCADD or fn == Fn.VCMAX or fn == Fn.VCMIN


cdef void reduce_repeat(
    Chip* chip, const VectorInstruction* work, int64_t repeat, const Operand* result, int64_t at, int order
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
            if order != Order.ONLY_INDEX:
                write_value(result.region, dtype, at + width * (order == Order.INDEX_VALUE), values[best])
            if order != Order.ONLY_VALUE:
                write_value(
                    result.region, DType.UINT16 if width == 2 and order != Order.ONLY_INDEX else DType.UINT32,
                    at + width * (order == Order.VALUE_INDEX), integer(work.active.lanes[best]),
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
        if 0 <= at < (work.first + repeat) * step and at % step < size:
            return True
    return False


cdef int order_named(Chip* chip, const char* name) noexcept nogil:
    cdef int order
    name += 9 * (strncmp(name, b"Order_t::", 9) == 0)
    for order in range(4):
        if chip.machine.has_modes and strcmp(name, ORDER_NAMES[order]) == 0:
            return order
    return fail(chip, Fault.ILLEGAL, b"%.60s has no order %.40s", chip.machine.name, name)


cdef bint run_reduction(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int index, fn = call.fn, width = byte_width(operands[1].dtype), order = Order.ONLY_VALUE
    cdef int size = 128 if fn == Fn.VCPADD else width if spans_repeat(fn) else 8 * width
    cdef int64_t repeat, at, step = operands[3].value.i
    cdef VectorInstruction work
    cdef Stint stints[2]
    if fn == Fn.VCMAX or fn == Fn.VCMIN:
        order = order_named(chip, operands[6].name) if call.count > 6 else <int>Order.VALUE_INDEX
        size = width if order == Order.ONLY_VALUE else 4 if order == Order.ONLY_INDEX else 2 * width
    work.fn, work.operation, work.count = fn, call.operation, 1
    if chip.fault or not check_types(chip, fn, operands, 2):
        return False
    step *= size
    for index in range(find_stints(chip, operands[2].value.i, width, stints)):
        if stints[index].first + stints[index].repeats > 1 and step == 0:
            return fail(chip, Fault.ILLEGAL, b"illegal overlap: two repeats write one address")
        work.first, work.repeats = stints[index].first, stints[index].repeats
        at = operands[0].offset + work.first * step
        if not (
            find_active(chip, &work.active, width, stints[index].leading)
            and locate(
                chip, work.operands, operands + 1, &work.active, operands[4].value.i, operands[5].value.i,
                stints[index], False,
            )
            and check_aligned(chip, operands, min(size, 32))
            and check_inside(chip, operands[0].region, at, at + (work.repeats - 1) * step + size, True)
        ):
            break
        for repeat in range(work.repeats):
            if reads_results(&work, repeat, operands, step, size):
                return fail(chip, Fault.ILLEGAL, b"illegal overlap: a repeat reads what an earlier repeat wrote")
            if not (
                touch_repeat(chip, work.operands, repeat, False) and touch(chip, operands[0].region, at, size, True)
            ):
                return False
            reduce_repeat(chip, &work, repeat, operands, at, order)
            at += step
    return not chip.fault
