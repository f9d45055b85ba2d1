cdef cppclass Values:
    Facts* facts
    bint has_search  # the tree holds fargmax or fargmin
    bint lets_unseen  # so any variable may hold data
    Memo variables  # the traits of lets
    Memo traits  # these two last for one expression, since they depend on the facts in scope
    Memo results

cdef void open_values(Values* values, Facts* facts) noexcept nogil
cdef NodeId simplify_value(Values* values, NodeId tree) except -1 nogil
