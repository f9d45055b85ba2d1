# Moves the results of a nest's operations by the errors that they are allowed, to show how far those errors carry.

cdef struct Perturbation:
    double ulps[FN_COUNT]  # of each function
    double absolute[FN_COUNT]
    double rounding_ulps  # of every operation that rounds; in an unrounded run, of each inexact step of a sum
    uint64_t seed  # 0 moves every result away from zero
    int ignored_bits  # operands that differ only in these move the same way, as under a smooth error
    double direction  # 1 or -1
    bint order_may_overflow  # set by the run: another order of its reductions could leave the type's range
