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


cdef bint open_destination(Chip* chip, const Operand* to, int64_t span) noexcept nogil:
    """Start a map of the bytes that the instruction writes, which lie within `span` of the pointer."""
    if not check_inside(chip, to.region, to.offset, to.offset + span, True):
        return False
    chip.written.assign((span + 31) >> 5, 0)
    return True


cdef inline bint add_to_destination(Chip* chip, int64_t at, int size) noexcept nogil:
    cdef uint32_t bytes = byte_mask(at & 31, (at & 31) + size)
    if chip.written[at >> 5] & bytes:
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: one address is written twice")
    chip.written[at >> 5] |= bytes
    return True


cdef inline int64_t from_destination(const Operand* to, const Operand* source, int64_t start) noexcept nogil:
    return distance(source.region, source.offset + start, to.region, to.offset)


cdef inline bint check_apart(Chip* chip, int64_t at, int size) noexcept nogil:
    """Of some bytes of a source, `at` from the destination's pointer and within one block."""
    if 0 <= at < 32 * <int64_t>chip.written.size() and chip.written[at >> 5] & byte_mask(at & 31, (at & 31) + size):
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the destination covers its source")
    return True


cdef inline int64_t block_of_item(int64_t item, int64_t block_stride, int64_t repeat_stride) noexcept nogil:
    return 32 * (item // 8 * repeat_stride + item % 8 * block_stride)


cdef bint map_blocks(
    Chip* chip, const Operand* to, int64_t items, int64_t block_stride, int64_t repeat_stride
) noexcept nogil:
    """Map a destination that takes a whole block for each item."""
    cdef int64_t item
    if items and not open_destination(chip, to, block_of_item(items - 1, block_stride, repeat_stride) + 32):
        return False
    for item in range(items):
        if not add_to_destination(chip, block_of_item(item, block_stride, repeat_stride), 32):
            return False
    return True


cdef bint run_broadcast(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t item, at, items = 8 * operands[4].value.i
    cdef int64_t block_stride = operands[2].value.i, repeat_stride = operands[3].value.i
    cdef int lane, width = byte_width(operands[0].dtype)
    if not (
        check_bit_mask(chip, call.fn) and check_types(chip, call.fn, operands, 2)
        and check_words(chip, call.fn, operands) and map_blocks(chip, operands, items, block_stride, repeat_stride)
    ):
        return False
    for item in range(items):
        at = operands[0].offset + block_of_item(item, block_stride, repeat_stride)
        if not (
            check_apart(chip, from_destination(operands, operands + 1, item * width), width)
            and reach(chip, operands[1].region, operands[1].offset + item * width, width, False)
            and touch(chip, operands[0].region, at, 32, True)
        ):
            return False
        for lane in range(32 // width):
            move_element(
                operands[0].region, at + lane * width, operands[1].region, operands[1].offset + item * width, width
            )
    return True


cdef bint gather_item(Chip* chip, const Operand* operands, int64_t item, int64_t at, int size) noexcept nogil:
    """Move `size` bytes from where offset number `item` says. A 32-bit result may replace its own offset."""
    cdef Operand source = operands[2]
    cdef int64_t listed = from_destination(operands, operands + 1, 4 * item)
    if not (
        reach(chip, operands[1].region, operands[1].offset + 4 * item, 4, False)
        and ((listed == at and size == 4) or check_apart(chip, listed, 4))
    ):
        return False
    cdef int64_t offset = read_value(operands[1].region, DType.UINT32, operands[1].offset + 4 * item).i
    if source.kind == OperandKind.ADDRESS:
        source.offset += offset
    elif not find_in_ub(chip, (source.value.i + offset) & 0xFFFFFFFFULL, &source):
        return False
    return (
        check_aligned(chip, &source, size) and check_inside(
            chip, source.region, source.offset, source.offset + size, False
        )
        and check_apart(chip, from_destination(operands, &source, 0), size)
        and move_checked(chip, operands, at, &source, 0, size)
    )


cdef bint walk_gather(Chip* chip, const Operand* operands, Stint stint, bint maps) noexcept nogil:
    """If `maps`, only add the lanes to the map of the destination."""
    cdef int position, lane, width = byte_width(operands[0].dtype)
    cdef int64_t repeat, at
    cdef ActiveLanes active
    if not find_active(chip, &active, width, stint.leading):
        return False
    for repeat in range(stint.first, stint.first + stint.repeats):
        for position in range(active.count):
            lane = active.lanes[position]
            at = 32 * repeat * operands[3].value.i + lane * width
            if not (
                add_to_destination(chip, at, width) if maps
                else gather_item(chip, operands, repeat * lanes_of(width) + lane, at, width)
            ):
                return False
    return True


cdef bint run_gather(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int index, width = byte_width(operands[0].dtype)
    cdef int64_t last, span = 0
    cdef ActiveLanes active
    cdef Stint stints[2]
    cdef int found = find_stints(chip, operands[4].value.i, width, stints)
    if not check_words(chip, call.fn, operands):
        return False
    for index in range(found):
        if not find_active(chip, &active, width, stints[index].leading):
            return not chip.fault
        last = 32 * (stints[index].first + stints[index].repeats - 1) * operands[3].value.i
        span = max(span, last + (active.lanes[active.count - 1] + 1) * width)
    if found and not open_destination(chip, operands, span):
        return False
    for index in range(2 * found):
        if not walk_gather(chip, operands, stints[index % found], index < found):
            return False
    return not chip.fault


cdef bint run_block_gather(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t item, items = 8 * operands[5].value.i
    cdef int64_t repeat_stride = operands[3].value.i, block_stride = operands[4].value.i
    if not (
        check_bit_mask(chip, call.fn) and check_words(chip, call.fn, operands)
        and map_blocks(chip, operands, items, block_stride, repeat_stride)
    ):
        return False
    for item in range(items):
        if not gather_item(chip, operands, item, block_of_item(item, block_stride, repeat_stride), 32):
            return False
    return True


cdef inline int64_t element_at(int64_t element, int width, int64_t block_stride) noexcept nogil:
    return element * width // 32 * 32 * block_stride + element * width % 32


cdef inline int64_t copied_at(const Operand* operands, int side, int64_t repeat, int64_t element) noexcept nogil:
    """In a vcopy. Side 0 is the destination, and 1 the source."""
    cdef int64_t block_stride = operands[3 + side].value.i, repeat_stride = operands[5 + side].value.i
    return 32 * repeat * repeat_stride + element_at(element, byte_width(operands[0].dtype), block_stride)


cdef bint run_vector_copy(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """Under a count, each repeat takes that many elements."""
    cdef int64_t repeat, element, at, start, gap, repeats = operands[2].value.i, count = chip.registers.mask[0]
    cdef int width = byte_width(operands[0].dtype)
    if not chip.registers.counts:
        return run_elementwise(chip, call, operands)
    if not (check_count(chip) and check_types(chip, call.fn, operands, 2) and check_words(chip, call.fn, operands)):
        return False
    if repeats == 0 or count == 0:
        return True
    if not open_destination(chip, operands, copied_at(operands, 0, repeats - 1, count - 1) + width):
        return False
    for repeat in range(repeats):
        for element in range(count):
            if not add_to_destination(chip, copied_at(operands, 0, repeat, element), width):
                return False
    for repeat in range(repeats):
        for element in range(count):
            at, start = copied_at(operands, 0, repeat, element), copied_at(operands, 1, repeat, element)
            gap = from_destination(operands, operands + 1, start)
            if not (
                move_checked(chip, operands, at, operands + 1, start, width)
                and (gap == at or check_apart(chip, gap, width))
            ):
                return False
    return True


cdef inline bint check_unwritten(
    Chip* chip, const Operand* to, int64_t kept, const Operand* source, int64_t start
) noexcept nogil:
    """vreducev2 may pack in place, so long as it writes behind what it reads."""
    return not 0 <= from_destination(to, source, start) < kept or fail(
        chip, Fault.ILLEGAL, b"illegal overlap: the destination covers a source that is still to be read"
    )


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
                if not (
                    check_aligned(chip, operands + 2, 32) and reach(chip, operands[2].region, start, 1, False)
                    and check_unwritten(chip, operands, kept, operands + 2, start - operands[2].offset)
                ):
                    return False
                keeps = operands[2].region.bytes[start] >> (element % 8) & 1
            start = 32 * repeat * operands[6].value.i + element_at(element, width, operands[4].value.i)
            if not check_inside(
                chip, operands[1].region, operands[1].offset + start, operands[1].offset + start + width, False
            ):
                return False
            if keeps and not (
                check_unwritten(chip, operands, kept, operands + 1, start)
                and move_checked(chip, operands, kept, operands + 1, start, width)
            ):
                return False
            kept += keeps * width
        if repeat % 256 == 255 and not poll_signals(chip):
            return False
    start = operands[0].offset + kept
    if kept % 32 and reach(chip, operands[0].region, start, 32 - kept % 32, True):
        fill_garbage(operands[0].region, start, start + 32 - kept % 32, &chip.garbage)
    return not chip.fault
