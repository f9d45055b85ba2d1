# Counts which way each decision on data goes, so that `verify` can aim at the other way or say that it missed it.

cdef struct Tally:
    int64_t sides[2]  # false, then true; or how often the result is only the first operand, then only the second
    int32_t statement  # where it was last met, or 0
