from libc.stdint cimport uint64_t

from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.memo cimport Memo

cdef NodeId copy_shared(Arena* arena, Arena* source, NodeId root, Memo* copies) noexcept nogil
cdef bint same_tree(Arena* left, NodeId left_root, Arena* right, NodeId right_root) noexcept nogil
cdef uint64_t hash_tree(Arena* arena, NodeId root) noexcept nogil
