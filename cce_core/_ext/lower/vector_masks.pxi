# Vector masks, as constants where the lanes are known and as expressions where they are not.

cdef enum:
    WORD_LANES = 64


cdef inline NodeId word(Emitter* em, uint64_t bits) noexcept nogil:
    return add_integer(em.arena, DType.UINT64, <int64_t>bits)


cdef inline uint64_t low_bits(int64_t count) noexcept nogil:
    return 0 if count <= 0 else UINT64_MAX if count >= WORD_LANES else (<uint64_t>1 << count) - 1


cdef NodeId intersection(Emitter* em, NodeId a, NodeId b) noexcept nogil:
    if op_of(em.arena, a) == Op.INT:
        a, b = b, a
    if op_of(em.arena, a) == Op.INT:
        return word(em, int_value(em.arena, a) & int_value(em.arena, b))
    if op_of(em.arena, b) == Op.INT and -1 <= int_value(em.arena, b) <= 0:
        return a if int_value(em.arena, b) else b
    return bitwise(em, Fn.BITWISE_AND, a, b)


cdef NodeId lanes_below(Emitter* em, Size count) noexcept nogil:
    """A word whose lowest `count` bits are set, for any count: a shift by 64 or by less than 0 is never made."""
    cdef int64_t low = lower_bound(em, count), high = upper_bound(em, count)
    if low == high or high <= 0 or low >= WORD_LANES:
        return word(em, low_bits(low))
    cdef NodeId amount = node_of(em, count)
    cdef NodeId shift = amount if low >= 0 else make_binary(em.arena, Op.MAX, amount, node_of(em, fixed(0)))
    shift = bitwise(em, Fn.SHIFT_LEFT, word(em, 1), make_cast(em.arena, DType.UINT64, Rounding.PLAIN, shift))
    cdef NodeId bits = make_binary(em.arena, Op.SUB, shift, word(em, 1))
    if high < WORD_LANES:
        return bits
    cdef NodeId partial = make_binary(em.arena, Op.LT, amount, node_of(em, fixed(WORD_LANES)))
    return make_select(em.arena, partial, bits, word(em, UINT64_MAX))


cdef NodeId lanes_between(Emitter* em, Size first, Size end) noexcept nogil:
    if not first.expr and not end.expr:
        return word(em, low_bits(end.value) - low_bits(first.value))
    cdef NodeId below_end = lanes_below(em, end)
    if upper_bound(em, first) <= 0:
        return below_end
    return make_binary(em.arena, Op.SUB, below_end, lanes_below(em, first))


cdef Mask constant_mask(Emitter* em, uint64_t high, uint64_t low) noexcept nogil:
    return Mask(word(em, high), word(em, low))


cdef Mask run_mask(Emitter* em, Size first, Size end) noexcept nogil:
    """Lanes from `first` up to `end`."""
    cdef bint is_usual = equals(first, 0) and not end.expr and 0 <= end.value <= 2 * WORD_LANES
    if is_usual and em.run_masks[end.value].low:
        return em.run_masks[end.value]
    cdef NodeId high = lanes_between(em, offset(first, -WORD_LANES), offset(end, -WORD_LANES))
    cdef Mask mask = Mask(high, lanes_between(em, first, end))
    if is_usual:
        em.run_masks[end.value] = mask
    return mask


cdef Mask block_mask(Emitter* em, Size first, Size end, Size blocks, int64_t block_lanes) noexcept nogil:
    """Lanes from `first` up to `end` in each of the first `blocks` blocks."""
    cdef uint64_t each_block = 1
    cdef int64_t filled = block_lanes
    while filled < WORD_LANES:
        each_block, filled = each_block | each_block << filled, 2 * filled
    cdef NodeId pattern = lanes_between(em, first, end)
    if op_of(em.arena, pattern) == Op.INT:
        pattern = word(em, <uint64_t>int_value(em.arena, pattern) * each_block)
    else:
        pattern = make_binary(em.arena, Op.MUL, pattern, word(em, each_block))
    cdef Mask whole = run_mask(em, fixed(0), scaled(em, blocks, block_lanes))
    return Mask(intersection(em, whole.high, pattern), intersection(em, whole.low, pattern))


cdef inline Mask only_lanes(Emitter* em, Mask mask, uint64_t lanes) noexcept nogil:
    """Those that are also in a pattern, which both words share."""
    if lanes == UINT64_MAX:
        return mask
    return Mask(intersection(em, mask.high, word(em, lanes)), intersection(em, mask.low, word(em, lanes)))
