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
        uint8_t* scopes[CCE_SCOPES]
        const float* from_half
        uint16_t (*to_half)(void*, double) noexcept nogil
        int64_t control
        const char* (*execute)(void*, const char*, const cce_operand*, int) noexcept nogil

    ctypedef const char* (*cce_entry)(cce_bridge*, void**) noexcept nogil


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


cdef uint16_t to_half(void* chip, double value) noexcept nogil:
    return half_bits(rounded(DType.FLOAT16, (<Chip*>chip).precision, value))


cdef const char* execute_for_host(void* state, const char* name, const cce_operand* passed, int count) noexcept nogil:
    cdef Chip* chip = <Chip*>state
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
    if execute(chip, fn, DType.VOID, operands, count) and poll_signals(chip):
        return NULL
    return chip.message


cdef void make_room(vector[Region]* regions, vector[void*]* values, size_t count) noexcept nogil:
    regions.reserve(count)
    values.reserve(count)


cdef void run_each(cce_entry entry, cce_bridge* bridge, void** values, int64_t cores, const char** why) noexcept nogil:
    """Each core starts in the worst state that an earlier kernel could leave."""
    cdef Chip* chip = <Chip*>bridge.chip
    cdef int index
    bridge.core = 0
    while bridge.core < cores and not why[0]:
        reset_registers(chip)
        if chip.machine.types[<int>Fn.SET_ATOMIC_ADD_OPEN]:
            chip.registers.atomic, chip.registers.atomic_type = Op.ADD, TYPE_OF_POINTER
        chip.registers.counts = chip.registers.mask_is_stale = chip.machine.has_modes
        bridge.control = ~CCE_USUAL_MODES if chip.machine.has_modes else CCE_USUAL_MODES
        for index in range(CCE_SCOPES):
            bridge.scopes[index] = chip.regions[index].bytes
            if bridge.core:
                memset(bridge.scopes[index], 0, chip.regions[index].size)
        why[0] = entry(bridge, values)
        bridge.core += 1


def run_cores(MachineData machine not None, uintptr_t entry, int64_t cores, list arguments, list parameters):
    """Call a cce_main once for each core, on memory that starts as zeros. Returns why it stopped, or None.

    Each argument ends in a block of slack.
    """
    cdef vector[Region] regions
    cdef vector[void*] values
    cdef uint8_t[::1] memory
    cdef const char* why = NULL
    cdef cce_bridge bridge
    cdef Chip chip
    cdef int index
    scopes = [bytearray(machine.machine.capacity[<int>Scope.UB + index] + BLOCK_BYTES) for index in range(CCE_SCOPES)]
    guarded(make_room, &regions, &values, CCE_SCOPES + len(arguments) + len(parameters))
    for index, memory in enumerate([*scopes, *arguments]):
        regions.push_back(
            region_of(&memory[0], memory.shape[0] - BLOCK_BYTES, <int>Scope.UB + index if index < CCE_SCOPES else 0)
        )
    for index in range(CCE_SCOPES, <int>regions.size()):
        values.push_back(&regions[index].bytes)
    for each in parameters:
        memory = each.view("uint8")
        values.push_back(&memory[0])
    reset_chip(&chip, &machine.machine, precision_of(&machine.machine))
    chip.regions, chip.region_count, chip.whole_ub = regions.data(), <int>regions.size(), regions.data()
    chip.garbage = 0
    bridge.chip, bridge.from_half, bridge.to_half, bridge.execute = &chip, HALF_VALUES, to_half, execute_for_host
    with nogil:
        guarded(run_each, <cce_entry>entry, &bridge, values.data(), cores, &why)
    raise_if_interrupted(&chip)
    return why.decode(errors="replace") if why else None
