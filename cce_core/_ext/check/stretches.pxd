from libc.stdint cimport int64_t

from cce_core._ext.check.evaluator cimport Run
from cce_core._ext.check.program cimport Code

cdef struct Stretch:  # consecutive iterations of a loop
    int64_t length
    int64_t period  # any two of them this far apart run the same instructions at the same prices; 0 if unknown

# The stretch that starts where the variable is `first`. `previous` is the one before it, or zeros.
cdef Stretch next_stretch(Run* run, const Code* loop, int64_t first, int64_t stop, Stretch previous) noexcept nogil
