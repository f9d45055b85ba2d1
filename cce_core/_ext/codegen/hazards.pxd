cdef struct Sync:
    uint8_t kind
    uint8_t source  # the pipe that sets
    uint8_t sink  # the pipe that waits
    int event  # the id, once chosen
    int next_set  # the links of the three lists in Gaps
    int next_wait
    int next_carried
    int covers[PIPE_COUNT]  # the work known to be complete when the flag was last set

cdef struct Gaps:  # the heads of a step's lists of Syncs, in the order that they run; 0 ends a list
    int waits  # and barriers
    int early_sets
    int carried  # of a loop: set before it, waited for after it
    int sets  # after the step; of a BODY, before its first statement

cdef cppclass Schedule:
    vector[Sync] syncs
    vector[Gaps] gaps  # by step
