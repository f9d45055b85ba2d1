# Whether two accesses can meet, and whether the points of one access can.

cdef enum:
    SEARCH_BUDGET = 96  # values tried before the answer is "they may"

cdef struct Problem:  # is some sum of stride[k]*x[k], with x[k] in 0..most[k], within low..high?
    int64_t stride[2 * MAX_STRIDED_TERMS]  # falling
    int64_t most[2 * MAX_STRIDED_TERMS]
    int64_t reach[2 * MAX_STRIDED_TERMS + 1]  # the largest sum from k on
    int64_t divisor[2 * MAX_STRIDED_TERMS + 1]  # of all sums from k on
    int64_t low
    int64_t high
    int count
    int budget


cdef void add_unknown(Problem* problem, int64_t stride, int64_t low, int64_t high) noexcept nogil:
    cdef int index, place = 0
    if stride < 0:
        stride, low, high = -stride, -high, -low
    problem.low -= stride * low
    problem.high -= stride * low
    if stride == 0 or low == high:
        return
    while place < problem.count and problem.stride[place] > stride:
        place += 1
    if place < problem.count and problem.stride[place] == stride:
        problem.most[place] += high - low
        return
    for index in range(problem.count, place, -1):
        problem.stride[index], problem.most[index] = problem.stride[index - 1], problem.most[index - 1]
    problem.stride[place], problem.most[place] = stride, high - low
    problem.count += 1


cdef bint solvable(Problem* problem, int first, int64_t low, int64_t high) noexcept nogil:
    if high < 0 or low > problem.reach[first]:
        return False
    if low <= 0 or high >= problem.reach[first]:
        return True
    if high - high % problem.divisor[first] < low:
        return False
    cdef int64_t stride = problem.stride[first]
    cdef int64_t value = max(-floor_divide(problem.reach[first + 1] - low, stride), 0)
    while value <= problem.most[first] and value * stride <= high:
        problem.budget -= 1
        if problem.budget < 0 or solvable(problem, first + 1, low - value * stride, high - value * stride):
            return True
        value += 1
    return False


cdef inline bint relate(
    const StridedTerm* earlier, const StridedTerm* later, int shared_level, NodeId advanced, Interval* difference
) noexcept nogil:
    """Whether more is known of two terms than their ranges. If so, narrow the later's value less the earlier's."""
    difference[0] = Interval(later.low - earlier.high, later.high - earlier.low)
    if later.atom and later.atom == earlier.atom == advanced:
        difference.low = max(difference.low, 1)
    elif later.atom and later.atom == earlier.atom and max(later.level, earlier.level) <= shared_level:
        difference[0] = Interval(max(difference.low, 0), min(difference.high, 0))
    elif later.atom and later.atom == earlier.limit and later.level <= shared_level:
        difference.low = max(difference.low, 1)
    elif earlier.atom and earlier.atom == later.limit and earlier.level <= shared_level:
        difference.high = min(difference.high, -1)
    else:
        return False
    return True


cdef bint may_overlap(Footprint earlier, Footprint later, int shared_level, NodeId advanced) noexcept nogil:
    """A short search for a solution of one linear inequality.

    Atoms up to `shared_level` have one value in both. The variable `advanced`, if any, is greater in the later.
    """
    cdef Problem problem
    cdef const StridedTerm* term
    cdef Interval difference
    cdef int index, other, paired = 0
    problem.low = earlier.base - later.base - later.run + 1
    problem.high = earlier.base - later.base + earlier.run - 1
    problem.count, problem.budget = 0, SEARCH_BUDGET
    for index in range(later.term_count):
        term = &later.terms[index]
        for other in range(earlier.term_count):
            if not paired >> other & 1 and earlier.terms[other].stride == term.stride:
                if relate(&earlier.terms[other], term, shared_level, advanced, &difference):
                    paired |= 1 << other
                    break
        else:
            difference = Interval(term.low, term.high)
        if difference.low > difference.high:
            return False
        add_unknown(&problem, term.stride, difference.low, difference.high)
    for index in range(earlier.term_count):
        if not paired >> index & 1:
            add_unknown(&problem, -earlier.terms[index].stride, earlier.terms[index].low, earlier.terms[index].high)
    problem.reach[problem.count] = problem.divisor[problem.count] = 0
    for index in range(problem.count - 1, -1, -1):
        problem.reach[index] = problem.reach[index + 1] + problem.stride[index] * problem.most[index]
        problem.divisor[index] = gcd(problem.divisor[index + 1], problem.stride[index])
    return solvable(&problem, 0, problem.low, problem.high)


cdef inline Size absolute(Size stride) noexcept nogil:
    return stride if stride.expr else fixed(magnitude(stride.value))


cdef Condition strides_clear(
    Ranges* ranges, const Size* strides, const Size* extents, int rank, int64_t run, int* overlapping
) noexcept nogil:
    """Whether each axis steps past all that the finer ones reach, from a run of `run` elements.

    Axes that never do are set in `overlapping`. Those of stride 0 are left out. Static sizes need no `ranges`.
    """
    cdef int order[MAX_CLEARED_AXES]
    cdef int64_t widths[MAX_CLEARED_AXES]
    cdef int axis, position, count = 0
    cdef Condition step, holds = ALWAYS
    cdef Size stride, reach = fixed(run)
    for axis in range(rank):
        if equals(strides[axis], 0) or equals(extents[axis], 1):
            continue
        position, widths[axis] = count, typical_value(ranges, absolute(strides[axis]))
        while position and widths[axis] < widths[order[position - 1]]:
            order[position] = order[position - 1]
            position -= 1
        order[position] = axis
        count += 1
    for position in range(count):
        axis = order[position]
        stride = absolute(strides[axis])
        step = not_above(ranges, reach, stride)
        if step == NEVER:
            overlapping[0] |= 1 << axis
            continue
        if position + 1 < count and stride.expr:  # the looser bound keeps the next condition simple
            reach = times(ranges, stride, extents[axis])
        elif position + 1 < count:
            reach = plus(ranges, reach, times(ranges, stride, offset(extents[axis], -1)))
            reach.value = min(reach.value, FAR)
        holds = both(ranges, holds, step)
    return holds
