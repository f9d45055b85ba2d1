# One kernel's way through the built-in passes: made ready with the GIL, then run without it.

from cce_core._ext.arith.analysis cimport Facts, close_facts, open_facts
from cce_core._ext.guard cimport guarded
from cce_core._ext.ir.arena cimport Arena, NodeId, clone_arena
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.views cimport Kernel, Owner
from cce_core._ext.lower.reports cimport Reports
from cce_core._ext.machine cimport MachineData
from cce_core._ext.pipeline cimport BuiltinPass, Context, PassFunction


cdef inline Context context_for(Kernel kernel, Owner owner, MachineData machine, Reports reports) noexcept:
    """It borrows from all four. The result will live in `owner`. The emitter fills `reports`, unless that is None."""
    cdef Context context = Context(
        &owner.arena, NULL, &machine.machine, <void*>owner, <void*>kernel.file, NULL, False, False
    )
    if reports is not None:
        context.reports, reports.owner = &reports.items, owner
    return context


cdef inline int append_functions(passes, vector[PassFunction]* functions) except -1:
    cdef BuiltinPass handle
    functions.reserve(8)
    for handle in passes:
        if handle is None or handle.function == NULL:
            raise TypeError("expected a built-in pass")
        functions.push_back(handle.function)
    return 0


cdef inline int collect_functions(passes, vector[PassFunction]* functions) except -1:
    return guarded(append_functions, <void*>passes, functions)


cdef inline void open_copy(Context* context, Arena* source, Facts* facts) noexcept nogil:
    """Start the context's arena as a copy of `source`. The caller closes `facts`."""
    clone_arena(context.arena, source, 2 * source.nodes.size())
    open_facts(facts, context.arena)
    context.facts = facts


cdef inline NodeId run_functions(
    Context* context, Arena* source, NodeId kernel, vector[PassFunction]* functions
) except -1 nogil:
    cdef Facts facts
    cdef size_t index
    open_copy(context, source, &facts)
    try:
        for index in range(functions.size()):
            kernel = functions[0][index](context, kernel)
    finally:
        close_facts(&facts)
    return kernel
