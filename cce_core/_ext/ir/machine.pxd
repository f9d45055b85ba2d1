# A Target as plain data. The fields are documented in cce_core/target.py.

cdef enum:  # UB is rows of one block from each group, and its rows are divided among banks
    BANK_GROUPS = 16
    BANK_ROW_BYTES = 512
    BANK_BYTES = 65536

cdef struct Limits:
    int64_t repeat
    int64_t block_stride
    int64_t binary_block_stride
    int64_t repeat_stride
    int64_t reduction_stride
    int64_t bursts
    int64_t burst_length
    int64_t burst_gap

cdef struct Prices:
    int64_t vector_issue
    int64_t setting
    int64_t dma_issue
    int64_t dma_burst
    int64_t dma_bytes_per_cycle
    int64_t mad_issue
    int64_t mad_step
    int64_t scalar
    int64_t scalar_load
    int64_t scalar_operation
    int64_t bank_conflict
    int64_t launch
    int64_t launch_per_core

cdef struct Paths:
    int64_t load_latency
    int64_t store_latency
    int64_t store_bytes_per_cycle
    int64_t ub_bytes_per_cycle
    int64_t gm_bytes_per_cycle
    int64_t l2_bytes_per_cycle
    int64_t l2_bytes
    int64_t ragged_burst_bytes
    int64_t signal_latency
    int64_t l1_issue
    int64_t l1_bytes_per_cycle
    int64_t l0a_bytes_per_cycle
    int64_t l0b_bytes_per_cycle
    int64_t table_bytes_per_cycle
    int64_t fixpipe_bytes_per_cycle

cdef struct Machine:
    const char* name
    int cores
    int cubes  # cores of their own, each in a group with two vector cores; 0 where every core has a cube
    int event_ids
    bint zero_repeat_stride
    bint saturates
    int architecture  # a bit, as in the table's rows
    bint has_modes  # a mask mode and a CTRL register
    bint copies_bytes  # DMA can stop inside a block, and so must not pass an argument's end
    Limits limits
    int64_t numbered_limits[LIMIT_COUNT]  # the same, as the table's rows refer to them
    Prices prices
    bint has_paths
    Paths paths
    int64_t capacity[SCOPE_COUNT]  # bytes
    uint16_t types[FN_COUNT]  # a bit for each DType that the instruction takes
    int64_t repeat_price[FN_COUNT]
    int64_t repeat_price_16[FN_COUNT]  # on 16-bit elements
    uint16_t conversions[DTYPE_COUNT][DTYPE_COUNT][ROUNDING_COUNT]  # the Fn, by source, result and rounding


cdef class MachineData:
    cdef Machine machine
    cdef bytes name


cdef inline bint supports(const Machine* machine, int fn, int dtype) noexcept nogil:
    """Whether the instruction exists for this type. A conversion is listed under its source type."""
    return machine.types[fn] >> dtype & 1


cdef inline int64_t vector_cycles(const Machine* machine, int fn, int64_t repeats) noexcept nogil:
    return machine.prices.vector_issue + repeats * machine.repeat_price[fn]


cdef inline int64_t dma_cycles(const Machine* machine, int64_t bursts, int64_t burst_bytes) noexcept nogil:
    cdef int64_t rate = machine.prices.dma_bytes_per_cycle
    return machine.prices.dma_issue + bursts * (machine.prices.dma_burst + quick_quotient(burst_bytes + rate - 1, rate))


cdef inline bint reads_meet(int64_t first, int64_t second) noexcept nogil:
    """Whether two dense sources at these addresses want some bank group at once."""
    return (first - second) & (BANK_ROW_BYTES - 1) != BANK_ROW_BYTES // 2


cdef inline bint write_meets_read(int64_t written, int64_t read) noexcept nogil:
    return written // BANK_BYTES == read // BANK_BYTES and (written - read) & (BANK_ROW_BYTES - 1) != 0


cdef inline int64_t highest_field(const Machine* machine, const OperandRow* field) noexcept nogil:
    return field.highest if field.limit < 0 else machine.numbered_limits[field.limit]


cdef inline bint has_instruction(const Machine* machine, int fn) noexcept nogil:
    return row_of(fn).architectures & machine.architecture != 0
