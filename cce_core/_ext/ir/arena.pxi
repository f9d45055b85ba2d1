# The arena: fixed-size nodes addressed by id, with expressions interned so that equal trees share an id.

# Cython's `=` on vectors moves in a temporary copy, and so throws away whatever storage was reserved.
cdef extern from * nogil:
    """
    #include <vector>
    template <class T> void copy_into(std::vector<T>& target, const std::vector<T>& source) { target = source; }
    """
    void copy_into[T](vector[T]& target, vector[T]& source)

cdef enum:
    MAX_TREE_SIZE = 1 << 30
    MAX_STORED_DEPTH = 0xFFFF

NODE_BYTES = sizeof(Node)


cdef void reset_arena(Arena* arena, size_t expected_nodes) noexcept nogil:
    """Empty the arena. A new one needs this before its first use."""
    cdef size_t capacity = 16
    while capacity < 2 * expected_nodes:
        capacity *= 2
    arena.nodes.clear()
    arena.nodes.reserve(expected_nodes + 1)
    arena.nodes.push_back(Node(Op.NIL, DType.VOID, 0, 1, 0, 0, 0, 0, 0, 0, 0))
    arena.pool.clear()
    arena.text.assign(1, 0)
    arena.table.clear()
    arena.table.resize(capacity)
    arena.interned = 0


cdef void clone_arena(Arena* arena, Arena* source, size_t extra_nodes) noexcept nogil:
    """Make `arena` a copy of `source` in which every id means the same."""
    arena.nodes.reserve(source.nodes.size() + extra_nodes)
    arena.pool.reserve(source.pool.size() + 2 * extra_nodes)
    copy_into(arena.nodes, source.nodes)
    copy_into(arena.pool, source.pool)
    copy_into(arena.text, source.text)
    copy_into(arena.table, source.table)
    arena.interned = source.interned


cdef inline uint64_t word_at(const void* address) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, address, 8)
    return word


cdef inline uint32_t hash_bytes(const char* data, size_t length) noexcept nogil:
    cdef uint64_t state = length, last = 0
    cdef size_t position = 0
    if length < 8:
        for position in range(length):
            last = last << 8 | <unsigned char>data[position]
        return <uint32_t>mix_hash(state, last)
    while position + 8 < length:
        state = mix_hash(state, word_at(data + position))
        position += 8
    return <uint32_t>mix_hash(state, word_at(data + length - 8))


cdef inline uint32_t hash_node(Node* node) noexcept nogil:
    # Strings and lists keep the hash of their contents in slot c.
    if node.op == Op.STRING or node.op == Op.LIST:
        return <uint32_t>node.c
    cdef uint64_t head = node.op | node.dtype << 8 | <uint64_t>node.mode << 16
    return <uint32_t>mix_hash(mix_hash(head << 24, word_at(&node.a)), word_at(&node.c))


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


cdef inline Node* append(Arena* arena, int op, int dtype, size_t start, size_t count) noexcept nogil:
    """Add a STRING, LIST or BLOCK. Nodes are filled in place: to copy one that was just written stalls the load."""
    arena.nodes.push_back(arena.nodes[0])
    cdef Node* node = &arena.nodes.back()
    node.op, node.dtype, node.a, node.b = op, dtype, <NodeId>start, <NodeId>count
    return node


cdef inline NodeId last_node(Arena* arena) noexcept nogil:
    return <NodeId>arena.nodes.size() - 1


cdef inline NodeId intern_last(Arena* arena, size_t slot) noexcept nogil:
    cdef NodeId added = last_node(arena)
    arena.table[slot] = added
    arena.interned += 1
    if 2 * arena.interned > arena.table.size():
        grow_table(arena)
    return added


cdef inline void summarise(Arena* arena, Node* node, const NodeId* children, size_t count) noexcept nogil:
    cdef int64_t size = 1
    cdef uint32_t uses = 0
    cdef int depth = 0
    cdef size_t index
    cdef Node* below
    for index in range(count):
        below = at(arena, children[index])
        uses |= below.uses | (USES_RICH if below.op == Op.KERNEL else 0)
        depth = max(depth, <int>below.depth)
        size += below.info
    node.uses = uses
    node.depth = min(depth + 1, <int>MAX_STORED_DEPTH)
    if not is_statement(node.op):
        node.info = <int32_t>min(size, <int64_t>MAX_TREE_SIZE)


cdef inline void mark_uses(Arena* arena, Node* node) noexcept nogil:
    if node.op == Op.VAR:
        node.uses, node.info, node.depth = 1 << (last_node(arena) % 23), 1, 1
    elif node.op == Op.BUFFER:
        node.uses, node.info = node.uses & USES_RICH, 1
        if node.mode != Scope.GM and node.mode != Scope.UB and node.mode != Scope.REG:
            node.uses |= USES_CUBE_SCOPE
    elif node.op == Op.INT:
        node.uses = USES_WIDE if node.dtype == DType.INT32 and node.b != node.a >> 31 else 0
    elif node.op == Op.CAST and node.mode == AS_INDEX:
        node.uses |= USES_WIDE
    elif node.op == Op.LOAD:
        node.uses |= USES_LOAD | (USES_GM_LOAD if at(arena, node.a).mode == Scope.GM else 0)
    elif node.op == Op.SELECT or node.op == Op.BRANCH:
        node.uses |= USES_BRANCH
    elif node.op == Op.CALL:
        node.uses |= USES_CALL | (USES_RICH if node.c else 0)
        if node.mode == Fn.FARGMAX or node.mode == Fn.FARGMIN:
            node.uses |= USES_ARG_EXTREME
    elif (node.op == Op.ALLOCATE and node.d) or (node.op == Op.KERNEL and node.mode):
        node.uses |= USES_RICH
    if is_rich(node.op) or node.lanes != 1 or (node.op == Op.FOR and node.mode > LoopKind.UNROLLED):
        node.uses |= USES_RICH


cdef NodeId add_node(Arena* arena, Node node) noexcept nogil:
    """Add any node but a STRING, LIST or BLOCK. Its depth, uses and tree size are worked out here."""
    cdef size_t slot = 0, mask = arena.table.size() - 1
    cdef Node* found
    if not is_statement(node.op):
        slot = hash_node(&node) & mask
        while arena.table[slot]:
            found = at(arena, arena.table[slot])
            if word_at(&found.a) == word_at(&node.a) and word_at(&found.c) == word_at(&node.c):
                if found.op == node.op and found.dtype == node.dtype and found.mode == node.mode:
                    if found.lanes == node.lanes:
                        return arena.table[slot]
            slot = (slot + 1) & mask
    arena.nodes.push_back(node)
    summarise(arena, &arena.nodes.back(), slots(&node), child_slots(node.op))
    mark_uses(arena, &arena.nodes.back())
    return last_node(arena) if is_statement(node.op) else intern_last(arena, slot)


cdef NodeId add_fresh(Arena* arena, Node symbol) noexcept nogil:
    """Add a VAR or BUFFER under a serial that makes it new. Symbols copied in keep theirs, so one may be taken."""
    cdef NodeId added = <NodeId>arena.nodes.size()
    cdef NodeId* serial = &slots(&symbol)[child_slots(symbol.op)]
    serial[0] = added
    while add_node(arena, symbol) != added:
        serial[0] += 1
    return added


cdef inline Node* append_pooled(Arena* arena, int op, const NodeId* items, size_t count) noexcept nogil:
    cdef size_t index
    cdef Node* node = append(arena, op, DType.VOID, arena.pool.size(), count)
    summarise(arena, node, items, count)
    for index in range(count):
        arena.pool.push_back(items[index])
    return node


cdef NodeId make_list(Arena* arena, const NodeId* items, size_t count) noexcept nogil:
    """`items` must not point into the arena's own pool."""
    cdef NodeId digest = <NodeId>hash_bytes(<const char*>items, 4 * count)
    cdef size_t mask = arena.table.size() - 1, slot = <uint32_t>digest & mask
    cdef Node* found
    while arena.table[slot]:
        found = at(arena, arena.table[slot])
        if found.c == digest and found.op == Op.LIST and <size_t>found.b == count:
            if count == 0 or memcmp(&arena.pool[found.a], items, 4 * count) == 0:
                return arena.table[slot]
        slot = (slot + 1) & mask
    append_pooled(arena, Op.LIST, items, count).c = digest
    return intern_last(arena, slot)


cdef NodeId make_block(Arena* arena, const NodeId* items, size_t count) noexcept nogil:
    """`items` must not point into the arena's own pool."""
    append_pooled(arena, Op.BLOCK, items, count)
    return last_node(arena)


cdef inline Node* append_text(Arena* arena, const char* text, size_t length) noexcept nogil:
    cdef size_t start = arena.text.size()
    arena.text.resize(start + length + 1)
    memcpy(&arena.text[start], text, length)
    cdef Node* node = append(arena, Op.STRING, DType.HANDLE, start, length)
    node.depth = node.info = 1
    return node


cdef NodeId make_string(Arena* arena, const char* text, size_t length) noexcept nogil:
    """`text` must not point into the arena's own text."""
    cdef NodeId digest = <NodeId>hash_bytes(text, length)
    cdef size_t mask = arena.table.size() - 1, slot = <uint32_t>digest & mask
    cdef Node* found
    while arena.table[slot]:
        found = at(arena, arena.table[slot])
        if found.c == digest and found.op == Op.STRING and <size_t>found.b == length:
            if memcmp(&arena.text[found.a], text, length) == 0:
                return arena.table[slot]
        slot = (slot + 1) & mask
    append_text(arena, text, length).c = digest
    return intern_last(arena, slot)


cdef NodeId make_note_text(Arena* arena, const char* text, size_t length) noexcept nogil:
    """A STRING that is not interned: notes are long, and nothing compares them."""
    append_text(arena, text, length)
    return last_node(arena)


cdef NodeId copy_node(Arena* arena, Arena* source, NodeId node, const NodeId* children) noexcept nogil:
    """A node of `source` with other children, which are in `arena` already. Unless it is a STRING, they may be one."""
    cdef Node copy = source.nodes[node]
    if copy.op == Op.STRING:
        return make_string(arena, text_of(source, node), copy.b)
    if copy.op == Op.LIST:
        return make_list(arena, children, copy.b)
    if copy.op == Op.BLOCK:
        return make_block(arena, children, copy.b)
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
    if Op.DIV <= node.op <= Op.FLOORMOD and (op_of(arena, node.b) != Op.INT or int_value(arena, node.b) <= 0):
        return True
    if node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            if may_fault(arena, slots(node)[index]):
                return True
    return False
