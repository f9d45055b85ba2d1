# Parses the arguments and parameters of kernels and functions.


cdef NodeId parse_declared(Parser* parser, NodeId name) except -1 nogil:
    """Parse the TYPE of a scalar or the TYPE[SHAPE] of a buffer, and declare it."""
    cdef size_t mark = parser.stack.size()
    cdef const char* place = parser.cursor
    cdef int dtype = scan_dtype(parser)
    cdef NodeId extent, symbol
    if not is_number_type(dtype):
        fail(parser, place, b"expected a type of number")
    if accept(parser, c"["):
        while more_items(parser, mark, c"]"):
            extent = parse_integer(parser)
            parser.stack.push_back(extent)
        symbol = fresh_buffer(parser.arena, name, dtype, Scope.GM, pop_list(parser, mark))
    else:
        symbol = make_node(parser.arena, Op.VAR, dtype, 0, name, 0, 0, 0)
    declare(parser, symbol)
    return symbol


cdef int parse_signature(Parser* parser, NodeId* arguments, NodeId* parameters) except -1 nogil:
    """Parse `(n: int32, x: float16[n])` into a LIST of the buffers and a LIST of the scalars."""
    cdef vector[NodeId] buffers, scalars
    cdef size_t mark = parser.stack.size()
    cdef NodeId symbol, name
    expect(parser, c"(")
    while more_items(parser, mark, c")"):
        name = scan_name(parser)
        expect(parser, c":")
        symbol = parse_declared(parser, name)
        parser.stack.push_back(symbol)
        (&buffers if op_of(parser.arena, symbol) == Op.BUFFER else &scalars).push_back(symbol)
    parser.stack.resize(mark)
    arguments[0] = make_list(parser.arena, buffers.data(), buffers.size())
    parameters[0] = make_list(parser.arena, scalars.data(), scalars.size())
    return 0
