# Scalar code reads GM through a cache that sees no DMA. So it reads what the kernel writes by way of UB.

cdef cppclass Stager:
    Arena* arena
    vector[NodeId] written  # the arguments that the kernel stores to
    vector[NodeId] items
    int line
    bint copies_bytes


cdef void find_written(Stager* stager, NodeId statement) noexcept nogil:
    cdef Arena* arena = stager.arena
    cdef Node* node = at(arena, statement)
    cdef Node* target
    cdef int index
    if (
        node.op == Op.EVALUATE and op_of(arena, node.expression) == Op.CALL
        and count_of(arena, at(arena, node.expression).arguments)
    ):
        target = at(arena, item(arena, at(arena, node.expression).arguments, 0))
        if (
            target.op == Op.POINTER and at(arena, target.buffer).mode == Scope.GM
            and not is_stored_to(stager, target.buffer)
        ):
            stager.written.push_back(target.buffer)
    elif is_statement(node.op) and node.uses & USES_CALL:
        for index in range(child_count(arena, statement)):
            find_written(stager, child(arena, statement, index))


cdef bint is_stored_to(Stager* stager, NodeId buffer) noexcept nogil:
    cdef size_t index
    for index in range(stager.written.size()):
        if stager.written[index] == buffer:
            return True
    return False


cdef bint rereads(Stager* stager, NodeId tree) noexcept nogil:
    cdef Node* node = at(stager.arena, tree)
    cdef int index
    if node.op == Op.LOAD and is_stored_to(stager, node.buffer):
        return True
    if node.uses & USES_GM_LOAD:
        for index in range(child_count(stager.arena, tree)):
            if rereads(stager, child(stager.arena, tree, index)):
                return True
    return False


cdef inline NodeId int32_constant(Stager* stager, int value) noexcept nogil:
    return make_int(stager.arena, DType.INT32, value)


cdef inline void append_statement(Stager* stager, int op, NodeId a, NodeId b, NodeId c) noexcept nogil:
    stager.items.push_back(make_statement(stager.arena, op, stager.line, a, b, c, 0))


cdef NodeId declare_buffer(Stager* stager, const char* name, int dtype, int scope, int count) noexcept nogil:
    cdef NodeId extent = int32_constant(stager, count), shape = make_list(stager.arena, &extent, 1)
    cdef NodeId buffer = fresh_buffer(stager.arena, make_string(stager.arena, name, strlen(name)), dtype, scope, shape)
    append_statement(stager, Op.ALLOCATE, buffer, shape, 0)
    return buffer


cdef NodeId through_ub(Stager* stager, NodeId buffer, NodeId index) noexcept nogil:
    cdef Arena* arena = stager.arena
    cdef int dtype = dtype_of(arena, buffer)
    cdef NodeId zero = int32_constant(stager, 0), one = int32_constant(stager, 1)
    cdef NodeId block = declare_buffer(stager, b"reread_local_UB", dtype, Scope.UB, BLOCK_BYTES // byte_width(dtype))
    cdef NodeId arguments[EXACT_COPY_ARGUMENTS]
    cdef int fn = Fn.COPY_GM_TO_UBUF
    cdef NodeId length = int32_constant(stager, byte_width(dtype)) if stager.copies_bytes else one
    arguments[:] = [0, 0, zero, one, length, zero, zero, zero, zero]
    if stager.copies_bytes:
        fn = exact_form(fn, dtype)
    arguments[0] = make_node(arena, Op.POINTER, dtype, Access.WRITE, block, zero, one, 0)
    arguments[1] = make_node(arena, Op.POINTER, dtype, Access.READ, buffer, index, one, 0)
    cdef NodeId call = make_call(arena, fn, DType.HANDLE, CallKind.EXTERN, arguments, row_of(fn).required)
    append_statement(stager, Op.EVALUATE, call, 0, 0)
    return make_load(arena, block, zero)


cdef NodeId arm(Stager* stager, NodeId result, NodeId value) noexcept nogil:
    cdef size_t start = stager.items.size()
    value = staged(stager, value)
    append_statement(stager, Op.STORE, result, int32_constant(stager, 0), value)
    return block_of_tail(stager.arena, &stager.items, start)


cdef NodeId through_branch(Stager* stager, Node choice) noexcept nogil:
    """Of a select, && or ||, only the side that is chosen may load."""
    cdef NodeId then = choice.then, otherwise = choice.otherwise, test = staged(stager, choice.condition)
    if choice.op == Op.AND:
        otherwise = make_int(stager.arena, DType.BOOL, False)
    elif choice.op == Op.OR:
        then, otherwise = make_int(stager.arena, DType.BOOL, True), choice.b
    cdef NodeId result = declare_buffer(stager, b"chosen_local_REG", choice.dtype, Scope.REG, 1)
    then = arm(stager, result, then)
    otherwise = arm(stager, result, otherwise)
    append_statement(stager, Op.BRANCH, test, then, otherwise)
    return make_load(stager.arena, result, int32_constant(stager, 0))


cdef NodeId staged(Stager* stager, NodeId tree) noexcept nogil:
    """The tree without rereads. The statements that must run before it are appended."""
    cdef Arena* arena = stager.arena
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] parts
    cdef size_t start = stager.items.size()
    cdef NodeId part
    cdef int index
    if not rereads(stager, tree):
        return tree
    if node.op == Op.BLOCK:
        for index in range(count_of(arena, tree)):
            stager.line = source_line(arena, item(arena, tree, index))
            part = staged(stager, item(arena, tree, index))
            stager.items.push_back(part)
        return block_of_tail(arena, &stager.items, start)
    if node.op in (Op.SELECT, Op.AND, Op.OR) and (rereads(stager, node.then) or rereads(stager, node.otherwise)):
        return through_branch(stager, node)
    if node.op == Op.LOAD and is_stored_to(stager, node.buffer):
        return through_ub(stager, node.buffer, staged(stager, node.index))
    for index in range(child_count(arena, tree)):
        part = staged(stager, child(arena, tree, index))
        parts.push_back(part)
    return copy_node(arena, arena, tree, parts.data())


cdef NodeId stage_rereads(Arena* arena, NodeId kernel, bint copies_bytes) noexcept nogil:
    cdef Stager stager
    if not at(arena, kernel).uses & USES_GM_LOAD:
        return kernel
    stager.arena, stager.line, stager.copies_bytes = arena, 0, copies_bytes
    find_written(&stager, kernel)
    return staged(&stager, kernel)
