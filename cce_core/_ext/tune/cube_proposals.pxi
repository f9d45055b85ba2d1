# What `compile` asks for a kernel that may have products.

cdef double AROUND_PRODUCTS = 0.85  # of UB, as forecast, for the vector work around products with given tiles

cdef struct ProductRecord:
    NodeId names[3]  # of the axes along M, N and K
    int64_t sizes[3]
    int64_t step
    int parts
    bint is_fused
    bint stores_itself
    double terms  # multiplications, at the typical sizes

cdef cppclass CubeRequest:
    Setting setting
    const Knobs* knobs  # NULL to choose the tiles
    bint aligns
    bint has_ragged_factor
    vector[ProductRecord] records
    NodeId obstacle  # a product that stays off the cubes, and why
    const char* cause
    NodeId result  # absent if there is no product


cdef void record_products(CubeRequest* request, Levels* levels) noexcept nogil:
    cdef Dataflow* flow = &levels.flow
    cdef ProductRecord record
    cdef Product* product
    cdef Loops* nest
    cdef size_t index
    cdef int side
    request.has_ragged_factor |= levels.has_ragged_factor
    for index in range(levels.products.size()):
        product = &levels.products[index]
        for side in range(3):
            record.names[side] = at(
                flow.arena, flow.axes[tiled_axis(&product.factors[side]) if side < 2 else product.k].variable
            ).name
            record.sizes[side] = product.factors[side].size if side < 2 else product.depth
        record.step, record.parts, record.is_fused = product.step, product.parts, levels.is_fused
        record.stores_itself, record.terms, nest = product.output >= 0, 1, &flow.tensors[product.tensor].nest
        for side in range(nest.count):
            record.terms *= levels.extents[nest.items[side]]
        request.records.push_back(record)


cdef int multiplying(Outline* outline, void* argument) except -1 nogil:
    """Without a barrier, the kernel must be one product and nothing else."""
    cdef CubeRequest* request = <CubeRequest*>argument
    cdef Arena* arena = outline.context.arena
    cdef double extents[MAX_AXES]
    cdef vector[Levels] levels
    cdef Schedule given
    cdef vector[char] has_products
    cdef vector[NodeId] items
    cdef Phase* phase
    cdef Halves halves
    cdef size_t index
    halves.outline, halves.setting, halves.stretches, halves.line = outline, &request.setting, 0, 0
    halves.core, halves.groups = counter_named(arena, b"blockIdx.x"), counter_named(arena, b"groups")
    request.result, request.obstacle, request.has_ragged_factor = 0, 0, False
    learn_assertions(outline)
    levels.resize(outline.phases.size())
    for index in range(outline.phases.size()):
        phase = &outline.phases[index]
        has_products.push_back(False)
        if not phase.written:
            find_extents(&halves, &phase.flow, extents)
            if request.knobs:
                follow_knobs(outline, phase, request.knobs, &given)
            levels[index].ub_bytes, levels[index].given = request.setting.ub_bytes, &given if request.knobs else NULL
            has_products[index] = plan_levels(&levels[index], &phase.flow, extents, request.aligns)
        if has_products[index] and not levels[index].flow.declined:
            record_products(request, &levels[index])
        elif not phase.written and levels[index].flow.declined:
            request.obstacle, request.cause = levels[index].flow.declined, levels[index].flow.why_declined
            has_products[index] = False
        elif not phase.written and not levels[index].products.empty():
            request.obstacle = levels[index].flow.tensors[levels[index].products[0].tensor].statement
            request.cause = b"the target's cubes cannot take its layouts or the work around it"
    if request.records.empty() and request.obstacle:
        refuse(outline.context, request.obstacle, request.cause, b"", b"")
    if request.records.empty() or (not outline.context.machine.cubes and request.records.size() + levels.size() > 2):
        return 0
    for index in range(outline.phases.size()):
        phase = &outline.phases[index]
        if has_products[index]:
            write_levels(&halves, &levels[index])
        elif phase.written:
            put_written(outline, phase, request.setting.ub_bytes, &items)
            write_vector_stretch(&halves, &items)
        else:
            write_on_vectors(&halves, &phase.flow, 1)
    request.result = join_halves(&halves)
    return 0


cdef NodeId tile_for_cubes(Outline* outline, const Knobs* knobs, const int64_t* values, int cores) except -1 nogil:
    """For a kernel that has products. `cores` counts vector cores, of which two go with a cube; 0 for all."""
    cdef const Machine* machine = outline.context.machine
    cdef Machine fewer = with_cores(machine, cores)
    cdef size_t known = outline.workspaces.size()
    cdef CubeRequest request
    request.setting = Setting(values, <int64_t>(AROUND_PRODUCTS * machine.capacity[<int>Scope.UB]), True)
    request.knobs, request.aligns, outline.context.machine = knobs, False, &fewer
    try:
        run_with_facts(multiplying, outline, &request)
    finally:
        outline.context.machine = machine
        outline.workspaces.resize(known)
    if not request.result:
        refuse(outline.context, outline.kernel, b"cannot tile: the cubes cannot take these sizes and parts", b"", b"")
    return request.result


cdef Machine with_cores(const Machine* machine, int cores) noexcept nogil:
    cdef Machine fewer = machine[0]
    if cores:
        fewer.cubes = (cores + 1) // 2
        fewer.cores = 2 * fewer.cubes
    return fewer


def propose_products(Proposer proposer not None, int64_t ub_bytes, bint aligns):
    """The kernel with its products on the cubes, a record of each, and whether `aligns` matters; or None.

    Last comes why another product stays off the cubes, if one does.
    """
    cdef Draft draft = proposer.draft()
    cdef ProductRecord* record
    cdef CubeRequest request
    cdef size_t index
    request.setting, request.aligns = Setting(proposer.request.setting.values, ub_bytes, True), aligns
    request.knobs = NULL
    draft.run(multiplying, &request)
    if not request.result:
        return None
    records = []
    for index in range(request.records.size()):
        record = &request.records[index]
        tiles = {text_of(&draft.arena, record.names[side]).decode(): record.sizes[side] for side in range(3)}
        records.append((tiles, record.step, record.parts, record.is_fused, record.stores_itself, record.terms))
    kernel = publish_kernel(Kernel, draft, request.result, proposer.nests.kernel.file)
    return kernel, records, request.has_ragged_factor, request.cause.decode() if request.obstacle else None


cdef struct CubeTiles:
    Tiles* tiles
    const int64_t* values
    int cores


cdef int tiling_for_cubes(Outline* outline, void* argument) except -1 nogil:
    cdef CubeTiles* given = <CubeTiles*>argument
    cdef Knobs knobs = Knobs(given.tiles.sizes.data(), given.tiles.parts, 0)
    given.tiles.result = tile_for_cubes(outline, &knobs, given.values, given.cores)
    return 0


def tile_products(Proposer proposer not None, sizes, int parts, int cores):
    """As `Nests.tile`, with the products on the cubes."""
    cdef Draft draft = proposer.draft()
    cdef Tiles tiles
    cdef CubeTiles given = CubeTiles(&tiles, proposer.request.setting.values, cores)
    draft.read_sizes(&tiles, sizes, parts, 0)
    draft.run(tiling_for_cubes, &given)
    return publish_kernel(Kernel, draft, tiles.result, proposer.nests.kernel.file)
