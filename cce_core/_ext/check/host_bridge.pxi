# Binds a kernel that was compiled for the host to the simulator's instructions.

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
        const float* from_half
        uint16_t (*to_half)(void*, double) noexcept nogil
        int64_t control
        const char* (*execute)(void*, const char*, const cce_operand*, int) noexcept nogil

    ctypedef const char* (*cce_entry)(cce_bridge*, void**) noexcept nogil

cdef extern from "<ucontext.h>" nogil:
    ctypedef struct stack_t:
        void* ss_sp
        size_t ss_size

    ctypedef struct ucontext_t:
        ucontext_t* uc_link
        stack_t uc_stack

    int getcontext(ucontext_t*)
    int swapcontext(ucontext_t*, const ucontext_t*)

cdef extern from * nogil:
    """
    // makecontext passes only ints.
    template <class T> void start_context(ucontext_t* context, void (*work)(T*), T* argument) {
        static thread_local void (*known)(T*);
        known = work;
        auto enter = +[](unsigned high, unsigned low) { known((T*)((uint64_t)high << 32 | low)); };
        const uint64_t bits = (uintptr_t)argument;
        makecontext(context, (void (*)())enter, 2, unsigned(bits >> 32), unsigned(bits));
    }
    """
    void start_context(...)

cdef enum:
    HOST_STACK_BYTES = 1 << 21  # a kernel's registers are arrays on its stack

cdef struct HostCore:
    cce_bridge bridge
    Chip* chip
    cce_entry entry
    void** values
    int kind
    Registers registers
    const char* why  # it stopped
    bint has_ended
    int awaited
    int64_t calls  # cross-core ones that it has passed
    ucontext_t context
    ucontext_t caller


cdef Region region_of(uint8_t* start, int64_t size, int scope) noexcept nogil:
    cdef Region region
    memset(&region, 0, sizeof(Region))
    region.bytes, region.size, region.scope, region.name = start, size, scope, scope_name(scope)
    region.address = -1 if scope == Scope.GM or scope == Scope.REG else 0
    return region


cdef Region* region_at(Chip* chip, const uint8_t* pointer) noexcept nogil:
    cdef int index
    for index in range(chip.region_count):
        if 0 <= pointer - chip.regions[index].bytes <= chip.regions[index].size:
            return &chip.regions[index]
    return NULL


cdef uint16_t to_half(void* core, double value) noexcept nogil:
    return half_bits(rounded(DType.FLOAT16, (<HostCore*>core).chip.precision, value))


cdef bint cross_on_host(HostCore* core, int fn, const Operand* operands) noexcept nogil:
    cdef Chip* chip = core.chip
    cdef CrossSignal signal
    if not (chip.exchange and chip.registers.has_ffts_base):
        return fail(chip, Fault.ILLEGAL, b"%s needs a mixed launch, and set_ffts_base_addr first", fn_name(fn))
    core.calls += 1
    if fn == Fn.FFTS_CROSS_CORE_SYNC:
        return decode_cross_signal(chip, operands, &signal) and send_signal(chip, &signal, 0)
    core.awaited = operands[0].value.i
    while not take_signal(chip, core.awaited):
        swapcontext(&core.context, &core.caller)
    core.calls += 1
    return True


cdef const char* execute_for_host(void* state, const char* name, const cce_operand* passed, int count) noexcept nogil:
    cdef Chip* chip = (<HostCore*>state).chip
    cdef Operand operands[MAX_OPERANDS]
    cdef Operand* operand
    cdef Region registers
    cdef int index, fn = find_fn(name, strlen(name))
    memset(operands, 0, sizeof(operands))
    for index in range(min(count, <int>MAX_OPERANDS)):
        operand = &operands[index]
        if passed[index].word:
            operand.kind, operand.name = OperandKind.NAME, passed[index].word
            continue
        operand.dtype = find_dtype(passed[index].type, strlen(passed[index].type))
        if not passed[index].pointer:
            operand.kind = OperandKind.NUMBER
            operand.value = real(passed[index].real) if is_float(operand.dtype) else integer(passed[index].integer)
            continue
        operand.kind, operand.region = OperandKind.ADDRESS, region_at(chip, passed[index].pointer)
        if fn == Fn.SET_VA_REG_SB:
            registers = region_of(passed[index].pointer, sizeof(chip.registers.addresses[0]), Scope.REG)
            operand.region = &registers
        if not operand.region:
            return b"a pointer is outside all memory"
        operand.offset = passed[index].pointer - operand.region.bytes
    if execute(chip, fn, DType.VOID, operands, count) and crosses_cores(fn):
        cross_on_host(<HostCore*>state, fn, operands)
    if not chip.fault and poll_signals(chip):
        return NULL
    return chip.message


cdef void run_entry(HostCore* core) noexcept nogil:
    core.why = core.entry(&core.bridge, core.values)
    core.has_ended = True


cdef void enter_core(HostCore* core) noexcept nogil:
    """The chip's first regions are the scopes."""
    cdef Chip* chip = core.chip
    cdef int index, scope
    chip.kind, chip.registers = core.kind, core.registers
    for index in range(CCE_SCOPES):
        scope = <int>Scope.UB + index
        chip.regions[index] = region_of(core.bridge.scopes[index], core.bridge.scope_bytes[index], scope)
        chip.wholes[scope] = &chip.regions[index]


cdef const char* run_each(HostCore* core, int64_t blocks) noexcept nogil:
    cdef int64_t block, control = core.bridge.control
    cdef int index
    for block in range(blocks):
        core.bridge.core, core.bridge.control = block, control
        for index in range(CCE_SCOPES if block else 0):
            memset(core.bridge.scopes[index], 0, core.bridge.scope_bytes[index])
        enter_core(core)
        run_entry(core)
        if core.why:
            break
    return core.why


cdef const char* run_together(HostCore* cores, int count) noexcept nogil:
    """Each has a stack of its own, and runs until it must wait."""
    cdef Chip* chip = cores.chip
    cdef Exchange exchange
    cdef HostCore* core
    cdef int64_t calls = 0, before = -1
    cdef int index, waiting = 0
    for index in range(count):
        core = cores + index
        add_member(&exchange, core.kind == Core.CUBE_CORE, core.bridge.core * core.bridge.parts + core.bridge.part)
        core.context.uc_link = &core.caller
        start_context(&core.context, run_entry, core)
    open_exchange(chip, &exchange, cores.bridge.cores)
    while waiting >= 0 and calls != before:
        before, calls, waiting = calls, 0, -1
        for index in range(count):
            core, chip.core = cores + index, index + 1
            if not core.has_ended:
                enter_core(core)
                swapcontext(&core.caller, &core.context)
                core.registers = chip.registers
            if core.why:
                return core.why
            calls += core.calls
            waiting = index if waiting < 0 and not core.has_ended else waiting
    if report_deadlock(chip, waiting, cores[waiting].awaited) if waiting >= 0 else close_exchange(chip):
        return NULL
    return chip.message


cdef void run_host_cores(HostCore* cores, int count, int64_t blocks, const char** why) noexcept nogil:
    why[0] = run_together(cores, count) if count > 1 else run_each(cores, blocks)


cdef void make_room(
    vector[Region]* regions, vector[void*]* places, vector[HostCore]* cores, size_t values, size_t count
) noexcept nogil:
    places.reserve(values)
    regions.reserve(CCE_SCOPES + values)
    regions.resize(CCE_SCOPES)
    cores.resize(count)


cdef void* address_of_memory(object memory, list kept) except NULL:
    cdef uint8_t[::1] view = memory
    kept.append(memory)
    return &view[0]


cdef int open_host_core(HostCore* core, Chip* chip, int kind, uintptr_t entry, list kept) except -1:
    """It starts in the worst state that an earlier kernel could leave, but with zeros in its buffers."""
    cdef const Machine* machine = chip.machine
    cdef int index, scope
    core.chip, core.kind, core.entry, core.registers = chip, kind, <cce_entry>entry, chip.registers
    if machine.types[<int>Fn.SET_ATOMIC_ADD_OPEN]:
        core.registers.atomic, core.registers.atomic_type = Op.ADD, TYPE_OF_POINTER
    core.registers.counts = core.registers.mask_is_stale = machine.has_modes
    core.bridge.control = ~CCE_USUAL_MODES if machine.has_modes else CCE_USUAL_MODES
    core.bridge.chip, core.bridge.execute = core, execute_for_host
    core.bridge.from_half, core.bridge.to_half = HALF_VALUES, to_half
    for index in range(CCE_SCOPES):
        scope = <int>Scope.UB + index
        core.bridge.scope_bytes[index] = machine.capacity[scope]
        core.bridge.scopes[index] = <uint8_t*>address_of_memory(mmap(-1, machine.capacity[scope] + BLOCK_BYTES), kept)
    return 0


def run_cores(MachineData machine not None, uintptr_t vector_entry, uintptr_t cube_entry, int64_t blocks, list values):
    """Call a cce_main for each core of a launch, which is a mixed one if it has both. Returns why it stopped, or None.

    Of the kernel's `values`, a bytearray is GM that ends in a block of slack, and an array holds a number.
    """
    cdef vector[Region] regions
    cdef vector[void*] places
    cdef vector[HostCore] cores
    cdef HostCore* core
    cdef const char* why = NULL
    cdef Chip chip
    cdef bint mixed = vector_entry and cube_entry
    cdef int index, kind, count = blocks // 2 * 3 if mixed else 1
    if blocks <= 0:
        return None
    kept = []
    guarded(make_room, &regions, &places, &cores, len(values), count)
    for each in values:
        if isinstance(each, bytearray):
            regions.push_back(region_of(<uint8_t*>address_of_memory(each, kept), len(each) - BLOCK_BYTES, Scope.GM))
            places.push_back(&regions.back().bytes)
        else:
            places.push_back(address_of_memory(each.view("uint8"), kept))
    reset_chip(&chip, &machine.machine, precision_of(&machine.machine))
    chip.regions, chip.region_count, chip.garbage = regions.data(), <int>regions.size(), 0
    for index in range(count):
        core = &cores[index]
        kind = Core.CUBE_CORE if cube_entry and index % 3 == 0 else Core.VECTOR_CORE if machine.machine.cubes else 0
        open_host_core(core, &chip, kind, cube_entry if kind == Core.CUBE_CORE else vector_entry, kept)
        core.values, core.bridge.core, core.bridge.cores = places.data(), index // 3, blocks // 2 if mixed else blocks
        core.bridge.part, core.bridge.parts = index % 3 == 2, 2 if index % 3 else 1
        if mixed:
            getcontext(&core.context)
            core.context.uc_stack.ss_sp = address_of_memory(mmap(-1, HOST_STACK_BYTES), kept)
            core.context.uc_stack.ss_size = HOST_STACK_BYTES
    with nogil:
        guarded(run_host_cores, cores.data(), count, blocks, &why)
    raise_if_interrupted(&chip)
    return why.decode(errors="replace") if why else None
