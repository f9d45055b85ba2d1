# Builds the codes of a Program, each with a summary of what it depends on.

cdef enum Kind:  # each comment gives a, b, c, d
    INVALID  # `text` says why, should it ever be reached
    CONSTANT
    VARIABLE  # slot, the code that it starts as or nothing. The slot is exact, and an int32 `source` wraps it
    LINEAR  # first term, count of terms. `constant` is added, and the sum wraps to type `source`
    BINARY  # left, right. mode is the operation, on type `source`; c marks a division that `period` covers
    UNARY  # operand. mode is the operation
    CAST  # operand, of type `source`. mode is the Rounding
    CHOICE  # condition, then, otherwise
    LOAD  # region, index
    POSITION  # region, index: where fargmax or fargmin found the value that the element holds
    POINTER  # region, offset
    ADDRESS_OF  # pointer
    WORD  # `text`

    SEQUENCE  # first item, count of items
    LOOP  # slot, start, extent, body
    BRANCH  # condition, then, otherwise
    STORE  # region, index, value of type `source`. mode is the Storing
    INSTRUCTION  # first item, count of items, Fn
    ALLOCATE  # region, element count, address or nothing
    LET  # slot, value
    REQUIRE  # condition
    NATIVE  # a kernel that was compiled for the host

cdef enum Storing:
    COMPUTED
    MOVED  # the value is a LOAD whose bits are copied
    GREATEST
    LEAST

cdef enum:
    MAX_PERIOD = 256
    MAX_WEIGHT = 1 << 24


cdef inline uint64_t variable_bit(int32_t slot) noexcept nogil:
    return 1ULL << (slot & 63)


cdef inline bint is_mixed(Program* program) noexcept nogil:
    """Whether it is launched as groups of a cube and two vector cores."""
    return program.kind_slot >= 0 or program.codes[program.body].crosses_cores


cdef void start_program(Program* program, Arena* arena, NodeId kernel, bint lowered) noexcept nogil:
    program.arena, program.kernel, program.lowered = arena, kernel, lowered
    program.codes.clear()
    program.terms.clear()
    program.items.clear()
    program.buffers.clear()
    program.definitions.clear()
    program.known.assign(kernel + 1, 0)
    program.searched.assign(kernel + 1, False)
    program.oldest_valid = 1
    program.core_slot = program.core_count = program.im2col = program.estimated = 0
    program.has_instructions = program.has_addresses = program.reduces = program.compares = program.may_overflow = False
    program.searches = program.has_cube_instructions = program.has_workspace = False
    program.kind_slot = -1
    add_invalid(program, b"an operand is missing")


cdef int32_t add_code(Program* program, int kind, int dtype, int32_t a, int32_t b, int32_t c) noexcept nogil:
    cdef Code code
    memset(&code, 0, sizeof(Code))
    code.kind, code.dtype, code.a, code.b, code.c = kind, dtype, a, b, c
    code.weight = code.period = 1
    program.codes.push_back(code)
    return <int32_t>program.codes.size() - 1


cdef int32_t add_invalid(Program* program, const char* why) noexcept nogil:
    cdef int32_t code = add_code(program, Kind.INVALID, DType.INT32, 0, 0, 0)
    program.codes[code].text = why
    return code


cdef int32_t add_constant(Program* program, int dtype, Value value) noexcept nogil:
    cdef int32_t code = add_code(program, Kind.CONSTANT, dtype, 0, 0, 0)
    program.codes[code].constant = value
    return code


cdef inline int32_t common_period(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t product = a * b
    if a == b or product == 0:
        return <int32_t>min(a, b)
    while b:
        a, b = b, a % b
    return <int32_t>(product // a) if product // a <= 16 * MAX_PERIOD else 0


cdef void add_work(Program* program, int32_t code, int32_t expression) noexcept nogil:
    """Count, as work of `code`, what the scalar unit does to evaluate `expression`."""
    cdef ScalarWork* work = &program.codes[code].work
    cdef const Code* used = &program.codes[expression]
    cdef bint reads = used.kind == Kind.LOAD or used.kind == Kind.POSITION
    cdef bint operates = used.loads and Kind.LINEAR <= used.kind <= Kind.CHOICE
    if used.kind == Kind.VARIABLE:  # its definition has paid
        return
    reads = reads and at(program.arena, program.buffers[used.a].node).mode != Scope.REG
    work.loads = min(work.loads + used.work.loads + reads, <int32_t>MAX_WEIGHT)
    work.operations = min(work.operations + used.work.operations + operates, <int32_t>MAX_WEIGHT)


cdef void depend(Program* program, int32_t code, int32_t on) noexcept nogil:
    cdef Code* user = &program.codes[code]
    cdef Code* used = &program.codes[on]
    user.variables |= used.variables
    user.loads |= used.loads
    user.synchronises |= used.synchronises
    user.crosses_cores |= used.crosses_cores
    user.period = common_period(user.period, used.period)
    if used.kind < Kind.SEQUENCE:
        user.weight = min(user.weight + used.weight, <int32_t>MAX_WEIGHT)
        add_work(program, code, on)


cdef int32_t add_cast(Program* program, int dtype, int rounding, int32_t a) noexcept nogil:
    cdef int source = program.codes[a].dtype
    if source == dtype and dtype != DType.BOOL:
        return a
    cdef int32_t code = add_code(program, Kind.CAST, dtype, a, 0, 0)
    program.codes[code].source, program.codes[code].mode = source, rounding or plain_rounding(source, dtype)
    depend(program, code, a)
    return code


cdef int32_t add_binary(Program* program, int operation, int32_t a, int32_t b) noexcept nogil:
    """The operation works in the type of `a`."""
    cdef int dtype = program.codes[a].dtype
    if program.codes[b].dtype != dtype:
        b = add_cast(program, dtype, 0, b)
    if is_comparison(operation) and dtype == DType.INT32 and not (program.codes[a].loads or program.codes[b].loads):
        a, b = exactly(program, a), exactly(program, b)
    cdef int32_t number = add_code(program, Kind.BINARY, DType.BOOL if is_comparison(operation) else dtype, a, b, 0)
    depend(program, number, a)
    depend(program, number, b)
    cdef Code* code = &program.codes[number]
    cdef Code* divisor = &program.codes[b]
    code.source, code.mode = dtype, operation
    code.decides = code.loads and Op.MIN <= operation <= Op.GE
    program.compares |= code.loads and is_comparison(operation)
    program.may_overflow |= code.loads and operation <= Op.MUL and not is_float(dtype)
    if Op.DIV <= operation <= Op.FLOORMOD and code.variables and divisor.kind == Kind.CONSTANT and not is_float(dtype):
        if code.period and 0 < divisor.constant.i <= MAX_PERIOD // code.period:
            code.period *= <int32_t>divisor.constant.i
            code.c = True  # its remainder repeats with the period
    return number


cdef int32_t without_wrapping(Program* program, int32_t number, bint only_sums) noexcept nogil:
    cdef Code code = program.codes[number]
    cdef vector[Term] terms
    cdef int index
    if code.kind == Kind.LINEAR:
        for index in range(code.b):
            terms.push_back(program.terms[code.a + index])
            if terms[index].slot < 0:
                terms[index].slot = -exact_part(program, -terms[index].slot, only_sums)
        code.a = <int32_t>program.terms.size()
        for index in range(code.b):
            program.terms.push_back(terms[index])
    elif code.kind == Kind.BINARY or code.kind == Kind.CAST:
        code.a = exact_part(program, code.a, only_sums)
    if code.kind == Kind.BINARY or code.kind == Kind.CHOICE:
        code.b = exact_part(program, code.b, only_sums)
    if code.kind == Kind.CHOICE:
        code.c = exact_part(program, code.c, only_sums)
    if code.source == DType.INT32 and code.kind != Kind.CAST:
        code.source = DType.INT64
    code.exact = 0 if only_sums else <int32_t>program.codes.size()
    program.codes.push_back(code)
    return <int32_t>program.codes.size() - 1


cdef inline int32_t exact_part(Program* program, int32_t number, bint only_sums) noexcept nogil:
    return exact_sum(program, number) if only_sums else exactly(program, number)


cdef int32_t exactly(Program* program, int32_t number) noexcept nogil:
    """The code as an index, whose int32 arithmetic does not wrap. The operands of a function stay data."""
    cdef Code code = program.codes[number]
    if not code.exact:
        code.exact = number
        if code.kind in (Kind.VARIABLE, Kind.LINEAR, Kind.CAST, Kind.CHOICE):
            code.exact = without_wrapping(program, number, False)
        elif code.kind == Kind.BINARY and code.mode <= Op.MAX and not code.function:
            code.exact = without_wrapping(program, number, False)
        program.codes[number].exact = code.exact
    return code.exact


cdef int32_t exact_sum(Program* program, int32_t number) noexcept nogil:
    """The value of a let. Where data enters it, only the outer sums and products are exact."""
    cdef const Code* code = &program.codes[number]
    if code.dtype != DType.INT32:
        return number
    if not code.loads or code.kind == Kind.VARIABLE:
        return exactly(program, number)
    if code.kind == Kind.LINEAR or (code.kind == Kind.BINARY and code.mode <= Op.MUL and not code.function):
        return without_wrapping(program, number, True)
    return number


cdef bint hides_decision(const Code* condition) noexcept nogil:
    """Whether it depends on data, and is not a comparison that is counted already."""
    return condition.loads and not (condition.kind == Kind.BINARY and condition.decides)


cdef int32_t add_choice(Program* program, int32_t condition, int32_t then, int32_t otherwise) noexcept nogil:
    cdef int dtype = program.codes[then].dtype
    if program.codes[otherwise].dtype != dtype:
        otherwise = add_cast(program, dtype, 0, otherwise)
    cdef int32_t code = add_code(program, Kind.CHOICE, dtype, condition, then, otherwise)
    program.codes[code].decides = hides_decision(&program.codes[condition])
    depend(program, code, condition)
    depend(program, code, then)
    depend(program, code, otherwise)
    return code


cdef int32_t add_slot(Program* program, int dtype, int32_t origin, bint counts) noexcept nogil:
    """A slot for a variable that starts as the code `origin`, and changes from there if it `counts`."""
    cdef int32_t slot = <int32_t>program.definitions.size()
    cdef int32_t code = add_code(program, Kind.VARIABLE, dtype, slot, origin, 0)
    depend(program, code, origin)
    program.codes[code].weight, program.codes[code].source = 1, dtype
    if counts:
        program.codes[code].variables |= variable_bit(slot)
    program.definitions.push_back(code)
    return slot


cdef int32_t bind_variable(Program* program, NodeId variable, int32_t origin, bint counts) noexcept nogil:
    if program.known[variable]:  # bound before, so the codes made until now may read the old slot
        program.oldest_valid = <int32_t>program.codes.size()
    program.known[variable] = add_slot(program, dtype_of(program.arena, variable), origin, counts) + 1
    return program.known[variable] - 1


cdef int32_t bind_buffer(Program* program, NodeId buffer) noexcept nogil:
    if not program.known[buffer]:
        program.buffers.push_back(Buffer(buffer, 0, 0, False, program.searched[buffer], False))
        program.known[buffer] = <int32_t>program.buffers.size()
    return program.known[buffer] - 1
