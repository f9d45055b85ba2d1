# The arena: fixed-size nodes addressed by id, with expressions interned so that equal trees share an id.

NODE_BYTES = sizeof(Node)


cdef void reset_arena(Arena* arena, size_t expected_nodes) noexcept nogil:
    """Empty the arena. A new one needs this before its first use."""
    cdef size_t capacity = 16
    while capacity < 2 * expected_nodes:
        capacity *= 2
    arena.nodes.clear()
    arena.nodes.reserve(expected_nodes + 1)
    arena.nodes.push_back(new_node(Op.NIL, DType.VOID, 0, 1, 0, 0, 0, 0, 0))
    arena.pool.clear()
    arena.text.assign(1, 0)
    arena.table.clear()
    arena.table.resize(capacity)
    arena.interned = 0
    memset(arena.small_constants, 0, sizeof(arena.small_constants))


cdef void clone_arena(Arena* arena, Arena* source, size_t extra_nodes) noexcept nogil:
    """Make `arena` a copy of `source` in which every id means the same."""
    cdef int start
    if arena.nodes.capacity() < source.nodes.size() + extra_nodes:
        arena.nodes.reserve(source.nodes.size() + extra_nodes)
        arena.pool.reserve(source.pool.size() + 2 * extra_nodes)
        arena.text.reserve(source.text.size() + extra_nodes // 2)
    copy_into(arena.nodes, source.nodes)
    if not (arena.pool.empty() and source.pool.empty()):
        copy_into(arena.pool, source.pool)
    copy_into(arena.text, source.text)
    copy_into(arena.table, source.table)
    arena.interned = source.interned
    if source.nodes.size() < 64:  # its few constants are found again sooner than cold memory is read
        for start in range(0, SMALL_CONSTANTS, 16):  # in pieces, which compile to plain stores and not to `rep stos`
            memset(&arena.small_constants[min(start, SMALL_CONSTANTS - 16)], 0, 16 * sizeof(NodeId))
    else:
        memcpy(arena.small_constants, source.small_constants, sizeof(arena.small_constants))


cdef void grow_table(Arena* arena) noexcept nogil:
    cdef vector[NodeId] old
    cdef size_t index, slot, mask = 4 * arena.table.size() - 1
    old.resize(mask + 1)  # first, so that the arena keeps its table if memory runs out
    old.swap(arena.table)
    for index in range(old.size()):
        if old[index]:
            slot = hash_node(at(arena, old[index])) & mask
            while arena.table[slot]:
                slot = (slot + 1) & mask
            arena.table[slot] = old[index]


cdef NodeId add_fresh(Arena* arena, Node symbol) noexcept nogil:
    """Add a VAR or BUFFER under a serial that makes it new. Symbols copied in keep theirs, so one may be taken."""
    cdef NodeId added = <NodeId>arena.nodes.size(), serial = added
    while True:
        if symbol.op == Op.VAR:
            symbol.b = serial
        else:
            symbol.c = serial
        if add_node(arena, symbol) == added:
            return added
        serial += 1


cdef NodeId make_block(Arena* arena, const NodeId* items, size_t count) noexcept nogil:
    """`items` must not point into the arena's own pool."""
    cdef Node* block = append_pooled(arena, Op.BLOCK, items, count)
    cdef size_t index
    for index in range(count):
        if op_of(arena, items[index]) == Op.KERNEL:  # a function within another
            block.uses |= USES_RICH
    return last_node(arena)


cdef inline Node* append_text(Arena* arena, const char* text, size_t length) noexcept nogil:
    cdef size_t start = arena.text.size()
    extend_with(arena.text, text, length)
    arena.text.push_back(0)
    cdef Node* node = append_node(arena, Op.STRING, DType.HANDLE, start, length)
    node.depth = node.info = 1
    return node


cdef NodeId make_string(Arena* arena, const char* text, size_t length) noexcept nogil:
    """`text` must not point into the arena's own text."""
    cdef NodeId digest = <NodeId>hash_bytes(text, length)
    cdef size_t mask = arena.table.size() - 1, slot = <uint32_t>digest & mask
    cdef Node* found
    while arena.table[slot]:
        found = at(arena, arena.table[slot])
        if found.c == digest and found.op == Op.STRING and <size_t>found.count == length:
            if memcmp(&arena.text[found.first], text, length) == 0:
                return arena.table[slot]
        slot = (slot + 1) & mask
    append_text(arena, text, length).digest = digest
    return intern_last(arena, slot)


cdef NodeId make_note_text(Arena* arena, const char* text, size_t length) noexcept nogil:
    """A STRING that is not interned: notes are long, and nothing compares them."""
    append_text(arena, text, length)
    return last_node(arena)


cdef NodeId copy_node(Arena* arena, Arena* source, NodeId node, const NodeId* children) noexcept nogil:
    """A node of `source` with other children, which are in `arena` already. Unless it is a STRING, they may be one."""
    cdef Node copy = source.nodes[node]
    if copy.op == Op.STRING:
        return make_string(arena, text_of(source, node), copy.count)
    if copy.op == Op.LIST:
        return make_list(arena, children, copy.count)
    if copy.op == Op.BLOCK:
        return make_block(arena, children, copy.count)
    cdef int index
    for index in range(child_slots(copy.op)):
        slots(&copy)[index] = children[index]
    return add_node(arena, copy)


cdef NodeId copy_tree(Arena* arena, Arena* source, NodeId root) noexcept nogil:
    """Copy a tree of any depth from another arena, keeping the order of ids. Takes time in proportion to `root`."""
    cdef vector[NodeId] copies, children
    cdef NodeId position
    cdef int index
    copies.assign(root + 1, 0)
    copies[root] = 1
    for position in range(root, 0, -1):
        if copies[position]:
            for index in range(child_count(source, position)):
                copies[child(source, position, index)] = 1
    copies[0] = 0
    children.reserve(16)
    for position in range(1, root + 1):
        if copies[position]:
            children.clear()
            for index in range(child_count(source, position)):
                children.push_back(copies[child(source, position, index)])
            copies[position] = copy_node(arena, source, position, children.data())
    return copies[root]


cdef bint mentions(Arena* arena, NodeId tree, NodeId symbol) noexcept nogil:
    """Whether a variable or buffer occurs in a tree no deeper than MAX_DEPTH. Shapes of buffers do not count."""
    cdef Node* node = at(arena, tree)
    cdef uint32_t needed = at(arena, symbol).uses
    cdef int index
    if tree <= symbol or node.op == Op.BUFFER or node.uses & needed != needed:
        return tree == symbol
    for index in range(child_count(arena, tree)):
        if mentions(arena, child(arena, tree, index), symbol):
            return True
    return False


cdef bint may_fault(Arena* arena, NodeId expression) noexcept nogil:
    """Whether it is unsafe to evaluate where the kernel would not: it loads, calls, or divides by what may be 0."""
    cdef Node* node = at(arena, expression)
    cdef int index
    if node.uses & (USES_LOAD | USES_CALL):
        return True
    if Op.DIV <= node.op <= Op.FLOORMOD and (op_of(arena, node.right) != Op.INT or int_value(arena, node.right) <= 0):
        return True
    if node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            if may_fault(arena, slots(node)[index]):
                return True
    return False
