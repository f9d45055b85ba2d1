# Reads values where they first were, in one scan: through fills, copies and broadcasts, products and repeats.

cdef enum:
    READERS_SEARCHED = 6


cdef void replace_operand(Nest* nest, Nest* result) noexcept nogil:
    count_uses(nest, -1)
    copy_nest(nest, result)
    count_uses(nest, 1)


cdef bint takes_a_scalar(Scan* scan, Nest* nest) noexcept nogil:
    """Whether the nest's instruction has a form with a scalar operand. Others need it spread over a block first."""
    cdef Node* value = at(scan.arena, nest.value)
    return operand_of(scan.arena, nest.value) or (Op.ADD <= value.op <= Op.MUL and is_float(value.dtype))


cdef bint pays(Scan* scan, Nest* result, Nest* nest, Nest* writer) noexcept nogil:
    cdef Program* program = scan.program
    cdef double before = price_of(program.machine, nest).cycles, writing = price_of(program.machine, writer).cycles
    cdef int readers = writer.operand[0].buffer.reads
    if in_gm(&nest.operand[0]) and (writer.operands == 1 or repeated_axes(writer)):
        return False
    if can_narrow(scan, result):
        return readers == 1 or writing <= 2 * before
    cdef double after = price_of(program.machine, result).cycles
    if repeated_axes(writer) == (1 << writer.rank) - 1 and writer.rank and not takes_a_scalar(scan, nest):
        after += program.machine.prices.vector_issue + 1
    return after - before <= writing / readers


cdef bint is_better_unwidened(Scan* scan, Nest* nest, int k, Nest* writer) noexcept nogil:
    """Whether the writer widens what the nest can use in narrow lanes: bytes, a float16 scale, or bfloat16 pairs."""
    cdef Node* cast = at(scan.arena, writer.value)
    cdef Node* value = at(scan.arena, nest.value)
    if cast.op != Op.CAST or not operand_of(scan.arena, cast.operand) or in_gm(&writer.operand[1]):
        return False
    if not supports(scan.program.machine, Fn.VSHR, DType.INT16) or not scan.program.has_fixed_tiles or not nest.rank:
        return False
    cdef int narrow = writer.operand[1].buffer.dtype
    if nest.operand[k].buffer.flow.definition.depth != scan.depth or not is_plain(nest):
        return False
    if cast.dtype == DType.INT32:
        return byte_width(narrow) == 1 and is_float(value.dtype)
    if narrow == DType.BFLOAT16:
        return cast.dtype == DType.FLOAT32 and nest.operand[k].stride[0] == 2
    if narrow != DType.FLOAT16 or value.op != Op.CAST or value.dtype != DType.FLOAT16 or nest.operand[k].stride[0]:
        return False
    value = at(scan.arena, value.operand)
    return is_binary(value.op) and k in (operand_of(scan.arena, value.left), operand_of(scan.arena, value.right))


cdef bint forward_operand(Scan* scan, Nest* nest, int k) noexcept nogil:
    """Read operand k from the source of the copy that wrote it, or use the constant that it was filled with."""
    cdef Nest* writer = definition_of(scan, nest.operand[k].buffer)
    cdef Nest result
    if writer == NULL or nest.operand[k].buffer == nest.operand[0].buffer and nest.order != Order.MAP:
        return False
    cdef bint unwidens = is_better_unwidened(scan, nest, k, writer)
    if writer.operands == 1:
        if not is_literal(scan.arena, writer.value) or not is_plain(nest) or nest.operand[0].buffer.positional:
            return False
        # A comparison of constants alone is exact, where one of data wraps first.
        if nest.operands == 2 and not is_float(nest.operand[k].buffer.dtype) and at(scan.arena, nest.value).depth > 2:
            return False
    elif writer.operands != 2 or not (unwidens or operand_of(scan.arena, writer.value)) or in_gm(&writer.operand[1]):
        return False
    if not inline_definition(scan, &result, nest, k, writer) or not (unwidens or pays(scan, &result, nest, writer)):
        return False
    replace_operand(nest, &result)
    return True


cdef bint can_narrow(Scan* scan, Nest* nest) noexcept nogil:
    """Whether the nest computes the same values again and again along some axis."""
    if not is_plain(nest) or nest.order != Order.MAP or not is_ordinary(nest.operand[0].buffer):
        return False
    if operand_of(scan.arena, nest.value) or is_literal(scan.arena, nest.value):
        return False
    return repeated_axes(nest) != 0


cdef void narrow(Scan* scan, Item* previous) noexcept nogil:
    """Compute each value once, in a nest put after `previous`, and leave a broadcast for readers to see through."""
    cdef Program* program = scan.program
    cdef Nest* nest = previous.next.nest
    cdef Nest* small = new_nest(program)
    cdef int axis, repeated = repeated_axes(nest)
    cdef int64_t size = 1
    copy_nest(small, nest)
    count_uses(nest, -1)
    cdef AffineAccess* kept = &small.operand[0]
    for axis in range(nest.rank):
        kept.stride[axis] = 0 if repeated >> axis & 1 else size
        size *= 1 if repeated >> axis & 1 else nest.extent[axis]
    kept.buffer, kept.offset = buffer_like(program, kept.buffer, size), 0
    kept.terms = NULL
    kept.buffer.flow.depth = scan.depth
    nest.source, nest.operands, nest.operand[1] = 0, 2, kept[0]
    nest.value = placeholder(program, 1, kept.buffer.dtype)
    for axis in range(nest.rank - 1, -1, -1):
        if repeated >> axis & 1:
            remove_axis(small, axis)
    small.source = 0
    normalise(small)
    normalise(nest)
    count_uses(small, 1)
    count_uses(nest, 1)
    cdef Item* added = insert_after(program, allocate_after(program, previous, kept.buffer), Kind.NEST)
    added.nest = small
    if not share_earlier(scan, added):
        record(scan, added)
    follow_successors(nest)


cdef inline bint starts_its_buffer(Scan* scan, Nest* nest) noexcept nogil:
    cdef Buffer* buffer = nest.operand[0].buffer
    if not is_ordinary(buffer) or buffer.flow.uses or buffer.flow.depth != scan.depth:
        return False
    return not reads_buffer(nest, buffer, -1)


cdef bint can_overwrite(Scan* scan, Nest* nest, int k, int own_uses) noexcept nogil:
    """Whether the nest may put its result where operand k is."""
    cdef Buffer* buffer = nest.operand[k].buffer
    cdef Buffer* target = nest.operand[0].buffer
    if not same_index(&nest.operand[k], &nest.operand[0], nest.rank):
        return False
    if buffer == target:
        return True
    if not is_ordinary(buffer) or buffer.flow.depth != scan.depth or uses_left(buffer) != own_uses:
        return False
    return are_alike(buffer, target) and starts_its_buffer(scan, nest)


cdef bint fuse_product(Scan* scan, Nest* nest, int k) noexcept nogil:
    """Fold the product in operand k into a sum. The fused instructions overwrite an operand, so one must be dead."""
    cdef Nest* writer = definition_of(scan, nest.operand[k].buffer)
    cdef Nest result
    cdef int source, place = 0
    if writer == NULL or op_of(scan.arena, writer.value) != Op.MUL or nest.operand[k].buffer.reads != 1:
        return False
    if at(scan.arena, writer.value).depth != 2 or not inline_definition(scan, &result, nest, k, writer):
        return False
    cdef bint scaled = at(scan.arena, writer.value).left != at(scan.arena, writer.value).right and writer.operands < 3
    for source in range(1, result.operands):
        if in_gm(&result.operand[source]) or result.order != Order.MAP:
            return False
        if source == k or source >= nest.operands:
            scaled |= is_scalar(&result, source)
        elif can_overwrite(scan, &result, source, 1):
            place = source
    # With a constant addend the instruction needs a filled block, which pays only over many repeats.
    if not place and not scaled and (nest.operands == 3 or is_long(scan, nest)):
        for source in range(1, result.operands):
            if (source == k or source >= nest.operands) and can_overwrite(scan, &result, source, 0):
                place = source
    cdef Buffer* target = nest.operand[0].buffer
    if not place or price_of(scan.program.machine, &result).cycles > price_of(scan.program.machine, nest).cycles:
        return False
    result.operand[0].buffer = result.operand[place].buffer
    normalise(&result)
    if result.order != Order.MAP:
        return False
    replace_operand(nest, &result)
    if target != nest.operand[0].buffer:
        merge_buffers(target, nest.operand[0].buffer)
    return True


cdef inline bint is_long(Scan* scan, Nest* nest) noexcept nogil:
    return price_of(scan.program.machine, nest).cycles > scan.program.machine.prices.vector_issue + 8


cdef void fuse_products(Scan* scan, Nest* nest) noexcept nogil:
    cdef Node value = at(scan.arena, nest.value)[0]
    cdef int k
    if (
        value.op != Op.ADD or value.depth != 2 or value.left == value.right or not is_plain(nest)
        or nest.order != Order.MAP
    ):
        return
    if value.dtype not in (DType.FLOAT16, DType.FLOAT32) or nest.operand[0].buffer.scope != Scope.UB or not nest.rank:
        return
    for k in range(nest.operands - 1, 0, -1):
        if fuse_product(scan, nest, k):
            return


cdef bint same_work(Nest* a, Nest* b) noexcept nogil:
    cdef int k
    if a.value != b.value or a.operands != b.operands or not same_box(a, b):
        return False
    for k in range(a.operands):
        if not same_index(&a.operand[k], &b.operand[k], a.rank) or k and a.operand[k].buffer != b.operand[k].buffer:
            return False
    return are_alike(a.operand[0].buffer, b.operand[0].buffer)


cdef bint share_earlier(Scan* scan, Item* item) noexcept nogil:
    """Remove a nest that loads or computes what an earlier one did, and use that one's buffer."""
    cdef Nest* nest = item.nest
    cdef Buffer* target = nest.operand[0].buffer
    cdef Buffer* kept
    cdef int _
    if nest.operands < 2 or target.writes != 1 or not is_plain(nest) or not starts_its_buffer(scan, nest):
        return False
    cdef Item* earlier = nest.operand[1].buffer.flow.reader
    for _ in range(READERS_SEARCHED):
        if earlier == NULL:
            return False
        kept = earlier.nest.operand[0].buffer
        if kept.flow.definition == earlier and kept.writes == 1 and same_work(earlier.nest, nest):
            if definition_of(scan, kept) != NULL and (uses_left(kept) or block_bytes(kept, kept.size) <= scan.spare):
                scan.spare -= 0 if uses_left(kept) else block_bytes(kept, kept.size)
                remove_nest(scan.program, item)
                merge_buffers(target, kept)
                return True
        earlier = earlier.previous_reader
    return False


cdef void visit_nest(Scan* scan, Item* previous) noexcept nogil:
    cdef Item* item = previous.next
    cdef Nest* nest = item.nest
    cdef int k
    follow_successors(nest)
    if not nest.atomic and not nest.symbolic:
        for k in range(nest.operands - 1, 0, -1):
            forward_operand(scan, nest, k)
        if can_narrow(scan, nest):
            narrow(scan, previous)
        if share_earlier(scan, item):
            return
        fuse_products(scan, nest)
    record(scan, item)


cdef void scan_list(Scan* scan, Item* previous) noexcept nogil:
    cdef Item* item
    scan.depth += 1
    while previous and previous.next:
        item = previous.next
        if item.kind == Kind.NEST:
            visit_nest(scan, previous)
        elif item.kind == Kind.ALLOCATION:
            item.buffer.flow.depth = scan.depth
        elif has_body(item):
            forget_writes(scan, item)
            scan_list(scan, item.body)
            forget_writes(scan, item)
            if item.otherwise:
                scan_list(scan, item.otherwise)
                forget_writes(scan, item)
        previous = item
    scan.depth -= 1


cdef void forward_values(Program* program, int64_t spare) noexcept nogil:
    cdef Scan scan = Scan(program, program.arena, 0, 0, spare)
    scan_list(&scan, program.body)
