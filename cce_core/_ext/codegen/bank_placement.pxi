# Moves the buffers of UB, where there is room, so that the operands of one instruction do not want the same bank.

cdef struct Rivals:  # two buffers that a vector instruction uses at once
    int read
    int other
    bint writes  # to `other`
    int64_t weight

cdef enum:
    MAX_BANK_WORK = 1 << 18  # spans times the spans and rivals that each is held against
    DEEPEST_WEIGHED = 6


cdef inline bint is_vector_operand(Program* program, const MemoryAccess* access) noexcept nogil:
    cdef Buffer* buffer = &program.buffers[access.buffer]
    return access.pipe == Pipe.V and buffer.scope == Scope.UB and buffer.declaration != 0


cdef void find_rivals(Program* program, vector[Rivals]* found) noexcept nogil:
    """The weight guesses at repeats: those that the smaller operand spans, times four for each level of nesting."""
    cdef const MemoryAccess* read
    cdef const MemoryAccess* other
    cdef const Step* step
    cdef int64_t size
    cdef int first, second
    for first in range(<int>program.accesses.size()):
        read = &program.accesses[first]
        if read.writes or not is_vector_operand(program, read):
            continue
        step = &program.steps[read.step]
        for second in range(first + 1, step.end_access):
            other = &program.accesses[second]
            size = min(read.high - read.low, other.high - other.low, program.buffers[read.buffer].bytes)
            if other.buffer != read.buffer and is_vector_operand(program, other) and size >= BANK_ROW_BYTES:
                size = size // BANK_ROW_BYTES << 2 * min(step.depth, <int>DEEPEST_WEIGHED)
                found.push_back(Rivals(read.buffer, other.buffer, other.writes, size))


cdef int64_t conflict_weight(Program* program, const Rivals* rivals) noexcept nogil:
    """Over both turns of double buffering. A buffer with a negative address is yet to be placed."""
    cdef Buffer* read = &program.buffers[rivals.read]
    cdef Buffer* other = &program.buffers[rivals.other]
    cdef int64_t first, second, total = 0
    cdef int turn
    if read.address < 0 or other.address < 0:
        return 0
    for turn in range(2):
        first, second = (
            read.address + turn * read.doubled * read.bytes, other.address + turn * other.doubled * other.bytes
        )
        total += write_meets_read(second, first) if rivals.writes else reads_meet(first, second)
    return total * rivals.weight


cdef int64_t conflicts_of(Program* program, vector[Rivals]* rivals, int buffer) noexcept nogil:
    """Those of every buffer, if `buffer` is negative."""
    cdef int64_t total = 0
    cdef size_t index
    for index in range(rivals.size()):
        if buffer < 0 or buffer == rivals[0][index].read or buffer == rivals[0][index].other:
            total += conflict_weight(program, &rivals[0][index])
    return total


cdef int64_t lowest_gap(const Span* span, vector[Span]* placed, int64_t start) noexcept nogil:
    """The first free address that is a whole number of bank rows past `start`."""
    cdef const Span* other
    cdef size_t index
    for index in range(placed.size()):
        other = &placed[0][index]
        if other.first <= span.last and span.first <= other.last:
            if start + span.bytes <= other.address:
                break
            if start < other.address + other.bytes:
                start += round_up(other.address + other.bytes - start, BANK_ROW_BYTES)
    return start


cdef int64_t place_apart(
    Program* program, vector[Span]* spans, vector[Rivals]* rivals, int64_t capacity, int banks
) noexcept nogil:
    """Try each buffer in both halves of a row, from the start of each of `banks` banks. Returns the bytes used."""
    cdef vector[Span] placed
    cdef Span span
    cdef Buffer* buffer
    cdef int64_t weight, least, top = 0
    cdef size_t index
    cdef int choice
    for index in range(spans.size()):
        program.buffers[spans[0][index].buffer].address = -1
    for index in range(spans.size()):
        span, least = spans[0][index], -1
        buffer = &program.buffers[span.buffer]
        for choice in range(2 * banks):
            buffer.address = lowest_gap(&span, &placed, choice // 2 * BANK_BYTES + choice % 2 * BANK_ROW_BYTES // 2)
            if buffer.address + span.bytes <= capacity:
                weight = conflicts_of(program, rivals, span.buffer)
                if least < 0 or weight < least or (weight == least and buffer.address < span.address):
                    least, span.address = weight, buffer.address
        if least < 0:
            return capacity + 1
        buffer.address, top = span.address, max(top, span.address + span.bytes)
        insert_by_address(&span, &placed)
    return top


cdef int64_t avoid_bank_conflicts(Program* program, vector[Span]* spans, int64_t top, int64_t capacity) noexcept nogil:
    """The spans are packed into `top` bytes. They move only if that fits and does better. Returns the bytes used."""
    cdef vector[Rivals] rivals
    cdef int64_t used, weight, least
    cdef size_t index
    cdef int banks
    find_rivals(program, &rivals)
    least = conflicts_of(program, &rivals, -1)
    if spans.size() * (spans.size() + rivals.size()) > MAX_BANK_WORK:
        return top
    for banks in range(1, 4):
        if not least:
            break
        used = place_apart(program, spans, &rivals, capacity, banks)
        weight = conflicts_of(program, &rivals, -1)
        if used <= capacity and weight < least:
            least, top = weight, used
            for index in range(spans.size()):
                spans[0][index].address = program.buffers[spans[0][index].buffer].address
    for index in range(spans.size()):
        program.buffers[spans[0][index].buffer].address = spans[0][index].address
    return top
