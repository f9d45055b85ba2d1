# Handles to built-in passes, and the error that a pass raises.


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
