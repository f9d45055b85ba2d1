# Nests whose indices divide a loop that ends inside a fractal. They are taken as if it ran on to the fractal's end.

cdef cppclass Padded:  # a nest with two loops for each that is divided, run on to the end of its last group
    vector[NodeId] loops
    NodeId store
    Clearing clearing
    Size extents[MAX_LOOPS]  # as they were, by the position of the high digit's loop; 0 unless there is a rest


cdef bint reads_by_strides(Emitter* em, Nest* nest, NodeId tree) noexcept nogil:
    """Whether each load from L1 or L0 is an operand of the nest, and none is in an index or a placeholder."""
    cdef Node* node = at(em.arena, tree)
    cdef int index
    if not node.uses & USES_CUBE_SCOPE:
        return True
    if node.op == Op.LOAD or node.op == Op.STORE:
        if at(em.arena, node.index).uses & USES_CUBE_SCOPE or at(em.arena, node.buffer).mode == Scope.L1_TMP:
            return False
    if node.op == Op.LOAD:
        return leaf_of(em, nest, tree) != NULL
    for index in range(child_count(em.arena, tree)):
        if not reads_by_strides(em, nest, child(em.arena, tree, index)):
            return False
    return True


cdef bint gather_on_cube(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store
) except -1 nogil:
    """A bias becomes one of the nest's leaves too."""
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId leaves = node.value
    if cube.clearing.store and cube.clearing.bias:
        leaves = make_binary(em.arena, Op.ADD, leaves, cube.clearing.bias)
    if not gather(em, nest, loops, count, with_slots(em.arena, store, node.buffer, node.index, leaves, 0)):
        return False
    nest.value, nest.operands[0].whole = node.value, not cube.cut_loops
    return is_placeholder(em, cube) or (reads_by_strides(em, nest, store) and reads_by_strides(em, nest, leaves))


cdef bint pad_loops(Emitter* em, Padded* whole, const NodeId* loops, int count) noexcept nogil:
    """False if no loop leaves a rest, or if there would be too many."""
    cdef bint has_rest = False
    cdef Digits digits
    cdef Node loop
    cdef Size extent
    cdef int which
    memset(whole.extents, 0, sizeof(whole.extents))
    for which in range(count):
        loop, extent = at(em.arena, loops[which])[0], normal_size(em, at(em.arena, loops[which]).extent)
        digits = Digits(loop.variable, divisor_of(em, whole.store, loop.variable), 0, 0)
        if whole.loops.size() + 1 + (digits.divisor != 0) > MAX_LOOPS or not is_int_equal(em.arena, loop.start, 0):
            return False
        if not digits.divisor:
            whole.loops.push_back(loops[which])
            continue
        if not equals(remainder(em, extent, digits.divisor), 0):
            whole.extents[whole.loops.size()], has_rest = extent, True
        digits.high = fresh_var(em.arena, at(em.arena, loop.variable).name, DType.INT32)
        digits.low = fresh_var(em.arena, at(em.arena, loop.variable).name, DType.INT32)
        loop.extent = node_of(em, units(em, extent, digits.divisor))
        whole.loops.push_back(with_slots(em.arena, loops[which], digits.high, loop.start, loop.extent, loop.body))
        loop.extent = node_of(em, fixed(digits.divisor))
        whole.loops.push_back(with_slots(em.arena, loops[which], digits.low, loop.start, loop.extent, loop.body))
        whole.store = in_digits(em, &digits, whole.store)
        if whole.clearing.store:
            whole.clearing.guard = in_digits(em, &digits, whole.clearing.guard)
            whole.clearing.bias = in_digits(em, &digits, whole.clearing.bias)
    return has_rest


cdef bint note_exact_sizes(Emitter* em, Cube* cube, Nest* nest, Padded* whole) noexcept nogil:
    """Each size of a product is the one that some operand ignores."""
    cdef int position, axis, size
    cdef Step step
    if not read_product(em, nest, &step):
        return False
    for position in range(step.shape.rank):
        axis = step.shape.rank - 2 - position  # of the low digit
        if not equals(whole.extents[position], 0):
            size = N if equals(step.operands[A].stride[axis], 0) else M
            size = K if equals(step.operands[C].stride[axis], 0) else size
            if not equals(cube.exact[size], 0) or not equals(step.shape.extent[axis], edge_of(&step, size)):
                return False
            cube.exact[size] = whole.extents[position]
    # With m = 1, some chips read A as a plain vector. A second row only adds to the padding.
    if not equals(cube.exact[M], 0) and at_least(em, cube.exact[M], 2) != ALWAYS:
        cube.exact[M] = Size(make_binary(em.arena, Op.MAX, node_of(em, cube.exact[M]), node_of(em, fixed(2))), 0)
    return True


cdef bint emit_padded(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId store
) except -1 nogil:
    """A product, or a load of L0, whose loops end inside a fractal. False, with nothing emitted, if it is neither."""
    cdef Node node = at(em.arena, store)[0], value = at(em.arena, node.value)[0]
    cdef int scope = at(em.arena, node.buffer).mode, site = note(em, em.statement).site
    cdef bint is_load = scope in (Scope.L0A, Scope.L0B) and value.op == Op.LOAD
    cdef Clearing clearing = cube.clearing
    cdef Condition clears = NEVER
    cdef Padded whole
    whole.store, whole.clearing = store, clearing
    if cube.window or not (is_load or scope == Scope.L0C) or not pad_loops(em, &whole, loops, count):
        return False
    cube.clearing = whole.clearing
    cdef bint done = gather_on_cube(em, cube, nest, whole.loops.data(), <int>whole.loops.size(), whole.store)
    if done and is_load:
        done = at(em.arena, value.buffer).mode == Scope.L1 and is_only_writer(em, node.buffer)
        done = done and runs_once(em, node.buffer, site, count - cube.added_loops) and load_padded(em, nest)
    elif done:
        done = not clearing.store or clears_first(em, cube, nest, whole.loops.data(), &clears)
        done = done and note_exact_sizes(em, cube, nest, &whole) and emit_product(em, cube, nest, clears) == DONE
    cube.clearing = clearing
    cube.exact[M] = cube.exact[K] = cube.exact[N] = fixed(0)
    return done


cdef bint load_padded(Emitter* em, Nest* nest) noexcept nogil:
    cdef Step step
    cdef int side
    start_copy(&step, &nest.shape, nest.operands.data(), leaf_of(em, nest, nest.value))
    if is_injective(em, &step.shape, step.operands) != ALWAYS:
        return False
    order_axes(em, &step.shape, step.operands, 2, 0)
    step.operands[0].pad_free = True
    for side in range(2):
        if lies_in_buffer(em, &step.shape, &step.operands[side]) == NEVER:
            need_slack(em, step.operands[side].buffer, DType.UINT8, 2 * FRACTAL_BYTES)
    return emit_transfer(em, &step)


cdef Condition order_is_free(Emitter* em, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """When no two points of a copy meet. Its index may divide the loops, which are then taken as padded."""
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId zero = number(em, dtype_of(em.arena, node.buffer), 0)
    cdef Padded whole
    cdef Nest nest
    if mentions(em.arena, replaced(em, node.value, make_load(em.arena, node.buffer, node.index), zero), node.buffer):
        return NEVER
    whole.store, whole.clearing.store = with_slots(em.arena, store, node.buffer, node.index, zero, 0), 0
    if not gather(em, &nest, loops, count, whole.store):
        if not pad_loops(em, &whole, loops, count):
            return NEVER
        if not gather(em, &nest, whole.loops.data(), <int>whole.loops.size(), whole.store):
            return NEVER
    return is_injective(em, &nest.shape, &nest.operands[0])
