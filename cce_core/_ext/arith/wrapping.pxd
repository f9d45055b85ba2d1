from cce_core._ext.arith.analysis cimport Facts
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.memo cimport Memo

cdef cppclass Values:
    Facts* facts
    bint has_search  # the tree holds fargmax or fargmin
    bint lets_unseen  # so any variable may hold data
    Memo variables  # the traits of lets
    Memo traits  # these two last for one expression, since they depend on the facts in scope
    Memo results

cdef void open_values(Values* values, Facts* facts) noexcept nogil
cdef NodeId simplify_value(Values* values, NodeId tree) except -1 nogil
cdef NodeId simplify_index(Values* values, NodeId tree) except -1 nogil

# Whether exact reasoning about the tree, as all facts are, holds for what it evaluates to.
cdef bint is_exact_value(Values* values, NodeId tree) noexcept nogil
cdef bint is_exact_index(Values* values, NodeId tree) noexcept nogil
cdef void define_variable(Values* values, NodeId variable, NodeId value) noexcept nogil
