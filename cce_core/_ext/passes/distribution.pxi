# Whether each nest of a loop's body may run all its iterations before the next nest runs any.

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


cdef bint can_distribute(
    Program* program, vector[Item*]* nests, NodeId variable, int64_t trips, int cut, int private
) noexcept nogil:
    """With a `cut` above 0, only that many nests are parted from the rest.

    Buffers whose slices carry the stamp `private` are private to an iteration.
    """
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
