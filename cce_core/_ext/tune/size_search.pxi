# Looks for the schedules of one dataflow with the best forecasts.

cdef enum:
    LONGEST_TILE = 1 << 17
    MOST_ROUNDS = 12

cdef double SLACK_WEIGHT = 0.05  # among schedules that memory holds up alike, prefer the one whose cores wait most
cdef double GOOD_ENOUGH = 1.04  # times the floor
cdef double DOES_NOT_FIT = 1e100

cdef struct Candidate:
    Schedule schedule
    bint double_buffer
    int64_t ub_bytes
    Forecast forecast
    double score

cdef cppclass Search:
    Forecaster forecaster
    Tiling trial
    NodeId kernel
    int64_t ub_bytes
    int count  # of the axes that take a size
    vector[vector[int64_t]] menus
    vector[Plan] plans
    Memo assessed  # in the climb under way, by a hash of the sizes


cdef void list_sizes(Search* search, int axis, vector[int64_t]* sizes) noexcept nogil:
    """Sizes that grow by about a third, and cut a constant extent evenly. Long rows are whole vectors."""
    cdef Dataflow* flow = search.forecaster.flow
    cdef int64_t extent = constant_extent(flow, axis), goal = 1, size, unit = 1, step
    cdef int64_t longest = <int64_t>min(search.forecaster.extents[axis], <double>LONGEST_TILE)
    cdef int rank = 0
    cdef size_t index
    for index in range(flow.tensors.size()):
        if position_of(&flow.tensors[index].layout, <int>flow.axes.size() - 1) < 0 or flow.parted < 0:
            rank = max(rank, flow.tensors[index].layout.count if not flow.tensors[index].is_partial else 0)
    for index in range(flow.tensors.size()):
        if innermost(&flow.tensors[index].layout) == axis and flow.tensors[index].layout.count == rank:
            if not flow.tensors[index].is_partial and flow.tensors[index].kind != REDUCED:
                unit = max(unit, 16, BLOCK_BYTES // byte_width(dtype_of(flow.arena, flow.tensors[index].symbol)))
    while sizes.empty() or sizes.back() < longest:
        step = 64 if unit > 1 and goal >= 192 else unit
        size = round_up(ceil_div(extent, ceil_div(extent, goal)) if extent else goal, step)
        size = min(size, extent or size)
        if sizes.empty() or size > sizes.back():
            sizes.push_back(size)
        goal = max(goal + 1, goal * 3 // 2 if not goal & (goal - 1) else goal * 4 // 3)


cdef void begin_search(
    Search* search, Dataflow* flow, NodeId kernel, const double* extents, double argument_bytes
) noexcept nogil:
    cdef int axis
    begin_forecasts(&search.forecaster, flow)
    search.kernel, search.forecaster.argument_bytes = kernel, argument_bytes
    search.count = <int>flow.axes.size() - (2 if flow.parted >= 0 else 0)
    search.menus.resize(search.count)
    for axis in range(search.count):
        search.forecaster.extents[axis] = extents[axis]
        list_sizes(search, axis, &search.menus[axis])


cdef int parts_for(Search* search, const Schedule* schedule) noexcept nogil:
    """As many as give each core one."""
    cdef Dataflow* flow = search.forecaster.flow
    cdef double* extents = search.forecaster.extents
    cdef double parts = flow.context.machine.cores
    cdef int axis
    for axis in range(search.count):
        if flow.outputs[0].axes & only(axis):
            parts /= ceil(extents[axis] / schedule.sizes[axis])
    return <int>max(min(floor(parts), ceil(extents[flow.parted] / schedule.sizes[flow.parted])), 2.0)


cdef bint take_up(Search* search, const Schedule* schedule, bint double_buffer) noexcept nogil:
    """Gives the forecaster the schedule's plan and sizes. False if its tensors cannot be placed."""
    cdef Forecaster* forecaster = &search.forecaster
    cdef size_t index = 0
    set_sizes(&search.trial, forecaster.flow, schedule)
    while index < search.plans.size():
        if (
            search.plans[index].tiling.split == search.trial.split
            and search.plans[index].whole_rows == schedule.whole_rows
        ):
            break
        index += 1
    if index == search.plans.size():
        search.plans.resize(index + 1)
        search.plans[index].tiling = search.trial
        make_plan(&search.plans[index], search.kernel, schedule.whole_rows)
    forecaster.plan, forecaster.double_buffer = &search.plans[index], double_buffer
    memcpy(forecaster.plan.tiling.sizes, search.trial.sizes, forecaster.flow.axes.size() * sizeof(int64_t))
    forecaster.plan.tiling.parts = schedule.parts
    if forecaster.flow.parted >= 0:
        forecaster.extents[search.count] = forecaster.extents[search.count + 1] = schedule.parts
    return forecaster.plan.is_possible


cdef void assess(Search* search, Candidate* candidate) noexcept nogil:
    if take_up(search, &candidate.schedule, candidate.double_buffer):
        candidate.forecast = forecast(&search.forecaster)


cdef void score(Search* search, Candidate* candidate) noexcept nogil:
    """One that does not fit scores by how far it is from fitting, above all that do, and gets no forecast."""
    candidate.score = INFINITY
    if not take_up(search, &candidate.schedule, candidate.double_buffer):
        return
    candidate.ub_bytes = peak_bytes(&search.forecaster)
    if candidate.ub_bytes > search.ub_bytes:
        candidate.score = DOES_NOT_FIT * candidate.ub_bytes
        return
    candidate.forecast = forecast(&search.forecaster)
    candidate.score = candidate.forecast.cycles + SLACK_WEIGHT * candidate.forecast.busiest_core


cdef bint try_move(
    Search* search, Candidate* best, int* choices, int first, int one, int second, int other
) noexcept nogil:
    """Takes these entries of two axes' menus, if that is better."""
    if not (0 <= one < <int>search.menus[first].size() and 0 <= other < <int>search.menus[second].size()):
        return False
    cdef uint64_t key = 0
    cdef int axis
    for axis in range(search.count):
        key = mix_hash(key + 1, other if axis == second else one if axis == first else choices[axis])
    if recall(&search.assessed, key | 1):  # the best has only improved since
        return False
    remember(&search.assessed, key | 1, 1)
    cdef Candidate trial = best[0]
    trial.schedule.sizes[first], trial.schedule.sizes[second] = search.menus[first][one], search.menus[second][other]
    if search.forecaster.flow.parted >= 0:
        trial.schedule.parts = parts_for(search, &trial.schedule)
    score(search, &trial)
    if not trial.score < best.score * (1 - 1e-4):
        return False
    best[0], choices[first], choices[second] = trial, one, other
    return True


cdef void climb(Search* search, Candidate* best, bint from_largest) noexcept nogil:
    """Tries each axis's whole menu, then trades between pairs of axes, until nothing helps."""
    cdef int choices[MAX_AXES]
    cdef int axis, other, entry, step, _
    cdef bint improved = True
    for axis in range(search.count):
        choices[axis] = <int>search.menus[axis].size() - 1 if from_largest else 0
        best.schedule.sizes[axis] = search.menus[axis][choices[axis]]
    best.schedule.parts = parts_for(search, &best.schedule) if search.forecaster.flow.parted >= 0 else 1
    reset_memo(&search.assessed)
    score(search, best)
    for _ in range(MOST_ROUNDS):
        if not improved:
            return
        improved = False
        for step in range(search.count):
            axis = step if from_largest else search.count - 1 - step
            for entry in range(<int>search.menus[axis].size()):
                improved |= try_move(search, best, choices, axis, entry, axis, entry)
        for axis in range(search.count if search.count <= MAX_RANK else 0):
            for other in range(search.count):
                for step in range(4 if other != axis else 0):
                    improved |= try_move(
                        search, best, choices, axis, choices[axis] + 1 + step // 2, other, choices[other] - (
                            step + 3
                        ) // 2
                    )


cdef void add_candidate(vector[Candidate]* found, Candidate* candidate, int count) noexcept nogil:
    """Keeps them in order of score, each once."""
    cdef size_t index
    cdef Candidate* other
    for index in range(found.size()):
        other = &found[0][index]
        if other.double_buffer == candidate.double_buffer and other.schedule.parts == candidate.schedule.parts:
            if other.score == candidate.score or (
                other.schedule.whole_rows == candidate.schedule.whole_rows
                and memcmp(other.schedule.sizes, candidate.schedule.sizes, count * sizeof(int64_t)) == 0
            ):
                return
    found.push_back(candidate[0])
    index = found.size() - 1
    while index and found[0][index - 1].score > candidate.score:
        found[0][index], found[0][index - 1] = found[0][index - 1], candidate[0]
        index -= 1


cdef void list_scopes(Search* search, vector[uint64_t]* options) noexcept nogil:
    """No whole rows; those of the inputs that lack an axis; and, if there may be several passes, those of all."""
    cdef Dataflow* flow = search.forecaster.flow
    cdef uint64_t every = 0, small = 0
    cdef AxisSet reduced = 0
    cdef int rank = 0
    cdef size_t index
    for index in range(flow.tensors.size()):
        rank, reduced = max(rank, flow.tensors[index].layout.count), reduced | flow.tensors[index].reduced
    for index in range(flow.tensors.size()):
        if has_fixed_rows(flow, &flow.tensors[index]):
            if flow.tensors[index].layout.count < rank:
                small |= argument_bit(flow, search.kernel, flow.tensors[index].source.buffer)
            elif reduced & only(innermost(&flow.tensors[index].layout)):
                every |= argument_bit(flow, search.kernel, flow.tensors[index].source.buffer)
    options.push_back(0)
    if every:
        options.push_back(every | small)
    if small:
        options.push_back(small)


cdef inline bint is_good_enough(vector[Candidate]* found) noexcept nogil:
    return not found.empty() and found[0][0].forecast.cycles <= GOOD_ENOUGH * found[0][0].forecast.floor


cdef void find_candidates(Search* search, bint double_buffer, bint thorough, vector[Candidate]* found) noexcept nogil:
    cdef vector[uint64_t] scopes
    cdef Candidate candidate
    cdef size_t index
    cdef int start
    list_scopes(search, &scopes)
    for index in range(scopes.size()):
        for start in range(2):
            if thorough or not is_good_enough(found):
                memset(&candidate, 0, sizeof(Candidate))
                candidate.schedule.whole_rows, candidate.double_buffer = scopes[index], double_buffer
                climb(search, &candidate, start == 0)
                if candidate.score < DOES_NOT_FIT:
                    add_candidate(found, &candidate, search.count)
