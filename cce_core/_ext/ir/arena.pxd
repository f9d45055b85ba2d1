# A position in an arena. 0 is "absent" and -1 is reserved for errors. A child's id is below its parent's.
ctypedef int32_t NodeId

cdef enum:
    # Kernels nest no deeper, so walks over them may recurse. A free-standing expression may be deeper.
    MAX_DEPTH = 1000
    # The mode of a CAST to int32 that loses no bits, and under which nothing wraps. Only the emitter makes one.
    AS_INDEX = 255
    SMALL_CONSTANTS = 130
    VARIABLE_BITS = 23

cdef enum Uses:
    USES_VARIABLES = (1 << VARIABLE_BITS) - 1  # each variable sets one of these bits: a clear bit proves absence
    USES_GM_LOAD = 1 << 23
    USES_LOAD = 1 << 24
    USES_CALL = 1 << 25
    USES_BRANCH = 1 << 26  # BRANCH or SELECT
    USES_ARG_EXTREME = 1 << 27  # fargmax or fargmin
    USES_CUBE_SCOPE = 1 << 28  # a buffer in L1 or L0
    USES_RICH = 1 << 29
    USES_WIDE = 1 << 30  # an int32 that holds more than 32 bits, which `widen_indices` must retype

# 32 bytes, immutable. Each of the four slots has a name for every kind of node that uses it: node_kinds.pxd gives them.
# The letters are for code that treats all kinds alike.
cdef extern from * nogil:
    """
    #include <cstdint>
    struct Node { uint8_t op, dtype; uint16_t mode, lanes, depth; int32_t a, b, c, d; uint32_t uses; int32_t info; };
    inline Node new_node(int op, int dtype, int mode, int lanes, int a, int b, int c, int d, int line) {
      return {uint8_t(op), uint8_t(dtype), uint16_t(mode), uint16_t(lanes), 0, a, b, c, d, 0, line};
    }
    """
    cdef struct Node:
        uint8_t op
        uint8_t dtype
        uint16_t mode  # by op: a Scope, Rounding, Access, Fn, LoopKind or Attr
        uint16_t lanes
        uint16_t depth  # of the tree below, saturating
        NodeId a, arguments "a", buffer "a", condition "a", content "a", expression "a", first "a", initial "a"
        NodeId left "a", name "a", operand "a", points "a", variable "a"
        NodeId b, block "b", block_axes "b", buffers "b", callee "b", core_count "b", count "b", definition "b"
        NodeId extents "b", groups "b", index "b", message "b", right "b", serial "b", setting "b", shape "b", start "b"
        NodeId starts "b", stride "b", term "b", then "b"
        NodeId c, address "c", attributes "c", axes "c", digest "c", effects "c", extent "c", otherwise "c"
        NodeId parameters "c", remarks "c", stepping "c", strides "c", value "c"
        NodeId d, allocated_if "d", body "d", call_kind "d", origin "d"
        uint32_t uses  # Uses bits of the tree below
        int32_t info  # read through tree_size for an expression and source_line for a statement
    Node new_node(int op, int dtype, int mode, int lanes, NodeId a, NodeId b, NodeId c, NodeId d, int line)

cdef cppclass Arena:
    # All three move as they grow: across a call that adds a node, keep ids and not pointers.
    vector[Node] nodes
    vector[NodeId] pool
    vector[char] text
    vector[NodeId] table  # open addressing over the interned nodes
    size_t interned
    NodeId small_constants[SMALL_CONSTANTS]  # the int32 nodes from 0 up, once `make_int` has met them

cdef void reset_arena(Arena* arena, size_t expected_nodes) noexcept nogil
cdef void clone_arena(Arena* arena, Arena* source, size_t extra_nodes) noexcept nogil
cdef NodeId add_fresh(Arena* arena, Node symbol) noexcept nogil
cdef NodeId make_block(Arena* arena, const NodeId* items, size_t count) noexcept nogil
cdef NodeId make_string(Arena* arena, const char* text, size_t length) noexcept nogil
cdef NodeId make_note_text(Arena* arena, const char* text, size_t length) noexcept nogil
cdef NodeId copy_node(Arena* arena, Arena* source, NodeId node, const NodeId* children) noexcept nogil
cdef NodeId copy_tree(Arena* arena, Arena* source, NodeId root) noexcept nogil
cdef bint may_fault(Arena* arena, NodeId expression) noexcept nogil
cdef bint mentions(Arena* arena, NodeId tree, NodeId symbol) noexcept nogil


cdef inline Node* at(Arena* arena, NodeId node) noexcept nogil:
    return &arena.nodes[node]


cdef inline int op_of(Arena* arena, NodeId node) noexcept nogil:
    return arena.nodes[node].op


cdef inline int dtype_of(Arena* arena, NodeId node) noexcept nogil:
    return arena.nodes[node].dtype


cdef inline NodeId* slots(Node* node) noexcept nogil:
    return &node.a


cdef inline int child_count(Arena* arena, NodeId node) noexcept nogil:
    return arena.nodes[node].count if is_pooled(arena.nodes[node].op) else child_slots(arena.nodes[node].op)


cdef inline NodeId child(Arena* arena, NodeId node, int index) noexcept nogil:
    """An item of a LIST or BLOCK, or a slot of any other node."""
    return item(arena, node, index) if is_pooled(arena.nodes[node].op) else slots(at(arena, node))[index]


cdef inline int tree_size(Arena* arena, NodeId expression) noexcept nogil:
    """Nodes in the expression written out as a tree, saturating at 2**30."""
    return arena.nodes[expression].info


cdef inline int source_line(Arena* arena, NodeId statement) noexcept nogil:
    return arena.nodes[statement].info


cdef inline int count_of(Arena* arena, NodeId sequence) noexcept nogil:
    """Items in a LIST or BLOCK, bytes in a STRING; 0 for the absent node."""
    return arena.nodes[sequence].count


cdef inline NodeId item(Arena* arena, NodeId sequence, int index) noexcept nogil:
    return arena.pool[arena.nodes[sequence].first + index]


cdef inline const char* text_of(Arena* arena, NodeId string) noexcept nogil:
    """The bytes of a STRING, followed by a zero."""
    return &arena.text[arena.nodes[string].first]


cdef inline const char* name_of(Arena* arena, NodeId symbol) noexcept nogil:
    return text_of(arena, arena.nodes[symbol].a)


cdef inline int64_t int_value(Arena* arena, NodeId constant) noexcept nogil:
    cdef int64_t value = 0
    memcpy(&value, &arena.nodes[constant].a, 8)
    return value


cdef inline double float_value(Arena* arena, NodeId constant) noexcept nogil:
    cdef double value = 0
    memcpy(&value, &arena.nodes[constant].a, 8)
    return value


cdef inline bint is_literal(Arena* arena, NodeId node) noexcept nogil:
    return op_of(arena, node) == Op.INT or op_of(arena, node) == Op.FLOAT


cdef inline bint is_int_equal(Arena* arena, NodeId node, int64_t value) noexcept nogil:
    return op_of(arena, node) == Op.INT and int_value(arena, node) == value


cdef inline bint is_stable(Arena* arena, NodeId expression) noexcept nogil:
    """Whether it has the same value wherever it is in scope. A load does not."""
    return not arena.nodes[expression].uses & (USES_LOAD | USES_CALL)


cdef inline int rounding_of(Arena* arena, NodeId cast) noexcept nogil:
    cdef Node* node = at(arena, cast)
    return node.mode if node.mode != Rounding.PLAIN else plain_rounding(dtype_of(arena, node.operand), node.dtype)


cdef inline uint64_t mix_hash(uint64_t seed, uint64_t word) noexcept nogil:
    seed = (seed ^ word) * 0x9E3779B97F4A7C15ULL
    return seed ^ (seed >> 32)
