# How AKG rates its four ways to map a nest to vector instructions: the share of lanes that do useful work, after
# penalties. The figures are single-precision and summed in AKG's order, since its choice between them turns on ties.

cdef struct Rating:
    float rates[4]  # -1 where the pattern does not apply
    int pattern

# Axes run from outermost to innermost, and extents are at least 1. `strides` holds a row of `axes` strides, in
# elements, for each operand, the destination first. With three operands or more, the rules are those for two sources.
cdef Rating rate_nest(
    int operands, int axes, const int64_t* extents, const int64_t* strides, int dst, int src
) noexcept nogil
