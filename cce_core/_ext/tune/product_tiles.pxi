# Chooses a product's tiles for L1 and L0, and the parts of its K, by formula.

cdef enum:
    DEEPEST_TILE_BYTES = 1024  # of a row along K; a deeper tile only makes the first wait longer
    SPLIT_CYCLES = 8000  # for the barrier and the vector cores that join the parts of K
    MAD_DEPTH_BYTES = 32
    LONGEST_GIVEN = 1 << 20  # a size that fits no cube, and whose products do not overflow

cdef struct CubeBudget:
    Dataflow* flow
    const double* extents
    int sharers  # products that share the cube's memories
    int groups
    AxisSet fixed  # the axes whose tile size another product has chosen
    const int64_t* sizes
    bint may_split
    int64_t ub_bytes  # where cores have both units, factors and results pass through UB
    const Schedule* given  # the user's sizes and parts; NULL to choose them


cdef inline int tiled_axis(const Factor* factor) noexcept nogil:
    return factor.band if factor.band >= 0 else factor.row


cdef inline int factor_width(Dataflow* flow, const Product* product) noexcept nogil:
    return byte_width(dtype_of(flow.arena, flow.tensors[product.factors[0].tensor].symbol))


cdef void set_edge(Dataflow* flow, Factor* factor, int64_t size, int width) noexcept nogil:
    factor.size = size
    factor.edge = size * constant_extent(flow, factor.row) if factor.band >= 0 else size
    factor.edge = round_up(factor.edge, 2 * FRACTAL_EDGE if width == 1 and factor.by_k else FRACTAL_EDGE)


cdef inline int64_t depth_unit(Dataflow* flow, const Product* product) noexcept nogil:
    return max(MAD_DEPTH_BYTES // factor_width(flow, product), <int>FRACTAL_EDGE)


cdef int64_t deepest_step(CubeBudget* budget, const Product* product) noexcept nogil:
    """With two copies of each factor in L0."""
    cdef const int64_t* capacity = &budget.flow.context.machine.capacity[0]
    return min(
        capacity[<int>Scope.L0A] // product.factors[0].edge, capacity[<int>Scope.L0B] // product.factors[1].edge
    ) // (2 * budget.sharers * factor_width(budget.flow, product))


cdef bint set_depths(CubeBudget* budget, Product* product) noexcept nogil:
    """As deep as two copies allow, in even steps. False if nothing fits."""
    cdef const int64_t* capacity = &budget.flow.context.machine.capacity[0]
    cdef int64_t width = factor_width(budget.flow, product), copies = 2 * budget.sharers
    cdef int64_t m = product.factors[0].edge, n = product.factors[1].edge
    cdef int64_t unit = depth_unit(budget.flow, product), step = deepest_step(budget, product)
    cdef int64_t terms = <int64_t>ceil(budget.extents[product.k] / product.parts)
    cdef int64_t depth = (capacity[<int>Scope.L1] - 4 * n * copies) // (copies * width * (m + n))
    depth = min(depth, DEEPEST_TILE_BYTES // width)
    if not budget.flow.context.machine.cubes:
        depth = min(depth, max(budget.ub_bytes - 8 * m * n, <int64_t>0) // (2 * copies * width * (m + n)))
    step = min(step, depth) // unit * unit
    if step == 0 or 4 * m * n * budget.sharers > capacity[<int>Scope.L0C]:
        return False
    product.step = round_up(ceil_div(terms, ceil_div(terms, step)), unit)
    product.depth = min(depth // product.step, ceil_div(terms, product.step)) * product.step
    return True


cdef double trips_along(CubeBudget* budget, Product* product, AxisSet axes) noexcept nogil:
    cdef double trips = 1
    cdef int axis, side
    cdef int64_t size
    for axis in range(<int>budget.flow.axes.size()):
        size = product.depth * product.parts if axis == product.k else 1
        for side in range(2):
            if axis == tiled_axis(&product.factors[side]):
                size = product.factors[side].size
            elif axis == product.factors[side].row:
                size = INT32_MAX
        if axes & only(axis):
            trips *= ceil(budget.extents[axis] / size)
    return trips


cdef double product_cycles(CubeBudget* budget, Product* product) noexcept nogil:
    cdef const Machine* machine = budget.flow.context.machine
    cdef Tensor* tensor = &budget.flow.tensors[product.tensor]
    cdef double width = factor_width(budget.flow, product), m = product.factors[0].edge, n = product.factors[1].edge
    cdef double tiles = trips_along(budget, product, tensor.axes) * product.parts
    cdef double busy = min(tiles, <double>budget.groups)
    cdef double loads = trips_along(budget, product, tensor.reduced)
    cdef double steps = trips_along(budget, product, tensor.reduced & ~only(product.k))
    steps *= ceil(budget.extents[product.k] / product.parts / product.step)
    cdef double volume = steps * product.step * width, mad = machine.prices.mad_step * (2 if width == 4 else 1)
    cdef double time = steps * machine.prices.mad_issue + mad * m * n * volume / (FRACTAL_EDGE * 512)
    cdef double rate = machine.prices.dma_bytes_per_cycle, store = 4 * m * n / machine.prices.dma_bytes_per_cycle
    cdef double issue = machine.prices.dma_issue
    if machine.cubes:
        rate = min(<double>machine.paths.l1_bytes_per_cycle, machine.paths.l2_bytes_per_cycle / busy)
        time = max(time, volume * (m / machine.paths.l0a_bytes_per_cycle + n / machine.paths.l0b_bytes_per_cycle))
        store, issue = 4 * m * n / machine.paths.fixpipe_bytes_per_cycle, machine.paths.l1_issue
    cdef double load = 2 * loads * issue + (m + n) * volume / rate, start = load / loads
    if 8 * m * n * budget.sharers <= machine.capacity[<int>Scope.L0C]:
        time = max(time, load, store)
    else:
        time = max(time + store, load)
    time = (time + SLACK_WEIGHT * load) * ceil(tiles / budget.groups) + start + store
    if machine.cubes:  # first touches come from GM, at no more than a vector core's rate for each cube
        rate = min(<double>machine.paths.gm_bytes_per_cycle, busy * machine.prices.dma_bytes_per_cycle)
        time = max(time, factor_bytes(budget, product) / rate + SLACK_WEIGHT * time)
    return time + busy * machine.prices.launch_per_core + (SPLIT_CYCLES + tiles * store / busy) * (product.parts > 1)


cdef double factor_bytes(CubeBudget* budget, Product* product) noexcept nogil:
    """Windows that overlap count once."""
    cdef Tensor* tensor
    cdef double size, total = 0
    cdef int side, position, axis
    for side in range(2):
        tensor, size = &budget.flow.tensors[product.factors[side].tensor], factor_width(budget.flow, product)
        for position in range(tensor.layout.count):
            axis = tensor.layout.items[position]
            if axis == product.k or not budget.flow.tensors[product.tensor].reduced & only(axis):
                size *= budget.extents[axis]
        total += size
    return total


cdef void list_edges(CubeBudget* budget, Factor* factor, vector[int64_t]* sizes) noexcept nogil:
    cdef int axis = tiled_axis(factor)
    cdef int64_t size, unit = 1 if factor.band >= 0 else FRACTAL_EDGE
    cdef int64_t most = LONGEST_EDGE // (constant_extent(budget.flow, factor.row) if factor.band >= 0 else 1)
    if budget.fixed & only(axis):
        sizes.push_back(budget.sizes[axis])
        return
    for size in range(1, min(most // unit, <int64_t>ceil(budget.extents[axis] / unit)) + 1):
        sizes.push_back(size * unit)


cdef inline int64_t given_size(CubeBudget* budget, int axis) noexcept nogil:
    return min(budget.given.sizes[axis], constant_extent(budget.flow, axis) or INT32_MAX, <int64_t>LONGEST_GIVEN)


cdef double take_given_tiles(CubeBudget* budget, Product* product) noexcept nogil:
    """Rounded up to whole fractals and even steps. Whether they fit is for `build` to say."""
    cdef int64_t size, steps, unit = depth_unit(budget.flow, product)
    cdef Factor* factor
    cdef int side
    for side in range(2):
        factor = &product.factors[side]
        size = round_up(given_size(budget, tiled_axis(factor)), 1 if factor.band >= 0 else FRACTAL_EDGE)
        set_edge(budget.flow, factor, size, factor_width(budget.flow, product))
    size, product.parts = given_size(budget, product.k), budget.given.parts
    steps = ceil_div(size, max(deepest_step(budget, product) // unit, <int64_t>1) * unit)
    product.step = round_up(ceil_div(size, steps), unit)
    product.depth = steps * product.step
    return product_cycles(budget, product) if product.parts == 1 or budget.may_split else INFINITY


cdef int check_tile_bytes(Dataflow* flow, const Product* product) except -1 nogil:
    cdef double m = product.factors[0].edge, n = product.factors[1].edge
    cdef Tensor* tensor = &flow.tensors[product.tensor]
    if 4 * max(m * n, max(m, n) * product.depth) > MAX_TILE_BYTES:
        refuse(flow.context, tensor.statement, TILE_TOO_LARGE, name_of(flow.arena, tensor.symbol), b"")
    return 0


cdef double choose_tiles(CubeBudget* budget, Product* product) noexcept nogil:
    """Returns the forecast cycles, which are infinite if no tile fits."""
    cdef vector[int64_t] heights, widths
    cdef Product trial = product[0]
    cdef double cycles, spare, best = INFINITY
    cdef size_t height, width
    list_edges(budget, &product.factors[0], &heights)
    list_edges(budget, &product.factors[1], &widths)
    for height in range(heights.size()):
        set_edge(budget.flow, &trial.factors[0], heights[height], factor_width(budget.flow, product))
        for width in range(widths.size()):
            set_edge(budget.flow, &trial.factors[1], widths[width], factor_width(budget.flow, product))
            trial.parts = 1
            while set_depths(budget, &trial):
                cycles = product_cycles(budget, &trial)
                if cycles < best:
                    product[0], best = trial, cycles
                spare = floor(budget.groups / trips_along(budget, &trial, budget.flow.tensors[product.tensor].axes))
                spare = min(spare, floor(budget.extents[product.k] / trial.depth))
                if not budget.may_split or trial.parts > 1 or spare < 2:
                    break
                trial.parts = <int>spare
    return best
