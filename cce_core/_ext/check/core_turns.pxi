# Runs or meters the cores of a mixed launch by turns: each goes on until it must wait for another.
#
# Only the statements around a cross-core call are walked here, on a stack that can be put aside. All others are handed
# whole to the simulator or the meter.

cdef struct Frame:
    int32_t code
    int64_t next  # item of a sequence, or value of a loop's variable
    int64_t stop

cdef cppclass Turn:  # a core's state while others run
    vector[Frame] frames
    vector[Value] variables
    vector[Region] regions
    Registers registers
    Region* wholes[SCOPE_COUNT]
    int64_t spoiled[SCOPE_COUNT]
    Reading reading
    int64_t copies  # the cores that it stands for
    bint worked
    int stopped_at  # the statement

cdef cppclass Launch:
    Exchange exchange
    vector[Turn] turns  # one for each member
    vector[int32_t] members  # by the meter's number of a core: the member that stands for it, or -1
    Storage* storage  # NULL if it is only metered


cdef void set_block(Run* run, int kind, int64_t block) noexcept nogil:
    run.chip.kind = kind
    if run.program.core_count:
        run.variables[run.program.core_slot].i = block
    if run.program.kind_slot >= 0:
        run.variables[run.program.kind_slot].i = kind == Core.CUBE_CORE


cdef inline int kind_of(const Member* member) noexcept nogil:
    return Core.CUBE_CORE if member.is_cube else Core.VECTOR_CORE


cdef void enlist(Run* run, Launch* launch, int kind, int block, int model) noexcept nogil:
    """Add a core, for which `model`, a block of the same kind, stands."""
    cdef int core = core_for(run.chip.machine, kind, block)
    if model == block:
        launch.members[core] = <int32_t>launch.exchange.members.size()
        add_member(&launch.exchange, kind == Core.CUBE_CORE, block)
    else:
        launch.members[core] = launch.members[core_for(run.chip.machine, kind, model)]


cdef void list_blocks(Run* run, Launch* launch, int kind, int64_t count, vector[int32_t]* models) noexcept nogil:
    cdef int32_t block
    if launch.storage:
        for block in range(count):
            models.push_back(block)
    else:
        set_block(run, kind, 0)
        find_alike_blocks(run, count, models)


cdef void enlist_groups(Run* run, Launch* launch, int64_t groups) noexcept nogil:
    """Alike groups see the same signals at the same times, and so do a group's vector cores if they are alike."""
    cdef vector[int32_t] vectors, cubes
    cdef bint has_cubes = run.program.kind_slot >= 0
    cdef int group, model
    list_blocks(run, launch, Core.VECTOR_CORE, 2 * groups, &vectors)
    list_blocks(run, launch, Core.CUBE_CORE, groups if has_cubes else 0, &cubes)
    launch.members.assign(run.meter.busy.size(), -1)
    for group in range(0 if run.chip.fault else groups):
        model = 0
        while (
            vectors[2 * model] != vectors[2 * group] or vectors[2 * model + 1] != vectors[2 * group + 1]
            or (has_cubes and cubes[model] != cubes[group])
        ):
            model += 1
        if has_cubes:
            enlist(run, launch, Core.CUBE_CORE, group, model)
        enlist(run, launch, Core.VECTOR_CORE, 2 * group, 2 * model)
        enlist(run, launch, Core.VECTOR_CORE, 2 * group + 1, 2 * model + (vectors[2 * group] != vectors[2 * group + 1]))


cdef void push_frame(Run* run, Turn* turn, int32_t number) noexcept nogil:
    cdef const Code* code = &run.program.codes[number]
    cdef Frame frame = Frame(number, 0, code.b)
    if code.crosses_cores:
        run.chip.statement = code.node or run.chip.statement
        charge_work(&run.meter, &run.chip, code.work, 1)
        if code.kind == Kind.LOOP:
            frame.next = evaluate(run, code.b).i
            frame.stop = frame.next + evaluate(run, code.c).i
    turn.frames.push_back(frame)


cdef bint pass_crossing(Run* run, Launch* launch, const Code* code) noexcept nogil:
    """False if the core must stop here."""
    cdef Operand operands[MAX_OPERANDS]
    cdef int position
    if code.kind == Kind.NATIVE:
        return run_native(run, launch.storage, run.chip.core - 1)
    run.chip.statement = code.node
    for position in range(code.b):
        evaluate_operand(run, run.program.items[code.a + position], operands + position)
    return not run.chip.fault and cross(run, code.c, operands, code.b)


cdef void advance(Run* run, Launch* launch, Turn* turn) noexcept nogil:
    cdef Frame* frame
    cdef const Code* code
    while not turn.frames.empty() and tick(run, 1):
        frame = &turn.frames.back()
        code = &run.program.codes[frame.code]
        if not code.crosses_cores:
            if launch.storage:
                run_statement(run, launch.storage, frame.code)
            else:
                meter_statement(run, frame.code)
            turn.frames.pop_back()
        elif code.kind == Kind.INSTRUCTION or code.kind == Kind.NATIVE:
            if not pass_crossing(run, launch, code):
                turn.stopped_at = run.chip.statement
                return
            turn.frames.pop_back()
        elif code.kind == Kind.BRANCH:
            turn.frames.pop_back()
            push_frame(run, turn, code.b if evaluate(run, code.a).i else code.c)
        elif frame.next >= frame.stop:
            turn.frames.pop_back()
        elif code.kind == Kind.LOOP:
            run.variables[code.a].i = frame.next
            frame.next += 1
            push_frame(run, turn, code.d)
        else:
            frame.next += 1
            push_frame(run, turn, run.program.items[code.a + frame.next - 1])


cdef void open_turns(Run* run, Launch* launch) noexcept nogil:
    cdef Turn* turn
    cdef size_t index, count = launch.exchange.members.size()
    launch.turns.resize(count)
    reset_registers(&run.chip)
    for index in range(count):
        turn = &launch.turns[index]
        set_block(run, kind_of(&launch.exchange.members[index]), launch.exchange.members[index].block)
        turn.variables, turn.regions, turn.registers = run.variables, run.regions, run.chip.registers
        turn.copies = turn.reading.clock_count = turn.worked = 0
        memset(turn.wholes, 0, sizeof(turn.wholes))
        memset(turn.spoiled, 0, sizeof(turn.spoiled))
    for index in range(launch.members.size()):
        if launch.members[index] >= 0:
            launch.turns[launch.members[index]].copies += 1
    if launch.storage:
        launch.storage.stores.resize(count * (run.regions.size() + SCOPE_COUNT))


cdef void swap_memory(Run* run, Turn* turn) noexcept nogil:
    run.variables.swap(turn.variables)
    run.regions.swap(turn.regions)
    run.chip.regions = run.regions.data()


cdef void resume(Run* run, Launch* launch, int index) noexcept nogil:
    cdef Turn* turn = &launch.turns[index]
    cdef Member* member = &launch.exchange.members[index]
    swap_memory(run, turn)
    run.chip.kind, run.chip.core, run.chip.registers = kind_of(member), index + 1, turn.registers
    memcpy(run.chip.wholes, turn.wholes, sizeof(turn.wholes))
    if run.chip.checks_races:
        run.chip.order = &run.chip.orders[index]
    if launch.storage:
        launch.storage.row = index * (run.regions.size() + SCOPE_COUNT)
        memcpy(launch.storage.spoiled, turn.spoiled, sizeof(turn.spoiled))
    start_block(&run.meter, run.chip.kind, member.block)
    if turn.reading.clock_count:
        memcpy(run.meter.now.pipes, turn.reading.pipes, sizeof(turn.reading.pipes))
        memcpy(run.meter.now.clocks, turn.reading.clocks, turn.reading.clock_count * sizeof(int64_t))
    else:
        push_frame(run, turn, run.program.body)


cdef void suspend(Run* run, Launch* launch, Turn* turn) noexcept nogil:
    swap_memory(run, turn)
    turn.registers = run.chip.registers
    memcpy(turn.wholes, run.chip.wholes, sizeof(turn.wholes))
    if launch.storage:
        memcpy(turn.spoiled, launch.storage.spoiled, sizeof(turn.spoiled))
    take_reading(&run.meter, &turn.reading)


cdef void finish_turn(Run* run, Launch* launch, int index) noexcept nogil:
    cdef CoreTime spent = block_time(&run.meter, launch.turns[index].worked)
    cdef size_t core
    if run.chip.checks_races:
        finish_core(&run.chip)
    for core in range(launch.members.size()):
        if launch.members[core] == index:
            add_time(&run.meter.busy[core], &spent)


cdef bint take_turn(Run* run, Launch* launch, int index) noexcept nogil:
    """Returns whether the core is left waiting."""
    cdef Turn* turn = &launch.turns[index]
    cdef int64_t work = work_done(&run.meter)
    cdef Reading before
    if turn.frames.empty() and turn.reading.clock_count:
        return False
    take_reading(&run.meter, &before)
    before.clock_count = 0
    resume(run, launch, index)
    advance(run, launch, turn)
    turn.worked |= work_done(&run.meter) != work
    if turn.frames.empty():
        finish_turn(run, launch, index)
    suspend(run, launch, turn)
    extrapolate(run, &before, turn.copies - 1)
    return not turn.frames.empty()


cdef bint run_by_turns(Run* run, Storage* storage, int64_t blocks, bint backwards) noexcept nogil:
    """Without `storage` the cores are only metered."""
    cdef Launch launch
    cdef int64_t calls = -1
    cdef int step, index, waiting = 0
    launch.storage = storage
    enlist_groups(run, &launch, blocks // 2)
    open_exchange(&run.chip, &launch.exchange, blocks // 2)
    open_turns(run, &launch)
    while waiting >= 0 and launch.exchange.calls != calls and not run.chip.fault:
        calls, waiting = launch.exchange.calls, -1
        for step in range(<int>launch.turns.size()):
            index = <int>launch.turns.size() - 1 - step if backwards else step
            if not run.chip.fault and take_turn(run, &launch, index) and waiting < 0:
                waiting = index
    if run.chip.fault:
        pass
    elif waiting >= 0:
        run.chip.statement = launch.turns[waiting].stopped_at
        report_deadlock(&run.chip, waiting)
    else:
        close_exchange(&run.chip)
    run.chip.exchange = NULL
    return not run.chip.fault
