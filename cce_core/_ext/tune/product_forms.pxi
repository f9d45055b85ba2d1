# Decides how a product meets GM: whether the cube can store its result and load its factors as they lie.

cdef enum:
    FRACTAL_EDGE = 16
    LONGEST_EDGE = 256


cdef NodeId written_in_full(Dataflow* flow, NodeId formula, int product) noexcept nogil:
    """As a formula of the product and of plain loads from GM; 0 if it needs more, or is long."""
    cdef Arena* arena = flow.arena
    cdef vector[NodeId] children
    cdef int index = tensor_read_by(flow, formula)
    if index == product or is_leaf(arena, formula):
        return formula
    if index != NO_TENSOR:
        if defined_by(flow, formula) != formula:
            return written_in_full(flow, defined_by(flow, formula), product)
        return flow.tensors[index].formula if is_plain_load(&flow.tensors[index]) else 0
    for index in range(child_count(arena, formula)):
        children.push_back(written_in_full(flow, child(arena, formula, index), product))
        if child(arena, formula, index) and not children.back():
            return 0
    formula = copy_node(arena, arena, formula, children.data())
    return formula if tree_size(arena, formula) < MAX_CONDITION else 0


cdef inline bint is_plain_load(Tensor* tensor) noexcept nogil:
    if tensor.kind != FETCHED or tensor.lanes > 1 or tensor.source.domain:
        return False
    return tensor.operands.first == tensor.operands.end


cdef inline NodeId rectified(Arena* arena, NodeId value) noexcept nogil:
    """What the value is the positive part of; else 0."""
    cdef Node node = at(arena, value)[0]
    if node.op == Op.CALL and node.mode == Fn.RELU:
        return item(arena, node.arguments, 0)
    if node.op == Op.MAX and zero_of(arena, node.dtype) in (node.left, node.right):
        return node.left if node.right == zero_of(arena, node.dtype) else node.right
    return 0


cdef bint fits_fixpipe(Dataflow* flow, Product* product, NodeId value, int column) noexcept nogil:
    """A bias for each column, a relu and a cast, each of which may be left out. Sets `bias` and `finish`."""
    cdef Arena* arena = flow.arena
    cdef NodeId total = lane_of(arena, flow.tensors[product.tensor].symbol, 0), bias = 0
    cdef int dtype = dtype_of(arena, value)
    cdef bint has_relu = rectified(arena, value) != 0
    value = rectified(arena, value) or value
    if op_of(arena, value) == Op.CAST and dtype_of(arena, total) == DType.FLOAT32:
        if dtype not in (DType.FLOAT16, DType.BFLOAT16) or rounding_of(arena, value) != Rounding.NEAREST:
            return False
        value = at(arena, value).operand
    has_relu |= rectified(arena, value) != 0
    value = rectified(arena, value) or value
    cdef Node node = at(arena, value)[0]
    if node.op == Op.ADD and total in (node.left, node.right):
        value, bias = total, node.right if node.left == total else node.left
        if op_of(arena, bias) != Op.LOAD or bias == total or axes_in(flow, bias) != only(column):
            return False
        if (
            stride_along(flow, at(arena, bias).index, column) != 1
            or not rises_along(flow, at(arena, bias).index, column)
        ):
            return False
    if value != total:
        return False
    product.bias, product.finish = bias, as_type(arena, at_least_zero(arena, total) if has_relu else total, dtype)
    return True


cdef bint rises_along(Dataflow* flow, NodeId index, int axis) noexcept nogil:
    """For an index that is linear in the axis: whether its stride is not negative."""
    cdef Node node = at(flow.arena, index)[0]
    if not axes_in(flow, index) & only(axis) or node.op == Op.VAR:
        return True
    if node.op == Op.CAST or (node.op == Op.SUB and axes_in(flow, node.right) & only(axis)):
        return False
    if node.op == Op.MUL and op_of(flow.arena, node.right) == Op.INT and int_value(flow.arena, node.right) < 0:
        return False
    return rises_along(flow, node.left, axis) and rises_along(flow, node.right, axis)


cdef bint stores_itself(Dataflow* flow, Product* product, Output* output) noexcept nogil:
    """Where a core has both a cube and a vector unit, any element-wise finish will do."""
    cdef Arena* arena = flow.arena
    cdef int position, column = innermost(&output.nest)
    cdef NodeId value = written_in_full(flow, output.formula, product.tensor), index = output.target.index
    if not value or output.axes != flow.tensors[product.tensor].axes or output.reused or output.ordered.count:
        return False
    if output.target.domain or output.lanes > 1 or at(arena, index).uses & USES_LOAD:
        return False
    if not (product.factors[0].axes | product.factors[1].axes) & only(column) or stride_along(flow, index, column) != 1:
        return False
    for position in range(output.nest.count):
        if stride_along(flow, index, output.nest.items[position]) == INFINITY:
            return False
        if not rises_along(flow, index, output.nest.items[position]):
            return False
    if dtype_of(arena, value) != dtype_of(arena, output.target.buffer) or may_divide_by_zero(arena, value):
        return False
    if flow.context.machine.cubes:
        return fits_fixpipe(flow, product, value, column)
    product.finish = value
    return True


cdef int last_among(const Loops* order, AxisSet axes) noexcept nogil:
    cdef Loops kept = among(order, axes)
    return innermost(&kept)


cdef void assign_roles(Dataflow* flow, Product* product, const double* extents) noexcept nogil:
    """For a product that has its order. K is the reduced axis that is long, and dense in the factors."""
    cdef Tensor* tensor
    cdef Factor* factor
    cdef double score, best = 0
    cdef int axis, side
    if product.factors[0].axes & only(last_among(&product.order, product.factors[0].axes | product.factors[1].axes)):
        product.factors[0], product.factors[1] = product.factors[1], product.factors[0]
    for axis in range(<int>flow.axes.size()):
        score = min(extents[axis], <double>LONGEST_EDGE) if flow.tensors[product.tensor].reduced & only(axis) else 0
        for side in range(2):
            tensor = &flow.tensors[product.factors[side].tensor]
            score *= 3 if innermost(&tensor.layout) == axis else 1
        if score > best:
            product.k, best = axis, score
    for side in range(2):
        factor = &product.factors[side]
        factor.row = last_among(&product.order, factor.axes)
        factor.band = last_among(&product.order, factor.axes & ~only(factor.row))
        if not 0 < constant_extent(flow, factor.row) <= LONGEST_EDGE // 2 or not joins_rows(flow, product, side):
            factor.band = -1


cdef bint joins_rows(Dataflow* flow, Product* product, int side) noexcept nogil:
    """Whether the result has the rows of a band end to end."""
    cdef Factor* factor = &product.factors[side]
    if factor.band < 0 or product.output < 0:
        return factor.band >= 0
    if (side and product.bias) or at(flow.arena, product.finish).uses & USES_GM_LOAD:
        return False
    cdef NodeId index = flow.outputs[product.output].target.index
    cdef double stride = stride_along(flow, index, factor.row) * constant_extent(flow, factor.row)
    return stride < SYMBOLIC and stride == stride_along(flow, index, factor.band)


cdef NodeId excess(Arena* arena, NodeId test) noexcept nogil:
    """An expression that is not negative exactly where the comparison holds; 0 if it is no such comparison."""
    cdef Node node = at(arena, test)[0]
    if not Op.LT <= node.op <= Op.GE or dtype_of(arena, node.left) != DType.INT32 or may_fault(arena, test):
        return 0
    if node.op == Op.LT or node.op == Op.LE:
        node.left, node.right = node.right, node.left
    node.left = make_binary(arena, Op.SUB, node.left, node.right)
    return make_binary(arena, Op.SUB, node.left, number(arena, 1)) if node.op in (Op.LT, Op.GT) else node.left


cdef bint bounds_rows(Dataflow* flow, Factor* factor, NodeId domain, int k) except -1 nogil:
    """Whether each test of the domain bounds one axis along the tile's edge, or none in the tile."""
    cdef AxisSet tested, edge = only(factor.row) | (only(factor.band) if factor.band >= 0 else 0)
    cdef vector[NodeId] tests
    cdef NodeId terms[2]
    cdef size_t test
    list_conjuncts(flow.arena, domain, &tests)
    for test in range(tests.size()):
        tested = axes_in(flow, tests[test])
        if not excess(flow.arena, tests[test]) or tested & only(k) or (tested & edge) & ((tested & edge) - 1):
            return False
        if tested & edge:
            if not detect_linear(
                flow.context.facts, excess(
                    flow.arena, tests[test]
                ), &flow.axes[first_axis(tested & edge)].variable, 1, terms
            ):
                return False
            if op_of(flow.arena, terms[0]) != Op.INT or not int_value(flow.arena, terms[0]):
                return False
    return True


cdef bint can_load(Dataflow* flow, Factor* factor, Transfer source, int k) except -1 nogil:
    """If so, the factor gets that source."""
    cdef int axis
    for axis in range(<int>flow.axes.size()):
        if axis in (k, factor.row, factor.band):
            if not 1 <= stride_along(flow, source.index, axis) < INFINITY or not rises_along(flow, source.index, axis):
                return False
    cdef bint by_k = stride_along(flow, source.index, k) != 1
    if by_k and (stride_along(flow, source.index, factor.row) != 1 or source.domain):
        return False
    if by_k and not flow.context.machine.cubes and byte_width(dtype_of(flow.arena, source.buffer)) == 1:
        return False
    if not bounds_rows(flow, factor, source.domain, k):
        return False
    factor.source, factor.by_k, factor.band = source, by_k, -1 if by_k else factor.band
    return True


cdef bint is_in_an_argument(Dataflow* flow, Tensor* tensor) noexcept nogil:
    """With zeros for padding, if it has any, and in one that the kernel does not overwrite."""
    if tensor.kind != FETCHED or tensor.operands.first != tensor.operands.end or tensor.source.shares_place:
        return False
    return not tensor.source.domain or tensor.fill == zero_of(flow.arena, dtype_of(flow.arena, tensor.symbol))


cdef bint is_ragged(Dataflow* flow, Factor* factor, int k) noexcept nogil:
    """Whether its rows in GM start inside blocks, which slows every load of them."""
    cdef double pitch = stride_along(flow, factor.source.index, k if factor.by_k else factor.row)
    return pitch < SYMBOLIC and fmod(pitch * byte_width(dtype_of(flow.arena, factor.source.buffer)), BLOCK_BYTES) != 0


cdef bint turn_argument(Dataflow* flow, Factor* factor, int k, Dataflow* turning) except -1 nogil:
    """Plans a copy of an argument in which K is innermost, as from NCHW to NHWC, and lets the factor read that.

    Unlike a copy of the factor, it does not repeat the elements that windows share.
    """
    cdef Arena* arena = flow.arena
    cdef Facts* facts = flow.context.facts
    cdef Tensor* tensor = &flow.tensors[factor.tensor]
    cdef Transfer source = tensor.source
    cdef double stride, plane = stride_along(flow, source.index, k)
    cdef int64_t channels = constant_extent(flow, k)
    cdef NodeId inner = source.index, outer, size = elements_in(arena, at(arena, source.buffer).shape)
    cdef int axis
    cdef size_t known = mark(facts)
    if not channels or not 1 < plane < INT32_MAX // channels or at(arena, inner).uses & USES_LOAD:
        return False
    cdef NodeId volume = number(arena, <int64_t>plane * channels)
    for axis in range(<int>flow.axes.size()):
        stride = stride_along(flow, source.index, axis)
        learn_loop(facts, flow.axes[axis].variable, number(arena, 0), flow.axes[axis].extent)
        if axis == k or (0 < stride < SYMBOLIC and fmod(stride, plane * channels) == 0):
            inner = replaced(arena, inner, flow.axes[axis].variable, number(arena, 0))
    outer = replaced(arena, make_binary(arena, Op.SUB, source.index, inner), flow.axes[k].variable, number(arena, 0))
    outer = simplify_exactly(facts, outer)
    if source.domain:
        learn(facts, source.domain, True)
    cdef bint stays = proves(facts, make_binary(arena, Op.GE, inner, number(arena, 0)))
    stays &= proves(facts, make_binary(arena, Op.LT, inner, number(arena, <int64_t>plane)))
    rewind(facts, known)
    if (
        not stays or not rises_along(flow, source.index, k)
        or congruence_of(facts, size).modulus % int_value(arena, volume)
    ):
        return False
    if congruence_of(facts, size).remainder % int_value(arena, volume):
        return False
    source.index = plus(arena, plus(arena, outer, times(arena, inner, number(arena, channels))), flow.axes[k].variable)
    source.index = simplify_exactly(facts, source.index)
    source.buffer = fresh_buffer(
        arena, suffixed(
            arena, source.buffer, b"_turned"
        ), dtype_of(arena, source.buffer), Scope.GM, make_list(arena, &size, 1)
    )
    if not can_load(flow, factor, source, k):
        return False
    size = simplify_exactly(facts, make_binary(arena, Op.FLOORDIV, size, volume))
    plan_transposition(turning, flow.context, tensor, source.buffer, size, channels, <int64_t>plane)
    return True


cdef void plan_transposition(
    Dataflow* flow, Context* context, Tensor* tensor, NodeId target, NodeId count, int64_t rows, int64_t columns
) noexcept nogil:
    """Of `count` matrices."""
    cdef Arena* arena = context.arena
    cdef NodeId size, index, name = at(arena, tensor.symbol).name
    cdef Loops before, after
    cdef int axis, dtype = dtype_of(arena, target)
    cdef Output output
    begin_dataflow(flow, context)
    before.count = after.count = 3
    for axis in range(3):
        size = number(arena, rows if axis == 1 else columns) if axis else count
        add_axis(flow, fresh_var(arena, make_string(arena, <const char*>b"ncs" + axis, 1), DType.INT32), size)
        before.items[axis], after.items[axis] = axis, (3 - axis) % 3
    index = workspace_index(flow, &before, &size)
    cdef Tensor loaded = new_tensor(
        flow, FETCHED, tensor.statement, name, dtype, make_load(arena, tensor.source.buffer, index), before
    )
    loaded.source = Transfer(tensor.source.buffer, index, 0, False)
    cdef Tensor turned = new_tensor(flow, COMPUTED, tensor.statement, name, dtype, add_tensor(flow, loaded), after)
    turned.layout, turned.keeps_layout = after, True
    memset(&output, 0, sizeof(Output))
    output.statement, output.formula, output.nest, output.lanes = tensor.statement, add_tensor(flow, turned), after, 1
    output.target = Transfer(target, workspace_index(flow, &after, &size), 0, False)
    add_output(flow, output)
    flow.workspaces.push_back(target)
