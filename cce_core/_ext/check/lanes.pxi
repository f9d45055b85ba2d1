# Where the lanes of a vector operand lie, and the rules on how operands may overlap.

cdef enum:
    REPEAT_LANES = 128

cdef struct ActiveLanes:  # the lanes that an instruction works on, in rising order
    int count
    int lanes[REPEAT_LANES]

cdef struct Stint:  # repeats that have the same lanes on
    int64_t first
    int64_t repeats
    int leading  # as for find_active

cdef struct LaneFootprint:  # the bytes of one operand that those lanes cover
    Region* region
    int dtype
    int64_t start
    int64_t step  # from one repeat to the next
    int64_t offsets[REPEAT_LANES]  # of each active lane from the start of its repeat
    int block_count
    int64_t blocks[8]  # likewise, of each block that has an active lane
    uint32_t bytes[8]  # and its active bytes


cdef inline int lanes_of(int widest) noexcept nogil:
    return min(256 // widest, <int>REPEAT_LANES)


cdef inline bint check_mask_is_set(Chip* chip) noexcept nogil:
    return not chip.registers.mask_is_stale or fail(chip, Fault.ILLEGAL, b"the mask is not set since its mode changed")


cdef bint find_active(Chip* chip, ActiveLanes* active, int widest, int leading) noexcept nogil:
    """The first `leading` lanes, or if that is 0 those that the mask has on.

    False if there are none. That is no fault on the 910B, where the instruction then does nothing.
    """
    cdef int lane
    if not leading and not check_mask_is_set(chip):
        return False
    active.count = 0
    for lane in range(lanes_of(widest)):
        active.lanes[active.count] = lane
        active.count += <int>(lane < leading) if leading else <int>(chip.registers.mask[lane >> 6] >> (lane & 63) & 1)
    return active.count > 0 or (not chip.machine.has_modes and fail(chip, Fault.ILLEGAL, b"the mask is empty"))


cdef inline bint check_count(Chip* chip) noexcept nogil:
    if chip.registers.mask[1] == 0 and chip.registers.mask[0] >> 32 == 0:
        return check_mask_is_set(chip)
    return fail(chip, Fault.ILLEGAL, b"the mask is in counter mode, and holds no count")


cdef int find_stints(Chip* chip, int64_t repeats, int widest, Stint* stints) noexcept nogil:
    """How a masked instruction runs: as its field says, or under a count as whole repeats and then the rest."""
    cdef int64_t count = chip.registers.mask[0], lanes = lanes_of(widest)
    cdef int found = 0
    if not chip.registers.counts:
        stints[0] = Stint(0, repeats, 0)
        return repeats > 0
    if not check_count(chip):
        return 0
    if count >= lanes:
        stints[0], found = Stint(0, count // lanes, lanes), 1
    stints[found] = Stint(count // lanes, 1, count % lanes)
    return found + (count % lanes > 0)


cdef inline bint check_bit_mask(Chip* chip, int fn) noexcept nogil:
    return not chip.registers.counts or fail(chip, Fault.ILLEGAL, b"%s needs the normal mask mode", fn_name(fn))


cdef bint locate(
    Chip* chip, LaneFootprint* footprint, const Operand* pointer, const ActiveLanes* active, int64_t block_stride,
    int64_t repeat_stride, Stint stint, bint writes,
) noexcept nogil:
    """Fill in `footprint`, and check that it is aligned and inside its buffer."""
    cdef int width = byte_width(pointer.dtype), index, position, block = -1, count = 0
    footprint.region, footprint.dtype = pointer.region, pointer.dtype
    footprint.start, footprint.step = pointer.offset + stint.first * repeat_stride * 32, repeat_stride * 32
    for index in range(active.count):
        position = active.lanes[index] * width
        if position >> 5 != block:
            block = position >> 5
            footprint.blocks[count], footprint.bytes[count] = block * block_stride * 32, 0
            count += 1
        footprint.offsets[index] = footprint.blocks[count - 1] + (position & 31)
        footprint.bytes[count - 1] |= ((1U << width) - 1) << (position & 31)
    footprint.block_count = count
    cdef int64_t stop = footprint.start + (
        stint.repeats - 1
    ) * footprint.step + footprint.offsets[active.count - 1] + width
    return check_aligned(chip, pointer, 32) and check_inside(
        chip, pointer.region, footprint.start + footprint.offsets[0], stop, writes
    )


cdef bint touch_repeat(Chip* chip, const LaneFootprint* footprint, int64_t repeat, bint writes) noexcept nogil:
    cdef int64_t start = footprint.start + repeat * footprint.step
    cdef int index
    if footprint.region.accesses:
        for index in range(footprint.block_count):
            if not touch_block(
                chip, footprint.region, (start + footprint.blocks[index]) >> 5, footprint.bytes[index], writes
            ):
                return False
    return True


cdef inline int64_t operand_distance(const LaneFootprint* operand, const LaneFootprint* result) noexcept nogil:
    return distance(operand.region, operand.start, result.region, result.start)


cdef inline int64_t span(const LaneFootprint* operand, int64_t repeats) noexcept nogil:
    return (repeats - 1) * operand.step + operand.blocks[operand.block_count - 1] + 32


cdef bint overlaps_in_part(const LaneFootprint* source, const LaneFootprint* result, int64_t repeat) noexcept nogil:
    cdef int64_t shift = operand_distance(source, result) + repeat * (source.step - result.step)
    cdef bint same = byte_width(source.dtype) == byte_width(result.dtype), meets = False
    cdef int index, other
    for index in range(source.block_count):
        same = same and source.blocks[index] + shift == result.blocks[index]
        for other in range(result.block_count):
            if source.blocks[index] + shift == result.blocks[other] and source.bytes[index] & result.bytes[other]:
                meets = True
    return meets and not same


cdef bint meets_written(
    Chip* chip, const LaneFootprint* operand, const LaneFootprint* result, int64_t repeat
) noexcept nogil:
    cdef int64_t block, start = operand_distance(operand, result) + repeat * operand.step - result.blocks[0]
    cdef int index
    for index in range(operand.block_count):
        block = (start + operand.blocks[index]) >> 5
        if 0 <= block < <int64_t>chip.written.size() and chip.written[block] & operand.bytes[index]:
            return True
    return False


cdef bint check_overlap(
    Chip* chip, const LaneFootprint* operands, int count, int64_t repeats, bint accumulates
) noexcept nogil:
    """The result comes first. If `accumulates`, the last source may be what earlier repeats wrote."""
    cdef const LaneFootprint* result = operands
    cdef bint near[3]
    cdef bint any_near = False
    cdef int index
    cdef int64_t repeat, gap
    if result.block_count > 1 and result.blocks[0] == result.blocks[1]:
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the destination's block stride is 0")
    for index in range(1, count):
        gap = operand_distance(operands + index, result)
        near[index] = -span(operands + index, repeats) < gap < span(result, repeats)
        any_near |= near[index]
    if not any_near and (repeats == 1 or result.step >= span(result, 1)):
        return True
    accumulates = accumulates and near[count - 1] and (result.step == 0 or operands[count - 1].step == 0)
    if repeats > 1 and result.step == 0 and not chip.machine.zero_repeat_stride:
        return fail(chip, Fault.ILLEGAL, b"%.60s does not allow a destination repeat stride of 0", chip.machine.name)
    chip.written.assign((span(result, repeats) - result.blocks[0]) >> 5, 0)
    for repeat in range(repeats):
        for index in range(1, count):
            if not near[index]:
                continue
            if overlaps_in_part(operands + index, result, repeat):
                return fail(chip, Fault.ILLEGAL, b"illegal overlap: the destination covers part of a source")
            if not (accumulates and index == count - 1) and meets_written(chip, operands + index, result, repeat):
                return fail(chip, Fault.ILLEGAL, b"illegal overlap: a repeat reads what an earlier repeat wrote")
        if not accumulates and meets_written(chip, result, result, repeat):
            return fail(chip, Fault.ILLEGAL, b"illegal overlap: two repeats write one address")
        for index in range(result.block_count):
            chip.written[(repeat * result.step + result.blocks[index] - result.blocks[0]) >> 5] |= result.bytes[index]
    return True
