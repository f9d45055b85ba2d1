from libc.stdint cimport int64_t

from cce_core._ext.check.evaluator cimport Run
from cce_core._ext.check.program cimport Code

# Runs leading iterations of a loop, as many as can plainly be run in bulk, and returns how many.
cdef int64_t run_strips(Run* run, const Code* loop, int64_t start, int64_t extent) noexcept nogil
