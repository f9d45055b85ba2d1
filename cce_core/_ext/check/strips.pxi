# Runs a loop around one store a strip of iterations at a time, where no iteration can tell the difference.
#
# A strip that meets anything unusual, such as an index out of bounds, stores nothing and leaves it to the plain walk.

cdef enum:
    STRIP = 128
    HEAVIEST = 200  # bounds the depth of the recursion, and so its stack

cdef struct Strip:
    Run* run
    int32_t slot  # of the loop's variable, which holds its value for the first lane
    int count
    const Code* store
    bint may_read_stored  # the element that each iteration replaces, and no other of its buffer
    uint64_t unchosen[2]  # a bit for each lane whose value a select around it will drop


cdef inline bint varies(const Strip* strip, const Code* code) noexcept nogil:
    return code.variables & variable_bit(strip.slot) != 0


cdef bint find_stride(const Strip* strip, int32_t number, int64_t* stride) noexcept nogil:
    """Whether an integer code grows by a constant from one iteration to the next, and needs no load to tell."""
    cdef const Code* code = &strip.run.program.codes[number]
    cdef const Term* term
    cdef int index
    stride[0] = code.kind == Kind.VARIABLE and code.a == strip.slot
    if code.kind == Kind.VARIABLE or code.loads or not varies(strip, code):
        return code.kind == Kind.VARIABLE or not code.loads
    if code.kind != Kind.LINEAR or byte_width(code.dtype) < 4:
        return False
    for index in range(code.b):
        term = &strip.run.program.terms[code.a + index]
        if term.slot == strip.slot:
            stride[0] = <int64_t>(<uint64_t>stride[0] + <uint64_t>term.factor)
        elif term.slot < 0 and varies(strip, &strip.run.program.codes[-term.slot]):
            return False
    return -(1 << 30) < stride[0] < 1 << 30


cdef inline bint evaluate_once(const Strip* strip, int32_t number, Value* value) noexcept nogil:
    value[0] = evaluate(strip.run, number)
    if not strip.run.chip.fault:
        return True
    strip.run.chip.fault = Fault.NO_FAULT  # perhaps on a side of a select that is never chosen
    return False


cdef bint find_offsets(const Strip* strip, const Code* element, int64_t* offsets) noexcept nogil:
    cdef Region* region = &strip.run.regions[element.a]
    cdef int64_t stride, width = byte_width(element.dtype)
    cdef uint64_t elements = region.declared // width
    cdef Value indices[STRIP]
    cdef int lane
    if is_watched(region):
        return False
    if find_stride(strip, element.b, &stride):
        if not evaluate_once(strip, element.b, indices) or <uint64_t>indices[0].i >= elements:
            return False
        for lane in range(strip.count):
            offsets[lane] = (indices[0].i + lane * stride) * width
        return <uint64_t>(indices[0].i + (strip.count - 1) * stride) < elements
    if not evaluate_all(strip, element.b, indices):
        return False
    for lane in range(strip.count):
        if <uint64_t>indices[lane].i >= elements:
            return False
        offsets[lane] = indices[lane].i * width
    return True


cdef inline bint is_stored(const Strip* strip, const Code* code) noexcept nogil:
    return code.kind == Kind.LOAD and code.a == strip.store.a and code.b == strip.store.b


cdef bint load_all(const Strip* strip, const Code* code, Value* values) noexcept nogil:
    cdef int64_t offsets[STRIP]
    if code.a == strip.store.a and not (strip.may_read_stored and is_stored(strip, code)):
        return False
    if not find_offsets(strip, code, offsets):
        return False
    read_lanes(&strip.run.regions[code.a], code.dtype, 0, offsets, strip.count, values)
    return True


cdef bint sum_all(const Strip* strip, const Code* code, Value* values) noexcept nogil:
    cdef Value others[STRIP]
    cdef const Term* term
    cdef int index, lane
    for lane in range(strip.count):
        values[lane] = code.constant
    for index in range(code.b):
        term = &strip.run.program.terms[code.a + index]
        if term.slot >= 0:
            for lane in range(strip.count):
                others[lane].i = strip.run.variables[term.slot].i + lane * (term.slot == strip.slot)
        elif not evaluate_all(strip, -term.slot, others):
            return False
        for lane in range(strip.count):
            values[lane].i = wrapped(code.source, values[lane].i + <uint64_t>term.factor * <uint64_t>others[lane].i)
    return True


cdef inline bint is_uniform(const Value* values, int count) noexcept nogil:
    cdef int lane
    for lane in range(1, count):
        if values[lane].i != values[0].i:
            return False
    return True


cdef inline bint is_chosen(const Strip* strip, int lane) noexcept nogil:
    return not strip.unchosen[lane >> 6] >> (lane & 63) & 1


cdef void observe_all(const Strip* strip, const Code* code, Value* values, const Value* others) noexcept nogil:
    """A unary or binary operation, lane by lane."""
    cdef int lane, precision = strip.run.chip.precision
    cdef Value result
    for lane in range(strip.count):
        if code.kind == Kind.UNARY:
            result = transform(code.mode, code.dtype, precision, values[lane])
        else:
            result = combine(code.mode, code.source, precision, values[lane], others[lane])
        if is_chosen(strip, lane):
            result = observe(strip.run, code, values[lane], others[lane], result)
        values[lane] = result


cdef bint choose_all(const Strip* strip, const Code* code, Value* values, Value* then) noexcept nogil:
    """`values` holds the conditions, and `then` is scratch."""
    cdef Value otherwise[STRIP]
    cdef Strip sides[2]
    cdef int lane
    sides[0] = sides[1] = strip[0]
    if not strip.run.tallies.empty():
        for lane in range(strip.count):
            sides[values[lane].i == 0].unchosen[lane >> 6] |= 1ULL << (lane & 63)
            if is_chosen(strip, lane):
                count_decision(strip.run, code, values[lane], values[lane], values[lane])
    if is_uniform(values, strip.count):
        return evaluate_all(strip, code.b if values[0].i else code.c, values)
    if not (evaluate_all(&sides[1], code.b, then) and evaluate_all(&sides[0], code.c, otherwise)):
        return False
    for lane in range(strip.count):
        values[lane] = then[lane] if values[lane].i else otherwise[lane]
    return True


cdef bint evaluate_all(const Strip* strip, int32_t number, Value* values) noexcept nogil:
    cdef const Code* code = &strip.run.program.codes[number]
    cdef int lane, count = strip.count, precision = strip.run.chip.precision
    cdef Value others[STRIP]
    if code.kind == Kind.VARIABLE and code.a == strip.slot:
        for lane in range(count):
            values[lane].i = wrapped(code.source, strip.run.variables[code.a].i + lane)
    elif code.kind == Kind.VARIABLE or not (code.loads or varies(strip, code)):
        if not evaluate_once(strip, number, values):
            return False
        for lane in range(1, count):
            values[lane] = values[0]
    elif code.kind == Kind.LOAD:
        return load_all(strip, code, values)
    elif code.kind == Kind.LINEAR:
        return sum_all(strip, code, values)
    elif not Kind.BINARY <= code.kind <= Kind.CHOICE or not evaluate_all(strip, code.a, values):
        return False
    elif code.kind == Kind.CHOICE:
        return choose_all(strip, code, values, others)
    elif code.kind == Kind.CAST:
        convert_all(code.source, code.dtype, code.mode, strip.run.chip.cast_precision, values, count)
    elif code.kind == Kind.UNARY and is_observed(strip.run, code):
        observe_all(strip, code, values, values)
    elif code.kind == Kind.UNARY:
        for lane in range(count):
            values[lane] = transform(code.mode, code.dtype, precision, values[lane])
    elif not evaluate_all(strip, code.b, others):
        return False
    else:
        if not (code.mode <= Op.MUL or is_float(code.source)):
            for lane in range(count):
                if not is_defined(code.mode, code.source, others[lane]):
                    return False
                if code.mode <= Op.FLOORMOD and others[lane].i == -1:  # it may overflow
                    return False
        if is_observed(strip.run, code):
            observe_all(strip, code, values, others)
        else:
            combine_all(code.mode, code.source, precision, values, others, count)
    return True


cdef bint move_strip(const Strip* strip, const Code* load, const int64_t* offsets) noexcept nogil:
    cdef Region* to = &strip.run.regions[strip.store.a]
    cdef Region* source = &strip.run.regions[load.a]
    cdef int64_t starts[STRIP]
    cdef int lane, width = byte_width(load.dtype)
    cdef bint dense = True
    if to == source or not find_offsets(strip, load, starts):
        return False
    for lane in range(1, strip.count):
        dense &= offsets[lane] - offsets[lane - 1] == width and starts[lane] - starts[lane - 1] == width
    if dense:
        move_bytes(to, offsets[0], source, starts[0], strip.count * width)
    if not dense:
        for lane in range(strip.count):
            move_element(to, offsets[lane], source, starts[lane], width)
    return True


cdef bint fold_strip(const Strip* strip, const Code* value, int64_t offset) noexcept nogil:
    """A reduction into one element, in the loop's own order."""
    cdef Region* region = &strip.run.regions[strip.store.a]
    cdef bint on_left = is_stored(strip, &strip.run.program.codes[value.a])
    cdef Value values[STRIP]
    cdef Value a, b, total = read_value(region, value.dtype, offset)
    cdef int lane
    if not evaluate_all(strip, value.b if on_left else value.a, values):
        return False
    for lane in range(strip.count):
        a, b = (total, values[lane]) if on_left else (values[lane], total)
        total = observe(strip.run, value, a, b, combine(value.mode, value.dtype, strip.run.chip.precision, a, b))
    write_value(region, value.dtype, offset, total)
    return True


cdef inline bint is_fold(const Strip* strip, const Code* value) noexcept nogil:
    cdef Code* codes = strip.run.program.codes.data()
    return value.kind == Kind.BINARY and (value.mode <= Op.MUL or Op.MIN <= value.mode <= Op.MAX) and (
        is_stored(strip, codes + value.a) or is_stored(strip, codes + value.b)
    )


cdef bint find_store(Strip* strip, int32_t number) noexcept nogil:
    """Whether every iteration takes the same way through a statement, and meets nothing on it but one store."""
    cdef Program* program = &strip.run.program
    cdef const Code* code = &program.codes[number]
    cdef Value conditions[STRIP]
    cdef int index
    if code.kind == Kind.STORE and not strip.store:
        strip.store = code
        return True
    if code.kind == Kind.SEQUENCE and code.b <= 2:
        for index in range(code.b):
            if not find_store(strip, program.items[code.a + index]):
                return False
        return True
    if code.kind != Kind.BRANCH or program.codes[code.a].loads or program.codes[code.a].weight > HEAVIEST:
        return False
    if not (evaluate_all(strip, code.a, conditions) and is_uniform(conditions, strip.count)):
        return False
    return find_store(strip, code.b if conditions[0].i else code.c)


cdef bint store_strip(Strip* strip) noexcept nogil:
    cdef Run* run = strip.run
    cdef const Code* store = strip.store
    cdef const Code* value = &run.program.codes[store.c]
    cdef int64_t stride
    cdef int64_t offsets[STRIP]
    cdef Value values[STRIP]
    if store.mode > Storing.MOVED or run.regions[store.a].extremes or is_float(store.source) != is_float(store.dtype):
        return False
    if value.weight + run.program.codes[store.b].weight > HEAVIEST:
        return False
    cdef bint regular = find_stride(strip, store.b, &stride)
    strip.may_read_stored = regular and stride != 0
    run.chip.statement = store.node
    if not find_offsets(strip, store, offsets):
        return False
    if store.mode == Storing.MOVED:
        return move_strip(strip, value, offsets)
    if regular and stride == 0 and is_fold(strip, value):
        return fold_strip(strip, value, offsets[0])
    if not evaluate_all(strip, store.c, values):
        return False
    write_lanes(&run.regions[store.a], store.dtype, 0, offsets, strip.count, values)
    return True


cdef int64_t run_strips(Run* run, const Code* loop, int64_t start, int64_t extent) noexcept nogil:
    """Runs leading iterations of a loop, as many as can plainly be run in bulk, and returns how many."""
    cdef int64_t done = 0
    cdef Strip strip
    while done < extent and not run.program.has_addresses:
        run.variables[loop.a].i = start + done
        strip = Strip(run, loop.a, min(extent - done, <int64_t>STRIP), NULL, False, [0, 0])
        if not find_store(&strip, loop.d) or (strip.store != NULL and not store_strip(&strip)):
            break
        done += strip.count
        if strip.store:
            charge_work(&run.meter, &run.chip, strip.store.work, strip.count)
            charge_stores(&run.meter, &run.chip, strip.count)
        if not tick(run, strip.count):
            break
    return done
