cdef enum:
    LANDED = PIPE_COUNT  # the pipes' clocks are followed by those of their transfers, and one for each flag in use
    FIXED_CLOCKS = LANDED + 3
    MAX_CLOCKS = FIXED_CLOCKS + FLAG_COUNT
    MAX_EVENTS = 1000000
    LEDGERS = 16  # buffers whose reuse is followed: the first arguments, and last all the workspace
    WORKSPACE_LEDGER = LEDGERS - 1

cdef enum Sum:
    STEPS  # that running all this would take, at least
    GM_BYTES
    TRAFFIC  # the same with what ragged bursts waste, where the target prices paths
    CUBE_LOADS  # transfers from GM to a cube
    REUSABLE  # and upwards, by ledger: the bytes loaded from an argument, or moved to and from the workspace
    SUM_COUNT = REUSABLE + LEDGERS

cdef struct Reading:
    int64_t cycles[UNIT_COUNT]
    double sums[<int>Sum.SUM_COUNT]
    int clock_count
    # These two are of the running block alone.
    int64_t pipes[PIPE_COUNT]  # busy cycles
    int64_t clocks[MAX_CLOCKS]  # when the pipe falls idle, or the flag goes up

cdef struct CoreTime:
    int64_t time
    int64_t pipes[PIPE_COUNT]
    bint worked  # it ran more than settings and flags

cdef struct Event:
    int64_t start
    int64_t length
    int32_t statement
    int32_t core
    int16_t pipe

cdef struct Charge:  # what an instruction does to the meter
    int16_t fn  # UNKNOWN until it is worked out
    int16_t unit
    int16_t pipe  # on which it runs, sets its flag or waits
    int16_t flag  # the flag's clock
    int16_t ledger  # or -1
    int64_t cycles
    int64_t steps  # the simulator's own work, whatever the target's prices
    int64_t gm_bytes
    int64_t traffic

cdef cppclass Meter:
    # What survey_costs finds.
    const Machine* machine
    bint has_banks
    bint has_counts  # the program may use counter masks
    bint buffers_move  # an address depends on a loop's variable
    bint is_mixed
    int64_t busy_cores
    int64_t busy_cubes
    double argument_bytes  # with the workspace
    double ledger_bytes[LEDGERS]
    int argument_count

    Reading now
    int16_t flag_clocks[FLAG_COUNT]
    bint overlaps  # False for a program with no synchronisation, whose pipes take turns
    bint traces
    bint places_well  # sources with no address yet are taken never to meet in a bank
    int core
    uint64_t used_clocks  # a bit for each of the first 64 that has been used since this was cleared
    vector[CoreTime] busy  # for each core, and then each cube
    vector[Event] events
    vector[Charge] known  # by code, for the instructions that are the same each time they run
