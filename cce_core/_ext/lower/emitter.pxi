# The state of the pass that emits instructions.

# The arguments of set_vector_mask; both absent when the mask is not known.
cdef struct Mask:
    NodeId high
    NodeId low

# A loop or a branch whose body is being emitted.
cdef struct Frame:
    int op  # FOR, BRANCH, or NIL where the body goes straight into the enclosing block
    int mode
    int line
    NodeId head  # the loop's variable or the branch's condition
    NodeId start
    NodeId extent
    NodeId then  # the finished first arm of a branch
    bint runs  # whether the loop surely runs
    size_t position  # where the body starts in the stream
    size_t facts  # how many were known on entry
    double weight
    Mask entry
    Mask after_then
    int settings  # the emitter's count on entry
    int first_setting  # position of a mask setting that no other precedes in the body, or -1
    Mask first_mask

# What the emitter knows about one node.
cdef struct Note:
    int site  # a STORE's own Site, or a buffer's last; 0 for none
    int region  # the Region in which a buffer is allocated
    NodeId extents  # the LIST with which it is allocated
    int slack  # elements to add to a buffer's allocation
    int leaf  # the operand of the current nest that a load or variable may be
    NodeId positions  # for a buffer that fargmax or fargmin updates: where the extreme was found
    NodeId updates  # and how many elements it has seen
    int range_state  # for a buffer: how far the range below has been worked out
    int low
    int high
    int counted  # the last count of readers that met this value
    bint is_shared  # whether it had several then
    bint tracked  # whether fargmax or fargmin updates this buffer
    bint opaque  # whether a buffer is written in ways that its Sites do not show

# A loop, or one arm of a branch, of the kernel as it came.
cdef struct Region:
    NodeId statement
    int parent
    bint is_else
    int first_site
    int last_site

# A store of the kernel as it came. Sites are numbered in program order.
cdef struct Site:
    NodeId statement
    int region
    int previous  # the Site before it that writes the same buffer

# The Sites between which a buffer takes room in UB.
cdef struct Lifetime:
    NodeId buffer
    int first
    int last
    int copies

# Evenly spaced integers, as `count_up` makes them.
cdef struct ConstantTable:
    NodeId buffer
    int64_t length
    int64_t first
    int64_t step
    int64_t period
    int64_t period_step

# What a trial emission has to put back.
cdef struct Tally:
    double cycles
    int scalar_loops
    int64_t largest_scratch  # bytes, as are the next three
    int64_t passing_scratch  # that the operations being emitted read
    int64_t shared_scratch  # that holds values for later ones
    int64_t peak_scratch  # of both together
    int settings  # how many mask settings have been emitted
    Mask mask
    const char* one_core  # why the kernel cannot be shared among cores, or NULL
    Report report

cdef cppclass Emitter(Ranges):
    Context* context
    Facts* facts
    const Machine* machine
    vector[NodeId] stream  # finished statements of all open blocks
    vector[Frame] frames
    vector[Note] notes  # the first stays blank
    vector[int] note_of  # by node id; few nodes have a note
    vector[Region] regions
    vector[Site] sites
    vector[Lifetime] lifetimes  # only if the tiles are fixed
    vector[ConstantTable] tables  # that the outermost loop reads
    Mask run_masks[129]  # of the first so many lanes, once made
    Tally tally
    double weight  # how often the statement being emitted runs
    int trials  # while above 0, instructions are priced but not made
    double ceiling  # the cycles from which the alternative being priced has lost
    NodeId statement  # the source statement being lowered
    int line
    int absorbed  # how many of the loops around it belong to its nest; -1 once the nest is no longer whole
    NodeId core  # the core's variable; absent on one core
    int64_t live_bytes  # of the UB allocations in scope
    int64_t room  # bytes of UB that the statement may use for scratch; 0 unless the tiles are fixed
    int countings
    int scratch_count
    int loop_count
    int estimate  # Fn.REC or Fn.RSQRT, if the nest's tag asks for the bare instruction
    bint has_fixed_tiles
    bint in_tile_loop
    bint has_halves  # whether it branches on is_cube_core()
    bint crosses_cores  # whether it signals other cores, or waits for them
    bint avoids_waits  # whether the scalar unit keeps off UB, so that it can issue the next tile's loads early
    bint has_positions  # whether fargmax or fargmin updates any buffer
    bint core_in_lets  # whether a let depends on the core
    bint handwritten  # whether the kernel has vector instructions of its own, which rely on the mask
    bint has_instructions  # of its own, of any kind
    bint sets_masks  # whether it also sets the mask


cdef Note* add_note(Emitter* em, NodeId node) noexcept nogil:
    if <size_t>node >= em.note_of.size():
        em.note_of.resize(em.arena.nodes.size() + em.note_of.size())
    em.note_of[node] = <int>em.notes.size()
    return &em.notes.emplace_back()


cdef inline Note* note(Emitter* em, NodeId node) noexcept nogil:
    """Valid until the next call."""
    if <size_t>node >= em.note_of.size() or not em.note_of[node]:
        return add_note(em, node)
    return &em.notes[em.note_of[node]]


cdef inline const Note* noted(Emitter* em, NodeId node) noexcept nogil:
    """The same, only to be read."""
    return &em.notes[em.note_of[node] if <size_t>node < em.note_of.size() else 0]


cdef inline void describe(Emitter* em, const char* pattern, int fn) noexcept nogil:
    """Report a step that has no mask rates."""
    em.tally.report.pattern, em.tally.report.instruction, em.tally.report.rated.count = pattern, fn, 0


cdef inline int64_t guess(Emitter* em, Size size) noexcept nogil:
    """A typical value, on which a price is about to rest."""
    em.tally.report.exact &= not size.expr
    return typical_value(em, size)
