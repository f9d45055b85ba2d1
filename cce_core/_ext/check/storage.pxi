# Finds memory for arguments and allocations. Buffers with an address share their scope's, and so really alias.

cdef struct Store:  # a block of the heap, and the region that fills it
    void* block
    int64_t cost
    Region region

cdef cppclass Storage:  # owns the memory of a run, until release()
    vector[Store] stores  # one for each buffer, then one for each scope; in a mixed launch, such a row for each core
    size_t row  # where the running core's starts. Arguments and the workspace are in the first
    int64_t spoiled[SCOPE_COUNT]  # how much of the scope this core has filled with garbage
    int64_t cost
    void* native  # the Native, if the program has such a statement

cdef int64_t MAX_BUFFER_BYTES = 1LL << 30
cdef int64_t MAX_RUN_BYTES = 1LL << 33

cdef enum Extras:
    EXACT = 1
    ACCESSES = 2
    EXTREMES = 4
    CLAIMS = 8


cdef void release(Storage* storage) noexcept nogil:
    cdef size_t index
    for index in range(storage.stores.size()):
        free(storage.stores[index].block)
    storage.stores.clear()
    storage.cost = storage.row = 0


cdef inline void* carve(uint8_t** cursor, int64_t size) noexcept nogil:
    cursor[0] += size
    return cursor[0] - size if size else NULL


cdef bint too_much_memory(Run* run, int64_t size) noexcept nogil:
    return fail(&run.chip, Fault.OVER_LIMIT, b"the run needs %ld bytes of memory, which is too much", size)


cdef bint reserve_bytes(Storage* storage, Run* run, Store* store, int64_t size, int extras) noexcept nogil:
    """Make the store hold at least `size` bytes and a block of slack, with the side arrays named by `extras`."""
    if store.block and size <= store.region.size:
        return True
    cdef int64_t padded = (size + 255) // 256 * 256 + 256
    cdef int64_t exact = padded // 2 * sizeof(double) if extras & Extras.EXACT else 0
    cdef int64_t accesses = padded // 32 * sizeof(int32_t) if extras & Extras.ACCESSES else 0
    cdef int64_t extremes = padded // 2 * sizeof(Extreme) if extras & Extras.EXTREMES else 0
    cdef int64_t claims = padded * sizeof(Claim) if extras & Extras.CLAIMS else 0
    cdef int64_t cost = padded + exact + accesses + extremes + claims
    free(store.block)
    storage.cost += cost - store.cost
    store.cost, store.block = cost, calloc(cost, 1) if storage.cost <= MAX_RUN_BYTES else NULL
    if not store.block:
        return too_much_memory(run, storage.cost)
    cdef uint8_t* cursor = <uint8_t*>store.block
    store.region.size = padded - 256
    store.region.bytes = <uint8_t*>carve(&cursor, padded)
    store.region.exact = <double*>carve(&cursor, exact)
    store.region.accesses = <int32_t*>carve(&cursor, accesses)
    store.region.extremes = <Extreme*>carve(&cursor, extremes)
    store.region.claims = <Claim*>carve(&cursor, claims)
    return True


cdef void attach(Region* region, const Region* whole, int64_t start, int64_t size) noexcept nogil:
    region.bytes, region.size, region.declared = whole.bytes + start, size, size
    region.exact = whole.exact + start // 2 if whole.exact else NULL
    region.accesses = whole.accesses + start // 32 if whole.accesses else NULL
    region.claims, region.extremes = whole.claims, whole.extremes


cdef int64_t bytes_needed(Run* run, int32_t count, int dtype, const char* name) noexcept nogil:
    cdef double size = evaluate(run, count).f * byte_width(dtype)
    if not size <= MAX_BUFFER_BYTES:
        fail(
            &run.chip, Fault.OVER_LIMIT, b"%.80s has %.0f bytes, and a simulated buffer has at most %ld", name, size,
            MAX_BUFFER_BYTES,
        )
    return 0 if run.chip.fault else <int64_t>size


cdef int64_t argument_bytes(Run* run, int index) noexcept nogil:
    cdef Buffer* buffer = &run.program.buffers[index]
    return bytes_needed(run, buffer.count, dtype_of(run.program.arena, buffer.node), run.regions[index].name)


cdef bint check_arguments(Run* run) noexcept nogil:
    cdef int64_t total = 0
    cdef int index
    for index in range(run.program.argument_count):
        total += argument_bytes(run, index)
    return not run.chip.fault and (total <= MAX_RUN_BYTES or too_much_memory(run, total))


cdef int common_extras(Run* run, int scope) noexcept nogil:
    cdef int extras = Extras.EXACT if run.chip.precision == Precision.UNROUNDED else 0
    return extras | (Extras.ACCESSES if checks_pipes(&run.chip) and scope != Scope.REG else 0)


cdef inline bint guards_workspace(Run* run) noexcept nogil:
    """A chip that moves only whole blocks cannot help touching bytes beside those that it wants."""
    return (
        run.chip.watches_cores and run.program.has_workspace and run.chip.machine.copies_bytes
        and (run.program.has_instructions or is_mixed(&run.program))
    )


cdef inline bint orders_cores(Run* run) noexcept nogil:
    """Whether some GM is held to the signals between cores, and so needs the race checker's lists."""
    return guards_workspace(run) or (run.chip.watches_cores and is_mixed(&run.program))


cdef int shared_extras(Run* run, Region* region, bint is_workspace) noexcept nogil:
    """For GM that is written, and that all the cores see."""
    region.starts_undefined = is_workspace and guards_workspace(run)
    region.orders_cores = region.starts_undefined or (run.chip.watches_cores and is_mixed(&run.program))
    if region.orders_cores:
        return common_extras(run, Scope.GM) | Extras.ACCESSES
    return common_extras(run, Scope.GM) | (Extras.CLAIMS if run.chip.watches_cores and count_blocks(run) > 1 else 0)


cdef bint allocate_arguments(Storage* storage, Run* run) noexcept nogil:
    """Arguments start as zeros, and the slack after them as garbage."""
    cdef Buffer* buffer
    cdef Region* region
    cdef int index, extras, dtype
    cdef int64_t at, size
    cdef Store empty
    release(storage)
    memset(&empty, 0, sizeof(Store))
    storage.stores.assign(run.regions.size() + SCOPE_COUNT, empty)
    for index in range(run.program.argument_count):
        buffer, region = &run.program.buffers[index], &run.regions[index]
        dtype, size = dtype_of(run.program.arena, buffer.node), argument_bytes(run, index)
        extras = shared_extras(run, region, False) if buffer.written else 0
        extras = extras & ~(0 if is_float(dtype) else Extras.EXACT) | (Extras.EXTREMES if buffer.tracks_extremes else 0)
        if run.chip.fault or not reserve_bytes(storage, run, &storage.stores[index], size, extras):
            return False
        attach(region, &storage.stores[index].region, 0, size)
        fill_garbage(region, size, size + 32, &run.chip.garbage)
        for at in range(size, size + 32):
            region.bytes[at] &= 0xFB  # finite in every type, so that adding 0 counts as writing it back
    return True


cdef bint place(Storage* storage, Run* run, Region* region, int64_t address, int64_t size) noexcept nogil:
    cdef int scope = region.scope
    cdef int64_t capacity = run.chip.machine.capacity[scope]
    cdef Store* store = &storage.stores[storage.row + run.regions.size() + scope]
    if address % 32 or not 0 <= address <= capacity - size:
        return fail(
            &run.chip, Fault.ILLEGAL, b"%.80s (%ld bytes at address %ld) must be aligned, within the %ld of %s",
            region.name, size, address, capacity, scope_name(scope),
        )
    if not reserve_bytes(storage, run, store, capacity, common_extras(run, scope)):
        return False
    store.region.name, store.region.scope = scope_name(scope), scope
    run.chip.wholes[scope] = &store.region
    # Another buffer may still be using these bytes, so only those that this core has not met become garbage.
    if address + size > storage.spoiled[scope]:
        run.steps += (address + size - storage.spoiled[scope]) // 64
        fill_garbage(&store.region, storage.spoiled[scope], address + size, &run.chip.garbage)
        storage.spoiled[scope] = address + size
    attach(region, &store.region, address, size)
    region.address = address
    return True


cdef bint share(Storage* storage, Run* run, int buffer, int64_t declared, int extras) noexcept nogil:
    """The first core to reach a workspace makes it."""
    cdef Region* region = &run.regions[buffer]
    cdef Store* store = &storage.stores[buffer]
    cdef int64_t size = (declared + 31) // 32 * 32
    extras |= shared_extras(run, region, True)
    if not store.block:
        if not (tick(run, size // 64) and reserve_bytes(storage, run, store, size, extras)):
            return False
        store.region.declared = declared
        fill_garbage(&store.region, 0, size, &run.chip.garbage)
    if store.region.declared != declared:
        return fail(&run.chip, Fault.ILLEGAL, b"the workspace %.80s must have one size on all cores", region.name)
    attach(region, &store.region, 0, size)
    region.declared = declared
    return True


cdef bint allocate(Storage* storage, Run* run, const Code* code) noexcept nogil:
    cdef Region* region = &run.regions[code.a]
    cdef Store* store = &storage.stores[storage.row + code.a]
    cdef int64_t declared = bytes_needed(run, code.b, code.dtype, region.name)
    cdef int64_t unit = 8 if region.scope == Scope.REG else 32, size = (declared + unit - 1) // unit * unit
    cdef int extras = Extras.EXTREMES if run.program.buffers[code.a].tracks_extremes else 0
    if code.a < run.program.argument_count:
        fail(&run.chip, Fault.ILLEGAL, b"an argument cannot be allocated")
    if run.chip.fault:
        return False
    if run.program.buffers[code.a].is_workspace:
        return share(storage, run, code.a, declared, extras)
    if code.c and not extras and is_addressed(region.scope):
        return place(storage, run, region, evaluate(run, code.c).i, size)
    if (
        not tick(run, size // 64)
        or not reserve_bytes(storage, run, store, size, extras | common_extras(run, region.scope))
    ):
        return False
    attach(region, &store.region, 0, size)
    region.address, region.declared = -1, declared
    fill_garbage(region, 0, size, &run.chip.garbage)
    if extras:
        memset(region.extremes, 0, size // 2 * sizeof(Extreme))
    return True
