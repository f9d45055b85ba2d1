# The 910B's vector instructions that move elements between lanes.


cdef bint check_words(Chip* chip, int fn, const Operand* pointers) noexcept nogil:
    """Of a destination and a second pointer."""
    return (
        check_type(chip, fn, pointers[0].dtype) and check_aligned(chip, pointers, 32)
        and check_aligned(chip, pointers + 1, 32)
    )


cdef bint move_checked(
    Chip* chip, const Operand* to, int64_t at, const Operand* source, int64_t start, int size
) noexcept nogil:
    """Offsets count from the pointers."""
    if not (
        reach(chip, source.region, source.offset + start, size, False)
        and reach(chip, to.region, to.offset + at, size, True)
    ):
        return False
    move_bytes(to.region, to.offset + at, source.region, source.offset + start, size)
    return True


cdef inline bint check_apart(
    Chip* chip, const Operand* to, int64_t size, const Operand* source, int64_t start
) noexcept nogil:
    cdef int64_t gap = distance(source.region, source.offset + start, to.region, to.offset)
    return not 0 <= gap < size or fail(chip, Fault.ILLEGAL, b"illegal overlap: the destination covers its source")


cdef bint run_broadcast(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t item, at, width = byte_width(operands[0].dtype), repeats = operands[4].value.i
    cdef int64_t size = 32 * ((repeats - 1) * operands[3].value.i + 7 * operands[2].value.i + 1)
    cdef int lane
    if not (
        check_bit_mask(chip, call.fn) and check_types(chip, call.fn, operands, 2)
        and check_words(chip, call.fn, operands)
    ):
        return False
    for item in range(8 * repeats):
        at = operands[0].offset + 32 * (item // 8 * operands[3].value.i + item % 8 * operands[2].value.i)
        if not (
            check_apart(chip, operands, size, operands + 1, item * width)
            and reach(chip, operands[1].region, operands[1].offset + item * width, width, False)
            and reach(chip, operands[0].region, at, 32, True)
        ):
            return False
        for lane in range(32 // width):
            move_element(
                operands[0].region, at + lane * width, operands[1].region, operands[1].offset + item * width, width
            )
    return True


cdef bint gather_item(
    Chip* chip, const Operand* operands, int64_t item, int64_t at, int size, int64_t span
) noexcept nogil:
    """Move `size` bytes from where offset number `item` says. The destination lies within `span` bytes."""
    cdef Operand source = operands[2]
    if not reach(chip, operands[1].region, operands[1].offset + 4 * item, 4, False):
        return False
    cdef int64_t offset = read_value(operands[1].region, DType.UINT32, operands[1].offset + 4 * item).i
    if source.kind == OperandKind.ADDRESS:
        source.offset += offset
    elif not find_in_ub(chip, (source.value.i + offset) & 0xFFFFFFFFULL, &source):
        return False
    return (
        check_aligned(chip, &source, size) and check_apart(chip, operands, span, &source, 0)
        and move_checked(chip, operands, at, &source, 0, size)
    )


cdef bint run_gather(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int width = byte_width(operands[0].dtype), index, position, lane
    cdef int64_t repeat, span, step = 32 * operands[3].value.i
    cdef ActiveLanes active
    cdef Stint stints[2]
    if not check_words(chip, call.fn, operands):
        return False
    for index in range(find_stints(chip, operands[4].value.i, width, stints)):
        if not find_active(chip, &active, width, stints[index].leading):
            return False
        span = (stints[index].first + stints[index].repeats - 1) * step + (active.lanes[active.count - 1] + 1) * width
        for repeat in range(stints[index].first, stints[index].first + stints[index].repeats):
            for position in range(active.count):
                lane = active.lanes[position]
                if not gather_item(
                    chip, operands, repeat * lanes_of(width) + lane, repeat * step + lane * width, width, span
                ):
                    return False
    return not chip.fault


cdef bint run_block_gather(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t item, at, repeats = operands[5].value.i
    cdef int64_t span = 32 * ((repeats - 1) * operands[3].value.i + 7 * operands[4].value.i + 1)
    if not (check_bit_mask(chip, call.fn) and check_words(chip, call.fn, operands)):
        return False
    for item in range(8 * repeats):
        at = 32 * (item // 8 * operands[3].value.i + item % 8 * operands[4].value.i)
        if not gather_item(chip, operands, item, at, 32, span):
            return False
    return True


cdef inline int64_t element_at(int64_t element, int width, int64_t block_stride) noexcept nogil:
    return element * width // 32 * 32 * block_stride + element * width % 32


cdef bint run_vector_copy(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """Under a count, each repeat takes that many elements."""
    cdef int64_t repeat, element
    cdef int width = byte_width(operands[0].dtype)
    if not chip.registers.counts:
        return run_elementwise(chip, call, operands)
    if not (check_count(chip) and check_types(chip, call.fn, operands, 2) and check_words(chip, call.fn, operands)):
        return False
    for repeat in range(operands[2].value.i):
        for element in range(<int64_t>chip.registers.mask[0]):
            if not move_checked(
                chip, operands, 32 * repeat * operands[5].value.i + element_at(element, width, operands[3].value.i),
                operands + 1, 32 * repeat * operands[6].value.i + element_at(element, width, operands[4].value.i),
                width,
            ):
                return False
    return True


cdef bint run_compression(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int width = byte_width(operands[0].dtype), pattern = operands[5].value.i
    cdef int64_t repeat, element, start, kept = 0
    cdef int64_t count = chip.registers.mask[0] if chip.registers.counts else lanes_of(width)
    cdef bint keeps
    if chip.registers.counts and not check_count(chip):
        return False
    if not (check_types(chip, call.fn, operands, 2) and check_words(chip, call.fn, operands)):
        return False
    for repeat in range(operands[3].value.i):
        for element in range(count):
            keeps = pattern == 7 or (element % 2 == pattern - 1 if pattern < 3 else element % 4 == pattern - 3)
            if pattern == 0:
                start = operands[2].offset + 32 * repeat * operands[7].value.i + element // 8
                if not (check_aligned(chip, operands + 2, 32) and reach(chip, operands[2].region, start, 1, False)):
                    return False
                keeps = operands[2].region.bytes[start] >> (element % 8) & 1
            start = 32 * repeat * operands[6].value.i + element_at(element, width, operands[4].value.i)
            if not check_inside(
                chip, operands[1].region, operands[1].offset + start, operands[1].offset + start + width, False
            ):
                return False
            if keeps and not move_checked(chip, operands, kept, operands + 1, start, width):
                return False
            kept += keeps * width
    start = operands[0].offset + kept
    if kept % 32 and reach(chip, operands[0].region, start, 32 - kept % 32, True):
        fill_garbage(operands[0].region, start, start + 32 - kept % 32, &chip.garbage)
    return not chip.fault
