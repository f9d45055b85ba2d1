# Expands the calls that only nests use into plain arithmetic, and refuses what the target cannot compute.

cdef enum:
    MAX_EXPRESSION_NODES = 20000
    MAX_EXPANDED_NODES = 1000000  # a function repeats its argument, so functions of functions multiply


cdef inline bint needs_expanding(Emitter* em, NodeId value) noexcept nogil:
    """Whether an index, a bound or a condition may hold a call, or read where an extreme was found."""
    return at(em.arena, value).uses & (USES_CALL | (USES_LOAD if em.has_positions else 0)) != 0


cdef inline int stored_as(int dtype) noexcept nogil:
    return DType.INT8 if dtype == DType.BOOL else dtype


cdef inline int vector_only(int fn) noexcept nogil:
    """The instruction for a function that scalar code lacks; otherwise Fn.UNKNOWN."""
    if fn == Fn.EXP:
        return Fn.VEXP
    if fn == Fn.LOG:
        return Fn.VLN
    if fn == Fn.SQRT:
        return Fn.VSQRT
    if fn == Fn.RSQRT:
        return Fn.VRSQRT
    return Fn.VREC if fn == Fn.REC else Fn.UNKNOWN


cdef inline bint keeps_truth(int fn) noexcept nogil:
    """Whether the function gives 0 or 1 for operands that are."""
    return fn in (Fn.BITWISE_AND, Fn.BITWISE_OR, Fn.BITWISE_XOR, Fn.VECTOR_DUP, Fn.VMULS, Fn.FABS, Fn.RELU)


cdef NodeId spelt_out(Emitter* em, Node* call, NodeId* x) noexcept nogil:
    cdef int fn = call.mode
    if is_instruction(fn):
        return as_arithmetic(em.arena, fn, x)
    if fn == Fn.RELU:
        return at_least_zero(em.arena, x[0])
    return make_call(em.arena, Fn.BITWISE_NOT if fn == Fn.NOT else fn, call.dtype, call.call_kind, x, row_of(fn).arity)


cdef NodeId refined(Emitter* em, int fn, NodeId x) noexcept nogil:
    """The 8-bit estimate of a float32, corrected by a series in its error. The clamps keep 0 and infinity right."""
    cdef NodeId estimate = bitwise(em, fn, x, 0), y = clamped(em, estimate), series
    cdef NodeId product = make_binary(em.arena, Op.MUL, clamped(em, x), y)
    cdef bint root = fn == Fn.RSQRT
    product = make_binary(em.arena, Op.MUL, product, y) if root else product
    cdef NodeId error = multiply_add(em.arena, product, number(em, DType.FLOAT32, -1), number(em, DType.FLOAT32, 1))
    series = number(em, DType.FLOAT32, 0.3125 if root else 1)
    series = multiply_add(em.arena, error, series, number(em, DType.FLOAT32, 0.375 if root else 1))
    series = multiply_add(em.arena, error, series, number(em, DType.FLOAT32, 0.5 if root else 1))
    return multiply_add(em.arena, y, make_binary(em.arena, Op.MUL, error, series), estimate)


cdef inline NodeId clamped(Emitter* em, NodeId x) noexcept nogil:
    x = make_binary(em.arena, Op.MIN, x, number(em, DType.FLOAT32, FLT_MAX))
    return make_binary(em.arena, Op.MAX, x, number(em, DType.FLOAT32, -FLT_MAX))


cdef NodeId reciprocal(Emitter* em, int fn, NodeId x) except -1 nogil:
    """`rec` or `rsqrt` within 2 ulp. Their own instructions give only 8 bits."""
    cdef int dtype = dtype_of(em.arena, x)
    if supports(em.machine, Fn.VDIV, dtype) and (fn == Fn.REC or supports(em.machine, Fn.VSQRT, dtype)):
        x = bitwise(em, Fn.SQRT, x, 0) if fn == Fn.RSQRT else x
        return make_binary(em.arena, Op.DIV, number(em, dtype, 1), x)
    if not supports(em.machine, vector_only(fn), DType.FLOAT32):
        lack(em, fn_name(fn), dtype)
    return converted(em, dtype, refined(em, fn, converted(em, DType.FLOAT32, x)))


cdef bint rounds_by_casts(Emitter* em, int fn, NodeId x) noexcept nogil:
    """Whether it is floor or its kin, on data that casts can round with vectors."""
    if is_instruction(fn) or not at(em.arena, x).uses & USES_LOAD:
        return False
    return row_of(fn).rounding != Rounding.PLAIN and casts_to_int32(em, row_of(fn).rounding)


cdef NodeId call_on_expanded(Emitter* em, Node* call, NodeId* x) except -1 nogil:
    """The value of a call in the type of its operands, which are `x`."""
    cdef int index, fn = call.mode, dtype = call.dtype
    if has_trait(fn, Trait.INTEGERS_ONLY) and is_float(dtype):
        lack(em, fn_name(fn), dtype)
    if dtype == DType.BFLOAT16 and is_instruction(fn):
        return fused_through_float32(em, fn, x)
    if has_trait(fn, Trait.SEARCHES):  # it only compares, and must stay the whole value of its store
        return spelt_out(em, call, x)
    cdef bint is_expanded = has_trait(fn, Trait.EXPANDED), rounds = rounds_by_casts(em, fn, x[0])
    if dtype == DType.BFLOAT16 or (dtype == DType.FLOAT16 and (is_expanded or rounds)):
        for index in range(row_of(fn).arity):
            x[index] = as_float32(em, x[index])
        call.dtype = DType.FLOAT32
        return converted(em, dtype, call_on_expanded(em, call, x))
    if is_expanded:
        return expanded_function(em, fn, x)
    if rounds:
        return whole_number(em, row_of(fn).rounding, x[0])
    if (fn == Fn.REC or fn == Fn.RSQRT) and fn != em.estimate and is_float(dtype):
        return reciprocal(em, fn, x[0])
    if vector_only(fn) and not supports(em.machine, vector_only(fn), dtype):
        lack(em, fn_name(fn), dtype)
    if dtype == DType.BOOL and not keeps_truth(fn):
        lack(em, fn_name(fn), dtype)
    return spelt_out(em, call, x)


cdef int check_size(Emitter* em, NodeId result) except -1 nogil:
    if tree_size(em.arena, result) > MAX_EXPANDED_NODES:
        refuse(em.context, em.statement, b"functions nest too deeply here: store the inner one first", b"", b"")
    return 0


cdef NodeId expand_call(Emitter* em, Node* call) except -1 nogil:
    cdef NodeId x[3]
    cdef int index, fn = call.mode, count = count_of(em.arena, call.arguments)
    if fn == Fn.UNKNOWN:
        refuse_unknown(em, call.callee)
    if not computes_value(fn) or count != row_of(fn).arity or not is_number_type(call.dtype):
        refuse(em.context, em.statement, b"'{}' has no value with these arguments", fn_name(fn), b"")
    for index in range(count):
        x[index] = item(em.arena, call.arguments, index)
    # An instruction works in the type of its operands, and only its result takes the type that the call states.
    cdef int stated = call.dtype
    if is_instruction(fn) and op_of(em.arena, x[0]) > Op.FLOAT and dtype_of(em.arena, x[0]) != DType.BOOL:
        call.dtype = dtype_of(em.arena, x[0])
    for index in range(row_of(fn).arity):
        x[index] = converted(em, call.dtype, expand(em, x[index]))
    cdef NodeId result = call_on_expanded(em, call, x)
    check_size(em, result)
    return result if stated == dtype_of(em.arena, result) else through_float32(em, converted(em, stated, result))


cdef int refuse_unknown(Emitter* em, NodeId name) except -1 nogil:
    cdef const char* cause = b"the operation '{}' is not built in: pass an emitter for it to lower()"
    return refuse(em.context, em.statement, cause, text_of(em.arena, name), b"")


cdef bint is_rounding_call(Emitter* em, NodeId value) noexcept nogil:
    """Whether it is floor or its kin, which a cast to an integer can do itself."""
    cdef Node* node = at(em.arena, value)
    if (
        node.op != Op.CALL or is_instruction(node.mode)
        or row_of(node.mode).rounding in (Rounding.PLAIN, Rounding.TO_ODD)
    ):
        return False
    # The cast of a load may stand for the position of an extreme.
    cdef Node operand = at(em.arena, item(em.arena, node.arguments, 0))[0]
    return operand.op != Op.LOAD or not note(em, operand.buffer).positions


cdef NodeId other_operand(Emitter* em, NodeId value, int op, double constant) noexcept nogil:
    """x, if the value is `x op constant` in either order."""
    cdef Node* node = at(em.arena, value)
    if node.op != op:
        return 0
    if constant_or_nan(em, node.left) == constant:
        return node.right
    return node.left if constant_or_nan(em, node.right) == constant else 0


cdef NodeId raised_call(Emitter* em, NodeId value) noexcept nogil:
    """The call, if the value is 1 + tanh(x) or 1 + erf(x)."""
    cdef NodeId other = other_operand(em, value, Op.ADD, 1)
    cdef Node* call = at(em.arena, other)
    if call.op != Op.CALL or call.mode not in (Fn.TANH, Fn.ERF) or count_of(em.arena, call.arguments) != 1:
        return 0
    return other


cdef NodeId expand_raised(Emitter* em, NodeId value) except -1 nogil:
    """Such a sum, alone or times 0.5 and a factor in any order, as GELU has it. Absent for any other value."""
    cdef NodeId halved = other_operand(em, value, Op.MUL, 0.5), factor = real(em, 2), call = raised_call(em, value)
    cdef Node product = at(em.arena, halved or value)[0]
    cdef NodeId raised, other
    cdef int side
    for side in range(2 if product.op == Op.MUL else 0):
        raised, other = slots(&product)[side], slots(&product)[1 - side]
        if not halved and other_operand(em, raised, Op.MUL, 0.5):
            raised = other_operand(em, raised, Op.MUL, 0.5)
        elif not halved:
            other = other_operand(em, other, Op.MUL, 0.5)
        if other and raised_call(em, raised):
            call, factor = raised_call(em, raised), other
    if not call:
        return 0
    cdef int fn = at(em.arena, call).mode
    cdef NodeId x = converted(em, DType.FLOAT32, expand(em, item(em.arena, at(em.arena, call).arguments, 0)))
    value = times_raised(em, fn, expand(em, factor), x)
    check_size(em, value)
    return value


cdef inline NodeId expand(Emitter* em, NodeId value) except -1 nogil:
    cdef Node* node = at(em.arena, value)
    if node.op == Op.LOAD and node.dtype != DType.BFLOAT16 and tree_size(em.arena, value) <= MAX_EXPRESSION_NODES:
        if not needs_expanding(em, node.index):
            return value
    return expand_tree(em, value)


cdef NodeId expand_tree(Emitter* em, NodeId value) except -1 nogil:
    cdef Node node = at(em.arena, value)[0]
    cdef NodeId whole
    cdef int index
    if node.op != Op.LOAD and DType.FLOAT64 in (node.dtype, dtype_of(em.arena, node.a) if node.op > Op.BUFFER else 0):
        lack(em, b"arithmetic", DType.FLOAT64)
    if node.dtype == DType.BFLOAT16:
        require_bfloat16(em)
    if node.op == Op.POINTER or node.op == Op.BUFFER or node.op == Op.STRING or node.op == Op.WORD:
        refuse(em.context, em.statement, b"a pointer, buffer or string is used as a number", b"", b"")
    if tree_size(em.arena, value) > MAX_EXPRESSION_NODES:
        refuse(em.context, em.statement, b"this expression has over 20000 nodes: store parts of it first", b"", b"")
    if node.op <= Op.VAR or (node.op == Op.LOAD and not needs_expanding(em, node.index)):
        return value
    if node.op == Op.CALL and node.mode == Fn.IS_CUBE_CORE:
        return value
    if node.op == Op.CALL:
        return expand_call(em, &node)
    if node.uses & USES_CALL and node.dtype == DType.FLOAT32 and supports(em.machine, Fn.VDIV, DType.FLOAT32):
        whole = expand_raised(em, value) if node.op == Op.ADD or node.op == Op.MUL else 0
        if whole:
            return whole
    if node.op == Op.CAST and is_integer(node.dtype) and op_of(em.arena, node.operand) == Op.LOAD:
        if note(em, at(em.arena, node.operand).buffer).positions:
            node = at(em.arena, node.operand)[0]
            node.index = expand(em, node.index)
            return converted(
                em, dtype_of(em.arena, value), make_load(em.arena, note(em, node.buffer).positions, node.index)
            )
    if node.op == Op.CAST and is_integer(node.dtype) and is_rounding_call(em, node.operand):
        node = at(em.arena, node.operand)[0]
        value = make_cast(
            em.arena, dtype_of(em.arena, value), row_of(node.mode).rounding, item(em.arena, node.arguments, 0)
        )
        return expand(em, value)
    for index in range(node.op == Op.LOAD, child_slots(node.op)):
        if slots(&node)[index]:
            slots(&node)[index] = expand(em, slots(&node)[index])
    return through_float32(em, with_slots(em.arena, value, node.a, node.b, node.c, node.d))


cdef NodeId without_flag_casts(Emitter* em, NodeId value) noexcept nogil:
    """Casts between bool and int8 change nothing of a byte that holds 0 or 1."""
    cdef NodeId flag = value
    while op_of(em.arena, flag) == Op.CAST and stored_as(dtype_of(em.arena, flag)) == DType.INT8:
        flag = at(em.arena, flag).operand
    if flag == value or op_of(em.arena, flag) != Op.LOAD or stored_as(dtype_of(em.arena, flag)) != DType.INT8:
        return value
    return flag if is_zero_or_one(em, flag) else value


cdef NodeId with_destination_spelt(Arena* arena, Node store) noexcept nogil:
    """The value, with the operand that vaxpy(a, b) leaves unsaid."""
    if not reads_destination(arena, store.value):
        return store.value
    cdef Node call = at(arena, store.value)[0]
    cdef NodeId[3] operands = [item(arena, call.arguments, 0), 0, item(arena, call.arguments, 1)]
    operands[1] = make_load(arena, store.buffer, store.index)
    return make_call(arena, Fn.VAXPY, call.dtype, call.call_kind, operands, 3)


cdef NodeId expand_store(Emitter* em, NodeId store) except -1 nogil:
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId index = expand(em, node.index) if needs_expanding(em, node.index) else node.index
    cdef NodeId value = expand(em, with_destination_spelt(em.arena, node))
    cdef int dtype = dtype_of(em.arena, node.buffer)
    if dtype != dtype_of(em.arena, value) and DType.FLOAT64 in (dtype, dtype_of(em.arena, value)):
        lack(em, b"arithmetic", DType.FLOAT64)
    if stored_as(dtype) == DType.INT8:
        value = without_flag_casts(em, value)
    cdef int given = dtype_of(em.arena, value)
    # A store keeps the bits of its value, which scalar code can do for bytes but not between float16 and uint16.
    if given != dtype and byte_width(dtype) == 2:
        refuse(em.context, em.statement, b"the value does not have the buffer's type: cast it", b"", b"")
    if given != dtype and (op_of(em.arena, value) != Op.LOAD or stored_as(given) != stored_as(dtype)):
        value = converted(em, stored_as(dtype), value)
    return with_slots(em.arena, store, node.buffer, index, value, 0)


cdef inline bint needs_vector_unit(Emitter* em, NodeId value) noexcept nogil:
    return at(em.arena, value).uses & USES_CALL != 0 and calls_vector_unit(em, value)


cdef bint calls_vector_unit(Emitter* em, NodeId value) noexcept nogil:
    cdef Node* node = at(em.arena, value)
    cdef int index
    if node.op == Op.CALL and vector_only(node.mode):
        return True
    for index in range(child_count(em.arena, value)):
        if needs_vector_unit(em, child(em.arena, value, index)):
            return True
    return False
