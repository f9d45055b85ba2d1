# A kernel as lists of affine statements. It is read from the tree once, edited in place, and written back once.

cdef enum:
    MAX_AXES = 8
    MAX_NEST_OPERANDS = 16
    CHUNK_BYTES = 32768
    MOST_KEPT_CHUNKS = 32
    USUAL_COUNT = 64  # of buffers or nests: a list that starts this long seldom grows
    MAX_TREE = 400  # nodes; a larger expression stays out of the model
    MAX_STRIDE = 1 << 28  # with MAX_EXTENT, keeps the sum over all axes inside 64 bits
    MAX_EXTENT = 0x7FFFFFFF

cdef struct Term:  # factor*node, in an immutable list sorted by node. No node reads memory
    NodeId node
    int64_t factor
    Term* next

cdef struct Range:  # inclusive
    int64_t low
    int64_t high

# Each step keeps notes of its own on a buffer. A `stamp` tells it whether it has met the buffer in this round.

cdef struct Lifetime:
    int stamp
    int depth  # of the list that allocates it
    int uses  # so far
    int64_t footprint  # bytes

cdef struct Ownership:
    int stamp
    int depth
    int uses

cdef struct Membership:
    int stamp
    int index

cdef struct Slicing:
    int stamp
    bint varies  # between iterations
    int64_t length  # of one iteration's slice
    Buffer* remainder  # its counterpart for the iterations that are left over

cdef struct Pairing:
    int stamp
    int depth
    int uses
    int last_user  # the position of a nest in the run
    int shared  # its place among the buffers that both tiles use
    int64_t start  # where the second tile's elements will start
    Buffer* partner  # the second tile's; itself if they share it

cdef struct Flow:
    int depth
    int uses
    int written  # the clock at its last write
    Item* definition  # its last writer, if that is sure to have run
    Item* reader  # its last
    Buffer* successor  # the buffer that has taken its place

cdef struct LaidOut:
    int stamp
    int tries
    int last_use
    int64_t pitch  # that was tried last

cdef struct Buffer:
    NodeId node
    Item* allocation  # NULL for an argument
    int dtype
    int scope
    int width
    int64_t size  # in elements; 0 if not a constant
    int64_t span  # no access reaches this element
    int reads
    int writes
    bint pinned  # something outside the model uses it, so its contents and layout must stay
    bint positional  # holds the running position of a fargmax or fargmin
    bint reshaped
    Lifetime life
    Ownership sinking
    int hoisting  # a stamp
    Membership traffic
    Slicing slices
    Pairing tile
    Flow flow
    LaidOut layout

cdef struct AffineAccess:  # buffer[offset + terms + shift + sum of stride*axis]
    Buffer* buffer  # NULL: the operand is that integer itself
    int64_t offset
    Term* terms
    NodeId shift  # a template, for the part of an index that depends on data
    int32_t reach  # if known, 0 <= shift < reach
    int32_t stride[MAX_AXES]

cdef enum Order:
    MAP  # iterations are independent. Axes are sorted by rising stride of the destination
    REDUCE  # as MAP, around axes that revisit one element, which keep their order
    ORDERED  # the order of all axes matters

# Axis 0 is innermost.
# for each axis: if guard: operand[0] = value. A template is an expression over placeholders for the operands.
cdef struct Nest:
    NodeId source  # the statement that it came from, until it is edited
    NodeId tag  # the ATTR before that statement
    NodeId value
    NodeId guard
    int line
    int order
    bint atomic
    bint symbolic  # some axis has a `count`
    int steering  # a bit for each operand that the guard or a shift uses, or that is an integer
    int rank
    int operands
    int64_t extent[MAX_AXES]  # an upper bound, where there is a count
    NodeId count[MAX_AXES]
    AffineAccess operand[MAX_NEST_OPERANDS]

cdef enum Kind:
    GONE  # also the head of every list
    NEST
    ALLOCATION
    LOOP
    CHOICE
    OTHER  # kept as it is; every buffer in it is pinned

cdef struct Item:
    int kind
    NodeId source  # for a LOOP, a FOR with the present variable, start and extent
    NodeId remark  # the pragma_multi_core_depth of a LOOP
    Item* next
    Item* body
    Item* otherwise
    Nest* nest
    Buffer* buffer
    int64_t held  # bytes of UB in use here; for a LOOP, by buffers from outside it
    int64_t peak  # the most in use anywhere in a LOOP
    int clock  # these four belong to forwarding
    int depth
    bint used
    Item* previous_reader
    int tile_depth
    int family  # the stamp of the last family of buffers that listed it
    bint varies  # between the iterations of a loop that is being widened

cdef cppclass Program:
    Arena* arena
    Ranges ranges  # stays empty: the model knows the extents itself
    const Machine* machine
    Item* body
    bint changed
    bint has_guards
    bint has_fixed_tiles
    bint crosses_cores
    bint needs_survey  # the step under way has yet to fill in `held` and `peak`
    bint has_loops  # apart from those that are axes of a nest
    int stamp
    int64_t tile_budget  # bytes of UB that larger tiles may fill
    int64_t budget  # bytes of UB that any step may fill
    NodeId operand_name
    NodeId placeholders[DTYPE_COUNT * MAX_NEST_OPERANDS]
    vector[vector[char]] chunks  # storage for the records above, which never move
    size_t used_chunks
    char* chunk  # the last of those in use
    size_t free_bytes  # in it
    vector[Buffer*] buffers
    vector[Item*] gathered
    vector[int] slot  # by node id: a buffer's place in `buffers`, or a mark on any other node that was searched
    vector[NodeId] statements  # of the blocks being written, innermost last

cdef Item BLANK_ITEM  # to copy zeros is quicker than to set this many
cdef Buffer BLANK_BUFFER


cdef void open_chunk(Program* program) noexcept nogil:
    if program.used_chunks == program.chunks.size():
        program.chunks.emplace_back().reserve(CHUNK_BYTES)
    program.chunk, program.free_bytes = program.chunks[program.used_chunks].data(), CHUNK_BYTES
    program.used_chunks += 1


cdef inline void* new_record(Program* program, size_t size) noexcept nogil:
    if program.free_bytes < size:
        open_chunk(program)
    program.free_bytes -= size
    return program.chunk + program.free_bytes


cdef inline Item* new_item(Program* program, int kind) noexcept nogil:
    cdef Item* item = <Item*>new_record(program, sizeof(Item))
    item[0] = BLANK_ITEM
    item.kind = kind
    return item


cdef inline Buffer* new_buffer(Program* program, NodeId node) noexcept nogil:
    cdef Buffer* buffer = <Buffer*>new_record(program, sizeof(Buffer))
    cdef Node* declared = at(program.arena, node)
    buffer[0] = BLANK_BUFFER
    buffer.node, buffer.dtype, buffer.scope = node, declared.dtype, declared.mode
    buffer.width = byte_width(declared.dtype)
    program.buffers.push_back(buffer)
    return buffer


cdef inline Item* insert_after(Program* program, Item* previous, int kind) noexcept nogil:
    cdef Item* added = new_item(program, kind)
    added.next, added.held = previous.next, previous.held
    previous.next = added
    return added


cdef inline Nest* new_nest(Program* program) noexcept nogil:
    """Not initialised."""
    return <Nest*>new_record(program, sizeof(Nest))


cdef inline Item* allocate_after(Program* program, Item* previous, Buffer* buffer) noexcept nogil:
    """Put the buffer's allocation after `previous`, taking it from where it was."""
    cdef Item* added = insert_after(program, previous, Kind.ALLOCATION)
    added.buffer, added.source = buffer, buffer.allocation.source
    if buffer.allocation.buffer == buffer:
        buffer.allocation.kind = Kind.GONE
    buffer.allocation = added
    return added


cdef inline Buffer* buffer_like(Program* program, Buffer* original, int64_t size) noexcept nogil:
    """An unused buffer with the name and type of an allocated one. It still needs `allocate_after`."""
    cdef Buffer* buffer = new_buffer(program, original.node)
    buffer.allocation, buffer.positional, buffer.scope = original.allocation, original.positional, original.scope
    resize_buffer(buffer, size)
    return buffer


cdef inline void resize_buffer(Buffer* buffer, int64_t size) noexcept nogil:
    buffer.size, buffer.span, buffer.reshaped = size, size, True


cdef inline int new_stamp(Program* program) noexcept nogil:
    program.stamp += 1
    return program.stamp


cdef inline bint is_movable(Buffer* buffer) noexcept nogil:
    """Whether the model sees all of an on-chip buffer: its size and every use."""
    return buffer != NULL and buffer.size > 0 and not buffer.pinned


cdef inline bint are_alike(Buffer* a, Buffer* b) noexcept nogil:
    return a.dtype == b.dtype and a.scope == b.scope and a.positional == b.positional


cdef inline bint in_gm(AffineAccess* access) noexcept nogil:
    return access.buffer != NULL and access.buffer.scope == Scope.GM


cdef inline int64_t block_bytes(Buffer* buffer, int64_t elements) noexcept nogil:
    return round_up(elements * buffer.width, BLOCK_BYTES)


cdef inline void count_uses(Nest* nest, int change) noexcept nogil:
    cdef int k
    nest.operand[0].buffer.writes += change
    for k in range(1, nest.operands):
        if nest.operand[k].buffer:
            nest.operand[k].buffer.reads += change


cdef inline void remove_nest(Program* program, Item* item) noexcept nogil:
    count_uses(item.nest, -1)
    item.kind = Kind.GONE
    program.changed = True


cdef inline void gather_nests(Item* item, vector[Item*]* found) noexcept nogil:
    """Append the nests of a list and of all lists inside it, in order."""
    while item:
        if item.kind == Kind.NEST:
            found.push_back(item)
        elif has_body(item):
            gather_nests(item.body, found)
            gather_nests(item.otherwise, found)
        item = item.next


cdef inline size_t gather_inside(Program* program, Item* item) noexcept nogil:
    """Fill `program.gathered` with the nests inside a LOOP or CHOICE, and count them."""
    program.gathered.clear()
    gather_nests(item.body, &program.gathered)
    gather_nests(item.otherwise, &program.gathered)
    return program.gathered.size()


cdef inline bint has_body(Item* item) noexcept nogil:
    return item.kind == Kind.LOOP or item.kind == Kind.CHOICE


cdef inline bint is_plain(Nest* nest) noexcept nogil:
    """Whether the nest runs over a box of known size, with affine operands and no carried order."""
    return not (nest.guard or nest.steering or nest.symbolic or nest.order == Order.ORDERED)


cdef inline NodeId placeholder(Program* program, int operand, int dtype) noexcept nogil:
    cdef NodeId* slot = &program.placeholders[dtype * MAX_NEST_OPERANDS + operand]
    if not slot[0]:
        slot[0] = make_node(program.arena, Op.VAR, dtype, 0, program.operand_name, -operand, 0, 0)
    return slot[0]


cdef inline int operand_of(Arena* arena, NodeId template) noexcept nogil:
    """The operand that a placeholder stands for; 0 for any other node."""
    return -at(arena, template).serial if at(arena, template).op == Op.VAR and at(arena, template).serial < 0 else 0


cdef inline bint suits_passes(Context* context, NodeId kernel) noexcept nogil:
    """They leave the cube's nests alone. Only where it is a core of its own does that leave them anything."""
    return not at(context.arena, kernel).uses & (USES_RICH | (0 if context.machine.cubes else USES_CUBE_SCOPE))
