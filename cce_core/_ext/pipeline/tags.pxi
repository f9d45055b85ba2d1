# What the attributes before a statement allow a pass to do with it.

cdef const char* FIXED_TILES = b"[0] pragma_fixed_tiles = 1"
cdef const char* TRIP_CYCLES = b"[0] pragma_trip_cycles = "


cdef int meaning_of(Arena* arena, NodeId tag) noexcept nogil:
    if not tag:
        return Tag.HINT
    cdef const char* text = text_of(arena, at(arena, tag).content)
    if strncmp(text, "vec_", 4) == 0:
        if strncmp(text, "vec_single_r", 12) or (strcmp(text + 12, "ec") and strcmp(text + 12, "sqrt")):
            return Tag.HINT
        return Tag.ESTIMATE
    if strcmp(text, "dma_copy") == 0 or strcmp(text, "vector_dup") == 0:
        return Tag.HINT
    if strcmp(text, "dma_atomic_add") == 0:
        return Tag.ATOMIC
    if strcmp(text, "broadcast") == 0 or strcmp(text, "opt_broadcast") == 0:
        return Tag.HINT
    return Tag.HINT if strcmp(text, "scatter") == 0 or strncmp(text, "scalar_", 7) == 0 else Tag.BINDING


cdef NodeId fixed_tiles_note(Arena* arena) noexcept nogil:
    """The statement that says that the kernel's tile sizes were chosen, and must stand."""
    cdef NodeId text = make_note_text(arena, FIXED_TILES, strlen(FIXED_TILES))
    return make_node(arena, Op.ATTR, DType.VOID, Attr.NOTE, text, 0, 0, 0)


cdef bint fixes_tiles(Arena* arena, NodeId statement) noexcept nogil:
    cdef Node* node = at(arena, statement)
    return is_note(node) and strcmp(text_of(arena, node.content), FIXED_TILES) == 0


cdef NodeId trip_cycles_note(Arena* arena, int64_t cycles) noexcept nogil:
    """The statement that gives the time for one trip of the parallel loop after it, and of those joined to that."""
    cdef char text[64]
    cdef int length = snprintf(text, sizeof(text), b"%s%lld", TRIP_CYCLES, <long long>cycles)
    return make_node(arena, Op.ATTR, DType.VOID, Attr.NOTE, make_note_text(arena, text, length), 0, 0, 0)


cdef int64_t noted_trip_cycles(Arena* arena, NodeId statement) noexcept nogil:
    """0 for any other statement."""
    cdef Node* node = at(arena, statement)
    if not is_note(node) or strncmp(text_of(arena, node.content), TRIP_CYCLES, strlen(TRIP_CYCLES)):
        return 0
    return min(max(strtoll(text_of(arena, node.content) + strlen(TRIP_CYCLES), NULL, 10), 0), INT32_MAX)


cdef inline bint is_note(Node* node) noexcept nogil:
    return node.op == Op.ATTR and node.mode == Attr.NOTE


cdef NodeId only_statement(Arena* arena, NodeId block, NodeId* tag) noexcept nogil:
    """The one statement of a block, or 0. A tag before it goes into `tag`, unless that holds more than a hint."""
    cdef NodeId statement, found = 0
    cdef Node* node
    cdef int index
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = at(arena, statement)
        if is_note(node):
            continue
        if found:
            return 0
        if node.op == Op.ATTR and node.mode == Attr.EMIT_INSN and meaning_of(arena, tag[0]) == Tag.HINT:
            tag[0] = statement
        else:
            found = statement
    return only_statement(arena, at(arena, found).block, tag) if op_of(arena, found) == Op.PRODUCE else found
