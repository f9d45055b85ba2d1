# Joins what tiling took apart: a nest and the piece that continues it, and a run of nests and its next tile.

cdef enum:
    TRIES_PER_NEST = 8  # bounds the comparisons spent on runs that turn out to differ

cdef struct Shared:  # a buffer that both tiles use
    int first_pair
    bint several_pairs
    bint written
    bint irregular
    Term* terms
    Range earlier
    Range later

cdef cppclass Joiner:
    Program* program
    vector[Item*] run
    vector[Nest] joined
    vector[Shared] shared
    vector[Buffer*] owned  # of the first tile
    int stamp
    int64_t allowance


cdef inline bint same_form(Nest* a, Nest* b) noexcept nogil:
    return a.value == b.value and a.operands == b.operands and a.atomic == b.atomic and is_plain(a) and is_plain(b)


cdef bint continues_along(Nest* first, Nest* second, int axis) noexcept nogil:
    cdef AffineAccess* a
    cdef AffineAccess* b
    cdef int k, other
    for other in range(first.rank):
        if other != axis and first.extent[other] != second.extent[other]:
            return False
    for k in range(first.operands):
        a, b = &first.operand[k], &second.operand[k]
        if b.offset != a.offset + a.stride[axis] * first.extent[axis] or not same_strides(a, b, first.rank):
            return False
    return first.extent[axis] + second.extent[axis] <= MAX_EXTENT


cdef bint extend(Nest* joined, Nest* first, Nest* second) noexcept nogil:
    """Make `joined` do all that `first` and then `second` do. They must have the same form."""
    cdef int k, axis
    cdef Nest rest
    if not 0 <= first.rank - second.rank <= 1:
        return False
    for k in range(first.operands):
        if first.operand[k].buffer != second.operand[k].buffer:
            return False
        if not same_terms(first.operand[k].terms, second.operand[k].terms):
            return False
    for axis in range(first.rank - 1, -1, -1):
        copy_nest(&rest, second)
        if rest.rank < first.rank:
            insert_axis(&rest, axis, 1)
            for k in range(first.operands):
                rest.operand[k].stride[axis] = first.operand[k].stride[axis]
        if continues_along(first, &rest, axis):
            copy_nest(joined, first)
            joined.extent[axis] += rest.extent[axis]
            joined.source = 0
            normalise(joined)
            return joined.order != Order.ORDERED
        if not first.operand[0].stride[axis]:
            break  # any axis inside it would interleave the updates of one element
    return False


cdef void join_pieces(Program* program) noexcept nogil:
    join_pieces_in(program, program.body)


cdef void join_pieces_in(Program* program, Item* item) noexcept nogil:
    cdef Nest* previous = NULL
    cdef Nest joined
    while item:
        if item.kind == Kind.NEST:
            if previous and same_form(previous, item.nest) and extend(&joined, previous, item.nest):
                copy_nest(previous, &joined)
                remove_nest(program, item)
            else:
                previous = item.nest
        elif item.kind != Kind.GONE:
            previous = NULL
            if has_body(item):
                join_pieces_in(program, item.body)
                join_pieces_in(program, item.otherwise)
        item = item.next


cdef void note_shared(Joiner* joiner, Nest* first, Nest* second, int k, int pair) noexcept nogil:
    cdef AffineAccess* access = &first.operand[k]
    cdef Range nothing = Range(INT64_MAX, INT64_MIN)
    if access.buffer.tile.stamp != joiner.stamp:
        access.buffer.tile.stamp, access.buffer.tile.shared = joiner.stamp, joiner.shared.size()
        access.buffer.tile.partner = access.buffer
        joiner.shared.push_back(Shared(pair, False, False, False, access.terms, nothing, nothing))
    cdef Shared* shared = &joiner.shared[access.buffer.tile.shared]
    shared.several_pairs |= pair != shared.first_pair
    shared.written |= k == 0
    shared.irregular |= not same_terms(access.terms, shared.terms)
    shared.irregular |= not same_terms(second.operand[k].terms, shared.terms)
    shared.earlier = hull(shared.earlier, range_of(first, access))
    shared.later = hull(shared.later, range_of(second, &second.operand[k]))


cdef bint pair_buffers(Joiner* joiner, Nest* first, Nest* second, int pair) noexcept nogil:
    """Each buffer must be shared by the tiles, or belong to one and always stand opposite the same other."""
    cdef Buffer* a
    cdef Buffer* b
    cdef int k
    for k in range(first.operands):
        a, b = first.operand[k].buffer, second.operand[k].buffer
        if a.tile.stamp == joiner.stamp:
            if a.tile.partner != b:
                return False
        elif a != b:
            if b.tile.stamp == joiner.stamp or not (is_movable(a) and is_movable(b)) or not are_alike(a, b):
                return False
            if a.tile.depth != b.tile.depth or a.tile.depth != joiner.run[0].tile_depth:
                return False
            a.tile.stamp, a.tile.partner, a.tile.uses, a.tile.start = joiner.stamp, b, 0, a.span
            b.tile.stamp = joiner.stamp
            b.tile.partner = NULL
            joiner.owned.push_back(a)
        if a == b:
            note_shared(joiner, first, second, k, pair)
        else:
            a.tile.uses += 1
    return True


cdef bint repeats(Joiner* joiner, Nest* first, Nest* second) noexcept nogil:
    """Whether both nests fill a private buffer of their own with the same values, such as a scalar from GM."""
    cdef Buffer* buffer = first.operand[0].buffer
    cdef int k
    if buffer.tile.partner == buffer or buffer.writes != 1 or not same_box(first, second) or repeated_axes(first):
        return False
    for k in range(first.operands):
        buffer = first.operand[k].buffer
        if not same_index(&first.operand[k], &second.operand[k], first.rank):
            return False
        if (
            k
            and (joiner.shared[buffer.tile.shared].written if buffer.tile.partner == buffer else buffer.tile.start != 0)
        ):
            return False
    return True


cdef bint tiles_are_independent(Joiner* joiner) noexcept nogil:
    cdef Shared* shared
    cdef Buffer* buffer
    cdef size_t index
    for index in range(joiner.shared.size()):
        shared = &joiner.shared[index]
        if shared.written and shared.several_pairs and (shared.irregular or overlap(shared.earlier, shared.later)):
            return False
    for index in range(joiner.owned.size()):
        buffer = joiner.owned[index]
        if (
            buffer.tile.uses != buffer.reads + buffer.writes
            or buffer.tile.uses != buffer.tile.partner.reads + buffer.tile.partner.writes
        ):
            return False
    return True


cdef int64_t growth(Joiner* joiner, Nest* nest, int64_t* live) noexcept nogil:
    """Bytes that the second tile's live buffers add at this nest. `uses` counts down from all uses."""
    cdef Buffer* buffer
    cdef int64_t size, ending = 0
    cdef int k
    for k in range(nest.operands):
        buffer = nest.operand[k].buffer
        if buffer.tile.partner != buffer:
            size = block_bytes(buffer, buffer.tile.partner.span)
            live[0] += size if buffer.tile.uses == buffer.reads + buffer.writes else 0
            buffer.tile.uses -= 1
            ending += size if buffer.tile.uses == 0 else 0
    live[0] -= ending
    return live[0] + ending


cdef bint try_join(Joiner* joiner, int start, int period) noexcept nogil:
    cdef Program* program = joiner.program
    cdef Item** tile = &joiner.run[start]
    cdef Buffer* buffer
    cdef Nest second
    cdef int64_t live = 0, peak = 0, ratio = 1
    cdef int pair, k
    cdef size_t index
    joiner.stamp = new_stamp(program)
    joiner.shared.clear()
    joiner.owned.clear()
    for pair in range(period):
        joiner.allowance -= 1
        if not same_form(tile[pair].nest, tile[period + pair].nest):
            return False
        if not pair_buffers(joiner, tile[pair].nest, tile[period + pair].nest, pair):
            return False
    if not tiles_are_independent(joiner):
        return False
    survey_if_needed(program)
    joiner.joined.resize(period)
    for pair in range(period):
        copy_nest(&second, tile[period + pair].nest)
        if first_use(tile[pair].nest) and repeats(joiner, tile[pair].nest, &second):
            tile[pair].nest.operand[0].buffer.tile.start = 0
            copy_nest(&joiner.joined[pair], tile[pair].nest)
        else:
            for k in range(second.operands):
                buffer = second.operand[k].buffer = tile[pair].nest.operand[k].buffer
                second.operand[k].offset += buffer.tile.start if buffer.tile.partner != buffer else 0
            if not extend(&joiner.joined[pair], tile[pair].nest, &second):
                return False
        tile[period + pair].held = tile[pair].held + growth(joiner, tile[pair].nest, &live)
        peak = max(peak, tile[period + pair].held)
        ratio = max(ratio, padding_ratio(program.machine, &joiner.joined[pair]))
    if peak * ratio > program.tile_budget + program.tile_budget // 4:
        return False
    for index in range(joiner.owned.size()):
        buffer = joiner.owned[index]
        resize_buffer(buffer, max(buffer.span, buffer.tile.start + buffer.tile.partner.span))
    for pair in range(period):
        copy_nest(tile[pair].nest, &joiner.joined[pair])
        remove_nest(program, tile[period + pair])
        tile[pair].held = tile[period + pair].held
        tile[period + pair] = tile[pair]
    return True


cdef inline bint first_use(Nest* nest) noexcept nogil:
    cdef Buffer* buffer = nest.operand[0].buffer
    return buffer.tile.uses == buffer.reads + buffer.writes


cdef int tile_start(Joiner* joiner, int floor, int start, int period) noexcept nogil:
    """Step back from two nests that match to the start of their tiles: after the previous store to GM."""
    cdef int lowest = max(floor, start - period + 1)
    while start > lowest and not in_gm(&joiner.run[start - 1].nest.operand[0]):
        joiner.allowance -= 1
        if not same_form(joiner.run[start - 1].nest, joiner.run[start - 1 + period].nest):
            break
        start -= 1
    return start


cdef void join_run(Joiner* joiner) noexcept nogil:
    """Two nests of one form that use the same argument suggest where a tile repeats."""
    cdef int count = joiner.run.size(), floor = 0, position = 0, k, earlier, start, period
    cdef Nest* nest
    joiner.allowance = TRIES_PER_NEST * count
    while position < count and joiner.allowance > 0:
        nest = joiner.run[position].nest
        k = 0 if in_gm(&nest.operand[0]) else nest.operands - 1
        position += 1
        if not in_gm(&nest.operand[k]):
            continue
        earlier, nest.operand[k].buffer.tile.last_user = nest.operand[k].buffer.tile.last_user, position - 1
        period = position - 1 - earlier
        if earlier < floor or period <= 0 or not same_form(joiner.run[earlier].nest, nest):
            continue
        start = tile_start(joiner, floor, earlier, period)
        if start + 2 * period <= count and try_join(joiner, start, period):
            position = floor = start + period
    joiner.run.clear()


cdef void join_tiles_in(Joiner* joiner, Item* item, int depth) noexcept nogil:
    while item:
        if item.kind == Kind.NEST:
            item.tile_depth = depth
            joiner.run.push_back(item)
        elif item.kind == Kind.ALLOCATION:
            item.buffer.tile.depth = depth
        elif item.kind != Kind.GONE:
            join_run(joiner)
            if has_body(item):
                join_tiles_in(joiner, item.body, depth + 1)
                join_tiles_in(joiner, item.otherwise, depth + 1)
        item = item.next
    join_run(joiner)


cdef void join_tiles(Program* program) noexcept nogil:
    cdef Joiner joiner
    joiner.program, program.needs_survey = program, True
    joiner.run.reserve(USUAL_COUNT)
    join_tiles_in(&joiner, program.body, 0)
