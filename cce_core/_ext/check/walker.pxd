from cce_core._ext.check.evaluator cimport Run
from cce_core._ext.check.storage cimport Storage

# Runs every block of a started run whose arguments are in place.
cdef bint run_kernel(Run* run, Storage* storage, bint backwards, bint traces) noexcept nogil
