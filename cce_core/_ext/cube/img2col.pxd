from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.geometry cimport Operand
from cce_core._ext.lower.sizes cimport Condition, Size
from cce_core._ext.lower.state cimport Emitter

cdef enum:
    X
    Y
    MAX_JUMP = 127

# The operands of set_fmatrix and img2col. Each pair is along x and then y.
cdef struct Patches:
    Size image[2]
    Size pad_before[2]
    Size pad_after[2]
    Size tap[2]
    Size origin[2]
    Size channel_block
    Size stride[2]
    Size taps[2]
    Size dilation[2]
    Size jump
    Size mode
    Size repeat

cdef int require(Emitter* em, Condition holds, const char* rule) except -1 nogil
cdef int set_feature_map(Emitter* em, Patches* patches) except -1 nogil
cdef void set_padding(Emitter* em, unsigned bits) noexcept nogil
cdef int put_img2col(Emitter* em, Patches* patches, Operand* destination, Operand* image, Size read) except -1 nogil
