from cce_core._ext.ir.arena cimport NodeId

# How one statement was lowered. The texts are constants.
cdef struct Report:
    NodeId statement
    const char* pattern
    const char* reason  # why it is scalar or serial, or NULL
    int instruction  # the Fn that does most of the work
    double cycles
    double lanes_used
    double lanes_issued
    float rates[4]
