# Tells when a statement comes again with the same inputs: the values, fixed while it runs, on which its cost depends.
#
# The tiles of a product lie at places that never repeat, but their sizes do.

cdef enum:
    SMALLEST_PART = 8  # instructions, below which metering is cheaper than looking up
    FIRST_CREDIT = 256
    CREDIT_FOR_HIT = 8
    MOST_ENTRIES = 1 << 17
    MOST_INPUTS = 256
    DEEPEST_PART = 32  # each one that is being recorded takes some stack

cdef cppclass PartSurvey:
    int32_t part
    uint64_t inner
    int64_t size
    vector[int32_t] settings
    vector[int32_t] pending  # expressions


cdef void reset_history(Run* run, bint is_wanted) noexcept nogil:
    cdef History* history = &run.history
    history.parts.assign(run.program.codes.size() if is_wanted else 0, Part(False, 0, 0, 0, 0, 0))
    history.seen.assign(history.parts.size(), 0)
    history.bound.assign(run.program.definitions.size(), 0)
    reset_memo(&history.places)
    history.codes.clear()
    history.effects.clear()
    history.words.clear()
    history.depth = 0


cdef inline int64_t look_up(History* history, uint64_t key) noexcept nogil:
    """-1 if nothing is kept under the key."""
    return recall(&history.places, key | 1) - 1


cdef inline void keep(History* history, uint64_t key, int64_t place) noexcept nogil:
    remember(&history.places, key | 1, <int32_t>place + 1)


cdef void survey_statement(Run* run, PartSurvey* survey, int32_t number, int depth) noexcept nogil:
    """`depth` counts the loops and branches around it within the part."""
    cdef const Code* code = &run.program.codes[number]
    cdef const Code* value
    cdef int index
    if code.kind == Kind.SEQUENCE:
        for index in range(code.b):
            survey_statement(run, survey, run.program.items[code.a + index], depth)
    elif code.kind == Kind.LOOP:
        survey.inner |= variable_bit(code.a)
        survey.size += SMALLEST_PART // 2
        run.history.bound[code.a] = survey.part
        survey.pending.push_back(code.b)
        survey.pending.push_back(code.c)
        survey_statement(run, survey, code.d, depth + 1)
    elif code.kind == Kind.BRANCH:
        survey.pending.push_back(code.a)
        survey_statement(run, survey, code.b, depth + 1)
        survey_statement(run, survey, code.c, depth + 1)
    elif code.kind == Kind.INSTRUCTION:
        survey.size += 1
        for index in range(code.b):
            if is_metered(&run.meter, code.c, index):
                survey.pending.push_back(run.program.items[code.a + index])
    elif code.kind == Kind.REQUIRE and not run.program.codes[code.a].loads:
        survey.pending.push_back(code.a)
    elif code.kind == Kind.LET or (code.kind == Kind.ALLOCATE and code.c and run.meter.has_banks):
        value = &run.program.codes[code.b if code.kind == Kind.LET else code.c]
        if code.kind == Kind.LET:
            run.history.bound[code.a] = survey.part
        else:
            survey.pending.push_back(code.c)
        # What stands outside all its loops and branches may be read after it, by a core that has not yet run it.
        if code.kind == Kind.ALLOCATE and not (value.variables or run.meter.is_mixed):
            return
        if not (value.loads or (depth and value.variables & survey.inner)):
            survey.settings.push_back(number)


cdef bint find_inputs(Run* run, PartSurvey* survey) noexcept nogil:
    """Add the largest expressions that no loop in the part changes to the codes. False if one is not a number."""
    cdef const Code* code
    cdef const Term* term
    cdef int32_t number
    cdef int index
    cdef bint is_outer
    while not survey.pending.empty():
        number = survey.pending.back()
        survey.pending.pop_back()
        code = &run.program.codes[number]
        if not code.variables or run.history.seen[number] == survey.part:
            continue
        run.history.seen[number] = survey.part
        if code.kind > Kind.CHOICE or code.loads:
            return False
        is_outer = code.kind == Kind.VARIABLE and run.history.bound[code.a] != survey.part
        if is_outer or not code.variables & survey.inner:
            run.history.codes.push_back(number)
        elif code.kind == Kind.LINEAR:
            for index in range(code.b):
                term = &run.program.terms[code.a + index]
                survey.pending.push_back(-term.slot if term.slot < 0 else run.program.definitions[term.slot])
        elif code.kind == Kind.VARIABLE:
            survey.pending.push_back(code.b)
        else:
            survey.pending.push_back(code.a)
            survey.pending.push_back(code.b if code.kind == Kind.BINARY or code.kind == Kind.CHOICE else 0)
            survey.pending.push_back(code.c if code.kind == Kind.CHOICE else 0)
    return True


cdef void survey_part(Run* run, int32_t number) noexcept nogil:
    cdef Part* part = &run.history.parts[number]
    cdef PartSurvey survey
    cdef size_t index
    survey.part, survey.inner, survey.size = number, 0, 0
    survey_statement(run, &survey, number, 0)
    part[0] = Part(True, <int32_t>run.history.codes.size(), <int32_t>survey.settings.size(), 0, survey.inner, 0)
    if survey.size < SMALLEST_PART or part.settings > MOST_INPUTS:
        return
    for index in range(survey.settings.size()):
        run.history.codes.push_back(survey.settings[index])
    if find_inputs(run, &survey):
        part.inputs = <int32_t>run.history.codes.size() - part.first - part.settings
        part.credit = FIRST_CREDIT if part.inputs <= MOST_INPUTS else 0


cdef inline void apply_setting(Run* run, const Code* code) noexcept nogil:
    """A let or an allocation, as far as prices need it."""
    if code.kind == Kind.LET:
        run.variables[code.a], run.probed_by[code.a] = evaluate(run, code.b), 0
    else:
        run.regions[code.a].address = evaluate(run, code.c).i


cdef uint64_t input_key(Run* run, int32_t number) noexcept nogil:
    """A hash of the statement and its inputs as they are now; 0 if it is not to be looked up."""
    cdef uint64_t key = mix_hash(0, number)
    cdef int index
    if run.history.parts.empty() or run.chip.fault:
        return 0
    cdef Part* part = &run.history.parts[number]
    if not part.is_surveyed:
        survey_part(run, number)
    if part.credit <= 0:
        return 0
    cdef const int32_t* codes = run.history.codes.data() + part.first
    for index in range(part.settings):
        apply_setting(run, &run.program.codes[codes[index]])
    for index in range(part.settings, part.settings + part.inputs):
        key = mix_hash(key + 1, fetch(run, codes[index]).i)
    run.steps += part.settings + part.inputs
    if run.chip.fault:  # perhaps in something that a branch would have skipped
        run.chip.fault = Fault.NO_FAULT
        return 0
    return mix_hash(key, 1) | 1


cdef inline void count_lookup(Run* run, int32_t number, bint hits) noexcept nogil:
    run.history.parts[number].credit += CREDIT_FOR_HIT if hits else -1


cdef inline bint has_room(Run* run) noexcept nogil:
    return run.history.places.count < MOST_ENTRIES and not run.chip.fault
