# What an expansion carries along: bindings and output. Its arithmetic is its own, as the checker relies on it.

cdef cppclass Expansion:
    Arena* arena
    void* file  # the str that errors name
    Facts* facts  # NULL unless specialising
    bint serial_gpu  # whether a loop bound to a GPU runs in order, and is not refused

    Memo meanings  # what each symbol stands for, and the expanded function under each name
    vector[Remembered] hidden  # what each open binding replaced
    Memo declared  # symbols that the output declares already
    uint64_t layer  # added to keys, so that a body being inlined sees none of the caller's bindings
    int function_depth  # a function's buffers may alias

    vector[NodeId] output  # statements that have no block yet
    vector[NodeId] scratch  # allocations that go before the statement at hand
    vector[NodeId] operands
    NodeId statement  # the one at hand
    NodeId lane  # the index of the lane at hand
    bint allows_unknown  # in a stored or evaluated value, where a user's emitter may take an unknown call
    int64_t steps_left

cdef enum:
    # An expansion may make this many nodes, and this many more for each that the arena holds.
    FREE_STEPS = 1 << 22
    STEPS_PER_NODE = 64


cdef void begin_expansion(Expansion* state, Arena* arena, void* file) noexcept nogil:
    state.arena, state.file, state.serial_gpu = arena, file, False
    state.facts = NULL
    state.layer = state.function_depth = state.statement = state.lane = state.allows_unknown = 0
    state.steps_left = FREE_STEPS + STEPS_PER_NODE * arena.nodes.size()
    reset_memo(&state.meanings)
    reset_memo(&state.declared)


cdef int refuse_expansion(Expansion* state, const char* cause, const char* name) except -1 nogil:
    """Raise a LoweringError at the statement at hand. `name` fills the braces in `cause`."""
    with gil:
        message = cause.decode().format(name.decode())
        raise statement_error(LoweringError, message, state.arena, state.statement, <str>state.file)


cdef NodeId shallow(Expansion* state, NodeId tree) except -1 nogil:
    """The tree, unless it has grown too deep for the walks that follow."""
    if at(state.arena, tree).depth > MAX_DEPTH:
        refuse_expansion(state, b"expanded, this nests more than 1000 deep", b"")
    return tree


cdef int spend(Expansion* state, int64_t steps) except -1 nogil:
    """Calls of functions that call others can multiply a kernel's size without end."""
    state.steps_left -= steps
    if state.steps_left < 0:
        with gil:
            raise LimitError(f"{<str>state.file}: expanded, the kernel grows by more than {<int>FREE_STEPS} nodes")
    return 0


cdef NodeId binding_of(Expansion* state, NodeId key) noexcept nogil:
    return recall(&state.meanings, state.layer + key)


cdef void bind(Expansion* state, NodeId key, NodeId meaning) noexcept nogil:
    state.hidden.push_back(Remembered(state.layer + key, binding_of(state, key)))
    remember(&state.meanings, state.layer + key, meaning)


cdef void unbind(Expansion* state, size_t mark) noexcept nogil:
    while state.hidden.size() > mark:
        remember(&state.meanings, state.hidden.back().key, state.hidden.back().value)
        state.hidden.pop_back()


cdef NodeId declare(Expansion* state, NodeId symbol, NodeId shape) noexcept nogil:
    """Bind a symbol to what the output declares for it: itself the first time, with `shape` if it is a buffer."""
    cdef Node node = state.arena.nodes[symbol]
    if node.op == Op.BUFFER:
        node.shape = shape
    cdef NodeId result = add_node(state.arena, node)
    if recall(&state.declared, result):
        result = add_fresh(state.arena, node)
    remember(&state.declared, result, True)
    bind(state, symbol, result)
    return result


cdef NodeId new_counter(Expansion* state, const char* name) noexcept nogil:
    cdef NodeId counter = fresh_var(state.arena, make_string(state.arena, name, strlen(name)), DType.INT32)
    remember(&state.declared, counter, True)
    return counter


cdef NodeId new_scratch(Expansion* state, const char* name, int dtype, int count) noexcept nogil:
    cdef Arena* arena = state.arena
    cdef NodeId extent = constant(arena, count)
    cdef NodeId shape = make_list(arena, &extent, 1)
    cdef NodeId buffer = fresh_buffer(arena, make_string(arena, name, strlen(name)), dtype, Scope.UB, shape)
    remember(&state.declared, buffer, True)
    emit(state, Op.ALLOCATE, buffer, shape, 0, 0)
    state.scratch.push_back(state.output.back())
    state.output.pop_back()
    return buffer


cdef void emit(Expansion* state, int op, NodeId a, NodeId b, NodeId c, NodeId d) noexcept nogil:
    state.output.push_back(make_statement(state.arena, op, source_line(state.arena, state.statement), a, b, c, d))


cdef NodeId take_block(Expansion* state, size_t mark) noexcept nogil:
    """A BLOCK of the output from `mark` on, which leaves the output."""
    return block_of_tail(state.arena, &state.output, mark)


cdef void wrap_in_loop(Expansion* state, size_t mark, NodeId variable, NodeId start, NodeId extent) noexcept nogil:
    emit(state, Op.FOR, variable, start, extent, take_block(state, mark))


cdef void wrap_in_branch(Expansion* state, size_t mark, NodeId condition) noexcept nogil:
    if state.output.size() > mark:
        emit(state, Op.BRANCH, condition, take_block(state, mark), 0, 0)


cdef inline bint is_small(int64_t value) noexcept nogil:
    return INT32_MIN <= value <= INT32_MAX


cdef inline bint is_small_constant(Arena* arena, NodeId node) noexcept nogil:
    return op_of(arena, node) == Op.INT and is_small(int_value(arena, node))


cdef NodeId constant(Arena* arena, int64_t value) noexcept nogil:
    return make_int(arena, DType.INT32 if is_small(value) else DType.INT64, value)


cdef NodeId converted(Arena* arena, NodeId value, int dtype) noexcept nogil:
    """As C converts."""
    cdef int source = dtype_of(arena, value)
    if source == dtype:
        return value
    if (dtype == DType.INT32 or dtype == DType.INT64) and is_small_constant(arena, value):
        return make_int(arena, dtype, int_value(arena, value))
    cdef bint truncates = is_float(source) and is_integer(dtype)
    return make_cast(arena, dtype, Rounding.TO_ZERO if truncates else Rounding.PLAIN, value)


cdef NodeId index_arithmetic(Arena* arena, int op, NodeId a, NodeId b) noexcept nogil:
    """ADD, SUB, MUL, MIN, or FLOORDIV by a positive number, on integers of any types. Easy cases are folded."""
    cdef bint is_wide = byte_width(dtype_of(arena, a)) == 8 or byte_width(dtype_of(arena, b)) == 8
    cdef int64_t left = int_value(arena, a), right = int_value(arena, b)
    cdef int64_t neutral = op == Op.MUL or op == Op.FLOORDIV
    a = converted(arena, a, DType.INT64 if is_wide else DType.INT32)
    b = converted(arena, b, DType.INT64 if is_wide else DType.INT32)
    if is_small_constant(arena, a) and is_small_constant(arena, b):
        if op == Op.FLOORDIV:
            return constant(arena, left // right - (left % right < 0))
        if op == Op.MIN:
            return constant(arena, min(left, right))
        return constant(arena, left * right if op == Op.MUL else left + right if op == Op.ADD else left - right)
    if op != Op.MIN and op_of(arena, b) == Op.INT and right == neutral:
        return a
    if (op == Op.ADD or op == Op.MUL) and op_of(arena, a) == Op.INT and left == neutral:
        return b
    return make_binary(arena, op, a, b)


cdef bint find_slope(Arena* arena, NodeId tree, NodeId variable, int64_t* slope) noexcept nogil:
    """Whether the tree is a constant multiple of the variable, plus what does not depend on it."""
    cdef Node* node = at(arena, tree)
    cdef int64_t left = 0, right = 0
    slope[0] = tree == variable
    if node.op == Op.CAST and node.dtype == DType.INT64 and dtype_of(arena, node.a) == DType.INT32:
        return find_slope(arena, node.a, variable, slope)
    if not Op.ADD <= node.op <= Op.MUL:
        return tree == variable or not mentions(arena, tree, variable)
    if not find_slope(arena, node.left, variable, &left) or not find_slope(arena, node.right, variable, &right):
        return False
    if node.op != Op.MUL:
        slope[0] = left + right if node.op == Op.ADD else left - right
    elif left or right:
        if not is_small_constant(arena, node.right if left else node.a):
            return False
        slope[0] = (left + right) * int_value(arena, node.right if left else node.a)
    return is_small(slope[0])
