# What metering has found out about statements, kept for when they come again.

cdef struct Part:  # a loop or a sequence
    bint is_surveyed
    int32_t first  # in History.codes: its lets and allocations, then its inputs
    int32_t settings
    int32_t inputs
    uint64_t inner  # a bit for the variable of each loop in it
    int64_t credit  # it is looked up while this lasts: a miss spends some, and a hit earns some

cdef struct Effect:  # of a part on given inputs, whatever the clocks
    int64_t cycles[UNIT_COUNT]
    double sums[<int>Sum.SUM_COUNT]
    int64_t pipes[PIPE_COUNT]
    uint64_t clocks  # a bit for each that it uses
    uint64_t mask
    bint counts
    uint64_t matrices

cdef cppclass History:
    vector[Part] parts  # by code; empty where nothing is to be kept
    vector[int32_t] codes
    vector[int32_t] seen  # by code: the last part whose survey met it
    vector[int32_t] bound  # by slot: the last part that was found to bind it
    Memo places  # by a hash: the position plus one in `effects` or `words`
    vector[Effect] effects
    vector[int64_t] words
    int depth
