# Takes a statement no deeper than MAX_DEPTH. One that disappears or becomes several comes back as a BLOCK.
cdef NodeId simplify_statement(Facts* facts, NodeId statement) except -1 nogil
