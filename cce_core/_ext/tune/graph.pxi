# A kernel as a graph of tensor values. Each store defines a new value, so any of them can be computed again at will.

ctypedef uint64_t AxisSet

cdef enum:
    MAX_RANK = 8
    MAX_AXES = 64
    NO_VALUE = -1

cdef struct Loop:  # of the source, moved to start at 0
    NodeId variable
    NodeId extent
    int first_value  # those from here on are defined inside it, or after it
    int twin  # towards the first loop of the same axis
    int axis
    bint may_be_skipped  # a loop around it may be empty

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

cdef struct TensorValue:
    NodeId statement
    NodeId expression  # absent for an input: what GM held at the start
    NodeId accumulator  # the load by which a reduction reads itself. That operand is its initial value
    NodeId guard  # the condition under which its tile is loaded or computed; absent for always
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

cdef struct Axis:
    int loop  # the one that names it
    int knob  # the position of its size among those that the user gives

cdef cppclass Graph:
    Context* context
    Arena* arena
    NodeId kernel
    vector[NodeId] preamble
    vector[Loop] loops
    vector[TensorValue] values  # operands come before their readers
    vector[Operand] operands
    vector[Link] links
    vector[Axis] axes
    vector[NodeId] knobs  # names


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


cdef inline bint is_constant_value(Graph* graph, int value) noexcept nogil:
    """Whether readers can use a constant in its place. One of another type than its buffer's changes when stored."""
    cdef NodeId expression = graph.values[value].expression
    if not is_literal(graph.arena, expression):
        return False
    return dtype_of(graph.arena, expression) == dtype_of(graph.arena, graph.values[value].place.buffer)
