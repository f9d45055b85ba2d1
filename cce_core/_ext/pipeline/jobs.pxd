# One kernel's way through the built-in passes: made ready with the GIL, then run without it.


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
