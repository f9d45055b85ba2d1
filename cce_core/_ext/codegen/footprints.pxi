# Records the bytes that a statement touches, as a run of bytes displaced by a sum of strided terms.

cdef enum:
    LARGEST_INDEX = 200  # nodes; a larger index is not looked into
    MAX_LET_CHAIN = 3
    LOOSE_BOUND = 1 << 22  # an extent that may be this large is bounded by its type, not by the kernel

cdef double FARTHEST = 2.0 ** 56  # bytes; sums of terms below this cannot overflow


cdef Interval range_of(Program* program, NodeId expression) noexcept nogil:
    cdef Node* node = at(program.arena, expression)
    cdef Interval inner, widest = Interval(lowest_integer(node.dtype), highest_integer(node.dtype))
    cdef Known bounds
    if node.op == Op.INT:
        return Interval(int_value(program.arena, expression), int_value(program.arena, expression))
    if node.dtype == DType.INT32:
        bounds = known(&program.ranges, expression)
        return Interval(bounds.low, max(bounds.low, bounds.high))
    if node.op == Op.CAST and is_integer(dtype_of(program.arena, node.operand)):
        inner = range_of(program, node.operand)
        if widest.low <= inner.low and inner.high <= widest.high:
            return inner
    return widest


cdef Interval size_range(Program* program, NodeId expression) noexcept nogil:
    """The bounds of a count, length or stride, within 0..ENDLESS."""
    cdef Interval bounds = range_of(program, expression)
    return Interval(min(max(bounds.low, 0), ENDLESS), min(max(bounds.high, 0), ENDLESS))


cdef void keep_alive(Program* program, int index) noexcept nogil:
    """Note a use by the last step. A value may cross the iterations of any loop that the declaration is outside."""
    cdef Buffer* buffer = &program.buffers[index]
    cdef int user = <int>program.steps.size() - 1
    if <size_t>buffer.loop_depth < program.open_loops.size():
        user = program.open_loops[buffer.loop_depth]
    buffer.first = buffer.first if buffer.first else user
    buffer.last = user


cdef int level_of(Program* program, NodeId expression) noexcept nogil:
    cdef Node* node = at(program.arena, expression)
    cdef int index, level = 0
    if node.uses & USES_LOAD:
        return VOLATILE
    if node.op == Op.VAR:
        return program.symbols[expression].index
    if not node.uses & USES_VARIABLES:
        return 0
    if node.uses & USES_CALL or tree_size(program.arena, expression) > LARGEST_INDEX:
        return VOLATILE
    for index in range(child_slots(node.op)):
        level = max(level, level_of(program, slots(node)[index]))
    return level


cdef inline NodeId bound_value(Program* program, NodeId expression) noexcept nogil:
    """What a let's variable stands for, unless that is read from memory; any other expression itself."""
    cdef Node* definition = at(program.arena, program.symbols[expression].definition)
    return definition.definition if definition.op == Op.LET and not definition.uses & USES_LOAD else expression


cdef inline NodeId as_limit(Program* program, NodeId count) noexcept nogil:
    count = bound_value(program, count)
    return 0 if op_of(program.arena, count) == Op.INT or level_of(program, count) == VOLATILE else count


cdef void add_term(Program* program, StridedTerm term) noexcept nogil:
    cdef MemoryAccess* access = &program.accesses.back()
    cdef size_t index
    # A tile loop's variable that a branch pins to one value still tells that tile from the others.
    cdef bint keeps_atom = term.atom and program.buffers[access.buffer].scope == Scope.GM
    if fabs(<double>term.stride) * max(fabs(<double>term.low), fabs(<double>term.high)) > FARTHEST:
        access.run = ENDLESS
    elif term.low == term.high and not keeps_atom:
        access.base += term.stride * term.low
        if fabs(<double>access.base) > FARTHEST:
            access.base, access.run = 0, ENDLESS
    elif term.stride:
        if term.atom:
            for index in range(<size_t>access.first_term, program.terms.size()):
                if program.terms[index].atom == term.atom:
                    term.stride += program.terms[index].stride
                    program.terms[index] = program.terms.back()
                    program.terms.pop_back()
                    add_term(program, term)
                    return
        program.terms.push_back(term)


cdef void add_atom(Program* program, NodeId atom, int64_t stride) noexcept nogil:
    cdef Interval bounds = range_of(program, atom)
    cdef StridedTerm term = StridedTerm(stride, bounds.low, bounds.high, atom, level_of(program, atom), 0)
    cdef Node* loop = at(program.arena, program.symbols[atom].definition)
    if loop.op == Op.FOR and is_int_equal(program.arena, loop.start, 0):
        term.limit = as_limit(program, loop.extent)
    add_term(program, term)


cdef void add_index(Program* program, NodeId index, int width) noexcept nogil:
    """Add `width` bytes for each unit of `index`."""
    cdef LinearForm form
    cdef int term
    if tree_size(program.arena, index) > LARGEST_INDEX or not find_form(
        &program.ranges, &form, index, MAX_LET_CHAIN * THROUGH_LETS
    ):
        add_atom(program, index, width)
        return
    add_term(program, StridedTerm(width, form.constant, form.constant, 0, 0, 0))
    for term in range(form.count):
        add_atom(program, form.nodes[term], width * form.factors[term])


cdef void begin(Program* program, int index, int pipe, bint writes) noexcept nogil:
    cdef int step = <int>program.steps.size() - 1
    program.accesses.push_back(MemoryAccess(0, 0, 0, 0, <int>program.terms.size(), 0, index, step, pipe, writes, -1))
    program.buffers[index].pipes |= 1 << pipe
    program.buffers[index].written |= writes
    program.steps[step].pipes |= 1 << pipe
    keep_alive(program, index)


cdef void open_access(Program* program, NodeId place, int pipe, bint writes) noexcept nogil:
    """`place` is a POINTER, LOAD or STORE."""
    cdef Node node = at(program.arena, place)[0]
    begin(program, program.symbols[node.buffer].index, pipe, writes)
    add_index(
        program, node.index, byte_width(node.dtype if node.op == Op.POINTER else dtype_of(program.arena, node.buffer))
    )


cdef void add_axis(Program* program, int64_t count, Interval stride, int64_t unit) noexcept nogil:
    """Repeat the access up to `count` times, `stride` units apart."""
    if count <= 1:
        return
    if stride.low == stride.high:
        add_term(program, StridedTerm(capped_product(stride.low, unit), 0, count - 1, 0, VOLATILE, 0))
    else:
        add_term(program, StridedTerm(unit, 0, capped_product(count - 1, stride.high), 0, VOLATILE, 0))


cdef bint extend_clamped_start(Program* program, NodeId count, int64_t stride) noexcept nogil:
    """For `end - start` steps from a `start` that is a maximum, as after padding: they stay below `end`."""
    cdef LinearForm form
    cdef StridedTerm* term
    cdef int64_t end
    cdef size_t index
    cdef int part, start
    for index in range(<size_t>program.accesses.back().first_term, program.terms.size()):
        term = &program.terms[index]
        if term.stride != stride or op_of(program.arena, term.atom) != Op.MAX:
            continue
        if tree_size(program.arena, count) > LARGEST_INDEX or not find_form(&program.ranges, &form, count, 0):
            return False
        end, start = form.constant, -1
        for part in range(form.count):
            if form.nodes[part] == term.atom and form.factors[part] == -1:
                start = part
            elif form.factors[part] == 1:
                end += min(range_of(program, form.nodes[part]).high, ENDLESS)
            else:
                return False
        if start >= 0 and term.low < end < LOOSE_BOUND:
            term[0] = StridedTerm(stride, term.low, end - 1, 0, VOLATILE, 0)
            return True
    return False


cdef void add_counted_axis(Program* program, NodeId count, Interval stride, int64_t unit) noexcept nogil:
    """As `add_axis`, but remembering the count, so that a tail which starts where this ends is seen to be apart."""
    cdef size_t terms = program.terms.size()
    if stride.low == stride.high and extend_clamped_start(program, count, capped_product(stride.low, unit)):
        return
    add_axis(program, size_range(program, count).high, stride, unit)
    if program.terms.size() > terms and stride.low == stride.high:
        program.terms.back().limit = as_limit(program, count)


cdef void close_access(Program* program, int64_t skipped, int64_t run) noexcept nogil:
    cdef MemoryAccess* access = &program.accesses.back()
    cdef Buffer* buffer = &program.buffers[access.buffer]
    cdef StridedTerm* term
    cdef size_t index
    if access.run == ENDLESS or program.terms.size() > <size_t>(access.first_term + MAX_STRIDED_TERMS):
        program.terms.resize(access.first_term)
        access.base, skipped, run = 0, 0, ENDLESS
    access.base += skipped
    access.run = run
    access.term_count = <int>program.terms.size() - access.first_term
    access.low, access.high = access.base, access.base + run
    for index in range(<size_t>access.first_term, program.terms.size()):
        term = &program.terms[index]
        access.low += min(term.stride * term.low, term.stride * term.high)
        access.high += max(term.stride * term.low, term.stride * term.high)
    access.low = min(max(access.low, 0), ENDLESS)
    access.high = max(min(access.high, ENDLESS if buffer.scope == Scope.GM else buffer.bytes), 0)


cdef void access_whole(Program* program, int buffer, int pipe, bint writes) noexcept nogil:
    begin(program, buffer, pipe, writes)
    close_access(program, 0, ENDLESS)


cdef void record_loads(Program* program, NodeId expression) noexcept nogil:
    """Record the scalar reads in an expression, and the buffers whose address it takes."""
    cdef Node node = at(program.arena, expression)[0]
    cdef int index, step = <int>program.steps.size() - 1
    if not node.uses & (USES_LOAD | USES_CALL) and node.op != Op.POINTER and node.op != Op.LIST:
        return
    if program.symbols[expression].seen == step:
        return
    program.symbols[expression].seen = step
    if node.op == Op.LIST:
        for index in range(count_of(program.arena, expression)):
            record_loads(program, item(program.arena, expression, index))
    elif node.op == Op.LOAD:
        record_loads(program, node.index)
        open_access(program, expression, Pipe.S, False)
        close_access(program, 0, byte_width(node.dtype))
    elif node.op == Op.POINTER:
        record_loads(program, node.index)
        keep_alive(program, program.symbols[node.buffer].index)
        for index in range(<int>program.escaped.size()):
            if program.escaped[index] == program.symbols[node.buffer].index:
                return
        program.escaped.push_back(program.symbols[node.buffer].index)
    else:
        operands = 1 if node.op == Op.CALL else child_slots(node.op)
        for index in range(operands):
            record_loads(program, slots(&node)[index])
