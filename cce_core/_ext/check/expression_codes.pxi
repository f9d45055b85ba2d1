# Translates expressions to codes. What makes no sense becomes an INVALID code, a fault only if it is reached.

cdef enum:
    LARGEST_TREE = 1 << 22


cdef int32_t translate_integer(Program* program, NodeId expression) noexcept nogil:
    cdef int32_t code = translate_value(program, expression, 0)
    return add_invalid(program, b"expected an integer") if is_float(program.codes[code].dtype) else code


cdef int32_t translate_index(Program* program, NodeId expression) noexcept nogil:
    return exactly(program, translate_integer(program, expression))


cdef int32_t translate_element(Program* program, int kind, NodeId buffer, NodeId index) noexcept nogil:
    """A LOAD or POINTER in elements of the buffer's type."""
    cdef Node* node = at(program.arena, buffer)
    if node.op != Op.BUFFER or not program.known[buffer] or not is_number_type(node.dtype):
        return add_invalid(program, b"a buffer is used that is neither an argument nor allocated")
    if program.lowered and kind == Kind.LOAD and feeds_cube(node.mode):
        return add_invalid(program, b"scalar code reaches only UB, REG and GM")
    cdef int32_t position = translate_index(program, index) if index else add_constant(program, DType.INT32, integer(0))
    cdef int32_t code = add_code(program, kind, node.dtype, program.known[buffer] - 1, position, 0)
    depend(program, code, position)
    program.codes[code].loads |= kind != Kind.POINTER
    return code


cdef int32_t translate_operand(Program* program, NodeId expression, bint wants_place) noexcept nogil:
    cdef Arena* arena = program.arena
    cdef Node* node = at(arena, expression)
    cdef int32_t code
    if node.op == Op.CALL and (node.mode == Fn.REG or node.mode == Fn.TVM_CCE_STRING_PRINT):
        if count_of(arena, node.arguments) == 1:
            return translate_operand(program, item(arena, node.arguments, 0), wants_place)
    if node.op == Op.STRING or node.op == Op.WORD:
        code = add_code(program, Kind.WORD, DType.HANDLE, 0, 0, 0)
        program.codes[code].text = text_of(arena, node.name if node.op == Op.WORD else expression)
        return code
    if node.op == Op.BUFFER:
        return translate_element(program, Kind.POINTER, expression, 0)
    if node.op == Op.POINTER or (node.op == Op.LOAD and wants_place):
        code = translate_element(program, Kind.POINTER, node.buffer, node.index)
        if not is_number_type(node.dtype):
            return add_invalid(program, b"a pointer needs an element type")
        if program.codes[code].kind == Kind.POINTER:
            program.codes[code].dtype = node.dtype
        return code
    return translate_value(program, expression, 0)


cdef inline bint is_linear(Arena* arena, Node* node) noexcept nogil:
    if not is_integer(node.dtype) or not Op.ADD <= node.op <= Op.MUL:
        return False
    if dtype_of(arena, node.left) != node.dtype or dtype_of(arena, node.right) != node.dtype:
        return False
    return node.op != Op.MUL or op_of(arena, node.left) == Op.INT or op_of(arena, node.right) == Op.INT


cdef uint64_t collect_terms(Program* program, NodeId expression, uint64_t factor, vector[Term]* terms) noexcept nogil:
    """Add the terms of `factor * expression`, each with the number of its code, and return the constant part."""
    cdef Arena* arena = program.arena
    cdef Node* node = at(arena, expression)
    cdef int32_t code
    if node.op == Op.INT:
        return factor * <uint64_t>int_value(arena, expression)
    if not is_linear(arena, node):
        code = translate_integer(program, expression)
        terms.push_back(Term(<int64_t>factor, code))
        return 0
    if node.op != Op.MUL:
        return collect_terms(program, node.left, factor, terms) + collect_terms(
            program, node.right, factor if node.op == Op.ADD else 0 - factor, terms
        )
    if op_of(arena, node.right) == Op.INT:
        return collect_terms(program, node.left, factor * <uint64_t>int_value(arena, node.right), terms)
    return collect_terms(program, node.right, factor * <uint64_t>int_value(arena, node.left), terms)


cdef int32_t translate_linear(Program* program, NodeId expression) noexcept nogil:
    cdef vector[Term] terms
    cdef uint64_t constant = collect_terms(program, expression, 1, &terms)
    cdef int32_t term, code = add_code(
        program, Kind.LINEAR, dtype_of(program.arena, expression), <int32_t>program.terms.size(),
        <int32_t>terms.size(), 0,
    )
    cdef size_t index
    program.codes[code].constant.i = <int64_t>constant
    program.codes[code].source = program.codes[code].dtype
    for index in range(terms.size()):
        term = terms[index].slot
        depend(program, code, term)
        terms[index].slot = program.codes[term].a if program.codes[term].kind == Kind.VARIABLE else -term
        program.terms.push_back(terms[index])
    program.may_overflow |= program.codes[code].loads
    return code


cdef int32_t add_unary(Program* program, int operation, int32_t a) noexcept nogil:
    cdef int dtype = program.codes[a].dtype
    if operation != Operation.ABSOLUTE and is_float(dtype) == (operation == Operation.BIT_NOT):
        return add_invalid(program, b"this function does not take this type")
    if program.lowered and has_no_scalar_form(operation):
        return add_invalid(program, b"exp, log and their kin have no scalar form")
    cdef int32_t code = add_code(program, Kind.UNARY, dtype, a, 0, 0)
    program.codes[code].mode = operation
    program.codes[code].decides = operation == Operation.ABSOLUTE and program.codes[a].loads and not is_unsigned(dtype)
    depend(program, code, a)
    return code


cdef inline int32_t add_relu(Program* program, int32_t a) noexcept nogil:
    return add_binary(program, Op.MAX, a, add_constant(program, program.codes[a].dtype, integer(0)))


cdef int32_t translate_call_of_one(Program* program, int fn, int32_t a) noexcept nogil:
    if fn == Fn.REG or fn == Fn.VECTOR_DUP:
        return a
    elif fn == Fn.RELU:
        return add_relu(program, a)
    elif fn == Fn.EXP:
        return add_unary(program, Operation.EXPONENTIAL, a)
    elif fn == Fn.TANH or fn == Fn.ERF:
        return add_unary(program, Operation.HYPERBOLIC_TANGENT if fn == Fn.TANH else Operation.ERROR_FUNCTION, a)
    elif fn == Fn.SIN or fn == Fn.COS:
        return add_unary(program, Operation.SINE if fn == Fn.SIN else Operation.COSINE, a)
    elif fn == Fn.SIGMOID:
        return add_unary(program, Operation.SIGMOID, a)
    elif fn == Fn.LOG:
        return add_unary(program, Operation.LOGARITHM, a)
    elif fn == Fn.SQRT:
        return add_unary(program, Operation.SQUARE_ROOT, a)
    elif fn == program.estimated != 0:
        return add_unary(program, Operation.RECIPROCAL_ESTIMATE if fn == Fn.REC else Operation.ROOT_ESTIMATE, a)
    elif fn == Fn.RSQRT:
        return add_unary(program, Operation.RECIPROCAL_ROOT, a)
    elif fn == Fn.REC:
        return add_unary(program, Operation.RECIPROCAL, a)
    elif fn == Fn.FABS:
        return add_unary(program, Operation.ABSOLUTE, a)
    elif fn == Fn.BITWISE_NOT or fn == Fn.NOT:
        return add_unary(program, Operation.BIT_NOT, a)
    if is_instruction(fn) or not row_of(fn).rounding:
        return 0
    if not is_float(program.codes[a].dtype):
        return a
    cdef int dtype = program.codes[a].dtype
    if dtype == DType.FLOAT16:  # vectors round by casts, whose result is a true float16 even in an unrounded run
        a = add_cast(program, DType.FLOAT32, 0, a)
    return add_cast(program, dtype, 0, add_unary(program, <int>Operation.ROUND + row_of(fn).rounding, a))


cdef int32_t translate_call_of_two(Program* program, int fn, int32_t a, int32_t b) noexcept nogil:
    if fn == Fn.VADDS or fn == Fn.MAD:
        return add_binary(program, Op.ADD, a, b)
    if fn == Fn.VMULS:
        return add_binary(program, Op.MUL, a, b)
    if is_float(program.codes[a].dtype):
        return add_binary(program, Operation.POWER, a, b) if fn == Fn.POW and not program.lowered else 0
    if fn == Fn.BITWISE_AND or fn == Fn.BITWISE_OR:
        return add_binary(program, Operation.BIT_AND if fn == Fn.BITWISE_AND else Operation.BIT_OR, a, b)
    if fn == Fn.BITWISE_XOR:
        return add_binary(program, Operation.BIT_XOR, a, b)
    if fn == Fn.BIT_MOVE_LEFT or fn == Fn.BIT_MOVE_RIGHT:
        a = add_cast(program, DType.UINT64, 0, a)
    if fn == Fn.SHIFT_LEFT or fn == Fn.BIT_MOVE_LEFT:
        return add_binary(program, Operation.SHIFT_UP, a, b)
    return add_binary(program, Operation.SHIFT_DOWN, a, b) if fn == Fn.SHIFT_RIGHT or fn == Fn.BIT_MOVE_RIGHT else 0


cdef int32_t translate_call_of_three(Program* program, int fn, int32_t a, int32_t b, int32_t c) noexcept nogil:
    if fn == Fn.VMLA:
        b, c = c, b
    elif fn != Fn.VMADD and fn != Fn.VMADDRELU and fn != Fn.VAXPY:
        return 0
    cdef int32_t total = add_binary(program, Op.ADD, b, add_binary(program, Op.MUL, a, c))
    return add_relu(program, total) if fn == Fn.VMADDRELU else total


cdef inline bint has_no_vector_type(Arena* arena, NodeId operand) noexcept nogil:
    """An instruction on such an operand works in the type that its call states."""
    return is_literal(arena, operand) or dtype_of(arena, operand) == DType.BOOL


cdef int32_t translate_call(Program* program, Node* call, int32_t stored) noexcept nogil:
    cdef Arena* arena = program.arena
    cdef int index, fn = call.mode, count = count_of(arena, call.arguments)
    cdef int32_t arguments[3]
    cdef int32_t code = 0
    arguments[:] = [0, 0, 0]
    if fn == Fn.ADDRESS_VALUE and count == 1 and op_of(arena, item(arena, call.a, 0)) == Op.POINTER:
        arguments[0] = translate_operand(program, item(arena, call.a, 0), True)
        code = add_code(program, Kind.ADDRESS_OF, DType.UINT64, arguments[0], 0, 0)
        program.codes[code].loads = True
        return code
    if fn == Fn.IS_CUBE_CORE:
        if program.kind_slot < 0:
            program.kind_slot = add_slot(program, DType.BOOL, 0, True)
        return program.definitions[program.kind_slot]
    if fn == Fn.UNKNOWN and count and strcmp(text_of(arena, call.callee), b"load3d_l1_ub") == 0:
        return translate_value(program, item(arena, call.arguments, 0), 0)  # the rest only repeats the geometry
    if program.lowered and is_instruction(fn):
        return add_invalid(program, b"an instruction is used as a value, which only a loop nest may do")
    for index in range(min(count, 3)):
        arguments[index] = translate_value(program, item(arena, call.arguments, index), 0)
        if program.codes[arguments[index]].kind == Kind.INVALID:
            return arguments[index]
    if count and is_instruction(fn) and has_no_vector_type(arena, item(arena, call.arguments, 0)):
        arguments[0] = add_cast(program, call.dtype, 0, arguments[0]) if is_number_type(call.dtype) else arguments[0]
    if count == 1:
        code = translate_call_of_one(program, fn, arguments[0])
    elif count == 2 and fn == Fn.VAXPY and stored:
        code = translate_call_of_three(program, fn, arguments[0], stored, arguments[1])
    elif count == 2:
        code = translate_call_of_two(program, fn, arguments[0], arguments[1])
    elif count == 3:
        code = translate_call_of_three(program, fn, arguments[0], arguments[1], arguments[2])
    if not code:
        return add_invalid(program, b"the checker knows no meaning for this call")
    if code != arguments[0] and Kind.BINARY <= program.codes[code].kind <= Kind.UNARY:
        program.codes[code].function = fn
    if is_number_type(call.dtype) and call.dtype != program.codes[code].dtype and not is_bitwise(fn):
        return add_cast(program, call.dtype, 0, code)
    return code


cdef inline bint is_cube_factor(Arena* arena, NodeId factor) noexcept nogil:
    return op_of(arena, factor) == Op.LOAD and at(arena, at(arena, factor).buffer).mode in (Scope.L0A, Scope.L0B)


cdef int32_t translate_cast(Program* program, Node* cast) noexcept nogil:
    cdef Node* operand = at(program.arena, cast.operand)
    if (
        operand.op == Op.MUL and is_cube_factor(program.arena, operand.left)
        and is_cube_factor(program.arena, operand.right)
    ):
        # The cube unit widens its factors before it multiplies them.
        return add_binary(
            program, Op.MUL, add_cast(program, cast.dtype, cast.mode, translate_value(program, operand.left, 0)),
            translate_value(program, operand.right, 0),
        )
    cdef int32_t code = translate_value(program, cast.operand, 0)
    cdef Code value = program.codes[code]
    if value.kind == Kind.LOAD and is_integer(cast.dtype) and program.buffers[value.a].tracks_extremes:
        value.kind, value.source, value.dtype, value.exact = Kind.POSITION, value.dtype, DType.INT64, 0
        code = <int32_t>program.codes.size()
        program.codes.push_back(value)
    program.compares |= program.codes[code].loads and not is_float(cast.dtype)
    return add_cast(program, cast.dtype, cast.mode, code)


cdef int32_t translate_afresh(Program* program, NodeId expression, int32_t stored) noexcept nogil:
    cdef Node* node = at(program.arena, expression)
    cdef int32_t a, b
    if tree_size(program.arena, expression) > LARGEST_TREE or node.lanes > 1:
        return add_invalid(program, b"this expression is too large, or has several lanes")
    if node.op == Op.CALL:
        return translate_call(program, node, stored)
    if not is_number_type(node.dtype) or node.op == Op.POINTER or node.op == Op.BUFFER:
        return add_invalid(program, b"expected a number")
    if node.op == Op.INT or node.op == Op.FLOAT:
        return add_constant(program, node.dtype, integer(int_value(program.arena, expression)))
    if node.op == Op.LOAD:
        return translate_element(program, Kind.LOAD, node.buffer, node.index)
    if node.op == Op.CAST:
        return translate_cast(program, node)
    if is_linear(program.arena, node):
        return translate_linear(program, expression)
    if node.op == Op.SELECT:
        a, b = translate_integer(program, node.condition), translate_value(program, node.then, 0)
        return add_choice(program, a, b, translate_value(program, node.otherwise, 0))
    if node.op == Op.NOT:
        a = translate_integer(program, node.operand)
        return add_binary(program, Op.EQ, a, add_constant(program, program.codes[a].dtype, integer(0)))
    if node.op == Op.AND or node.op == Op.OR:
        a, b = translate_integer(program, node.left), translate_integer(program, node.right)
        if node.op == Op.AND:
            return add_choice(program, a, b, add_constant(program, DType.BOOL, integer(0)))
        return add_choice(program, a, add_constant(program, DType.BOOL, integer(1)), b)
    if not is_binary(node.op):
        return add_invalid(program, b"the checker knows no meaning for this expression")
    a, b = translate_value(program, node.left, 0), translate_value(program, node.right, 0)
    return add_binary(program, node.op, a, b)


cdef int32_t translate_value(Program* program, NodeId expression, int32_t stored) noexcept nogil:
    """`stored` is the code of the element that a store replaces, which the short form of vaxpy reads; otherwise 0."""
    cdef int op = op_of(program.arena, expression)
    cdef int32_t known = program.known[expression]
    if op == Op.VAR:
        return program.definitions[known - 1] if known else add_invalid(program, b"a variable has no value here")
    if op == Op.BUFFER or (op == Op.CALL and stored):
        return translate_afresh(program, expression, stored)
    if known < program.oldest_valid:
        known = translate_afresh(program, expression, 0)
        program.known[expression] = known
        if program.codes[known].decides and not program.codes[known].node:
            program.codes[known].node = expression
    return known
