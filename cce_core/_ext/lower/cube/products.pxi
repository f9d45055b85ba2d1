# mad: finds which axes of a sum of products lie as the instruction wants them, and loops over the others.
#
# With K0 elements in a block, A is [M1][K1][16][K0], B is [K1][N1][16][K0] and C is [N1][M1][16][16].

cdef enum:
    MAX_MAD_SIZE = 4095
    NO_ROLE = -1

# Operands, in the instruction's order.
cdef enum:
    C
    A
    B
    BIAS

# Sizes, in the instruction's order.
cdef enum:
    M
    K
    N

# For each size, the axis that runs within a fractal and the one that runs across fractals.
cdef struct Roles:
    int within[3]
    int across[3]


cdef Operand* factor_of(Emitter* em, Nest* nest, NodeId value, int result) noexcept nogil:
    if op_of(em.arena, value) == Op.CAST and dtype_of(em.arena, value) == result:
        value = at(em.arena, value).operand
    return leaf_of(em, nest, value) if op_of(em.arena, value) == Op.LOAD else NULL


cdef bint read_product(Emitter* em, Nest* nest, Step* step) noexcept nogil:
    """Fill `step` if the nest is C = C + A*B."""
    cdef Node node = at(em.arena, nest.value)[0]
    cdef Operand* result = &nest.operands[0]
    if node.op != Op.ADD:
        return False
    if not leaf_of(em, nest, node.left):
        node.a, node.b = node.b, node.a
    if not leaf_of(em, nest, node.left) or not is_identical(em, &nest.shape, result, leaf_of(em, nest, node.left)):
        return False
    node = at(em.arena, at(em.arena, node.right).operand if op_of(em.arena, node.right) == Op.CAST else node.right)[0]
    if node.op != Op.MUL:
        return False
    cdef Operand* a = factor_of(em, nest, node.left, result.dtype)
    cdef Operand* b = factor_of(em, nest, node.right, result.dtype)
    if not a or not b:
        return False
    if scope_of(em, a) == Scope.L0B:
        a, b = b, a
    start_step(step, Fn.MAD, &nest.shape, result)
    add_operand(step, a)
    add_operand(step, b)
    return scope_of(em, result) == Scope.L0C and scope_of(em, a) == Scope.L0A and scope_of(em, b) == Scope.L0B


cdef bint has_types(Emitter* em, int result, int a, int b) noexcept nogil:
    if not supports(em.machine, Fn.MAD, a):
        return False
    if is_float(a):
        return a == b and (result == DType.FLOAT32 or (result == a and not em.machine.cubes))
    return (b == DType.INT8 and result == DType.INT32) or (a == b == DType.UINT8 and result == DType.UINT32)


cdef inline int64_t fractal_of(Step* step, int side) noexcept nogil:
    return RESULT_FRACTAL if side == C else per_fractal(step.operands[side].dtype)


cdef inline int64_t edge_of(Step* step, int size) noexcept nogil:
    return per_block(step.operands[A].dtype) if size == K else FRACTAL_ROWS


cdef inline Size extent_of(Step* step, int axis) noexcept nogil:
    return fixed(1) if axis == NO_ROLE else step.shape.extent[axis]


cdef int find_axis(Step* step, int64_t c, int64_t a, int64_t b) noexcept nogil:
    """The innermost axis with these strides, where -1 stands for any."""
    cdef int axis
    for axis in range(step.shape.rank):
        if (
            not equals(step.shape.extent[axis], 1)
            and (c < 0 or equals(step.operands[C].stride[axis], c))
            and (a < 0 or equals(step.operands[A].stride[axis], a))
            and (b < 0 or equals(step.operands[B].stride[axis], b))
        ):
            return axis
    return NO_ROLE


cdef Size size_in(Emitter* em, Step* step, Roles* roles, int size) noexcept nogil:
    return times(em, extent_of(step, roles.across[size]), extent_of(step, roles.within[size]))


cdef Size fractals_in(Emitter* em, Step* step, Roles* roles, int size) noexcept nogil:
    if roles.across[size] != NO_ROLE:
        return step.shape.extent[roles.across[size]]
    if at_most(em, extent_of(step, roles.within[size]), edge_of(step, size)) == ALWAYS:
        return fixed(1)
    return units(em, extent_of(step, roles.within[size]), edge_of(step, size))


cdef bint fits_field(Emitter* em, Step* step, Size value, int size) noexcept nogil:
    """A symbolic size fits if no operand that the chip can hold is as large."""
    cdef int side = B if size == N else A
    cdef int64_t room = em.machine.capacity[scope_of(em, &step.operands[side])]
    cdef int64_t most = room // byte_width(step.operands[side].dtype) // fractal_of(step, side) * edge_of(step, size)
    return (value.expr and most <= MAX_MAD_SIZE) or at_most(em, value, MAX_MAD_SIZE) == ALWAYS


cdef bint is_layout(Emitter* em, Step* step, Roles* roles) noexcept nogil:
    """Whether one instruction covers the axes in `roles`."""
    cdef int size, axis, side
    cdef Size pitch
    for size in range(3):
        axis = roles.across[size]
        if not fits_field(em, step, size_in(em, step, roles, size), size):
            return False
        if axis != NO_ROLE:
            # The fractals of one size are as far apart as the next size is long, in the operand that has both.
            side = (size + 1) % 3
            pitch = scaled(em, fractals_in(em, step, roles, side), fractal_of(step, side))
            if not same(em, step.operands[side].stride[axis], pitch):
                return False
            if not equals(extent_of(step, roles.within[size]), edge_of(step, size)):
                return False
        elif at_most(em, extent_of(step, roles.within[size]), edge_of(step, size)) != ALWAYS:
            # Rows run on from one fractal to the next, in both A and C, only if k stays within a fractal.
            if size != M or roles.across[K] != NO_ROLE:
                return False
    # With m = 1 some chips read A as a plain vector, which is the same only within one fractal.
    return roles.across[K] == NO_ROLE or at_least(em, size_in(em, step, roles, M), 2) == ALWAYS


cdef inline bint has_role(Roles* roles, int axis) noexcept nogil:
    cdef int size
    for size in range(3):
        if roles.within[size] == axis or roles.across[size] == axis:
            return True
    return False


cdef bint choose_roles(Emitter* em, Step* step, Roles* best) noexcept nogil:
    """Take the legal choice of axes that leaves the fewest instructions."""
    cdef int64_t block = per_block(step.operands[A].dtype), fractal = fractal_of(step, A)
    cdef double covered, most = 0
    cdef Roles found, roles
    cdef int choice, size
    found.within[M], found.across[M] = find_axis(step, FRACTAL_ROWS, block, 0), find_axis(step, RESULT_FRACTAL, -1, 0)
    found.within[K], found.across[K] = find_axis(step, 0, 1, 1), find_axis(step, 0, fractal, -1)
    found.within[N], found.across[N] = find_axis(step, 1, 0, block), find_axis(step, -1, 0, fractal)
    for choice in range(8):
        roles, covered = found, 1
        for size in range(3):
            if choice >> size & 1:
                roles.across[size] = NO_ROLE
            covered *= max(guess(em, extent_of(step, roles.across[size])), 1)
        if covered > most and is_layout(em, step, &roles):
            best[0], most = roles, covered
    return most > 0


cdef bint starts_on_fractals(Emitter* em, Step* step, Roles* roles) noexcept nogil:
    cdef int side, axis
    for side in range(3):
        if residue(em, step.operands[side].base, fractal_of(step, side)):
            return False
        for axis in range(step.shape.rank):
            if not has_role(roles, axis) and not equals(step.shape.extent[axis], 1):
                if residue(em, step.operands[side].stride[axis], fractal_of(step, side)):
                    return False
    return True


cdef bint loops_may_move(Emitter* em, Step* step, Roles* roles) noexcept nogil:
    """Whether the axes left as loops may go outside the others, even though elements are cleared on the way."""
    cdef int axis
    cdef Step kept = step[0]
    cdef bint moves = False
    for axis in range(step.shape.rank):
        if equals(step.operands[C].stride[axis], 0):
            kept.shape.extent[axis] = fixed(1)
        elif not has_role(roles, axis) and not equals(step.shape.extent[axis], 1):
            moves = True
    return not moves or is_injective(em, &kept.shape, kept.operands) == ALWAYS


cdef Size count_terms(Emitter* em, Step* step, Roles* roles, Summed* summed) noexcept nogil:
    """k. In a filter's gradient it stops at the image's last window: the nest goes on, over data that is not set."""
    cdef Size terms = size_in(em, step, roles, K)
    if summed.buffer != step.operands[B].buffer or not summed.is_gradient or summed.loop != innermost_loop(em):
        return terms
    if not same(em, terms, summed.loaded) or not_above(em, terms, offset(summed.existing, FRACTAL_ROWS - 1)) != ALWAYS:
        return terms
    return least(em, terms, summed.existing)


cdef bint lies_as_bias(Emitter* em, Step* step, Roles* roles) noexcept nogil:
    """Whether the bias has one element for each column, side by side."""
    cdef Operand* bias = &step.operands[BIAS]
    cdef int axis
    for axis in range(step.shape.rank):
        if equals(step.shape.extent[axis], 1):
            continue
        if has_role(roles, axis) or equals(step.operands[C].stride[axis], 0):
            if not equals(bias.stride[axis], 1 if axis == roles.within[N] else SIDE * (axis == roles.across[N])):
                return False
        elif residue(em, bias.stride[axis], SIDE):
            return False
    return bias.dtype == step.operands[C].dtype and residue(em, bias.base, SIDE) == 0


cdef bint is_one_matrix(Emitter* em, NodeId result) noexcept nogil:
    """Whether all stores to the buffer have one index, so that what one leaves out of a fractal, all do."""
    cdef int site = note(em, result).site
    cdef NodeId index = at(em.arena, em.sites[site].statement).index
    while site and at(em.arena, em.sites[site].statement).index == index:
        site = em.sites[site].previous
    return not site and not note(em, result).opaque


cdef bint suits_separate_cube(Emitter* em, Cube* cube, Step* step, Roles* roles, Size* sizes) noexcept nogil:
    """The 910B's mad spoils the rest of a result's fractals, and sums the rest of a block of K."""
    cdef int axis
    if residue(em, sizes[M], SIDE) or residue(em, sizes[N], SIDE):
        if not is_one_matrix(em, step.operands[C].buffer):
            return False
    if residue(em, sizes[K], edge_of(step, K)) == 0:
        return True
    for axis in range(step.shape.rank):
        if not has_role(roles, axis) and not equals(step.shape.extent[axis], 1):
            return False
    if not pad_with_zeros(em, cube, step.operands[A].buffer, sizes[K], sizes[M]):
        return False
    return pad_with_zeros(em, cube, step.operands[B].buffer, sizes[K], sizes[N])


cdef void put_mad(Emitter* em, Step* step, Roles* roles, Size* sizes, Condition clears) noexcept nogil:
    cdef NodeId arguments[7]
    cdef Size fractals[3]
    cdef Size reach
    cdef int64_t steps = 1
    cdef int size, side
    for size in range(3):
        fractals[size] = fractals_in(em, step, roles, size)
        arguments[3 + size] = node_of(em, sizes[size])
        steps *= max(guess(em, fractals[size]), 1)
    for side in range(3):
        reach = scaled(em, times(em, fractals[side], fractals[(side + 2) % 3]), fractal_of(step, side))
        arguments[side] = pointer(em, &step.operands[side], reach, Access.READ if side else Access.READ_WRITE)
    cdef int64_t cycles = em.machine.prices.mad_issue + steps * em.machine.prices.mad_step
    if begin_if(em, clears):
        arguments[6] = node_of(em, fixed(1))
        if step.count > BIAS:
            arguments[6] = pointer(em, &step.operands[BIAS], sizes[N], Access.READ)
        put_call(em, Fn.MAD_BIAS if step.count > BIAS else Fn.MAD, arguments, 7, cycles)
    if begin_else(em):
        arguments[6] = node_of(em, fixed(0))
        put_call(em, Fn.MAD, arguments, 7, cycles if clears == NEVER else 0)  # only one arm runs


cdef int emit_product(Emitter* em, Cube* cube, Nest* nest, Condition clears) noexcept nogil:
    """Returns an Outcome. If `clears` holds, the sums start from 0 or from the bias."""
    cdef size_t depth = em.frames.size()
    cdef Step step
    cdef Roles roles
    cdef Size trip
    cdef Size sizes[3]
    cdef int axis, size
    if not read_product(em, nest, &step):
        return EVICT
    if not has_types(em, step.operands[C].dtype, step.operands[A].dtype, step.operands[B].dtype):
        return EVICT
    if cube.clearing.store and cube.clearing.bias:
        add_operand(&step, leaf_of(em, nest, cube.clearing.bias))
    merge_axes(em, &step.shape, step.operands, step.count)
    if not choose_roles(em, &step, &roles) or not starts_on_fractals(em, &step, &roles):
        return EVICT
    if clears != NEVER and not loops_may_move(em, &step, &roles):
        return PEEL
    for size in range(3):
        sizes[size] = count_terms(em, &step, &roles, &cube.summed) if size == K else size_in(em, &step, &roles, size)
        if not equals(cube.exact[size], 0):
            if not same(em, sizes[size], padded(em, cube.exact[size], edge_of(&step, size))):
                return EVICT
            sizes[size] = cube.exact[size]
    if step.count > BIAS and not lies_as_bias(em, &step, &roles):
        return EVICT
    if em.machine.cubes and not suits_separate_cube(em, cube, &step, &roles, sizes):
        return EVICT
    for axis in range(step.shape.rank - 1, -1, -1):
        if not has_role(&roles, axis):
            trip = begin_loop(em, step.shape.extent[axis])
            advance(em, step.operands, step.count, axis, trip)
            if equals(step.operands[C].stride[axis], 0):
                clears = both(em, clears, at_most(em, trip, 0))
    cdef bint exact = em.tally.report.exact
    put_mad(em, &step, &roles, sizes, clears)
    end_to(em, depth)
    em.tally.report.exact = exact
    describe(em, b"mad", Fn.MAD)
    return DONE
