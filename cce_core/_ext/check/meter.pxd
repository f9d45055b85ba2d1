cdef enum:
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
