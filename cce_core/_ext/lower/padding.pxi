# Finds the lanes around a nest that it may overwrite: those in which no earlier store can have put anything.

cdef enum:
    MAX_WRITERS = 32

# The elements that a store may write. Modulo the period they lie from `first` to `first + width`.
cdef struct WrittenRange:
    int64_t period
    int64_t low
    int64_t high
    int64_t width


cdef NodeId loop_of(Emitter* em, NodeId variable, int region) noexcept nogil:
    cdef Node* node
    while region:
        node = at(em.arena, em.regions[region].statement)
        if node.op == Op.FOR and node.variable == variable:
            return em.regions[region].statement
        region = em.regions[region].parent
    return 0


cdef bint find_written_range(Emitter* em, WrittenRange* found, NodeId index, int region) noexcept nogil:
    """False unless the index rises linearly over static loops. The facts in force hold elsewhere, so none is used."""
    cdef LinearForm form
    cdef Node* loop
    cdef int64_t reach
    cdef int term
    if not find_form(em, &form, index, AS_WRITTEN):
        return False
    found.low = form.constant
    for term in range(form.count):
        loop = at(em.arena, loop_of(em, form.nodes[term], region))
        if form.factors[term] < 0 or op_of(em.arena, loop.start) != Op.INT or op_of(em.arena, loop.extent) != Op.INT:
            return False
        reach = form.factors[term] * max(int_value(em.arena, loop.extent) - 1, 0)
        found.low += form.factors[term] * int_value(em.arena, loop.start)
        found.high += reach
        found.width += reach if quick_remainder(form.factors[term], found.period) else 0
    found.high += found.low
    return True


cdef int outermost_loop(Emitter* em, int region, int scope) noexcept nogil:
    """The outermost loop around `region` that lies inside `scope`, or 0."""
    cdef int found = 0
    while region and region != scope:
        if op_of(em.arena, em.regions[region].statement) == Op.FOR:
            found = region
        region = em.regions[region].parent
    return found


cdef int64_t row_period(Shape* shape, int64_t block) noexcept nogil:
    return block if shape.extent[0].value <= block else round_up(shape.extent[0].value, block)


cdef bint misses_padding(Emitter* em, Shape* shape, Operand* operand, WrittenRange* other) noexcept nogil:
    cdef int64_t row = shape.extent[0].value, whole = round_up(row, per_block(operand.dtype))
    cdef int64_t first = quick_remainder(other.low, other.period)
    cdef Size start = remainder(em, operand.base, other.period)
    cdef int axis
    if other.high < lower_bound(em, operand.base) + row:
        return True
    if other.low >= upper_bound(em, operand.base) + upper_bound(em, span(em, shape, operand, shape.rank)) + whole - row:
        return True
    for axis in range(1, shape.rank):
        if operand.stride[axis].expr or quick_remainder(operand.stride[axis].value, other.period):
            return False
    if start.expr or other.low < 0 or first + other.width >= other.period or start.value + whole > other.period:
        return False
    return first + other.width < start.value + row or first >= start.value + whole


cdef void avoid_writer(Emitter* em, Shape* shape, Operand* operand, int site) noexcept nogil:
    cdef int64_t block = per_block(operand.dtype)
    cdef WrittenRange other = WrittenRange(row_period(shape, block), 0, 0, 0)
    if shape.rank > 1 and other.period > block and not operand.stride[1].expr:
        other.period = max(operand.stride[1].value, block)
    cdef NodeId index = at(em.arena, em.sites[site].statement).index
    if shape.extent[0].expr or not find_written_range(em, &other, index, em.sites[site].region):
        operand.pad_free = operand.end_free = False
        return
    if other.high >= lower_bound(em, operand.base) + lower_bound(em, span(em, shape, operand, shape.rank)):
        operand.end_free = False
    if operand.pad_free and shape.extent[0].value & (block - 1):
        operand.pad_free = misses_padding(em, shape, operand, &other)


cdef void find_free_space(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    """Set the operand's `pad_free` and `end_free`. The shape is the current statement's whole nest, in order."""
    cdef const Note* buffer = noted(em, operand.buffer)
    cdef int own = noted(em, em.statement).site, site = buffer.site
    cdef int scope = buffer.region, region = em.sites[own].region, seen = 0
    cdef int _level, loop
    operand.pad_free = operand.end_free = False
    if not own or scope_of(em, operand) != Scope.UB or buffer.opaque:
        return
    if em.absorbed < 0 or noted(em, at(em.arena, em.statement).buffer).opaque:
        return
    for _level in range(em.absorbed):
        region = em.regions[region].parent
    loop = outermost_loop(em, region, scope)
    operand.pad_free, operand.end_free = is_aligned(em, shape, operand), True
    while site and (operand.pad_free or operand.end_free):
        seen += 1
        if seen > MAX_WRITERS:
            operand.pad_free = operand.end_free = False
        elif site < own or (loop and outermost_loop(em, em.sites[site].region, scope) == loop):
            avoid_writer(em, shape, operand, site)
        site = em.sites[site].previous
