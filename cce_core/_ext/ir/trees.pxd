cdef bint same_tree(Arena* left, NodeId left_root, Arena* right, NodeId right_root) noexcept nogil
