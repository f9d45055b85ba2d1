# Brings a store in its loops to normal form, by linear-equation detection, and says what varies in it.

cdef enum:
    LARGEST_POSITIONAL = 2000  # nodes in a value whose loop variables become vectors
    LARGEST_PLAIN_INDEX = 40

cdef struct Temporary:
    NodeId value
    Operand operand

# The normal form of a store in its loops. The value's leaves are its affine loads and the loop variables in it.
cdef cppclass Nest:
    Shape shape
    vector[Operand] operands  # the destination, then one for each leaf
    vector[NodeId] leaves  # by operand
    vector[Temporary] temporaries  # values that have been computed already
    NodeId value
    NodeId own  # the leaf that reads the element stored to, if there is one
    NodeId term  # x, if the value is `own op x` and x does not read that element
    int counted  # which count of readers is that of `value`; 0 until one is needed
    int serial_axes  # a bit for each axis that must stay a loop
    bint atomic
    bint has_positions  # whether a leaf has no buffer
    bint positions_fit  # whether 32-bit lanes can compute all that depends on those leaves

cdef struct Loops:
    int count
    NodeId written
    NodeId variables[MAX_LOOPS]  # innermost first
    NodeId starts[MAX_LOOPS]


cdef inline Operand* leaf_of(Emitter* em, Nest* nest, NodeId node) noexcept nogil:
    """The operand of a leaf; NULL for any other node."""
    cdef size_t index = noted(em, node).leaf
    return &nest.operands[index] if index < nest.leaves.size() and nest.leaves[index] == node else NULL


cdef void adopt_leaves(Emitter* em, Nest* nest) noexcept nogil:
    """Make it the current nest again, after another that may share some leaves has been gathered."""
    cdef size_t index
    for index in range(nest.leaves.size()):
        note(em, nest.leaves[index]).leaf = <int>index


cdef void copy_leaves(Nest* copy, Nest* nest, size_t spare_operands) noexcept nogil:
    copy.operands.reserve(nest.operands.size() + spare_operands)
    copy_into(copy.operands, nest.operands)
    copy_into(copy.leaves, nest.leaves)


cdef inline bint may_be_leaf(const Node* node) noexcept nogil:
    return node.op == Op.VAR or node.op == Op.LOAD or (node.dtype == DType.INT32 and Op.ADD <= node.op <= Op.MUL)


cdef inline int operand_count(Nest* nest) noexcept nogil:
    return <int>nest.operands.size()


cdef bint read_plainly(Emitter* em, Loops* loops, NodeId index, int64_t factor, Operand* operand) noexcept nogil:
    """Add a sum of constants and multiples of variables, at most one of them from outside the loops. False for more."""
    cdef Node* node = at(em.arena, index)
    cdef int axis
    if node.op == Op.ADD:
        index = node.right
        return read_plainly(em, loops, node.left, factor, operand) and read_plainly(em, loops, index, factor, operand)
    if node.op == Op.INT:
        operand.base.value += saturating_product(factor, int_value(em.arena, index))
        return 0 <= operand.base.value <= INT32_MAX
    if node.op == Op.MUL and op_of(em.arena, node.right) == Op.INT:
        factor = saturating_product(factor, int_value(em.arena, node.right))
        return 0 < factor <= INT32_MAX and read_plainly(em, loops, node.left, factor, operand)
    if node.op != Op.VAR:
        return False
    for axis in range(loops.count):
        if loops.variables[axis] == index:
            operand.stride[axis].value += factor
            return operand.stride[axis].value <= INT32_MAX
    if operand.base.expr:
        return False
    operand.base.expr = scaled(em, Size(index, 0), factor).expr
    return True


cdef bint read_index(Emitter* em, Loops* loops, NodeId index, Operand* operand) except -1 nogil:
    """Set the base and the strides of a blank operand. False if the index is not affine in the loops."""
    cdef NodeId form[MAX_LOOPS + 1]
    cdef int axis
    if not loops.count:
        operand.base = size_of(em, index)
        return True
    if tree_size(em.arena, index) <= LARGEST_PLAIN_INDEX and read_plainly(em, loops, index, 1, operand):
        return True
    if at(em.arena, index).uses & USES_LOAD and mentions(em.arena, index, loops.written):
        return False
    if not detect_linear(em.facts, index, loops.variables, loops.count, form):
        return False
    operand.base = size_of(em, form[loops.count])
    for axis in range(loops.count):
        operand.stride[axis] = normal_size(em, form[axis])
    return True


cdef bint add_access(Emitter* em, Nest* nest, Loops* loops, NodeId leaf, NodeId buffer, NodeId index) except -1 nogil:
    """False if the index is not affine in the loops."""
    cdef int axis
    if needs_vector_unit(em, index):
        return False
    if dtype_of(em.arena, index) != DType.INT32:
        index = as_index(em.arena, index)
    nest.operands.push_back(NO_OPERAND)
    cdef Operand* operand = &nest.operands.back()
    if not read_index(em, loops, index, operand):
        nest.operands.pop_back()
        return False
    operand.buffer, operand.whole = buffer, True
    operand.dtype = stored_as(dtype_of(em.arena, buffer if buffer else index))
    for axis in range(loops.count):
        if not is_int_equal(em.arena, loops.starts[axis], 0):
            advance(em, operand, 1, axis, size_of(em, loops.starts[axis]))
    note(em, leaf).leaf = <int>nest.leaves.size()
    nest.leaves.push_back(leaf)
    return True


cdef bint add_leaves(Emitter* em, Nest* nest, Loops* loops, NodeId value) except -1 nogil:
    """False if a load has no normal form over all the loops, and fewer loops would serve better."""
    cdef Node node = at(em.arena, value)[0]
    cdef NodeId form[2]
    cdef int index
    if node.op <= Op.STRING or (may_be_leaf(at(em.arena, value)) and leaf_of(em, nest, value)):
        return True
    if node.op == Op.VAR:
        for index in range(loops.count):
            if loops.variables[index] == value:
                nest.has_positions |= add_access(em, nest, loops, value, 0, value)
        return True
    if node.dtype == DType.INT32 and Op.ADD <= node.op <= Op.MUL and not node.uses & (USES_LOAD | USES_CALL):
        if (
            loops.count and mentions(em.arena, value, loops.variables[0])
            and add_access(em, nest, loops, value, 0, value)
        ):
            nest.has_positions = True
            return True
    if node.op == Op.LOAD:
        if add_access(em, nest, loops, value, node.buffer, node.index):
            return True
        if loops.count and node.buffer == loops.written:
            return False
        if loops.count > 1 and mentions(em.arena, node.index, loops.variables[0]):
            if detect_linear(em.facts, as_index(em.arena, node.index), loops.variables, 1, form):
                return False
        return add_leaves(em, nest, loops, node.index)
    if is_binary(node.op):
        return add_leaves(em, nest, loops, node.left) and add_leaves(em, nest, loops, node.right)
    for index in range(child_count(em.arena, value)):
        if not add_leaves(em, nest, loops, child(em.arena, value, index)):
            return False
    return True


cdef bint gather(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """Fill `nest` from rectangular loops, outermost first. False if the outermost has to stay a loop."""
    cdef Node node = at(em.arena, store)[0]
    cdef Loops found
    cdef Node loop
    cdef int axis
    found.count, found.written = count, node.buffer
    nest.shape.rank, nest.value, nest.own, nest.term, nest.serial_axes = count, node.value, 0, 0, 0
    nest.has_positions = nest.positions_fit = False
    nest.counted = 0
    nest.operands.clear()
    nest.leaves.clear()
    nest.temporaries.clear()
    for axis in range(count):
        loop = at(em.arena, loops[count - 1 - axis])[0]
        found.variables[axis], found.starts[axis] = loop.variable, loop.start
        nest.shape.extent[axis] = normal_size(em, loop.extent)
    return add_access(em, nest, &found, 0, node.buffer, node.index) and add_leaves(em, nest, &found, node.value)


cdef inline int axes_of(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """A bit for each axis along which the value changes."""
    return 0 if op_of(em.arena, value) <= Op.STRING else axes_of_tree(em, nest, value)


cdef int axes_of_tree(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    cdef Node* node = at(em.arena, value)
    cdef Operand* leaf
    cdef int index, axes = 0
    if node.op == Op.BUFFER:
        return 0
    leaf = leaf_of(em, nest, value)
    if leaf:
        for index in range(nest.shape.rank):
            if not equals(leaf.stride[index], 0) and not equals(nest.shape.extent[index], 1):
                axes |= 1 << index
        return axes
    if is_binary(node.op):
        return axes_of(em, nest, node.left) | axes_of(em, nest, node.right)
    for index in range(child_count(em.arena, value)):
        axes |= axes_of(em, nest, child(em.arena, value, index))
    return axes


cdef bint reads_loop_variable(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """Whether one of the nest's variables is used in the value other than to address a leaf."""
    cdef Node* node = at(em.arena, value)
    cdef Operand* leaf = leaf_of(em, nest, value) if may_be_leaf(node) else NULL
    cdef int index
    if leaf or node.op <= Op.STRING or node.op == Op.BUFFER or node.op == Op.VAR:
        return leaf != NULL and not leaf.buffer and axes_of(em, nest, value)
    if node.op == Op.LOAD:
        return axes_of(em, nest, node.index) != 0
    for index in range(child_count(em.arena, value)):
        if reads_loop_variable(em, nest, child(em.arena, value, index)):
            return True
    return False


cdef bint would_wait(Emitter* em, NodeId value) noexcept nogil:
    """Whether scalar code would read an element of UB that vector code is to spread instead."""
    cdef Node* node = at(em.arena, value)
    cdef int index
    if not em.avoids_waits or not node.uses & USES_LOAD:
        return False
    if node.op == Op.LOAD:
        return at(em.arena, node.buffer).mode == Scope.UB and 2 <= byte_width(node.dtype) <= 4
    for index in range(child_count(em.arena, value)):
        if would_wait(em, child(em.arena, value, index)):
            return True
    return False


cdef bint is_scalar(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """Whether scalar code is to work the value out, once for a whole row."""
    cdef int axes = axes_of(em, nest, value)
    if axes if equals(nest.shape.extent[0], 1) else axes & 1:
        return False
    return not needs_vector_unit(em, value) and not would_wait(em, value)


cdef bint is_row_value(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """Whether vector code is to work the value out once for each row, and spread it."""
    if not em.avoids_waits or equals(nest.shape.extent[0], 1) or not 2 <= byte_width(dtype_of(em.arena, value)) <= 4:
        return False
    return not axes_of(em, nest, value) & 1 and not is_scalar(em, nest, value)


cdef bint compares_floats(Emitter* em, NodeId condition) noexcept nogil:
    cdef Node* test = at(em.arena, condition)
    if Op.AND <= test.op <= Op.NOT:
        return compares_floats(em, test.a) and (test.op == Op.NOT or compares_floats(em, test.b))
    return is_comparison(test.op) and is_float(dtype_of(em.arena, test.left))


cdef bint is_uniform(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """Whether scalar code is to work a condition out, once for the whole nest."""
    if would_wait(em, value) and compares_floats(em, value):
        return False
    return not axes_of(em, nest, value) and not needs_vector_unit(em, value)


cdef bint fits_lanes(Emitter* em, Nest* nest, NodeId value, bint wraps) noexcept nogil:
    """Index arithmetic is exact and lanes wrap, which is the same where only the low 32 bits count, as `wraps` says."""
    cdef Node node = at(em.arena, value)[0]
    cdef int index
    if node.dtype == DType.INT32 and node.op != Op.LOAD and not wraps and not fits_int32(known(em, value)):
        return False
    if node.op <= Op.BUFFER and node.op != Op.LIST or leaf_of(em, nest, value):
        return True
    wraps = node.op == Op.LOAD or (node.dtype == DType.INT32 and Op.ADD <= node.op <= Op.MUL)
    for index in range(child_count(em.arena, value)):
        if not fits_lanes(em, nest, child(em.arena, value, index), wraps):
            return False
    return True


cdef void know_positions(Emitter* em, Nest* nest, const NodeId* loops, int count) noexcept nogil:
    """Learn the ranges of the nest's variables, which the caller forgets."""
    cdef Node loop
    cdef int index
    for index in range(count):
        loop = at(em.arena, loops[index])[0]
        know_loop(em, loop.variable, loop.start, loop.extent)
    nest.positions_fit = tree_size(em.arena, nest.value) < LARGEST_POSITIONAL and fits_lanes(em, nest, nest.value, True)
