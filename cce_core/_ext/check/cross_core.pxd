# The counters by which the cores of a mixed launch wait for one another.

cdef enum:
    SIGNAL_IDS = 16
    SIGNAL_MODES = 3
    MOST_SIGNALS = 15  # that a counter holds
    ROUND_SLOTS = MOST_SIGNALS + 1
    # A core's entry in a vector clock counts each pipe's instructions, each pipe's waits for flags, and its own waits.
    FLAGS_PASSED = PIPE_COUNT
    WAITS_PASSED = 2 * PIPE_COUNT
    CLOCK_WIDTH = WAITS_PASSED + 1

cdef struct Round:  # the n-th signals of all the senders on a channel, which together raise its counters by 1
    int64_t time  # of the latest
    int32_t missing
    int32_t statement

cdef cppclass Channel:  # one id in one mode, among one set of cores
    int mode
    int id
    int circle
    int senders
    int64_t started
    int64_t completed
    Round rounds[ROUND_SLOTS]
    vector[int64_t] clocks  # for each slot, the vector clock of what its round orders

cdef struct Port:  # one core's use of an id in one mode
    int64_t sent
    int64_t taken
    int64_t last_serial  # of its last signal, among the instructions of `last_pipe`
    int last_pipe
    int32_t taken_by[ROUND_SLOTS]  # for each slot, the number of the wait that took its round

cdef struct Member:  # a core, which for the cost model may stand for many alike
    bint is_cube
    int group
    int block  # its blockIdx.x
    int32_t waits
    int awaited  # the id of its last wait
    Port ports[SIGNAL_MODES][SIGNAL_IDS]

cdef cppclass Exchange:
    int64_t calls  # signals and waits that have been passed
    vector[Member] members
    vector[Channel] channels
    vector[int32_t] numbers  # by circle and id: a channel's position plus one, or 0
    vector[int64_t] clocks  # for each member, what is complete before all that it issues next. Empty without races
