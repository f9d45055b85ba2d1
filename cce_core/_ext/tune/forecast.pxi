# The time and the UB that a list of actions will take, by formula. A forecast takes about a microsecond.

cdef enum:
    BURST_LOSS = 16  # bytes of traffic; short bursts are slower on the chip than the cost model says
    GATHER_CYCLES = 1000  # to bring in the positions and the table, for a gather of single elements
    STAGE_CYCLES = 1500  # for all cores to drain and meet

cdef struct Work:  # cycles, but for the last two
    double vector
    double loads
    double stores
    double waits
    double traffic
    double tiles  # trips of the innermost loops

cdef struct Forecast:
    double cycles
    double busiest_core
    double floor  # if memory alone set the time
    int cores

cdef cppclass Forecaster:
    Dataflow* flow
    const Machine* machine
    Plan* plan
    bint double_buffer
    double argument_bytes
    double extents[MAX_AXES]
    double computed[MAX_AXES]  # the mean size of a tile, as computed and as moved
    double moved[MAX_AXES]
    vector[FormulaCost] costs
    vector[Walk] fetches
    vector[Walk] stores
    vector[int64_t] changes  # in the bytes in use, by action
    vector[int64_t] trip_cycles  # by action, for each outermost parallel loop
    vector[int64_t] noted  # those that the kernel was written with, if it was for other sizes


cdef void begin_forecasts(Forecaster* forecaster, Dataflow* flow) noexcept nogil:
    cdef Tensor* tensor
    cdef size_t index
    forecaster.flow, forecaster.machine = flow, flow.context.machine
    for index in range(flow.tensors.size()):
        tensor = &flow.tensors[index]
        forecaster.costs.push_back(cost_of(flow, tensor))
        forecaster.fetches.push_back(walk_of(flow, tensor.source.index, &tensor.layout))
    for index in range(flow.outputs.size()):
        forecaster.stores.push_back(walk_of(flow, flow.outputs[index].target.index, &flow.outputs[index].nest))


cdef double room_for(Forecaster* forecaster, int which, const Loops* axes) noexcept nogil:
    """Elements, padding included."""
    cdef Tiling* tiling = &forecaster.plan.tiling
    cdef double elements = 1
    cdef int64_t size
    cdef int position, axis
    for position in range(axes.count):
        axis = axes.items[position]
        size = tiling.sizes[axis]
        if tiling.flow.tensors[which].kind == FETCHED and spans(tiling, which, axis):
            size = constant_extent(tiling.flow, axis)
        elements *= padded_row(tiling, &tiling.flow.tensors[which], size) if position == axes.count - 1 else size
    return elements


cdef int64_t peak_bytes(Forecaster* forecaster) noexcept nogil:
    cdef Plan* plan = forecaster.plan
    cdef int64_t* changes
    cdef int64_t size, used = 0, peak = 0
    cdef Tensor* tensor
    cdef Lifetime life
    cdef Action action
    cdef int position
    forecaster.changes.assign(plan.actions.size() + 1, 0)
    changes = forecaster.changes.data()
    for position in range(<int>plan.actions.size()):
        action, life = plan.actions[position], plan.lifetimes[position]
        if action.verb != MAKE and action.verb != ACCUMULATE:
            continue
        tensor = &forecaster.flow.tensors[action.subject]
        if action.verb == ACCUMULATE or tensor.kind != REDUCED:
            size = <int64_t>min(room_for(forecaster, action.subject, &tensor.nest), 1e12)
            size *= forecaster.costs[action.subject].scratch * forecaster.costs[action.subject].width
            changes[position] += size
            changes[position + 1] -= size
        if action.verb == MAKE:
            size = <int64_t>min(room_for(forecaster, action.subject, &tensor.layout), 1e12)
            size = round_up(size * byte_width(dtype_of(forecaster.flow.arena, tensor.symbol)), BLOCK_BYTES)
            if life.is_moved and forecaster.double_buffer:
                size, life.last = 2 * size, max(life.last, plan.actions[life.first].end - 1)
            else:
                life.first = position
            changes[life.first] += size
            changes[life.last + 1] -= size
    for position in range(<int>plan.actions.size()):
        used += changes[position]
        peak = max(peak, used)
    return peak


cdef double vector_time(Forecaster* forecaster, int which) noexcept nogil:
    cdef Tensor* tensor = &forecaster.flow.tensors[which]
    cdef FormulaCost* cost = &forecaster.costs[which]
    cdef double issue = forecaster.machine.prices.vector_issue, lanes = REPEAT_BYTES // cost.width
    cdef double rows = 1, row = 1, calls = 1
    cdef int position, inner = innermost(&tensor.layout)
    if tensor.kind == REDUCED and tensor.operands.first < tensor.operands.end:
        inner = row_axis(forecaster.flow, tensor)
    for position in range(tensor.nest.count):
        if tensor.nest.items[position] == inner:
            row = forecaster.computed[inner]
        else:
            rows *= forecaster.computed[tensor.nest.items[position]]
    cdef bint folds = tensor.kind == REDUCED and inner >= 0 and tensor.reduced & only(inner)
    if cost.is_dense and not folds:
        row, rows = row * rows, 1
    cdef double repeats = ceil(row / lanes)
    if not cost.is_dense or folds:
        calls = min(rows, repeats) * (ceil(rows / 255) if repeats < rows else 1)
    if tensor.kind == SCANNED and tensor.reduced != only(inner):
        calls = forecaster.computed[first_axis(tensor.reduced)]
    cdef double time = issue * (cost.instructions + calls - 1) + rows * repeats * lanes * cost.cycles
    return time + (4 * issue + rows * forecaster.machine.repeat_price[<int>Fn.VCADD] if folds else 0)


cdef inline int first_axis(AxisSet axes) noexcept nogil:
    cdef int axis = 0
    while not axes & only(axis):
        axis += 1
    return axis


cdef int row_axis(Dataflow* flow, Tensor* reduction) noexcept nogil:
    """The innermost axis of its largest operand."""
    cdef Tensor* largest = &flow.tensors[flow.operands[reduction.operands.first]]
    cdef int index
    for index in range(reduction.operands.first, reduction.operands.end):
        if flow.tensors[flow.operands[index]].layout.count > largest.layout.count:
            largest = &flow.tensors[flow.operands[index]]
    return innermost(&largest.layout)


cdef inline double copy_rate(const Machine* machine, bint loads) noexcept nogil:
    return machine.prices.dma_bytes_per_cycle if loads or not machine.has_paths else machine.paths.store_bytes_per_cycle


cdef void add_transfer(
    Forecaster* forecaster, Work* work, const Loops* nest, const Walk* walk, int width, int lanes, double row,
    bint loads,
) noexcept nogil:
    """`row` is the length of the innermost axis."""
    cdef const Machine* machine = forecaster.machine
    cdef double size, run = lanes, bursts = 1, calls = 1, waste = 0
    cdef int position = nest.count - 1
    if loads and position >= 0 and run < walk.strides[position] <= BLOCK_BYTES // width:
        run = walk.strides[position]  # elements so close are loaded with their gaps, and picked out on chip
    while (
        position >= 0
        and (
            walk.strides[position] == run or (position < nest.count - 1 and forecaster.moved[nest.items[position]] == 1)
        )
    ):
        if position < nest.count - 1 and fmod(run * width, BLOCK_BYTES) and not forecaster.plan.tiling.rows_join:
            break
        run *= row if position == nest.count - 1 else forecaster.moved[nest.items[position]]
        position -= 1
    for position in range(position, -1, -1):
        size = row if position == nest.count - 1 else forecaster.moved[nest.items[position]]
        if bursts > 1 or walk.strides[position] == INFINITY or walk.strides[position] < run:
            calls *= size
        elif size > 1:
            bursts = size
            if (
                machine.has_paths and walk.strides[position] < SYMBOLIC
                and fmod(walk.strides[position] * width, BLOCK_BYTES)
            ):
                waste = min((walk.strides[position] - run) * width, <double>machine.paths.ragged_burst_bytes)
    cdef double volume = bursts * (run * width + waste + BURST_LOSS), time
    if machine.has_paths:
        time = max(
            volume / copy_rate(machine, loads), <double>machine.prices.dma_issue, bursts * machine.prices.dma_burst
        )
    else:
        time = (
            machine.prices.dma_issue + bursts * machine.prices.dma_burst + volume / machine.prices.dma_bytes_per_cycle
        )
        if fmod(run * width, BLOCK_BYTES):  # rows that end inside a block are moved, and mended, one by one
            time += (bursts - 1) * machine.prices.dma_issue * (1 if loads else 3)
    work.traffic += calls * volume
    if loads:
        work.loads += calls * time
    else:
        work.stores += calls * time


cdef void add_action(Forecaster* forecaster, Action action, Work* work) noexcept nogil:
    cdef Dataflow* flow = forecaster.flow
    cdef Tensor* tensor
    cdef Output* output
    cdef double elements
    cdef int row
    if action.verb == STORE_OUT:
        output, row = &flow.outputs[action.subject], max(innermost(&flow.outputs[action.subject].nest), 0)
        add_transfer(
            forecaster, work, &output.nest, &forecaster.stores[action.subject],
            byte_width(dtype_of(flow.arena, output.target.buffer)), output.lanes, forecaster.moved[row], False,
        )
        return
    tensor, row = &flow.tensors[action.subject], max(innermost(&flow.tensors[action.subject].layout), 0)
    if (
        tensor.kind == FETCHED and tensor.axes
        and forecaster.fetches[action.subject].strides[tensor.layout.count - 1] == INFINITY
    ):
        elements = room_for(forecaster, action.subject, &tensor.layout)
        work.vector += GATHER_CYCLES + elements * forecaster.machine.repeat_price[<int>Fn.VGATHER] / 32
    elif tensor.kind == FETCHED:
        add_transfer(
            forecaster, work, &tensor.layout, &forecaster.fetches[action.subject],
            byte_width(dtype_of(flow.arena, tensor.symbol)), tensor.lanes,
            forecaster.extents[row] if spans(
                &forecaster.plan.tiling, action.subject, row
            ) else forecaster.moved[row], True,
        )
    elif action.verb == CARRY or (action.verb == MAKE and tensor.kind == REDUCED):
        work.vector += (
            forecaster.machine.prices.vector_issue + room_for(forecaster, action.subject, &tensor.layout) / 64
        )
    else:
        work.vector += vector_time(forecaster, action.subject)


cdef inline void add_scaled(Work* total, const Work* part, double factor) noexcept nogil:
    total.vector += factor * part.vector
    total.loads += factor * part.loads
    total.stores += factor * part.stores
    total.waits += factor * part.waits
    total.traffic += factor * part.traffic
    total.tiles += factor * part.tiles


cdef inline void add_latencies(Forecaster* forecaster, Work* work) noexcept nogil:
    """A tile's transfers in each direction are waited for together."""
    if forecaster.machine.has_paths:
        work.waits += forecaster.machine.paths.load_latency * (work.loads > 0)
        work.waits += forecaster.machine.paths.store_latency * (work.stores > 0)


cdef double trips_of(Forecaster* forecaster, Action loop) noexcept nogil:
    if loop.verb == VISIT_LAST:
        return 1
    cdef double trips = ceil(forecaster.extents[loop.subject] / forecaster.plan.tiling.sizes[loop.subject])
    return ceil(trips / forecaster.plan.tiling.parts) if loop.takes_share else trips


cdef void add_loop_work(Forecaster* forecaster, int position, Work* work) noexcept nogil:
    cdef Action inner, loop = forecaster.plan.actions[position]
    cdef int axis = loop.subject
    cdef double size = forecaster.plan.tiling.sizes[axis], trips = trips_of(forecaster, loop)
    cdef double computed = forecaster.computed[axis], moved = forecaster.moved[axis]
    cdef Work own = Work(0, 0, 0, 0, 0, 0), trip = own
    forecaster.moved[axis] = (
        forecaster.extents[axis] / ceil(forecaster.extents[axis] / size) if loop.verb == WALK else 1
    )
    forecaster.computed[axis] = (
        size if loop.is_parallel or not constant_extent(forecaster.flow, axis) else forecaster.moved[axis]
    )
    position += 1
    while position < loop.end:
        inner = forecaster.plan.actions[position]
        if inner.end:
            add_loop_work(forecaster, position, &trip)
        else:
            add_action(forecaster, inner, &own)
        position = inner.end or position + 1
    add_latencies(forecaster, &own)
    add_scaled(&trip, &own, 1)
    trip.tiles = trip.tiles or 1
    forecaster.computed[axis], forecaster.moved[axis] = computed, moved
    add_scaled(work, &trip, trips)


cdef double units_in(Forecaster* forecaster, int position) noexcept nogil:
    """The trips that cores can share: those of the loop, times those of a parallel loop that has all its stores."""
    cdef Action* actions = forecaster.plan.actions.data()
    cdef int inner = position + 1, storing = 0, found = 0
    if not actions[position].is_parallel:
        return 1
    while inner < actions[position].end:
        if actions[inner].verb == STORE_OUT or (actions[inner].end and not actions[inner].reduces):
            storing, found = storing + 1, inner
        inner = actions[inner].end or inner + 1
    cdef bint joins = storing == 1 and (forecaster.machine.copies_bytes or trips_of(forecaster, actions[position]) == 1)
    return trips_of(forecaster, actions[position]) * (units_in(forecaster, found) if joins else 1)


cdef inline double time_alone(Forecaster* forecaster, const Work* work, double slowdown) noexcept nogil:
    """For one core to do all the work, with its transfers slowed by others."""
    if forecaster.double_buffer:
        # A copy is loaded again only after its use, so each of the two waits out the latencies for every tile.
        return max(
            work.vector, slowdown * max(work.loads, work.stores),
            ((work.vector or work.stores) + work.loads + work.waits) / 2,
        )
    return work.vector + slowdown * (work.loads + work.stores) + work.waits


cdef double slowdown_among(Forecaster* forecaster, double cores) noexcept nogil:
    cdef const Paths* paths = &forecaster.machine.paths
    if not forecaster.machine.has_paths:
        return 1
    cdef double shared = (
        paths.l2_bytes_per_cycle if forecaster.argument_bytes <= paths.l2_bytes else paths.gm_bytes_per_cycle
    )
    return max(forecaster.machine.prices.dma_bytes_per_cycle * cores / shared, 1.0)


cdef double traffic_time(Forecaster* forecaster, double traffic) noexcept nogil:
    cdef const Paths* paths = &forecaster.machine.paths
    if not forecaster.machine.has_paths:
        return 0
    cdef double missed = (
        min(traffic, forecaster.argument_bytes) if forecaster.argument_bytes <= paths.l2_bytes else traffic
    )
    return missed / paths.gm_bytes_per_cycle + (traffic - missed) / paths.l2_bytes_per_cycle


cdef Forecast forecast(Forecaster* forecaster) noexcept nogil:
    """Of the plan at hand, at the sizes in its tiling."""
    cdef Plan* plan = forecaster.plan
    cdef const Machine* machine = forecaster.machine
    cdef Forecast result = Forecast(0, 0, 0, 1)
    cdef double units, cores, slowdown, traffic = 0, repeated = 0, whole
    cdef int axis, position = 0
    cdef Action action
    cdef Work work
    for axis in range(<int>forecaster.flow.axes.size()):
        forecaster.computed[axis] = forecaster.moved[axis] = plan.tiling.sizes[axis]
    forecaster.trip_cycles.assign(plan.actions.size(), 0)
    while position < <int>plan.actions.size():
        action, work, units = plan.actions[position], Work(0, 0, 0, 0, 0, 0), 1
        if action.end:
            add_loop_work(forecaster, position, &work)
            units = units_in(forecaster, position)
        elif action.verb != END_STAGE:
            add_action(forecaster, action, &work)
            add_latencies(forecaster, &work)
        elif position + 1 < <int>plan.actions.size():
            result.busiest_core += STAGE_CYCLES
        forecaster.trip_cycles[position] = (
            <int64_t>min(time_alone(forecaster, &work, 1) / units + 1, 1e9) * action.is_parallel
        )
        cores = cores_worth_starting(
            machine, units, forecaster.trip_cycles[position] if forecaster.noted.empty() else forecaster.noted[position]
        )
        slowdown, result.cores = slowdown_among(forecaster, cores), max(result.cores, <int>cores)
        whole = work.vector + slowdown * (work.loads + work.stores) + work.waits
        result.busiest_core += time_alone(forecaster, &work, slowdown) * ceil(units / cores) / units
        result.busiest_core += (whole - time_alone(forecaster, &work, slowdown)) / max(work.tiles, 1.0)
        if action.is_parallel:
            traffic, repeated = traffic + work.traffic + repeated * cores, 0
        else:
            repeated += work.traffic  # every core prepares for the loop that follows
        position = action.end or position + 1
    cdef double launch = machine.prices.launch + result.cores * machine.prices.launch_per_core
    result.floor = launch + traffic_time(forecaster, min(traffic + repeated, forecaster.argument_bytes))
    result.cycles = launch + max(result.busiest_core, traffic_time(forecaster, traffic + repeated))
    return result
