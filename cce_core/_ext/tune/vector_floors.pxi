# The floor of a plan for the vector cores. What a condition may skip counts as nothing.

cdef struct Demand:  # in cycles
    double vector
    double loads
    double stores

cdef struct Sharing:  # of an outermost loop among cores
    double cores  # at least this many start
    double busiest  # the least share of the trips that the busiest takes
    double moving  # the same for the transfers, which stop at the ends of the axes


cdef double least_transfer(Account* account, Forecaster* forecaster, Action action, double times) noexcept nogil:
    """The cycles for the bytes of a tile that is moved so many times. Issue is free, as small copies may be joined."""
    cdef Dataflow* flow = forecaster.flow
    cdef const Machine* machine = forecaster.machine
    cdef bint loads = action.verb != STORE_OUT
    cdef Tensor* tensor = &flow.tensors[action.subject] if loads else NULL
    cdef Output* output = <Output*>NULL if loads else &flow.outputs[action.subject]
    cdef Transfer* transfer = &tensor.source if loads else &output.target
    cdef Loops* nest = &tensor.layout if loads else &output.nest
    cdef Walk* walk = &forecaster.fetches[action.subject] if loads else &forecaster.stores[action.subject]
    cdef int position, row = max(innermost(nest), 0), lanes = tensor.lanes if loads else output.lanes
    cdef int width = byte_width(dtype_of(flow.arena, transfer.buffer)), ledger = ledger_of(account, transfer.buffer)
    if transfer.domain or (nest.count and walk.strides[nest.count - 1] == INFINITY):
        return 0
    cdef bint is_whole = loads and nest.count and spans(&forecaster.plan.tiling, action.subject, row)
    cdef double length = forecaster.extents[row] if is_whole else forecaster.moved[row], size = width * lanes
    for position in range(nest.count):
        if walk.strides[position]:  # else the emitter may move one slice for all
            size *= length if position == nest.count - 1 else forecaster.moved[nest.items[position]]
    cdef double shared, rate = copy_rate(machine, loads)
    if machine.has_paths:
        shared = machine.paths.l2_bytes_per_cycle
        if ledger != WORKSPACE_LEDGER and account.meter.argument_bytes > machine.paths.l2_bytes:
            shared = machine.paths.gm_bytes_per_cycle
        rate = min(rate, shared / account.launched)
    add_traffic(account, ledger, times * size, loads)
    return size / rate


cdef void add_least(
    Account* account, Forecaster* forecaster, Action action, double times, Demand* demand
) noexcept nogil:
    cdef Tensor* tensor = <Tensor*>NULL if action.verb == STORE_OUT else &forecaster.flow.tensors[action.subject]
    cdef double elements = 1, issue = forecaster.machine.prices.vector_issue
    cdef int position
    if not tensor:
        demand.stores += least_transfer(account, forecaster, action, times)
    elif tensor.guard or (account.may_reuse and account.is_made[action.subject] and action.verb == MAKE):
        pass
    elif tensor.kind == FETCHED:
        demand.loads += least_transfer(account, forecaster, action, times)
    elif action.verb == CARRY or (action.verb == MAKE and tensor.kind == REDUCED):
        demand.vector += issue
    else:
        for position in range(tensor.nest.count):
            elements *= forecaster.computed[tensor.nest.items[position]]
        demand.vector += elements * forecaster.costs[action.subject].cycles
        demand.vector += issue * forecaster.costs[action.subject].instructions
    if action.verb == MAKE:
        account.is_made[action.subject] = True


cdef void add_least_of_loop(
    Account* account, Forecaster* forecaster, int position, double times, Demand* demand
) noexcept nogil:
    cdef Action inner, loop = forecaster.plan.actions[position]
    cdef int axis = loop.subject
    cdef double size = forecaster.plan.tiling.sizes[axis], trips = 1
    cdef double computed = forecaster.computed[axis], moved = forecaster.moved[axis]
    cdef Demand trip = Demand(0, 0, 0)
    forecaster.moved[axis] = forecaster.computed[axis] = 1
    if loop.verb == WALK:
        trips = ceil(forecaster.extents[axis] / size)
        forecaster.moved[axis] = forecaster.extents[axis] / trips
        forecaster.computed[axis] = size if loop.is_parallel else forecaster.moved[axis]
        trips /= forecaster.plan.tiling.parts if loop.takes_share else 1
    position += 1
    while position < loop.end:
        inner = forecaster.plan.actions[position]
        if inner.end:
            add_least_of_loop(account, forecaster, position, times * trips, &trip)
        else:
            account.may_reuse = forecaster.extents[axis] < 2 * size
            add_least(account, forecaster, inner, times * trips, &trip)
        position = inner.end or position + 1
    forecaster.computed[axis], forecaster.moved[axis] = computed, moved
    demand.vector += trips * trip.vector
    demand.loads += trips * trip.loads
    demand.stores += trips * trip.stores


cdef double most_units(Forecaster* forecaster, int position, bint* has_tail) noexcept nogil:
    """The trips of the loop, times those of any loop inside that cores might share."""
    cdef Action* actions = forecaster.plan.actions.data()
    cdef int axis = actions[position].subject, inner = position + 1
    cdef double most = 1
    if actions[position].verb != WALK or actions[position].reduces:
        return 1
    has_tail[0] |= fmod(forecaster.extents[axis], forecaster.plan.tiling.sizes[axis]) != 0
    while inner < actions[position].end:
        most = max(most, most_units(forecaster, inner, has_tail))
        inner = actions[inner].end or inner + 1
    return most * trips_of(forecaster, actions[position])


cdef bint has_dynamic_units(Forecaster* forecaster, int position) noexcept nogil:
    cdef Action loop = forecaster.plan.actions[position]
    return loop.is_parallel and not constant_extent(forecaster.flow, loop.subject)


cdef Sharing sharing_of(Account* account, Forecaster* forecaster, int position) noexcept nogil:
    cdef bint has_tail = False
    cdef double budget = account.budget or 1
    cdef double least = units_in(forecaster, position), most = most_units(forecaster, position, &has_tail)
    cdef double cores = budget if has_dynamic_units(forecaster, position) else ceil(least / ceil(least / budget))
    cdef double even = 1 / min(budget, most)
    if least != most:
        return Sharing(cores, even, even)
    return Sharing(cores, ceil(most / budget) / most, max((ceil(most / budget) - has_tail) / most, even))


cdef double cores_preparing(Account* account, Forecaster* forecaster, int position) noexcept nogil:
    """What only prepares for a shared loop runs on each of its cores."""
    cdef Action* actions = forecaster.plan.actions.data()
    cdef int index
    while position < <int>forecaster.plan.actions.size() and not actions[position].is_parallel:
        for index in range(position, actions[position].end or position + 1):
            if actions[index].verb == STORE_OUT or actions[index].verb == END_STAGE:
                return 1
        position = actions[position].end or position + 1
    return sharing_of(account, forecaster, position).cores if position < <int>forecaster.plan.actions.size() else 1


cdef void count_cores(Account* account, Forecaster* forecaster) noexcept nogil:
    cdef Action* actions = forecaster.plan.actions.data()
    cdef int position = 0
    while position < <int>forecaster.plan.actions.size():
        if actions[position].is_parallel:
            account.launched = max(account.launched, sharing_of(account, forecaster, position).cores)
        position = actions[position].end or position + 1


cdef void add_plan(Account* account, Forecaster* forecaster) noexcept nogil:
    """Of the plan at hand, once the cores are counted."""
    cdef Plan* plan = forecaster.plan
    cdef Floor* total = &account.floor
    cdef Demand demand
    cdef Sharing sharing
    cdef Action action
    cdef double times
    cdef int axis, position = 0
    for axis in range(<int>forecaster.flow.axes.size()):
        forecaster.computed[axis] = forecaster.moved[axis] = plan.tiling.sizes[axis]
    account.is_made.assign(forecaster.flow.tensors.size(), False)
    total.room = max(total.room, <double>peak_bytes(forecaster))
    while position < <int>plan.actions.size():
        action, demand, sharing = plan.actions[position], Demand(0, 0, 0), Sharing(1, 1, 1)
        times = 1 if action.is_parallel else cores_preparing(account, forecaster, position)
        if action.end:
            add_least_of_loop(account, forecaster, position, times, &demand)
            sharing = sharing_of(account, forecaster, position)
        elif action.verb != END_STAGE:
            account.may_reuse = True
            add_least(account, forecaster, action, times, &demand)
        total.vector += sharing.busiest * demand.vector
        account.loads += sharing.moving * demand.loads
        account.stores += sharing.moving * demand.stores
        total.busiest_share = min(total.busiest_share, sharing.busiest)
        total.moving_share = min(total.moving_share, sharing.moving)
        total.all_vector += times * demand.vector
        total.all_transfers += times * (demand.loads + demand.stores)
        position = action.end or position + 1
