# Runs a kernel that was compiled for the host. Each core has a stack of its own, which a wait or a fault leaves.
#
# This happens only in a process that ends afterwards, so nothing here is given back.

cdef extern from "cce_core/building/cce_bridge.h" nogil:
    enum:
        CCE_SCOPES
    const int64_t CCE_USUAL_MODES

    struct cce_operand:
        const char* type
        uint8_t* pointer
        const char* word
        int64_t integer
        double real

    struct cce_bridge:
        void* chip
        int64_t core
        int64_t cores
        int64_t part
        int64_t parts
        uint8_t* scopes[CCE_SCOPES]
        int64_t scope_bytes[CCE_SCOPES]
        uint8_t* stack
        int64_t stack_bytes
        const float* from_half
        int64_t control
        const cce_operand* pointers
        const cce_operand* numbers
        uintptr_t* place
        int64_t fuel
        uint16_t (*to_half)(void*, double) noexcept nogil
        void (*execute)(void*, const char*, const cce_operand*, int) noexcept nogil
        void (*access)(void*, const void*, int64_t, int) noexcept nogil
        void (*refuel)(void*) noexcept nogil
        void (*stop)(void*, const char*) noexcept nogil

    ctypedef void (*cce_entry)(cce_bridge*) noexcept nogil

cdef extern from "<ucontext.h>" nogil:
    ctypedef struct stack_t:
        void* ss_sp
        size_t ss_size

    ctypedef struct ucontext_t:
        ucontext_t* uc_link
        stack_t uc_stack

    int getcontext(ucontext_t*)
    void makecontext(ucontext_t*, void (*)() noexcept nogil, int)
    int swapcontext(ucontext_t*, const ucontext_t*)

cdef enum:
    HOST_STACK_BYTES = 1 << 23
    GUARD_BYTES = 1 << 16
    LONGEST_WORD = 32
    FUEL = 4096  # basic blocks between two counts of steps
    RAW_ADDRESSES = 1 << 30  # a pointer below this is an offset in some scope, as on the chip

cdef enum GmUse:
    SCALAR_READ = 1
    DMA_WRITE = 2

cdef struct Whereabouts:  # of the running code. It outlives a crash
    uintptr_t place  # a return address
    uintptr_t library  # where the running core's is loaded
    bint is_cube

cdef struct Fiber:
    ucontext_t context
    uint8_t* stack
    bint is_under_way
    int64_t control
    int64_t operand_loads

cdef cppclass Native:
    const char* paths[2]  # of the library for vector cores, and for cubes; NULL where there is none
    bint is_own  # our own C: it has no probes, and starts in the worst state that an earlier kernel could leave
    bint moves_data

    Run* run
    cce_entry entries[2]
    uintptr_t libraries[2]
    cce_bridge bridge
    Whereabouts* whereabouts
    vector[Fiber] fibers
    Fiber* fiber
    ucontext_t caller
    vector[cce_operand] pointers
    vector[cce_operand] numbers
    vector[uint8_t] gm_uses  # by buffer
    uintptr_t next_window
    bint is_in_kernel  # and not in the simulator
    int64_t progress  # when last looked at

cdef Native* RUNNING_NATIVE  # makecontext passes no pointer


cdef inline int32_t site_of(const Whereabouts* whereabouts) noexcept nogil:
    """What stands for a statement in native code: an offset in the library, doubled, and 1 more for the cube's."""
    cdef uintptr_t offset = whereabouts.place - whereabouts.library
    return 2 * offset + whereabouts.is_cube if offset < RAW_ADDRESSES else 0


cdef uint8_t* map_memory(Native* native, int64_t size) noexcept nogil:
    """Zeros, which cost nothing until they are written.

    They lie far from all else, so that a pointer which leaves them meets nothing. They start at a multiple of 2**32, so
    that a pointer into UB that is cut to 32 bits is its address there, as on the chip.
    """
    cdef int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
    native.next_window += 1ULL << 37
    cdef void* pages = mmap(<void*>native.next_window, size + GUARD_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0)
    if pages == MAP_FAILED:
        too_much_memory(native.run, size)
        return NULL
    return <uint8_t*>pages


cdef inline void leave_fiber(Native* native) noexcept nogil:
    native.is_in_kernel = False
    swapcontext(&native.fiber.context, &native.caller)


cdef inline void leave_on_fault(Native* native, int64_t steps) noexcept nogil:
    if not tick(native.run, steps):
        leave_fiber(native)
    native.is_in_kernel = True


cdef inline Chip* called_from_host(Native* native) noexcept nogil:
    native.run.chip.statement, native.is_in_kernel = site_of(native.whereabouts), False
    return &native.run.chip


cdef uint16_t to_half(void* native, double value) noexcept nogil:
    return half_bits(rounded(DType.FLOAT16, precision_of((<Native*>native).run.chip.machine), value))


cdef void stop_for_host(void* native, const char* why) noexcept nogil:
    fail(called_from_host(<Native*>native), Fault.ILLEGAL, b"%s", why)
    leave_fiber(<Native*>native)


cdef void refuel_for_host(void* native) noexcept nogil:
    (<Native*>native).bridge.fuel = FUEL
    leave_on_fault(<Native*>native, FUEL)


cdef void check_progress(int signal) noexcept nogil:
    """On a timer, since a loop with nothing in it burns no fuel."""
    cdef Native* native = RUNNING_NATIVE
    cdef int64_t progress = native.run.steps + FUEL - native.bridge.fuel
    if native.is_in_kernel and progress == native.progress:
        too_many_steps(native.run)
        leave_fiber(native)
    native.progress = progress


cdef inline bint lies_in(const Region* region, const uint8_t* pointer) noexcept nogil:
    """Or just past it."""
    if not (region and region.bytes):
        return False
    return <uintptr_t>pointer - <uintptr_t>region.bytes <= <uintptr_t>region.size


cdef Region* region_at(Chip* chip, const uint8_t* pointer) noexcept nogil:
    cdef int index
    for index in range(SCOPE_COUNT):
        if lies_in(chip.wholes[index], pointer):
            return chip.wholes[index]
    for index in range(chip.region_count):
        if lies_in(chip.regions + index, pointer):
            return chip.regions + index
    return NULL


cdef Region* nearest_argument(Chip* chip, const uint8_t* pointer) noexcept nogil:
    cdef Region* nearest = NULL
    cdef int index
    for index in range(chip.region_count):
        if not nearest or fabs(pointer - chip.regions[index].bytes) < fabs(pointer - nearest.bytes):
            nearest = chip.regions + index
    return nearest


cdef bint use_gm(Native* native, const Region* region, int use) noexcept nogil:
    """The scalar unit's cache of GM sees no DMA."""
    cdef uint8_t* uses = &native.gm_uses[region - native.run.chip.regions]
    uses[0] |= use
    return uses[0] != GmUse.SCALAR_READ | GmUse.DMA_WRITE or fail(
        &native.run.chip, Fault.ILLEGAL, b"scalar code reads %.80s, which the kernel writes: copy it to UB first",
        region.name,
    )


cdef bint scalar_access(Native* native, Chip* chip, const uint8_t* pointer, int64_t size, bint writes) noexcept nogil:
    cdef Region* region = region_at(chip, pointer)
    if not region:
        return fail(chip, Fault.ILLEGAL, b"out of bounds: scalar code reaches outside the arguments and this core's UB")
    if feeds_cube(region.scope):
        return fail(chip, Fault.ILLEGAL, b"scalar code reaches only UB, REG and GM")
    if region.scope == Scope.GM and writes:
        return fail(chip, Fault.ILLEGAL, b"a scalar store to GM: a lowered program writes GM only by DMA")
    issue(chip, Pipe.S)
    if not reach(chip, region, pointer - region.bytes, size, writes):
        return False
    if writes:
        forget_exact(region, pointer - region.bytes, size)
        charge_stores(&native.run.meter, chip, 1)
    else:
        spend_scalar_time(&native.run.meter, chip, ScalarWork(1, 0), 1)
    return region.scope != Scope.GM or use_gm(native, region, GmUse.SCALAR_READ)


cdef void access_for_host(void* native, const void* pointer, int64_t size, int writes) noexcept nogil:
    scalar_access(<Native*>native, called_from_host(<Native*>native), <const uint8_t*>pointer, size, writes)
    leave_on_fault(<Native*>native, 1)


cdef inline uint64_t ub_address(Native* native, uint64_t number) noexcept nogil:
    """Of a pointer that was cast to an integer. Any other number is left as it is."""
    cdef uint64_t offset = number - <uintptr_t>native.bridge.scopes[0]
    return offset if offset < <uint64_t>native.bridge.scope_bytes[0] else number


cdef void copy_enumerator(const char* names, int64_t value, char* name) noexcept nogil:
    """`names` are those of its type, with a comma and a space between them."""
    cdef int64_t skipped = 0
    while names[0] and skipped < value:
        skipped += names[0] == c" "
        names += 1
    if skipped != value:
        snprintf(name, LONGEST_WORD, b"%ld", value)
        return
    memcpy(name, names, strcspn(names, b","))
    name[strcspn(names, b",")] = 0


cdef bint take_operand(
    Native* native, const OperandRow* row, const cce_operand* passed, Operand* operand, char* name
) noexcept nogil:
    cdef Chip* chip = &native.run.chip
    operand[0] = Operand(OperandKind.NAME, DType.VOID, integer(0), NULL, 0, name)
    if passed.word:
        copy_enumerator(passed.word, passed.integer, name)
        return True
    operand.kind, operand.dtype = OperandKind.NUMBER, find_dtype(passed.type, strlen(passed.type))
    if row.role != Role.POINTER:
        operand.value = real(passed.real) if is_float(operand.dtype) else integer(passed.integer)
        if row.role == Role.BASE:
            operand.value.i = ub_address(native, passed.integer)
        return True
    operand.kind, operand.region = OperandKind.ADDRESS, region_at(chip, passed.pointer)
    if row.scope == Scope.REG:
        return True
    if not operand.region:  # which is no fault if the instruction moves nothing
        operand.region = nearest_argument(chip, passed.pointer) if row.scope <= Scope.GM else chip.wholes[row.scope]
    if not operand.region:
        return fail(chip, Fault.ILLEGAL, b"%s points outside the arguments and this core's buffers", row.name)
    operand.offset = <uintptr_t>passed.pointer
    if row.scope == Scope.GM or <uintptr_t>passed.pointer >= RAW_ADDRESSES:
        operand.offset = min(max(passed.pointer - operand.region.bytes, -(1LL << 50)), 1LL << 50)
    return True


cdef void charge_where_it_points(Run* run, int fn, Operand* operands) noexcept nogil:
    """Native code has no buffers, so bank conflicts go by the pointers themselves."""
    cdef Region places[3]
    cdef int position
    for position in range(min(<int>row_of(fn).required, 3) if row_of(fn).unit == Unit.VECTOR else 0):
        if operands[position].kind == OperandKind.ADDRESS:
            places[position].address, operands[position].region = operands[position].offset, places + position
    charge_call(run, fn, operands)


cdef bint call_from_host(Native* native, Chip* chip, int fn, const cce_operand* passed, int count) noexcept nogil:
    cdef Operand operands[MAX_OPERANDS]
    cdef char names[MAX_OPERANDS][LONGEST_WORD]
    cdef uint64_t addresses[8]
    cdef Region listed
    cdef int index
    if not check_arity(chip, fn, count):
        return False
    for index in range(count):
        if not take_operand(native, operand_row(fn, index), passed + index, operands + index, names[index]):
            return False
    if fn == Fn.SET_VA_REG_SB:
        for index in range(8):
            addresses[index] = ub_address(native, (<uint64_t*>passed[1].pointer)[index])
        listed = Region(<uint8_t*>addresses, NULL, NULL, NULL, NULL, 64, 64, -1, b"a list", Scope.REG, False, False)
        operands[1].region, operands[1].offset = &listed, 0
    if crosses_cores(fn):
        if not (chip.exchange and chip.registers.has_ffts_base):
            return fail(chip, Fault.ILLEGAL, b"%s needs a mixed launch, and set_ffts_base_addr first", fn_name(fn))
        index = chip.statement
        while not cross(native.run, fn, operands, count):
            leave_fiber(native)
            chip.statement = index
        return True
    if count and operands[0].kind == OperandKind.ADDRESS and operands[0].region.scope == Scope.GM:
        use_gm(native, operands[0].region, GmUse.DMA_WRITE)
    if native.moves_data or row_of(fn).unit >= Unit.SETTING:
        run_call(native.run, fn, DType.VOID, operands, count)
    if not chip.fault:
        charge_where_it_points(native.run, fn, operands)
    return not chip.fault


cdef void execute_for_host(void* state, const char* name, const cce_operand* passed, int count) noexcept nogil:
    cdef Native* native = <Native*>state
    cdef Chip* chip = called_from_host(native)
    cdef int64_t steps = native.run.steps
    call_from_host(native, chip, find_fn(name, strlen(name)), passed, count)
    if chip.checks_races:
        chip.operand_loads = chip.order.issued[<int>Pipe.S]
    if not native.moves_data:
        native.run.steps = min(native.run.steps, steps + ISSUE_STEPS)
    leave_on_fault(native, 1)


cdef void run_entry() noexcept nogil:
    RUNNING_NATIVE.is_in_kernel = True
    RUNNING_NATIVE.entries[RUNNING_NATIVE.whereabouts.is_cube](&RUNNING_NATIVE.bridge)
    RUNNING_NATIVE.fiber.is_under_way = RUNNING_NATIVE.is_in_kernel = False


cdef bint open_scope(Run* run, Storage* storage, Native* native, int scope) noexcept nogil:
    cdef Store* store = &storage.stores[storage.row + run.regions.size() + scope]
    cdef int64_t capacity = run.chip.machine.capacity[scope]
    cdef Region whole
    if scope == Scope.UB and not store.block:
        if not reserve_bytes(storage, run, store, capacity, common_extras(run, scope)):
            return False
        store.region.bytes = map_memory(native, store.region.size)
    whole.scope, whole.name = scope, scope_name(scope)
    return not run.chip.fault and place(storage, run, &whole, 0, capacity)


cdef bint start_fiber(Run* run, Storage* storage, Native* native) noexcept nogil:
    cdef Fiber* fiber = native.fiber
    cdef Chip* chip = &run.chip
    cdef int scope
    for scope in range(<int>Scope.UB, <int>Scope.UB + CCE_SCOPES):
        if chip.machine.capacity[scope] and chip.kind != (Core.CUBE_CORE if scope == Scope.UB else Core.VECTOR_CORE):
            open_scope(run, storage, native, scope)
    if not fiber.stack:
        fiber.stack = map_memory(native, HOST_STACK_BYTES)
    if chip.fault:
        return False
    mprotect(fiber.stack, GUARD_BYTES, PROT_NONE)
    getcontext(&fiber.context)
    fiber.context.uc_stack.ss_sp, fiber.context.uc_stack.ss_size = fiber.stack + GUARD_BYTES, HOST_STACK_BYTES
    fiber.context.uc_link = &native.caller
    makecontext(&fiber.context, run_entry, 0)
    fiber.is_under_way, fiber.control, fiber.operand_loads = True, CCE_USUAL_MODES, INT64_MAX
    if native.is_own and chip.machine.types[<int>Fn.SET_ATOMIC_ADD_OPEN]:
        chip.registers.atomic, chip.registers.atomic_type = Op.ADD, TYPE_OF_POINTER
    if native.is_own and chip.machine.has_modes:
        chip.registers.counts = chip.registers.mask_is_stale = True
        fiber.control = ~CCE_USUAL_MODES
    return True


cdef void describe_core(Run* run, Native* native) noexcept nogil:
    cdef cce_bridge* bridge = &native.bridge
    cdef bint is_cube = run.chip.kind == Core.CUBE_CORE
    cdef int64_t block = run.variables[run.program.core_slot].i if run.program.core_count else 0
    cdef Region* whole
    cdef int index
    bridge.parts = 2 if run.chip.exchange and not is_cube else 1
    bridge.core, bridge.part = block // bridge.parts, block % bridge.parts
    bridge.cores = count_blocks(run) // (2 if run.chip.exchange else 1)
    bridge.stack, bridge.stack_bytes = native.fiber.stack + GUARD_BYTES, HOST_STACK_BYTES
    bridge.control, run.chip.operand_loads = native.fiber.control, native.fiber.operand_loads
    native.whereabouts[0] = Whereabouts(0, native.libraries[is_cube], is_cube)
    for index in range(CCE_SCOPES):
        whole = run.chip.wholes[<int>Scope.UB + index]
        bridge.scopes[index] = whole.bytes if whole else <uint8_t*>NULL
        bridge.scope_bytes[index] = whole.size if whole else 0
    for index in range(run.chip.region_count):
        native.pointers[index].pointer = run.regions[index].bytes


cdef bint run_native(Run* run, Storage* storage, int fiber) noexcept nogil:
    """Start or continue the running core. Returns whether it has come to its end."""
    cdef Native* native = <Native*>storage.native
    native.fiber = &native.fibers[fiber]
    if not (native.fiber.is_under_way or start_fiber(run, storage, native)):
        return False
    describe_core(run, native)
    swapcontext(&native.caller, &native.fiber.context)
    native.fiber.control, native.fiber.operand_loads = native.bridge.control, run.chip.operand_loads
    return not native.fiber.is_under_way


cdef void open_bridge(Run* run, Native* native, Whereabouts* whereabouts) noexcept nogil:
    """One more pointer and number than the kernel has are zeros, either of which may stand for the FFTS base."""
    global RUNNING_NATIVE
    cdef cce_bridge* bridge = &native.bridge
    cdef Value value
    cdef int index
    RUNNING_NATIVE, native.run, native.whereabouts, native.next_window = native, run, whereabouts, 1ULL << 40
    native.fibers.resize(max(count_blocks(run) * 3 // 2 if is_mixed(&run.program) else 1, <int64_t>1))
    native.gm_uses.assign(run.regions.size(), 0)
    native.pointers.resize(run.regions.size() + 1)
    native.numbers.resize(run.program.parameter_count + 1)
    for index in range(run.program.parameter_count):
        value = run.variables[index]
        if is_float(run.program.codes[run.program.definitions[index]].dtype):
            native.numbers[index].integer, native.numbers[index].real = saturated(DType.INT64, value.f), value.f
        else:
            native.numbers[index].integer, native.numbers[index].real = value.i, value.i
    bridge.chip, bridge.place, bridge.fuel, bridge.from_half = native, &whereabouts.place, FUEL, HALF_VALUES
    bridge.pointers, bridge.numbers = native.pointers.data(), native.numbers.data()
    bridge.to_half, bridge.execute, bridge.access = to_half, execute_for_host, access_for_host
    bridge.refuel, bridge.stop = refuel_for_host, stop_for_host


cdef void add_native_body(Program* program, bint has_vector_code, bint has_cube_code) noexcept nogil:
    """The program so far only declares the arguments, the cores and the workspace."""
    cdef int32_t items[2]
    items[:] = [program.body, add_code(program, Kind.NATIVE, DType.VOID, 0, 0, 0)]
    cdef int index
    if has_vector_code and has_cube_code:
        program.kind_slot = add_slot(program, DType.BOOL, 0, True)
        program.codes[items[1]].crosses_cores = True
    program.codes[items[1]].synchronises = program.has_instructions = True
    program.has_cube_instructions = has_cube_code
    program.body = add_sequence(program, items, 2)
    for index in range(program.argument_count):
        program.buffers[index].written = True
