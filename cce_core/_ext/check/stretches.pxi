# Finds the iterations of a loop that cost the same, by looking at just a few.
#
# The fingerprint of an iteration hashes every decision on which its cost depends: each comparison, minimum, quotient
# and count. While the decisions stay the same, all the values are affine in the loop's variable. So if two
# iterations have one fingerprint, all those between them have it too.

cdef struct Stretch:  # consecutive iterations of a loop
    int64_t length
    int64_t period  # any two of them this far apart run the same instructions at the same prices; 0 if unknown

cdef enum:
    SHORTEST = 6  # periods, below which stepping is cheaper than looking
    DEEPEST = 200  # lets can chain without end

cdef struct Probe:
    Run* run
    uint64_t variables  # what does not depend on these is the same in the iterations compared
    bint periodic  # they lie whole periods apart
    int depth
    uint64_t fingerprint
    int64_t number
    const Part* within  # the part whose own fingerprint this is, or NULL
    vector[int32_t]* inputs  # of that part, as they are met. How they came about is for the probe outside to note


cdef inline void note(Probe* probe, int64_t fact) noexcept nogil:
    probe.fingerprint = mix_hash(probe.fingerprint + 1, <uint64_t>fact)


cdef inline bint is_input(const Probe* probe, const Code* code) noexcept nogil:
    cdef const Part* part = probe.within
    cdef int index
    if not part or not code.variables & part.inner:
        return part != NULL
    # A variable from outside may share its bit with one inside.
    for index in range(part.inputs if code.kind == Kind.VARIABLE else 0):
        if &probe.run.program.codes[probe.run.history.codes[part.first + part.settings + index]] == code:
            return True
    return False


cdef void meet_input(Probe* probe, int32_t number) noexcept nogil:
    cdef size_t index
    for index in range(probe.inputs.size()):
        if probe.inputs[0][index] == number:
            return
    probe.inputs.push_back(number)


cdef void probe_binary(Probe* probe, const Code* code) noexcept nogil:
    cdef Code* codes = probe.run.program.codes.data()
    cdef Value a = probe_expression(probe, code.a), b = probe_expression(probe, code.b)
    if not is_signed(code.source) or code.mode > Op.GE or not is_defined(code.mode, code.source, b):
        note(probe, a.i)
        note(probe, b.i)
    elif code.mode >= Op.MIN:
        note(probe, a.i > b.i if code.mode == Op.LE or code.mode == Op.GT or code.mode == Op.MAX else a.i < b.i)
        note(probe, a.i == b.i and Op.EQ <= code.mode <= Op.NE)
    elif code.mode >= Op.DIV:
        note(probe, b.i)
        note(probe, a.i < 0)
        if not (probe.periodic and code.c):
            note(probe, combine(Op.DIV if code.mode <= Op.MOD else Op.FLOORDIV, code.source, 0, a, b).i)
    elif code.mode == Op.MUL and codes[code.a].variables and codes[code.b].variables:
        note(probe, a.i)
        note(probe, b.i)


cdef Value probe_expression(Probe* probe, int32_t number) noexcept nogil:
    cdef Run* run = probe.run
    cdef const Code* code = &run.program.codes[number]
    cdef const Term* term
    cdef int64_t operand
    cdef int index
    probe.depth += 1
    if not code.variables & probe.variables or not tick(run, code.weight):
        pass
    elif is_input(probe, code):
        meet_input(probe, number)
    elif probe.depth > DEEPEST or (code.kind == Kind.LINEAR and not is_signed(code.dtype)):
        note(probe, run.steps)  # unlike any other: an unsigned sum may wrap, and come round to the same value
    elif code.kind == Kind.BINARY:
        probe_binary(probe, code)
    elif code.kind == Kind.LINEAR:
        for index in range(code.b):
            term = &run.program.terms[code.a + index]
            probe_expression(probe, -term.slot if term.slot < 0 else run.program.definitions[term.slot])
    elif code.kind == Kind.CHOICE:
        probe_expression(probe, code.b if note_value(probe, code.a) else code.c)
    elif code.kind == Kind.CAST or code.kind == Kind.UNARY:
        operand = probe_expression(probe, code.a).i
        # Unless it widens.
        if not (is_signed(code.source) and is_signed(code.dtype) and byte_width(code.source) < byte_width(code.dtype)):
            note(probe, operand)
    elif code.kind == Kind.VARIABLE and code.b and run.probed_by[code.a] != probe.number:
        run.probed_by[code.a] = probe.number
        probe_expression(probe, code.b)
    probe.depth -= 1
    return evaluate(run, number)


cdef inline int64_t note_value(Probe* probe, int32_t number) noexcept nogil:
    cdef int64_t value = probe_expression(probe, number).i
    note(probe, value)
    return value


cdef void probe_iterations(Probe* probe, const Code* loop, int64_t first, int64_t count) noexcept nogil:
    cdef int64_t done
    for done in range(count):
        if not tick(probe.run, 1):
            return
        probe.run.variables[loop.a].i = first + done
        probe_statement(probe, loop.d)


cdef void probe_loop(Probe* probe, const Code* loop) noexcept nogil:
    """An inner loop is known by where its stretches lie, and by the two ends of each."""
    cdef int64_t at = probe_expression(probe, loop.b).i, stop = at + note_value(probe, loop.c)
    cdef Stretch stretch = Stretch(0, 0)
    if not probe.run.program.codes[loop.d].variables & probe.variables:
        return
    while at < stop and not probe.run.chip.fault:
        stretch = next_stretch(probe.run, loop, at, stop, stretch)
        note(probe, stretch.length)
        probe_iterations(probe, loop, at, stretch.period or stretch.length)
        at += stretch.length
        if probe.run.program.codes[loop.d].variables & variable_bit(loop.a):
            probe_iterations(probe, loop, at - stretch.period, stretch.period)


cdef void probe_afresh(Probe* probe, int32_t number) noexcept nogil:
    cdef const Code* code = &probe.run.program.codes[number]
    cdef int index
    if code.kind == Kind.LOOP:
        probe_loop(probe, code)
        return
    for index in range(code.b):
        probe_statement(probe, probe.run.program.items[code.a + index])


cdef int64_t record_probe(Probe* outer, int32_t number, uint64_t key) noexcept nogil:
    """Returns where the part's fingerprint is kept, followed by a count and the inputs that it met."""
    cdef Run* run = outer.run
    cdef vector[int32_t] inputs
    cdef size_t index
    run.probes += 1
    cdef Probe probe = Probe(
        run, outer.variables, outer.periodic, 0, 0, run.probes, &run.history.parts[number], &inputs
    )
    run.history.depth += 1
    probe_afresh(&probe, number)
    run.history.depth -= 1
    cdef int64_t place = run.history.words.size()
    run.history.words.push_back(probe.fingerprint)
    run.history.words.push_back(inputs.size())
    for index in range(inputs.size()):
        run.history.words.push_back(inputs[index])
    keep(&run.history, key, place)
    return place


cdef void probe_part(Probe* probe, int32_t number) noexcept nogil:
    cdef Run* run = probe.run
    cdef uint64_t key = input_key(run, number) if run.history.depth < DEEPEST_PART and has_room(run) else 0
    cdef int64_t index
    if not key:
        probe_afresh(probe, number)
        return
    key = mix_hash(mix_hash(~key, probe.periodic), probe.variables)
    cdef int64_t place = look_up(&run.history, key)
    count_lookup(run, number, place >= 0)
    if place < 0:
        place = record_probe(probe, number, key)
    note(probe, run.history.words[place])
    for index in range(run.history.words[place + 1]):
        probe_expression(probe, <int32_t>run.history.words[place + 2 + index])


cdef void probe_statement(Probe* probe, int32_t number) noexcept nogil:
    cdef Run* run = probe.run
    cdef const Code* code = &run.program.codes[number]
    cdef int index
    run.steps += code.weight
    if code.kind == Kind.LET and not run.program.codes[code.b].loads:
        apply_setting(run, code)
    if not code.variables & probe.variables:
        return
    run.chip.statement = code.node or run.chip.statement
    if code.kind == Kind.SEQUENCE or code.kind == Kind.LOOP:
        probe_part(probe, number)
    elif code.kind == Kind.BRANCH:
        probe_statement(probe, code.b if note_value(probe, code.a) else code.c)
    elif code.kind == Kind.REQUIRE:
        note_value(probe, code.a)
    elif code.kind == Kind.ALLOCATE:
        note_value(probe, code.c)
    elif code.kind == Kind.INSTRUCTION:
        for index in range(code.b):
            if run.program.codes[run.program.items[code.a + index]].variables and is_metered(&run.meter, code.c, index):
                note_value(probe, run.program.items[code.a + index])


cdef uint64_t fingerprint(Run* run, const Code* loop, int64_t first, int64_t period) noexcept nogil:
    run.probes += 1
    cdef Probe probe = Probe(run, variable_bit(loop.a), period > 1, 0, 0, run.probes, NULL, NULL)
    probe_iterations(&probe, loop, first, period)
    return probe.fingerprint


cdef int64_t count_alike(Run* run, const Code* loop, int64_t first, int64_t stop, int64_t period) noexcept nogil:
    """How many periods from `first` are like the first one; 0 if too few to matter."""
    cdef int64_t middle, low = SHORTEST - 1, high = (stop - first) // period  # `low` is alike, `high` is not
    if high < SHORTEST:
        return 0
    cdef uint64_t wanted = fingerprint(run, loop, first, period)
    cdef int tries = 0
    if fingerprint(run, loop, first + (high - 1) * period, period) == wanted:
        return high
    if fingerprint(run, loop, first + low * period, period) != wanted:
        return 0
    high -= 1
    while high - low > 1:
        middle = high - 1 if tries < 2 else low + (high - low) // 2  # most often, just the tail differs
        tries += 1
        if fingerprint(run, loop, first + middle * period, period) == wanted:
            low = middle
        else:
            high = middle
    return low + 1


cdef Stretch next_stretch(Run* run, const Code* loop, int64_t first, int64_t stop, Stretch previous) noexcept nogil:
    """The stretch that starts where the variable is `first`. `previous` is the one before it, or zeros."""
    cdef const Code* body = &run.program.codes[loop.d]
    if not body.variables & variable_bit(loop.a):
        return Stretch(stop - first, 1)
    cdef int64_t single = count_alike(run, loop, first, stop, 1), periodic = 0
    if body.period > 1 and single < min(<int64_t>body.period * SHORTEST, stop - first):
        periodic = count_alike(run, loop, first, stop, body.period) * body.period
    if periodic or single:
        return Stretch(periodic, body.period) if periodic > single else Stretch(single, 1)
    # Where nothing repeats, look less and less often.
    return Stretch(min(stop - first, 1 if previous.period else 2 * previous.length + 1), 0)
