from cce_core._ext.build.addresses cimport Usage
from cce_core._ext.build.hazards cimport Schedule
from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.pipeline cimport Context, PassFunction

cdef struct Options:
    const PassFunction* lowering
    size_t pass_count
    int cores  # 0 leaves it to the kernel's pragmas
    bint double_buffer

cdef cppclass Workshop:  # working memory, which may serve one kernel after another
    Program program
    Schedule schedule
    Usage usage

# Returns the built KERNEL, or 0 if it does not fit. Either way `workshop.usage` has the bytes.
cdef NodeId build_kernel(Context* context, Workshop* workshop, NodeId kernel, const Options* options) except -1 nogil
