# What an instruction reads and writes, worked out from its row of the table, its fields and the mask.

cdef enum:
    FRACTAL_BYTES = 512
    FRACTAL_ROWS = 16
    LONG_MAD = 10  # fractals of the result

cdef struct Call:
    Program* program
    NodeId statement
    int fn
    const CallRow* row
    int dtype
    int count
    NodeId args[MAX_OPERANDS]
    int lanes  # of one repeat
    NodeId repeat  # the count of repeats or bursts; absent where the mask's count decides it
    int64_t most_repeats
    uint64_t active[2]  # the low and high words of the mask


cdef NodeId element_of(Arena* arena, NodeId argument) noexcept nogil:
    """The POINTER or LOAD that names one side of a scalar move; 0 if it is a plain value."""
    cdef Node* node = at(arena, argument)
    if node.op == Op.CALL and node.mode == Fn.REG and count_of(arena, node.arguments) == 1:
        argument = item(arena, node.arguments, 0)
    return argument if op_of(arena, argument) == Op.POINTER or op_of(arena, argument) == Op.LOAD else 0


cdef const char* word_in(Arena* arena, NodeId argument) noexcept nogil:
    """The enumerator that an operand spells, in any of the three ways; empty if it is none."""
    cdef Node* node = at(arena, argument)
    if node.op == Op.CALL and node.mode == Fn.TVM_CCE_STRING_PRINT:
        return word_in(arena, item(arena, node.arguments, 0))
    if node.op == Op.WORD:
        return name_of(arena, argument)
    if node.op == Op.STRING:
        return text_of(arena, argument)
    return b""


cdef inline bint asks_for_mode(Call* call) noexcept nogil:
    if call.fn == Fn.VSEL:
        return call.count > 10 and not is_int_equal(call.program.arena, call.args[10], 0)
    return (call.fn == Fn.VCMAX or call.fn == Fn.VCMIN) and call.count > call.row.required


cdef bint has_role(Arena* arena, NodeId argument, const OperandRow* row) noexcept nogil:
    if row.role == Role.POINTER or row.role == Role.BASE:
        return op_of(arena, argument) == Op.POINTER or (row.scope == Scope.REG and op_of(arena, argument) == Op.BUFFER)
    if row.role == Role.FIELD:
        return is_number(arena, argument) and is_integral(dtype_of(arena, argument))
    return row.role != Role.PLACE or element_of(arena, argument) != 0


cdef int check_form(Call* call) except -1 nogil:
    cdef Context* context = call.program.context
    cdef const char* name = call.row.name
    cdef int index, dtype
    if not has_instruction(context.machine, call.fn):
        refuse(context, call.statement, b"the target has no {}", name, b"")
    if call.count < call.row.required:
        refuse(context, call.statement, b"{} has too few arguments", name, b"")
    for index in range(call.count):
        if not has_role(context.arena, call.args[index], operand_row(call.fn, index)):
            refuse(context, call.statement, b"{} has a pointer or a number in the wrong place", name, b"")
    if call.row.writes == Register.ATOMIC_MODE and not context.machine.types[<int>Fn.SET_ATOMIC_ADD_OPEN]:
        refuse(context, call.statement, b"the target has no atomic add", b"", b"")
    if asks_for_mode(call) and not context.machine.has_modes:
        refuse(context, call.statement, b"the target has no modes of {}", name, b"")
    if call.fn == Fn.SCATTER_VNCHWCONV_B32 and not context.machine.types[call.fn]:
        refuse(context, call.statement, b"the target has no {}", name, b"")
    if call.fn == Fn.SET_ND_PARA and not is_int_equal(context.arena, call.args[0], 1):
        refuse(context, call.statement, b"build follows Fixpipe over one matrix only: pass 1 to {}", name, b"")
    if call.row.reads & Register.MATRIX_COUNT or call.fn == Fn.COPY_MATRIX_CC_TO_CBUF:
        if word_in(context.arena, call.args[8])[0] == c"V" and call.count < call.row.count:
            refuse(context, call.statement, b"{} needs its scales as a last operand", name, b"")
    if is_typed(call):
        dtype = dtype_of(context.arena, call.args[call.row.typed_by])
        if not supports(context.machine, call.fn, dtype):
            refuse(context, call.statement, b"the target has no {} for {}", name, dtype_name(dtype))
    return 0


cdef inline bint is_typed(Call* call) noexcept nogil:
    return 0 <= call.row.typed_by < call.count and operand_row(call.fn, call.row.typed_by).role == Role.POINTER


cdef inline int width_of(Call* call, int position) noexcept nogil:
    return byte_width(dtype_of(call.program.arena, call.args[position]))


cdef inline Interval field(Call* call, int position) noexcept nogil:
    return size_range(call.program, call.args[position])


cdef void read_mask(Call* call) noexcept nogil:
    cdef Program* program = call.program
    cdef NodeId word
    cdef int index, widest = max(width_of(call, 0), width_of(call, call.row.typed_by), 2)
    call.lanes = REPEAT_BLOCKS * BLOCK_BYTES // widest
    call.active[0] = call.active[1] = ~0ULL
    if uses_vector_mask(call.fn) and program.counts:
        word = item(program.arena, program.mask, 1) if program.mask > FULL_MASK else 0
        call.repeat, call.most_repeats = 0, ceil_div(size_range(program, word).high if word else ENDLESS, call.lanes)
        program.inherits_mask |= program.mask == UNKNOWN_MASK
    elif uses_vector_mask(call.fn):
        program.needs_full_mask |= program.mask <= FULL_MASK
        program.inherits_mask |= program.mask == UNKNOWN_MASK
        for index in range(2):
            word = item(program.arena, program.mask, 1 - index) if program.mask > FULL_MASK else 0
            if op_of(program.arena, word) == Op.INT:
                call.active[index] = <uint64_t>int_value(program.arena, word)
    if call.lanes <= 64:
        call.active[0], call.active[1] = call.active[0] & (~0ULL >> (64 - call.lanes)), 0
    if not call.active[0] and not call.active[1]:
        call.active[0] = 1


cdef inline Interval stride_field(Call* call, int position) noexcept nogil:
    """An operand that has no such field is dense."""
    return field(call, position) if position >= 0 else Interval(1, 1)


cdef void add_repeats(Call* call, Interval stride, int64_t unit) noexcept nogil:
    if call.repeat:
        add_counted_axis(call.program, call.repeat, stride, unit)
    else:
        add_axis(call.program, call.most_repeats, stride, unit)


cdef void access_lanes(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef int width = width_of(call, position), per_block = BLOCK_BYTES // width, shift = 32
    cdef int first = lowest_bit(call.active[0]) if call.active[0] else 64 + lowest_bit(call.active[1])
    cdef int last = 127 - leading_zeros(call.active[1]) if call.active[1] else 63 - leading_zeros(call.active[0])
    cdef Interval blocks = stride_field(call, row.inner)
    cdef uint64_t columns = call.active[0] | call.active[1]  # the lanes of a block that are on in any block
    while shift >= per_block:
        columns = (columns | columns >> shift) & ((1ULL << shift) - 1)
        shift //= 2
    cdef int left = lowest_bit(columns), span = 64 - leading_zeros(columns) - left
    if row.writes and blocks.high == 0:
        blocks = Interval(1, 1)
    add_repeats(call, field(call, row.outer), BLOCK_BYTES)
    if blocks.low == blocks.high == 1 and span == per_block:
        close_access(call.program, first * width, (last - first + 1) * width)
        return
    first = first // per_block if blocks.low == blocks.high else 0
    add_axis(call.program, last // per_block - first + 1, blocks, BLOCK_BYTES)
    close_access(call.program, first * blocks.low * BLOCK_BYTES + left * width, span * width)


cdef void access_bursts(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef Interval length = field(call, row.inner), gap = field(call, row.outer)
    cdef int64_t blocks = 1, gap_blocks = 1
    if row.layout == Layout.MATRIX_BURSTS:
        blocks = FRACTAL_ROWS * FRACTAL_ROWS * width_of(call, position) // BLOCK_BYTES
        gap_blocks = blocks if row.scope == Scope.L0C else 1
    add_counted_axis(
        call.program, call.args[call.row.repeat],
        Interval(length.low * blocks + gap.low * gap_blocks, length.high * blocks + gap.high * gap_blocks), BLOCK_BYTES,
    )
    if length.low == length.high:
        close_access(call.program, 0, capped_product(length.high, blocks * BLOCK_BYTES))
    else:
        add_counted_axis(call.program, call.args[row.inner], Interval(blocks, blocks), BLOCK_BYTES)
        close_access(call.program, 0, blocks * BLOCK_BYTES)


cdef void access_exact_bursts(Call* call, const OperandRow* row) noexcept nogil:
    cdef Interval length = field(call, row.inner), gap = field(call, row.outer), left, right
    if row.layout == Layout.PADDED_BURSTS:
        left, right = field(call, row.inner + 1), field(call, row.inner + 2)
        length.low = round_up(length.low + (left.low + right.low) * row.size, BLOCK_BYTES)
        length.high = round_up(length.high + (left.high + right.high) * row.size, BLOCK_BYTES)
        gap = Interval(gap.low * BLOCK_BYTES, gap.high * BLOCK_BYTES)
    add_repeats(call, Interval(length.low + gap.low, length.high + gap.high), 1)
    close_access(call.program, 0, length.high)


cdef int64_t result_bytes(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef const char* order = word_in(call.program.arena, call.args[call.count - 1])
    if row.size == 2 and strstr(order, b"ONLY_"):
        return 4 if strstr(order, b"INDEX") else width_of(call, position)
    return width_of(call, position) * (row.size or call.lanes // 2)


cdef void access_fractals(Call* call, const OperandRow* row) noexcept nogil:
    cdef int64_t repeats = field(call, call.row.repeat).high
    if row.inner < 0:
        add_repeats(call, Interval(1, 1), FRACTAL_BYTES)
        close_access(call.program, 0, FRACTAL_BYTES)
        return
    cdef Interval inner = field(call, row.inner), outer = field(call, row.outer)
    if row.layout == Layout.WINDOWS:
        outer, inner = Interval(inner.low if outer.low else 1, inner.high if outer.high else 1), Interval(0, 0)
    add_axis(call.program, inner.high - inner.low + 1, Interval(1, 1), FRACTAL_BYTES)
    add_axis(call.program, repeats, outer, FRACTAL_BYTES)
    close_access(call.program, inner.low * FRACTAL_BYTES, FRACTAL_BYTES)


cdef inline Interval after_gap(Call* call, int position) noexcept nogil:
    return Interval(field(call, position).low + 1, field(call, position).high + 1)


cdef void access_squares(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef int64_t parts = 1 if row.layout == Layout.SPACED_FRACTALS or width_of(call, position) == 2 else 2
    cdef Interval inner = stride_field(call, row.inner)
    if row.layout == Layout.SQUARES:
        add_axis(call.program, inner.high - inner.low + 1, Interval(1, 1), parts * FRACTAL_BYTES)
        add_repeats(call, field(call, row.outer), parts * FRACTAL_BYTES)
        close_access(call.program, inner.low * parts * FRACTAL_BYTES, parts * FRACTAL_BYTES)
        return
    add_repeats(call, after_gap(call, row.outer), FRACTAL_BYTES)
    add_axis(call.program, parts, Interval(inner.low + 1, inner.high + 1), FRACTAL_BYTES)
    close_access(call.program, 0, FRACTAL_BYTES)


cdef void access_matrices(Call* call, int position, const OperandRow* row) noexcept nogil:
    """Either side of an ND to NZ copy."""
    cdef int64_t width = width_of(call, position), size = capped_product(field(call, 5).high, width)
    add_counted_axis(call.program, call.args[3], field(call, row.outer), width)
    if row.layout == Layout.ND_MATRICES:
        add_counted_axis(call.program, call.args[4], field(call, row.inner), width)
        close_access(call.program, 0, size)
        return
    add_axis(call.program, ceil_div(size, BLOCK_BYTES), field(call, row.inner), BLOCK_BYTES)
    add_counted_axis(call.program, call.args[4], field(call, row.inner + 1), BLOCK_BYTES)
    close_access(call.program, 0, BLOCK_BYTES)


cdef void access_fixpipe(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef int64_t width = width_of(call, position), n = field(call, 3).high, m = field(call, 4).high
    cdef int64_t columns = 32 if width == 1 else 8 if position == 0 and field(call, 10).high else 16
    if position == 0 and (field(call, 10).low != field(call, 10).high or field(call, 11).low != field(call, 11).high):
        close_access(call.program, 0, ENDLESS)
    elif position == 0 and field(call, 11).high:
        add_counted_axis(call.program, call.args[4], field(call, row.outer), width)
        close_access(call.program, 0, capped_product(n, width))
    else:
        add_axis(call.program, ceil_div(n, columns), field(call, row.outer), BLOCK_BYTES * (1 + position))
        close_access(call.program, 0, capped_product(m, columns * width))


cdef int64_t matrix_bytes(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef int64_t width = width_of(call, position)
    cdef int64_t unit = BLOCK_BYTES if row.layout == Layout.FACTOR else FRACTAL_ROWS * width
    if position == 1 and call.count > 7 and field(call, 7).high:  # k_align
        unit *= 2
    cdef int64_t rows = round_up(field(call, row.inner).high, FRACTAL_ROWS)
    return capped_product(rows, round_up(field(call, row.outer).high * width, unit))


cdef void access_element(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef Program* program = call.program
    cdef NodeId place = element_of(program.arena, call.args[position])
    cdef int dtype = call.dtype if is_number_type(call.dtype) else dtype_of(program.arena, call.args[0])
    if place:
        open_access(program, place, Pipe.S, row.writes)
        if 0 <= row.inner < call.count:
            add_index(program, call.args[row.inner], byte_width(dtype_of(program.arena, place)))
        close_access(program, 0, row.size or byte_width(dtype))
    elif op_of(program.arena, call.args[position]) == Op.BUFFER:
        access_whole(program, program.symbols[call.args[position]].index, Pipe.S, False)


cdef void access_through_pointer(Call* call, int position, const OperandRow* row) noexcept nogil:
    cdef Program* program = call.program
    cdef int64_t run
    open_access(program, call.args[position], call.row.pipe, row.writes)
    program.accesses.back().operand = position
    if row.layout == Layout.LANES:
        access_lanes(call, position, row)
    elif row.layout == Layout.BURSTS or row.layout == Layout.MATRIX_BURSTS:
        access_bursts(call, position, row)
    elif row.layout == Layout.FRACTALS or row.layout == Layout.WINDOWS:
        access_fractals(call, row)
    elif row.layout in (Layout.SPACED_FRACTALS, Layout.SQUARES, Layout.SPLIT_SQUARES):
        access_squares(call, position, row)
    elif row.layout == Layout.ND_MATRICES or row.layout == Layout.NZ_MATRICES:
        access_matrices(call, position, row)
    elif row.layout == Layout.FIXPIPE_SOURCE or row.layout == Layout.FIXPIPE_RESULT:
        access_fixpipe(call, position, row)
    elif row.layout == Layout.RUN:
        close_access(program, 0, capped_product(field(call, row.inner).high, row.size))
    elif row.layout == Layout.FACTOR or row.layout == Layout.PRODUCT:
        close_access(program, 0, matrix_bytes(call, position, row))
    elif row.layout == Layout.RESULTS:
        run = result_bytes(call, position, row)
        add_repeats(call, stride_field(call, row.outer), run)
        close_access(program, 0, run)
    elif row.layout == Layout.LANE_BITS:
        close_access(program, 0, capped_product(call.most_repeats, call.lanes // 8))
    elif row.layout == Layout.LANE_ITEMS:
        close_access(program, 0, capped_product(call.most_repeats, call.lanes * width_of(call, position)))
    elif row.layout == Layout.BYTE_BURSTS or row.layout == Layout.PADDED_BURSTS:
        access_exact_bursts(call, row)
    else:
        close_access(program, 0, row.size if row.layout == Layout.BYTES else ENDLESS)


cdef void access_operand(Call* call, int position) noexcept nogil:
    cdef const OperandRow* row = operand_row(call.fn, position)
    cdef Program* program = call.program
    cdef size_t index
    if call.fn == Fn.VSEL and position == 2 and call.count > 10 and not is_int_equal(program.arena, call.args[10], 0):
        if call.count == 11:  # nothing says where its bits are
            access_whole(program, program.symbols[at(program.arena, call.args[2]).buffer].index, Pipe.V, False)
            for index in range(program.escaped.size()):
                access_whole(program, program.escaped[index], Pipe.V, False)
        elif not is_int_equal(program.arena, call.args[10], 1):
            access_through_pointer(call, position, row)
    elif call.fn == Fn.VCOPY and program.counts and position < 2:
        open_access(program, call.args[position], Pipe.V, row.writes)
        close_access(program, 0, ENDLESS)
    elif row.layout == Layout.ELEMENT:
        access_element(call, position, row)
    elif row.layout == Layout.ADDRESS:
        record_loads(program, call.args[position])
    elif row.layout == Layout.LISTED:
        for index in range(program.escaped.size()):
            access_whole(program, program.escaped[index], call.row.pipe, True)
    elif row.layout == Layout.WHOLE:
        access_whole(
            program, program.symbols[at(program.arena, call.args[position]).buffer].index, call.row.pipe, row.writes
        )
    elif row.layout != Layout.UNTOUCHED:
        access_through_pointer(call, position, row)


cdef inline void access_register(Call* call, int which, int buffer) noexcept nogil:
    if (call.row.reads | call.row.writes) & which:
        access_whole(call.program, buffer, call.row.pipe, call.row.writes & which != 0)


cdef int record_operands(Program* program, NodeId statement) except -1 nogil:
    """Record the accesses of an EVALUATE of an instruction."""
    cdef Node node = at(program.arena, at(program.arena, statement).expression)[0]
    cdef Call call
    cdef NodeId argument
    cdef int64_t fractals
    cdef int index
    call.program, call.statement, call.fn, call.row = program, statement, node.mode, row_of(node.mode)
    call.dtype, call.count = node.dtype, count_of(program.arena, node.arguments)
    if call.count > call.row.count:
        refuse(program.context, statement, b"{} has too many arguments", call.row.name, b"")
    for index in range(call.count):
        call.args[index] = argument = item(program.arena, node.arguments, index)
        if op_of(program.arena, argument) == Op.POINTER:
            argument = at(program.arena, argument).index
        record_loads(program, argument)
    check_form(&call)
    call.repeat = call.args[call.row.repeat] if call.row.repeat >= 0 else 0
    call.most_repeats = size_range(program, call.repeat).high if call.repeat else 1
    if call.row.unit == Unit.VECTOR and is_typed(&call):
        read_mask(&call)
    for index in range(1, call.count + 1):  # the destination, which stands first, comes last
        access_operand(&call, index % call.count)
    access_register(&call, Register.COMPARE_MASK, COMPARE_MASK)
    access_register(&call, Register.ATOMIC_MODE, ATOMIC_MODE)
    if call.row.writes == Register.ATOMIC_MODE and program.context.machine.cubes:
        access_whole(program, ATOMIC_MODE, Pipe.FIX, True)  # Fixpipe obeys it too
    if call.row.unit == Unit.CUBE:
        fractals = capped_product(field(&call, 3).low // FRACTAL_ROWS, field(&call, 5).low // FRACTAL_ROWS)
        program.has_short_mad |= fractals < LONG_MAD
    if call.fn == Fn.SET_VECTOR_MASK:
        program.mask = node.arguments
    elif call.row.writes == Register.MASK_MODE and program.counts != (call.fn == Fn.SET_MASK_COUNT):
        program.counts, program.mask = not program.counts, UNKNOWN_MASK
    return 0
