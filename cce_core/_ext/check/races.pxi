# Finds accesses that nothing orders, whatever the timing: by vector clocks among pipes and among cores that
# signal, and by claims among cores that do not.

cdef enum WriteKind:  # a Claim's `how`
    PLAIN_WRITE
    WRITE_AFTER_READ
    ATOMIC  # and upwards: one for each operation and type


cdef inline void issue(Chip* chip, int pipe) noexcept nogil:
    """Start an instruction: the accesses that follow are its own."""
    chip.pipe = pipe
    if chip.checks_races:
        chip.order.issued[pipe] += 1
        chip.order.complete[<int>Pipe.S][<int>Pipe.S] = chip.order.issued[<int>Pipe.S]


cdef inline uint32_t byte_mask(int64_t start, int64_t stop) noexcept nogil:
    """The bytes of a block that lie in start..stop, both counted from its first byte."""
    return <uint32_t>((1ULL << min(stop, <int64_t>32)) - (1ULL << max(start, <int64_t>0)))


cdef void open_orders(Chip* chip, size_t count) noexcept nogil:
    chip.orders.resize(count)
    chip.order = chip.orders.data()
    memset(chip.order, 0, count * sizeof(PipeOrder))


cdef void start_race_checks(Chip* chip, bint among_pipes) noexcept nogil:
    chip.checks_races, chip.pipes_in_order = True, not among_pipes
    open_orders(chip, 1)
    chip.accesses.resize(1)  # so that 0 can end a list
    chip.free_access = 0


cdef inline bint checks_pipes(const Chip* chip) noexcept nogil:
    return chip.checks_races and not chip.pipes_in_order


cdef inline int64_t* own_clock(const Chip* chip) noexcept nogil:
    """The running core's vector clock, in a mixed launch whose races are checked."""
    return &chip.exchange.clocks[(chip.core - 1) * chip.exchange.members.size() * CLOCK_WIDTH]


cdef bint flag_fault(Chip* chip, int index, const char* what) noexcept nogil:
    cdef int pipes = index // EVENT_COUNT
    return fail(
        chip, Fault.RACE, b"flag (%s, %s, EVENT_ID%d) %s",
        pipe_name(pipes // PIPE_COUNT), pipe_name(pipes % PIPE_COUNT), <int>(index % EVENT_COUNT), what,
    )


cdef bint finish_core(Chip* chip) noexcept nogil:
    cdef int index
    for index in range(FLAG_COUNT):
        if chip.order.flags[index].statement:
            chip.statement = chip.order.flags[index].statement
            return flag_fault(chip, index, b"is left up when the kernel ends")
    drain(chip, Pipe.ALL)
    return True


cdef bint raise_flag(Chip* chip, int source, int waiter, int event) noexcept nogil:
    cdef int pipe, index = flag_index(source, waiter, event)
    cdef Flag* flag = &chip.order.flags[index]
    if flag.statement:
        chip.other_statement = flag.statement
        return flag_fault(chip, index, b"is set twice with no wait between")
    flag.statement = chip.statement
    for pipe in range(PIPE_COUNT):
        flag.covers[pipe] = chip.order.complete[source][pipe]
        # The scalar pipe hands out the set, and so has passed its own waits first.
        flag.waits[pipe] = max(chip.order.waits[source][pipe], chip.order.waits[<int>Pipe.S][pipe])
    flag.covers[source] = chip.order.issued[source]
    if flag.waits[waiter] < flag.lowered_by:
        chip.other_statement = flag.last_wait
        return flag_fault(chip, index, b"may be set again before its last wait is over: nothing holds the setter back")
    return True


cdef bint await_flag(Chip* chip, int source, int waiter, int event) noexcept nogil:
    cdef int pipe, index = flag_index(source, waiter, event)
    cdef Flag* flag = &chip.order.flags[index]
    if not flag.statement:
        return flag_fault(chip, index, b"has not been set: this wait would hang")
    flag.statement = 0
    for pipe in range(PIPE_COUNT):
        chip.order.complete[waiter][pipe] = max(chip.order.complete[waiter][pipe], flag.covers[pipe])
        chip.order.waits[waiter][pipe] = max(chip.order.waits[waiter][pipe], flag.waits[pipe])
    chip.order.waits[waiter][waiter] += 1
    flag.last_wait, flag.lowered_by = chip.statement, chip.order.waits[waiter][waiter]
    return True


cdef void drain(Chip* chip, int pipe) noexcept nogil:
    cdef int other
    if pipe != Pipe.ALL:
        chip.order.complete[pipe][pipe] = chip.order.issued[pipe]
        return
    for pipe in range(PIPE_COUNT):
        for other in range(PIPE_COUNT):
            chip.order.complete[pipe][other] = chip.order.issued[other]
            chip.order.waits[pipe][other] = chip.order.waits[other][other]


cdef bint report_race(Chip* chip, PipeAccess* earlier, const char* place, bint writes) noexcept nogil:
    cdef char cure[100]
    cdef const char* before = pipe_name(earlier.pipe)
    cdef const char* now = pipe_name(chip.pipe)
    if earlier.pipe == chip.pipe:
        snprintf(cure, sizeof(cure), b"pipe_barrier(%s)", now)
    else:
        snprintf(cure, sizeof(cure), b"set_flag(%s, %s, ...) and its wait_flag", before, now)
    chip.other_statement = earlier.statement
    return fail(
        chip, Fault.RACE, b"race on %s: %s %s what %s may still be %s; missing between them: %s",
        place, now, <const char*>b"writes" if writes else <const char*>b"reads",
        before, <const char*>b"writing" if earlier.writes else <const char*>b"reading", cure,
    )


cdef bint report_core_race(Chip* chip, PipeAccess* earlier, const char* place, bint writes) noexcept nogil:
    cdef CoreName now = core_name(chip, chip.core), before = core_name(chip, earlier.core)
    chip.other_statement = earlier.statement
    return fail(
        chip, Fault.RACE, b"race between cores on %s: %s %s what %s may still be %s; no signal covers its %s",
        place, now.text, <const char*>b"writes" if writes else <const char*>b"reads",
        before.text, <const char*>b"writing" if earlier.writes else <const char*>b"reading", pipe_name(earlier.pipe),
    )


cdef inline bint is_signalled(Chip* chip, const PipeAccess* earlier) noexcept nogil:
    """Whether another core's access is known here to be complete."""
    return chip.exchange != NULL and earlier.serial <= own_clock(chip)[(earlier.core - 1) * CLOCK_WIDTH + earlier.pipe]


cdef inline bint precedes(Chip* chip, const PipeAccess* earlier) noexcept nogil:
    if chip.pipes_in_order:
        return True
    if earlier.pipe == chip.pipe and earlier.serial == chip.order.issued[chip.pipe]:
        return True  # within one instruction, the overlap rules apply instead
    if earlier.pipe == Pipe.S and not earlier.writes:
        if earlier.statement == chip.statement or earlier.serial > chip.operand_loads:
            return True  # an instruction cannot start before its own operands are loaded
    return earlier.serial <= chip.order.complete[chip.pipe][earlier.pipe]


cdef PipeAccess* record(Chip* chip, int32_t* head, uint32_t bytes, int writes, int core) noexcept nogil:
    """Add an access to a block's list, dropping those it stands for. Returns one that it races with, or NULL."""
    cdef int32_t* link = head
    cdef int32_t index
    cdef PipeAccess* earlier
    cdef bint commutes
    while link[0]:
        earlier = &chip.accesses[link[0]]
        if earlier.bytes & bytes:
            commutes = writes == earlier.writes and writes != 1
            if earlier.core != core:
                if not (commutes or is_signalled(chip, earlier)):
                    return earlier
            elif (writes or earlier.writes) and not precedes(chip, earlier):
                return earlier
            if writes == 1 or (commutes and earlier.pipe == chip.pipe and earlier.core == core):
                earlier.bytes &= ~bytes
        if earlier.bytes:
            link = &earlier.next
        else:
            index = link[0]
            link[0] = earlier.next
            earlier.next = chip.free_access
            chip.free_access = index
    index = chip.free_access
    if index:
        chip.free_access = chip.accesses[index].next
    else:
        index = <int32_t>chip.accesses.size()
        chip.accesses.resize(index + 1)
    chip.accesses[index] = PipeAccess(
        chip.order.issued[chip.pipe], bytes, chip.statement, head[0], chip.pipe, writes, core
    )
    head[0] = index
    return NULL


cdef inline int atomic_kind(const Registers* registers) noexcept nogil:
    """Atomic stores commute only with those of the same kind."""
    cdef int operation = (registers.atomic == Op.MAX) + 2 * (registers.atomic == Op.MIN)
    cdef int dtype = DType.FLOAT32 if registers.atomic_type == TYPE_OF_POINTER else registers.atomic_type
    return <int>WriteKind.ATOMIC + 3 * dtype + operation


cdef uint32_t written_bytes(Chip* chip, int32_t index) noexcept nogil:
    """Of the block whose list starts here. Only a write ever drops a write from it."""
    cdef uint32_t written = 0
    while index:
        written |= chip.accesses[index].bytes if chip.accesses[index].writes else 0
        index = chip.accesses[index].next
    return written


cdef bint report_block(
    Chip* chip, const Region* region, int64_t block, uint32_t bytes, PipeAccess* earlier, bint writes
) noexcept nogil:
    """With no `earlier`, the bytes are undefined."""
    cdef char place[160]
    cdef int64_t first = 0, stop = 32
    while not bytes >> first & 1:
        first += 1
    while not bytes >> (stop - 1) & 1:
        stop -= 1
    snprintf(place, sizeof(place), b"bytes %ld..%ld of %.80s", block * 32 + first, block * 32 + stop, region.name)
    if not earlier:
        return fail(chip, Fault.ILLEGAL, b"reads %s, which nothing has written: a workspace starts undefined", place)
    if earlier.core and earlier.core != chip.core:
        return report_core_race(chip, earlier, place, writes)
    return report_race(chip, earlier, place, writes)


cdef bint touch_block(Chip* chip, const Region* region, int64_t block, uint32_t bytes, bint writes) noexcept nogil:
    cdef int how = writes != 0, core = chip.core if region.orders_cores else 0
    cdef uint32_t undefined = 0
    if region.orders_cores:
        if writes and chip.registers.atomic and chip.pipe != Pipe.S:
            how = atomic_kind(&chip.registers)
        # A transfer may carry the gaps between the elements that it is for.
        if region.starts_undefined and (how > 1 or (not writes and chip.pipe == Pipe.S)):
            undefined = bytes & ~written_bytes(chip, region.accesses[block])
    if undefined:
        return report_block(chip, region, block, undefined, NULL, writes)
    cdef PipeAccess* earlier = record(chip, region.accesses + block, bytes, how, core)
    return not earlier or report_block(chip, region, block, bytes & earlier.bytes, earlier, writes)


cdef bint touch(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil:
    """Note an access, already known to be in bounds, by the running instruction."""
    cdef int64_t at, stop = min(start + size, region.size)
    cdef Claim* held
    if region.claims and not writes:
        for at in range(start, stop):
            held = region.claims + at
            held.reader = chip.core
            chip.saw_shared_read |= held.writer != 0 and held.writer != chip.core
    if region.accesses and start < stop:
        for at in range(start >> 5, (stop + 31) >> 5):
            if not touch_block(chip, region, at, byte_mask(start - at * 32, stop - at * 32), writes):
                return False
    return True


cdef bint touch_compared(Chip* chip, bint writes) noexcept nogil:
    cdef PipeAccess* earlier = NULL
    if checks_pipes(chip):
        earlier = record(chip, &chip.order.compared_accesses, 1, writes != 0, 0)
    return not earlier or report_race(chip, earlier, b"the compare mask", writes)


cdef bint claim(Chip* chip, const Region* region, int64_t start, int64_t size, const uint8_t* bytes) noexcept nogil:
    """Note that this core is about to write `bytes` to GM, or to store atomically if they are NULL."""
    cdef int64_t at
    cdef int how
    cdef Claim* held
    for at in range(start, min(start + size, region.size)):
        held = region.claims + at
        if not bytes:
            how = atomic_kind(&chip.registers)
        else:
            how = WriteKind.WRITE_AFTER_READ if held.reader == chip.core else WriteKind.PLAIN_WRITE
        chip.saw_shared_read |= held.reader != 0 and held.reader != chip.core
        if held.writer == chip.core:
            if held.how >= WriteKind.ATOMIC and how != held.how:
                held.how = WriteKind.WRITE_AFTER_READ if how >= WriteKind.ATOMIC else how
            continue
        if held.writer and not (how == held.how and how >= WriteKind.ATOMIC):
            if how >= WriteKind.ATOMIC and held.how >= WriteKind.ATOMIC:
                return core_fault(chip, Fault.RACE, region, at, b", with different atomic operations")
            if how != WriteKind.PLAIN_WRITE or held.how != WriteKind.PLAIN_WRITE:
                return core_fault(chip, Fault.RACE, region, at, b", and one of them reads it first")
            if bytes[at - start] != region.bytes[at]:
                return core_fault(chip, Fault.RACE, region, at, b", with different values")
            chip.saw_shared_write = True
            if not chip.allows_shared_writes:
                return core_fault(chip, Fault.SHARED_WRITE, region, at, b"")
        held.writer, held.how = chip.core, how
    return True


cdef bint core_fault(Chip* chip, int fault, const Region* region, int64_t at, const char* detail) noexcept nogil:
    return fail(
        chip, fault, b"race between cores: blocks %d and %d both write byte %ld of %.80s%s",
        <int>(region.claims[at].writer - 1), <int>(chip.core - 1), at, region.name, detail,
    )


cdef void note_scalar_write(Chip* chip, const Region* region, int64_t start) noexcept nogil:
    """A nest defines the result, so it is never at fault; but if its own cores meet, those of its lowering may."""
    chip.saw_shared_write |= region.claims[start].writer != 0 and region.claims[start].writer != chip.core
    region.claims[start].writer = chip.core
