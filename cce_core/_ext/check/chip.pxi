# Resets the chip, records faults and interrupts, and holds the checks that every kind of instruction makes.

cpdef enum Fault:
    NO_FAULT
    ILLEGAL
    RACE
    SHARED_WRITE  # two cores write the same value to one byte
    OVER_LIMIT
    INTERRUPTED  # a Python exception is pending

cdef enum OperandKind:
    NUMBER
    ADDRESS
    NAME

cdef struct Operand:
    int kind
    int dtype
    Value value  # of a NUMBER
    Region* region  # of an ADDRESS. A NUMBER that was loaded has one too, so that its bits can be moved
    int64_t offset  # in bytes
    const char* name

cdef extern from "<stdarg.h>" nogil:
    ctypedef struct va_list:
        pass
    void va_start(va_list, const void*)
    void va_end(va_list)

cdef extern from "<stdio.h>" nogil:
    int vsnprintf(char*, size_t, const char*, va_list)

ctypedef int (*QuietPoll)(int64_t* due) noexcept nogil

cdef struct Call:  # an instruction, apart from its operands
    int fn
    int dtype
    int count
    int operation  # from its Meaning


cdef inline int precision_of(const Machine* machine) noexcept nogil:
    return Precision.SATURATING if machine.saturates else Precision.IEEE


cdef inline int raise_if_interrupted(const Chip* chip) except -1 nogil:
    return -1 if chip.fault == Fault.INTERRUPTED else 0


cdef inline int flag_index(int source, int waiter, int event) noexcept nogil:
    return (source * PIPE_COUNT + waiter) * EVENT_COUNT + event


cdef const char* pipe_name(int pipe) noexcept nogil:
    return PIPE_ROWS[pipe].name


cdef const char* kind_name(int kind) noexcept nogil:
    return <const char*>b"cube core" if kind == Core.CUBE_CORE else <const char*>b"vector core"


cdef void reset_chip(Chip* chip, const Machine* machine, int precision) noexcept nogil:
    """Ready a chip with every check of order switched off."""
    chip.machine, chip.precision, chip.garbage = machine, precision, 1
    chip.cast_precision = precision_of(machine)
    if precision == Precision.UNROUNDED and machine.saturates:
        chip.cast_precision = Precision.CLAMPING
    chip.regions = NULL
    chip.exchange = NULL
    memset(chip.wholes, 0, sizeof(chip.wholes))
    chip.region_count = chip.next_poll = 0
    chip.statement = chip.fault = chip.faulty_statement = chip.other_statement = chip.pipe = chip.core = 0
    chip.checks_races = chip.allows_shared_writes = chip.saw_shared_write = chip.saw_shared_read = False
    chip.used_padding = chip.pipes_in_order = chip.watches_cores = False
    chip.kind, chip.operand_loads = Core.EITHER, INT64_MAX
    reset_registers(chip)


cdef void reset_registers(Chip* chip) noexcept nogil:
    """As a core finds them: every lane on, padding with 0, and nothing else to rely on."""
    memset(&chip.registers, 0x6B, sizeof(Registers))
    chip.registers.mask[0] = chip.registers.mask[1] = ~(<uint64_t>0)
    chip.registers.scale = 3798
    chip.registers.feature_map = chip.registers.padding = 0
    chip.registers.atomic = chip.registers.atomic_type = chip.registers.last_atomic = 0
    chip.registers.counts = chip.registers.mask_is_stale = chip.registers.has_scale_word = False
    chip.registers.follows_long_mad = chip.registers.has_ffts_base = False
    chip.registers.atomic_pipe, chip.registers.matrices = Pipe.MTE3, 0
    chip.registers.scales = NULL


cdef bint fail(Chip* chip, int fault, const char* format, ...) noexcept nogil:
    cdef va_list arguments
    if not chip.fault:
        chip.fault, chip.faulty_statement = fault, chip.statement
        va_start(arguments, format)
        vsnprintf(chip.message, sizeof(chip.message), format, arguments)
        va_end(arguments)
    return False


cdef bint poll_signals(Chip* chip) noexcept nogil:
    """False if `poll_for_stop` raises, which leaves the exception pending. Call it every few milliseconds."""
    return (<QuietPoll>poll_for_stop)(&chip.next_poll) == 0 or fail(chip, Fault.INTERRUPTED, b"interrupted")


cdef struct CoreName:
    char text[32]


cdef CoreName core_name(const Chip* chip, int core) noexcept nogil:
    """`core` counts from 1."""
    cdef CoreName name
    cdef Member* member = &chip.exchange.members[core - 1] if chip.exchange else NULL
    cdef const char* kind = b"block"
    if member:
        kind = kind_name(Core.CUBE_CORE if member.is_cube else Core.VECTOR_CORE)
    snprintf(name.text, sizeof(name.text), b"%s %d", kind, member.block if member else core - 1)
    return name


cdef bint check_field(Chip* chip, const char* field, int64_t value, int64_t lowest, int64_t highest) noexcept nogil:
    return lowest <= value <= highest or fail(
        chip, Fault.ILLEGAL, b"%s is %ld, out of the field's range %ld..%ld", field, value, lowest, highest
    )


cdef bint check_type(Chip* chip, int fn, int dtype) noexcept nogil:
    return supports(chip.machine, fn, dtype) or fail(
        chip, Fault.ILLEGAL, b"%.60s has no %s for %s", chip.machine.name, fn_name(fn), dtype_name(dtype)
    )


cdef bint check_aligned(Chip* chip, const Operand* pointer, int64_t alignment) noexcept nogil:
    return (max(pointer.region.address, <int64_t>0) + pointer.offset) % alignment == 0 or fail(
        chip, Fault.ILLEGAL, b"misaligned operand: byte %ld of %.80s is not on a boundary of %ld bytes",
        pointer.offset, pointer.region.name, alignment,
    )


cdef bint check_inside(Chip* chip, const Region* region, int64_t start, int64_t stop, bint writes) noexcept nogil:
    return (0 <= start and stop <= region.size) or fail(
        chip, Fault.ILLEGAL, b"out of bounds: %s bytes %ld..%ld of %.80s, which has %ld",
        <const char*>b"writes" if writes else <const char*>b"reads", start, stop, region.name, region.size,
    )
