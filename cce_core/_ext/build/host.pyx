"""Binds a kernel that was compiled for the host to the simulator's instructions."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uintptr_t
from libc.string cimport memset, strlen

from cce_core._ext.check.chip cimport MAX_OPERANDS, Chip, Operand, OperandKind, reset_chip, reset_registers
from cce_core._ext.check.evaluator cimport DEFAULT_MAX_STEPS, Run, count_blocks, start_run
from cce_core._ext.check.instructions cimport execute
from cce_core._ext.check.memory cimport Region, fill_garbage
from cce_core._ext.check.numbers cimport HALF_VALUES, Precision, Value, half_bits, integer, real, rounded
from cce_core._ext.check.statements cimport translate_kernel
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport BLOCK_BYTES, DType, Scope, find_dtype, is_float, scope_name
from cce_core._ext.ir.functions cimport Fn, find_fn
from cce_core._ext.ir.views cimport Kernel
from cce_core._ext.machine cimport MachineData

cdef extern from "cce_core/building/cce_bridge.h" nogil:
    enum:
        CCE_SCOPES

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
        uint16_t (*to_half)(void*, double, int) noexcept nogil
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


cdef uint16_t to_half(void* chip, double value, int is_cast) noexcept nogil:
    """An infinite literal stays so; a finite value never becomes infinite in a cast."""
    if is_cast:
        return half_bits(rounded(DType.FLOAT16, Precision.SATURATING, value) if isfinite(value) else value)
    return half_bits(rounded(DType.FLOAT16, (<Chip*>chip).precision, value))


cdef const char* run_instruction(void* state, const char* name, const cce_operand* passed, int count) noexcept nogil:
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
    if execute(chip, fn, DType.VOID, operands, count):
        return NULL
    return chip.message


cdef int64_t count_cores(Kernel kernel, MachineData machine, parameters) except -1:
    cdef vector[Value] values
    cdef Run run
    for each in parameters:
        values.push_back(real(each.item()) if each.dtype.kind == "f" else integer(each.astype("int64").item()))
    translate_kernel(&run.program, &kernel.owner.arena, kernel.root, True)
    run.max_steps = DEFAULT_MAX_STEPS
    start_run(&run, &machine.machine, Precision.IEEE, values.data())
    return max(count_blocks(&run), <int64_t>0)


def run_cores(Kernel kernel not None, MachineData machine not None, uintptr_t entry, arguments, parameters):
    """Call a cce_main once for each core. Each argument ends in a block of slack. Returns why it stopped, or None."""
    cdef vector[Region] regions
    cdef vector[void*] values
    cdef uint8_t[::1] memory
    cdef const char* why = NULL
    cdef uint32_t garbage = 0
    cdef cce_bridge bridge
    cdef Chip chip
    cdef int64_t core, cores = count_cores(kernel, machine, parameters)
    cdef int index
    scopes = [bytearray(machine.machine.capacity[<int>Scope.UB + index] + BLOCK_BYTES) for index in range(CCE_SCOPES)]
    for index, memory in enumerate([*scopes, *arguments]):
        regions.push_back(
            region_of(&memory[0], memory.shape[0] - BLOCK_BYTES, <int>Scope.UB + index if index < CCE_SCOPES else 0)
        )
    for index in range(CCE_SCOPES):
        bridge.scopes[index] = regions[index].bytes
        fill_garbage(&regions[index], 0, regions[index].size, &garbage)
    for index in range(CCE_SCOPES, <int>regions.size()):
        values.push_back(&regions[index].bytes)
    for each in parameters:
        memory = each.view("uint8")
        values.push_back(&memory[0])
    reset_chip(&chip, &machine.machine, Precision.SATURATING if machine.machine.saturates else Precision.IEEE)
    chip.regions, chip.region_count, chip.whole_ub = regions.data(), <int>regions.size(), regions.data()
    bridge.chip, bridge.from_half, bridge.to_half, bridge.execute = &chip, HALF_VALUES, to_half, run_instruction
    with nogil:
        for core in range(cores):
            bridge.core = core
            reset_registers(&chip)
            why = (<cce_entry>entry)(&bridge, values.data())
            if why:
                break
    return why.decode(errors="replace") if why else None
