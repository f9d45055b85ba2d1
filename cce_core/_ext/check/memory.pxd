# Memory is plain bytes. An unrounded run keeps a double beside every two of them: the value of the float that starts
# there, or 0 if the bytes say it all. Moves carry both, so a float survives a trip through any other type.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uintptr_t
from libc.string cimport memcpy, memmove, memset

from cce_core._ext.check.numbers cimport HALF_VALUES, Value, half_bits, integer, real, wrapped
from cce_core._ext.ir.dtypes cimport DType, byte_width

cdef struct Extreme:  # beside each element that fargmax or fargmin updates
    int64_t updates
    int64_t position

cdef struct Claim:  # beside each GM byte that several cores might write. Cores count from 1
    uint16_t writer
    uint16_t reader
    uint8_t how

cdef struct Region:  # the bytes of one buffer. Those of an argument are followed by a block of slack
    uint8_t* bytes
    double* exact  # or NULL, like the three below
    Extreme* extremes
    Claim* claims
    int32_t* accesses  # for each block, the head of its list in the race checker
    int64_t size
    int64_t declared  # the size before an allocation was rounded up
    int64_t address  # within its scope, or -1 before planning
    const char* name
    int scope

cdef void fill_garbage(Region* region, int64_t start, int64_t stop, uint32_t* seed) noexcept nogil
cdef void read_lanes(
    const Region* region, int dtype, int64_t base, const int64_t* offsets, int count, Value* values
) noexcept nogil
cdef void write_lanes(
    Region* region, int dtype, int64_t base, const int64_t* offsets, int count, const Value* values
) noexcept nogil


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
    if dtype == DType.FLOAT16:
        return real(read_half(region, offset))
    if dtype == DType.FLOAT32:
        return real(read_single(region, offset))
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
