# Walks a kernel's loops and branches, and makes each nest a rectangle that starts at 0.

cdef enum:
    MOST_UNROLLED = 4

cdef struct Marks:  # what to go back to at the end of a scope
    size_t facts
    size_t variables
    size_t conditions
    int loops


cdef inline Marks enter_scope(Reader* reader) noexcept nogil:
    return Marks(
        mark(reader.graph.context.facts), reader.variables.size(), reader.conditions.size(), reader.around.count
    )


cdef void leave_scope(Reader* reader, Marks marks) noexcept nogil:
    rewind(reader.graph.context.facts, marks.facts)
    reader.variables.resize(marks.variables)
    reader.meanings.resize(marks.variables)
    reader.conditions.resize(marks.conditions)
    reader.around.count = marks.loops


cdef bint varies(Reader* reader, NodeId tree) noexcept nogil:
    cdef int index
    for index in range(reader.around.count):
        if mentions(reader.graph.arena, tree, reader.graph.loops[reader.around.items[index]].variable):
            return True
    return holds_data(reader.graph, tree)


cdef NodeId extreme(Reader* reader, NodeId tree, bint upper) except -1 nogil:
    """A bound on the expression over all trips of the open loops, or 0."""
    cdef Graph* graph = reader.graph
    cdef Arena* arena = graph.arena
    cdef Node node = at(arena, tree)[0]
    cdef NodeId left, right
    cdef int index
    if not varies(reader, tree):
        return tree
    for index in range(reader.around.count):
        if tree == graph.loops[reader.around.items[index]].variable:
            right = graph.loops[reader.around.items[index]].extent
            return make_binary(arena, Op.SUB, right, number(arena, 1)) if upper else number(arena, 0)
    if node.op in (Op.MUL, Op.DIV, Op.FLOORDIV) and op_of(arena, node.right) == Op.INT:
        left = extreme(reader, node.left, upper == (int_value(arena, node.right) > 0))
        return make_binary(arena, node.op, left, node.right) if left else 0
    if node.op not in (Op.ADD, Op.SUB, Op.MIN, Op.MAX):
        return 0
    left, right = extreme(reader, node.left, upper), extreme(reader, node.right, upper != (node.op == Op.SUB))
    if (
        node.op == (Op.MIN if upper else Op.MAX)
        and not (left and right and varies(reader, node.left) == varies(reader, node.right))
    ):
        return right if right and (not left or not varies(reader, node.right)) else left
    return make_binary(arena, node.op, left, right) if left and right else 0


cdef bint reads_stored(Graph* graph, NodeId tree, NodeId statement) noexcept nogil:
    """Whether the expression loads from a buffer that the statement stores to."""
    cdef Node* node = at(graph.arena, tree)
    cdef int index
    if node.op == Op.LOAD and count_stores(graph.arena, statement, node.buffer):
        return True
    for index in range(child_count(graph.arena, tree) if node.uses & USES_LOAD else 0):
        if reads_stored(graph, child(graph.arena, tree, index), statement):
            return True
    return False


cdef NodeId read_bound(Reader* reader, NodeId loop, NodeId bound) except -1 nogil:
    cdef Graph* graph = reader.graph
    bound = written_out(reader, loop, bound)
    if dtype_of(graph.arena, bound) != DType.INT32:
        refuse_because(reader, loop, b"the loop does not count in int32")
    if reads_stored(graph, bound, loop):
        refuse_because(reader, loop, b"the loop's range depends on data that it changes")
    return bound if holds_data(graph, bound) else simplify_exactly(graph.context.facts, bound)


cdef int open_loop(Reader* reader, NodeId loop, NodeId variable, NodeId extent) except -1 nogil:
    cdef Graph* graph = reader.graph
    cdef int outer, opened = <int>graph.loops.size()
    cdef Node node = at(graph.arena, loop)[0]
    if reader.around.count == MAX_RANK:
        refuse_because(reader, loop, b"loops nest more than 8 deep")
    if reader.conditions.size():
        extent = with_safe_divisors(graph.arena, extent)
    graph.loops.push_back(
        Loop(variable, extent, node.body, <int>graph.values.size(), opened, -1, False, node.mode == LoopKind.PARALLEL)
    )
    for outer in range(reader.around.count):
        graph.loops[opened].may_be_skipped |= not fixed_extent(graph, reader.around.items[outer])
    add_loop(&reader.around, opened)
    learn_loop(graph.context.facts, variable, number(graph.arena, 0), extent)
    return 0


cdef int read_trips(Reader* reader, NodeId loop, NodeId position, NodeId start, NodeId end) except -1 nogil:
    """The body at a position. That may lie outside the range where `start` or `end` is given."""
    cdef Arena* arena = reader.graph.arena
    cdef Marks marks = enter_scope(reader)
    if position != at(arena, loop).variable:
        stand_for(reader, at(arena, loop).variable, position)
    if start:
        reader.conditions.push_back(make_binary(arena, Op.GE, position, start))
    if end:
        reader.conditions.push_back(make_binary(arena, Op.LT, position, end))
    read_block(reader, at(arena, loop).body)
    leave_scope(reader, marks)
    return 0


cdef bint holds_short_loop(Arena* arena, NodeId loop) noexcept nogil:
    """And nothing else, as the rows of a window do. A reduction is known only if both are unrolled or neither is."""
    cdef NodeId body = at(arena, loop).body
    cdef Node* inner = at(arena, item(arena, body, 0) if count_of(arena, body) == 1 else 0)
    if inner.op != Op.FOR or op_of(arena, inner.extent) != Op.INT or has_loop(arena, inner.body):
        return False
    return int_value(arena, inner.extent) <= MOST_UNROLLED


cdef int read_digits(
    Reader* reader, NodeId loop, NodeId origin, NodeId extent, NodeId start, NodeId end
) except -1 nogil:
    """Opens a loop for each digit of the count from `origin`. A short last digit is unrolled."""
    cdef Arena* arena = reader.graph.arena
    cdef NodeId count, digit, variable = at(arena, loop).variable
    cdef int64_t step, length = int_value(arena, extent) if op_of(arena, extent) == Op.INT else 0
    cdef int64_t unit = next_divisor(&reader.divisions, loop, length, 0)
    if unit > 1 and (not length or length % unit):
        end = end or simplify_exactly(reader.graph.context.facts, plus(arena, origin, extent))
    reader.has_digits |= unit > 1
    cdef bint may_unroll = (unit > 1 or reader.unrolls) and not end and not has_loop(arena, at(arena, loop).body)
    may_unroll |= reader.unrolls and not end and holds_short_loop(arena, loop)
    while unit > 1:
        count = make_binary(arena, Op.FLOORDIV, plus(arena, extent, number(arena, unit - 1)), number(arena, unit))
        digit = fresh_var(arena, suffixed(arena, variable, b"_group"), DType.INT32)
        open_loop(reader, loop, digit, simplify_exactly(reader.graph.context.facts, count))
        origin, extent, length = (
            plus(arena, origin, times(arena, digit, number(arena, unit))), number(arena, unit), unit
        )
        unit = next_divisor(&reader.divisions, loop, length, length)
    if may_unroll and 1 < length <= MOST_UNROLLED:
        reader.has_digits = True
        for step in range(length):
            read_trips(reader, loop, plus(arena, origin, number(arena, step)), start, end)
        return 0
    if not is_int_equal(arena, origin, 0):
        variable = fresh_var(arena, at(arena, variable).name, DType.INT32)
    open_loop(reader, loop, variable, extent)
    return read_trips(reader, loop, origin if length == 1 else plus(arena, variable, origin), start, end)


cdef int read_loop(Reader* reader, NodeId loop) except -1 nogil:
    """A range that varies is widened to one that does not, with a condition on the body."""
    cdef Graph* graph = reader.graph
    cdef Arena* arena = graph.arena
    cdef NodeId origin = read_bound(reader, loop, at(arena, loop).start), start = 0, end = 0
    cdef NodeId extent = read_bound(reader, loop, at(arena, loop).extent)
    cdef Marks marks = enter_scope(reader)
    cdef size_t loops = graph.loops.size(), values = graph.values.size()
    if varies(reader, extent):
        end = plus(arena, origin, extent)
        end = end if holds_data(graph, end) else simplify_exactly(graph.context.facts, end)
        if varies(reader, origin) and not varies(reader, end) and extreme(reader, origin, False):
            start, origin = origin, simplify_exactly(graph.context.facts, extreme(reader, origin, False))
            extent, end = make_binary(arena, Op.SUB, end, origin), 0
        else:
            extent = extreme(reader, extent, True)
        if not extent:
            refuse_because(reader, loop, b"the loop's range varies, and has no bound")
        extent = simplify_exactly(graph.context.facts, extent)
    if op_of(arena, extent) != Op.INT or int_value(arena, extent) > 0:
        read_digits(reader, loop, origin, extent, start, end)
    if values == graph.values.size():  # it stores nothing
        graph.loops.resize(loops)
    leave_scope(reader, marks)
    return 0


cdef NodeId as_one_store(Arena* arena, NodeId statement) noexcept nogil:
    """Branches that all store to one element, as a store of a select. Otherwise 0."""
    cdef Node node = at(arena, statement)[0]
    cdef NodeId tag = 0
    if node.op == Op.BLOCK:
        return as_one_store(arena, only_statement(arena, statement, &tag))
    if node.op != Op.BRANCH:
        return statement if node.op == Op.STORE else 0
    cdef NodeId first = as_one_store(arena, node.then), second = as_one_store(arena, node.otherwise)
    cdef Node a = at(arena, first)[0], b = at(arena, second)[0]
    if not first or not second or a.buffer != b.buffer or a.index != b.index:
        return 0
    if dtype_of(arena, a.value) != dtype_of(arena, b.value) or (a.uses | b.uses) & USES_ARG_EXTREME:
        return 0
    return with_slots(arena, first, a.buffer, a.index, make_select(arena, node.condition, a.value, b.value), 0)


cdef bint read_first_trip(Reader* reader, NodeId condition, NodeId block) except -1 nogil:
    """Reads `if (k == 0)`, where it begins the loops that it tests, as if it stood before them."""
    cdef Graph* graph = reader.graph
    cdef Marks marks = enter_scope(reader)
    cdef Loops around = reader.around, outside = reader.around
    cdef NodeId variable, zero = number(graph.arena, 0)
    cdef vector[NodeId] tests
    cdef size_t test
    cdef int index, loop, defined
    list_conjuncts(graph.arena, condition, &tests)
    for test in range(tests.size()):
        for index in range(around.count):
            loop = around.items[index]
            if tests[test] == make_binary(graph.arena, Op.EQ, graph.loops[loop].variable, zero):
                if is_untouched(graph, loop) and fixed_extent(graph, loop):
                    outside = without(&outside, loop)
    if outside.count + tests.size() != <size_t>around.count or reader.conditions.size():
        return False
    if has_loop(graph.arena, block) or at(graph.arena, block).uses & (USES_LOAD | USES_BRANCH):
        return False
    block = written_out_block(reader, block)
    for index in range(around.count):
        variable = graph.loops[around.items[index]].variable
        if position_of(&outside, around.items[index]) < 0 and mentions(graph.arena, block, variable):
            return False
    reader.around = outside
    read_block(reader, block)
    reader.around = around
    for index in range(around.count):
        loop = around.items[index]
        if position_of(&outside, loop) >= 0:
            continue
        for defined in range(graph.loops[loop].first_value, <int>graph.values.size()):
            if not walks_inner_loops(graph, &graph.values[defined].place, &outside, loop):
                refuse_because(reader, graph.values[defined].statement, b"the first trip starts one element many times")
        graph.loops[loop].first_value = <int>graph.values.size()
    leave_scope(reader, marks)
    return True


cdef inline NodeId written_out_block(Reader* reader, NodeId block) except -1 nogil:
    return substitute(
        reader.graph.context.facts, block, reader.variables.data(), reader.meanings.data(), reader.variables.size()
    )


cdef int read_branch(Reader* reader, NodeId branch) except -1 nogil:
    cdef Graph* graph = reader.graph
    cdef Node node = at(graph.arena, branch)[0]
    cdef NodeId merged = as_one_store(graph.arena, branch), snapshot
    if merged:
        return read_statement(reader, merged)
    cdef NodeId condition = written_out(reader, branch, node.condition)
    if op_of(graph.arena, condition) == Op.INT:
        return read_block(reader, node.then if int_value(graph.arena, condition) else node.otherwise)
    if not node.otherwise and read_first_trip(reader, condition, node.then):
        return 0
    if reads_stored(graph, condition, branch):
        if count_stores(graph.arena, branch, 0) > 1 or has_loop(graph.arena, branch) or node.otherwise:
            snapshot = fresh_var(graph.arena, make_string(graph.arena, b"taken", 5), DType.BOOL)
            read_let(reader, branch, snapshot, condition)
            condition = snapshot
    cdef Marks marks = enter_scope(reader)
    reader.conditions.push_back(condition)
    read_block(reader, node.then)
    leave_scope(reader, marks)
    reader.conditions.push_back(negation(graph.arena, condition))
    read_block(reader, node.otherwise)
    leave_scope(reader, marks)
    return 0


cdef int read_statement(Reader* reader, NodeId statement) except -1 nogil:
    cdef Graph* graph = reader.graph
    cdef Node node = at(graph.arena, statement)[0]
    if node.op == Op.FOR:
        read_loop(reader, statement)
    elif node.op == Op.STORE:
        node.index = written_out(reader, statement, node.index)
        read_store(reader, statement, node.buffer, node.index, written_out(reader, statement, node.value))
    elif node.op == Op.LET:
        read_let(reader, statement, node.variable, written_out(reader, statement, node.definition))
    elif node.op == Op.BLOCK or node.op == Op.PRODUCE:
        read_block(reader, node.b if node.op == Op.PRODUCE else statement)
    elif node.op == Op.BRANCH:
        read_branch(reader, statement)
    elif node.op == Op.ALLOCATE:
        reader.temporaries.push_back(Temporary(node.buffer, reader.around.count, reader.conditions.size()))
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        refuse_because(reader, statement, b"an assertion must be outside the loops, and about parameters alone")
    elif node.op == Op.CORES:
        refuse_because(reader, statement, b"the kernel is divided among cores already. Leave that to build")
    elif node.op != Op.ATTR and not (node.op == Op.EVALUATE and op_of(graph.arena, node.expression) == Op.INT):
        refuse_because(reader, statement, b"only loops, branches, stores, lets and allocations can be tiled")
    return 0


cdef int read_block(Reader* reader, NodeId block) except -1 nogil:
    cdef int index
    for index in range(count_of(reader.graph.arena, block)):
        read_statement(reader, item(reader.graph.arena, block, index))
    return 0


cdef int read_graph(Graph* graph, bint unrolls, int* progress) except -1 nogil:
    """Fills the graph from its body, or refuses. `progress` counts the statements that were read."""
    cdef Reader reader
    reader.graph, reader.around.count, reader.unrolls, reader.has_digits = graph, 0, unrolls, False
    reader.divisions.arena = graph.arena
    reset_memo(&reader.divisions.definitions)
    find_divisions(&reader.divisions, graph.body, False, 3)
    progress[0] = 0
    while progress[0] < count_of(graph.arena, graph.body):
        read_statement(&reader, item(graph.arena, graph.body, progress[0]))
        progress[0] += 1
    check_effects(graph)
    guard_inputs(graph)
    find_axes(graph)
    guard_extents(graph)
    return 0
