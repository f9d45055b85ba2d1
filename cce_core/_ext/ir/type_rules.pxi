# The type rules of each kind of node, over nodes whose form is right.

cdef const char* WRONG_ARITY[4]
WRONG_ARITY[:] = [b"", b"it takes one argument", b"it takes two arguments", b"it takes three arguments"]


cdef const char* type_fault(Arena* arena, NodeId node) noexcept nogil:
    """Each returns the cause of a fault, or NULL."""
    cdef const char* cause = operand_fault(arena, node)
    cdef int op = op_of(arena, node)
    if not cause:
        cause = sum_fault(op, dtype_of(arena, node))
    if cause:
        return cause
    if is_statement(op):
        return statement_fault(arena, at(arena, node))
    if op <= Op.BUFFER:
        return leaf_fault(arena, node)
    if op in (Op.CALL, Op.PRIMITIVE, Op.INTRINSIC):
        return call_fault(arena, at(arena, node))
    if op in (Op.LOAD, Op.LOAD_ND, Op.POINTER, Op.TENSOR, Op.BUFFER_RANGE):
        return access_fault(arena, at(arena, node))
    return operator_fault(arena, at(arena, node))


cdef inline const char* result_fault(Node* node, int dtype, int lanes) noexcept nogil:
    if node.dtype != dtype or node.lanes != lanes:
        return b"its type does not follow from its operands"
    return NULL


cdef inline bint alike(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    return dtype_of(arena, a) == dtype_of(arena, b) and at(arena, a).lanes == at(arena, b).lanes


cdef const char* leaf_fault(Arena* arena, NodeId leaf) noexcept nogil:
    cdef Node* node = at(arena, leaf)
    if node.op == Op.STRING or node.op == Op.LIST:
        return NULL
    if node.op == Op.WORD:
        return result_fault(node, DType.HANDLE, 1)
    if not is_number_type(node.dtype) or (node.lanes != 1 and node.op != Op.VAR):
        return b"its type must be a type of number"
    if node.op == Op.INT and node.dtype != DType.UINT64:
        if is_float(node.dtype):
            return b"its type must be an integer or bool"
        if not lowest_integer(node.dtype) <= int_value(arena, leaf) <= highest_integer(node.dtype):
            return b"the value does not fit the type"
    if node.op == Op.FLOAT:
        if not is_float(node.dtype):
            return b"its type must be a float"
        if round_literal(node.dtype, float_value(arena, leaf)) != float_value(arena, leaf):
            return unless(isnan(float_value(arena, leaf)), b"the value does not fit the type")
    return NULL


cdef const char* cast_fault(Node* node, Node* operand) noexcept nogil:
    if not is_number_type(node.dtype):
        return b"its type must be a type of number"
    if is_float(operand.dtype) and node.mode != Rounding.PLAIN:
        if is_float(node.dtype) and node.mode != Rounding.NEAREST and node.mode != Rounding.TO_ODD:
            return b"a cast to a float rounds to nearest or to odd"
        if node.dtype == DType.BOOL or (is_integer(node.dtype) and node.mode == Rounding.TO_ODD):
            return b"this rounding does not apply to this type"
    return result_fault(node, node.dtype, operand.lanes)


cdef const char* operator_fault(Arena* arena, Node* node) noexcept nogil:
    cdef Node* first = at(arena, node.a)
    cdef int index
    if is_binary(node.op) or node.op == Op.FRAC or node.op == Op.RAMP:
        if not alike(arena, node.a, node.b):
            return b"its operands must have one type: cast or broadcast one of them"
    if node.op == Op.CAST:
        return cast_fault(node, first)
    if node.op == Op.SELECT:
        if not alike(arena, node.then, node.otherwise) or first.lanes not in (1, at(arena, node.then).lanes):
            return b"its two values must have one type, and the condition their lanes or none"
        first = at(arena, node.then)
    elif node.op == Op.SUM or node.op == Op.PRODUCT:
        if not count_of(arena, node.arguments):
            return b"it needs at least one operand"
        for index in range(count_of(arena, node.arguments)):
            if not alike(arena, item(arena, node.arguments, 0), item(arena, node.arguments, index)):
                return b"its operands must have one type: cast or broadcast one of them"
        first = at(arena, item(arena, node.arguments, 0))
    elif node.op == Op.RAMP or node.op == Op.BROADCAST:
        if node.lanes < 2 or (node.op == Op.RAMP and node.dtype == DType.BOOL):
            return b"a vector has at least two lanes, and a ramp is not bool"
        return result_fault(node, first.dtype, node.lanes)
    elif node.op == Op.REDUCE:
        if first.dtype != dtype_of(arena, node.term):
            return b"its initial value and its body must have one type"
        if (node.mode >= ReduceKind.ALL) != (first.dtype == DType.BOOL):
            return b"all and any take conditions, and the other reductions take numbers"
    elif node.op == Op.AXIS:
        return counter_fault(arena, node.variable)
    elif node.op == Op.NEG and first.dtype == DType.BOOL:
        return b"a condition is negated with Not"
    return result_fault(node, DType.BOOL if is_comparison(node.op) else first.dtype, first.lanes)


cdef const char* counter_fault(Arena* arena, NodeId variable) noexcept nogil:
    if dtype_of(arena, variable) != DType.INT32 or at(arena, variable).lanes != 1:
        return b"its variable must be int32"
    return NULL


cdef const char* indices_fault(Arena* arena, NodeId source, NodeId indices) noexcept nogil:
    cdef int index, lanes = most_lanes(arena, indices)
    if count_of(arena, indices) != count_of(arena, at(arena, source).shape):
        return b"it needs one index for each dimension"
    for index in range(count_of(arena, indices)):
        if at(arena, item(arena, indices, index)).lanes not in (1, lanes):
            return b"its vector indices must have the same lanes"
    return NULL


cdef const char* access_fault(Arena* arena, Node* node) noexcept nogil:
    cdef const char* cause = NULL
    cdef int lanes = 1
    if node.op == Op.POINTER:
        return result_fault(node, node.dtype if is_number_type(node.dtype) else -1, 1)
    if node.op == Op.LOAD:
        lanes = at(arena, node.index).lanes
    elif node.op == Op.LOAD_ND:
        cause, lanes = indices_fault(arena, node.buffer, node.index), most_lanes(arena, node.index)
    elif count_of(arena, node.b) != count_of(arena, node.c):
        return b"it needs one stride or extent for each dimension"
    elif node.op == Op.BUFFER_RANGE:
        cause = indices_fault(arena, node.buffer, node.starts)
    return cause if cause else result_fault(node, dtype_of(arena, node.buffer), lanes)


cdef const char* signature_fault(Arena* arena, int fn, int dtype, NodeId arguments) noexcept nogil:
    """Checks a known function that stands for a value. The operands of instructions are the simulator's to check."""
    cdef int index, count = count_of(arena, arguments), arity = row_of(fn).arity
    cdef NodeId other, first = item(arena, arguments, 0) if count else 0
    cdef int operand = dtype_of(arena, first)
    cdef bint is_shift = has_trait(fn, Trait.SHIFTS)
    if fn == Fn.IS_CUBE_CORE:
        return unless(count == 0 and dtype == DType.BOOL, b"it takes no arguments, and gives a bool")
    if fn == Fn.UNKNOWN or not arity or (is_instruction(fn) and is_pointer(arena, first)):
        return NULL
    if count != arity and not (fn == Fn.VAXPY and count == 2):
        return WRONG_ARITY[arity]
    if fn == Fn.ADDRESS_VALUE:
        return unless(is_pointer(arena, first), b"it takes a pointer")
    if fn == Fn.TVM_CCE_STRING_PRINT:
        return unless(op_of(arena, first) == Op.STRING, b"it takes a string")
    for index in range(count):
        other = item(arena, arguments, index)
        if not is_number(arena, other):
            return b"it takes numbers"
        if is_shift and not is_integer(dtype_of(arena, other)):
            return b"it takes integers"
        if not is_shift and dtype_of(arena, other) != operand and not (is_instruction(fn) and is_literal(arena, other)):
            return b"its arguments must have one type"
    if has_trait(fn, Trait.FLOATS_ONLY) and not is_float(operand):
        return b"it takes floats"
    if has_trait(fn, Trait.INTEGERS_ONLY) and is_float(operand):
        return b"it takes integers"
    if dtype != operand and fn != Fn.REG and not (is_instruction(fn) and is_number_type(dtype)):
        return b"its result has the type of its first argument"
    return NULL


cdef inline bint is_pointer(Arena* arena, NodeId node) noexcept nogil:
    if op_of(arena, node) == Op.INTRINSIC:
        return at(arena, node).mode <= IntrinsicKind.CONST_DATA_HANDLE
    return op_of(arena, node) == Op.POINTER


cdef const char* lanes_fault(Arena* arena, Node* node, NodeId arguments) noexcept nogil:
    cdef int index
    for index in range(count_of(arena, arguments)):
        if at(arena, item(arena, arguments, index)).lanes not in (1, node.lanes):
            return b"its vector arguments must have its lanes"
    return NULL


cdef const char* intrinsic_fault(Arena* arena, Node* node) noexcept nogil:
    cdef NodeId operand = (
        item(arena, node.arguments, 0) if count_of(arena, node.arguments) == 1 and not node.callee else 0
    )
    if node.mode == IntrinsicKind.BUILTIN:
        if not node.callee:
            return b"a builtin needs a name"
        return signature_fault(
            arena, find_fn(text_of(arena, node.callee), count_of(arena, node.callee)), node.dtype, node.arguments
        )
    if node.mode == IntrinsicKind.POD_VALUE:
        if not (is_number(arena, operand) or op_of(arena, operand) == Op.BUFFER) or not is_number_type(node.dtype):
            return b"it takes one scalar or buffer, and gives a number"
        return result_fault(node, node.dtype, 1)
    return unless(op_of(arena, operand) == Op.BUFFER and node.dtype == DType.HANDLE, b"it takes a buffer")


cdef const char* primitive_fault(Arena* arena, Node* node) noexcept nogil:
    cdef int group, index, count = 0, op = operator_named(text_of(arena, node.name))
    cdef int fn = find_fn(text_of(arena, node.name), count_of(arena, node.name))
    cdef NodeId operand, arguments = 0
    for group in range(count_of(arena, node.groups)):
        arguments = item(arena, node.groups, group)
        count += count_of(arena, arguments)
        if lanes_fault(arena, node, arguments):
            return lanes_fault(arena, node, arguments)
        if op:
            for index in range(count_of(arena, arguments)):
                operand = item(arena, arguments, index)
                if not is_number(arena, operand) or dtype_of(arena, operand) != node.dtype:
                    return b"its operands must be numbers of its type"
    if op:
        return sum_fault(op, node.dtype) if count else <const char*>b"it needs at least one operand"
    if fn != Fn.UNKNOWN and count != count_of(arena, arguments):
        return b"a known function takes one group of arguments"
    return signature_fault(arena, fn, node.dtype, arguments)


cdef const char* call_fault(Arena* arena, Node* node) noexcept nogil:
    cdef const char* cause = NULL
    cdef NodeId target, written = item(arena, node.effects, 0) if node.op == Op.CALL and node.effects else 0
    cdef int index
    if node.op == Op.PRIMITIVE:
        return primitive_fault(arena, node)
    cause = lanes_fault(arena, node, node.arguments)
    if cause:
        return cause
    if node.op == Op.INTRINSIC:
        return intrinsic_fault(arena, node)
    if not count_of(arena, written):
        return signature_fault(arena, node.mode, node.dtype, node.arguments)
    if node.mode != Fn.UNKNOWN and not is_instruction(node.mode):
        return b"this function writes to no argument"
    for index in range(count_of(arena, written)):
        target = item(arena, written, index)
        if op_of(arena, target) != Op.BUFFER and not is_pointer(arena, target):
            return b"a written argument is a buffer or a pointer"
    return NULL


cdef const char* store_fault(Arena* arena, Node* node) noexcept nogil:
    cdef int lanes = at(arena, node.index).lanes if node.op == Op.STORE else most_lanes(arena, node.index)
    if not is_storable(dtype_of(arena, node.value), dtype_of(arena, node.buffer)):
        return b"the value must have the buffer's type: cast it"
    if at(arena, node.value).lanes != lanes:
        return b"the value and the index must have the same lanes"
    return indices_fault(arena, node.buffer, node.index) if node.op == Op.STORE_ND else NULL


cdef const char* signature_of_kernel_fault(Arena* arena, Node* node) noexcept nogil:
    cdef int index
    for index in range(count_of(arena, node.buffers)):
        if at(arena, item(arena, node.buffers, index)).mode != Scope.GM:
            return b"its arguments must be in GM"
    return unless(most_lanes(arena, node.parameters) == 1, b"its parameters must be scalars")


cdef const char* statement_fault(Arena* arena, Node* node) noexcept nogil:
    cdef int index
    if node.op == Op.STORE or node.op == Op.STORE_ND:
        return store_fault(arena, node)
    if node.op == Op.POLY_FOR:
        if (
            op_of(arena, item(arena, node.stepping, 1)) != Op.INT
            or int_value(arena, item(arena, node.stepping, 1)) == 0
        ):
            return b"its step must be a constant other than 0"
    if node.op in (Op.FOR, Op.POLY_FOR, Op.CORES):
        return counter_fault(arena, node.variable)
    if node.op == Op.KERNEL:
        return signature_of_kernel_fault(arena, node)
    if node.op == Op.LET and not alike(arena, node.variable, node.definition):
        return b"the variable and its value must have one type"
    if node.op == Op.EVALUATE and at(arena, node.expression).lanes != 1:
        return b"a vector cannot stand as a statement"
    if node.op == Op.REALIZE and count_of(arena, node.points) != count_of(arena, at(arena, node.block).block_axes):
        return b"it needs one value for each axis of its block"
    if node.op == Op.MODULE:
        for index in range(count_of(arena, node.block)):
            if op_of(arena, item(arena, node.block, index)) not in (Op.ALLOCATE, Op.KERNEL, Op.MODULE):
                return b"it holds only allocations, functions and modules"
    return NULL
