# The output: statements, loops and guards as they are emitted, with their running cost and the mask in force.

# Walks a range in whole chunks, under one loop, and then what is left, under a guard if it needs one:
#     parts = split(total, chunk)
#     while next_part(em, &parts): ...emit for parts.start and parts.length...
cdef struct Parts:
    Size total
    int64_t chunk
    int stage
    Size start
    Size length

cdef struct Trial:
    Tally tally
    size_t position
    int first_setting
    bint priced_only

cdef enum:
    BEFORE_PARTS
    IN_CHUNKS
    IN_REST
    AFTER_PARTS

cdef Frame NO_FRAME  # all zeros
cdef double LEAST_TRIPS = 1.0 / 64  # with none, every way to emit a loop's body would cost the same
cdef double GREATEST_WEIGHT = 1e100  # keeps the cycles of any nest of loops finite


cdef inline Parts split(Size total, int64_t chunk) noexcept nogil:
    """`total` must be at least 1."""
    return Parts(total, chunk, 0, Size(0, 0), Size(0, 0))


cdef inline void put_call(Emitter* em, int fn, const NodeId* arguments, int count, int64_t cycles) noexcept nogil:
    put_typed_call(em, fn, DType.HANDLE, arguments, count, cycles)


cdef inline void lose_mask(Emitter* em) noexcept nogil:
    """Both modes use one register, so a switch leaves no mask that could be relied on."""
    em.tally.settings += 1
    em.tally.mask = Mask(0, 0)


cdef void put_switch(Emitter* em, int fn) noexcept nogil:
    put_call(em, fn, NULL, 0, em.machine.prices.setting)
    lose_mask(em)


cdef void put(Emitter* em, NodeId statement) noexcept nogil:
    if em.has_instructions and is_switch(called_by(em.arena, statement)):
        lose_mask(em)
    if not em.trials:
        em.stream.push_back(statement)


cdef void put_typed_call(
    Emitter* em, int fn, int dtype, const NodeId* arguments, int count, int64_t cycles
) noexcept nogil:
    cdef NodeId call
    em.tally.cycles += em.weight * cycles
    if not em.trials:
        call = make_call(em.arena, fn, dtype, CallKind.EXTERN, arguments, count)
        em.stream.push_back(make_statement(em.arena, Op.EVALUATE, em.line, call, 0, 0, 0))


cdef int rereads_in(Emitter* em, NodeId value) noexcept nogil:
    """How many of its loads `stage_rereads` will turn into transfers."""
    cdef Node* node = at(em.arena, value)
    if not node.uses & USES_GM_LOAD:
        return 0
    cdef int index
    cdef int count = node.op == Op.LOAD and at(em.arena, node.buffer).mode == Scope.GM and is_written(em, node.buffer)
    for index in range(child_count(em.arena, value)):
        count += rereads_in(em, child(em.arena, value, index))
    return count


cdef void put_store(Emitter* em, NodeId buffer, NodeId index, NodeId value) noexcept nogil:
    em.tally.cycles += em.weight * (em.machine.prices.scalar + rereads_in(em, value) * dma_cycles(em.machine, 1, 1))
    if not em.trials:
        em.stream.push_back(make_statement(em.arena, Op.STORE, em.line, buffer, index, value, 0))


cdef inline bint same_mask(Mask a, Mask b) noexcept nogil:
    return a.high == b.high and a.low == b.low


cdef inline bint is_constant(Emitter* em, Mask mask) noexcept nogil:
    return op_of(em.arena, mask.high) == Op.INT and op_of(em.arena, mask.low) == Op.INT


cdef Frame* enclosing(Emitter* em) noexcept nogil:
    """The innermost frame with a block of its own, or NULL."""
    cdef int index
    for index in range(<int>em.frames.size() - 1, -1, -1):
        if em.frames[index].op != Op.NIL:
            return &em.frames[index]
    return NULL


cdef void set_mask(Emitter* em, Mask mask) noexcept nogil:
    """Emit the setting unless it would change nothing."""
    if same_mask(mask, em.tally.mask):
        return
    cdef Frame* frame = enclosing(em)
    if frame and frame.settings == em.tally.settings:
        frame.first_setting, frame.first_mask = <int>em.stream.size(), mask
    put_call(em, Fn.SET_VECTOR_MASK, &mask.high, 2, em.machine.prices.setting)
    em.tally.settings += 1
    # A mask made at run time may mean something else by the next instruction.
    em.tally.mask = mask if is_constant(em, mask) else Mask(0, 0)


cdef NodeId numbered_name(Emitter* em, const char* stem, int number) noexcept nogil:
    cdef char name[48]
    cdef size_t length = strlen(stem)
    memcpy(name, stem, length)
    return make_string(em.arena, name, to_chars(name + length, name + sizeof(name), number).ptr - name)


cdef NodeId allocate(Emitter* em, const char* stem, int dtype, int scope, Size count) noexcept nogil:
    """A scratch buffer, which lasts to the end of the enclosing block."""
    cdef NodeId extent = node_of(em, count)
    cdef NodeId shape = make_list(em.arena, &extent, 1)
    cdef NodeId name = 0 if em.trials else numbered_name(em, stem, em.scratch_count)
    cdef NodeId buffer = fresh_buffer(em.arena, name, dtype, scope, shape)
    if not em.trials:
        em.scratch_count += 1
        em.stream.push_back(make_statement(em.arena, Op.ALLOCATE, em.line, buffer, shape, 0, 0))
    return buffer


cdef void need_slack(Emitter* em, NodeId buffer, int dtype, int64_t elements) noexcept nogil:
    """Enlarge the buffer so that an access may pass its end by this many elements of `dtype`."""
    if em.trials:
        return
    cdef int slack = <int>ceil_div(elements * byte_width(dtype), byte_width(dtype_of(em.arena, buffer)))
    if slack > note(em, buffer).slack:
        note(em, buffer).slack = slack


cdef NodeId enlarged(Emitter* em, NodeId allocation) noexcept nogil:
    cdef Node node = at(em.arena, allocation)[0]
    cdef NodeId extent = node_of(em, offset(element_count(em, node.extents), note(em, node.buffer).slack))
    note(em, node.buffer).slack = 0
    return with_slots(
        em.arena, allocation, node.buffer, make_list(em.arena, &extent, 1), node.address, node.allocated_if
    )


cdef NodeId take_block(Emitter* em, size_t position) noexcept nogil:
    """A BLOCK of the statements from `position` on, which leave the stream. Absent if there are none."""
    cdef size_t index, count = position
    cdef NodeId statement
    if counts_lanes(em):
        share_switches(em, position)
    for index in range(position, em.stream.size()):
        statement = em.stream[index]
        if op_of(em.arena, statement) == Op.ALLOCATE and noted(em, at(em.arena, statement).buffer).slack:
            statement = enlarged(em, statement)
        if statement:
            em.stream[count] = statement
            count += 1
    statement = make_block(em.arena, em.stream.data() + position, count - position) if count > position else 0
    em.stream.resize(position)
    return statement


cdef inline void push_empty_frame(Emitter* em, NodeId head) noexcept nogil:
    em.frames.push_back(NO_FRAME)
    em.frames.back().head = head


cdef inline Frame* push_frame(Emitter* em, int op, NodeId head) noexcept nogil:
    push_empty_frame(em, head)
    cdef Frame* frame = &em.frames.back()
    frame.op, frame.line, frame.position, frame.facts = op, em.line, em.stream.size(), em.knowledge.size()
    frame.weight, frame.entry = em.weight, em.tally.mask
    frame.settings, frame.first_setting = em.tally.settings, -1
    return frame


cdef void begin_for(Emitter* em, NodeId variable, NodeId start, NodeId extent, int kind) noexcept nogil:
    cdef Size trips = size_of(em, extent)
    cdef Frame* frame = push_frame(em, Op.FOR, variable)
    frame.start, frame.extent, frame.mode = start, extent, kind
    frame.runs = lower_bound(em, trips) >= 1
    em.weight = min(em.weight * max(guess(em, trips), LEAST_TRIPS if trips.expr else 0), GREATEST_WEIGHT)
    em.tally.mask = Mask(0, 0)
    know_loop(em, variable, start, extent)


cdef Size begin_loop(Emitter* em, Size extent) noexcept nogil:
    """Returns the index. A loop of one trip is not written out."""
    if equals(extent, 1):
        push_empty_frame(em, 0)
        return fixed(0)
    cdef NodeId variable = fresh_var(em.arena, 0 if em.trials else numbered_name(em, b"k", em.loop_count), DType.INT32)
    em.loop_count += not em.trials
    begin_for(em, variable, node_of(em, fixed(0)), node_of(em, extent), LoopKind.SERIAL)
    return Size(variable, 0)


cdef void begin_branch(Emitter* em, Condition condition) noexcept nogil:
    push_frame(em, Op.BRANCH, condition)
    know_condition(em, condition, True)
    em.tally.report.exact = False


cdef bint begin_if(Emitter* em, Condition condition) noexcept nogil:
    """Returns whether the arm can run."""
    if condition == ALWAYS or condition == NEVER:
        push_empty_frame(em, condition)
    else:
        begin_branch(em, condition)
    return condition != NEVER


cdef inline bint when(Emitter* em, Condition condition) noexcept nogil:
    return condition != NEVER and begin_if(em, condition)


cdef inline bint begin_else(Emitter* em) noexcept nogil:
    """Switch the branch that `begin_if` opened to its other arm. Returns whether that can run."""
    if em.frames.back().op == Op.NIL:
        return em.frames.back().head == NEVER
    begin_other_arm(em, &em.frames.back())
    return True


cdef void begin_other_arm(Emitter* em, Frame* frame) noexcept nogil:
    frame.then, frame.mode = take_block(em, frame.position), True
    frame.after_then, em.tally.mask = em.tally.mask, frame.entry
    forget(em, frame.facts)
    know_condition(em, frame.head, False)


cdef void put_counted(Emitter* em, NodeId statement, bint lifted) noexcept nogil:
    """Emit a loop or a branch, between the switches that were `lifted` out of it. They are paid for already."""
    if lifted:
        put_call(em, Fn.SET_MASK_COUNT, NULL, 0, 0)
    put(em, statement)
    if lifted:
        put_call(em, Fn.SET_MASK_NORM, NULL, 0, 0)
        em.tally.mask = Mask(0, 0)


cdef void end_branch(Emitter* em, Frame* frame) noexcept nogil:
    cdef bint lifted = counts_lanes(em) and not frame.then and lift_switches(em, frame.position)
    cdef NodeId condition = frame.head, last = take_block(em, frame.position)
    if not same_mask(em.tally.mask, frame.after_then if frame.mode else frame.entry):
        em.tally.mask = Mask(0, 0)
    if frame.then:
        put(em, make_statement(em.arena, Op.BRANCH, frame.line, condition, frame.then, last, 0))
    elif last:
        condition = make_not(em.arena, condition) if frame.mode else condition
        put_counted(em, make_statement(em.arena, Op.BRANCH, frame.line, condition, last, 0, 0), lifted)


cdef void end_for(Emitter* em, Frame* frame, double inner_weight) noexcept nogil:
    cdef int settings = em.tally.settings - frame.settings
    # If a trip ends with the mask that it began by setting, setting it once before the loop is enough.
    cdef bint hoist = frame.first_setting >= 0 and not em.handwritten and same_mask(frame.first_mask, em.tally.mask)
    if hoist and not em.trials:
        em.stream[frame.first_setting] = 0
    cdef bint lifted = counts_lanes(em) and not hoist and lift_switches(em, frame.position)
    cdef NodeId body = take_block(em, frame.position)
    if hoist:
        em.tally.cycles -= inner_weight * em.machine.prices.setting
        em.tally.settings, em.tally.mask = frame.settings, frame.entry
        set_mask(em, frame.first_mask)
        em.tally.settings += settings - 1
    elif not settings:
        em.tally.mask = frame.entry
    elif not frame.runs:
        em.tally.mask = Mask(0, 0)
    cdef Node loop = new_node(
        Op.FOR, DType.VOID, frame.mode, 1, frame.head, frame.start, frame.extent, body, frame.line
    )
    if body:
        put_counted(em, add_node(em.arena, loop), lifted)


cdef void end_block(Emitter* em) noexcept nogil:
    cdef Frame frame = em.frames.back()
    cdef double inner_weight = em.weight
    em.frames.pop_back()
    forget(em, frame.facts)
    em.weight = frame.weight
    if frame.op == Op.FOR:
        end_for(em, &frame, inner_weight)
    else:
        end_branch(em, &frame)


cdef inline void end(Emitter* em) noexcept nogil:
    if em.frames.back().op == Op.NIL:
        em.frames.pop_back()
    else:
        end_block(em)


cdef inline void end_to(Emitter* em, size_t depth) noexcept nogil:
    """Close frames until `depth` are left."""
    while em.frames.size() > depth:
        end(em)


cdef inline bint next_part(Emitter* em, Parts* parts) noexcept nogil:
    if parts.stage == AFTER_PARTS:
        return False
    if parts.stage == BEFORE_PARTS and upper_bound(em, parts.total) <= parts.chunk:
        parts.stage, parts.length = AFTER_PARTS, parts.total
        return True
    return next_of_several(em, parts)


cdef bint next_of_several(Emitter* em, Parts* parts) noexcept nogil:
    cdef Size chunks
    if parts.stage != BEFORE_PARTS:
        end(em)
    if parts.stage == IN_REST:
        return False
    chunks = quotient(em, parts.total, parts.chunk)
    if parts.stage == BEFORE_PARTS:
        parts.stage, parts.length = IN_CHUNKS, fixed(parts.chunk)
        parts.start = scaled(em, begin_loop(em, chunks), parts.chunk)
        return True
    parts.stage, parts.length = IN_REST, remainder(em, parts.total, parts.chunk)
    parts.start = scaled(em, chunks, parts.chunk)
    return when(em, at_least(em, parts.length, 1))


cdef void begin_trial(Emitter* em, Trial* trial, bint priced_only) noexcept nogil:
    """Start output that `discard` can take back. A trial that is `priced_only` must be discarded."""
    cdef Frame* frame = enclosing(em)
    em.trials += priced_only
    trial.tally = em.tally
    trial.position, trial.priced_only = em.stream.size(), priced_only
    trial.first_setting = frame.first_setting if frame else -1


cdef inline double trial_cycles(Emitter* em, Trial* trial) noexcept nogil:
    """Giving up the other cores counts as very dear."""
    return (em.tally.cycles - trial.tally.cycles) * (1 if em.tally.one_core == trial.tally.one_core else 1e6)


cdef double discard(Emitter* em, Trial* trial) noexcept nogil:
    """Take back what the trial emitted, and return its cycles."""
    cdef double cycles = trial_cycles(em, trial)
    cdef Frame* frame = enclosing(em)
    if frame:
        frame.first_setting = trial.first_setting
    em.tally = trial.tally
    em.stream.resize(trial.position)
    em.trials -= trial.priced_only
    return cycles
