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
    """Short runs are read in pieces that may overlap, with no loop."""
    cdef const uint8_t* letters = <const uint8_t*>data
    cdef uint64_t state = length
    cdef uint32_t front = 0, back = 0
    cdef size_t position = 0
    if length < 4:
        front = letters[0] << 8 | letters[length // 2] << 16 | <uint32_t>letters[length - 1] << 24 if length else 0
        return <uint32_t>mix_hash(state, front)
    if length < 8:
        memcpy(&front, data, 4)
        memcpy(&back, data + length - 4, 4)
        return <uint32_t>mix_hash(state << 32, front | <uint64_t>back << 32)
    while position + 8 < length:
        state = mix_hash(state, word_at(data + position))
        position += 8
    return <uint32_t>mix_hash(state, word_at(data + length - 8))


# A new node travels as three words, in registers: to copy a struct that was just written stalls the load.


cdef inline uint64_t head_word(int op, int dtype, int mode, int lanes) noexcept nogil:
    return <uint8_t>op | <uint8_t>dtype << 8 | <uint64_t><uint16_t>mode << 16 | <uint64_t><uint16_t>lanes << 32


cdef inline uint64_t head_word_of(Node* node) noexcept nogil:
    return word_at(node) << 16 >> 16


cdef inline uint64_t slot_word(NodeId first, NodeId second) noexcept nogil:
    return <uint32_t>first | <uint64_t><uint32_t>second << 32


cdef inline uint32_t hash_words(uint64_t head, uint64_t front, uint64_t back) noexcept nogil:
    return <uint32_t>mix_hash(mix_hash(<uint64_t><uint32_t>head << 24, front), back)


cdef inline uint32_t hash_node(Node* node) noexcept nogil:
    # Strings and lists keep the hash of their contents in slot c.
    if node.op == Op.STRING or node.op == Op.LIST:
        return <uint32_t>node.digest
    return hash_words(head_word_of(node), word_at(&node.a), word_at(&node.c))


cdef inline size_t find_slot(Arena* arena, uint64_t head, uint64_t front, uint64_t back) noexcept nogil:
    """Where the table has the node, or else the empty place for it."""
    cdef size_t mask = arena.table.size() - 1, slot = hash_words(head, front, back) & mask
    cdef Node* found
    while arena.table[slot]:
        found = at(arena, arena.table[slot])
        if word_at(&found.a) == front and word_at(&found.c) == back and head_word_of(found) == head:
            break
        slot = (slot + 1) & mask
    return slot


cdef inline Node* append_words(Arena* arena, uint64_t head, uint64_t front, uint64_t back) noexcept nogil:
    """The caller sums up the tree below."""
    cdef Node* node = &arena.nodes.emplace_back()
    memcpy(node, &head, 8)
    memcpy(&node.a, &front, 8)
    memcpy(&node.c, &back, 8)
    return node


cdef inline Node* append_node(Arena* arena, int op, int dtype, size_t start, size_t count) noexcept nogil:
    """Add a STRING, LIST or BLOCK."""
    return append_words(arena, head_word(op, dtype, 0, 1), slot_word(<NodeId>start, <NodeId>count), 0)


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
    """Work out the depth, the uses and, unless it is a statement, the tree size."""
    cdef int64_t size = 1
    cdef uint32_t uses = 0
    cdef int depth = 0
    cdef size_t index
    cdef Node* below
    for index in range(count):
        below = at(arena, children[index])
        uses |= below.uses
        depth = max(depth, <int>below.depth)
        size += below.info
    node.uses = uses
    node.depth = min(depth + 1, <int>MAX_STORED_DEPTH)
    if not is_statement(node.op):
        node.info = <int32_t>min(size, <int64_t>MAX_TREE_SIZE)


cdef inline bint is_wide(int dtype, int64_t value) noexcept nogil:
    return dtype == DType.INT32 and value != <int32_t>value


cdef inline void mark_uses(Arena* arena, Node* node) noexcept nogil:
    """For an expression."""
    if node.op == Op.VAR:
        node.uses, node.info, node.depth = 1 << (last_node(arena) % VARIABLE_BITS), 1, 1
    elif node.op == Op.BUFFER:
        node.uses, node.info = node.uses & USES_RICH, 1
        if node.mode != Scope.GM and node.mode != Scope.UB and node.mode != Scope.REG:
            node.uses |= USES_CUBE_SCOPE
    elif node.op == Op.INT:
        node.uses = USES_WIDE if is_wide(node.dtype, word_at(&node.a)) else 0
    elif node.op == Op.CAST:
        node.uses |= USES_WIDE if node.mode == AS_INDEX else 0
    elif node.op == Op.LOAD:
        node.uses |= USES_LOAD | (USES_GM_LOAD if at(arena, node.buffer).mode == Scope.GM else 0)
    elif node.op == Op.SELECT:
        node.uses |= USES_BRANCH
    elif node.op == Op.CALL:
        node.uses |= USES_CALL | (USES_RICH if node.effects else 0)
        if node.mode == Fn.FARGMAX or node.mode == Fn.FARGMIN:
            node.uses |= USES_ARG_EXTREME
    if node.op >= Op.NEG or node.lanes != 1:
        node.uses |= USES_RICH


cdef inline bint is_rich_statement(Node* node) noexcept nogil:
    if node.op == Op.FOR:
        return node.mode > LoopKind.PARALLEL
    if node.op == Op.ALLOCATE:
        return node.allocated_if != 0
    return node.mode != 0 if node.op == Op.KERNEL else node.op > Op.KERNEL


cdef inline NodeId add_expression(Arena* arena, uint64_t head, uint64_t front, uint64_t back) noexcept nogil:
    cdef size_t slot = find_slot(arena, head, front, back)
    if arena.table[slot]:
        return arena.table[slot]
    cdef Node* node = append_words(arena, head, front, back)
    summarise(arena, node, slots(node), child_slots(<uint8_t>head))
    mark_uses(arena, node)
    return intern_last(arena, slot)


cdef inline NodeId add_operation(Arena* arena, uint64_t head, NodeId first, NodeId second, NodeId third) noexcept nogil:
    """`add_expression` for a binary operation or a POINTER, which add no `uses` of their own."""
    cdef size_t slot = find_slot(arena, head, slot_word(first, second), slot_word(third, 0))
    if arena.table[slot]:
        return arena.table[slot]
    cdef Node* node = append_words(arena, head, slot_word(first, second), slot_word(third, 0))
    cdef Node* a = at(arena, first)
    cdef Node* b = at(arena, second)
    cdef Node* c = at(arena, third)
    node.depth = min(<int>max(a.depth, b.depth, c.depth) + 1, <int>MAX_STORED_DEPTH)
    node.uses = a.uses | b.uses | c.uses | (USES_RICH if <uint8_t>head >= Op.NEG else 0)
    node.info = <int32_t>min(<int64_t>a.info + b.info + c.info + 1, <int64_t>MAX_TREE_SIZE)
    return intern_last(arena, slot)


cdef inline bint is_listed(int dtype, int64_t value) noexcept nogil:
    return dtype == DType.INT32 and <uint64_t>value < SMALL_CONSTANTS


cdef inline NodeId add_integer(Arena* arena, int dtype, int64_t value) noexcept nogil:
    """`add_expression` for an INT."""
    cdef uint64_t head = head_word(Op.INT, dtype, 0, 1)
    cdef size_t slot = find_slot(arena, head, value, 0)
    cdef NodeId constant = arena.table[slot]
    cdef Node* node
    if not constant:
        node = append_words(arena, head, value, 0)
        node.depth, node.uses, node.info = 1, USES_WIDE if is_wide(dtype, value) else 0, 1
        constant = intern_last(arena, slot)
    if is_listed(dtype, value):
        arena.small_constants[value] = constant
    return constant


cdef inline NodeId add_statement(Arena* arena, uint64_t head, uint64_t front, uint64_t back, int line) noexcept nogil:
    cdef Node* node = append_words(arena, head, front, back)
    cdef Node* a = at(arena, <NodeId>front)
    cdef Node* b = at(arena, <NodeId>(front >> 32))
    cdef Node* c = at(arena, <NodeId>back)
    cdef Node* d = at(arena, <NodeId>(back >> 32))
    node.depth, node.info = min(<int>max(a.depth, b.depth, c.depth, d.depth) + 1, <int>MAX_STORED_DEPTH), line
    node.uses = a.uses | b.uses | c.uses | d.uses | (USES_BRANCH if node.op == Op.BRANCH else 0)
    if is_rich_statement(node) or node.lanes != 1:
        node.uses |= USES_RICH
    return last_node(arena)


cdef inline NodeId add_node(Arena* arena, Node node) noexcept nogil:
    """Add any node but a STRING, LIST or BLOCK. Its depth, uses and tree size are worked out here."""
    cdef uint64_t head = head_word(node.op, node.dtype, node.mode, node.lanes)
    if is_statement(node.op):
        return add_statement(arena, head, slot_word(node.a, node.b), slot_word(node.c, node.d), node.info)
    return add_expression(arena, head, slot_word(node.a, node.b), slot_word(node.c, node.d))


cdef inline Node* append_pooled(Arena* arena, int op, const NodeId* items, size_t count) noexcept nogil:
    cdef Node* node = append_node(arena, op, DType.VOID, arena.pool.size(), count)
    summarise(arena, node, items, count)
    if count == 1:
        arena.pool.push_back(items[0])
    else:
        extend_with(arena.pool, items, count)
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
