cdef enum:
    LOADS_LANDED = PIPE_COUNT  # the clocks of the pipes are followed by these two, and one for each flag that is used
    STORES_LANDED = PIPE_COUNT + 1
    FIXED_CLOCKS = PIPE_COUNT + 2
    MAX_CLOCKS = FIXED_CLOCKS + FLAG_COUNT
    MAX_EVENTS = 1000000

cdef struct Reading:
    int64_t cycles[UNIT_COUNT]
    double steps  # that running all this would take, at least
    double traffic  # bytes to and from GM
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
    int64_t traffic  # bytes to or from GM, where the target prices paths

cdef cppclass Meter:
    # What survey_costs finds.
    const Machine* machine
    bint has_banks
    bint has_counts  # the program may use counter masks
    bint buffers_move  # an address depends on a loop's variable
    int64_t busy_cores
    double argument_bytes

    Reading now
    int16_t flag_clocks[FLAG_COUNT]
    bint overlaps  # False for a program with no synchronisation, whose pipes take turns
    bint traces
    int core
    vector[int64_t] busy  # for each core
    vector[Event] events
    vector[Charge] known  # by code, for the instructions that are the same each time they run
