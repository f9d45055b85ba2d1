# Whether each nest of a loop's body may run all its iterations before the next nest runs any.

cdef enum:
    MOST_PAIRED = 16  # nests that are compared pair by pair

# All that the body does to one buffer from outside it. An index is split into a part that is a multiple of
# `modulus`, and a small part that moves by `step` in each iteration. Indices can be equal only if those parts are.
cdef struct Traffic:
    AffineAccess* first
    int first_group
    bint several_groups
    bint written
    bint irregular
    int64_t step
    int64_t modulus
    Range small
    int64_t lowest_read  # among the nests so far, in the direction of the step
    int64_t lowest_write


cdef inline bint is_large(int64_t stride, Traffic* traffic, int64_t trips) noexcept nogil:
    return magnitude(stride) >= magnitude(traffic.step) * trips


cdef Range small_part(Nest* nest, AffineAccess* access, Traffic* traffic, int64_t trips) noexcept nogil:
    """Mirrored if the step is negative."""
    cdef int64_t offset = access.offset - traffic.first.offset, modulus = traffic.modulus
    cdef int axis
    if modulus:
        offset -= (offset + (modulus if offset > 0 else -modulus) // 2) // modulus * modulus
    cdef Range part = Range(offset, offset)
    for axis in range(nest.rank):
        if not is_large(access.stride[axis], traffic, trips):
            stretch(&part, access.stride[axis] * (nest.extent[axis] - 1))
    return part if traffic.step > 0 else Range(-part.high, -part.low)


cdef void note_access(Traffic* traffic, Nest* nest, int k, int group, int64_t trips) noexcept nogil:
    cdef AffineAccess* access = &nest.operand[k]
    cdef int axis
    traffic.several_groups |= traffic.first_group != group
    traffic.written |= k == 0
    traffic.irregular |= access.shift != 0 or not same_terms(access.terms, traffic.first.terms)
    for axis in range(nest.rank):
        if is_large(access.stride[axis], traffic, trips):
            traffic.modulus = gcd(traffic.modulus, access.stride[axis])


cdef inline Traffic* traffic_of(vector[Traffic]* all_traffic, Buffer* buffer, int stamp) noexcept nogil:
    """NULL unless the order of accesses to the buffer is at stake."""
    if buffer == NULL or buffer.traffic.stamp != stamp:
        return NULL
    cdef Traffic* traffic = &all_traffic[0][buffer.traffic.index]
    return traffic if traffic.written and traffic.several_groups else NULL


cdef Footprint footprint_in_loop(
    Nest* nest, AffineAccess* access, NodeId variable, int64_t trips, StridedTerm* terms
) noexcept nogil:
    cdef int axis
    for axis in range(nest.rank):
        terms[axis] = StridedTerm(access.stride[axis], 0, nest.extent[axis] - 1, 0, 0, 0)
    terms[nest.rank] = StridedTerm(factor_of(access.terms, variable), 0, trips - 1, variable, 1, 0)
    return Footprint(access.offset, 1, terms, nest.rank + 1)


cdef bint may_meet_later(Nest* first, Nest* second, NodeId variable, int64_t trips, int private) noexcept nogil:
    """Whether the first nest, in a later iteration, may touch what the second has, and one of them writes it."""
    cdef StridedTerm terms[2][MAX_AXES + 1]
    cdef AffineAccess* a
    cdef AffineAccess* b
    cdef int i, k
    for i in range(first.operands):
        for k in range(second.operands):
            a, b = &first.operand[i], &second.operand[k]
            if (i and k) or a.buffer != b.buffer or a.buffer.slices.stamp == private:
                continue
            if a.shift or b.shift or not same_terms(a.terms, b.terms):
                return True
            if not 0 < magnitude(factor_of(a.terms, variable)) < MAX_STRIDE or may_overlap(
                footprint_in_loop(second, b, variable, trips, terms[0]),
                footprint_in_loop(first, a, variable, trips, terms[1]), 0, variable,
            ):
                return True
    return False


cdef bint can_distribute(
    Program* program, vector[Item*]* nests, NodeId variable, int64_t trips, int cut, int private
) noexcept nogil:
    """With a `cut` above 0, only that many nests are parted from the rest.

    Buffers whose slices carry the stamp `private` are private to an iteration.
    """
    cdef int first, second, count = nests.size()
    if keeps_its_distance(program, nests, variable, trips, cut, private):
        return True
    if count > MOST_PAIRED:
        return False
    for first in range(cut or count):
        for second in range(cut or first + 1, count):
            if may_meet_later(nests[0][first].nest, nests[0][second].nest, variable, trips, private):
                return False
    return True


cdef bint keeps_its_distance(
    Program* program, vector[Item*]* nests, NodeId variable, int64_t trips, int cut, int private
) noexcept nogil:
    """A test in linear time, which settles the usual cases."""
    cdef int stamp = new_stamp(program), k
    cdef vector[Traffic] all_traffic
    cdef Traffic* traffic
    cdef AffineAccess* access
    cdef Nest* nest
    cdef Range part
    cdef int64_t step, lowest
    cdef int index, group, count = nests.size()
    for index in range(count):
        nest, group = nests[0][index].nest, index >= cut if cut else index
        for k in range(nest.operands):
            access = &nest.operand[k]
            if access.buffer == NULL or access.buffer.slices.stamp == private:
                continue
            if access.buffer.traffic.stamp != stamp:
                access.buffer.traffic.stamp, access.buffer.traffic.index = stamp, all_traffic.size()
                step = factor_of(access.terms, variable)
                all_traffic.push_back(Traffic(
                    access, group, False, False, not 0 < magnitude(step) < MAX_STRIDE, step, 0,
                    Range(INT64_MAX, INT64_MIN), INT64_MAX // 2, INT64_MAX // 2,
                ))
            traffic = &all_traffic[access.buffer.traffic.index]
            note_access(traffic, nest, k, group, 0 if traffic.irregular else trips)
    for index in range(count):
        nest = nests[0][index].nest
        # What an earlier nest touches in a later iteration must lie beyond what this nest touches now.
        for k in range(nest.operands):
            traffic = traffic_of(&all_traffic, nest.operand[k].buffer, stamp)
            if traffic == NULL:
                continue
            if traffic.irregular:
                return False
            part, step = small_part(nest, &nest.operand[k], traffic, trips), magnitude(traffic.step)
            lowest = traffic.lowest_write if k else min(traffic.lowest_write, traffic.lowest_read)
            if index >= cut and part.high >= step + lowest:
                return False
            traffic.small = hull(traffic.small, part)
            if traffic.modulus and traffic.small.high - traffic.small.low + step * (trips - 1) >= traffic.modulus:
                return False
        if not (0 < cut <= index):
            for k in range(nest.operands):
                traffic = traffic_of(&all_traffic, nest.operand[k].buffer, stamp)
                if traffic and k:
                    traffic.lowest_read = min(
                        traffic.lowest_read, small_part(nest, &nest.operand[k], traffic, trips).low
                    )
                elif traffic:
                    traffic.lowest_write = min(
                        traffic.lowest_write, small_part(nest, &nest.operand[k], traffic, trips).low
                    )
    return True
