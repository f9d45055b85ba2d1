# The state that instructions act on. Nothing in the checker raises: a function that meets a fault records it and
# returns False, and only the first fault is kept.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from cce_core._ext.check.memory cimport Region
from cce_core._ext.check.numbers cimport Precision, Value
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.machine cimport Machine

cdef enum Pipe:
    SCALAR_PIPE
    VECTOR_PIPE
    CUBE_PIPE
    MTE1_PIPE
    MTE2_PIPE
    MTE3_PIPE
    EVERY_PIPE

cdef enum:
    PIPE_COUNT = 6
    EVENT_COUNT = 8
    FLAG_COUNT = PIPE_COUNT * PIPE_COUNT * EVENT_COUNT
    MAX_OPERANDS = 17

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

cdef struct Access:  # to some bytes of one block
    int64_t serial  # among the instructions of its pipe
    uint32_t bytes
    int32_t statement
    int32_t next
    uint8_t pipe
    uint8_t writes

cdef struct Flag:
    int32_t statement  # that set it, or 0 while it is down
    int32_t last_wait  # the statement that lowered it
    int64_t lowered_by  # that wait's number among those of its pipe
    int64_t covers[PIPE_COUNT]
    int64_t waits[PIPE_COUNT]  # the setter's row of Chip.waits

cdef struct Registers:
    uint64_t mask[2]  # low word first
    uint64_t compared[2]
    uint64_t addresses[8][8]
    uint64_t feature_map
    uint64_t padding
    double scale
    bint atomic

cdef cppclass Chip:
    const Machine* machine
    int precision
    int cast_precision  # never UNROUNDED
    Registers registers
    uint32_t garbage  # the seed
    vector[uint32_t] written  # scratch for the overlap rules: a byte mask for each block

    # What the addresses made by printer_cast refer to.
    Region* regions
    int region_count
    Region* whole_ub

    bint used_padding  # whether scalar code went past what an allocation declares
    int statement  # the node that is running
    int fault
    int faulty_statement
    int other_statement  # the earlier half of a race
    char message[400]
    int64_t next_poll  # when Python is next asked for signals, in milliseconds; 0 before the clock is first read

    # Order among pipes. An instruction on pipe p starts after the first complete[p][q] instructions of pipe q end.
    bint checks_races
    int pipe
    int64_t issued[PIPE_COUNT]
    int64_t complete[PIPE_COUNT][PIPE_COUNT]
    int64_t waits[PIPE_COUNT][PIPE_COUNT]  # likewise, how many of q's waits are over
    Flag flags[FLAG_COUNT]
    vector[Access] accesses
    int32_t free_access
    int32_t compared_accesses

    # Order among cores.
    int core
    bint allows_shared_writes
    bint saw_shared_write
    bint saw_shared_read

cdef void reset_chip(Chip* chip, const Machine* machine, int precision) noexcept nogil
cdef void reset_registers(Chip* chip) noexcept nogil
cdef bint fail(Chip* chip, int fault, const char* format, ...) noexcept nogil
cdef bint poll_signals(Chip* chip) noexcept nogil
cdef const char* pipe_name(int pipe) noexcept nogil
cdef bint check_field(Chip* chip, const char* field, int64_t value, int64_t lowest, int64_t highest) noexcept nogil
cdef bint check_type(Chip* chip, int fn, int dtype) noexcept nogil
cdef bint check_aligned(Chip* chip, const Operand* pointer, int64_t alignment) noexcept nogil
cdef bint check_inside(Chip* chip, const Region* region, int64_t start, int64_t stop, bint writes) noexcept nogil


cdef inline int precision_of(const Machine* machine) noexcept nogil:
    return Precision.SATURATING if machine.saturates else Precision.IEEE


cdef inline int raise_if_interrupted(const Chip* chip) except -1 nogil:
    return -1 if chip.fault == Fault.INTERRUPTED else 0


cdef inline int flag_index(int source, int waiter, int event) noexcept nogil:
    return (source * PIPE_COUNT + waiter) * EVENT_COUNT + event
