cdef struct Sync:
    uint8_t kind
    uint8_t source  # the pipe that sets
    uint8_t sink  # the pipe that waits
    bint by_turn  # of a carried flag: the wait is for the last iteration that had the same copies
    int body  # the step whose statements it stands between
    int set_gap  # see `gap_before`
    int wait_gap
    int event  # the first id, once chosen
    int width  # 2 if iterations take turns between two ids; 0 if no id is left
    int nested_ids  # of a carried flag: those that the loops inside its own want for the same pipes
    int next_set  # the links of the lists in Gaps
    int next_wait
    int next_carried
    int covers[PIPE_COUNT]  # the work known to be complete when the flag was last set

cdef struct Gaps:  # the heads of a step's lists of Syncs, in the order that they run; 0 ends a list
    int waits  # and barriers
    int carried  # of a loop: those that are up between its iterations
    int sets  # after the step; of a BODY, before its first statement

cdef struct Signal:  # one of the kernel's flag calls and barriers in program order, or an edge of a body
    uint8_t kind
    uint8_t source
    uint8_t sink
    uint8_t event
    uint8_t remedy  # what comes before a set, so that it cannot overtake the last wait
    uint8_t spare_ids  # those that are down there, from the sink to the source
    int gap  # of an edge, its LOOP or CHOICE step
    int turn  # the loop whose turn is added to the id; 0 if none

cdef cppclass Schedule:
    vector[Sync] syncs
    vector[Gaps] gaps  # by step
    vector[Signal] signals
