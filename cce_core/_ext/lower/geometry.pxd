from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId, at
from cce_core._ext.ir.dtypes cimport BLOCK_BYTES, byte_width
from cce_core._ext.lower.sizes cimport Condition, Size
from cce_core._ext.lower.state cimport Emitter

cdef enum:
    MAX_LOOPS = 6  # that one nest takes in; emitters may add two axes
    MAX_AXES = 8
    MAX_STEP_OPERANDS = 5

# Axis 0 is innermost. Once ordered it is the row: the axis along which lanes and bursts run.
cdef struct Shape:
    int rank
    Size extent[MAX_AXES]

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

# One operation over a shape. The first operand is the destination.
cdef struct Step:
    int fn
    int compare  # for vsel: the vcmp of the last two operands
    NodeId scalar
    Size first_lane  # lanes below it stay off
    int count
    Shape shape
    Operand operands[MAX_STEP_OPERANDS]

# How to cut a shape so that its scratch fits: loop over the axes outside `axis`, and take that one in chunks.
cdef struct Cut:
    int axis  # -1 if it fits whole
    int64_t chunk

cdef void advance(Emitter* em, Operand* operands, int count, int axis, Size amount) noexcept nogil
cdef void narrow(Emitter* em, Shape* shape, Operand* operands, int count, int axis, Size start, Size n) noexcept nogil
cdef void pin(Emitter* em, Shape* shape, Operand* operands, int count, int axis) noexcept nogil
cdef void swap_axes(Shape* shape, Operand* operands, int count, int a, int b) noexcept nogil
cdef void insert_axis(Shape* shape, Operand* operands, int count, int axis, Size extent) noexcept nogil
cdef void merge_axes(Emitter* em, Shape* shape, Operand* operands, int count) noexcept nogil
cdef void order_axes(Emitter* em, Shape* shape, Operand* operands, int count, int leader) noexcept nogil
cdef Size span(Emitter* em, Shape* shape, Operand* operand, int rank) noexcept nogil
cdef double points(Emitter* em, Shape* shape) noexcept nogil
cdef bint starts_on(Emitter* em, Shape* shape, Operand* operand, int64_t unit) noexcept nogil
cdef bint is_congruent(Emitter* em, Shape* shape, Operand* a, Operand* b) noexcept nogil
cdef bint is_identical(Emitter* em, Shape* shape, Operand* a, Operand* b) noexcept nogil
cdef Condition strides_aligned(Emitter* em, Shape* shape, Operand* operand) noexcept nogil
cdef int64_t alignment_period(Emitter* em, Size stride, int dtype) noexcept nogil
cdef Step every_nth(Emitter* em, Step* step, int axis, int64_t first, int64_t period) noexcept nogil
cdef Operand scratch(Emitter* em, Shape* shape, int dtype, Operand* like) noexcept nogil
cdef int64_t scratch_budget(Emitter* em) noexcept nogil
cdef Cut plan_cut(Emitter* em, Shape* shape, int first_axis, int64_t bytes_each) noexcept nogil
cdef NodeId pointer(Emitter* em, Operand* operand, Size extent, int access) noexcept nogil
cdef NodeId element(Emitter* em, Operand* operand) noexcept nogil


cdef inline int64_t per_block(int dtype) noexcept nogil:
    return BLOCK_BYTES // byte_width(dtype)


cdef inline bint is_aligned(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    return starts_on(em, shape, operand, per_block(operand.dtype))


cdef inline int scope_of(Emitter* em, Operand* operand) noexcept nogil:
    return at(em.arena, operand.buffer).mode


cdef inline void start_step(Step* step, int fn, Shape* shape, Operand* destination) noexcept nogil:
    step.fn, step.compare, step.scalar, step.first_lane, step.count = fn, 0, 0, Size(0, 0), 1
    step.shape, step.operands[0] = shape[0], destination[0]


cdef inline void add_operand(Step* step, Operand* operand) noexcept nogil:
    step.operands[step.count] = operand[0]
    step.count += 1


cdef inline Step copy_step(Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    cdef Step step
    start_step(&step, 0, shape, destination)
    add_operand(&step, source)
    return step


cdef inline Step slice_of(Emitter* em, Step* step, int axis, Size start, Size length) noexcept nogil:
    cdef Step part = step[0]
    narrow(em, &part.shape, part.operands, part.count, axis, start, length)
    return part
