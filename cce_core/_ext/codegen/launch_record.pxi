# What a launcher must know of a built kernel: its cores, its arguments with their slack, and its workspace.


cdef int64_t overrun(Program* program, MemoryAccess* access) noexcept nogil:
    """The most that a transfer can pass the end of its argument by. It is less than a block."""
    if program.context.machine.copies_bytes:  # lowering passes no end there, and the simulator refuses any that does
        return 0
    cdef Buffer* buffer = &program.buffers[access.buffer]
    cdef NodeId shape = at(program.arena, buffer.node).shape
    cdef int64_t size = byte_width(dtype_of(program.arena, buffer.node)), unit = BLOCK_BYTES, most = BLOCK_BYTES - 1
    cdef Congruence extent
    cdef int index
    for index in range(access.first_term, access.first_term + access.term_count):
        unit = gcd(unit, program.terms[index].stride)
    if buffer.least_bytes == buffer.bytes:
        size, most = buffer.bytes, min(most, access.high - buffer.bytes)
    else:
        for index in range(count_of(program.arena, shape)):
            extent = congruence_of(program.context.facts, item(program.arena, shape, index))
            size *= gcd(gcd(extent.modulus, extent.remainder), BLOCK_BYTES)
            size = gcd(size, BLOCK_BYTES)
        unit = gcd(unit, size)
    if access.run >= ENDLESS:
        unit = gcd(unit, byte_width(dtype_of(program.arena, buffer.node)))
    while most > 0 and (size + most - access.base) % unit:
        most -= 1
    return max(most, 0)


cdef object number_or_text(Arena* arena, NodeId expression):
    return int_value(arena, expression) if op_of(arena, expression) == Op.INT else to_text(arena, expression)


cdef dict symbol_entry(Arena* arena, NodeId symbol):
    return {"name": text_at(arena, at(arena, symbol).name), "dtype": dtype_name(dtype_of(arena, symbol)).decode()}


cdef dict launch_of(Program* program):
    cdef Arena* arena = program.arena
    cdef Node kernel = at(arena, program.kernel)[0]
    cdef Node* node
    cdef MemoryAccess* access
    cdef NodeId shape
    cdef int index, axis
    cdef NodeId cores = make_int(arena, DType.INT32, 1)
    cdef int kind = launch_kind(arena, program.kernel, program.context.machine)
    arguments = []
    for index in range(count_of(arena, kernel.buffers)):
        shape = at(arena, item(arena, kernel.buffers, index)).shape
        entry = symbol_entry(arena, item(arena, kernel.buffers, index))
        entry["shape"] = [number_or_text(arena, item(arena, shape, axis)) for axis in range(count_of(arena, shape))]
        entry["written"], entry["slack_bytes"] = program.buffers[FIRST_ARGUMENT + index].written, 0
        arguments.append(entry)
    for index in range(<int>program.accesses.size()):
        access = &program.accesses[index]
        if 0 <= access.buffer - FIRST_ARGUMENT < len(arguments) and access.pipe != Pipe.S:
            entry = arguments[access.buffer - FIRST_ARGUMENT]
            entry["slack_bytes"] = max(entry["slack_bytes"], overrun(program, access))
    for index in range(count_of(arena, kernel.body)):
        node = at(arena, item(arena, kernel.body, index))
        if node.op == Op.CORES:
            cores = node.core_count
    parameters = [
        symbol_entry(arena, item(arena, kernel.parameters, index))
        for index in range(count_of(arena, kernel.parameters))
    ]
    cdef NodeId blocks = cores
    if kind == MIXED_LAUNCH:
        blocks = make_binary(arena, Op.DIV, cores, make_int(arena, dtype_of(arena, cores), 2))
        blocks = simplify_exactly(program.context.facts, blocks)
    is_open = is_int_equal(arena, cores, INT32_MAX)
    return {
        "cores": "blockDim" if is_open else number_or_text(arena, cores),
        "kind": LAUNCH_KINDS[kind],
        "blocks": "blockDim" if is_open else number_or_text(arena, blocks),
        "arguments": arguments,
        "parameters": parameters,
        "workspace_bytes": number_or_text(arena, plan_workspace(program)),
    }


cdef object survey_launch(Arena* source, NodeId kernel, const Machine* machine, void* file):
    cdef Arena arena
    cdef Facts facts
    cdef Program program
    cdef Context context = Context(&arena, &facts, machine, NULL, file, NULL, False, False)
    clone_arena(&arena, source, 0)
    open_facts(&facts, &arena)
    try:
        survey(&program, &context, kernel)
        return launch_of(&program)
    finally:
        close_facts(&facts)


def describe_launch(Kernel kernel not None, MachineData machine not None):
    return guarded_object(survey_launch, &kernel.owner.arena, kernel.root, &machine.machine, <void*>kernel.file)
