# The meaning of a nest under pragma_im2col, whose own source is only a placeholder.
#
# The nest fills whole fractals of a matrix that has a row for each window of an image [C1][H][W][C0], and a column for
# each (c1, filter row, filter column, c0). The attribute gives the geometry and the tile's first row and column.

cdef struct Geometry:
    Program* program
    NodeId entries


cdef inline int32_t number(Program* program, int value) noexcept nogil:
    return add_constant(program, DType.INT32, integer(value))


cdef int32_t entry(Geometry* geometry, const char* key, int fallback=-1) noexcept nogil:
    cdef Arena* arena = geometry.program.arena
    cdef NodeId name
    cdef int pair
    for pair in range(count_of(arena, geometry.entries) // 2):
        name = item(arena, geometry.entries, 2 * pair)
        if op_of(arena, name) == Op.STRING and strcmp(text_of(arena, name), key) == 0:
            return translate_integer(geometry.program, item(arena, geometry.entries, 2 * pair + 1))
    if fallback < 0:
        return add_invalid(geometry.program, b"pragma_im2col lacks one of h, w, win_w, filter_h and filter_w")
    return number(geometry.program, fallback)


cdef inline int32_t multiply_add(Program* program, int32_t a, int32_t b, int32_t c) noexcept nogil:
    return add_binary(program, Op.ADD, add_binary(program, Op.MUL, a, b), c)


cdef int32_t take_digit(Program* program, int32_t* rest, int32_t radix) noexcept nogil:
    cdef int32_t digit = add_binary(program, Op.FLOORMOD, rest[0], radix)
    rest[0] = add_binary(program, Op.FLOORDIV, rest[0], radix)
    return digit


cdef int32_t find_image(Program* program, NodeId placeholder) noexcept nogil:
    """The latest L1 buffer that is named x_local_L1 for the placeholder x_fractal_L1; -1 if there is none."""
    cdef const char* name = name_of(program.arena, placeholder)
    cdef const char* suffix = strstr(name, b"_fractal_L1")
    cdef size_t stem = suffix - name if suffix else strlen(name)
    cdef int32_t region
    cdef NodeId buffer
    for region in range(<int32_t>program.buffers.size() - 1, -1, -1):
        buffer = program.buffers[region].node
        if at(program.arena, buffer).mode == Scope.L1 and strncmp(name_of(program.arena, buffer), name, stem) == 0:
            if strncmp(name_of(program.arena, buffer) + stem, b"_local_L1", 9) == 0:
                return region
    return -1


cdef int32_t only_inside(Program* program, int32_t position, int32_t size, int32_t value, int32_t pad) noexcept nogil:
    value = add_choice(program, add_binary(program, Op.LT, position, size), value, pad)
    return add_choice(program, add_binary(program, Op.GE, position, number(program, 0)), value, pad)


cdef int32_t translate_window(Program* program, NodeId attribute, NodeId placeholder, int32_t offset) noexcept nogil:
    """The code for what a store under pragma_im2col stores, `offset` elements after the first one of its nest."""
    cdef int32_t image = find_image(program, placeholder)
    if image < 0:
        return add_invalid(program, b"an img2col from x_fractal_L1 needs its image in an L1 buffer named x_local_L1")
    cdef Geometry geometry = Geometry(program, at(program.arena, attribute).content)
    cdef Geometry* given = &geometry
    cdef int dtype = dtype_of(program.arena, program.buffers[image].node)
    cdef int32_t depth = number(program, 32 // byte_width(dtype)), sixteen = number(program, 16)
    cdef int32_t channel = take_digit(program, &offset, depth), row = take_digit(program, &offset, sixteen)
    cdef int32_t columns = add_choice(
        program, entry(given, b"repeat_mode", 1), entry(given, b"jump_offset", 1), entry(given, b"repeat_time", 1)
    )
    cdef int32_t column = take_digit(program, &offset, columns)
    column = add_binary(program, Op.ADD, column, add_binary(program, Op.FLOORDIV, entry(given, b"idx_k", 0), depth))
    row = multiply_add(program, offset, sixteen, add_binary(program, Op.ADD, row, entry(given, b"idx_m", 0)))
    cdef int32_t x = take_digit(program, &column, entry(given, b"filter_w"))
    cdef int32_t y = take_digit(program, &column, entry(given, b"filter_h"))
    x = add_binary(program, Op.MUL, x, entry(given, b"dilation_w", 1))
    y = add_binary(program, Op.MUL, y, entry(given, b"dilation_h", 1))
    x = multiply_add(program, take_digit(program, &row, entry(given, b"win_w")), entry(given, b"stride_w", 1), x)
    y = multiply_add(program, row, entry(given, b"stride_h", 1), y)
    x = add_binary(program, Op.SUB, x, entry(given, b"pad_left", 0))
    y = add_binary(program, Op.SUB, y, entry(given, b"pad_top", 0))
    cdef int32_t height = entry(given, b"h"), width = entry(given, b"w")
    cdef int32_t zero = add_constant(program, dtype, integer(0))
    cdef int32_t index = multiply_add(program, multiply_add(program, column, height, y), width, x)
    index = multiply_add(program, index, depth, channel)
    cdef int32_t value = add_code(program, Kind.LOAD, dtype, image, index, 0)
    depend(program, value, index)
    program.codes[value].loads = True
    return only_inside(program, y, height, only_inside(program, x, width, value, zero), zero)
