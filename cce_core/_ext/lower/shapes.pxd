cdef enum:
    MAX_LOOPS = 6  # that one nest takes in; emitters may add two axes
    MAX_AXES = 8
    MAX_STEP_OPERANDS = 5

# Where the elements of a nest lie in one buffer. Without a buffer it is a loop variable, whose value is its address.
cdef struct Operand:
    NodeId buffer
    int dtype  # in which the base and strides count; not always the buffer's own
    bint splat  # each row is one block of equal elements, which stands for all its blocks
    bint pad_free  # rows start on blocks, and the rest of each row's last block may be overwritten
    bint end_free  # all that lies past the last element may be overwritten
    bint whole  # no axis has been cut short: with the loops that are open, this is all that the statement touches
    Size base
    Size stride[MAX_AXES]

cdef NodeId pointer(Emitter* em, Operand* operand, Size extent, int access) noexcept nogil
