# The pass that turns rich nodes into core ones.


cdef NodeId expand_kernel(Context* context, NodeId kernel) except -1 nogil:
    cdef Expansion state
    if not at(context.arena, kernel).uses & USES_RICH:
        return kernel
    begin_expansion(&state, context.arena, context.file)
    return expand_function(&state, kernel)


expand = builtin_pass("expand", expand_kernel)


cdef NodeId expand_copy(Arena* arena, Arena* source, NodeId kernel, void* file) except -1 nogil:
    cdef Expansion state
    clone_arena(arena, source, kernel)
    begin_expansion(&state, arena, file)
    state.serial_gpu = True
    return expand_function(&state, kernel)


def core_form(Kernel kernel not None):
    """The kernel as the checker runs it: expanded, with GPU loops as serial ones. Itself if nothing is rich."""
    cdef NodeId root
    if not at(&kernel.owner.arena, kernel.root).uses & USES_RICH:
        return kernel
    cdef Owner owner = Owner.__new__(Owner)
    with nogil:
        root = guarded(expand_copy, &owner.arena, &kernel.owner.arena, kernel.root, <void*>kernel.file)
    return publish_kernel(Kernel, owner, root, kernel.file)
