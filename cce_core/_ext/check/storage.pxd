from libc.stdint cimport int64_t

from cce_core._ext.check.evaluator cimport Run
from cce_core._ext.check.memory cimport Region
from cce_core._ext.check.program cimport Code
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport SCOPE_COUNT

cdef struct Store:  # a block of the heap, and the region that fills it
    void* block
    int64_t cost
    Region region

cdef cppclass Storage:  # owns the memory of a run, until release()
    vector[Store] stores  # one for each buffer, then one for each scope
    int64_t spoiled[SCOPE_COUNT]  # how much of the scope this core has filled with garbage
    int64_t cost

cdef bint check_arguments(Run* run) noexcept nogil
cdef bint allocate_arguments(Storage* storage, Run* run, bint watches_cores) noexcept nogil
cdef bint allocate(Storage* storage, Run* run, const Code* code) noexcept nogil
cdef void release(Storage* storage) noexcept nogil
