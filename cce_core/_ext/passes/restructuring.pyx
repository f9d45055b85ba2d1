"""The pass that reads a kernel into the model, runs each step on it, and writes it back."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from cce_core._ext.ir.arena cimport USES_CUBE_SCOPE, USES_RICH, Node, NodeId, at, make_string, with_slots
from cce_core._ext.ir.dtypes cimport Scope
from cce_core._ext.passes.branches cimport guards_to_selects
from cce_core._ext.passes.forwarding cimport forward_values
from cce_core._ext.passes.joining cimport join_pieces, join_tiles
from cce_core._ext.passes.layout cimport lay_out_buffers
from cce_core._ext.passes.lifetimes cimport hoist_invariants, remove_unread, sink_allocations, survey_memory
from cce_core._ext.passes.model cimport Program
from cce_core._ext.passes.reading cimport read_program
from cce_core._ext.passes.widening cimport widen_loops
from cce_core._ext.passes.writing cimport write_program
from cce_core._ext.pipeline cimport Context, builtin_pass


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
        forward_values(program, program.budget - survey_memory(program))
    remove_unread(program)
    lay_out_buffers(program)
    if program.has_loops and program.budget:
        survey_memory(program)
        hoist_invariants(program, program.body)


cdef NodeId restructure(Context* context, NodeId kernel) except -1 nogil:
    cdef Node root = at(context.arena, kernel)[0]
    cdef int64_t capacity = 0 if context.frugal else context.machine.capacity[<int>Scope.UB]
    cdef Program program
    if root.uses & (USES_CUBE_SCOPE | USES_RICH):
        return kernel
    program.arena, program.machine = context.arena, context.machine
    program.changed, program.has_guards, program.has_loops = False, False, False
    program.stamp, program.free_bytes = 0, 0
    # The rest of UB is left for the emitter's scratch.
    program.tile_budget, program.budget = capacity // 2, capacity * 3 // 4
    program.operand_name = make_string(context.arena, "operand", 7)
    memset(program.placeholders, 0, sizeof(program.placeholders))
    if not read_program(&program, root.d):
        return kernel
    run_steps(&program)
    cdef NodeId body = write_program(&program)
    return with_slots(context.arena, kernel, root.a, root.b, root.c, body) if program.changed else kernel


restructure_nests = builtin_pass("restructure_nests", restructure)
