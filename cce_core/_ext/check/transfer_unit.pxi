# Instructions that only move data: DMA, transposes and scalar moves.

cdef struct Tile:  # room for 16 x 16 values of 16 bits
    Region region
    uint8_t bytes[512]
    double exact[256]


cdef bint reach(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil:
    """Check and note an access."""
    return check_inside(chip, region, start, start + size, writes) and touch(chip, region, start, size, writes)


cdef bint reach_burst(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil:
    """A burst may pass the end of an argument by less than a block."""
    if region.scope == Scope.GM and 0 <= start and start + size < region.size + 32:
        return touch(chip, region, start, size, writes)
    return reach(chip, region, start, size, writes)


cdef bint add_burst(
    Chip* chip, const Operand* to, int64_t at, Region* source, int64_t start, int64_t size
) noexcept nogil:
    cdef int index, dtype = to.dtype, width = byte_width(dtype)
    cdef int64_t offset
    cdef Value addend, total
    for index in range(size // width):
        offset = at + index * width
        addend = read_value(source, dtype, start + index * width)
        if addend.i == INT64_MIN:  # adding -0.0 changes nothing, whoever else writes there
            continue
        if to.region.claims and addend.i != 0 and not claim(chip, to.region, offset, width, NULL):
            return False
        total = combine(Op.ADD, dtype, chip.precision, read_value(to.region, dtype, offset), addend)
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
    if chip.registers.atomic:
        return check_type(chip, Fn.SET_ATOMIC_ADD_OPEN, to.dtype) and add_burst(chip, to, at, source, start, size)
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
        check_type(chip, Fn.VTRANSPOSE, operands[0].dtype) and check_type(chip, Fn.VTRANSPOSE, operands[1].dtype)
        and check_aligned(chip, operands, 32) and check_aligned(chip, operands + 1, 32)
        and transpose_fractal(chip, operands[0].region, operands[0].offset, operands[1].region, operands[1].offset)
    )


cdef int64_t address_of(const Chip* chip, const Operand* pointer) noexcept nogil:
    """A buffer that has no address yet is given a range of its own."""
    if pointer.region.address >= 0:
        return pointer.region.address + pointer.offset
    return (<int64_t>(pointer.region - chip.regions + 1) << 32) + pointer.offset


cdef bint block_at(Chip* chip, uint64_t address, Operand* block, bint writes) noexcept nogil:
    cdef uint64_t number = address >> 32
    block.offset = address & 0xFFFFFFFFULL
    block.region = chip.whole_ub if number == 0 else NULL
    if 0 < number <= <uint64_t>chip.region_count:
        block.region = chip.regions + (number - 1)
    if not block.region or block.region.scope != Scope.UB:
        return fail(chip, Fault.ILLEGAL, b"an address register does not point into UB")
    return check_aligned(chip, block, 32) and reach(chip, block.region, block.offset, 32, writes)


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
    cdef int row, to = address_register(chip, operands, 6), source = address_register(chip, operands + 1, 6)
    cdef int64_t repeat, steps, repeats = operands[2].value.i
    cdef uint64_t address
    cdef Operand block
    cdef Tile storage
    cdef Region* tile = open_tile(&storage)
    if chip.fault:
        return False
    for repeat in range(repeats):
        steps = 1 if repeats == 1 else repeat  # a lone repeat has the strides added once all the same
        for row in range(16):
            address = chip.registers.addresses[source + row // 8][row % 8] + steps * operands[4].value.i * 32
            if not block_at(chip, address, &block, False):
                return False
            put_column(tile, row, block.region, block.offset)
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
