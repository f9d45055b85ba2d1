# Garbage for fresh memory, and reads and writes of many lanes at once.

cdef enum:
    GARBAGE_WORDS = 4093

cdef uint16_t GARBAGE[2 * GARBAGE_WORDS]


cdef inline int64_t distance(const Region* region, int64_t at, const Region* origin, int64_t start) noexcept nogil:
    """From a byte of `origin` to one of `region`. Planned buffers may share bytes, so this is by real address."""
    return <int64_t>(<uintptr_t>region.bytes - <uintptr_t>origin.bytes) + at - start


cdef inline bint is_watched(const Region* region) noexcept nogil:
    return region.claims != NULL or region.accesses != NULL


cdef inline double read_half(const Region* region, int64_t offset) noexcept nogil:
    cdef uint16_t bits = 0
    memcpy(&bits, region.bytes + offset, 2)
    cdef double exact = region.exact[offset >> 1] if region.exact else 0
    return exact if exact != 0 and half_bits(exact) == bits else HALF_VALUES[bits]


cdef inline double read_single(const Region* region, int64_t offset) noexcept nogil:
    cdef float single = 0
    memcpy(&single, region.bytes + offset, 4)
    cdef double exact = region.exact[offset >> 1] if region.exact else 0
    return exact if exact != 0 and <float>exact == single else single


cdef inline Value read_value(const Region* region, int dtype, int64_t offset) noexcept nogil:
    cdef int64_t bits = 0
    cdef float single = 0
    if dtype == DType.FLOAT16:
        return real(read_half(region, offset))
    if dtype == DType.FLOAT32:
        return real(read_single(region, offset))
    if dtype == DType.BFLOAT16:
        memcpy(<char*>&single + 2, region.bytes + offset, 2)
        return real(single)
    copy_element(&bits, region.bytes + offset, byte_width(dtype))
    return integer(wrapped(dtype, bits))


cdef inline void write_value(Region* region, int dtype, int64_t offset, Value value) noexcept nogil:
    cdef uint16_t half
    cdef float single
    if dtype == DType.FLOAT16:
        half = half_bits(value.f)
        memcpy(region.bytes + offset, &half, 2)
        if region.exact:
            region.exact[offset >> 1] = value.f
    elif dtype == DType.FLOAT32:
        single = <float>value.f
        memcpy(region.bytes + offset, &single, 4)
        if region.exact:
            region.exact[offset >> 1] = value.f
            region.exact[(offset >> 1) + 1] = 0
    elif dtype == DType.BFLOAT16:
        single = <float>round_literal(dtype, value.f)
        memcpy(region.bytes + offset, <char*>&single + 2, 2)
        forget_exact(region, offset, 2)
    else:
        copy_element(region.bytes + offset, &value, byte_width(dtype))
        forget_exact(region, offset, byte_width(dtype))


cdef inline void copy_element(void* to, const void* source, int width) noexcept nogil:
    # Constant sizes compile to single moves.
    if width == 1:
        memmove(to, source, 1)
    elif width == 2:
        memmove(to, source, 2)
    elif width == 4:
        memmove(to, source, 4)
    else:
        memmove(to, source, 8)


cdef inline void forget_exact(Region* region, int64_t offset, int64_t size) noexcept nogil:
    if region.exact:
        memset(region.exact + (offset >> 1), 0, (((offset + size + 1) >> 1) - (offset >> 1)) * sizeof(double))


cdef inline void move_bytes(Region* to, int64_t at, const Region* source, int64_t start, int64_t size) noexcept nogil:
    memmove(to.bytes + at, source.bytes + start, size)
    if to.exact and source.exact and not (at | start | size) & 1:
        memmove(to.exact + (at >> 1), source.exact + (start >> 1), (size >> 1) * sizeof(double))
    else:
        forget_exact(to, at, size)


cdef inline void move_element(Region* to, int64_t at, const Region* source, int64_t start, int width) noexcept nogil:
    if width == 2:
        move_bytes(to, at, source, start, 2)
    elif width == 4:
        move_bytes(to, at, source, start, 4)
    else:
        move_bytes(to, at, source, start, width)


cdef inline uint32_t next_random(uint32_t* seed) noexcept nogil:
    seed[0] = seed[0] * 2891336453U
    return seed[0] >> 16


cdef void make_garbage() noexcept nogil:
    # Large, of either sign and at times NaN in every type, so that it shows through a sum, a maximum or a minimum.
    cdef uint32_t seed = 1
    cdef int word
    for word in range(2 * GARBAGE_WORDS):
        GARBAGE[word] = next_random(&seed) | 0x6020


make_garbage()


cdef void fill_garbage(Region* region, int64_t start, int64_t stop, uint32_t* seed) noexcept nogil:
    """The seed is odd, or else 0 for memory that starts as zeros."""
    cdef int64_t size
    forget_exact(region, start, stop - start)
    if seed[0] == 0:
        memset(region.bytes + start, 0, stop - start)
        return
    while start < stop:
        size = min(stop - start, <int64_t>(2 * GARBAGE_WORDS))
        memcpy(region.bytes + start, &GARBAGE[next_random(seed) % GARBAGE_WORDS], size)
        start += size


cdef void read_lanes(
    const Region* region, int dtype, int64_t base, const int64_t* offsets, int count, Value* values
) noexcept nogil:
    cdef Region local = region[0]  # a copy that no store can alias
    cdef int lane
    if dtype == DType.FLOAT16:
        for lane in range(count):
            values[lane].f = read_half(&local, base + offsets[lane])
    elif dtype == DType.FLOAT32:
        for lane in range(count):
            values[lane].f = read_single(&local, base + offsets[lane])
    else:
        for lane in range(count):
            values[lane] = read_value(&local, dtype, base + offsets[lane])


cdef void write_lanes(
    Region* region, int dtype, int64_t base, const int64_t* offsets, int count, const Value* values
) noexcept nogil:
    cdef Region local = region[0]
    cdef int lane
    if dtype == DType.FLOAT16:
        for lane in range(count):
            write_value(&local, DType.FLOAT16, base + offsets[lane], values[lane])
    elif dtype == DType.FLOAT32:
        for lane in range(count):
            write_value(&local, DType.FLOAT32, base + offsets[lane], values[lane])
    else:
        for lane in range(count):
            write_value(&local, dtype, base + offsets[lane], values[lane])
