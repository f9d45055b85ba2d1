from libc.stdint cimport INT64_MAX, int16_t, int32_t, int64_t, uint16_t

from cce_core._ext.check.chip cimport FLAG_COUNT, PIPE_COUNT, Chip, Fault, Operand, fail
from cce_core._ext.check.program cimport ScalarWork
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.functions cimport Fn

cdef enum Unit:  # the classes of instruction that cycles are counted in
    VECTOR_UNIT
    DMA_UNIT
    CUBE_UNIT
    SCALAR_UNIT
    SETTING_UNIT

cdef enum:
    UNIT_COUNT = 5
    MAX_CLOCKS = PIPE_COUNT + FLAG_COUNT  # one for each pipe, and then one for each flag that has been set
    MAX_EVENTS = 1000000

cdef struct Reading:
    int64_t cycles[UNIT_COUNT]
    double steps  # that running all this would take, at least
    int clock_count
    int64_t clocks[MAX_CLOCKS]  # when the pipe falls idle, or the flag goes up

cdef struct Event:
    int64_t start
    int64_t length
    int32_t statement
    uint16_t core
    int16_t pipe

cdef struct Charge:  # what an instruction does to the meter
    int16_t fn  # UNKNOWN until it is worked out
    int16_t unit
    int16_t pipe  # on which it runs, sets its flag or waits
    int16_t flag  # the flag's clock
    int64_t cycles
    int64_t steps  # the simulator's own work, whatever the target's prices

cdef cppclass Meter:
    Reading now
    int16_t flag_clocks[FLAG_COUNT]
    bint overlaps  # False for a program with no synchronisation, whose pipes take turns
    bint traces
    int core
    vector[int64_t] busy  # for each core
    vector[Event] events
    vector[Charge] known  # by code, for the instructions that are the same each time they run

cdef void reset_meter(Meter* meter, int cores, bint overlaps, bint traces) noexcept nogil
cdef void start_block(Meter* meter, int64_t block) noexcept nogil
cdef int64_t finish_block(Meter* meter) noexcept nogil
cdef void charge_stores(Meter* meter, Chip* chip, int64_t count) noexcept nogil
cdef void spend_scalar_time(Meter* meter, Chip* chip, ScalarWork work, int64_t count) noexcept nogil
cdef Charge charge_for(Meter* meter, Chip* chip, int fn, const Operand* operands) noexcept nogil
cdef void apply_charge(Meter* meter, Chip* chip, const Charge* due) noexcept nogil
cdef int64_t total_cycles(const Meter* meter) noexcept nogil
cdef int64_t total_latency(Meter* meter) noexcept nogil


cdef inline bint check_cycles(Chip* chip, double cycles) noexcept nogil:
    """Whether one unit's total leaves room to add up all of them."""
    return cycles < INT64_MAX >> 4 or fail(chip, Fault.OVER_LIMIT, b"too many cycles to count")


cdef inline void charge_work(Meter* meter, Chip* chip, ScalarWork work, int64_t count) noexcept nogil:
    """A statement's loads, and its operations on them, hold up the scalar pipe. They are no part of `cycles`."""
    if work.loads or work.operations:
        spend_scalar_time(meter, chip, work, count)


cdef inline int repeat_position(int fn) noexcept nogil:
    """Which operand counts the repeats or the bursts; -1 if none does."""
    if fn <= Fn.VCMPV_GE or Fn.VADDS <= fn <= Fn.VAXPY or Fn.COPY_GM_TO_UBUF <= fn <= Fn.LOAD_GM_TO_CB:
        return 3
    if fn <= Fn.VCPADD or fn == Fn.SCATTER_VNCHWCONV_B16 or fn == Fn.BROADCAST_UB_TO_CC:
        return 2
    return 15 if Fn.IMG2COL_CBUF_TO_CA <= fn <= Fn.IMG2COL_CBUF_TO_UB else -1


cdef inline bint is_priced(int fn, int position) noexcept nogil:
    """Whether cycles or latency depend on the value of this operand."""
    if fn == Fn.MAD:
        return 3 <= position <= 5
    if Fn.COPY_GM_TO_UBUF <= fn <= Fn.COPY_MATRIX_UBUF_TO_CC or fn == Fn.BROADCAST_UB_TO_CC:
        return 0 <= position - repeat_position(fn) <= 1
    return fn >= Fn.SET_FLAG or position == repeat_position(fn)
