# Selects over whole repeats on the 910B: one comparison writes a bit for every lane, and one vsel reads them all.

cdef enum:
    MOST_COMPARED = 252  # repeats whose bits end on a block


cdef int packed_compare(int fn, bint with_scalar) noexcept nogil:
    if fn == Fn.VCMP_LT:
        return Fn.VCMPVS_LT if with_scalar else Fn.VCMPV_LT
    if fn == Fn.VCMP_LE:
        return Fn.VCMPVS_LE if with_scalar else Fn.VCMPV_LE
    if fn == Fn.VCMP_GT:
        return Fn.VCMPVS_GT if with_scalar else Fn.VCMPV_GT
    if fn == Fn.VCMP_GE:
        return Fn.VCMPVS_GE if with_scalar else Fn.VCMPV_GE
    return Fn.VCMPVS_EQ if with_scalar else Fn.VCMPV_EQ


cdef int add_strides(Emitter* em, NodeId* arguments, Operand* sources, int source_count) noexcept nogil:
    """The stride fields of a dense destination and one or two sources. Returns their number."""
    cdef int index, count = 1 + source_count
    cdef bint walks
    for index in range(count):
        walks = index == 0 or not sources[index - 1].splat
        arguments[index] = node_of(em, fixed(walks))
        arguments[count + index] = node_of(em, fixed(walks * REPEAT_BLOCKS))
    return 2 * count


cdef inline NodeId run_pointer(Emitter* em, Step* step, int index) noexcept nogil:
    cdef Operand* operand = &step.operands[index]
    cdef Size reach = fixed(per_block(operand.dtype)) if operand.splat else step.shape.extent[0]
    return pointer(em, operand, reach, Access.READ if index else Access.WRITE)


cdef void load_compare_mask(Emitter* em, Operand* block) noexcept nogil:
    cdef NodeId source = pointer(em, block, fixed(per_block(block.dtype)), Access.READ)
    put_call(em, Fn.SET_CMPMASK, &source, 1, em.machine.prices.setting)


cdef void point_compare_mask(Emitter* em, NodeId bits) noexcept nogil:
    cdef NodeId holder = allocate(em, b"address_local_REG_", DType.UINT64, Scope.REG, fixed(1))
    put_address(em, holder, 0, bits)
    cdef Operand block = splat_of(em, make_load(em.arena, holder, node_of(em, fixed(0))), DType.UINT32)
    load_compare_mask(em, &block)


cdef void select_repeats(Emitter* em, Step* step, Size repeats, NodeId threshold) noexcept nogil:
    cdef Shape shape = run_of(quotient(em, step.shape.extent[0], 8))
    cdef Operand bits = scratch(em, &shape, DType.UINT8, NULL)
    cdef NodeId read = pointer(em, &bits, shape.extent[0], Access.READ)
    cdef NodeId arguments[12]
    cdef int fn = packed_compare(step.compare, threshold != 0), mode = 1 if step.operands[2].splat else 2
    arguments[0], arguments[1] = pointer(em, &bits, shape.extent[0], Access.WRITE), run_pointer(em, step, 3)
    arguments[2], arguments[3] = threshold or run_pointer(em, step, 4), node_of(em, repeats)
    cdef int count = 4 + add_strides(em, arguments + 4, &step.operands[3], 1 if threshold else 2)
    put_call(em, fn, arguments, count, vector_cycles(em.machine, fn, guess(em, repeats)))
    if mode == 1:
        load_compare_mask(em, &step.operands[2])
    else:
        point_compare_mask(em, read)
    set_mask(em, run_mask(em, fixed(0), fixed(lanes_per_repeat(step))))
    arguments[0], arguments[1] = run_pointer(em, step, 0), run_pointer(em, step, 1)
    arguments[2] = read if mode == 1 else run_pointer(em, step, 2)
    add_strides(em, arguments + 4, &step.operands[1], 2)
    arguments[10], arguments[11] = node_of(em, fixed(mode)), read
    put_call(em, Fn.VSEL, arguments, 10 + mode, vector_cycles(em.machine, Fn.VSEL, guess(em, repeats)))


cdef void emit_select(Emitter* em, Step* step, NodeId threshold) noexcept nogil:
    """`threshold` is the last operand as a scalar, if it is a constant. What fills no repeat goes one at a time."""
    cdef int64_t lanes = lanes_per_repeat(step)
    cdef size_t depth = em.frames.size()
    cdef Step part
    cdef int axis
    if em.machine.has_modes:
        merge_axes(em, &step.shape, step.operands, step.count)
    if not em.machine.has_modes or not is_aligned(em, &step.shape, step.operands):
        emit_vector(em, step)
        return
    cdef Size repeats = quotient(em, step.shape.extent[0], lanes), rest = remainder(em, step.shape.extent[0], lanes)
    if upper_bound(em, repeats) < 3:
        emit_vector(em, step)
        return
    for axis in range(step.shape.rank - 1, 0, -1):
        pin(em, &step.shape, step.operands, step.count, axis)
    cdef Parts parts = split(repeats, MOST_COMPARED)
    if when(em, at_least(em, repeats, 1)):
        while next_part(em, &parts):
            take_slice(em, &part, step, 0, scaled(em, parts.start, lanes), scaled(em, parts.length, lanes))
            select_repeats(em, &part, parts.length, threshold)
        end(em)
    if when(em, at_least(em, rest, 1)):
        take_slice(em, &part, step, 0, scaled(em, repeats, lanes), rest)
        emit_vector(em, &part)
    end_to(em, depth)
    describe(em, b"1d", Fn.VSEL)


cdef NodeId leaky_slope(Emitter* em, Node* select, Node* test) noexcept nogil:
    """s, if this is `x > 0 ? x : x*s` in any spelling. At 0 both arms agree, since s is finite and positive."""
    cdef bint rises = test.op == Op.GT or test.op == Op.GE
    cdef Node scaled_arm = at(em.arena, select.otherwise if rises else select.then)[0]
    cdef NodeId slope = scaled_arm.right if scaled_arm.left == test.left else scaled_arm.left
    if test.op < Op.LT or scaled_arm.op != Op.MUL or not supports(em.machine, Fn.VLRELU, select.dtype):
        return 0
    if (
        test.left != (select.then if rises else select.otherwise)
        or test.left not in (scaled_arm.left, scaled_arm.right)
    ):
        return 0
    if op_of(em.arena, test.right) != Op.FLOAT or op_of(em.arena, slope) != Op.FLOAT:
        return 0
    return slope if float_value(em.arena, test.right) == 0 and 0 < float_value(em.arena, slope) < INFINITY else 0
