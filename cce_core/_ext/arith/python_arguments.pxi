# Checks what Python passes to the arithmetic functions, and brings it into an arena.

cdef enum:
    SPARE_NODES = 12
    KEPT_OWNERS = 4
    MAX_KEPT_NODES = 512
    CACHE_LINE = 64
    MAX_PREFETCHED = 24  # lines of one array, or items of one collection

cdef extern from *:
    void prefetch_line "__builtin_prefetch"(const void* address)

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject* target)
    const char* utf8_or_null "PyUnicode_AsUTF8AndSize"(object text, Py_ssize_t* length)

cdef list RECENT_OWNERS = [Owner.__new__(Owner) for _ in range(KEPT_OWNERS)]
cdef size_t owners_made = 0


cdef inline void prefetch_bytes(const void* start, size_t length) noexcept:
    cdef size_t line
    for line in range(min(length // CACHE_LINE + 1, <size_t>MAX_PREFETCHED)):
        prefetch_line(<const char*>start + line * CACHE_LINE)


cdef void prefetch(object tree, object collection) noexcept:
    """Ask at once for the memory behind a tree and a list or dict, so that the cache misses overlap."""
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* value
    cdef Arena* arena
    if type(collection) is list:
        prefetch_line(PySequence_Fast_ITEMS(collection))
    if isinstance(tree, View) and (<View>tree).owner is not None:
        arena = &(<View>tree).owner.arena
        prefetch_bytes(arena.nodes.data(), arena.nodes.size() * sizeof(Node))
        prefetch_bytes(arena.table.data(), arena.table.size() * sizeof(NodeId))
        prefetch_line(arena.text.data())
    if type(collection) is list:
        for position in range(min(len(<list>collection), <Py_ssize_t>MAX_PREFETCHED)):
            prefetch_bytes(PyList_GET_ITEM(collection, position), CACHE_LINE)
    elif type(collection) is dict:
        while position < MAX_PREFETCHED and PyDict_Next(collection, &position, &key, &value):
            prefetch_bytes(key, CACHE_LINE)
            prefetch_line(value)


cdef Owner spare_owner(object tree):
    """An owner for `load` to fill. A recent one that nothing views any more has storage that need not be allocated."""
    global owners_made
    cdef Owner owner
    cdef int index
    if not isinstance(tree, View) or (<View>tree).owner is None or is_worth_freeing((<View>tree).owner):
        return Owner.__new__(Owner)
    for index in range(KEPT_OWNERS):
        if Py_REFCNT(PyList_GET_ITEM(RECENT_OWNERS, index)) == 1 and not is_worth_freeing(<Owner>RECENT_OWNERS[index]):
            return <Owner>RECENT_OWNERS[index]
    owners_made += 1
    RECENT_OWNERS[owners_made % KEPT_OWNERS] = owner = Owner.__new__(Owner)
    return owner


cdef inline bint is_worth_freeing(Owner owner) noexcept:
    return owner.arena.nodes.capacity() > MAX_KEPT_NODES


cdef NodeId load(Arena* arena, object tree) except -1:
    """Start an arena with a tree. Cloning the tree's arena is quickest, unless the tree is a small part of it."""
    if not isinstance(tree, View):
        advice = ": parse it with parse_expr" if isinstance(tree, str) else ""
        raise Error(f"expected an expression, not {type(tree).__name__}{advice}")
    cdef View node = <View>tree
    if node.owner is None:
        node.settle()
    cdef Arena* source = &node.owner.arena
    if not is_statement(op_of(source, node.id)) and source.nodes.size() <= 3 * <size_t>tree_size(source, node.id) + 32:
        clone_arena(arena, source, SPARE_NODES + source.nodes.size() // 2)
        return node.id
    reset_arena(arena, SPARE_NODES)
    return adopt(arena, node)


cdef str kind_of(Arena* arena, NodeId node):
    return "a statement" if is_statement(op_of(arena, node)) else dtype_name(dtype_of(arena, node)).decode()


cdef inline NodeId symbol_of(Arena* arena, object variable) except -1:
    """The STRING of a name, or the VAR of a variable."""
    if not isinstance(variable, str):
        return variable_in(arena, variable)
    cdef Py_ssize_t length = 0
    cdef const char* text = utf8_or_null(variable, &length)
    if not text:
        PyErr_Clear()
        raise Error(f"the name {variable!r} is not valid Unicode")
    return make_string(arena, text, length)


cdef NodeId variable_in(Arena* arena, object variable) except -1:
    cdef Arena* source
    cdef NodeId name
    if isinstance(variable, View):
        (<View>variable).settle()
        source = &(<View>variable).owner.arena
        if op_of(source, (<View>variable).id) == Op.VAR:
            name = copy_node(arena, source, at(source, (<View>variable).id).name, NULL)
            return copy_node(arena, source, (<View>variable).id, &name)
    raise Error(f"expected a variable or its name, not {variable!r}")


cdef uint32_t index_by_name(Analyzer* state, bint free_only) noexcept:
    """Chain the variables of each name through their memos, from the name's. Returns the walk that marks a chain."""
    cdef uint32_t walk = tick(state)
    cdef NodeId node, last = state.arena.nodes.size() - 1
    cdef NodeMemo* memos = marks_of(state, last) - last
    cdef Node* nodes = at(state.arena, 0)
    cdef NodeMemo* name
    for node in range(1, last + 1):
        if nodes[node].op == Op.VAR and not (free_only and nodes[node].serial):
            name = &memos[nodes[node].name]
            memos[node].image = name.image if name.walk == walk else 0
            name.walk, name.image = walk, node
    return walk


cdef inline NodeId first_named(Analyzer* state, NodeId name, uint32_t walk) noexcept:
    return state.memos[name].image if marks_of(state, name).walk == walk else 0


cdef inline int64_t end_of(object end, int64_t when_open) except? -1:
    """None or an int. An end beyond int64 counts as the nearest one within it."""
    cdef int overflow = 0
    if end is None:
        return when_open
    cdef int64_t value = PyLong_AsLongLongAndOverflow(end, &overflow)
    return value if not overflow else INT64_MAX if overflow > 0 else INT64_MIN


cdef inline bint is_plain_pair(object pair) noexcept:
    """Whether it is a tuple or a list of two, each an int or None."""
    if (type(pair) is not tuple and type(pair) is not list) or PySequence_Fast_GET_SIZE(pair) != 2:
        return False
    cdef PyObject** ends = PySequence_Fast_ITEMS(pair)
    return is_plain_end(<object>ends[0]) and is_plain_end(<object>ends[1])


cdef inline bint is_plain_end(object end) noexcept:
    return end is None or type(end) is int


cdef tuple as_plain_pair(object variable, object pair):
    try:
        first, last = pair
        return None if first is None else as_integer(first), None if last is None else as_integer(last)
    except (TypeError, ValueError):
        raise Error(f"the bounds of {variable} must be (low, high), integers or None, not {pair!r}") from None


cdef int apply_bounds(Facts* facts, object bounds, bint free_only) except -1:
    """With `free_only`, a name does not reach the variables that loops and lets declare."""
    cdef Analyzer* state = <Analyzer*>facts.state
    cdef int64_t low, high
    cdef PyObject** ends
    cdef NodeId symbol
    if bounds is None:
        return 0
    if type(bounds) is not dict:
        if not isinstance(bounds, Mapping):
            raise Error(f"bounds must map variables to (low, high) pairs, and is a {type(bounds).__name__}")
        bounds = dict(bounds)
    cdef uint32_t walk = 0
    for variable, pair in (<dict>bounds).items():
        if not is_plain_pair(pair):
            pair = as_plain_pair(variable, pair)
        ends = PySequence_Fast_ITEMS(pair)
        low, high = end_of(<object>ends[0], INT64_MIN), end_of(<object>ends[1], INT64_MAX)
        if low > high:
            raise Error(f"the bounds of {variable} are empty: {pair[0]} is above {pair[1]}")
        if low == INT64_MIN and high == INT64_MAX and isinstance(variable, str):
            continue
        symbol = symbol_of(facts.arena, variable)
        if op_of(facts.arena, symbol) == Op.VAR:
            narrow(state, symbol, between(low, high))
            continue
        walk = walk if walk else index_by_name(state, free_only)
        symbol = first_named(state, symbol, walk)
        while symbol:
            narrow(state, symbol, between(low, high))
            symbol = state.memos[symbol].image
    return 0


cdef inline NodeId variable_named(Analyzer* state, NodeId root, NodeId name, uint32_t walk) except -1:
    """The variable of the expression that has this name; a new one if there is none."""
    cdef NodeId found = first_named(state, name, walk)
    if not found:
        return make_node(state.arena, Op.VAR, DType.INT32, 0, name, 0, 0, 0)
    return variable_used(state, root, found) if state.memos[found].image else found


cdef NodeId variable_used(Analyzer* state, NodeId root, NodeId found) except -1:
    """Of the variables that share the name of `found`, the one that is in the expression."""
    cdef NodeId other, name = at(state.arena, found).name
    cdef vector[NodeId] used
    for other in range(1, root + 1):
        if op_of(state.arena, other) == Op.VAR and at(state.arena, other).name == name:
            if mentions_any(state, root, &other, 1):
                used.push_back(other)
    if used.size() > 1:
        raise Error(f"several variables are named {name_of(state.arena, found).decode()}: pass the one that you mean")
    return found if used.empty() else used[0]


cdef int find_variables(Facts* facts, NodeId root, object variables, vector[NodeId]* found) except -1:
    """Returns how many."""
    cdef Analyzer* state = <Analyzer*>facts.state
    cdef uint32_t walk = index_by_name(state, False)
    cdef NodeId symbol
    cdef size_t index
    if type(variables) is not list:
        if isinstance(variables, (str, View)) or not isinstance(variables, Iterable):
            raise Error(f"variables must be a list, such as ['i', 'j'], not {variables!r}")
        variables = list(variables)
    found.clear()
    for variable in <list>variables:
        symbol = symbol_of(facts.arena, variable)
        if state.clock != walk:  # a search of the tree has overwritten the chains
            walk = index_by_name(state, False)
        found.push_back(symbol if op_of(facts.arena, symbol) == Op.VAR else variable_named(state, root, symbol, walk))
    walk = tick(state)
    for index in range(found.size()):
        if marks_of(state, found[0][index]).walk == walk:
            raise Error(f"the variable {name_of(facts.arena, found[0][index]).decode()} is listed twice")
        state.memos[found[0][index]].walk = walk
    return found.size()
