# Lays the GM buffers that a kernel allocates side by side, in one workspace that the launcher provides.

cdef enum:
    WORKSPACE_ALIGNMENT = 512


cdef int add_to_workspace(Program* program, Buffer* buffer, Size* total) except -1 nogil:
    cdef Arena* arena = program.arena
    cdef Ranges* ranges = &program.ranges
    cdef Hoist hoist = Hoist(program, 0, SIZE_BUDGET)
    cdef NodeId extent, statement = program.steps[buffer.declaration].node, extents = at(arena, statement).extents
    cdef Size size = fixed(byte_width(dtype_of(arena, buffer.node)))
    cdef int index
    if not is_top_level(program, statement):
        refuse(program.context, statement, b"all cores share a GM workspace: allocate it at the top level", b"", b"")
    for index in range(count_of(arena, extents)):
        extent = hoisted(&hoist, item(arena, extents, index))
        if not extent:
            refuse(program.context, statement, b"the size of a workspace may depend on parameters only", b"", b"")
        size = times(ranges, size, size_of(ranges, extent))
    size = size if size.expr else fixed(max(size.value, 1))
    total[0] = plus(ranges, total[0], padded(ranges, size, WORKSPACE_ALIGNMENT))
    return 0


cdef bint is_top_level(Program* program, NodeId statement) noexcept nogil:
    cdef int index
    for index in range(count_of(program.arena, program.steps[0].node)):
        if item(program.arena, program.steps[0].node, index) == statement:
            return True
    return False


cdef NodeId plan_workspace(Program* program) except -1 nogil:
    """Set each buffer's `start`, and return the total bytes. Both are exact int32 expressions of the parameters."""
    cdef Size total = fixed(0)
    cdef Buffer* buffer
    cdef size_t index
    for index in range(program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.scope == Scope.GM and buffer.declaration and buffer.first:
            buffer.start = node_of(&program.ranges, total)
            add_to_workspace(program, buffer, &total)
    return node_of(&program.ranges, total)
