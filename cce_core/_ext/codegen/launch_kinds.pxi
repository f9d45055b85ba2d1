# Which cores of a 910B run a kernel, and the two halves of one that both kinds run.

cdef enum LaunchKind:
    VECTOR_LAUNCH = 0
    CUBE_LAUNCH = 1
    MIXED_LAUNCH = 2
    WHOLE_CORES = 3  # of a chip whose every core has both units

cdef enum CoreUse:
    USES_CUBE = 1
    CROSSES = 2
    ASKS_KIND = 4

cdef list LAUNCH_KINDS = ["vector", "cube", "mixed", "whole"]


cdef int core_uses(Arena* arena, NodeId tree) noexcept nogil:
    cdef Node* node = at(arena, tree)
    cdef int index, found = 0
    if not node.uses & USES_CALL or (not is_statement(node.op) and tree_size(arena, tree) > MAX_PRINTED_NODES):
        return 0
    if node.op == Op.CALL and node.mode == Fn.IS_CUBE_CORE:
        return ASKS_KIND
    if node.op == Op.CALL and is_instruction(node.mode):
        found = CROSSES if crosses_cores(node.mode) else USES_CUBE if row_of(node.mode).core == Core.CUBE_CORE else 0
    for index in range(child_count(arena, tree)):
        found |= core_uses(arena, child(arena, tree, index))
    return found


cdef int launch_kind(Arena* arena, NodeId kernel, const Machine* machine) noexcept nogil:
    if not machine.cubes:
        return WHOLE_CORES
    cdef int uses = core_uses(arena, kernel)
    return MIXED_LAUNCH if uses & (CROSSES | ASKS_KIND) else CUBE_LAUNCH if uses else VECTOR_LAUNCH


cdef inline bint divides_halves(Arena* arena, NodeId statement) noexcept nogil:
    cdef Node* test = at(arena, at(arena, statement).condition if op_of(arena, statement) == Op.BRANCH else 0)
    return test.op == Op.CALL and test.mode == Fn.IS_CUBE_CORE


cdef int append_half(Context* context, NodeId statement, bint on_cube, vector[NodeId]* items) except -1 nogil:
    """What one kind of core runs of a statement."""
    cdef Arena* arena = context.arena
    cdef Node node = at(arena, statement)[0]
    cdef NodeId test, arm
    cdef int index
    if node.op == Op.BRANCH and core_uses(arena, node.condition):
        test = simplify_exactly(context.facts, half_of(context, node.condition, on_cube))
        if op_of(arena, test) == Op.INT:
            arm = node.then if int_value(arena, test) else node.otherwise
            for index in range(count_of(arena, arm)):
                append_half(context, item(arena, arm, index), on_cube, items)
            return 0
    statement = half_of(context, statement, on_cube)
    items.push_back(statement)
    return 0


cdef NodeId half_of(Context* context, NodeId tree, bint on_cube) except -1 nogil:
    cdef Arena* arena = context.arena
    cdef vector[NodeId] parts
    cdef NodeId part
    cdef int index
    if not core_uses(arena, tree) & ASKS_KIND:
        return tree
    if op_of(arena, tree) == Op.CALL and at(arena, tree).mode == Fn.IS_CUBE_CORE:
        return make_int(arena, DType.BOOL, on_cube)
    for index in range(child_count(arena, tree)):
        if op_of(arena, tree) == Op.BLOCK:
            append_half(context, item(arena, tree, index), on_cube, &parts)
        else:
            part = half_of(context, child(arena, tree, index), on_cube)
            parts.push_back(part)
    if op_of(arena, tree) == Op.BLOCK:
        return make_block(arena, parts.data(), parts.size())
    return copy_node(arena, arena, tree, parts.data())


cdef bint is_common(Arena* arena, NodeId statement, vector[NodeId]* before) noexcept nogil:
    """Whether it can stand before both halves, and so before the statements that go into them."""
    cdef Node* node = at(arena, statement)
    cdef Node* earlier
    cdef size_t index
    if node.op < Op.ALLOCATE or node.uses & (USES_CALL | USES_LOAD):
        return False
    if node.op == Op.ALLOCATE and at(arena, node.buffer).mode != Scope.GM:
        return False
    if node.op != Op.ALLOCATE and node.op != Op.LET:
        return before.empty()
    for index in range(before.size()):
        earlier = at(arena, before[0][index])
        if mentions(arena, before[0][index], node.a):
            return False
        if earlier.op == Op.LET and mentions(arena, statement, earlier.variable):
            return False
    return True


cdef NodeId split_halves(Context* context, NodeId kernel) except -1 nogil:
    """Leave one test of `is_cube_core`, as the last statement. Then no flag joins the work of two kinds of core."""
    cdef Arena* arena = context.arena
    cdef Node node = at(arena, kernel)[0]
    cdef vector[NodeId] items, rest
    cdef NodeId statement
    cdef int index
    if not core_uses(arena, kernel) & ASKS_KIND:
        return kernel
    if not context.machine.cubes:
        refuse(context, kernel, b"the target has no cube cores of their own, and so no is_cube_core", b"", b"")
    for index in range(count_of(arena, node.body)):
        statement = item(arena, node.body, index)
        (&items if is_common(arena, statement, &rest) else &rest).push_back(statement)
    cdef NodeId both = make_block(arena, rest.data(), rest.size())
    cdef NodeId cube = half_of(context, both, True), vector_half = half_of(context, both, False)
    cdef NodeId test = make_call(arena, Fn.IS_CUBE_CORE, DType.BOOL, CallKind.PURE, NULL, 0)
    items.push_back(make_statement(arena, Op.BRANCH, source_line(arena, rest[0]), test, cube, vector_half, 0))
    return with_slots(arena, kernel, node.name, node.buffers, node.parameters, block_of_tail(arena, &items, 0))


cdef int vector_half_of(Program* program) noexcept nogil:
    """Its BODY step. It is the whole of a kernel that has no halves."""
    cdef int step = 1
    while step < program.steps[0].end and not divides_halves(program.arena, program.steps[step].node):
        step = program.steps[step].end
    return program.steps[step + 1].end if step < program.steps[0].end else 0


cdef int check_launch(Program* program) except -1 nogil:
    """Refuse what the kind of launch cannot run."""
    cdef Context* context = program.context
    cdef Arena* arena = program.arena
    cdef int step, lacking, kind = launch_kind(arena, program.kernel, context.machine)
    cdef int vector_half = program.steps[0].end if kind == CUBE_LAUNCH else vector_half_of(program)
    cdef NodeId statement = program.steps[1].node if program.steps[0].end > 1 else program.kernel
    cdef NodeId cores = at(arena, statement).core_count if op_of(arena, statement) == Op.CORES else 0
    cdef Node* call
    if kind == MIXED_LAUNCH and (not cores or op_of(arena, cores) == Op.INT):
        if not cores or int_value(arena, cores) % 2 or int_value(arena, cores) > context.machine.cores:
            refuse(
                context, statement, b"a mixed launch needs an even thread_extent, within the target's cores", b"", b""
            )
    for step in range(program.steps[0].end if kind != WHOLE_CORES else 0):
        statement = program.steps[step].node
        call = at(arena, at(arena, statement).expression if op_of(arena, statement) == Op.EVALUATE else 0)
        lacking = Core.VECTOR_CORE if step < vector_half else Core.CUBE_CORE
        if call.op == Op.CALL and row_of(call.mode).core == lacking:
            refuse(
                context, statement, b"a {} core has no {}: divide the kernel's work with if (is_cube_core())",
                <const char*>b"cube" if step < vector_half else <const char*>b"vector", fn_name(call.mode),
            )
    return 0


def kind_of_launch(Kernel kernel not None, MachineData machine not None):
    return LAUNCH_KINDS[launch_kind(&kernel.owner.arena, kernel.root, &machine.machine)]
