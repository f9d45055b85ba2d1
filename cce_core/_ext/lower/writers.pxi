# One walk before emission: who writes each buffer, and from that, which values can only be 0 or 1.

cdef enum:
    SMALL = 127  # whole numbers up to here are exact in every type that can hold them
    MAX_RANGE_DEPTH = 24
    MAX_RANGE_NODES = 1000

cdef enum:
    UNVISITED
    NOT_SMALL
    SETTLED

# Whole numbers from `low` to `high`; nothing is known if `low` is above `high`.
cdef struct Range:
    int low
    int high


cdef int add_region(Emitter* em, NodeId statement, int parent, bint is_else) noexcept nogil:
    em.regions.push_back(Region(statement, parent, is_else, <int>em.sites.size(), 0))
    return <int>em.regions.size() - 1


cdef void survey_store(Emitter* em, NodeId statement, int region) noexcept nogil:
    cdef NodeId buffer = at(em.arena, statement).buffer
    cdef int site = <int>em.sites.size()
    cdef Note* own = note(em, statement)
    cdef bint is_repeated = own.site != 0
    own.site = site
    cdef Note* written = note(em, buffer)
    written.opaque |= is_repeated  # a pass may have put one statement in two places, and then its Site is ambiguous
    em.sites.push_back(Site(statement, region, written.site))
    written.site = site
    if at(em.arena, statement).uses & USES_ARG_EXTREME:
        written.tracked = True
        em.has_positions = True


cdef void survey_call(Emitter* em, NodeId call) noexcept nogil:
    cdef NodeId argument, arguments = at(em.arena, call).arguments
    cdef int index, fn = at(em.arena, call).mode
    em.handwritten |= uses_vector_mask(fn) or fn == Fn.SET_VECTOR_MASK
    em.has_instructions |= is_instruction(fn) and not crosses_cores(fn)
    em.crosses_cores |= crosses_cores(fn)
    em.sets_masks |= fn == Fn.SET_VECTOR_MASK
    for index in range(count_of(em.arena, arguments)):
        argument = item(em.arena, arguments, index)
        if op_of(em.arena, argument) == Op.CALL:
            survey_call(em, argument)
        elif op_of(em.arena, argument) == Op.POINTER and (index == 0 or at(em.arena, argument).mode != Access.READ):
            note(em, at(em.arena, argument).buffer).opaque = True
        elif op_of(em.arena, argument) == Op.LOAD and fn == Fn.REG:
            note(em, at(em.arena, argument).buffer).opaque = True


cdef bint asks_for_core_kind(Arena* arena, NodeId condition) noexcept nogil:
    cdef Node* test = at(arena, condition)
    if Op.AND <= test.op <= Op.NOT and test.uses & USES_CALL:
        return asks_for_core_kind(arena, test.a) or asks_for_core_kind(arena, test.b)
    return test.op == Op.CALL and test.mode == Fn.IS_CUBE_CORE


cdef void survey_block(Emitter* em, NodeId block, int region) noexcept nogil:
    cdef NodeId statement
    cdef Node* node
    cdef Note* allocated
    cdef int index
    for index in range(count_of(em.arena, block)):
        statement = item(em.arena, block, index)
        node = at(em.arena, statement)
        if node.op == Op.STORE:
            survey_store(em, statement, region)
        elif node.op == Op.FOR:
            survey_block(em, node.body, add_region(em, statement, region, False))
        elif node.op == Op.BRANCH:
            em.has_halves |= asks_for_core_kind(em.arena, node.condition)
            survey_block(em, node.then, add_region(em, statement, region, False))
            survey_block(em, node.otherwise, add_region(em, statement, region, True))
        elif node.op == Op.PRODUCE or node.op == Op.BLOCK:
            survey_block(em, node.block if node.op == Op.PRODUCE else statement, region)
        elif node.op == Op.ALLOCATE:
            allocated = note(em, node.buffer)
            allocated.region, allocated.extents = region, node.extents
            # Other buffers may lie in or right after a buffer with an address.
            allocated.opaque |= node.address != 0
        elif node.op == Op.CORES:
            em.core = node.variable
        elif node.op == Op.LET and em.core:
            em.core_in_lets |= mentions(em.arena, node.definition, em.core)
        elif node.op == Op.EVALUATE and node.uses & USES_CALL and op_of(em.arena, node.expression) == Op.CALL:
            survey_call(em, node.expression)
        elif node.op == Op.ATTR and not region:
            em.has_fixed_tiles |= fixes_tiles(em.arena, statement)
    em.regions[region].last_site = <int>em.sites.size() - 1


cdef void survey(Emitter* em, NodeId body) noexcept nogil:
    em.sites.push_back(Site(0, 0, 0))
    survey_block(em, body, add_region(em, 0, 0, False))


cdef bint is_written(Emitter* em, NodeId buffer) noexcept nogil:
    return noted(em, buffer).site or noted(em, buffer).opaque


cdef inline Range small(double low, double high) noexcept nogil:
    if -SMALL <= low <= high <= SMALL and low == <int>low:
        return Range(<int>low, <int>high)
    return Range(1, 0)


cdef inline Range hull(Range a, Range b) noexcept nogil:
    return Range(1, 0) if a.low > a.high or b.low > b.high else Range(min(a.low, b.low), max(a.high, b.high))


cdef Range stored_range(Emitter* em, int site, NodeId flags, int depth) noexcept nogil:
    cdef Range result = value_range(em, at(em.arena, em.sites[site].statement).value, flags, depth + 1)
    while em.sites[site].previous and result.low <= result.high:
        site = em.sites[site].previous
        result = hull(result, value_range(em, at(em.arena, em.sites[site].statement).value, flags, depth + 1))
    if result.low < 0 and is_unsigned(at(em.arena, at(em.arena, em.sites[site].statement).buffer).dtype):
        return Range(1, 0)
    return result


cdef Range buffer_range(Emitter* em, NodeId buffer, int depth) noexcept nogil:
    cdef int site = note(em, buffer).site
    cdef Range result
    if at(em.arena, buffer).dtype == DType.BOOL:
        return Range(0, 1)
    if note(em, buffer).range_state == SETTLED:
        return Range(note(em, buffer).low, note(em, buffer).high)
    if not site or note(em, buffer).range_state or note(em, buffer).opaque or at(em.arena, buffer).mode == Scope.GM:
        return Range(1, 0)
    # A buffer that feeds itself by way of others meets this mark, and is left unknown.
    note(em, buffer).range_state = NOT_SMALL
    result = stored_range(em, site, 0, depth)
    if result.low > result.high:  # 0 and 1 are all it holds if they give nothing else
        result = stored_range(em, site, buffer, depth)
        result = result if 0 <= result.low <= result.high <= 1 else Range(1, 0)
    note(em, buffer).range_state = SETTLED
    note(em, buffer).low, note(em, buffer).high = result.low, result.high
    return result


cdef Range combined_range(int op, Range a, Range b) noexcept nogil:
    if a.low > a.high or b.low > b.high:
        return Range(1, 0)
    if op == Op.ADD:
        return small(a.low + b.low, a.high + b.high)
    if op == Op.SUB:
        return small(a.low - b.high, a.high - b.low)
    if op == Op.MUL:
        return small(
            min(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high),
            max(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high),
        )
    return hull(a, b) if op == Op.MIN or op == Op.MAX else Range(1, 0)


cdef Range value_range(Emitter* em, NodeId value, NodeId flags, int depth) noexcept nogil:
    """Taking the buffer `flags` to hold only 0 and 1."""
    cdef Node* node = at(em.arena, value)
    cdef Range result = Range(1, 0)
    cdef int op = node.op
    cdef NodeId a = node.a, b = node.b
    if node.dtype == DType.BOOL:
        return Range(0, 1)
    if depth > MAX_RANGE_DEPTH or tree_size(em.arena, value) > MAX_RANGE_NODES:
        return result
    if op == Op.CALL and count_of(em.arena, node.arguments):
        a, b = item(em.arena, node.arguments, 0), item(em.arena, node.arguments, count_of(em.arena, node.arguments) - 1)
        if node.mode == Fn.VADDS or node.mode == Fn.VMULS or node.mode == Fn.VECTOR_DUP:
            op = Op.ADD if node.mode == Fn.VADDS else Op.MUL if node.mode == Fn.VMULS else Op.CAST
    if op == Op.INT:
        result = small(int_value(em.arena, value), int_value(em.arena, value))
    elif op == Op.FLOAT:
        result = small(float_value(em.arena, value), float_value(em.arena, value))
    elif op == Op.LOAD:
        result = Range(0, 1) if a == flags else buffer_range(em, a, depth)
    elif op == Op.CAST:
        result = value_range(em, a, flags, depth + 1)
    elif op == Op.SELECT:
        result = hull(value_range(em, b, flags, depth + 1), value_range(em, node.otherwise, flags, depth + 1))
    elif op == Op.CALL and (node.mode == Fn.FABS or node.mode == Fn.RELU):
        result = value_range(em, a, flags, depth + 1)
        if result.low <= result.high:
            result = Range(0, max(result.high, -result.low if node.mode == Fn.FABS else 0))
    elif Op.ADD <= op <= Op.MAX:
        result = combined_range(op, value_range(em, a, flags, depth + 1), value_range(em, b, flags, depth + 1))
    return Range(1, 0) if result.low < 0 and is_unsigned(node.dtype) else result


cdef bint is_zero_or_one(Emitter* em, NodeId value) noexcept nogil:
    cdef Range known = value_range(em, value, 0, 0)
    return 0 <= known.low <= known.high <= 1
