# A kernel as a graph of tensor values. Each store defines a new value, so any of them can be computed again at will.

ctypedef uint64_t AxisSet

cdef enum:
    MAX_RANK = 8
    MAX_AXES = 64
    NO_VALUE = -1
    MAX_VALUES = 1000
    MAX_LETS = 1000  # in scope, among those that are written out
    MAX_EXPRESSION = 900  # nodes; below MAX_DEPTH, so walks may recurse
    MAX_CONDITION = 200
    MOST_LANES = 8

cdef struct Loop:  # of the source, moved to start at 0
    NodeId variable
    NodeId extent
    NodeId body
    int first_value  # those from here on are defined inside it, or after it
    int twin  # towards the first loop of the same axis
    int axis
    bint may_be_skipped  # a loop around it may be empty
    bint is_parallel

cdef struct Loops:
    int count
    int items[MAX_RANK]

cdef struct Place:  # the elements base + strides . loops of a buffer
    NodeId buffer
    NodeId base
    Loops loops  # widest stride first
    NodeId strides[MAX_RANK]

cdef struct Operand:
    NodeId node  # the load, or the variable of a let
    int source  # a value
    int reader
    Place place

cdef enum Form:
    PLAIN
    FETCH  # a load whose index is not affine, or that only a condition keeps in bounds
    TRACE  # what a reduction holds after each trip of its loop
    EFFECT  # a store to GM that is irregular in the same ways. It stays in the source's order

cdef struct TensorValue:
    Form form
    NodeId statement
    NodeId expression  # absent for an input: what GM held at the start
    NodeId accumulator  # the load by which a reduction reads itself. That operand is its initial value
    NodeId guard  # for an input, the condition under which its tile is loaded; absent for always
    NodeId domain  # where a fetch or an effect takes place; absent for everywhere
    NodeId fill  # what a fetch holds elsewhere; absent for anything
    NodeId index  # of an effect
    Place place
    Loops around  # all the loops around the statement
    Loops dimensions  # those along which it varies, in the order of its tile's layout
    Loops reduced
    int first_operand
    int end_operand
    AxisSet axes  # of the dimensions
    AxisSet reduced_axes
    AxisSet reused_axes  # the dimensions that its place lacks. An output keeps the last slice along them
    bint is_output  # GM holds it at the end
    bint shares_place  # an input that an output overwrites, or that output

cdef struct Link:  # two loops that walk the same elements of a buffer that is written
    int first
    int second
    NodeId statement

cdef cppclass Graph:
    Context* context
    Arena* arena
    NodeId kernel
    NodeId body  # the statements that it stands for
    NodeId prequel  # those that run before them, and after
    NodeId sequel
    vector[Loop] loops
    vector[TensorValue] values  # operands come before their readers
    vector[Operand] operands
    vector[Link] links
    vector[int] axes  # for each, the loop that names it


cdef inline AxisSet only(int axis) noexcept nogil:
    return <AxisSet>1 << axis


cdef inline int position_of(const Loops* loops, int loop) noexcept nogil:
    """-1 if it is not among them."""
    cdef int index
    for index in range(loops.count):
        if loops.items[index] == loop:
            return index
    return -1


cdef inline void add_loop(Loops* loops, int loop) noexcept nogil:
    loops.items[loops.count] = loop
    loops.count += 1


cdef inline int64_t fixed_extent(Graph* graph, int loop) noexcept nogil:
    """0 if the parameters decide."""
    cdef NodeId extent = graph.loops[loop].extent
    return int_value(graph.arena, extent) if op_of(graph.arena, extent) == Op.INT else 0


cdef inline bint is_in_gm(Arena* arena, NodeId buffer) noexcept nogil:
    return op_of(arena, buffer) == Op.BUFFER and at(arena, buffer).mode == Scope.GM


cdef inline bint is_workspace(Graph* graph, NodeId buffer) noexcept nogil:
    return is_in_gm(graph.arena, buffer) and not mentions(graph.arena, at(graph.arena, graph.kernel).buffers, buffer)


cdef inline bint starts_empty(Graph* graph, NodeId buffer) noexcept nogil:
    """Whether it is a temporary that no earlier phase has written."""
    if not is_in_gm(graph.arena, buffer):
        return True
    return is_workspace(graph, buffer) and not mentions(graph.arena, graph.prequel, buffer)


cdef inline bint is_unchanging(Graph* graph, NodeId buffer) noexcept nogil:
    """Whether the whole kernel only reads it, so that scalar code may."""
    return is_in_gm(graph.arena, buffer) and not count_stores(graph.arena, graph.kernel, buffer)
