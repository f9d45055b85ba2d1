# Moves the buffers of UB, where there is room, so that the operands of one instruction do not want the same bank.

cdef struct Rivals:  # the buffers that a vector instruction streams through at once; 0 for each that it lacks
    int result
    int sources[2]
    bint in_step  # the sources advance together, so their distance decides whether they meet
    int64_t weight

cdef enum:
    BANK_WORK = 1 << 17  # spans and rivals that a search may look at
    MAX_BANK_WORK = 1 << 20  # and its first try
    DEEPEST_WEIGHED = 6

cdef cppclass BankSearch:
    Program* program
    int64_t capacity
    vector[Rivals] rivals
    vector[vector[int]] rivals_of  # by buffer
    vector[Span] placed
    uint64_t random


cdef inline int64_t bytes_walked(Program* program, const MemoryAccess* access) noexcept nogil:
    """By one run of its instruction."""
    cdef int64_t size = access.run
    cdef int index
    for index in range(access.first_term, access.first_term + access.term_count):
        if not program.terms[index].atom:
            size = capped_product(size, program.terms[index].high + 1)
    return min(size, program.buffers[access.buffer].bytes)


cdef Rivals rivals_at(Program* program, int step) noexcept nogil:
    """The weight guesses at the cycles that a conflict costs: the repeats, times four for each level of nesting."""
    cdef const Machine* machine = program.context.machine
    cdef const MemoryAccess* access
    cdef Rivals rivals
    cdef int64_t sizes[2]
    cdef int64_t size, most = 0
    cdef int index, count = 0
    memset(&rivals, 0, sizeof(Rivals))
    for index in range(program.steps[step].first_access, program.steps[step].end_access):
        access = &program.accesses[index]
        if walks_lanes(program, access) and (access.writes or count < 2):
            size = bytes_walked(program, access)
            most = max(most, size)
            if access.writes:
                rivals.result = host_of(program, access.buffer)
            else:
                rivals.sources[count], sizes[count] = host_of(program, access.buffer), size
                count += 1
    rivals.in_step = count == 2 and sizes[0] == sizes[1]
    if rivals.in_step and rivals.sources[0] == rivals.sources[1]:  # no place can help
        return rivals
    if count and machine.repeat_price[call_at(program, step).mode] <= machine.prices.bank_conflict:
        rivals.weight = most // BANK_ROW_BYTES << 2 * min(program.steps[step].depth, <int>DEEPEST_WEIGHED)
    return rivals


cdef void find_rivals(BankSearch* search) noexcept nogil:
    cdef Program* program = search.program
    cdef Rivals rivals
    cdef int step
    search.rivals_of.resize(program.buffers.size())
    for step in range(<int>program.steps.size()):
        if program.steps[step].kind == LEAF and program.steps[step].pipes >> Pipe.V & 1:
            rivals = rivals_at(program, step)
            if rivals.weight:
                search.rivals_of[rivals.result].push_back(<int>search.rivals.size())
                if rivals.sources[0] != rivals.result:
                    search.rivals_of[rivals.sources[0]].push_back(<int>search.rivals.size())
                if rivals.sources[1] != rivals.result and rivals.sources[1] != rivals.sources[0]:
                    search.rivals_of[rivals.sources[1]].push_back(<int>search.rivals.size())
                search.rivals.push_back(rivals)


cdef inline int64_t address_in_turn(Program* program, int index, int turn) noexcept nogil:
    """Negative for a buffer that is absent or yet to be placed."""
    cdef Buffer* buffer = &program.buffers[index]
    return buffer.address + turn * buffer.doubled * buffer.bytes if index and buffer.address >= 0 else -1


cdef int64_t conflict_weight(Program* program, const Rivals* rivals) noexcept nogil:
    """Over both turns of double buffering."""
    cdef int64_t result, first, second
    cdef int turn, conflicts = 0
    for turn in range(2):
        result = address_in_turn(program, rivals.result, turn)
        first = address_in_turn(program, rivals.sources[0], turn)
        second = address_in_turn(program, rivals.sources[1], turn)
        conflicts += (
            (rivals.in_step and min(first, second) >= 0 and reads_meet(first, second))
            or (min(result, first) >= 0 and write_meets_read(result, first))
            or (min(result, second) >= 0 and write_meets_read(result, second))
        )
    return conflicts * rivals.weight


cdef int64_t conflicts_of(BankSearch* search, int buffer) noexcept nogil:
    cdef int64_t total = 0
    cdef size_t index
    for index in range(search.rivals_of[buffer].size()):
        total += conflict_weight(search.program, &search.rivals[search.rivals_of[buffer][index]])
    return total


cdef int64_t all_conflicts(BankSearch* search) noexcept nogil:
    cdef int64_t total = 0
    cdef size_t index
    for index in range(search.rivals.size()):
        total += conflict_weight(search.program, &search.rivals[index])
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


cdef inline size_t draw(BankSearch* search, size_t count) noexcept nogil:
    search.random = mix_hash(search.random, 1)
    return (search.random >> 8) % count


cdef bint place_apart(BankSearch* search, Span* span, bint at_random) noexcept nogil:
    """Try both halves of a row, from the start of each bank. Of equal places, take the lowest or any."""
    cdef Buffer* buffer = &search.program.buffers[span.buffer]
    cdef int64_t weight, least = -1
    cdef int choice, equals = 0
    for choice in range(2 * ceil_div(min(search.capacity, <int64_t>4 * BANK_BYTES), BANK_BYTES)):
        buffer.address = lowest_gap(span, &search.placed, choice // 2 * BANK_BYTES + choice % 2 * BANK_ROW_BYTES // 2)
        if buffer.address + span.bytes > search.capacity:
            continue
        weight = conflicts_of(search, span.buffer)
        if least < 0 or weight < least:
            least, span.address, equals = weight, buffer.address, 1
        elif weight == least:
            equals += 1
            if draw(search, equals) == 0 if at_random else buffer.address < span.address:
                span.address = buffer.address
    buffer.address = span.address
    insert_by_address(span, &search.placed)
    return least >= 0


cdef void lift(BankSearch* search, int buffer) noexcept nogil:
    cdef size_t index, kept = 0
    for index in range(search.placed.size()):
        search.placed[kept] = search.placed[index]
        kept += search.placed[index].buffer != buffer
    search.placed.resize(kept)


cdef bint place_all(BankSearch* search, vector[Span]* spans, bint at_random) noexcept nogil:
    """In their order, and then once more each that has a conflict, now that it knows of the later ones."""
    cdef Span* span
    cdef size_t index
    search.placed.clear()
    for index in range(spans.size()):
        search.program.buffers[spans[0][index].buffer].address = -1
    for index in range(spans.size()):
        if not place_apart(search, &spans[0][index], at_random):
            return False
    for index in range(spans.size()):
        span = &spans[0][index]
        if conflicts_of(search, span.buffer):
            lift(search, span.buffer)
            place_apart(search, span, False)
    return True


cdef void shuffle(BankSearch* search, vector[Span]* spans, bint largest_first) noexcept nogil:
    """Small buffers that come early leave holes, for which a full UB has no room."""
    cdef size_t index, other, count = spans.size()
    if largest_first:
        sort(spans.data(), spans.data() + count, is_larger)
        while count and 8 * spans[0][count - 1].bytes < spans[0][0].bytes:
            count -= 1
    for index in range(1, count):
        other = draw(search, index + 1)
        spans[0][index], spans[0][other] = spans[0][other], spans[0][index]


cdef void apply_spans(Program* program, vector[Span]* spans) noexcept nogil:
    cdef Buffer* buffer
    cdef size_t index
    for index in range(spans.size()):
        buffer = &program.buffers[spans[0][index].buffer]
        buffer.address, buffer.bytes = spans[0][index].address, spans[0][index].bytes >> buffer.doubled


cdef int64_t avoid_bank_conflicts(Program* program, vector[Span]* spans, int64_t capacity) noexcept nogil:
    """The spans are packed. They move only if that fits and does better. Returns the weight of the conflicts left."""
    cdef BankSearch search
    cdef vector[Span] order = spans[0]
    cdef int64_t weight, least
    cdef size_t index
    search.program, search.capacity, search.random = program, capacity, 0
    find_rivals(&search)
    least = all_conflicts(&search)
    cdef size_t work = spans.size() * spans.size() * 3 + search.rivals.size() * 36
    if not least or work > MAX_BANK_WORK:
        return least
    for index in range(order.size()):  # both copies then lie alike in their rows
        if program.buffers[order[index].buffer].doubled and not search.rivals_of[order[index].buffer].empty():
            order[index].bytes = round_up(order[index].bytes, 2 * BANK_ROW_BYTES)
    apply_spans(program, &order)
    for index in range(1 + min(BANK_WORK // work, <size_t>MAX_ORDERS)):
        if index:
            shuffle(&search, &order, index % 4 != 0)
        weight = all_conflicts(&search) if place_all(&search, &order, index % 2 == 0 and index > 0) else least
        if weight < least:
            least, spans[0] = weight, order
        if not least:
            break
    apply_spans(program, spans)
    return least
