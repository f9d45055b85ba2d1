# Walks that visit a shared subtree once and cope with any depth.

ctypedef NodeId (*Replacements)(Analyzer* state, NodeId node) noexcept nogil


cdef int compare_trees(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    """A total order, small trees first. It goes by structure and not by id, so it survives printing and parsing."""
    cdef Node* left = at(arena, a)
    cdef Node* right = at(arena, b)
    if a == b or left.info != right.info:
        return left.info - right.info
    if left.op != Op.VAR or right.op != Op.VAR or left.name == right.name:
        return compare_structure(arena, a, b)
    return compare_names(arena, left, right)


cdef inline uint32_t rank_of(Arena* arena, NodeId atom) noexcept nogil:
    """What compare_trees looks at first, as one number: the size, then three letters of a name or else the kind."""
    cdef Node* node = at(arena, atom)
    if node.op != Op.VAR:
        return <uint32_t>node.info << 24 | node.op if node.info < 255 else 255U << 24
    cdef const unsigned char* first = <const unsigned char*>text_of(arena, node.name)
    cdef const unsigned char* second = first + (first[0] != 0)
    return 1 << 24 | first[0] << 16 | second[0] << 8 | second[second[0] != 0]


cdef inline int compare_names(Arena* arena, Node* left, Node* right) noexcept nogil:
    cdef const char* first = text_of(arena, left.name)
    cdef const char* second = text_of(arena, right.name)
    while first[0] == second[0] and first[0]:
        first += 1
        second += 1
    return first[0] - second[0] if first[0] != second[0] else left.a - right.a


cdef inline int part_count(Arena* arena, NodeId node) noexcept nogil:
    """The name and shape of a symbol are not parts of the tree."""
    return 0 if Op.WORD <= op_of(arena, node) <= Op.BUFFER else child_count(arena, node)


cdef void list_nodes(Analyzer* state, NodeId root, int above_size, uint32_t uses, vector[NodeId]* found) noexcept nogil:
    """List a tree's nodes, children first. Skips subtrees up to `above_size` and, given `uses`, those with none."""
    cdef Arena* arena = state.arena
    cdef uint32_t walk = tick(state)
    cdef vector[NodeId] stack
    cdef NodeId node
    cdef int index
    stack.reserve(32)
    stack.push_back(root)
    while not stack.empty():
        node = stack.back()
        stack.pop_back()
        if node < 0:
            found.push_back(-node)
        elif node and marks_of(state, node).walk != walk and (not uses or at(arena, node).uses & uses):
            if is_statement(op_of(arena, node)) or tree_size(arena, node) > above_size:
                state.memos[node].walk, state.memos[node].image = walk, 0
                stack.push_back(-node)
                for index in range(part_count(arena, node) - 1, -1, -1):
                    stack.push_back(child(arena, node, index))


cdef NodeId map_children(Analyzer* state, NodeId node, Replacements mapping) noexcept nogil:
    cdef Node copy = at(state.arena, node)[0]
    cdef int index
    if is_pooled(copy.op):
        return map_items(state, node, mapping)
    for index in range(part_count(state.arena, node)):
        if slots(&copy)[index]:
            slots(&copy)[index] = mapping(state, slots(&copy)[index])
    return with_slots(state.arena, node, copy.a, copy.b, copy.c, copy.d)


cdef NodeId map_items(Analyzer* state, NodeId sequence, Replacements mapping) noexcept nogil:
    cdef Arena* arena = state.arena
    cdef vector[NodeId] items
    cdef bint changed = False
    cdef int index
    items.resize(count_of(arena, sequence))
    for index in range(count_of(arena, sequence)):
        items[index] = mapping(state, item(arena, sequence, index))
        changed |= items[index] != item(arena, sequence, index)
    if not changed:
        return sequence
    if op_of(arena, sequence) == Op.LIST:
        return make_list(arena, items.data(), items.size())
    return make_block(arena, items.data(), items.size())


cdef NodeId image_of(Analyzer* state, NodeId node) noexcept nogil:
    return state.memos[node].image if marks_of(state, node).walk == state.clock else node


cdef uint32_t variable_bits(Arena* arena, const NodeId* keys, int count) noexcept nogil:
    """Bits of which any tree that holds a key has one; 0 if there are no such bits."""
    cdef uint32_t bits = 0
    cdef int index
    for index in range(count):
        if not at(arena, keys[index]).uses & USES_VARIABLES:
            return 0
        bits |= at(arena, keys[index]).uses & USES_VARIABLES
    return bits


cdef NodeId replace_symbols(
    Analyzer* state, NodeId tree, const NodeId* keys, const NodeId* values, int count
) noexcept nogil:
    """Put each value in place of its key, all at once."""
    cdef vector[NodeId] nodes
    cdef size_t position
    cdef NodeId image
    cdef int index
    nodes.reserve(32)
    list_nodes(state, tree, -1, variable_bits(state.arena, keys, count), &nodes)
    for index in range(count):
        marks_of(state, keys[index]).image = values[index]
    for position in range(nodes.size()):
        if not state.memos[nodes[position]].image:
            image = map_children(state, nodes[position], image_of)
            state.memos[nodes[position]].image = image
    return image_of(state, tree)


cdef bint mentions_any(Analyzer* state, NodeId tree, const NodeId* variables, int count) noexcept nogil:
    cdef bint small = tree_size(state.arena, tree) <= SMALL_TREE
    cdef vector[NodeId] nodes
    cdef int index
    if not small:
        list_nodes(state, tree, -1, variable_bits(state.arena, variables, count), &nodes)
    for index in range(count):
        if mentions(state.arena, tree, variables[index]) if small else was_listed(state, variables[index]):
            return True
    return False


cdef inline bint was_listed(Analyzer* state, NodeId node) noexcept nogil:
    return marks_of(state, node).walk == state.clock


cdef int compare_structure(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    cdef Node* left
    cdef Node* right
    cdef int index, count
    while a != b:
        left, right = at(arena, a), at(arena, b)
        if left.info != right.info:
            return left.info - right.info
        if left.op == right.op and Op.WORD <= left.op <= Op.BUFFER and left.name != right.name:
            return compare_names(arena, left, right)
        if left.op != right.op or left.dtype != right.dtype or left.mode != right.mode:
            return (left.op - right.op) * (1 << 24) + (left.dtype - right.dtype) * (1 << 16) + left.mode - right.mode
        if left.op == Op.INT or left.op == Op.FLOAT:
            return -1 if int_value(arena, a) < int_value(arena, b) else 1
        count = min(part_count(arena, a), part_count(arena, b))
        index = 0
        while index < count and child(arena, a, index) == child(arena, b, index):
            index += 1
        if index == count:
            break
        a, b = child(arena, a, index), child(arena, b, index)
    return a - b
