# The pass that reads a kernel into the model, runs each step on it, and writes it back.


cdef void run_steps(Program* program) noexcept nogil:
    join_pieces(program)
    if program.has_loops:
        if program.tile_budget:
            sink_allocations(program)
            survey_memory(program)
        widen_loops(program)
    if program.has_guards:
        guards_to_selects(program)
    if program.tile_budget:
        join_tiles(program)
    if program.budget:
        forward_values(program, spare_bytes(program))
    remove_unread(program)
    lay_out_buffers(program)
    if program.has_loops and program.budget:
        survey_memory(program)
        hoist_invariants(program, program.body)


cdef NodeId restructure(Context* context, NodeId kernel) except -1 nogil:
    cdef Node root = at(context.arena, kernel)[0]
    cdef int64_t capacity = 0 if context.frugal else context.machine.capacity[<int>Scope.UB]
    cdef Program program
    if not suits_passes(context, kernel):
        return kernel
    program.arena, program.machine = context.arena, context.machine
    program.ranges.arena = context.arena
    program.changed = program.has_guards = program.has_loops = program.has_fixed_tiles = False
    program.crosses_cores = False
    program.stamp, program.free_bytes = 0, 0
    # The rest of UB is left for the emitter's scratch.
    program.tile_budget, program.budget = capacity // 2, capacity * 3 // 4
    program.operand_name = make_string(context.arena, "operand", 7)
    memset(program.placeholders, 0, sizeof(program.placeholders))
    program.buffers.reserve(USUAL_COUNT)
    program.gathered.reserve(USUAL_COUNT)
    if not read_program(&program, root.body):
        return kernel
    run_steps(&program)
    cdef NodeId body = write_program(&program)
    return (
        with_slots(context.arena, kernel, root.name, root.buffers, root.parameters, body) if program.changed else kernel
    )


restructure_nests = builtin_pass("restructure_nests", restructure)
