# The pass that reads a kernel into the model, runs each step on it, and writes it back.


cdef void run_steps(Program* program) noexcept nogil:
    join_pieces(program)
    if program.has_loops:
        if program.tile_budget:
            sink_allocations(program)
        program.needs_survey = program.tile_budget != 0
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
        program.needs_survey = True
        hoist_invariants(program, program.body)


cdef void start_program(Program* program, Context* context) noexcept nogil:
    cdef int64_t capacity = 0 if context.frugal else context.machine.capacity[<int>Scope.UB]
    program.arena = program.ranges.arena = context.arena
    program.machine = context.machine
    program.changed = program.has_guards = program.has_loops = program.has_fixed_tiles = False
    program.crosses_cores = False
    program.stamp = program.used_chunks = program.free_bytes = 0
    # The rest of UB is left for the emitter's scratch.
    program.tile_budget, program.budget = capacity // 2, capacity * 3 // 4
    program.operand_name = make_string(context.arena, "operand", 7)
    memset(program.placeholders, 0, sizeof(program.placeholders))
    program.buffers.clear()
    program.gathered.clear()


cdef NodeId restructure(Context* context, NodeId kernel) except -1 nogil:
    cdef Node root = at(context.arena, kernel)[0]
    cdef Borrowed[Program] borrowed
    if not suits_passes(context, kernel):
        return kernel
    cdef Program* program = borrowed.take()
    start_program(program, context)
    if read_program(program, root.body):
        run_steps(program)
        if program.changed or has_edits(program.body):
            root.body = write_program(program)
            kernel = with_slots(context.arena, kernel, root.name, root.buffers, root.parameters, root.body)
    borrowed.keep_if(program.chunks.size() <= MOST_KEPT_CHUNKS and context.arena.nodes.size() <= SMALL_ARENA)
    return kernel


restructure_nests = builtin_pass("restructure_nests", restructure)
