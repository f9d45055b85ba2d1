# Computes a nest's value with vector instructions, one operation at a time, through scratch where it must.

cdef enum:
    LARGEST_REPEATED = 2000  # nodes in the arm that a select repeats when its && or || is taken apart
    LARGEST_RECOMPUTED = 100  # the same, where it falls on both sides of a branch
    DEEPEST_REWRITTEN = 100  # a rewrite turns one level into as many as ten, and each takes stack

cdef const char* TOO_INTRICATE = b"the expression is too intricate: store parts of it first"


cdef int binary_instruction(int op) noexcept nogil:
    if op == Op.ADD or op == Op.SUB:
        return Fn.VADD if op == Op.ADD else Fn.VSUB
    if op == Op.MUL or op == Op.DIV:
        return Fn.VMUL if op == Op.MUL else Fn.VDIV
    return Fn.VMAX if op == Op.MAX else Fn.VMIN if op == Op.MIN else Fn.UNKNOWN


cdef int scalar_instruction(int op) noexcept nogil:
    """Takes the second operand as a scalar, which a subtraction negates first."""
    if op == Op.ADD or op == Op.SUB:
        return Fn.VADDS
    if op == Op.MUL:
        return Fn.VMULS
    return Fn.VMAXS if op == Op.MAX else Fn.VMINS if op == Op.MIN else Fn.UNKNOWN


cdef int compare_instruction(int op) noexcept nogil:
    if op == Op.LT or op == Op.LE:
        return Fn.VCMP_LT if op == Op.LT else Fn.VCMP_LE
    return Fn.VCMP_GT if op == Op.GT else Fn.VCMP_GE if op == Op.GE else Fn.VCMP_EQ


cdef void emit_with_scalar(Emitter* em, Nest* nest, Step* step, NodeId scalar) noexcept nogil:
    """Emit a step whose scalar operand may change from row to row."""
    cdef size_t depth = em.frames.size()
    cdef int axis, index, axes = axes_of(em, nest, scalar), count = operand_count(nest)
    cdef Nest row
    if axes:
        copy_leaves(&row, nest, step.count)
        for index in range(step.count):
            row.operands.push_back(step.operands[index])
        for axis in range(step.shape.rank - 1, 0, -1):
            if axes >> axis & 1:
                pin(em, &step.shape, row.operands.data(), operand_count(&row), axis)
        for index in range(step.count):
            step.operands[index] = row.operands[count + index]
    step.scalar = scalar_form(em, &row if axes else nest, scalar)
    if step.fn == Fn.VECTOR_DUP:
        fill(em, &step.shape, &step.operands[0], step.scalar)
    else:
        emit_vector(em, step)
    end_to(em, depth)


cdef void spread(Emitter* em, Nest* nest, Shape* shape, NodeId scalar, Operand* into) noexcept nogil:
    """Fill each row with its value of a scalar."""
    cdef Operand* leaf = leaf_of(em, nest, scalar)
    cdef Operand source
    cdef Step step
    if leaf != NULL and leaf.buffer and (axes_of(em, nest, scalar) or not can_fill(em, shape, into)):
        source = leaf[0]
        source.stride[0] = fixed(0)
        if word_type(em, Fn.VGATHER, source.dtype):  # values in GM may then come by one transfer
            copy_in(em, shape, into, &source)
        else:
            move(em, shape, into, &source)
    elif can_fill(em, shape, into):
        start_step(&step, Fn.VECTOR_DUP, shape, into)
        emit_with_scalar(em, nest, &step, scalar)
    elif byte_width(into.dtype) == 1 and is_aligned(em, shape, into):
        source = fetch(em, nest, scalar, into)
        move(em, shape, into, &source)
    else:
        emit_scalar(em, nest, scalar, into, b"no instruction fills these lanes")


cdef Operand row_values(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """A value that does not change along the row, with an element for each row. The next axis serves as the row."""
    cdef Operand* leaf = leaf_of(em, nest, value)
    if leaf and can_broadcast(em, &nest.shape, leaf):
        return leaf[0]
    cdef int axis, index, axes = axes_of(em, nest, value)
    cdef Nest rows = nest[0]
    rows.temporaries.clear()
    for axis in range(nest.shape.rank - 1, -1, -1):
        if not axes >> axis & 1:
            remove_axis(&rows.shape, rows.operands.data(), operand_count(&rows), axis)
    if not axes:
        order_axes(em, &rows.shape, rows.operands.data(), operand_count(&rows), 0)
    cdef Operand dense = fetch_in_full(em, &rows, value), result = dense
    index = 0
    for axis in range(nest.shape.rank):
        result.stride[axis] = dense.stride[index] if axes >> axis & 1 else fixed(0)
        index += axes >> axis & 1
    return result


cdef Operand materialise(Emitter* em, Nest* nest, NodeId value, Operand* like) noexcept nogil:
    cdef int axis, axes = axes_of(em, nest, value), dtype = stored_as(dtype_of(em.arena, value))
    cdef bint splat = byte_width(dtype) <= 4 and is_scalar(em, nest, value)
    cdef Shape block, whole = nest.shape
    cdef Operand result
    if is_row_value(em, nest, value):
        result = row_values(em, nest, value)
        return broadcast(em, &nest.shape, &result)
    # What is the same in every row is computed for one row.
    for axis in range(1, whole.rank if splat or not like or is_aligned(em, &whole, like) else 0):
        if not axes >> axis & 1:
            nest.shape.extent[axis] = fixed(1)
    cdef Operand* leaf = leaf_of(em, nest, value)
    cdef Operand positions
    if leaf and not leaf.buffer and not splat and nest.positions_fit:
        result = positions = ramp(em, &nest.shape, leaf)
        if like and not runs_with(em, &whole, &positions, like):
            result = scratch(em, &nest.shape, dtype, like)
            move(em, &nest.shape, &result, &positions)
    elif splat:
        block = nest.shape
        block.extent[0] = fixed(per_block(dtype))
        result = scratch(em, &block, dtype, NULL)
        spread(em, nest, &block, value, &result)
        result.splat, result.stride[0] = True, fixed(0)
    else:
        result = scratch(em, &nest.shape, dtype, like)
        compute(em, nest, value, &result)
    nest.shape = whole
    return result


cdef bint can_read(Emitter* em, Nest* nest, Operand* operand, Operand* like) noexcept nogil:
    if not like:
        like = operand
        if not operand.splat and not is_aligned(em, &nest.shape, operand):
            return False
    if not runs_with(em, &nest.shape, operand, like):
        return False
    # Rows that start inside a block could share it with the rows written.
    if operand.buffer == like.buffer and not is_aligned(em, &nest.shape, like):
        return is_identical(em, &nest.shape, operand, like)
    return True


cdef Operand fetch(Emitter* em, Nest* nest, NodeId value, Operand* like) noexcept nogil:
    """The value as a source for an instruction that writes `like`; with no `like`, with its rows on blocks."""
    cdef Operand* leaf = leaf_of(em, nest, value)
    cdef Operand result
    cdef size_t index
    if leaf and can_read(em, nest, leaf, like):
        return leaf[0]
    if op_of(em.arena, value) == Op.CAST and keeps_bits(em, value):
        result = fetch(em, nest, at(em.arena, value).operand, like)
        result.dtype = dtype_of(em.arena, value)
        return result
    for index in range(nest.temporaries.size()):
        if nest.temporaries[index].value == value and can_read(em, nest, &nest.temporaries[index].operand, like):
            return nest.temporaries[index].operand
    cdef int64_t before = em.tally.passing_scratch
    result = materialise(em, nest, value, like)
    if em.room and is_shared(em, nest, value):
        em.tally.shared_scratch += em.tally.passing_scratch - before
        em.tally.passing_scratch = before
    nest.temporaries.push_back(Temporary(value, result))
    return result


cdef Operand fetch_in_full(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """The value with its rows on blocks and every element of them in memory."""
    cdef Operand result
    if not is_scalar(em, nest, value):
        result = fetch(em, nest, value, NULL)
        if not result.splat:
            return result
    result = scratch(em, &nest.shape, stored_as(dtype_of(em.arena, value)), NULL)
    compute(em, nest, value, &result)
    return result


cdef void apply(Emitter* em, Nest* nest, int fn, Operand* into, NodeId a, NodeId b, NodeId scalar) noexcept nogil:
    """Emit `fn` with one or two vector sources, or with one and a scalar."""
    cdef NodeId inside = 0  # the source that is computed in the destination
    cdef Operand source
    cdef Step step
    if not operand_row(fn, 0).reads:
        if may_pass_through(em, nest, a, into, b or scalar):
            inside = a
        elif b and may_pass_through(em, nest, b, into, a):
            inside = b
    if inside:
        compute(em, nest, inside, into)
    source = into[0] if a == inside else fetch(em, nest, a, into)
    start_step(&step, fn, &nest.shape, into)
    add_operand(&step, &source)
    if b:
        source = into[0] if b == inside else fetch(em, nest, b, into)
        add_operand(&step, &source)
    if scalar:
        emit_with_scalar(em, nest, &step, scalar)
    elif fn == Fn.VAND or fn == Fn.VOR or fn == Fn.VNOT:
        emit_on_halves(em, &step)
    else:
        emit_vector(em, &step)


cdef bint holds(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil:
    cdef Operand* leaf = leaf_of(em, nest, value)
    return leaf != NULL and is_identical(em, &nest.shape, leaf, into)


cdef bint can_start_in(Emitter* em, Nest* nest, NodeId value, Operand* into, NodeId x, NodeId y) noexcept nogil:
    """Whether putting the value in `into` costs no extra instruction and spoils nothing that `x` or `y` read."""
    if holds(em, nest, value, into):
        return True
    if op_of(em.arena, value) == Op.LOAD or is_scalar(em, nest, value):
        return False
    if axes_of(em, nest, value) != axes_of(em, nest, nest.value) or is_computed(nest, value):
        return False
    return value != x and value != y and not (mentions(em.arena, x, into.buffer) or mentions(em.arena, y, into.buffer))


cdef bint fusing_pays(Emitter* em, Nest* nest, int fn, int dtype) noexcept nogil:
    cdef int64_t apart = em.machine.repeat_price[<int>Fn.VMUL] + em.machine.repeat_price[<int>Fn.VADD]
    cdef int64_t extra = em.machine.repeat_price[fn] - apart
    if not supports(em.machine, fn, dtype):
        return False
    return extra <= 0 or extra * points(em, &nest.shape) <= em.machine.prices.vector_issue * 8 * per_block(dtype)


cdef bint fuse_multiply_add(Emitter* em, Nest* nest, Node* total, Operand* into, int madd) noexcept nogil:
    """Emit a*b + c as one instruction that updates `into`. `madd` is VMADD, or VMADDRELU to clamp the result at 0."""
    cdef NodeId product, a, b, c
    cdef int order, fn
    for order in range(4):
        product, c = total.right if order & 2 else total.left, total.left if order & 2 else total.right
        a, b = at(em.arena, product).a, at(em.arena, product).b
        if order & 1:
            a, b = b, a
        if op_of(em.arena, product) != Op.MUL or is_scalar(em, nest, a) or is_scalar(em, nest, c):
            continue
        fn = Fn.VAXPY if is_scalar(em, nest, b) else Fn.VMLA
        if madd == Fn.VMADD and fusing_pays(em, nest, fn, total.dtype) and can_start_in(em, nest, c, into, a, b):
            compute(em, nest, c, into)
            apply(em, nest, fn, into, a, b if fn == Fn.VMLA else 0, b if fn == Fn.VAXPY else 0)
            return True
        if fn == Fn.VMLA and fusing_pays(em, nest, madd, total.dtype) and can_start_in(em, nest, a, into, b, c):
            compute(em, nest, a, into)
            apply(em, nest, madd, into, b, c, 0)
            return True
    return False


cdef NodeId negated(Emitter* em, NodeId value) noexcept nogil:
    cdef int dtype = dtype_of(em.arena, value)
    if op_of(em.arena, value) == Op.FLOAT:
        return number(em, dtype, -float_value(em.arena, value))
    return make_binary(em.arena, Op.MUL, value, number(em, dtype, -1))


cdef bint has_exact_reciprocal(Emitter* em, NodeId value) noexcept nogil:
    """Whether it is a power of two that float16 too can invert."""
    cdef int exponent = 0
    if op_of(em.arena, value) != Op.FLOAT:
        return False
    return fabs(frexp(float_value(em.arena, value), &exponent)) == 0.5 and -13 <= exponent <= 15


cdef bint compute_binary(Emitter* em, Nest* nest, Node* node, Operand* into) noexcept nogil:
    cdef int fn = binary_instruction(node.op), with_scalar = scalar_instruction(node.op)
    cdef NodeId a = node.left, b = node.right
    cdef Node inner
    if not supports(em.machine, fn, node.dtype):
        return False
    if node.op == Op.DIV and has_exact_reciprocal(em, b):
        node.op, node.right = Op.MUL, number(em, node.dtype, 1 / float_value(em.arena, b))
        return compute_binary(em, nest, node, into)
    if node.op != Op.SUB and node.op != Op.DIV and is_scalar(em, nest, a):
        a, b = b, a
    if node.op == Op.ADD and fuse_multiply_add(em, nest, node, into, Fn.VMADD):
        return True
    if node.op == Op.MAX and at(em.arena, b).op <= Op.FLOAT and int_value(em.arena, b) == 0:
        inner = at(em.arena, a)[0]
        if inner.op == Op.ADD and fuse_multiply_add(em, nest, &inner, into, Fn.VMADDRELU):
            return True
        fn = Fn.VADDRELU if inner.op == Op.ADD else Fn.VSUBRELU if inner.op == Op.SUB else Fn.UNKNOWN
        if supports(em.machine, fn, node.dtype) and not is_shared(em, nest, a):
            if not is_scalar(em, nest, inner.left) and not is_scalar(em, nest, inner.right):
                apply(em, nest, fn, into, inner.left, inner.right, 0)
                return True
        fn = Fn.VMAX
        if supports(em.machine, Fn.VRELU, node.dtype):
            apply(em, nest, Fn.VRELU, into, a, 0, 0)
            return True
    if supports(em.machine, with_scalar, node.dtype) and suits_scalar_form(em, nest, b):
        apply(em, nest, with_scalar, into, a, 0, negated(em, b) if node.op == Op.SUB else b)
    else:
        apply(em, nest, fn, into, a, b, 0)
    return True


cdef bint suits_scalar_form(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """A scalar for each row takes an instruction for each row, where vbrcb or a transposition spreads many at once."""
    if not is_scalar(em, nest, value):
        return False
    cdef Operand* leaf = leaf_of(em, nest, value)
    cdef int axis
    if not leaf or not leaf.buffer or scope_of(em, leaf) != Scope.UB:
        return True
    if word_type(em, Fn.VBRCB, leaf.dtype) and nest.shape.rank > 1 and equals(leaf.stride[1], 1):
        return upper_bound(em, nest.shape.extent[1]) <= 4 or residue(em, leaf.base, per_block(leaf.dtype)) != 0
    if byte_width(leaf.dtype) != 2:
        return True
    for axis in range(1, nest.shape.rank):
        if equals(leaf.stride[axis], 1) and (nest.shape.extent[axis].expr or nest.shape.extent[axis].value > 4):
            return leaf.base.expr or leaf.base.value % per_block(leaf.dtype) or not nest.operands[0].pad_free
    return True


cdef bint compute_shift(Emitter* em, Nest* nest, Node* call, Operand* into) noexcept nogil:
    cdef int fn = Fn.VSHL if call.mode == Fn.SHIFT_LEFT else Fn.VSHR
    cdef int64_t distance = constant_distance(em, item(em.arena, call.arguments, 1))
    if not supports(em.machine, fn, call.dtype) or not 0 <= distance < 8 * byte_width(call.dtype):
        return False
    apply(em, nest, fn, into, item(em.arena, call.arguments, 0), 0, number(em, DType.INT32, distance))
    return True


cdef bint compute_call(Emitter* em, Nest* nest, Node* call, Operand* into) noexcept nogil:
    cdef int fn = Fn.VABS if call.mode == Fn.FABS and is_float(call.dtype) else vector_only(call.mode)
    cdef NodeId second = 0
    if call.mode == Fn.BITWISE_AND or call.mode == Fn.BITWISE_OR:
        fn, second = Fn.VAND if call.mode == Fn.BITWISE_AND else Fn.VOR, item(em.arena, call.arguments, 1)
    elif call.mode == Fn.BITWISE_NOT:
        fn = Fn.VNOT
    if not supports(em.machine, fn, call.dtype if is_float(call.dtype) else DType.UINT16) or call.dtype == DType.BOOL:
        return False
    cdef Operand staged
    if fits_halves(em, &nest.shape, into):
        apply(em, nest, fn, into, item(em.arena, call.arguments, 0), second, 0)
    else:
        staged = scratch(em, &nest.shape, into.dtype, NULL)
        apply(em, nest, fn, &staged, item(em.arena, call.arguments, 0), second, 0)
        move(em, &nest.shape, into, &staged)
    return True


cdef bint keep_low_halves(Emitter* em, Nest* nest, NodeId wide, Operand* into) noexcept nogil:
    """Wrap an integer to half its width."""
    cdef Trial trial
    begin_trial(em, &trial, False)
    cdef size_t computed = nest.temporaries.size()
    cdef Operand halves = fetch_in_full(em, nest, wide)
    cdef Choice best = no_choice()
    cdef int axis
    halves.dtype, halves.base = into.dtype, scaled(em, halves.base, 2)
    for axis in range(nest.shape.rank):
        halves.stride[axis] = scaled(em, halves.stride[axis], 2)
    cdef Step step
    start_copy(&step, &nest.shape, into, &halves)
    order_axes(em, &step.shape, step.operands, 2, 0)
    consider_permuting(em, &best, &step)
    if not best.method:
        discard(em, &trial)
        nest.temporaries.resize(computed)
        return False
    emit_choice(em, &best, &step)
    return True


cdef bint compute_cast(Emitter* em, Nest* nest, NodeId cast, Operand* into) noexcept nogil:
    cdef NodeId operand = at(em.arena, cast).operand
    cdef Operand staged
    if keeps_bits(em, cast):
        staged = into[0]
        staged.dtype = stored_as(dtype_of(em.arena, operand))
        compute(em, nest, operand, &staged)
        return True
    cdef NodeId narrower = narrowed_cast(em, cast)
    if narrower and not is_computed(nest, operand):
        compute(em, nest, narrower, into)
        return True
    cdef int fn = find_conversion(em, cast), source = dtype_of(em.arena, operand)
    if source == DType.BFLOAT16 and leaf_of(em, nest, operand):
        if widen_halves(em, &nest.shape, into, leaf_of(em, nest, operand)):
            return True
    if narrows(source, into.dtype) and byte_width(source) == 2 * byte_width(into.dtype):
        return word_type(em, Fn.VGATHER, into.dtype) and keep_low_halves(em, nest, operand, into)
    if fn == Fn.UNKNOWN:
        return False
    if byte_width(dtype_of(em.arena, operand)) == byte_width(into.dtype) or is_aligned(em, &nest.shape, into):
        apply(em, nest, fn, into, operand, 0, 0)
    else:  # types of two widths agree on a lane only at the start of a block
        staged = fetch(em, nest, cast, NULL)
        move(em, &nest.shape, into, &staged)
    return True


cdef void compute_either(Emitter* em, Nest* nest, Node* select, Operand* into) noexcept nogil:
    cdef size_t known = nest.temporaries.size()
    if begin_if(em, condition_of(em, scalar_form(em, nest, select.condition))):
        compute(em, nest, select.then, into)
        nest.temporaries.resize(known)
    if begin_else(em):
        compute(em, nest, select.otherwise, into)
        nest.temporaries.resize(known)
    end(em)


cdef bint repeats_too_much(Emitter* em, Nest* nest, Node* select, Node* test) noexcept nogil:
    """Taking a condition apart repeats one arm, which doubles the work at each level if that arm is alike."""
    if test.op != Op.AND and test.op != Op.OR:
        return False
    cdef NodeId repeated = select.otherwise if test.op == Op.AND else select.then
    cdef bint branches = not axes_of(em, nest, test.left) or not axes_of(em, nest, test.right)
    return tree_size(em.arena, repeated) > (LARGEST_RECOMPUTED if branches else LARGEST_REPEATED)


cdef bint compute_select(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil:
    cdef Node select = at(em.arena, value)[0]
    cdef Node test = at(em.arena, select.condition)[0]
    cdef int index, carrier = select_type(em, select.dtype)
    cdef NodeId sources[4]
    cdef Operand source
    cdef Step step
    if is_uniform(em, nest, select.condition):
        compute_either(em, nest, &select, into)
        return True
    if tests_wide_position(em, nest, select.condition):
        emit_scalar(em, nest, value, into, b"the condition depends on the position in the row")
        return True
    if repeats_too_much(em, nest, &select, &test):
        emit_scalar(em, nest, value, into, TOO_INTRICATE)
        return True
    if not is_comparison(test.op) or dtype_of(em.arena, test.left) != carrier:
        return False
    cdef NodeId slope = leaky_slope(em, &select, &test)
    if slope:
        apply(em, nest, Fn.VLRELU, into, test.left, 0, slope)
        return True
    start_step(&step, Fn.VSEL, &nest.shape, into)
    if test.op == Op.NE:  # the instruction's `ne` gives 0 for NaN
        test.op, select.then, select.otherwise = Op.EQ, select.otherwise, select.then
    step.compare, step.operands[0].dtype = compare_instruction(test.op), carrier
    if not supports(em.machine, step.compare, carrier):
        return False
    sources[0], sources[1], sources[2], sources[3] = select.then, select.otherwise, test.left, test.right
    for index in range(4):
        source = fetch(em, nest, sources[index], into)
        source.dtype = carrier
        add_operand(&step, &source)
    emit_select(em, &step, test.right if op_of(em.arena, test.right) == Op.FLOAT else 0)
    return True


cdef bint compute_directly(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil:
    cdef Node node = at(em.arena, value)[0]
    if node.dtype == DType.BOOL:
        return False
    if node.op == Op.CAST:
        return compute_cast(em, nest, value, into)
    if node.op == Op.SELECT:
        return compute_select(em, nest, value, into)
    if node.op == Op.CALL and has_trait(node.mode, Trait.SHIFTS):
        return compute_shift(em, nest, &node, into)
    if node.op == Op.CALL:
        return compute_call(em, nest, &node, into)
    return compute_binary(em, nest, &node, into)


cdef void compute_by_scalars(Emitter* em, Nest* nest, NodeId value, Operand* into, const char* why) noexcept nogil:
    """Operands in GM that the kernel writes come by one transfer each, rather than one for each element."""
    cdef Nest staged
    cdef Operand* source
    cdef Operand copy
    cdef int index
    if not at(em.arena, value).uses & USES_GM_LOAD or has_choice(em, value) or points(em, &nest.shape) < 2:
        emit_scalar(em, nest, value, into, why)
        return
    staged.shape = nest.shape
    copy_leaves(&staged, nest, 0)
    for index in range(1, operand_count(nest)):
        source = &staged.operands[index]
        if source.buffer and scope_of(em, source) == Scope.GM and is_written(em, source.buffer):
            if equals(source.stride[0], 1) and mentions(em.arena, value, nest.leaves[index]):
                copy = scratch(em, &nest.shape, source.dtype, NULL)
                copy_in(em, &nest.shape, &copy, source)
                source[0] = copy
    emit_scalar(em, &staged, value, into, why)


cdef void compute_rewritten(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil:
    cdef NodeId rewritten = rewrite(em, value)
    if not rewritten:
        compute_by_scalars(em, nest, value, into, b"the target has no vector instruction for this operation and type")
    elif at(em.arena, value).depth > DEEPEST_REWRITTEN:
        emit_scalar(em, nest, value, into, TOO_INTRICATE)
    else:
        compute(em, nest, rewritten, into)


cdef void compute_operation(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil:
    cdef size_t known = nest.temporaries.size()
    cdef Tally usual
    cdef Condition safe = may_compute_eagerly(em, nest, value)
    if begin_if(em, safe) and not compute_directly(em, nest, value, into):
        compute_rewritten(em, nest, value, into)
    if begin_else(em):
        usual = em.tally
        nest.temporaries.resize(known)
        emit_scalar(em, nest, value, into, b"the condition may guard a division, a shift or a load out of bounds")
        if safe != NEVER:  # sides are nearly always in bounds, so this arm must not count against vectors
            em.tally.cycles, em.tally.scalar_loops, em.tally.report = usual.cycles, usual.scalar_loops, usual.report
    end(em)


cdef bint compute_gather(Emitter* em, Nest* nest, Node load, Operand* into) noexcept nogil:
    """A load at any index, from UB or from a GM buffer that is small enough to be brought there whole."""
    cdef Operand table
    memset(&table, 0, sizeof(Operand))
    table.buffer, table.dtype, table.stride[0] = load.buffer, into.dtype, fixed(1)
    if not word_type(em, Fn.VGATHER, into.dtype) or byte_width(load.dtype) != byte_width(into.dtype):
        return False
    if (nest.has_positions and not nest.positions_fit) or scope_of(em, &table) not in (Scope.UB, Scope.GM):
        return False
    cdef Shape whole = run_of(element_count(em, at(em.arena, load.buffer).shape))
    cdef Operand staged = into[0], in_gm = table
    if scope_of(em, &table) == Scope.GM:
        if (
            upper_bound(em, whole.extent[0]) * byte_width(into.dtype) > scratch_budget(em)
            or is_written(em, load.buffer)
        ):
            return False
        if lower_bound(em, whole.extent[0]) < 1:
            return False
        in_gm.dtype = load.dtype
        table = scratch(em, &whole, load.dtype, NULL)
        copy_in(em, &whole, &table, &in_gm)
    cdef NodeId in_bytes = with_constant(em, Op.MUL, as_index(em.arena, load.index), byte_width(into.dtype))
    cdef Operand offsets = fetch_in_full(em, nest, in_bytes)
    if table.buffer == into.buffer or not is_aligned(em, &nest.shape, into):
        staged = scratch(em, &nest.shape, into.dtype, NULL)
    gather_at(em, &nest.shape, &staged, &table, &offsets)
    if staged.buffer != into.buffer:
        move(em, &nest.shape, into, &staged)
    return True


cdef void compute(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil:
    """Write the value into a UB operand that runs along the row."""
    cdef Operand* leaf = leaf_of(em, nest, value)
    cdef int64_t passing = em.tally.passing_scratch
    cdef Operand source
    if leaf and is_identical(em, &nest.shape, leaf, into):
        return
    if is_scalar(em, nest, value):
        spread(em, nest, &nest.shape, value, into)
    elif is_row_value(em, nest, value):
        source = fetch(em, nest, value, into)
        source.dtype = into.dtype
        move(em, &nest.shape, into, &source)
    elif leaf and leaf.buffer:
        source = leaf[0]
        if source.buffer == into.buffer and not is_aligned(em, &nest.shape, into):
            source = fetch(em, nest, value, into)
        source.dtype = into.dtype
        copy_in(em, &nest.shape, into, &source)
    elif leaf and nest.positions_fit:
        source = fetch(em, nest, value, into)
        move(em, &nest.shape, into, &source)
    elif leaf:
        emit_scalar(em, nest, value, into, b"arithmetic on a loop variable may pass 32 bits")
    elif op_of(em.arena, value) == Op.LOAD:
        if not compute_gather(em, nest, at(em.arena, value)[0], into):
            emit_scalar(em, nest, value, into, b"an index is not affine, and the target cannot gather from there")
    else:
        compute_operation(em, nest, value, into)
    em.tally.passing_scratch = passing
