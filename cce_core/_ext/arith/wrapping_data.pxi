# Simplifies a kernel's expressions. Signed data wraps, so the exact simplifier gets only what wrapping cannot change.
#
# Sums and products may always be rearranged. Any other operation must have operands that are shown not to wrap.

cdef enum ValueTrait:
    KNOWN = 1  # keeps a memo's entry from being 0
    DATA = 2  # it depends on memory, or on arithmetic too narrow for an index
    SHAPED_LOAD = 4  # it holds a LOAD_ND, which the facts would take for a value that no store changes
    WRAPS = 8  # its value may differ from the exact one by a multiple of 2**bits
    SEES_WRAP = 16  # it holds an operation whose result such a difference changes
    # The same two, where only sizes without a bound are at fault. In an index or a test those are taken to fit.
    SIZE_WRAPS = 32
    SEES_SIZE_WRAP = 64

cdef enum:
    LARGE_CONSTANT = 1 << 16  # with an unbounded operand, more likely a step of a hash than of an index


cdef void open_values(Values* values, Facts* facts) noexcept nogil:
    values.facts, values.has_search, values.lets_unseen = facts, False, False
    reset_memo(&values.variables)


cdef void begin_expression(Values* values) noexcept nogil:
    digest(begin(<Analyzer*>values.facts.state))
    reset_memo(&values.traits)
    reset_memo(&values.results)


cdef inline bint is_ring_operation(int op) noexcept nogil:
    return Op.ADD <= op <= Op.MUL or op in (Op.NEG, Op.SUM, Op.PRODUCT)


cdef inline bint takes_indices(int op) noexcept nogil:
    return op in (Op.LOAD, Op.LOAD_ND, Op.POINTER)


cdef inline bint is_closed(int op) noexcept nogil:
    """A symbol, a constant, or a node that the simplifier does not enter."""
    return (op <= Op.BUFFER and op != Op.LIST) or op == Op.REDUCE or op == Op.TENSOR


cdef inline bint is_large(Arena* arena, NodeId operand) noexcept nogil:
    return op_of(arena, operand) == Op.INT and not -LARGE_CONSTANT < int_value(arena, operand) < LARGE_CONSTANT


cdef inline bint may_become_position(Values* values, Node* node) noexcept nogil:
    """Whether it casts a select of values to an integer. The cast of a bare load may give a search's position."""
    if not values.has_search or node.op != Op.CAST:
        return False
    cdef Node* operand = at(values.facts.arena, node.operand)
    return is_integer(node.dtype) and operand.op == Op.SELECT and is_float(operand.dtype)


cdef int overflow_of(Values* values, NodeId tree) noexcept nogil:
    """The traits that a signed sum, product or quotient gains by its own range."""
    cdef Analyzer* state = <Analyzer*>values.facts.state
    cdef Node node = at(state.arena, tree)[0]
    cdef Range known
    if is_quotient(node.op):
        known = range_of(state, node.right)
        if known.low > -1 or known.high < -1:
            return 0
    known = range_of(state, tree)
    cdef bint low_fits = is_infinite(known.low) or fits(node.dtype, known.low)
    cdef bint high_fits = is_infinite(known.high) or fits(node.dtype, known.high)
    if low_fits and high_fits and not is_infinite(known.low) and not is_infinite(known.high):
        return 0
    if node.dtype != DType.INT32 or is_large(state.arena, node.a) or is_large(state.arena, node.b):
        return WRAPS | (DATA if byte_width(node.dtype) < 4 else 0)
    return SIZE_WRAPS if low_fits and high_fits else WRAPS


cdef int traits_of(Values* values, NodeId tree) noexcept nogil:
    cdef Node node = at(values.facts.arena, tree)[0]
    if node.op == Op.VAR:
        return DATA if values.lets_unseen else recall(&values.variables, tree)
    if is_closed(node.op):
        return DATA | SHAPED_LOAD if node.op == Op.REDUCE else 0
    cdef int index, traits = recall(&values.traits, tree)
    if traits:
        return traits
    for index in range(child_count(values.facts.arena, tree)):
        traits |= traits_of(values, child(values.facts.arena, tree, index))
    if takes_indices(node.op):
        traits = (traits if traits & DATA else DATA) | (SHAPED_LOAD if node.op == Op.LOAD_ND else 0)
    if node.op != Op.LIST:
        if not is_ring_operation(node.op):
            traits |= (SEES_WRAP if traits & WRAPS else 0) | (SEES_SIZE_WRAP if traits & SIZE_WRAPS else 0)
        traits &= ~(WRAPS | SIZE_WRAPS)
    if is_signed(node.dtype) and (is_ring_operation(node.op) or is_quotient(node.op)):
        traits |= overflow_of(values, tree)
    if traits & DATA:
        traits |= (WRAPS if traits & SIZE_WRAPS else 0) | (SEES_WRAP if traits & SEES_SIZE_WRAP else 0)
    if is_comparison(node.op):
        traits &= ~SEES_SIZE_WRAP
    traits |= KNOWN | (SEES_WRAP if may_become_position(values, &node) else 0)
    remember(&values.traits, tree, traits)
    return traits


cdef NodeId decided(Arena* arena, NodeId tree) noexcept nogil:
    """What a select or a connective comes to, if a constant decides it."""
    cdef Node node = at(arena, tree)[0]
    if node.op == Op.SELECT and op_of(arena, node.condition) == Op.INT:
        return node.then if int_value(arena, node.condition) else node.c
    if node.op == Op.NOT and op_of(arena, node.a) == Op.INT:
        return make_int(arena, DType.BOOL, not int_value(arena, node.a))
    if node.op == Op.AND or node.op == Op.OR:
        if op_of(arena, node.right) == Op.INT:
            node.a, node.b = node.b, node.a
        if op_of(arena, node.left) == Op.INT:
            return node.b if int_value(arena, node.a) == (node.op == Op.AND) else node.a
    return tree


cdef NodeId simplify_operands(Values* values, NodeId tree, bint is_index) except -1 nogil:
    cdef Arena* arena = values.facts.arena
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] operands
    cdef NodeId operand
    cdef int index
    is_index = takes_indices(node.op) or (is_index and node.op == Op.LIST)
    for index in range(child_count(arena, tree)):
        operand = rewritten_value(values, child(arena, tree, index), is_index)
        operands.push_back(operand)
    if may_become_position(values, &node) and takes_indices(op_of(arena, operands[0])):
        operand = make_binary(arena, Op.MUL, operands[0], make_float(arena, dtype_of(arena, node.operand), 1))
        return with_slots(arena, tree, operand, 0, 0, 0)
    return decided(arena, copy_node(arena, arena, tree, operands.data()))


cdef NodeId rewritten_value(Values* values, NodeId tree, bint is_index) except -1 nogil:
    cdef int traits = traits_of(values, tree), op = op_of(values.facts.arena, tree)
    if is_index and not traits & DATA:
        return simplify_exactly(values.facts, tree)
    cdef NodeId result = recall(&values.results, 2 * tree + is_index)
    if result:
        return result
    if not traits & (SEES_WRAP | SEES_SIZE_WRAP):
        result = simplify_exactly(values.facts, tree)
    # An equal tree may wrap where this one does not, as when a constant crosses a comparison.
    if not result or traits_of(values, result) & (SEES_WRAP | SEES_SIZE_WRAP):
        result = tree if is_closed(op) else simplify_operands(values, tree, is_index)
    remember(&values.results, 2 * tree + is_index, result)
    return result


cdef NodeId simplify_value(Values* values, NodeId tree) except -1 nogil:
    begin_expression(values)
    return rewritten_value(values, tree, False)


cdef NodeId simplify_index(Values* values, NodeId tree) except -1 nogil:
    begin_expression(values)
    return rewritten_value(values, tree, True)


cdef bint is_exact_value(Values* values, NodeId tree) noexcept nogil:
    """Whether exact reasoning about the tree, as all facts are, holds for what it evaluates to."""
    begin_expression(values)
    return not traits_of(values, tree) & (WRAPS | SEES_WRAP | SHAPED_LOAD)


cdef bint is_exact_index(Values* values, NodeId tree) noexcept nogil:
    return is_exact_value(values, tree) or not traits_of(values, tree) & DATA


cdef void define_variable(Values* values, NodeId variable, NodeId value) noexcept nogil:
    """A let is known by its value if that is exact. Otherwise it is data, of which only the type is known."""
    cdef bint exact = is_exact_value(values, value)
    cdef int shadowed = recall(&values.variables, variable)  # a tree built in Python may declare it twice
    remember(&values.variables, variable, shadowed | (traits_of(values, value) if exact else DATA))
    if exact:
        learn_let(values.facts, variable, value)
