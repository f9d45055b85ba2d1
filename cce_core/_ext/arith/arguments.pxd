from cce_core._ext.arith.analysis cimport Facts
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.views cimport Owner

cdef void prefetch(object tree, object collection) noexcept
cdef Owner spare_owner(object tree)
cdef NodeId load(Arena* arena, object tree) except -1
cdef str kind_of(Arena* arena, NodeId node)
cdef int apply_bounds(Facts* facts, object bounds, bint free_only) except -1
cdef int find_variables(Facts* facts, NodeId root, object variables, vector[NodeId]* found) except -1
