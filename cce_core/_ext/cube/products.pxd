from cce_core._ext.cube.state cimport Summed
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.sizes cimport Condition
from cce_core._ext.lower.state cimport Emitter

cdef int emit_product(Emitter* em, Nest* nest, Condition clears, Summed* summed) noexcept nogil
