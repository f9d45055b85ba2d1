# Finds the first fault of form, of type or of scope in nodes that did not come from a trusted pass.

cdef struct Fault:
    const char* cause  # NULL if there is none
    NodeId node
    NodeId statement  # the nearest that holds the node, or 0

cdef struct Binding:
    NodeId key  # a symbol, or the name of a function
    NodeId meaning

cdef cppclass Scopes:
    Arena* arena
    vector[NodeId] visible  # by key: a symbol's place in `hidden` from 1, the function of a name, or 0
    vector[char] ever_declared
    vector[Binding] hidden  # what each open declaration replaced
    size_t block_start  # where in `hidden` the innermost block began
    bint redeclares
    NodeId root
    NodeId statement
    Fault fault


cdef bint is_larger_than(Arena* arena, NodeId root, int limit) noexcept nogil:
    """Whether the tree has more nodes than `limit` once each shared part is written out."""
    cdef vector[int] sizes
    cdef NodeId node
    cdef int index
    sizes.resize(root + 1)
    for node in range(1, root + 1):
        sizes[node] = 1
        for index in range(child_count(arena, node)):
            sizes[node] = min(sizes[node] + sizes[child(arena, node, index)], limit + 1)
    return sizes[root] > limit


cdef NodeId statement_around(Arena* arena, NodeId node) noexcept nogil:
    cdef vector[char] holds
    cdef NodeId position
    cdef int index
    holds.assign(arena.nodes.size(), False)
    holds[node] = True
    for position in range(node, <NodeId>arena.nodes.size()):
        for index in range(child_count(arena, position)):
            holds[position] |= holds[child(arena, position, index)]
        if holds[position] and is_statement(op_of(arena, position)):
            return position
    return 0


ctypedef const char* (*NodeRule)(Arena* arena, NodeId node) noexcept nogil


cdef Fault first_to_break(Arena* arena, NodeId first, NodeRule rule) noexcept nogil:
    cdef NodeId node
    cdef const char* cause
    for node in range(first, <NodeId>arena.nodes.size()):
        cause = rule(arena, node)
        if cause:
            return Fault(cause, node, statement_around(arena, node))
    return Fault(NULL, 0, 0)


cdef Fault find_malformed(Arena* arena, NodeId first) noexcept nogil:
    """Looks at the nodes from `first` on. Nothing that holds a malformed node may be printed."""
    return first_to_break(arena, first, form_fault)


cdef Fault find_ill_typed(Arena* arena, NodeId first) noexcept nogil:
    """Looks at the nodes from `first` on, which must be well formed."""
    return first_to_break(arena, first, type_fault)


cdef void report(Scopes* scopes, NodeId node, const char* cause) noexcept nogil:
    if not scopes.fault.cause:
        scopes.fault = Fault(cause, node, scopes.statement)


cdef void bind(Scopes* scopes, NodeId key, NodeId meaning) noexcept nogil:
    scopes.hidden.push_back(Binding(key, scopes.visible[key]))
    scopes.visible[key] = meaning


cdef void declare(Scopes* scopes, NodeId symbol) noexcept nogil:
    scopes.redeclares |= scopes.ever_declared[symbol]
    scopes.ever_declared[symbol] = True
    bind(scopes, symbol, <NodeId>scopes.hidden.size() + 1)


cdef void leave(Scopes* scopes, size_t mark) noexcept nogil:
    while scopes.hidden.size() > mark:
        scopes.visible[scopes.hidden.back().key] = scopes.hidden.back().meaning
        scopes.hidden.pop_back()


cdef void enter_axes(Scopes* scopes, NodeId axes) noexcept nogil:
    cdef Node* axis
    cdef int index
    for index in range(count_of(scopes.arena, axes)):
        axis = at(scopes.arena, item(scopes.arena, axes, index))
        visit(scopes, axis.start)
        visit(scopes, axis.extent)
        declare(scopes, axis.variable)


cdef void visit(Scopes* scopes, NodeId expression) noexcept nogil:
    cdef Arena* arena = scopes.arena
    cdef Node* node = at(arena, expression)
    cdef size_t mark = scopes.hidden.size()
    cdef int index
    if scopes.fault.cause:
        return
    if node.op == Op.VAR or node.op == Op.BUFFER:
        if not scopes.visible[expression]:
            report(scopes, expression, b"it is not declared here, or was freed")
    elif node.op == Op.REDUCE:
        visit(scopes, node.initial)
        enter_axes(scopes, node.axes)
        visit(scopes, node.term)
        leave(scopes, mark)
    else:
        if node.op == Op.LOAD_ND and op_of(arena, node.buffer) == Op.BUFFER:
            visit(scopes, at(arena, node.buffer).shape)
        for index in range(child_count(arena, expression)):
            visit(scopes, child(arena, expression, index))


cdef void check_block(Scopes* scopes, NodeId block) noexcept nogil:
    cdef size_t outer = scopes.block_start
    cdef int index
    scopes.block_start = scopes.hidden.size()
    for index in range(count_of(scopes.arena, block)):
        check_statement(scopes, item(scopes.arena, block, index))
    leave(scopes, scopes.block_start)
    scopes.block_start = outer


cdef void declare_each_name_once(Scopes* scopes, NodeId symbols, NodeId function) noexcept nogil:
    cdef NodeId symbol
    cdef int index
    for index in range(count_of(scopes.arena, symbols)):
        symbol = item(scopes.arena, symbols, index)
        if scopes.visible[at(scopes.arena, symbol).name] == function:
            report(scopes, symbol, b"two arguments or parameters have this name")
        bind(scopes, at(scopes.arena, symbol).name, function)


cdef void check_function(Scopes* scopes, NodeId function) noexcept nogil:
    cdef Arena* arena = scopes.arena
    cdef Node* node = at(arena, function)
    cdef size_t mark = scopes.hidden.size()
    cdef int index
    scopes.statement = function
    declare_each_name_once(scopes, node.buffers, function)
    declare_each_name_once(scopes, node.parameters, function)
    leave(scopes, mark)
    for index in range(count_of(arena, node.parameters)):
        declare(scopes, item(arena, node.parameters, index))
    for index in range(count_of(arena, node.buffers)):
        visit(scopes, at(arena, item(arena, node.buffers, index)).shape)
        declare(scopes, item(arena, node.buffers, index))
    check_block(scopes, node.body)
    leave(scopes, mark)


cdef void check_module(Scopes* scopes, NodeId items) noexcept nogil:
    cdef NodeId member
    cdef int index
    for index in range(count_of(scopes.arena, items)):
        member = item(scopes.arena, items, index)
        if op_of(scopes.arena, member) == Op.KERNEL:
            check_function(scopes, member)
            bind(scopes, at(scopes.arena, member).name, member)
        else:
            check_statement(scopes, member)


cdef bint arguments_fit(Arena* arena, Node* call, Node* function) noexcept nogil:
    """Buffers, read and then written, go to a function's arguments in order, and scalars to its parameters."""
    cdef NodeId given, formals, written = item(arena, call.effects, 0) if call.effects else 0
    cdef int index, position, buffers = 0, read = count_of(arena, call.arguments)
    for index in range(read + count_of(arena, written)):
        given = item(arena, call.arguments, index) if index < read else item(arena, written, index - read)
        if op_of(arena, given) == Op.BUFFER:
            formals, position = function.buffers, buffers
            buffers += 1
        elif is_number(arena, given):
            formals, position = function.parameters, index - buffers
        else:
            return False
        if position == count_of(arena, formals):
            return False
        if dtype_of(arena, item(arena, formals, position)) != dtype_of(arena, given):
            return False
    return read + count_of(arena, written) == count_of(arena, function.buffers) + count_of(arena, function.parameters)


cdef void check_call(Scopes* scopes, NodeId call) noexcept nogil:
    cdef Node* node = at(scopes.arena, call)
    cdef NodeId function = scopes.visible[node.callee] if node.op == Op.CALL else 0
    if function and not arguments_fit(scopes.arena, node, at(scopes.arena, function)):
        report(scopes, call, b"its arguments differ in number or type from the function's")


cdef void check_free(Scopes* scopes, NodeId statement) noexcept nogil:
    cdef NodeId buffer = at(scopes.arena, statement).buffer
    if <size_t>scopes.visible[buffer] <= scopes.block_start:
        report(scopes, statement, b"a buffer is freed once, in the block that allocates it")
    scopes.visible[buffer] = 0


cdef void check_statement(Scopes* scopes, NodeId statement) noexcept nogil:
    cdef Arena* arena = scopes.arena
    cdef Node* node = at(arena, statement)
    cdef size_t mark = scopes.hidden.size()
    cdef NodeId part
    cdef int index
    if scopes.fault.cause or node.op == Op.ATTR:
        return
    scopes.statement = statement
    if node.op == Op.BLOCK:
        check_block(scopes, statement)
    elif node.op == Op.KERNEL:
        report(scopes, statement, b"a function belongs in a module")
    elif node.op == Op.MODULE:
        check_module(scopes, node.block)
    elif node.op == Op.FREE:
        check_free(scopes, statement)
    elif node.op in (Op.LET, Op.ALLOCATE, Op.CORES):
        if node.op == Op.CORES and (
            op_of(arena, scopes.root) != Op.KERNEL or item(arena, at(arena, scopes.root).body, 0) != statement
        ):
            report(scopes, statement, b"it must be the first statement of the kernel")
        for index in range(1, 4):
            visit(scopes, child(arena, statement, index))
        declare(scopes, node.a)
    elif node.op in (Op.FOR, Op.POLY_FOR, Op.SCHEDULE_BLOCK):
        if node.op == Op.SCHEDULE_BLOCK:
            enter_axes(scopes, node.block_axes)
        else:
            visit(scopes, node.start)
            if node.op == Op.FOR:
                visit(scopes, node.extent)
            declare(scopes, node.variable)
        if node.op != Op.FOR:
            visit(scopes, node.c)
        check_block(scopes, node.body)
        leave(scopes, mark)
    else:
        if node.op == Op.EVALUATE:
            check_call(scopes, node.expression)
        elif node.op == Op.STORE_ND and storage_of(arena, node.buffer) == node.buffer:
            visit(scopes, at(arena, node.buffer).shape)
        for index in range(4):
            part = child(arena, statement, index)
            if is_statement(op_of(arena, part)):
                check_statement(scopes, part)
            elif part:
                visit(scopes, part)


cdef Fault find_out_of_scope(Arena* arena, NodeId root, bint* redeclares) noexcept nogil:
    """`root` is a well-typed KERNEL or MODULE within the limits on depth and size."""
    cdef Scopes scopes
    scopes.arena, scopes.root, scopes.statement, scopes.fault = arena, root, root, Fault(NULL, 0, 0)
    scopes.block_start, scopes.redeclares = 0, False
    scopes.visible.assign(root + 1, 0)
    scopes.ever_declared.assign(root + 1, False)
    if op_of(arena, root) == Op.KERNEL:
        check_function(&scopes, root)
    else:
        check_statement(&scopes, root)
    redeclares[0] = scopes.redeclares
    return scopes.fault
