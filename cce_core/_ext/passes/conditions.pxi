# The pass that takes conditions and divisions on loop variables out of loops, by cutting the loops into ranges.

cdef enum:
    CUTS_PER_LOOP = 4  # one within another
    LARGEST_BODY = 600  # statements; a larger body is never copied
    LARGEST_SMALL_BODY = 8  # stores; a larger body is copied only for ranges that are constants
    LARGEST_BODY_WITH_LETS = 48  # statements
    MOST_UNROLLED = 4
    SPARE_NODES = 20000  # the kernel may grow by these, and by twice its size

cdef cppclass Cutter:
    Rewriter rewriter
    Arena* arena
    size_t node_limit
    bint divides  # some variable is divided by a constant
    vector[NodeId] tests  # the comparisons, minima and maxima in the body at hand that do not depend on data
    vector[NodeId] bound  # the variables declared in it
    NodeId variable
    int64_t divisor  # the least constant by which `variable` is divided, or 0
    int statements
    int stores
    bint allocates
    bint triangular  # the range of an inner loop depends on `variable`


cdef inline NodeId cut_constant(Cutter* cutter, int64_t value) noexcept nogil:
    return make_int(cutter.arena, DType.INT32, value)


cdef inline bint is_constant(Cutter* cutter, NodeId expression) noexcept nogil:
    return op_of(cutter.arena, expression) == Op.INT


cdef inline NodeId folded(Cutter* cutter, int op, NodeId a, NodeId b) except -1 nogil:
    return simplify_exactly(cutter.rewriter.facts, make_binary(cutter.arena, op, a, b))


cdef inline bint divides_variable(Arena* arena, Node* node) noexcept nogil:
    return Op.DIV <= node.op <= Op.FLOORMOD and op_of(arena, node.left) == Op.VAR and op_of(arena, node.right) == Op.INT


cdef bint is_always_defined(Arena* arena, NodeId expression) noexcept nogil:
    """Whether it may be evaluated where the kernel would not have."""
    cdef Node* node = at(arena, expression)
    if node.op == Op.INT or node.op == Op.VAR:
        return True
    if Op.DIV <= node.op <= Op.FLOORMOD and (op_of(arena, node.right) != Op.INT or int_value(arena, node.right) <= 0):
        return False
    return Op.ADD <= node.op <= Op.GE and is_always_defined(arena, node.left) and is_always_defined(arena, node.right)


cdef void search_expression(Cutter* cutter, NodeId expression, bint deciding) noexcept nogil:
    """`deciding` is set inside a condition or a loop's range."""
    cdef Arena* arena = cutter.arena
    cdef Node* node = at(arena, expression)
    cdef int index
    if not node.uses & USES_VARIABLES or not (deciding or cutter.divides or node.uses & USES_BRANCH):
        return
    if deciding and Op.MIN <= node.op <= Op.GE and dtype_of(arena, node.left) == DType.INT32:
        if not node.uses & (USES_LOAD | USES_CALL) and is_always_defined(arena, expression):
            cutter.tests.push_back(expression)
    if divides_variable(arena, node) and node.left == cutter.variable and int_value(arena, node.right) > 1:
        cutter.divisor = min(cutter.divisor or MAX_STRIDE, int_value(arena, node.right))
    if node.op == Op.LIST:
        for index in range(node.count):
            search_expression(cutter, item(arena, expression, index), False)
    elif node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            search_expression(cutter, slots(node)[index], index == 0 if node.op == Op.SELECT else deciding)


cdef bint search_block(Cutter* cutter, NodeId block) noexcept nogil:
    """False if the block must not be copied."""
    cdef Arena* arena = cutter.arena
    cdef NodeId statement, child
    cdef Node* node
    cdef int index, slot
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = at(arena, statement)
        cutter.statements += node.op != Op.ATTR
        cutter.stores += node.op == Op.STORE
        cutter.allocates |= node.op == Op.ALLOCATE
        if cutter.statements > LARGEST_BODY or node.op == Op.BLOCK or node.op == Op.EVALUATE and node.uses & USES_CALL:
            return False
        if node.op == Op.ATTR:
            if node.mode >= Attr.IM2COL or node.mode == Attr.EMIT_INSN and meaning_of(arena, statement) != Tag.HINT:
                return False
            continue
        if node.op == Op.FOR or node.op == Op.LET:
            cutter.bound.push_back(node.variable)
        if node.op == Op.FOR and max(tree_size(arena, node.start), tree_size(arena, node.extent)) <= MAX_TREE:
            cutter.triangular |= (
                mentions(arena, node.start, cutter.variable) or mentions(arena, node.extent, cutter.variable)
            )
        if node.op == Op.STORE and not (cutter.divides or node.uses & USES_BRANCH):
            if max(tree_size(arena, node.index), tree_size(arena, node.value)) > MAX_TREE:
                return False
            continue
        for slot in range(4):
            child = slots(node)[slot]
            if op_of(arena, child) == Op.BLOCK:
                if not search_block(cutter, child):
                    return False
            elif tree_size(arena, child) > MAX_TREE:
                return False
            elif op_of(arena, child) > Op.BUFFER or op_of(arena, child) == Op.LIST:
                search_expression(cutter, child, node.op == Op.FOR or node.op == Op.BRANCH)
    return True


cdef bint uses_inner_variable(Cutter* cutter, NodeId test) noexcept nogil:
    cdef size_t index
    for index in range(cutter.bound.size()):
        if mentions(cutter.arena, test, cutter.bound[index]):
            return True
    return False


cdef NodeId outcome(Cutter* cutter, NodeId test, bint holds) noexcept nogil:
    """What replaces a test where it holds or does not. A minimum or maximum holds where a < b."""
    cdef Node* node = at(cutter.arena, test)
    if is_comparison(node.op):
        return make_int(cutter.arena, DType.BOOL, holds)
    return node.left if holds == (node.op == Op.MIN) else node.right


cdef NodeId turning_point(Cutter* cutter, NodeId test, NodeId variable, bint* holds_before) except -1 nogil:
    """The first value of the variable at which the test has changed; 0 if there is no such expression."""
    cdef Arena* arena = cutter.arena
    cdef Node node = at(arena, test)[0]
    cdef NodeId parts[2]
    if node.op == Op.GT or node.op == Op.GE:
        node.left, node.right = node.right, node.left
    cdef NodeId difference = make_binary(arena, Op.SUB, node.left, node.right)
    if node.op == Op.LE or node.op == Op.GE:
        difference = make_binary(arena, Op.SUB, difference, cut_constant(cutter, 1))
    if not detect_linear(cutter.rewriter.facts, difference, &variable, 1, parts) or not is_constant(cutter, parts[0]):
        return 0
    # The test is now slope*variable + rest < 0, or == 0, or != 0.
    cdef int64_t slope = int_value(arena, parts[0])
    cdef NodeId rest = parts[1]
    if not 0 < slope * slope < MAX_STRIDE * <int64_t>MAX_STRIDE:
        return 0
    if node.op == Op.EQ or node.op == Op.NE:
        holds_before[0] = node.op == Op.NE
        if not is_constant(cutter, rest) or int_value(arena, rest) % slope:
            return 0
        return cut_constant(cutter, -int_value(arena, rest) // slope)
    holds_before[0] = slope > 0
    if slope > 0:
        return folded(cutter, Op.FLOORDIV, make_binary(arena, Op.SUB, cut_constant(cutter, slope - 1), rest), parts[0])
    return folded(
        cutter, Op.ADD, make_binary(arena, Op.FLOORDIV, rest, cut_constant(cutter, -slope)), cut_constant(cutter, 1)
    )


cdef int append_range(
    Cutter* cutter, Node loop, NodeId low, NodeId high, NodeId test, bint holds, int cuts
) except -1 nogil:
    """Append the iterations from `low` to below `high`, either of which may be absent."""
    cdef NodeId end = folded(cutter, Op.ADD, loop.start, loop.extent)
    if low:
        loop.start = folded(cutter, Op.MAX, low, loop.start)
    loop.extent = folded(cutter, Op.SUB, folded(cutter, Op.MIN, high, end) if high else end, loop.start)
    if is_constant(cutter, loop.extent) and int_value(cutter.arena, loop.extent) <= 0:
        return 0
    loop.body = specialise(&cutter.rewriter, loop.body, test, outcome(cutter, test, holds))
    if is_constant(cutter, loop.extent) and int_value(cutter.arena, loop.extent) == 1:
        return append_specialised(&cutter.rewriter, loop.body, loop.variable, loop.start)
    return append_loop(cutter, loop, cuts)


cdef int cut_at(Cutter* cutter, Node loop, NodeId test, NodeId point, bint holds_before, int cuts) except -1 nogil:
    append_range(cutter, loop, 0, point, test, holds_before, cuts)
    if op_of(cutter.arena, test) != Op.EQ and op_of(cutter.arena, test) != Op.NE:
        return append_range(cutter, loop, point, 0, test, not holds_before, cuts)
    cdef NodeId after = folded(cutter, Op.ADD, point, cut_constant(cutter, 1))
    append_range(cutter, loop, point, after, test, not holds_before, cuts)
    return append_range(cutter, loop, after, 0, test, holds_before, cuts)


cdef NodeId loop_where(Cutter* cutter, Node loop, NodeId test, bint holds, int cuts) except -1 nogil:
    cdef size_t start = cutter.rewriter.statements.size()
    loop.body = specialise(&cutter.rewriter, loop.body, test, outcome(cutter, test, holds))
    append_loop(cutter, loop, cuts)
    return close_block(&cutter.rewriter, start)


cdef int unswitch(Cutter* cutter, Node loop, NodeId test, int cuts) except -1 nogil:
    cdef NodeId then = loop_where(cutter, loop, test, True, cuts)
    cdef NodeId otherwise = loop_where(cutter, loop, test, False, cuts)
    otherwise = otherwise if count_of(cutter.arena, otherwise) else 0
    cutter.rewriter.statements.push_back(make_statement(cutter.arena, Op.BRANCH, loop.info, test, then, otherwise, 0))
    return 0


cdef int unfuse(Cutter* cutter, Node loop, int64_t divisor, int cuts) except -1 nogil:
    """Make two loops of one whose variable is divided by a constant, so that quotient and remainder are variables."""
    cdef Arena* arena = cutter.arena
    cdef Node inner = loop, outer = loop
    cdef size_t known = mark(cutter.rewriter.facts), start = cutter.rewriter.statements.size()
    inner.variable, inner.extent = (
        fresh_var(arena, at(arena, loop.variable).name, DType.INT32), cut_constant(cutter, divisor)
    )
    outer.variable = fresh_var(arena, at(arena, loop.variable).name, DType.INT32)
    outer.extent = cut_constant(cutter, int_value(arena, loop.extent) // divisor)
    learn_loop(cutter.rewriter.facts, outer.variable, outer.start, outer.extent)
    learn_loop(cutter.rewriter.facts, inner.variable, inner.start, inner.extent)
    cdef NodeId fused = make_binary(
        arena, Op.ADD, make_binary(arena, Op.MUL, outer.variable, inner.extent), inner.variable
    )
    inner.body = specialise(&cutter.rewriter, loop.body, loop.variable, fused)
    append_loop(cutter, inner, cuts)
    rewind(cutter.rewriter.facts, known)
    outer.body = close_block(&cutter.rewriter, start)
    return append_loop(cutter, outer, cuts)


cdef int unroll(Cutter* cutter, Node loop) except -1 nogil:
    cdef int64_t step, start = int_value(cutter.arena, loop.start)
    for step in range(int_value(cutter.arena, loop.extent)):
        append_specialised(&cutter.rewriter, loop.body, loop.variable, cut_constant(cutter, start + step))
    return 0


cdef bint try_cuts(Cutter* cutter, Node loop, int cuts) except -1 nogil:
    """Append what replaces the loop, if there is anything to take out of it."""
    cdef Arena* arena = cutter.arena
    cdef bint fixed = is_constant(cutter, loop.start) and is_constant(cutter, loop.extent), holds_before = False
    cdef NodeId test, point, invariant = 0
    cdef size_t index
    cutter.tests.clear()
    cutter.bound.clear()
    cutter.variable, cutter.divisor, cutter.statements, cutter.stores = loop.variable, 0, 0, 0
    cutter.allocates, cutter.triangular = False, False
    if dtype_of(arena, loop.variable) != DType.INT32 or dtype_of(arena, loop.extent) != DType.INT32:
        return False
    if (
        (at(arena, loop.start).uses | at(arena, loop.extent).uses) & (USES_LOAD | USES_CALL)
        or not search_block(cutter, loop.body)
    ):
        return False
    cdef bint small = cutter.stores <= LARGEST_SMALL_BODY and not cutter.allocates, may_vary
    cdef NodeId body = (
        without_last_let(&cutter.rewriter, loop.body) if cutter.statements <= LARGEST_BODY_WITH_LETS else 0
    )
    if body:
        loop.body = body
        append_loop(cutter, loop, cuts + 1)
        return True
    if (
        cutter.divisor and fixed and int_value(arena, loop.start) == 0
        and int_value(arena, loop.extent) > cutter.divisor
    ):
        if int_value(arena, loop.extent) % cutter.divisor == 0:
            unfuse(cutter, loop, cutter.divisor, cuts)
            return True
    if small or fixed:
        for index in range(cutter.tests.size()):
            test = cutter.tests[index]
            may_vary = small and is_comparison(op_of(arena, test))
            if not (may_vary or fixed) or uses_inner_variable(cutter, test):
                continue
            if not mentions(arena, test, loop.variable):
                invariant = invariant or (test if may_vary else 0)
                continue
            point = turning_point(cutter, test, loop.variable, &holds_before)
            if point and (may_vary or is_constant(cutter, point)):
                cut_at(cutter, loop, test, point, holds_before, cuts)
                return True
    if invariant:
        unswitch(cutter, loop, invariant, cuts)
    elif cutter.triangular and small and fixed and int_value(arena, loop.extent) <= MOST_UNROLLED:
        unroll(cutter, loop)
    else:
        return False
    return True


cdef int append_loop(Cutter* cutter, Node loop, int cuts) except -1 nogil:
    if count_of(cutter.arena, loop.body) == 0:
        return 0
    if cuts == 0 or cutter.arena.nodes.size() > cutter.node_limit or not try_cuts(cutter, loop, cuts - 1):
        cutter.rewriter.statements.push_back(add_node(cutter.arena, loop))
    return 0


cdef bint visit_statement(Cutter* cutter, NodeId statement) except -1 nogil:
    """Append the statement or what replaces it, and say whether that differs."""
    cdef Arena* arena = cutter.arena
    cdef Node node = at(arena, statement)[0]
    cdef size_t known = mark(cutter.rewriter.facts)
    cdef NodeId result = statement
    if node.op == Op.FOR:
        learn_loop(cutter.rewriter.facts, node.variable, node.start, node.extent)
        node.body = visit_block(cutter, node.body)
        rewind(cutter.rewriter.facts, known)
        if arena.nodes.size() <= cutter.node_limit and try_cuts(cutter, node, CUTS_PER_LOOP - 1):
            return True
        result = with_slots(arena, statement, node.variable, node.start, node.extent, node.body)
    elif node.op == Op.BRANCH or node.op == Op.PRODUCE:
        node.b, node.otherwise = visit_block(cutter, node.b), visit_block(cutter, node.otherwise)
        result = with_slots(arena, statement, node.a, node.b, node.otherwise, 0)
        if node.op == Op.BRANCH and flatten_branch(arena, result, &cutter.rewriter.statements):
            return True
    cutter.rewriter.statements.push_back(result)
    return result != statement


cdef NodeId visit_block(Cutter* cutter, NodeId block) except -1 nogil:
    cdef Arena* arena = cutter.arena
    cdef size_t start = cutter.rewriter.statements.size()
    cdef NodeId statement, tag = 0
    cdef bint changed = False
    cdef int index, op
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        op = op_of(arena, statement)
        if op == Op.FOR and at(arena, statement).uses & USES_CUBE_SCOPE:
            cutter.rewriter.statements.push_back(statement)
        elif Op.FOR <= op <= Op.PRODUCE and meaning_of(arena, tag) == Tag.HINT:
            changed |= visit_statement(cutter, statement)
        else:
            cutter.rewriter.statements.push_back(statement)
        if Op.FOR <= op <= Op.STORE or (op == Op.ATTR and at(arena, statement).mode == Attr.EMIT_INSN):
            tag = statement if op == Op.ATTR else 0
    if changed:
        return close_block(&cutter.rewriter, start)
    cutter.rewriter.statements.resize(start)
    return block


cdef NodeId cut_loops(Context* context, NodeId kernel) except -1 nogil:
    cdef Arena* arena = context.arena
    cdef Node root = at(arena, kernel)[0]
    cdef bint promising = False
    cdef Cutter cutter
    cdef Node* node
    cdef NodeId position
    if not suits_passes(context, kernel):
        return kernel
    cutter.divides = False
    for position in range(kernel):
        node = at(arena, position)
        if Op.DIV <= node.op <= Op.GE:
            cutter.divides |= divides_variable(arena, node)
            promising |= node.op >= Op.MIN and dtype_of(arena, node.left) == DType.INT32
        elif node.op == Op.BRANCH or node.op == Op.LET:
            promising = True
    if not (promising or cutter.divides):
        return kernel
    cutter.arena, cutter.rewriter.arena, cutter.rewriter.facts = arena, arena, context.facts
    cutter.node_limit = 3 * arena.nodes.size() + SPARE_NODES
    return with_slots(arena, kernel, root.name, root.buffers, root.parameters, visit_block(&cutter, root.body))


split_conditions = builtin_pass("split_conditions", cut_loops)
