"""Garbage for fresh memory, and reads and writes of many lanes at once."""

cdef enum:
    GARBAGE_WORDS = 4093

cdef uint16_t GARBAGE[2 * GARBAGE_WORDS]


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
