# Evaluates expressions one at a time, and keeps the count of steps.

cdef enum:
    DEFAULT_MAX_STEPS = 2000000000

cdef enum:
    STEPS_BETWEEN_PAUSES = 1 << 14
    MAX_BLOCKS = 65535


cdef inline bint tick(Run* run, int64_t steps) noexcept nogil:
    """Count work. False once the run must stop, for whatever reason."""
    run.steps += steps
    return not run.chip.fault and (run.steps < run.next_pause or pause(run))


cdef inline bint is_observed(Run* run, const Code* code) noexcept nogil:
    return (code.decides and not run.tallies.empty()) or (run.perturbation != NULL and is_float(code.dtype))


cdef inline void count_decision(Run* run, const Code* code, Value a, Value b, Value result) noexcept nogil:
    cdef Tally* tally
    if code.decides and not run.tallies.empty():
        tally = &run.tallies[code - run.program.codes.data()]
        tally.statement = run.chip.statement
        count_side(tally, code, a, b, result)


cdef inline Value observe(Run* run, const Code* code, Value a, Value b, Value result) noexcept nogil:
    """What an operation gives in this run, if `result` is the right answer. A unary one has `a` twice."""
    count_decision(run, code, a, b, result)
    if run.perturbation != NULL and is_float(code.dtype):
        result.f = perturbed(run.perturbation, code, run.chip.precision, a.f, b.f, result.f)
    return result


cdef void start_run(Run* run, const Machine* machine, int precision, const Value* parameters) noexcept nogil:
    """Ready a run whose program is translated. Its regions have no bytes yet."""
    cdef Program* program = &run.program
    cdef size_t index
    reset_chip(&run.chip, machine, precision)
    run.chip.statement = program.kernel
    if machine.cubes:
        run.chip.kind = Core.CUBE_CORE if program.has_cube_instructions and not is_mixed(program) else Core.VECTOR_CORE
    run.variables.assign(program.definitions.size(), integer(0))
    for index in range(<size_t>program.parameter_count):
        run.variables[index] = parameters[index]
    run.regions.resize(program.buffers.size())
    for index in range(program.buffers.size()):
        run.regions[index] = Region(
            NULL, NULL, NULL, NULL, NULL, 0, 0, -1, name_of(program.arena, program.buffers[index].node),
            at(program.arena, program.buffers[index].node).mode, False, False,
        )
    run.chip.regions, run.chip.region_count = run.regions.data(), <int>run.regions.size()
    run.steps, run.probes, run.only_prices, run.meter.places_well = 0, 0, False, False
    run.probed_by.assign(program.definitions.size(), 0)
    run.tallies.clear()
    run.perturbation = NULL
    run.next_pause = min(<int64_t>STEPS_BETWEEN_PAUSES, run.max_steps + 1)


cdef bint too_many_steps(Run* run) noexcept nogil:
    return fail(&run.chip, Fault.OVER_LIMIT, b"the run needs more than %ld steps, which is max_steps", run.max_steps)


cdef bint pause(Run* run) noexcept nogil:
    if run.steps > run.max_steps:
        return too_many_steps(run)
    run.next_pause = min(run.steps + STEPS_BETWEEN_PAUSES, run.max_steps + 1)
    return poll_signals(&run.chip)


cdef inline int64_t evaluate_linear(Run* run, const Code* code) noexcept nogil:
    cdef const Term* term = run.program.terms.data() + code.a
    cdef uint64_t total = code.constant.i
    cdef int index
    for index in range(code.b):
        total += <uint64_t>term[index].factor * <uint64_t>(
            run.variables[term[index].slot].i if term[index].slot >= 0 else evaluate(run, -term[index].slot).i
        )
    return wrapped(code.source, total)


cdef inline Value fetch(Run* run, int32_t number) noexcept nogil:
    """`evaluate`, with no call for the commonest kinds."""
    cdef const Code* code = &run.program.codes[number]
    if code.kind == Kind.CONSTANT:
        return code.constant
    if code.kind == Kind.VARIABLE:
        return integer(<int32_t>run.variables[code.a].i) if code.source == DType.INT32 else run.variables[code.a]
    return integer(evaluate_linear(run, code)) if code.kind == Kind.LINEAR else evaluate(run, number)


cdef int64_t find_element(Run* run, const Code* element, int dtype, bint writes) noexcept nogil:
    """The byte offset of the element at region `a` and index `b`, noted as a scalar access; -1 after a fault."""
    cdef Region* region = &run.regions[element.a]
    cdef int64_t index = fetch(run, element.b).i, width = byte_width(dtype)
    if <uint64_t>index >= <uint64_t>region.size or (index + 1) * width > region.size:
        fail(
            &run.chip, Fault.ILLEGAL, b"out of bounds: %s element %ld of %.80s, which has room for %ld",
            <const char*>b"writes" if writes else <const char*>b"reads", index, region.name, region.size // width,
        )
        return -1
    if region.scope == Scope.UB and run.chip.kind == Core.CUBE_CORE and run.program.lowered:
        fail(&run.chip, Fault.ILLEGAL, b"a cube core has no UB, where %.80s is", region.name)
        return -1
    run.chip.used_padding |= (index + 1) * width > region.declared
    if is_watched(region):
        issue(&run.chip, Pipe.S)
        touch(&run.chip, region, index * width, width, writes)
    return index * width


cdef inline bint traps(Run* run, const Code* code, Value a, Value b) noexcept nogil:
    """A nest's division wraps, but in C the lowest int or long over -1 is undefined."""
    return (
        b.i == -1 and run.program.lowered and code.mode <= Op.FLOORMOD and code.source in (DType.INT32, DType.INT64)
        and a.i == lowest_integer(code.source)
    )


cdef Value evaluate(Run* run, int32_t number) noexcept nogil:
    """The value of a code; anything, after a fault."""
    cdef const Code* code = &run.program.codes[number]
    cdef int64_t offset
    cdef Value a, b
    cdef Operand pointer
    if code.kind == Kind.LOAD:
        offset = find_element(run, code, code.dtype, False)
        return read_value(&run.regions[code.a], code.dtype, offset) if offset >= 0 else integer(0)
    elif code.kind == Kind.BINARY:
        a = fetch(run, code.a)
        b = fetch(run, code.b)
        if code.mode <= Op.MUL or (is_defined(code.mode, code.source, b) and not traps(run, code, a, b)):
            return observe(run, code, a, b, combine(code.mode, code.source, run.chip.precision, a, b))
        if code.mode <= Op.FLOORMOD:
            fail(
                &run.chip, Fault.ILLEGAL, b"division %s", <const char*>b"overflows" if b.i else <const char*>b"by zero"
            )
        else:
            fail(&run.chip, Fault.ILLEGAL, b"a shift by %ld", b.i)
    elif code.kind == Kind.CONSTANT or code.kind == Kind.VARIABLE or code.kind == Kind.LINEAR:
        return fetch(run, number)
    elif code.kind == Kind.CAST:
        return convert(code.source, code.dtype, code.mode, run.chip.cast_precision, fetch(run, code.a))
    elif code.kind == Kind.UNARY:
        a = fetch(run, code.a)
        return observe(run, code, a, a, transform(code.mode, code.dtype, run.chip.precision, a))
    elif code.kind == Kind.CHOICE:
        a = fetch(run, code.a)
        count_decision(run, code, a, a, a)
        return fetch(run, code.b if a.i else code.c)
    elif code.kind == Kind.POSITION:
        offset = find_element(run, code, code.source, False)
        if offset >= 0:
            return integer(run.regions[code.a].extremes[offset // byte_width(code.source)].position)
    elif code.kind == Kind.ADDRESS_OF:
        evaluate_operand(run, code.a, &pointer)
        if not run.chip.fault:
            return integer(address_of(&run.chip, &pointer))
    else:
        fail(&run.chip, Fault.ILLEGAL, b"%s", code.text)
    return integer(0)


cdef void evaluate_operand(Run* run, int32_t number, Operand* operand) noexcept nogil:
    cdef const Code* code = &run.program.codes[number]
    cdef int64_t far = 1LL << 40  # past any buffer, and too small to overflow
    operand[0] = Operand(OperandKind.NUMBER, code.dtype, integer(0), NULL, 0, code.text)
    if code.kind == Kind.WORD:
        operand.kind = OperandKind.NAME
    elif code.kind == Kind.POINTER:
        operand.kind, operand.region = OperandKind.ADDRESS, &run.regions[code.a]
        operand.offset = min(max(fetch(run, code.b).i, -far), far) * byte_width(code.dtype)
        if not operand.region.bytes:
            fail(&run.chip, Fault.ILLEGAL, b"%.80s is used before it is allocated", operand.region.name)
    elif code.kind == Kind.LOAD:
        operand.region, operand.offset = &run.regions[code.a], find_element(run, code, code.dtype, False)
        if operand.offset >= 0:
            operand.value = read_value(operand.region, code.dtype, operand.offset)
    else:
        operand.value = fetch(run, number)


cdef bint check_requirement(Run* run, const Code* code) noexcept nogil:
    return evaluate(run, code.a).i != 0 or fail(&run.chip, Fault.ILLEGAL, b"this condition does not hold")


cdef int64_t count_blocks(Run* run) noexcept nogil:
    cdef int64_t blocks = evaluate(run, run.program.core_count).i if run.program.core_count else 1
    if blocks > MAX_BLOCKS:
        fail(&run.chip, Fault.ILLEGAL, b"a kernel runs as at most %d blocks, not %ld", <int>MAX_BLOCKS, blocks)
    if is_mixed(&run.program) and not run.chip.machine.cubes:
        fail(&run.chip, Fault.ILLEGAL, b"%.60s has one kind of core, and no mixed launch", run.chip.machine.name)
    elif is_mixed(&run.program) and blocks > 0 and (blocks % 2 or blocks > run.chip.machine.cores):
        fail(
            &run.chip, Fault.ILLEGAL, b"a mixed launch needs an even number of vector cores, at most %d, not %ld",
            run.chip.machine.cores, blocks,
        )
    return 0 if run.chip.fault else blocks
