# Each entry point calls its work through this, so that the process survives when memory or stack runs out.
cdef extern from "cce_core/_ext/guard.h" nogil:
    # Each takes a function and its arguments, with objects cast to void*, and gives its result or raises MemoryError.
    # `finally` blocks inside are skipped and references are not released, so the caller should own what is large.
    # For the same reason the function must not release the GIL, except around a guarded call of its own.
    int guarded(...) except -1
    object guarded_object(...)
