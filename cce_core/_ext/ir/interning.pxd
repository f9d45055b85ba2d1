# Adds nodes to an arena. This is inline, so that each stage calls it directly.

cdef enum:
    MAX_TREE_SIZE = 1 << 30
    MAX_STORED_DEPTH = 0xFFFF

cdef void grow_table(Arena* arena) noexcept nogil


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
        return <uint32_t>node.digest
    cdef uint64_t head = node.op | node.dtype << 8 | <uint64_t>node.mode << 16
    return <uint32_t>mix_hash(mix_hash(head << 24, word_at(&node.a)), word_at(&node.c))


cdef inline Node* append_node(Arena* arena, int op, int dtype, size_t start, size_t count) noexcept nogil:
    """Add a STRING, LIST or BLOCK. Nodes are filled in place: to copy one that was just written stalls the load."""
    arena.nodes.push_back(arena.nodes[0])
    cdef Node* node = &arena.nodes.back()
    node.op, node.dtype, node.first, node.count = op, dtype, <NodeId>start, <NodeId>count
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
        node.uses |= USES_LOAD | (USES_GM_LOAD if at(arena, node.buffer).mode == Scope.GM else 0)
    elif node.op == Op.SELECT or node.op == Op.BRANCH:
        node.uses |= USES_BRANCH
    elif node.op == Op.CALL:
        node.uses |= USES_CALL | (USES_RICH if node.effects else 0)
        if node.mode == Fn.FARGMAX or node.mode == Fn.FARGMIN:
            node.uses |= USES_ARG_EXTREME
    elif (node.op == Op.ALLOCATE and node.allocated_if) or (node.op == Op.KERNEL and node.mode):
        node.uses |= USES_RICH
    if is_rich(node.op) or node.lanes != 1 or (node.op == Op.FOR and node.mode > LoopKind.PARALLEL):
        node.uses |= USES_RICH


cdef inline NodeId add_node(Arena* arena, Node node) noexcept nogil:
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


cdef inline Node* append_pooled(Arena* arena, int op, const NodeId* items, size_t count) noexcept nogil:
    cdef size_t index
    cdef Node* node = append_node(arena, op, DType.VOID, arena.pool.size(), count)
    summarise(arena, node, items, count)
    for index in range(count):
        arena.pool.push_back(items[index])
    return node


cdef inline NodeId make_list(Arena* arena, const NodeId* items, size_t count) noexcept nogil:
    """`items` must not point into the arena's own pool."""
    cdef NodeId digest = <NodeId>hash_bytes(<const char*>items, 4 * count)
    cdef size_t mask = arena.table.size() - 1, slot = <uint32_t>digest & mask
    cdef Node* found
    while arena.table[slot]:
        found = at(arena, arena.table[slot])
        if found.c == digest and found.op == Op.LIST and <size_t>found.count == count:
            if count == 0 or memcmp(&arena.pool[found.first], items, 4 * count) == 0:
                return arena.table[slot]
        slot = (slot + 1) & mask
    append_pooled(arena, Op.LIST, items, count).digest = digest
    return intern_last(arena, slot)
