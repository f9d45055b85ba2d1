# Solves decisions such as `x*2 + 3 < 6` for the argument, through any buffers on the way.
#
# The answers only aim the inputs of a verification, so a wrong one does no harm: indices and control flow are ignored.

cdef struct Threshold:  # a value of an argument's element at which some decision may turn
    int argument
    double value

cdef enum:
    NO_ARGUMENT = -1
    UNKNOWN = -2

cdef struct Affine:  # scale*argument + offset
    int argument
    double scale
    double offset


cdef inline Affine constant(int dtype, Value value) noexcept nogil:
    return Affine(NO_ARGUMENT, 0, value.f if is_float(dtype) else <double>value.i)


cdef Affine add_scaled(Affine a, Affine b, double factor) noexcept nogil:
    cdef bint mixes = a.argument >= 0 and b.argument >= 0 and a.argument != b.argument
    if mixes or a.argument == UNKNOWN or b.argument == UNKNOWN:
        return Affine(UNKNOWN, 0, 0)
    return Affine(max(a.argument, b.argument), a.scale + factor * b.scale, a.offset + factor * b.offset)


cdef Affine combined(int operation, Affine a, Affine b) noexcept nogil:
    cdef Affine zero = Affine(NO_ARGUMENT, 0, 0)
    if operation == Op.ADD or operation == Op.SUB:
        return add_scaled(a, b, 1 if operation == Op.ADD else -1)
    if a.argument == NO_ARGUMENT and (operation == Op.MUL or Op.MIN <= operation <= Op.MAX):
        a, b = b, a
    if Op.MIN <= operation <= Op.MAX:  # a later decision matters where this one lets the data through
        return a
    if b.argument == NO_ARGUMENT and (operation == Op.MUL or operation == Op.DIV or operation == Op.FLOORDIV):
        return add_scaled(zero, a, b.offset if operation == Op.MUL else 1 / b.offset)
    return Affine(UNKNOWN, 0, 0)


cdef Affine sum_of_terms(Program* program, const Code* code, const Affine* forms) noexcept nogil:
    cdef Affine total = constant(code.dtype, code.constant)
    cdef const Term* term
    cdef int index
    for index in range(code.b):
        term = &program.terms[code.a + index]
        total = add_scaled(total, forms[program.definitions[term.slot] if term.slot >= 0 else -term.slot], term.factor)
    return total


cdef void solve(Affine difference, vector[Threshold]* found) noexcept nogil:
    if difference.argument >= 0 and isfinite(difference.offset / difference.scale):
        found.push_back(Threshold(difference.argument, -difference.offset / difference.scale))


cdef void find_thresholds(Program* program, const Value* parameters, vector[Threshold]* found) noexcept nogil:
    cdef vector[Affine] forms, contents  # by code, and by buffer
    cdef const Code* code
    cdef int number
    forms.assign(program.codes.size(), Affine(UNKNOWN, 0, 0))
    contents.assign(program.buffers.size(), Affine(UNKNOWN, 0, 0))
    for number in range(program.argument_count):
        contents[number] = Affine(number, 1, 0)
    for number in range(<int>program.codes.size()):
        code = &program.codes[number]
        if code.kind == Kind.CONSTANT:
            forms[number] = constant(code.dtype, code.constant)
        elif code.kind == Kind.VARIABLE and code.a < program.parameter_count:
            forms[number] = constant(code.dtype, parameters[code.a])
        elif code.kind == Kind.VARIABLE and code.loads:
            forms[number] = forms[code.b]
        elif code.kind == Kind.LINEAR:
            forms[number] = sum_of_terms(program, code, forms.data())
        elif code.kind == Kind.BINARY:
            forms[number] = combined(code.mode, forms[code.a], forms[code.b])
            if code.decides:
                solve(add_scaled(forms[code.a], forms[code.b], -1), found)
        elif code.kind == Kind.UNARY and code.decides:
            forms[number] = forms[code.a]
            solve(forms[code.a], found)
        elif code.kind == Kind.CAST and code.dtype != DType.BOOL:
            forms[number] = forms[code.a]
        elif code.kind == Kind.CHOICE:
            forms[number] = combined(Op.MAX, forms[code.b], forms[code.c])
        elif code.kind == Kind.LOAD:
            forms[number] = contents[code.a]
        elif code.kind == Kind.STORE:
            if code.mode >= Storing.GREATEST:
                solve(add_scaled(forms[code.c], contents[code.a], -1), found)
            contents[code.a] = forms[code.c]
