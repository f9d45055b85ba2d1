"""The pass that turns rich nodes into core ones."""

from cce_core._ext.ir.arena cimport USES_RICH, NodeId, at, clone_arena
from cce_core._ext.ir.views cimport Kernel, Owner, publish_kernel
from cce_core._ext.pipeline cimport Context, builtin_pass
from cce_core._ext.rich.state cimport Expansion, begin_expansion
from cce_core._ext.rich.statements cimport expand_function


cdef NodeId expand_kernel(Context* context, NodeId kernel) except -1 nogil:
    cdef Expansion state
    if not at(context.arena, kernel).uses & USES_RICH:
        return kernel
    begin_expansion(&state, context.arena, context.file)
    return expand_function(&state, kernel)


expand = builtin_pass("expand", expand_kernel)


def core_form(Kernel kernel not None):
    """The kernel as the checker runs it: expanded, with GPU loops as serial ones. Itself if nothing is rich."""
    cdef Expansion state
    cdef NodeId root
    if not at(&kernel.owner.arena, kernel.root).uses & USES_RICH:
        return kernel
    cdef Owner owner = Owner.__new__(Owner)
    clone_arena(&owner.arena, &kernel.owner.arena, kernel.root)
    begin_expansion(&state, &owner.arena, <void*>kernel.file)
    state.serial_gpu = True
    with nogil:
        root = expand_function(&state, kernel.root)
    return publish_kernel(Kernel, owner, root, kernel.file)
