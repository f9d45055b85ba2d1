# Finds the reductions that are matrix products, and rewrites each as a sum from zero of two factors of one type.

cdef enum:
    SHORTEST_SUM = 8  # terms; the vector unit does fewer

cdef struct Factor:
    int tensor
    AxisSet axes  # those that the other factor lacks
    Transfer source  # where the cube reads it
    int row  # the axis that runs along its tile's edge
    int band  # or, with several short rows to an edge, the axis that counts them; else -1
    int64_t size  # of a tile along the band, or else the row
    int64_t edge
    bint by_k  # its rows in GM run along the edge

cdef struct Product:
    int tensor
    Factor factors[2]  # the second has the result's innermost axis
    Loops order  # of the result's axes
    int k  # the reduced axis that runs within a tile
    int64_t depth  # along it, in L1 and in L0
    int64_t step
    int parts
    int output  # the one that the cube stores itself, or -1
    Transfer result
    bint fills_slot  # it stores whole rows of its tile, so that a load may run over their ends
    NodeId finish  # what is stored, as a formula of the sum
    NodeId bias  # a load from GM to start from; absent for zero


cdef NodeId defined_by(Dataflow* flow, NodeId formula) noexcept nogil:
    """The formula of the computed tensor that this is an element of; else itself."""
    cdef int which = tensor_read_by(flow, formula)
    if which == NO_TENSOR or flow.tensors[which].kind != COMPUTED or flow.tensors[which].lanes > 1:
        return formula
    if flow.tensors[which].fill:
        return formula
    if flow.tensors[which].guard or dtype_of(flow.arena, flow.tensors[which].formula) != dtype_of(flow.arena, formula):
        return formula
    return defined_by(flow, flow.tensors[which].formula)


cdef NodeId narrowed(Dataflow* flow, NodeId factor) noexcept nogil:
    """Without a cast that only widens it to the type of the cube's sums."""
    cdef Node* node = at(flow.arena, defined_by(flow, factor))
    cdef int source = dtype_of(flow.arena, node.operand) if node.op == Op.CAST else DType.VOID
    if node.dtype == DType.FLOAT32 and source in (DType.FLOAT16, DType.BFLOAT16):
        return node.operand
    return node.operand if node.dtype == DType.INT32 and source == DType.INT8 else factor


cdef bint is_padded_by(Dataflow* flow, NodeId factor, NodeId condition) noexcept nogil:
    cdef int which = tensor_read_by(flow, factor)
    return which != NO_TENSOR and flow.tensors[which].source.domain == condition and not flow.tensors[which].fill


cdef NodeId term_of(Dataflow* flow, Tensor* tensor, NodeId* condition) noexcept nogil:
    """What a sum adds at each point where the condition holds; 0 if the tensor is no such sum."""
    cdef Arena* arena = flow.arena
    cdef NodeId own = lane_of(arena, tensor.symbol, 0)
    cdef Node node = at(arena, tensor.formula)[0]
    if tensor.kind != REDUCED or tensor.guard or node.op != Op.ADD or (node.left == own) == (node.right == own):
        return 0
    if node.dtype != dtype_of(arena, own) or dtype_of(arena, tensor.initial) != node.dtype:
        return 0
    cdef NodeId term = defined_by(flow, node.right if node.left == own else node.left)
    cdef int which = tensor_read_by(flow, term)
    if which != NO_TENSOR and flow.tensors[which].kind == COMPUTED and flow.tensors[which].fill:
        term = make_select(
            arena, flow.tensors[which].source.domain, flow.tensors[which].formula, flow.tensors[which].fill
        )
    node = at(arena, term)[0]
    if node.op == Op.SELECT and node.otherwise == neutral_term(arena, Op.ADD, node.dtype):
        condition[0], term = node.condition, defined_by(flow, node.then)
    return 0 if mentions(arena, term, tensor.symbol) else term


cdef bint mask_factors(Dataflow* flow, NodeId* factors, NodeId condition) noexcept nogil:
    """Skipped terms become zeros in each factor that has the condition's axes. Both floats must: 0*NaN is NaN."""
    cdef Arena* arena = flow.arena
    cdef AxisSet tested = axes_in(flow, condition)
    cdef int side, covering = 0
    cdef NodeId zero = zero_of(arena, dtype_of(arena, factors[0]))
    for side in range(2):
        covering += not tested & ~axes_in(flow, factors[side])
    if covering < (2 if is_float(dtype_of(arena, zero)) else 1):
        return False
    for side in range(2):
        if is_padded_by(flow, factors[side], condition):
            flow.tensors[tensor_read_by(flow, factors[side])].fill = zero
        elif not tested & ~axes_in(flow, factors[side]):
            factors[side] = make_select(arena, condition, factors[side], zero)
    return True


cdef bint find_factors(Dataflow* flow, Tensor* tensor, NodeId* factors, NodeId* wanted) noexcept nogil:
    """`wanted` gets the condition under which the result is, if the sum is skipped as a whole."""
    cdef Arena* arena = flow.arena
    cdef NodeId condition = 0
    cdef Node node = at(arena, term_of(flow, tensor, &condition))[0]
    cdef int side
    if node.op == Op.CAST and node.dtype == DType.FLOAT32 and byte_width(dtype_of(arena, node.operand)) == 2:
        node = at(arena, defined_by(flow, node.operand))[0]
    if node.op != Op.MUL or may_divide_by_zero(arena, condition):
        return False
    factors[0], factors[1] = narrowed(flow, node.left), narrowed(flow, node.right)
    if dtype_of(arena, factors[0]) != dtype_of(arena, factors[1]):
        factors[0], factors[1] = node.left, node.right
    for side in range(2):
        if may_divide_by_zero(arena, factors[side]) or tensor.reduced & ~axes_in(flow, factors[side]):
            return False
        if not axes_in(flow, factors[side]) & ~axes_in(flow, factors[1 - side]):
            return False
    side = dtype_of(arena, factors[0])
    if side == DType.UINT8 or not supports(flow.context.machine, Fn.MAD, side):
        return False
    if byte_width(node.dtype) < 4:  # each term or each step is rounded, which the cube would not do
        flow.declined = tensor.statement
        flow.why_declined = b"it rounds each step to 16 bits. Cast both factors to float32, and sum in float32"
        return False
    wanted[0] = 0 if axes_in(flow, condition) & tensor.reduced else condition
    if wanted[0] == condition or mask_factors(flow, factors, condition):
        return True
    flow.declined = tensor.statement
    flow.why_declined = b"a condition skips some of its terms. Make one factor 0 there, as in select(c, x, 0f)*w"
    return False


cdef bint is_long_sum(Dataflow* flow, Tensor* tensor) noexcept nogil:
    cdef double terms = 1
    cdef int axis
    for axis in range(<int>flow.axes.size()):
        if tensor.reduced & only(axis):
            terms *= constant_extent(flow, axis) or SHORTEST_SUM
    return terms >= SHORTEST_SUM


cdef int tensor_holding(Dataflow* flow, NodeId formula, Tensor* owner) noexcept nogil:
    cdef int which = tensor_read_by(flow, formula)
    if which == NO_TENSOR or flow.tensors[which].lanes > 1:
        which = <int>flow.tensors.size()
        add_tensor(flow, new_tensor(
            flow, COMPUTED, owner.statement, name_within(flow, formula, at(flow.arena, owner.symbol).name),
            dtype_of(flow.arena, formula), formula, owner.nest,
        ))
    return which


cdef NodeId as_type(Arena* arena, NodeId value, int dtype) noexcept nogil:
    return value if dtype_of(arena, value) == dtype else make_cast(arena, dtype, Rounding.PLAIN, value)


cdef void add_product(
    Dataflow* flow, Tensor original, const NodeId* factors, NodeId wanted, vector[Product]* products
) noexcept nogil:
    """The original becomes its initial value plus the product."""
    cdef Arena* arena = flow.arena
    cdef int side, dtype = DType.FLOAT32 if is_float(dtype_of(arena, factors[0])) else DType.INT32
    cdef Tensor total = new_tensor(
        flow, REDUCED, original.statement, at(arena, original.symbol).name, dtype, 0, original.nest
    )
    cdef NodeId terms[2]
    cdef Product product
    memset(&product, 0, sizeof(Product))
    for side in range(2):
        product.factors[side].tensor = tensor_holding(flow, factors[side], &original)
        product.factors[side].axes = axes_in(flow, factors[side]) & ~axes_in(flow, factors[1 - side])
        terms[side] = as_type(arena, lane_of(arena, flow.tensors[product.factors[side].tensor].symbol, 0), dtype)
    total.formula = make_binary(arena, Op.MUL, terms[0], terms[1])
    total.formula = make_binary(arena, Op.ADD, lane_of(arena, total.symbol, 0), total.formula)
    total.initial, total.reduced = zero_of(arena, dtype), original.reduced
    product.tensor, product.parts, product.output = <int>flow.tensors.size(), 1, -1
    products.push_back(product)
    original.formula = add_tensor(flow, total)
    if original.initial != zero_of(arena, dtype_of(arena, original.initial)):
        original.formula = make_binary(arena, Op.ADD, original.formula, original.initial)
    if wanted:
        original.formula = make_select(arena, wanted, original.formula, original.initial)
    original.kind, original.initial, original.reduced = COMPUTED, 0, 0
    add_tensor(flow, original)


cdef void find_products(Dataflow* flow, Dataflow* source, vector[Product]* products) noexcept nogil:
    cdef NodeId factors[2]
    cdef NodeId wanted = 0
    cdef Tensor tensor
    cdef size_t index
    begin_rewrite(flow, source)
    for index in range(source.tensors.size()):
        tensor = source.tensors[index]
        if is_long_sum(flow, &tensor) and find_factors(flow, &tensor, factors, &wanted):
            add_product(flow, tensor, factors, wanted, products)
        else:
            add_tensor(flow, tensor)
    for index in range(source.outputs.size()):
        add_output(flow, source.outputs[index])
