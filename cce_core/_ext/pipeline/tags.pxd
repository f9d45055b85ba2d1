cdef enum Tag:
    HINT  # the statement says all that the tag does
    ATOMIC
    ESTIMATE  # asks for the bare vrec or vrsqrt, so it must stay with its nest
    BINDING  # names an emitter that has to see the statement as it is

cdef int meaning_of(Arena* arena, NodeId tag) noexcept nogil
cdef NodeId only_statement(Arena* arena, NodeId block, NodeId* tag) noexcept nogil
cdef NodeId fixed_tiles_note(Arena* arena) noexcept nogil
cdef bint fixes_tiles(Arena* arena, NodeId statement) noexcept nogil
cdef NodeId trip_cycles_note(Arena* arena, int64_t cycles) noexcept nogil
cdef int64_t noted_trip_cycles(Arena* arena, NodeId statement) noexcept nogil
