cdef enum:
    KNOWN_AT_LAUNCH = -1

cdef struct Usage:
    int64_t bytes[SCOPE_COUNT]  # used, or KNOWN_AT_LAUNCH. For the scope that is `exceeded`, those needed
    NodeId top[SCOPE_COUNT]  # for those, the variable that a let at the kernel's start sets to the bytes used
    int exceeded  # a Scope; GM, which is 0, if all fit
    bint tight  # sizes have bounds, but only a check at launch lets them fit
    bint crowded  # what is loaded and what is stored share bytes
    int single_scopes  # a bit for each in which some buffer has one copy for want of room
    int fullest  # the step at which the most of that scope is live
