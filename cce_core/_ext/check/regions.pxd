# Memory is plain bytes. An unrounded run keeps a double beside every two of them: the value of the float that starts
# there, or 0 if the bytes say it all. Moves carry both, so a float survives a trip through any other type.

cdef struct Extreme:  # beside each element that fargmax or fargmin updates
    int64_t updates
    int64_t position

cdef struct Claim:  # beside each GM byte that several cores might write. Cores count from 1
    uint16_t writer
    uint16_t reader
    uint8_t how

cdef struct Region:  # the bytes of one buffer. Those of an argument are followed by a block of slack
    uint8_t* bytes
    double* exact  # or NULL, like the three below
    Extreme* extremes
    Claim* claims
    int32_t* accesses  # for each block, the head of its list in the race checker
    int64_t size
    int64_t declared  # the size before an allocation was rounded up
    int64_t address  # within its scope, or -1 before planning
    const char* name
    int scope
    bint orders_cores  # its `accesses` tell cores apart, and only a signal orders two of them
    bint starts_undefined  # a scalar load or an atomic store of bytes that nothing has written is a fault
