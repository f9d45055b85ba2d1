# The floor of a kernel's products on the cubes of a 910B. The vector work around them counts as nothing.

cdef struct CubeDemand:  # cycles of all cubes together
    double multiplying
    double feeding  # from L1 to L0
    double loading
    double storing
    double waiting  # for loads to land
    double tiles


cdef bint fits_cube(const Machine* machine, const Product* product, double width) noexcept nogil:
    """With one copy of everything, and nothing else there."""
    cdef double m = product.factors[0].edge, n = product.factors[1].edge
    return (
        4 * m * n <= machine.capacity[<int>Scope.L0C]
        and (m + n) * product.depth * width <= machine.capacity[<int>Scope.L1]
        and m * product.step * width <= machine.capacity[<int>Scope.L0A]
        and n * product.step * width <= machine.capacity[<int>Scope.L0B]
    )


cdef double extent_of(Levels* levels, AxisSet axes) noexcept nogil:
    cdef double points = 1
    cdef int axis
    for axis in range(<int>levels.flow.axes.size()):
        points *= levels.extents[axis] if axes & only(axis) else 1
    return points


cdef void add_factor_loads(
    Account* account, Levels* levels, CubeBudget* budget, Product* product, CubeDemand* demand
) noexcept nogil:
    cdef const Paths* paths = &account.meter.machine.paths
    cdef Tensor* tensor = &levels.flow.tensors[product.tensor]
    cdef double size, rate = min(<double>paths.l1_bytes_per_cycle, paths.l2_bytes_per_cycle / account.cubes)
    cdef double loads = trips_along(budget, product, tensor.axes | tensor.reduced & ~only(product.k))
    cdef Factor* factor
    cdef AxisSet others
    cdef int side
    loads *= ceil(levels.extents[product.k] / product.depth)
    for side in range(2):
        factor, others = &product.factors[side], product.factors[1 - side].axes
        if factor.source.domain or (side == 0 and levels.is_fused and levels.blocked & others != others):
            continue  # padding is not loaded, and in fused levels a first factor may serve several tiles
        size = extent_of(levels, (tensor.axes | tensor.reduced) & ~others) * trips_along(budget, product, others)
        size *= factor_width(&levels.flow, product)
        add_traffic(account, ledger_of(account, factor.source.buffer), size, True)
        account.meter.now.sums[<int>Sum.CUBE_LOADS] += loads
        demand.loading += loads * paths.l1_issue + size / rate
        demand.waiting = loads * paths.load_latency


cdef CubeDemand demand_of(Account* account, Levels* levels, CubeBudget* budget, Product* product) noexcept nogil:
    cdef const Machine* machine = account.meter.machine
    cdef Tensor* tensor = &levels.flow.tensors[product.tensor]
    cdef double width = factor_width(&levels.flow, product), m = product.factors[0].edge, n = product.factors[1].edge
    cdef CubeDemand demand = CubeDemand(0, 0, 0, 0, 0, trips_along(budget, product, tensor.axes) * product.parts)
    cdef double steps = trips_along(budget, product, tensor.axes | tensor.reduced & ~only(product.k))
    steps *= ceil(levels.extents[product.k] / product.step)
    cdef double volume = steps * product.step * width, mad = machine.prices.mad_step * (2 if width == 4 else 1)
    cdef double results = extent_of(levels, tensor.axes) * product.parts
    demand.multiplying = steps * machine.prices.mad_issue + mad * m * n * volume / (FRACTAL_EDGE * 512)
    demand.feeding = volume * (m / machine.paths.l0a_bytes_per_cycle + n / machine.paths.l0b_bytes_per_cycle)
    demand.storing = demand.tiles * machine.prices.dma_issue + 4 * results / machine.paths.fixpipe_bytes_per_cycle
    if product.output >= 0 and product.parts == 1:
        add_traffic(account, -1, results * byte_width(dtype_of(levels.flow.arena, product.result.buffer)), False)
    add_factor_loads(account, levels, budget, product, &demand)
    return demand


cdef double time_by_turns(Product* product, const CubeDemand* demand, double terms) noexcept nogil:
    """With one copy in L1, a load must wait for the last step of the tile before, and the steps for the load."""
    cdef double steps = ceil(terms / product.step), tiles = ceil(terms / product.depth)
    cdef double with_one_step = tiles if product.depth == product.step else steps == 1 + (tiles - 1) * (
        product.depth // product.step
    )
    return (
        demand.waiting + demand.loading * (1 - with_one_step / tiles) + demand.multiplying * (1 - tiles / steps)
        + demand.feeding * max(1 - 2 * tiles / steps, 0.0)
    ) if demand.waiting else 0


cdef double least_cube_time(
    Account* account, Product* product, const CubeDemand* demand, double share, double terms
) noexcept nogil:
    """Of the cube that takes this share of the tiles. Transfers stop at the axes' ends, so they count as even."""
    cdef double even = 1 / account.cubes, multiplying = share * demand.multiplying, feeding = share * demand.feeding
    cdef double loading = even * demand.loading, storing = even * demand.storing
    cdef double result_bytes = 4 * product.factors[0].edge * product.factors[1].edge
    if not account.double_buffer:
        return max(multiplying + max(feeding, storing), loading, even * time_by_turns(product, demand, terms))
    if 2 * result_bytes > account.meter.machine.capacity[<int>Scope.L0C]:
        multiplying += storing
    return max(multiplying, feeding, loading, storing)


cdef void add_levels(Account* account, Levels* levels, bint is_alone) noexcept nogil:
    """For levels that are sized. `is_alone` says that the kernel has no other phase."""
    cdef const Machine* machine = account.meter.machine
    cdef CubeBudget budget = CubeBudget(&levels.flow, &levels.extents[0], 1, 1, 0, NULL, False, 0, NULL)
    cdef double groups = (account.budget + 1) // 2 or machine.cubes, share, time, longest = 0, multiplying = 0
    cdef Product* product = &levels.products[0]
    cdef AxisSet blocked = levels.blocked if levels.is_fused else levels.flow.tensors[product.tensor].axes
    cdef bint is_mixed = levels.top > 1 or product.parts > 1 or not is_alone
    cdef CubeDemand demand
    cdef size_t index
    account.cubes = groups
    if is_alone and (levels.is_fused or not is_mixed):  # it starts no more groups than it has blocks
        account.cubes = min(groups, trips_along(&budget, product, blocked))
    account.launched = account.cubes * (2 if is_mixed else 1)
    account.cubes = groups if levels.products.size() > 1 and not levels.is_fused else account.cubes
    for index in range(levels.products.size()):
        product = &levels.products[index]
        if not fits_cube(machine, product, factor_width(&levels.flow, product)):
            account.floor.room = INFINITY
        demand = demand_of(account, levels, &budget, product)
        share = ceil(demand.tiles / groups) / demand.tiles
        time = least_cube_time(account, product, &demand, share, levels.extents[product.k] / product.parts)
        longest, multiplying = max(longest, time), multiplying + demand.multiplying / account.cubes
    account.floor.elsewhere += max(longest, multiplying)
    account.cubes = groups if is_mixed else account.cubes
