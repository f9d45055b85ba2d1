# Brings a caller's tree into a working arena, and finds its variables there by name.

cdef enum:
    SPARE_NODES = 12

cdef list shared_integers = SHARED_INTEGERS
cdef int SHARED_COUNT = len(shared_integers)


cdef inline void prefetch_arena(Arena* arena) noexcept nogil:
    """Ask for a small arena's memory at once, so that the cache misses overlap with each other and with other work."""
    prefetch_lines(arena.nodes.data(), 10)
    prefetch_lines(arena.text.data(), 1)
    prefetch_lines(arena.table.data(), 5)


cdef NodeId copy_expression(Arena* arena, Arena* source, NodeId tree) noexcept nogil:
    """As `copy_tree`, but a small tree costs only its own size."""
    cdef Node* node = at(source, tree)
    cdef NodeId children[4]
    cdef int index
    if node.op == Op.INT:
        return make_int(arena, node.dtype, int_value(source, tree))
    if is_pooled(node.op) or node.info > SMALL_TREE:
        return copy_tree(arena, source, tree)
    if is_binary(node.op):
        children[0] = copy_expression(arena, source, node.left)
        return make_binary(arena, node.op, children[0], copy_expression(arena, source, node.right))
    if node.op == Op.VAR:
        children[0] = find_name(arena, text_of(source, node.name), count_of(source, node.name))
        if children[0]:
            return add_expression(arena, head_word_of(node), slot_word(children[0], node.serial), 0)
    for index in range(child_slots(node.op)):
        children[index] = copy_expression(arena, source, slots(node)[index]) if slots(node)[index] else 0
    return copy_node(arena, source, tree, children)


cdef inline bint fills_arena(Arena* source, NodeId tree) noexcept nogil:
    return source.nodes.size() <= 3 * <size_t>tree_size(source, tree) + 32


cdef inline bint is_quick_to_load(Arena* source, NodeId tree) noexcept nogil:
    if is_statement(op_of(source, tree)):
        return False
    if fills_arena(source, tree):
        return True
    return tree_size(source, tree) <= SMALL_TREE and not at(source, tree).uses & (USES_LOAD | USES_CALL | USES_RICH)


cdef inline NodeId load_quickly(Arena* arena, Arena* source, NodeId tree) noexcept nogil:
    """Cloning the tree's arena is quickest, unless the tree is a small part of it."""
    if fills_arena(source, tree):
        clone_arena(arena, source, SPARE_NODES + source.nodes.size() // 2)
        # The few nodes to come are not worth a larger table, so this lets it get three quarters full.
        arena.interned = arena.nodes.size() - min(arena.nodes.size(), arena.table.size() // 4)
        return tree
    reset_arena(arena, SPARE_NODES + tree_size(source, tree))
    return copy_expression(arena, source, tree)


cdef inline NodeId load(Arena* arena, View tree) except -1:
    """Start an arena with a tree that is settled."""
    if is_quick_to_load(&tree.owner.arena, tree.id):
        return load_quickly(arena, &tree.owner.arena, tree.id)
    reset_arena(arena, SPARE_NODES)
    return adopt(arena, tree)


cdef inline bint are_same_letters(const char* a, const char* b, size_t length) noexcept nogil:
    """Both end with a zero. Most names are short enough to need no loop."""
    if length > 3:
        return memcmp(a, b, length) == 0
    return not (a[0] ^ b[0]) | (a[length // 2] ^ b[length // 2]) | (a[length - (length > 0)] ^ b[length - (length > 0)])


cdef inline NodeId find_name(Arena* arena, const char* name, Py_ssize_t length) noexcept nogil:
    """The STRING of a name, or the absent node. This is the search of `make_string`."""
    cdef NodeId digest = <NodeId>hash_bytes(name, length)
    cdef size_t mask = arena.table.size() - 1, slot = <uint32_t>digest & mask
    cdef Node* found
    while arena.table[slot]:
        found = at(arena, arena.table[slot])
        if found.digest == digest and found.op == Op.STRING and found.count == length:
            if are_same_letters(&arena.text[found.first], name, length):
                break
        slot = (slot + 1) & mask
    return arena.table[slot]


cdef NodeId given_variable(Arena* arena, const Symbol* symbol) noexcept nogil:
    return copy_expression(arena, &(<View>symbol.given).owner.arena, (<View>symbol.given).id)


cdef uint32_t index_by_name(Analyzer* state, NodeId root, bint free_only) noexcept nogil:
    """Chain a tree's variables of each name through their memos, from the name's. Returns the walk that marks a chain.

    A variable's bit in `uses` goes by its id, so only the nodes whose bit the root has are looked at.
    """
    cdef uint32_t bits, walk = tick(state)
    cdef NodeMemo* memos = marks_of(state, root) - root
    cdef Node* nodes = at(state.arena, 0)
    cdef size_t node, start = 0
    cdef NodeMemo* name
    while start <= <size_t>root:
        bits = nodes[root].uses & USES_VARIABLES & ((2ULL << min(root - start, <size_t>VARIABLE_BITS)) - 1)
        while bits:
            node = start + trailing_zeros(bits)
            bits &= bits - 1
            if nodes[node].op == Op.VAR and not (free_only and nodes[node].serial):
                name = &memos[nodes[node].name]
                memos[node].image = name.image if name.walk == walk else 0
                name.walk, name.image = walk, node
        start += VARIABLE_BITS
    return walk


cdef inline NodeId first_named(Analyzer* state, const Symbol* symbol, uint32_t walk) noexcept nogil:
    cdef NodeMemo* name = marks_of(state, find_name(state.arena, symbol.name, symbol.length))
    return name.image if name.walk == walk else 0


cdef void bound_variable(Analyzer* state, NodeId variable, const Symbol* symbol) noexcept nogil:
    """Before any question has been asked, so there is nothing to forget."""
    cdef Range allowed = between(symbol.low, symbol.high)
    cdef NodeMemo* memo = marks_of(state, variable)
    if unlikely(dtype_of(state.arena, variable) != DType.INT32 or memo.fact):
        narrow(state, variable, allowed)
    else:
        add_fact(state, memo, Fact(variable, 0, allowed, kind_of_bound(allowed), 0, 0, False))


cdef void apply_bounds(Analyzer* state, NodeId root, const Symbol* symbols, size_t count) noexcept nogil:
    """In a statement, a name does not reach the variables that loops and lets declare."""
    cdef uint32_t walk = index_by_name(state, root, is_statement(op_of(state.arena, root)))
    cdef NodeId variable
    cdef size_t index
    for index in range(count):
        if not symbols[index].name:
            bound_variable(state, given_variable(state.arena, &symbols[index]), &symbols[index])
            continue
        variable = first_named(state, &symbols[index], walk)
        while variable:
            bound_variable(state, variable, &symbols[index])
            variable = state.memos[variable].image


cdef int refuse_variable(Arena* arena, NodeId variable, const char* message) except -1 with gil:
    raise Error(message.decode().format(name_of(arena, variable).decode()))


cdef NodeId variable_used(Analyzer* state, NodeId root, NodeId found) except -1 nogil:
    """Of the variables that share the name of `found`, the one that is in the expression."""
    cdef NodeId other, used = 0, name = at(state.arena, found).name
    for other in range(1, root + 1):
        if op_of(state.arena, other) == Op.VAR and at(state.arena, other).name == name:
            if mentions_any(state, root, &other, 1):
                if used:
                    refuse_variable(state.arena, found, b"several variables are named {}: pass the one that you mean")
                used = other
    return used if used else found


cdef NodeId unusual_variable(Analyzer* state, NodeId root, const Symbol* symbol, NodeId first) except -1 nogil:
    """One that was given as a Var, or a name that several variables have. A name that none has gets a new one."""
    if not symbol.name:
        return given_variable(state.arena, symbol)
    if first:
        return variable_used(state, root, first)
    return make_node(state.arena, Op.VAR, DType.INT32, 0, make_string(state.arena, symbol.name, symbol.length), 0, 0, 0)


cdef int refuse_repeats(Analyzer* state, const NodeId* variables, size_t count) except -1 nogil:
    cdef uint32_t walk = tick(state)
    cdef size_t index
    for index in range(count):
        if marks_of(state, variables[index]).walk == walk:
            refuse_variable(state.arena, variables[index], b"the variable {} is listed twice")
        state.memos[variables[index]].walk = walk
    return 0


cdef inline int find_variables(
    Analyzer* state, NodeId root, const Symbol* symbols, size_t count, NodeId* found
) except -1 nogil:
    cdef uint32_t walk = index_by_name(state, root, False)
    cdef uint64_t met = 0, met_twice = 0  # a bit for each id modulo 64
    cdef NodeId variable
    cdef size_t index
    for index in range(count):
        variable = first_named(state, &symbols[index], walk) if symbols[index].name else 0
        if unlikely(not variable or state.memos[variable].image):
            variable = unusual_variable(state, root, &symbols[index], variable)
            if state.clock != walk:  # a search of the tree has overwritten the chains
                walk = index_by_name(state, root, False)
        found[index] = variable
        met_twice |= met & 1ULL << (variable & 63)
        met |= 1ULL << (variable & 63)
    return refuse_repeats(state, found, count) if met_twice else 0


cdef inline void open_request(Request request, Arena* arena, NodeId root, Symbols bounds) noexcept nogil:
    attach(&request.facts, &request.state, arena)
    if bounds.count:
        apply_bounds(&request.state, root, request.symbols.data() + bounds.first, bounds.count)


cdef bint find_linear_form(
    Request request, Arena* arena, NodeId root, Symbols variables, Symbols bounds, bint simplifying
) except -1 nogil:
    """Leaves the parts in `request.nodes`, after the variables. `part_of` reads them."""
    cdef size_t count = variables.count
    open_request(request, arena, root, bounds)
    if request.nodes.size() <= 2 * count:
        request.nodes.resize(2 * count + 1)
    cdef NodeId* nodes = request.nodes.data()
    find_variables(&request.state, root, request.symbols.data() + variables.first, count, nodes)
    return linear_form(begin(&request.state), root, nodes, count, simplifying, SHARED_COUNT, nodes + count)


cdef inline object part_of(Owner owner, NodeId part):
    return view(owner, part) if part > 0 else shared_integers[~part]
