# Runs consecutive built-in passes over one arena, in one call without the GIL.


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


def run_passes(
    Kernel kernel not None, passes, MachineData machine not None, type result_type not None, bint frugal=False,
    Reports reports=None,
):
    """The kernel after `passes`, as an instance of `result_type`. The emitter fills `reports`, if given."""
    cdef vector[PassFunction] functions
    cdef Owner owner = Owner.__new__(Owner)
    cdef Context context = context_for(kernel, owner, machine, reports)
    cdef Arena* source = &kernel.owner.arena
    cdef NodeId root = kernel.root
    context.frugal = frugal
    collect_functions(passes, &functions)
    with nogil:
        root = guarded(run_functions, &context, source, root, &functions)
    return publish_kernel(result_type, owner, root, kernel.file)
