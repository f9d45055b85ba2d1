# What the attributes before a statement allow a pass to do with it.

cdef const char* FIXED_TILES = b"[0] pragma_fixed_tiles = 1"
cdef int FIXED_TILES_LENGTH = strlen(FIXED_TILES)
cdef const char* TRIP_CYCLES = b"[0] pragma_trip_cycles = "


cdef inline bint starts_with(Arena* arena, NodeId string, const char* prefix) noexcept nogil:
    """For a constant prefix, this takes no call."""
    if <size_t>count_of(arena, string) < strlen(prefix):
        return False
    return memcmp(text_of(arena, string), prefix, strlen(prefix)) == 0


cdef inline bint spells(Arena* arena, NodeId string, const char* word) noexcept nogil:
    return <size_t>count_of(arena, string) == strlen(word) and starts_with(arena, string, word)


cdef int meaning_of(Arena* arena, NodeId tag) noexcept nogil:
    if not tag:
        return Tag.HINT
    cdef NodeId text = at(arena, tag).content
    if starts_with(arena, text, "vec_"):
        if spells(arena, text, "vec_single_rec") or spells(arena, text, "vec_single_rsqrt"):
            return Tag.ESTIMATE
        return Tag.HINT
    if spells(arena, text, "dma_copy") or spells(arena, text, "vector_dup"):
        return Tag.HINT
    if spells(arena, text, "dma_atomic_add"):
        return Tag.ATOMIC
    if spells(arena, text, "broadcast") or spells(arena, text, "opt_broadcast"):
        return Tag.HINT
    return Tag.HINT if spells(arena, text, "scatter") or starts_with(arena, text, "scalar_") else Tag.BINDING


cdef NodeId fixed_tiles_note(Arena* arena) noexcept nogil:
    """The statement that says that the kernel's tile sizes were chosen, and must stand."""
    cdef NodeId text = make_note_text(arena, FIXED_TILES, FIXED_TILES_LENGTH)
    return make_node(arena, Op.ATTR, DType.VOID, Attr.NOTE, text, 0, 0, 0)


cdef bint fixes_tiles(Arena* arena, NodeId statement) noexcept nogil:
    cdef Node* node = at(arena, statement)
    if not is_note(node) or count_of(arena, node.content) != FIXED_TILES_LENGTH:
        return False
    return strcmp(text_of(arena, node.content), FIXED_TILES) == 0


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
