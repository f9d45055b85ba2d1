# Instructions that only move data: DMA, transposes and scalar moves.

cdef struct Tile:  # room for 16 x 16 values of 16 bits
    Region region
    uint8_t bytes[512]
    double exact[256]


cdef bint reach(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil:
    """Check and note an access."""
    return check_inside(chip, region, start, start + size, writes) and touch(chip, region, start, size, writes)


cdef bint reach_burst(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil:
    """A chip that moves only whole blocks may pass the end of an argument by less than one."""
    if region.scope == Scope.GM and not chip.machine.copies_bytes and 0 <= start and start + size < region.size + 32:
        return touch(chip, region, start, size, writes)
    return reach(chip, region, start, size, writes)


cdef bint check_atomic(Chip* chip, int dtype, int64_t at, int64_t size) noexcept nogil:
    if not (chip.registers.atomic and chip.registers.atomic_type):
        return fail(chip, Fault.ILLEGAL, b"an atomic store needs both its operation and its type set")
    if chip.registers.atomic_type == TYPE_OF_POINTER and not check_type(chip, Fn.SET_ATOMIC_ADD_OPEN, dtype):
        return False
    return (at | size) % byte_width(dtype) == 0 or fail(
        chip, Fault.ILLEGAL, b"an atomic store of %s must cover whole, aligned elements", dtype_name(dtype)
    )


cdef bint combine_burst(
    Chip* chip, const Operand* to, int64_t at, Region* source, int64_t start, int64_t size
) noexcept nogil:
    cdef int dtype = to.dtype if chip.registers.atomic_type == TYPE_OF_POINTER else chip.registers.atomic_type
    cdef int index, width = byte_width(dtype)
    cdef int64_t offset
    cdef Value addend, held, total
    cdef bint adds = chip.registers.atomic == Op.ADD
    if not check_atomic(chip, dtype, at, size):
        return False
    chip.registers.last_atomic = chip.order.issued[chip.pipe] if chip.checks_races else 0
    chip.registers.atomic_pipe = chip.pipe
    for index in range(size // width):
        offset = at + index * width
        addend = read_value(source, dtype, start + index * width)
        if adds and addend.i == INT64_MIN:  # adding -0.0 changes nothing, whoever else writes there
            continue
        if to.region.claims and (addend.i != 0 or not adds) and not claim(chip, to.region, offset, width, NULL):
            return False
        held = read_value(to.region, dtype, offset)
        total = combine(chip.registers.atomic, dtype, chip.precision, held, addend)
        if adds and chip.machine.has_modes and is_integer(dtype) and total.i != held.i + addend.i:
            return fail(chip, Fault.ILLEGAL, b"an atomic add overflows %s, with an unknown result", dtype_name(dtype))
        if offset + width <= to.region.size:
            write_value(to.region, dtype, offset, total)
        elif addend.i != 0:
            return check_inside(chip, to.region, at, at + size, True)
    return True


cdef bint store_burst(
    Chip* chip, const Operand* to, int64_t at, Region* source, int64_t start, int64_t size
) noexcept nogil:
    cdef Region* region = to.region
    cdef int64_t inside = min(size, region.size - at)
    if chip.registers.atomic or chip.registers.atomic_type:
        return combine_burst(chip, to, at, source, start, size)
    if memcmp(region.bytes + at + inside, source.bytes + start + inside, size - inside):
        return fail(
            chip, Fault.ILLEGAL, b"out of bounds: changes bytes past the end of %.80s, which has %ld", region.name,
            region.size,
        )
    if region.claims and not claim(chip, region, at, size, source.bytes + start):
        return False
    move_bytes(region, at, source, start, size)
    return True


cdef inline int64_t source_distance(const Operand* operands) noexcept nogil:
    return distance(operands[1].region, operands[1].offset, operands[0].region, operands[0].offset)


cdef bint bursts_overlap(const Operand* operands, int64_t bursts, int64_t size) noexcept nogil:
    cdef int64_t source_step = size + operands[5].value.i * 32, step = size + operands[6].value.i * 32
    cdef int64_t burst, start
    for burst in range(bursts):
        start = source_distance(operands) + burst * source_step
        if -size < start < (bursts - 1) * step + size and (start < 0 or not size <= start % step <= step - size):
            return True
    return False


cdef bint run_copy(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """Copies between GM, UB and L1."""
    cdef const Operand* to = operands
    cdef const Operand* source = operands + 1
    cdef int64_t burst, at, start, bursts = operands[3].value.i, size = operands[4].value.i * 32
    if not (
        (to.region.scope == Scope.GM or check_aligned(chip, to, 32))
        and (source.region.scope == Scope.GM or check_aligned(chip, source, 32))
    ):
        return False
    if call.fn == Fn.COPY_UBUF_TO_UBUF and bursts_overlap(operands, bursts, size):
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the copy writes over its own source")
    for burst in range(bursts):
        start = source.offset + burst * (size + operands[5].value.i * 32)
        at = to.offset + burst * (size + operands[6].value.i * 32)
        if not (reach_burst(chip, source.region, start, size, False) and reach_burst(chip, to.region, at, size, True)):
            return False
        if to.region.scope != Scope.GM:
            move_bytes(to.region, at, source.region, start, size)
        elif not store_burst(chip, to, at, source.region, start, size):
            return False
    return True


cdef void pad_burst(Chip* chip, Region* region, int64_t start, int64_t stop, int width, bint padded) noexcept nogil:
    """With no padding asked for, the spare bytes are not to be relied on."""
    cdef int64_t at = start
    fill_garbage(region, start, stop, &chip.garbage)
    while padded and at < stop:
        memcpy(region.bytes + at, &chip.registers.pad_value, width)
        at += width


cdef bint run_exact_copy(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """The call's `operation` is the width of an element."""
    cdef bint loads = operands[0].region.scope == Scope.UB
    cdef const Operand* near = operands + (not loads)
    cdef const Operand* far = operands + loads
    cdef int64_t burst, on_chip, in_gm, width = call.operation, size = operands[4].value.i
    cdef int64_t left = operands[5].value.i * width, right = operands[6].value.i * width
    cdef int64_t padded = (size + left + right + 31) // 32 * 32
    if size % width:
        return fail(chip, Fault.ILLEGAL, b"length is %ld, which is not whole elements of %ld bytes", size, width)
    if size == 0 or not check_aligned(chip, near, 32):
        return not chip.fault
    for burst in range(operands[3].value.i):
        on_chip = near.offset + burst * (padded + 32 * operands[7 + loads].value.i)
        in_gm = far.offset + burst * (size + operands[8 - loads].value.i)
        if not (reach(chip, far.region, in_gm, size, not loads) and reach(chip, near.region, on_chip, padded, loads)):
            return False
        if loads:
            pad_burst(chip, near.region, on_chip, on_chip + left, width, True)
            pad_burst(chip, near.region, on_chip + left + size, on_chip + padded, width, left + right)
            move_bytes(near.region, on_chip + left, far.region, in_gm, size)
        elif not store_burst(chip, far, in_gm, near.region, on_chip, size):
            return False
    return True


cdef inline Region* open_tile(Tile* tile) noexcept nogil:
    tile.region.bytes, tile.region.exact = tile.bytes, tile.exact
    return &tile.region


cdef inline void put_column(Region* tile, int column, Region* source, int64_t start) noexcept nogil:
    cdef int row
    for row in range(16):
        move_bytes(tile, row * 32 + column * 2, source, start + row * 2, 2)


cdef bint transpose_fractal(Chip* chip, Region* to, int64_t at, Region* source, int64_t start) noexcept nogil:
    cdef Tile storage
    cdef Region* tile = open_tile(&storage)
    cdef int row
    if not (reach(chip, source, start, 512, False) and reach(chip, to, at, 512, True)):
        return False
    for row in range(16):
        put_column(tile, row, source, start + row * 32)
    move_bytes(to, at, tile, 0, 512)
    return True


cdef bint run_transpose(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int64_t gap = source_distance(operands)
    if gap != 0 and -512 < gap < 512:
        return fail(chip, Fault.ILLEGAL, b"illegal overlap: the destination covers part of the source")
    return (
        check_bit_mask(chip, call.fn) and check_type(chip, Fn.VTRANSPOSE, operands[0].dtype)
        and check_type(chip, Fn.VTRANSPOSE, operands[1].dtype)
        and check_aligned(chip, operands, 32) and check_aligned(chip, operands + 1, 32)
        and transpose_fractal(chip, operands[0].region, operands[0].offset, operands[1].region, operands[1].offset)
    )


cdef int64_t address_of(const Chip* chip, const Operand* pointer) noexcept nogil:
    """A buffer that has no address yet is given a range of its own: within 32 bits, if there is room."""
    cdef int64_t number = pointer.region - chip.regions + 1
    if pointer.region.address >= 0:
        return pointer.region.address + pointer.offset
    if number < 1 << 11 and 0 <= pointer.offset <= pointer.region.size < 1 << 20:
        return (1LL << 31) + (number << 20) + pointer.offset
    return (number << 32) + pointer.offset


cdef bint find_in_ub(Chip* chip, uint64_t address, Operand* pointer) noexcept nogil:
    """The inverse of `address_of`."""
    cdef bint is_short = address >> 31 == 1
    cdef uint64_t number = address >> 20 & 0x7FF if is_short else address >> 32
    pointer.kind, pointer.offset = OperandKind.ADDRESS, address & (0xFFFFFULL if is_short else 0xFFFFFFFFULL)
    pointer.region = chip.wholes[<int>Scope.UB] if number == 0 else NULL
    if 0 < number <= <uint64_t>chip.region_count:
        pointer.region = chip.regions + (number - 1)
    if not pointer.region or pointer.region.scope != Scope.UB:
        return fail(chip, Fault.ILLEGAL, b"an address register does not point into UB")
    return True


cdef bint block_at(Chip* chip, uint64_t address, Operand* block, bint writes) noexcept nogil:
    return (
        find_in_ub(chip, address, block) and check_aligned(chip, block, 32)
        and reach(chip, block.region, block.offset, 32, writes)
    )


cdef int address_register(Chip* chip, const Operand* operand, int highest) noexcept nogil:
    if strlen(operand.name) == 3 and strncmp(operand.name, b"VA", 2) == 0 and 0 <= operand.name[2] - c"0" <= highest:
        return operand.name[2] - c"0"
    fail(chip, Fault.ILLEGAL, b"expected an address register from VA0 to VA%d, not %.40s", highest, operand.name)
    return -1


cdef bint set_addresses(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int number = address_register(chip, operands, 7)
    if number < 0 or not reach(chip, operands[1].region, operands[1].offset, 64, False):
        return False
    memcpy(chip.registers.addresses[number], operands[1].region.bytes + operands[1].offset, 64)
    return True


cdef bint run_scatter(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    cdef int row, element, to = address_register(chip, operands, 6), source = address_register(chip, operands + 1, 6)
    cdef int64_t repeat, steps, repeats = operands[2].value.i
    cdef uint64_t address
    cdef Operand block
    cdef Tile storage
    cdef Region* tile = open_tile(&storage)
    if chip.fault or not (check_bit_mask(chip, call.fn) and check_type(chip, call.fn, call.operation)):
        return False
    for repeat in range(repeats):
        steps = 1 if repeats == 1 else repeat  # a lone repeat has the strides added once all the same
        for row in range(16):
            address = chip.registers.addresses[source + row // 8][row % 8] + steps * operands[4].value.i * 32
            if not block_at(chip, address, &block, False):
                return False
            if call.fn == Fn.SCATTER_VNCHWCONV_B16:
                put_column(tile, row, block.region, block.offset)
                continue
            for element in range(8):
                move_bytes(
                    tile, (2 * element + row // 8) * 32 + row % 8 * 4, block.region, block.offset + 4 * element, 4
                )
        for row in range(16):
            address = chip.registers.addresses[to + row // 8][row % 8] + steps * operands[3].value.i * 32
            if not block_at(chip, address, &block, True):
                return False
            move_bytes(block.region, block.offset, tile, row * 32, 32)
    return True


cdef bint run_scalar_move(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """reg_mov, argmax_cast and printer_cast."""
    cdef const Operand* to = operands
    cdef Operand source = operands[1]
    cdef int fn = call.fn, dtype = call.dtype
    cdef Value value = source.value
    if not is_number_type(dtype) or fn == Fn.PRINTER_CAST:
        dtype = to.dtype
    cdef int width = byte_width(dtype), source_width = 2 if fn == Fn.ARGMAX_CAST else width
    if to.region.scope != Scope.UB and to.region.scope != Scope.REG:
        return fail(chip, Fault.ILLEGAL, b"a scalar move writes only UB and REG, not %.80s", to.region.name)
    if fn == Fn.PRINTER_CAST:
        value, source.dtype = integer(address_of(chip, &source)), DType.UINT64
    elif source.kind == OperandKind.ADDRESS:
        if call.count > 2:
            source.offset += operands[2].value.i * byte_width(source.dtype)
        if not (
            check_aligned(chip, &source, source_width)
            and reach(chip, source.region, source.offset, source_width, False)
        ):
            return False
        if fn == Fn.ARGMAX_CAST:
            value, source.dtype = read_value(source.region, DType.UINT16, source.offset), DType.UINT16
    if not (check_aligned(chip, to, width) and reach(chip, to.region, to.offset, width, True)):
        return False
    if fn == Fn.REG_MOV and source.kind == OperandKind.ADDRESS:
        move_bytes(to.region, to.offset, source.region, source.offset, width)
    else:
        value = convert(source.dtype, dtype, Rounding.NEAREST, chip.cast_precision, value)
        write_value(to.region, dtype, to.offset, value)
    return True
