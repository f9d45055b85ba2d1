# Places the flags and barriers that order conflicting accesses.
#
# A flag's set and wait stand in one block, between its statements, so they pair up on every path. Blocks are scanned
# from the inside out. A scan replays what is already placed with a vector clock, so nothing is added for a hazard that
# other flags cover. All flags are placed before any barrier, because a round trip through another pipe does a barrier's
# work.
#
# A loop body is scanned for a second lap, for hazards with earlier iterations. With two copies of some buffers, that
# is done for a lap with the other copies and for one with the same, so the flags are right in any order of turns.
# Hazards between buffers that a loop declares are settled by that loop, for all its runs: the loops around it need
# not wait for it to end.

cdef enum SyncKind:
    BARRIER
    FORWARD  # set and waited for in one pass through a block
    CARRIED  # waited for in the next iteration, so also set before the nest of loops and waited for after it
    DROPPED  # replaced by a flag that is set later

cdef enum:
    LOOK_BACK = 1000  # unordered accesses compared with one; any before them are taken to conflict
    LIST_COUNT = 4 * PIPE_COUNT

cdef struct Clocks:  # a time is a step's index, plus the number of steps for each earlier lap
    int known[PIPE_COUNT][PIPE_COUNT]  # [q][p]: p's work up to this time is complete before q's next instruction
    int latest[PIPE_COUNT]  # each pipe's last work

cdef struct Passed:  # a statement of the scanned block, and the clocks after it
    int step
    int time
    Clocks clocks

cdef struct Pending:  # an access of the first lap
    int access
    int passed
    int64_t mask  # the `area_mask` of this access and of all before it in its list

cdef cppclass Scan:
    Program* program
    Schedule* schedule
    bint barriers  # whether hazards within a pipe are sought, or those between pipes
    int body
    int loop  # 0 unless the body is a loop's
    int lap
    bint same_turn  # the second lap has the same copies as the first
    int epoch  # the time of step 0 in this lap
    int statement  # the one of the block that is being replayed
    size_t lap_start  # in `passed`
    vector[Clocks] paths  # the current clocks last, after those of the ways round the enclosing loops and branches
    vector[Passed] passed
    vector[vector[Pending]] pending  # by `list_of`


cdef inline int gap_before(int step) noexcept nogil:
    """Gaps name the places where calls are put. Those between the statements of one block rise in program order."""
    return 2 * step


cdef inline int gap_after(int step) noexcept nogil:
    """Of a BODY, the gap before its first statement."""
    return 2 * step + 1


cdef inline int list_of(int pipe, bint in_gm, bint writes) noexcept nogil:
    return 4 * pipe + 2 * in_gm + writes


cdef inline int64_t area_mask(Program* program, MemoryAccess* access) noexcept nogil:
    """Accesses with no bit in common cannot conflict."""
    cdef int scope = program.buffers[access.buffer].scope
    return 1LL << (access.buffer % 63 if scope == Scope.GM else scope)


cdef int declaring_loop(Program* program, Buffer* first, Buffer* second) noexcept nogil:
    """The innermost loop that declares both; 0 if none does."""
    cdef int loop = first.loop
    while loop and not contains(program, loop, second.declaration):
        loop = program.steps[loop].loop
    return loop


cdef inline bint trips_are_apart(Program* program, int loop, Buffer* buffer) noexcept nogil:
    """A parallel loop promises it of bytes. Older chips write whole blocks of GM, and lowering spare lanes of UB."""
    if at(program.arena, program.steps[loop].node).mode != LoopKind.PARALLEL:
        return False
    if feeds_cube(buffer.scope):
        return buffer.declaration < loop and program.context.machine.cubes
    if buffer.declaration and program.steps[loop].sets_state:  # signals may let trips take turns in a slot
        return False
    return buffer.node and buffer.scope == Scope.GM and program.context.machine.copies_bytes


cdef bint advances_by_its_count(Program* program, MemoryAccess* access, NodeId variable, int level) noexcept nogil:
    """Whether it is `count` runs from `variable*count` on, and so never meets itself, though the count is unknown."""
    cdef StridedTerm* runs = NULL
    cdef StridedTerm* start = NULL
    cdef StridedTerm* term
    cdef int index
    for index in range(access.first_term, access.first_term + access.term_count):
        term = &program.terms[index]
        if term.level <= level:
            continue
        if not runs and term.limit and term.atom != variable:
            runs = term
        elif not start and op_of(program.arena, term.atom) == Op.MUL:
            start = term
        else:
            return False
    if not runs or not start or not access.run <= runs.stride <= start.stride:
        return False
    cdef Node* product = at(program.arena, start.atom)
    cdef NodeId count = product.right if product.left == variable else product.left if product.right == variable else 0
    return count and as_limit(program, count) == runs.limit and level_of(program, count) <= level


cdef bint conflict(Scan* scan, MemoryAccess* earlier, MemoryAccess* later) noexcept nogil:
    cdef Program* program = scan.program
    cdef Buffer* first = &program.buffers[earlier.buffer]
    cdef Buffer* second = &program.buffers[later.buffer]
    cdef int64_t shift = second.address - first.address
    cdef int owner, level = program.steps[scan.body].depth
    cdef NodeId advanced = 0
    if earlier.buffer == ATOMIC_MODE and earlier.pipe != later.pipe:
        return False
    if first != second:
        if first.scope != second.scope or first.scope == Scope.GM:
            return False
        if not -(second.bytes << second.doubled) < shift < first.bytes << first.doubled:
            return False
    if scan.lap:
        if scan.same_turn != (first == second and first.doubled and first.loop == scan.loop):
            return False
        owner = declaring_loop(program, first, second)
        if owner > scan.loop or (first == second and trips_are_apart(program, scan.loop, first)):
            return False
        if owner == scan.loop and program.steps[owner].loop:
            level = 0
        else:
            level, advanced = level - 1, at(program.arena, program.steps[scan.loop].node).variable
    if advanced and earlier == later and advances_by_its_count(program, later, advanced, level):
        return False
    if first != second and (first.doubled or second.doubled or first.start or second.start):
        return True
    if later.high + shift <= earlier.low or earlier.high <= later.low + shift:
        return False
    return may_overlap(footprint_of(program, earlier, 0), footprint_of(program, later, shift), level, advanced)


cdef void find_rival(
    Scan* scan, MemoryAccess* access, vector[Pending]* rivals, int known, Pending* found
) noexcept nogil:
    """Make `found` the latest of the rivals that conflicts with the access and is not complete at `known`."""
    cdef int64_t area = area_mask(scan.program, access)
    cdef Pending* rival = rivals.data() + rivals.size()
    cdef MemoryAccess* earlier
    cdef int compared = 0
    while rival != rivals.data():
        rival -= 1
        earlier = &scan.program.accesses[rival.access]
        if earlier.step <= known or rival.access <= found.access or not rival.mask & area:
            return
        compared += 1
        if compared > LOOK_BACK or conflict(scan, earlier, access):
            found[0] = rival[0]
            return


cdef inline void capture(Sync* sync, Clocks* clocks, int time) noexcept nogil:
    cdef int pipe
    for pipe in range(PIPE_COUNT):
        sync.covers[pipe] = clocks.known[sync.source][pipe]
    sync.covers[sync.source] = time


cdef inline void acquire(Sync* sync, Clocks* clocks) noexcept nogil:
    cdef int pipe
    for pipe in range(PIPE_COUNT):
        clocks.known[sync.sink][pipe] = max(clocks.known[sync.sink][pipe], sync.covers[pipe])


cdef void link_wait(Schedule* schedule, int index) noexcept nogil:
    cdef Sync* sync = &schedule.syncs[index]
    sync.next_wait, schedule.gaps[sync.wait_gap // 2].waits = schedule.gaps[sync.wait_gap // 2].waits, index
    if sync.kind == CARRIED:
        sync.next_carried, schedule.gaps[sync.body - 1].carried = schedule.gaps[sync.body - 1].carried, index


cdef void link_set(Schedule* schedule, int index) noexcept nogil:
    cdef Sync* sync = &schedule.syncs[index]
    sync.next_set, schedule.gaps[sync.set_gap // 2].sets = schedule.gaps[sync.set_gap // 2].sets, index


cdef int add_wait(Scan* scan, int kind, int source, int sink, int statement) noexcept nogil:
    """A new Sync that is waited for before a statement. Any like it there is too early."""
    cdef Schedule* schedule = scan.schedule
    cdef int index = schedule.gaps[statement].waits
    cdef Sync* other
    cdef Sync sync
    memset(&sync, 0, sizeof(Sync))
    sync.kind, sync.source, sync.sink, sync.by_turn = kind, source, sink, kind == CARRIED and scan.same_turn
    sync.body, sync.wait_gap = scan.body, gap_before(statement)
    while index:
        other = &schedule.syncs[index]
        if other.source == source and other.sink == sink and other.by_turn == sync.by_turn:
            other.kind = DROPPED
        index = other.next_wait
    index = <int>schedule.syncs.size()
    schedule.syncs.push_back(sync)
    link_wait(schedule, index)
    return index


cdef size_t next_work(Scan* scan, size_t first, int pipe) noexcept nogil:
    """The first statement from `first` on, among those of earlier laps, with work for the pipe."""
    while first < scan.lap_start and not scan.program.steps[scan.passed[first].step].pipes >> pipe & 1:
        first += 1
    return first


cdef void add_reply(Scan* scan, int source, int sink, const Passed* last) noexcept nogil:
    """Unless a flag always tells it, tell the pipe that frees a copy that the current statement has taken it.

    Flags in a loop that may not run are enough for the data, but leave the pipe free to set its own flag twice.
    """
    if last.step <= scan.statement or last.clocks.known[source][sink] >= scan.statement:
        return
    cdef int index = scan.schedule.gaps[last.step].waits
    while index:
        if scan.schedule.syncs[index].source == sink and scan.schedule.syncs[index].sink == source:
            return
        index = scan.schedule.syncs[index].next_wait
    index = add_wait(scan, FORWARD, sink, source, last.step)
    scan.schedule.syncs[index].set_gap = gap_after(scan.statement)
    link_set(scan.schedule, index)


cdef void add_barrier(Scan* scan, int pipe) noexcept nogil:
    """One that is for the iteration before goes before all the pipe's work, where it parts no two instructions."""
    cdef int statement = scan.passed[next_work(scan, 1, pipe)].step if scan.lap else scan.statement
    add_wait(scan, BARRIER, pipe, pipe, statement)
    scan.schedule.syncs.back().covers[pipe] = scan.epoch + statement - 1


cdef void add_flag(Scan* scan, int source, int sink, size_t after) noexcept nogil:
    """Make `sink` wait, before the current statement, for the work of `source` up to the statement passed `after`."""
    cdef size_t position = scan.passed.size() - scan.lap_start
    if scan.lap and scan.same_turn:
        after = max(after, position)
        add_reply(scan, source, sink, &scan.passed[after])
    elif scan.lap and (after < position or next_work(scan, after + 1, source) == scan.lap_start):
        after = scan.lap_start
    cdef int index = add_wait(scan, CARRIED if after < scan.lap_start else FORWARD, source, sink, scan.statement)
    cdef Sync* sync = &scan.schedule.syncs[index]
    sync.set_gap = gap_after(scan.passed[after].step)
    link_set(scan.schedule, index)
    capture(sync, &scan.passed[after].clocks, scan.passed[after].time)


cdef void resolve(Scan* scan, int sink, Pending* rivals) noexcept nogil:
    """Order `sink` after a rival on each pipe. The latest goes first, since it may have waited for the others."""
    cdef int pipe, source
    cdef size_t path
    while True:
        source = 0
        for pipe in range(PIPE_COUNT):
            if rivals[pipe].access > rivals[source].access:
                source = pipe
        if rivals[source].access < 0:
            return
        if scan.program.accesses[rivals[source].access].step > scan.paths.back().known[sink][source]:
            if source == sink:
                add_barrier(scan, sink)
            else:
                add_flag(scan, source, sink, rivals[source].passed)
            for path in range(scan.paths.size()):
                acquire(&scan.schedule.syncs.back(), &scan.paths[path])
        rivals[source].access = -1


cdef inline bint keeps_own_order(Program* program, int pipe) noexcept nogil:
    return pipe == Pipe.S or (pipe == Pipe.M and not program.has_short_mad)


cdef void check_accesses(Scan* scan, int step) noexcept nogil:
    """Order the step's own accesses after the pending ones. Those of one pipe are adjacent."""
    cdef Program* program = scan.program
    cdef Pending rivals[PIPE_COUNT]
    cdef MemoryAccess* access
    cdef int pipe, known, sink, index = program.steps[step].first_access, end = program.steps[step].end_access
    cdef int others = program.steps[scan.body].pipes
    cdef bint in_gm
    while index < end:
        sink = program.accesses[index].pipe
        for pipe in range(PIPE_COUNT):
            rivals[pipe].access = -1
        while index < end and program.accesses[index].pipe == sink:
            access = &program.accesses[index]
            index += 1
            if scan.barriers and keeps_own_order(program, sink):
                continue
            in_gm = program.buffers[access.buffer].scope == Scope.GM
            for pipe in range(PIPE_COUNT):
                if others >> pipe & 1 and (pipe == sink) == scan.barriers:
                    known = scan.paths.back().known[sink][pipe]
                    find_rival(scan, access, &scan.pending[list_of(pipe, in_gm, True)], known, &rivals[pipe])
                    if access.writes:
                        find_rival(scan, access, &scan.pending[list_of(pipe, in_gm, False)], known, &rivals[pipe])
        resolve(scan, sink, rivals)
        scan.paths.back().latest[sink] = scan.epoch + step


cdef void replay_sets(Scan* scan, int index, int time) noexcept nogil:
    while index:
        capture(&scan.schedule.syncs[index], &scan.paths.back(), time)
        index = scan.schedule.syncs[index].next_set


cdef inline bint informs(Scan* scan, Sync* sync) noexcept nogil:
    """Whether a wait is sure to see the last set that was replayed."""
    if sync.kind != CARRIED:
        return sync.kind != DROPPED
    if sync.body == scan.body:
        return scan.same_turn or not sync.by_turn
    return not scan.program.steps[sync.body - 1].loop


cdef void replay_waits(Scan* scan, int index, int time) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &scan.schedule.syncs[index]
        if sync.kind == BARRIER:
            sync.covers[sync.sink] = time
        if informs(scan, sync):
            acquire(sync, &scan.paths.back())
        index = sync.next_wait


cdef void replay_carried(Scan* scan, int loop, bint waits) noexcept nogil:
    """The sets before a loop, or the waits after it. A loop inside another has neither."""
    cdef int index = scan.schedule.gaps[loop].carried if loop == scan.loop or not scan.program.steps[loop].loop else 0
    while index:
        if not waits:
            capture(&scan.schedule.syncs[index], &scan.paths.back(), scan.epoch + loop - 1)
        elif scan.schedule.syncs[index].kind != DROPPED:
            acquire(&scan.schedule.syncs[index], &scan.paths.back())
        index = scan.schedule.syncs[index].next_carried


cdef inline void fork(Scan* scan) noexcept nogil:
    scan.paths.push_back(scan.paths.back())


cdef inline void switch_paths(Scan* scan) noexcept nogil:
    cdef Clocks* pair = &scan.paths.back() - 1
    pair[0], pair[1] = pair[1], pair[0]


cdef void join(Scan* scan, int time) noexcept nogil:
    """Keep what holds on both of the last two paths. One with nothing pending on a pipe knows all of it."""
    cdef Clocks* one = &scan.paths.back()
    cdef Clocks* other = one - 1
    cdef int sink, source
    for source in range(PIPE_COUNT):
        for sink in range(PIPE_COUNT):
            other.known[sink][source] = min(
                one.known[sink][source] if one.known[sink][source] < one.latest[source] else time,
                other.known[sink][source] if other.known[sink][source] < other.latest[source] else time,
            )
        other.latest[source] = max(one.latest[source], other.latest[source])
    scan.paths.pop_back()


cdef void replay_body(Scan* scan, int body) noexcept nogil:
    cdef int step = body + 1
    if scan.program.steps[body].first_access < scan.program.steps[body].end_access:
        scan.paths.back().latest[<int>Pipe.S] = scan.epoch + body
    replay_sets(scan, scan.schedule.gaps[body].sets, scan.epoch + body)
    while step < scan.program.steps[body].end:
        if scan.program.steps[step].pipes:
            replay(scan, step)
        step = scan.program.steps[step].end


cdef void replay(Scan* scan, int index) noexcept nogil:
    """Run a statement on the clocks, loops once, and check its accesses on the way."""
    cdef Step* step = &scan.program.steps[index]
    cdef Gaps* gaps = &scan.schedule.gaps[index]
    cdef int pair, before = scan.epoch + index - 1, after = scan.epoch + step.end - 1
    replay_waits(scan, gaps.waits, before)
    check_accesses(scan, index)
    if step.drains:
        for pair in range(PIPE_COUNT * PIPE_COUNT):
            scan.paths.back().known[pair // PIPE_COUNT][pair % PIPE_COUNT] = before
    if step.kind == LOOP:
        replay_carried(scan, index, False)
        if step.may_skip:
            fork(scan)
            replay_carried(scan, index, True)
            switch_paths(scan)
        replay_body(scan, index + 1)
        replay_carried(scan, index, True)
        if step.may_skip:
            join(scan, after)
    elif step.kind == CHOICE:
        fork(scan)
        replay_body(scan, index + 1)
        if scan.program.steps[index + 1].end < step.end:
            switch_paths(scan)
            replay_body(scan, scan.program.steps[index + 1].end)
        join(scan, after)
    replay_sets(scan, gaps.sets, after)


cdef void pass_statement(Scan* scan, int step, int time, int end_access) noexcept nogil:
    cdef Program* program = scan.program
    cdef vector[Pending]* pending
    cdef MemoryAccess* access
    cdef int64_t areas
    cdef int index, scope
    if not scan.lap:
        for index in range(program.steps[step].first_access, end_access):
            access = &program.accesses[index]
            scope = program.buffers[access.buffer].scope
            # A buffer on chip that is only read still shares its bytes with others.
            if scope == Scope.GM and not program.buffers[access.buffer].written:
                continue
            # A switch of the atomic mode waits for earlier stores, but later ones need not wait for it.
            if scope == Scope.REG or (access.buffer == ATOMIC_MODE and access.writes):
                continue
            pending = &scan.pending[list_of(access.pipe, scope == Scope.GM, access.writes)]
            areas = area_mask(program, access) | (0 if pending.empty() else pending.back().mask)
            pending.push_back(Pending(index, <int>scan.passed.size(), areas))
    scan.passed.push_back(Passed(step, time, scan.paths.back()))


cdef void scan_lap(Scan* scan) noexcept nogil:
    cdef Step* body = &scan.program.steps[scan.body]
    cdef int step = scan.body + 1
    scan.epoch, scan.lap_start = scan.lap * <int>scan.program.steps.size(), scan.passed.size()
    if body.first_access < body.end_access:
        scan.paths.back().latest[<int>Pipe.S] = scan.epoch + scan.body
    replay_sets(scan, scan.schedule.gaps[scan.body].sets, scan.epoch + scan.body)
    pass_statement(scan, scan.body, scan.epoch + scan.body, body.end_access)
    while step < body.end:
        if scan.program.steps[step].pipes:
            scan.statement = step
            replay(scan, step)
            pass_statement(scan, step, scan.epoch + scan.program.steps[step].end - 1, accesses_end(scan.program, step))
        step = scan.program.steps[step].end


cdef void scan_laps(Scan* scan, bint same_turn) noexcept nogil:
    cdef int index
    scan.same_turn = same_turn
    scan.passed.clear()
    for index in range(LIST_COUNT):
        scan.pending[index].clear()
    memset(&scan.paths[0], 0, sizeof(Clocks))
    if scan.loop:
        scan.epoch = 0
        replay_carried(scan, scan.loop, False)
    for index in range(1 + (scan.loop != 0)):
        scan.lap = index
        scan_lap(scan)


cdef void scan_body(Scan* scan, int body) noexcept nogil:
    cdef Step* step = &scan.program.steps[body]
    if step.pipes <= 1 << Pipe.S or not (scan.barriers or step.pipes & (step.pipes - 1)):
        return
    scan.body, scan.loop = body, step.loop if step.loop == step.parent else 0
    scan_laps(scan, False)
    if scan.program.steps[scan.loop].alternates:
        scan_laps(scan, True)


cdef void order_pipes(Program* program, Schedule* schedule) noexcept nogil:
    cdef Scan scan
    cdef int phase, step
    scan.program, scan.schedule = program, schedule
    scan.paths.resize(1)
    scan.pending.resize(LIST_COUNT)
    schedule.syncs.resize(1)
    schedule.gaps.assign(program.steps.size(), Gaps(0, 0, 0))
    for phase in range(2):
        scan.barriers = phase
        for step in range(<int>program.steps.size() - 1, -1, -1):
            if program.steps[step].kind == BODY:
                scan_body(&scan, step)
