# Copying, comparing and hashing trees of any depth across arenas, in time that depends on the trees alone.

cdef enum:
    HASHED_NODES = 48

cdef struct Visit:
    NodeId node
    int children_done

cdef struct Pair:
    NodeId left
    NodeId right

cdef cppclass Comparison:
    Arena* left
    Arena* right
    vector[Pair] waiting
    Memo seen  # pairs
    Memo partners  # by a declared symbol, negated on the right: the one that the other side declared in its place


cdef NodeId copy_shared(Arena* arena, Arena* source, NodeId root, Memo* copies) noexcept nogil:
    """Copy a tree from another arena. `copies` goes by nodes' addresses, so it can serve many calls and sources."""
    cdef vector[Visit] path
    cdef vector[NodeId] made
    cdef Visit visit
    cdef NodeId copy
    path.reserve(16)
    made.reserve(32)
    path.push_back(Visit(root, 0))
    while not path.empty():
        visit = path.back()
        copy = 0 if visit.children_done else recall(copies, <uintptr_t>at(source, visit.node))
        if visit.node and not copy:
            if visit.children_done < child_count(source, visit.node):
                path[path.size() - 1].children_done += 1
                path.push_back(Visit(child(source, visit.node, visit.children_done), 0))
                continue
            copy = copy_node(arena, source, visit.node, made.data() + made.size() - visit.children_done)
            made.resize(made.size() - visit.children_done)
            remember(copies, <uintptr_t>at(source, visit.node), copy)
        made.push_back(copy)
        path.pop_back()
    return made.back()


cdef inline bint is_symbol(int op) noexcept nogil:
    return op == Op.VAR or op == Op.BUFFER


cdef inline bint declares_first_slot(int op) noexcept nogil:
    return op in (Op.FOR, Op.POLY_FOR, Op.AXIS, Op.LET, Op.CORES, Op.ALLOCATE)


cdef void pair_symbols(Comparison* state, NodeId left, NodeId right) noexcept nogil:
    remember(&state.partners, left, right)
    remember(&state.partners, -right, left)


cdef void pair_lists(Comparison* state, NodeId left, NodeId right) noexcept nogil:
    """Pair the symbols of two lists of symbols or of axes."""
    cdef NodeId first, second
    cdef int index
    for index in range(min(child_count(state.left, left), child_count(state.right, right))):
        first, second = item(state.left, left, index), item(state.right, right, index)
        if op_of(state.left, first) == Op.AXIS:
            first, second = at(state.left, first).variable, at(state.right, second).variable
        pair_symbols(state, first, second)


cdef bint same_node(Comparison* state, NodeId left, NodeId right) noexcept nogil:
    """Whether two nodes agree in all but their children."""
    cdef Node* a = at(state.left, left)
    cdef Node* b = at(state.right, right)
    cdef int index
    if a.op != b.op or a.dtype != b.dtype or a.lanes != b.lanes or (a.mode != b.mode and a.op != Op.KERNEL):
        return False
    if a.op == Op.STRING:
        return a.count == b.count and memcmp(text_of(state.left, left), text_of(state.right, right), a.count) == 0
    if is_pooled(a.op):
        return a.count == b.count
    if is_symbol(a.op) and (recall(&state.partners, left) or recall(&state.partners, -right)):
        return recall(&state.partners, left) == right and recall(&state.partners, -right) == left
    for index in range(child_slots(a.op), 4):
        if slots(a)[index] != slots(b)[index]:
            return False
    if declares_first_slot(a.op):
        pair_symbols(state, a.a, b.a)
    elif a.op == Op.REDUCE or a.op == Op.KERNEL:
        pair_lists(state, a.c, b.c)
    if a.op == Op.KERNEL:
        pair_lists(state, a.buffers, b.buffers)
    return True


cdef bint same_tree(Arena* left, NodeId left_root, Arena* right, NodeId right_root) noexcept nogil:
    """Structural equality. Source lines do not count, nor do the serials of symbols that the trees declare."""
    cdef Comparison state
    cdef Pair pair
    cdef uint64_t key
    cdef int index
    if left == right and left_root == right_root:
        return True
    state.left, state.right = left, right
    reset_memo(&state.seen)
    reset_memo(&state.partners)
    state.waiting.push_back(Pair(left_root, right_root))
    while not state.waiting.empty():
        pair = state.waiting.back()
        state.waiting.pop_back()
        key = <uint64_t>pair.left << 32 | <uint64_t>pair.right
        if not key or recall(&state.seen, key):
            continue
        remember(&state.seen, key, 1)
        if not same_node(&state, pair.left, pair.right):
            return False
        for index in range(child_count(left, pair.left) - 1, -1, -1):
            state.waiting.push_back(Pair(child(left, pair.left, index), child(right, pair.right, index)))
    return True


cdef uint64_t hash_tree(Arena* arena, NodeId root) noexcept nogil:
    """A hash that agrees with same_tree, from the depth and the nodes nearest the root."""
    cdef NodeId queue[HASHED_NODES]
    cdef int position = 0, length = 1, index
    cdef uint64_t digest = at(arena, root).depth
    cdef Node* node
    queue[0] = root
    while position < length:
        node = at(arena, queue[position])
        digest = mix_hash(digest, node.op | node.dtype << 8)
        if node.op == Op.INT or node.op == Op.FLOAT:
            digest = mix_hash(mix_hash(digest, node.a), node.b)
        elif node.op == Op.STRING:
            for index in range(max(0, node.count - 32), node.count):
                digest = mix_hash(digest, text_of(arena, queue[position])[index])
        for index in range(min(child_count(arena, queue[position]), HASHED_NODES - length)):
            queue[length] = child(arena, queue[position], index)
            length += 1
        position += 1
    return digest
