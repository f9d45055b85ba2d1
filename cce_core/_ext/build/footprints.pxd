from libc.stdint cimport int64_t

from cce_core._ext.arith.analysis cimport Interval
from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId

cdef Interval size_range(Program* program, NodeId expression) noexcept nogil
cdef void keep_alive(Program* program, int buffer) noexcept nogil

# A touch of the last step is made in three moves: open it, add its axes, close it.
cdef void open_touch(Program* program, NodeId place, int pipe, bint writes) noexcept nogil
cdef void shift_touch(Program* program, NodeId elements, int width) noexcept nogil
cdef void add_axis(Program* program, int64_t count, Interval stride, int64_t unit) noexcept nogil
cdef void add_counted_axis(Program* program, NodeId count, Interval stride, int64_t unit) noexcept nogil
cdef void close_touch(Program* program, int64_t skipped, int64_t run) noexcept nogil

cdef void touch_whole(Program* program, int buffer, int pipe, bint writes) noexcept nogil
cdef void touch_loads(Program* program, NodeId expression) noexcept nogil
