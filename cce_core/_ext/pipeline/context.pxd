# What a pass works with. Its arena starts as a copy of the kernel's, so ids carry over.
cdef struct Context:
    Arena* arena
    Facts* facts
    const Machine* machine
    void* owner  # the arena's Owner
    void* file  # the str that errors name
    void* reports  # a vector[Report] that the emitter fills for explain(), or NULL
    bint frugal  # spend no on-chip memory to save cycles: set for a second try at a kernel that did not fit
    bint synchronises  # the result is about to be built, which replaces all flags

# Takes a KERNEL node and returns one: the same id if nothing changed. It leaves `facts` as it found them.
ctypedef NodeId (*PassFunction)(Context* context, NodeId kernel) except -1 nogil


cdef class BuiltinPass:
    cdef PassFunction function
    cdef readonly str name


cdef BuiltinPass builtin_pass(str name, PassFunction function)
cdef int refuse(Context* context, NodeId statement, const char* cause, const char* a, const char* b) except -1 nogil
