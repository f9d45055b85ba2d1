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


cdef NodeId run_released(Context* context, Kernel kernel, passes) except -1:
    cdef vector[PassFunction] functions
    cdef Arena* source = &kernel.owner.arena
    cdef NodeId root = kernel.root
    collect_functions(passes, &functions)
    with nogil:
        root = guarded(run_functions, context, source, root, &functions)
    return root


def run_passes(
    Kernel kernel not None, passes, MachineData machine not None, type result_type not None, bint frugal=False,
    Reports reports=None,
):
    """The kernel after `passes`, as an instance of `result_type`. The emitter fills `reports`, if given."""
    cdef Owner owner = Owner.__new__(Owner)
    cdef Context context = context_for(kernel, owner, machine, reports)
    context.frugal = frugal
    return publish_kernel(result_type, owner, run_released(&context, kernel, passes), kernel.file)


cdef object publish_lowered(type result_type, Reports reports, NodeId root, str file, target):
    lowered = <object>publish_kernel(result_type, reports.owner, root, file)
    lowered.target, lowered._reports = target, reports
    return lowered


def lower_kernel(Kernel kernel not None, tuple passes not None, target, type result_type not None, /):
    """As `run_passes`, with the result's `target` and reports set."""
    cdef MachineData machine = <MachineData?>target._machine
    cdef Reports reports = Reports.__new__(Reports)
    cdef Context context = context_for(kernel, Owner.__new__(Owner), machine, reports)
    return publish_lowered(result_type, reports, run_released(&context, kernel, passes), kernel.file, target)
