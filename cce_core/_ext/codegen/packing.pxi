# Packs sizes with lifetimes into as few bytes as it can.

cdef struct Span:  # a buffer to place
    int buffer
    int first
    int last
    int64_t bytes
    int64_t address

cdef struct Peak:
    int64_t bytes
    int step

cdef enum:
    SEARCH_WORK = 1 << 22  # pairs of spans compared in the search for an order that fits
    MAX_ORDERS = 300


cdef bint starts_earlier(const Span& a, const Span& b) noexcept nogil:
    return a.first < b.first if a.first != b.first else a.buffer < b.buffer


cdef bint ends_earlier(const Span& a, const Span& b) noexcept nogil:
    return a.last < b.last


cdef bint is_larger(const Span& a, const Span& b) noexcept nogil:
    return a.bytes > b.bytes if a.bytes != b.bytes else starts_earlier(a, b)


cdef Peak peak_of(vector[Span]* spans) noexcept nogil:
    """The most bytes that are live at once, which no packing can beat. Leaves the spans in order of their start."""
    cdef vector[Span] ending = spans[0]
    cdef Peak peak = Peak(0, 0)
    cdef int64_t live = 0
    cdef size_t index, ended = 0
    sort(spans.data(), spans.data() + spans.size(), starts_earlier)
    sort(ending.data(), ending.data() + ending.size(), ends_earlier)
    for index in range(spans.size()):
        while ending[ended].last < spans[0][index].first:
            live -= ending[ended].bytes
            ended += 1
        live += spans[0][index].bytes
        if live > peak.bytes:
            peak = Peak(live, spans[0][index].first)
    return peak


cdef void insert_by_address(const Span* span, vector[Span]* placed) noexcept nogil:
    cdef size_t index = placed.size()
    placed.push_back(span[0])
    while index and placed[0][index - 1].address > span.address:
        placed[0][index] = placed[0][index - 1]
        index -= 1
    placed[0][index] = span[0]


cdef int64_t place(Span* span, vector[Span]* placed) noexcept nogil:
    """Put the span in the lowest gap that its contemporaries leave. `placed` stays in order of address."""
    cdef Span* other
    cdef size_t index
    span.address = 0
    for index in range(placed.size()):
        other = &placed[0][index]
        if other.first <= span.last and span.first <= other.last:
            if span.address + span.bytes <= other.address:
                break
            span.address = max(span.address, other.address + other.bytes)
    insert_by_address(span, placed)
    return span.address + span.bytes


cdef int64_t pack_in_time(vector[Span]* spans) noexcept nogil:
    cdef vector[Span] live
    cdef size_t index, other, kept
    cdef int64_t top = 0
    for index in range(spans.size()):
        kept = 0
        for other in range(live.size()):
            if live[other].last >= spans[0][index].first:
                live[kept] = live[other]
                kept += 1
        live.resize(kept)
        top = max(top, place(&spans[0][index], &live))
    return top


cdef int64_t pack(vector[Span]* spans, int64_t capacity) noexcept nogil:
    """Give an address to each span, and return the bytes used. They must be in order of their start.

    If that order wastes too much, the largest go first, and then whichever ended up highest moves to the front.
    """
    cdef int64_t top, end, best = pack_in_time(spans)
    cdef size_t index, highest = 0, count = spans.size()
    cdef vector[Span] order, placed
    cdef Span moved
    if best <= capacity:
        return best
    order = spans[0]
    sort(order.data(), order.data() + count, is_larger)
    for _ in range(min(<size_t>MAX_ORDERS, SEARCH_WORK // (count * count))):
        top = 0
        placed.clear()
        for index in range(count):
            end = place(&order[index], &placed)
            if end > top:
                top, highest = end, index
        if top < best:
            best, spans[0] = top, order
        if best <= capacity:
            break
        moved = order[highest]
        for index in range(highest, 0, -1):
            order[index] = order[index - 1]
        order[0] = moved
    return best
