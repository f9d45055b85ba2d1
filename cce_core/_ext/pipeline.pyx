"""Runs consecutive built-in passes over one arena, in one call without the GIL."""

from cce_core._ext.guard cimport guarded
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.views cimport Kernel, Owner, publish_kernel, statement_error
from cce_core._ext.jobs cimport collect_functions, context_for, run_functions
from cce_core._ext.lower.reports cimport Reports
from cce_core._ext.machine cimport MachineData

from cce_core.errors import Error, LoweringError


cdef class BuiltinPass:
    """A handle to a compiled pass."""

    def __init__(self):
        raise Error("built-in passes come from default_passes()")

    def __repr__(self):
        return f"<built-in pass {self.name}>"

    def __reduce__(self):
        return builtin_pass_named, (self.name,)


cdef dict REGISTERED = {}


def builtin_pass_named(name):
    return REGISTERED[name]


cdef BuiltinPass builtin_pass(str name, PassFunction function):
    cdef BuiltinPass handle = BuiltinPass.__new__(BuiltinPass)
    handle.name, handle.function = name, function
    REGISTERED[name] = handle
    return handle


cdef int refuse(Context* context, NodeId statement, const char* cause, const char* a, const char* b) except -1 nogil:
    """Raise a LoweringError that names the statement. `a` and `b` fill the braces in `cause`."""
    with gil:
        message = cause.decode().format(a.decode(errors="replace"), b.decode(errors="replace"))
        raise statement_error(LoweringError, message, context.arena, statement, <str>context.file)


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
