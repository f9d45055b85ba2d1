# A position in an arena. 0 is "absent" and -1 is reserved for errors. A child's id is below its parent's.
ctypedef int32_t NodeId

cdef enum:
    # Kernels nest no deeper, so walks over them may recurse. A free-standing expression may be deeper.
    MAX_DEPTH = 1000
    # The mode of a CAST to int32 that loses no bits, and under which nothing wraps. Only the emitter makes one.
    AS_INDEX = 255

cdef enum Uses:
    USES_VARIABLES = (1 << 23) - 1  # each variable sets one of these bits: a clear bit proves absence
    USES_GM_LOAD = 1 << 23
    USES_LOAD = 1 << 24
    USES_CALL = 1 << 25
    USES_BRANCH = 1 << 26  # BRANCH or SELECT
    USES_ARG_EXTREME = 1 << 27  # fargmax or fargmin
    USES_CUBE_SCOPE = 1 << 28  # a buffer in L1 or L0
    USES_RICH = 1 << 29
    USES_WIDE = 1 << 30  # an int32 that holds more than 32 bits, which `widen_indices` must retype

cdef struct Node:  # 32 bytes, immutable
    uint8_t op
    uint8_t dtype
    uint16_t mode  # by op: a Scope, Rounding, Access, Fn, LoopKind or Attr
    uint16_t lanes
    uint16_t depth  # of the tree below, saturating
    NodeId a
    NodeId b
    NodeId c
    NodeId d
    uint32_t uses  # Uses bits of the tree below
    int32_t info  # read through tree_size for an expression and source_line for a statement

cdef cppclass Arena:
    # All three move as they grow: across a call that adds a node, keep ids and not pointers.
    vector[Node] nodes
    vector[NodeId] pool
    vector[char] text
    vector[NodeId] table  # open addressing over the interned nodes
    size_t interned

cdef void reset_arena(Arena* arena, size_t expected_nodes) noexcept nogil
cdef void clone_arena(Arena* arena, Arena* source, size_t extra_nodes) noexcept nogil
cdef NodeId add_node(Arena* arena, Node node) noexcept nogil
cdef NodeId add_fresh(Arena* arena, Node symbol) noexcept nogil
cdef NodeId make_list(Arena* arena, const NodeId* items, size_t count) noexcept nogil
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
    return arena.nodes[node].b if is_pooled(arena.nodes[node].op) else child_slots(arena.nodes[node].op)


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
    return arena.nodes[sequence].b


cdef inline NodeId item(Arena* arena, NodeId sequence, int index) noexcept nogil:
    return arena.pool[arena.nodes[sequence].a + index]


cdef inline const char* text_of(Arena* arena, NodeId string) noexcept nogil:
    """The bytes of a STRING, followed by a zero."""
    return &arena.text[arena.nodes[string].a]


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
    return node.mode if node.mode != Rounding.PLAIN else plain_rounding(dtype_of(arena, node.a), node.dtype)


cdef inline uint64_t mix_hash(uint64_t seed, uint64_t word) noexcept nogil:
    seed = (seed ^ word) * 0x9E3779B97F4A7C15ULL
    return seed ^ (seed >> 32)


# The constructors below build exactly what they are given: no folding and no type checks.


cdef inline NodeId make_node(
    Arena* arena, int op, int dtype, int mode, NodeId a, NodeId b, NodeId c, NodeId d
) noexcept nogil:
    return add_node(arena, Node(op, dtype, mode, 1, 0, a, b, c, d, 0, 0))


cdef inline NodeId make_statement(
    Arena* arena, int op, int line, NodeId a, NodeId b, NodeId c, NodeId d
) noexcept nogil:
    return add_node(arena, Node(op, DType.VOID, 0, 1, 0, a, b, c, d, 0, line))


cdef inline NodeId make_int(Arena* arena, int dtype, int64_t value) noexcept nogil:
    cdef Node node = Node(Op.INT, dtype, 0, 1, 0, 0, 0, 0, 0, 0, 0)
    memcpy(&node.a, &value, 8)
    return add_node(arena, node)


cdef inline NodeId make_float(Arena* arena, int dtype, double value) noexcept nogil:
    cdef Node node = Node(Op.FLOAT, dtype, 0, 1, 0, 0, 0, 0, 0, 0, 0)
    memcpy(&node.a, &value, 8)
    return add_node(arena, node)


cdef inline NodeId make_binary(Arena* arena, int op, NodeId a, NodeId b) noexcept nogil:
    cdef int dtype = DType.BOOL if op >= Op.EQ else dtype_of(arena, a)
    return add_node(arena, Node(op, dtype, 0, at(arena, a).lanes, 0, a, b, 0, 0, 0, 0))


cdef inline NodeId make_not(Arena* arena, NodeId a) noexcept nogil:
    return add_node(arena, Node(Op.NOT, DType.BOOL, 0, at(arena, a).lanes, 0, a, 0, 0, 0, 0, 0))


cdef inline NodeId make_cast(Arena* arena, int dtype, int rounding, NodeId a) noexcept nogil:
    return add_node(arena, Node(Op.CAST, dtype, rounding, at(arena, a).lanes, 0, a, 0, 0, 0, 0, 0))


cdef inline NodeId make_select(Arena* arena, NodeId condition, NodeId a, NodeId b) noexcept nogil:
    return add_node(arena, Node(Op.SELECT, dtype_of(arena, a), 0, at(arena, a).lanes, 0, condition, a, b, 0, 0, 0))


cdef inline NodeId make_load(Arena* arena, NodeId buffer, NodeId index) noexcept nogil:
    cdef int lanes = at(arena, index).lanes
    return add_node(arena, Node(Op.LOAD, dtype_of(arena, buffer), 0, lanes, 0, buffer, index, 0, 0, 0, 0))


cdef inline NodeId make_call(Arena* arena, int fn, int dtype, int kind, const NodeId* args, int count) noexcept nogil:
    return make_node(arena, Op.CALL, dtype, fn, make_list(arena, args, count), 0, 0, kind)


cdef inline NodeId list_of_tail(Arena* arena, vector[NodeId]* stack, size_t start) noexcept nogil:
    """A LIST of the items from `start` on, which leave the stack."""
    cdef NodeId items = make_list(arena, stack.data() + start, stack.size() - start)
    stack.resize(start)
    return items


cdef inline NodeId block_of_tail(Arena* arena, vector[NodeId]* stack, size_t start) noexcept nogil:
    """A BLOCK of the statements from `start` on, which leave the stack."""
    cdef NodeId block = make_block(arena, stack.data() + start, stack.size() - start)
    stack.resize(start)
    return block


cdef inline NodeId fresh_var(Arena* arena, NodeId name, int dtype) noexcept nogil:
    """A variable unlike any other in the arena. The printer renames it if its name would hide another."""
    return add_fresh(arena, Node(Op.VAR, dtype, 0, 1, 0, name, 0, 0, 0, 0, 0))


cdef inline NodeId fresh_buffer(Arena* arena, NodeId name, int dtype, int scope, NodeId shape) noexcept nogil:
    return add_fresh(arena, Node(Op.BUFFER, dtype, scope, 1, 0, name, shape, 0, 0, 0, 0))


cdef inline NodeId with_slots(Arena* arena, NodeId original, NodeId a, NodeId b, NodeId c, NodeId d) noexcept nogil:
    """`original` with other slots; itself if they are the same."""
    cdef Node node = arena.nodes[original]
    if node.a == a and node.b == b and node.c == c and node.d == d:
        return original
    node.a, node.b, node.c, node.d = a, b, c, d
    return add_node(arena, node)
