cdef class ExpressionPrinter:
    cdef Arena* arena
    cdef string out
    cdef int depth
    cdef vector[NodeId] spine
    cdef dict visible  # name to the symbols declared under it, innermost last
    cdef list declared
    cdef set renamed  # symbols whose own name would hide another that is still used

    cdef void put(self, const char* text) except *
    cdef void put_integer(self, long long value, bint unsigned_) except *
    cdef int put_float(self, int dtype, double value) except -1
    cdef void put_quoted(self, NodeId node) except *
    cdef int put_name(self, NodeId symbol) except -1
    cdef int put_use(self, NodeId symbol) except -1
    cdef int declare(self, NodeId symbol) except -1
    cdef int forget_since(self, Py_ssize_t mark) except -1
    cdef int put_items(self, NodeId items, const char* separator) except -1
    cdef void put_suffix(self, int dtype, int kind) except *
    cdef int expression(self, NodeId root) except -1
    cdef int enclosed(self, const char* before, NodeId node, const char* after) except -1
    cdef int operand(self, NodeId root) except -1
    cdef int cast(self, Node* node) except -1
    cdef int bracketed(self, const char* before, NodeId items) except -1
    cdef int mapping(self, NodeId entries) except -1
    cdef int call(self, Node* node) except -1
    cdef int axis(self, Node* node) except -1
    cdef int reduction(self, Node* node) except -1
    cdef int named_operation(self, Node* node) except -1
    cdef int rich(self, Node* node) except -1
    cdef int element(self, NodeId source, NodeId indices) except -1
