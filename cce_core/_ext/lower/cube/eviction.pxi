# The last resort: buffers that the cube's instructions cannot serve move to UB, where the vector unit can.


cdef Eviction* eviction_of(Cube* cube, NodeId buffer) noexcept nogil:
    cdef size_t index
    for index in range(cube.evictions.size()):
        if cube.evictions[index].buffer == buffer:
            return &cube.evictions[index]
    return NULL


cdef int evict(Emitter* em, Cube* cube, NodeId tree, const char* why) except -1 nogil:
    """Mark every buffer of L1 or L0 in the tree. What is being emitted will be thrown away."""
    cdef int index
    if op_of(em.arena, tree) == Op.BUFFER:
        if at(em.arena, tree).mode == Scope.L1_TMP:
            refuse(em.context, em.statement, b"'{}' needs a pragma_im2col on its nest", name_of(em.arena, tree), b"")
        if in_cube(em, tree) and not eviction_of(cube, tree):
            cube.evictions.push_back(Eviction(tree, em.statement, why, 0))
    elif at(em.arena, tree).uses & USES_CUBE_SCOPE:
        for index in range(child_count(em.arena, tree)):
            evict(em, cube, child(em.arena, tree, index), why)
    return 0


cdef int core_kinds_in(Arena* arena, NodeId statement) noexcept nogil:
    """A bit for the Core of each instruction."""
    cdef Node* node = at(arena, statement)
    cdef int index, kinds = 0
    if node.op == Op.EVALUATE and op_of(arena, node.expression) == Op.CALL:
        node = at(arena, node.expression)
        return 1 << <int>row_of(node.mode).core if is_instruction(node.mode) else 0
    for index in range(child_count(arena, statement) if is_statement(node.op) else 0):
        kinds |= core_kinds_in(arena, child(arena, statement, index))
    return kinds


cdef int keep_to_one_kind(Emitter* em, Cube* cube, NodeId source, NodeId lowered) except -1 nogil:
    """A kernel with no halves runs on cubes or on vector cores. Once a buffer has left the cube, so must the rest."""
    cdef int both_kinds = 1 << <int>Core.CUBE_CORE | 1 << <int>Core.VECTOR_CORE
    if core_kinds_in(em.arena, lowered) & both_kinds != both_kinds:
        return 0
    if cube.evictions.empty():
        refuse(
            em.context, em.statement,
            b"the kernel needs a cube core and a vector core: divide its work with if (is_cube_core())", b"", b"",
        )
    return evict(em, cube, source, b"the rest of the kernel runs on a vector core")


cdef const char* why_evicted(Cube* cube, NodeId stand_in) noexcept nogil:
    """NULL for a buffer that stands in for none."""
    cdef size_t index
    for index in range(cube.evictions.size()):
        if cube.evictions[index].stand_in == stand_in:
            return cube.evictions[index].why
    return NULL


cdef int refuse_eviction(Context* context, Eviction* eviction, const char* obstacle) except -1 nogil:
    with gil:
        cause = b"%s, and '{}' cannot move to UB since {}: lay it out in whole fractals" % <bytes>eviction.why
        return refuse(context, eviction.statement, cause, name_of(context.arena, eviction.buffer), obstacle)


cdef int check_fits(Context* context, Eviction* eviction, NodeId extents) except -1 nogil:
    cdef int64_t room = context.machine.capacity[<int>Scope.UB]
    cdef double size = byte_width(dtype_of(context.arena, eviction.buffer))
    cdef int index
    for index in range(count_of(context.arena, extents)):
        if op_of(context.arena, item(context.arena, extents, index)) == Op.INT:
            size *= int_value(context.arena, item(context.arena, extents, index))
    if size > room:
        with gil:
            obstacle = f"it takes {size:.0f} bytes of {room}".encode()
            refuse_eviction(context, eviction, obstacle)
    return 0


cdef inline bint is_cube_operand(Arena* arena, NodeId value) noexcept nogil:
    return op_of(arena, value) == Op.LOAD and at(arena, at(arena, value).buffer).mode in (Scope.L0A, Scope.L0B)


cdef NodeId widened_product(Context* context, Cube* cube, Node* cast) except -1 nogil:
    """The product of L0A and L0B elements under a cast is exact, which elsewhere takes a cast of each."""
    cdef Arena* arena = context.arena
    cdef Node product = at(arena, cast.operand)[0]
    cdef NodeId a = make_cast(arena, cast.dtype, Rounding.PLAIN, rewritten(context, cube, product.left))
    cdef NodeId b = make_cast(arena, cast.dtype, Rounding.PLAIN, rewritten(context, cube, product.right))
    return make_binary(arena, Op.MUL, a, b)


cdef NodeId rewritten(Context* context, Cube* cube, NodeId tree) except -1 nogil:
    cdef Arena* arena = context.arena
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] items
    cdef size_t which
    cdef int index
    if not node.uses & USES_CUBE_SCOPE:
        return tree
    if node.op == Op.BUFFER:
        return eviction_of(cube, tree).stand_in if eviction_of(cube, tree) else tree
    if node.op == Op.ALLOCATE and eviction_of(cube, node.buffer):
        check_fits(context, eviction_of(cube, node.buffer), node.extents)
    if node.op == Op.EVALUATE:
        for which in range(cube.evictions.size()):
            if mentions(arena, tree, cube.evictions[which].buffer):
                refuse_eviction(context, &cube.evictions[which], b"an instruction of the kernel's own uses it")
    if node.op == Op.CAST and op_of(arena, node.operand) == Op.MUL:
        if (
            is_cube_operand(arena, at(arena, node.operand).left)
            and is_cube_operand(arena, at(arena, node.operand).right)
        ):
            return widened_product(context, cube, &node)
    if is_pooled(node.op):
        for index in range(count_of(arena, tree)):
            items.push_back(rewritten(context, cube, item(arena, tree, index)))
        if node.op == Op.LIST:
            return make_list(arena, items.data(), items.size())
        return make_block(arena, items.data(), items.size())
    for index in range(child_slots(node.op)):
        slots(&node)[index] = rewritten(context, cube, slots(&node)[index])
    return with_slots(arena, tree, node.a, node.b, node.c, node.d)


cdef NodeId stand_in_for(Arena* arena, NodeId buffer) except -1 nogil:
    cdef Node node = at(arena, buffer)[0]
    with gil:
        name = <bytes>name_of(arena, buffer) + b"_local_UB"
        return fresh_buffer(arena, make_string(arena, name, len(name)), node.dtype, Scope.UB, node.shape)


cdef bint move_evicted(Context* context, Cube* cube, NodeId* kernel) except -1 nogil:
    """Rewrite the kernel if buffers have been marked since the last call. It must then be emitted again."""
    cdef size_t index
    if cube.evictions.empty() or cube.evictions.back().stand_in:
        return False
    for index in range(cube.evictions.size()):
        if not cube.evictions[index].stand_in:
            cube.evictions[index].stand_in = stand_in_for(context.arena, cube.evictions[index].buffer)
    kernel[0] = rewritten(context, cube, kernel[0])
    return True
