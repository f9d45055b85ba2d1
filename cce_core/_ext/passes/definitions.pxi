# What a scan through the kernel knows of each buffer: the nest that last wrote it, and whether that still holds.

cdef struct Scan:
    Program* program
    Arena* arena
    int clock
    int depth
    int64_t spare  # bytes by which lifetimes may still grow


cdef inline bint is_ordinary(Buffer* buffer) noexcept nogil:
    return is_movable(buffer) and not buffer.positional


cdef inline int uses_left(Buffer* buffer) noexcept nogil:
    return buffer.reads + buffer.writes - buffer.flow.uses


cdef Nest* definition_of(Scan* scan, Buffer* buffer) noexcept nogil:
    """The nest that last wrote the buffer, if running it again here would give the same values."""
    if buffer == NULL or buffer.flow.definition == NULL:
        return NULL
    cdef Nest* nest = buffer.flow.definition.nest
    cdef int k
    for k in range(1, nest.operands):
        if nest.operand[k].buffer.flow.written >= buffer.flow.definition.clock:
            return NULL
    return nest


cdef bint can_define(Scan* scan, Nest* nest) noexcept nogil:
    cdef Buffer* buffer = nest.operand[0].buffer
    cdef int k, axis
    if not is_plain(nest) or nest.order != Order.MAP or not is_ordinary(buffer):
        return False
    for axis in range(nest.rank):
        if nest.operand[0].stride[axis] < 0:
            return False
    for k in range(1, nest.operands):
        if nest.operand[k].buffer.pinned or nest.operand[k].buffer.positional:
            return False
    return dtype_of(scan.arena, nest.value) == buffer.dtype


cdef bint lies_within(Nest* nest, int k, Nest* writer) noexcept nogil:
    """Whether operand k reads only what `writer` wrote. Splits the nest's axes to match the writer's."""
    cdef AffineAccess* grid = &writer.operand[0]
    cdef Range coordinates[MAX_AXES]
    cdef int level
    if nest.operand[k].shift or not same_terms(nest.operand[k].terms, grid.terms):
        return False
    if not split_to_fit(nest, k, grid, writer.rank) or not locate(nest, k, grid, writer.rank, coordinates):
        return False
    for level in range(writer.rank):
        if coordinates[level].low < 0 or coordinates[level].high >= writer.extent[level]:
            return False
    return True


cdef bint inline_definition(Scan* scan, Nest* result, Nest* nest, int k, Nest* writer) noexcept nogil:
    """Make `result` the nest with the writer's expression in place of operand k."""
    cdef NodeId inner[MAX_NEST_OPERANDS]
    cdef NodeId outer[MAX_NEST_OPERANDS]
    cdef int source, slot, last = nest.operands - 1
    copy_nest(result, nest)
    if last + writer.operands - 1 > MAX_NEST_OPERANDS or not lies_within(result, k, writer):
        return False
    for source in range(writer.operands - 1, 0, -1):
        slot = k if source == 1 else last + source - 1
        result.operand[slot] = result.operand[k]
        if not relocate(result, slot, &writer.operand[0], writer.rank, &writer.operand[source]):
            return False
        result.operand[slot].buffer = writer.operand[source].buffer
        result.operand[slot].terms = writer.operand[source].terms
        inner[source] = placeholder(scan.program, slot, writer.operand[source].buffer.dtype)
    result.source, result.operands = 0, last + writer.operands - 1
    if not operand_of(scan.arena, writer.value):
        for source in range(1, nest.operands):
            outer[source] = placeholder(scan.program, source, nest.operand[source].buffer.dtype)
        if writer.operands == 1:
            result.operand[k] = result.operand[last]
            outer[last] = placeholder(scan.program, k, nest.operand[last].buffer.dtype)
        outer[k] = instantiate(scan.arena, writer.value, inner)
        result.value = instantiate(scan.arena, nest.value, outer)
    # Reading the destination through the new operands is safe only if the order of iterations does not come to matter.
    normalise(result)
    for source in range(1, writer.operands):
        if writer.operand[source].buffer == nest.operand[0].buffer and result.order != Order.MAP:
            return False
    return True


cdef void merge_buffers(Buffer* gone, Buffer* kept) noexcept nogil:
    """Later nests use `kept` in place of `gone`."""
    if gone.span > kept.size:
        resize_buffer(kept, gone.span)
    kept.span = max(kept.span, gone.span)
    kept.reads += gone.reads
    kept.writes += gone.writes
    gone.flow.successor, gone.reads, gone.writes = kept, 0, 0


cdef void follow_successors(Nest* nest) noexcept nogil:
    cdef bint moved = False
    cdef int k
    for k in range(nest.operands):
        if nest.operand[k].buffer and nest.operand[k].buffer.flow.successor:
            nest.operand[k].buffer, moved = nest.operand[k].buffer.flow.successor, True
    if moved:
        nest.source = 0
        normalise(nest)


cdef void remove_overwritten(Scan* scan, Nest* nest) noexcept nogil:
    cdef Item* earlier = nest.operand[0].buffer.flow.definition
    cdef int k
    if earlier == NULL or earlier.used or earlier.depth != scan.depth or not is_plain(nest) or not writes_densely(nest):
        return
    cdef Range old = range_of(earlier.nest, &earlier.nest.operand[0]), written = range_of(nest, &nest.operand[0])
    if written.low <= old.low and old.high <= written.high:
        if same_terms(nest.operand[0].terms, earlier.nest.operand[0].terms):
            remove_nest(scan.program, earlier)
            for k in range(earlier.nest.operands):
                earlier.nest.operand[k].buffer.flow.uses -= 1


cdef void record(Scan* scan, Item* item) noexcept nogil:
    cdef Nest* nest = item.nest
    cdef Buffer* buffer
    cdef int k
    for k in range(nest.operands):
        buffer = nest.operand[k].buffer
        if buffer:
            buffer.flow.uses += 1
            if k and buffer.flow.definition:
                buffer.flow.definition.used = True
    remove_overwritten(scan, nest)
    scan.clock += 1
    item.clock, item.depth, item.used = scan.clock, scan.depth, False
    buffer = nest.operand[0].buffer
    buffer.flow.written = scan.clock
    buffer.flow.definition = item if can_define(scan, nest) else NULL
    if buffer.flow.definition != NULL and nest.operands > 1:
        item.previous_reader, nest.operand[1].buffer.flow.reader = nest.operand[1].buffer.flow.reader, item


cdef void forget_writes(Scan* scan, Item* item) noexcept nogil:
    """Around a body that may run any number of times, nothing is known of the buffers that it writes."""
    cdef Buffer* buffer
    cdef size_t index
    scan.clock += 1
    for index in range(gather_inside(scan.program, item)):
        buffer = scan.program.gathered[index].nest.operand[0].buffer
        if buffer.flow.successor:
            buffer = buffer.flow.successor
        buffer.flow.written = scan.clock
        buffer.flow.definition = NULL
