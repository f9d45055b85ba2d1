"""What each instruction reads and writes, and on which pipe, worked out from its fields and the mask."""

from libc.stdint cimport int64_t, uint64_t

from cce_core._ext.arith.analysis cimport Interval
from cce_core._ext.arith.integers cimport round_up
from cce_core._ext.build.footprints cimport (
    add_axis, add_counted_axis, close_touch, open_touch, shift_touch, size_range, touch_loads, touch_whole,
)
from cce_core._ext.build.program cimport (
    ATOMIC_MODE, COMPARE_MASK, FULL_MASK, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_S, PIPE_V, UNKNOWN_MASK,
    capped_product,
)
from cce_core._ext.ir.arena cimport Arena, Node, at, count_of, dtype_of, int_value, item, op_of
from cce_core._ext.ir.dtypes cimport BLOCK_BYTES, REPEAT_BLOCKS, DType, Scope, byte_width, dtype_name, is_integer
from cce_core._ext.ir.forms cimport is_number, is_number_type
from cce_core._ext.ir.functions cimport Fn, fn_name, uses_vector_mask
from cce_core._ext.ir.ops cimport Op
from cce_core._ext.machine cimport supports
from cce_core._ext.pipeline cimport refuse

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)
    int leading_zeros "__builtin_clzll"(uint64_t)

cdef enum:
    MAX_ARGUMENTS = 17
    FRACTAL_BYTES = 512
    FRACTAL_ROWS = 16
    COMPARE_MASK_BYTES = 16

cdef struct Call:
    Program* program
    NodeId statement
    int fn
    int count
    NodeId args[MAX_ARGUMENTS]
    int lanes  # of one repeat
    uint64_t active[2]  # the low and high words of the mask


cdef const char* form_of(int fn, int count) noexcept nogil:
    """The leading arguments that an instruction must have: p a pointer, e an element, n an integer, x anything."""
    if fn <= Fn.VCMPV_GE:
        return b"pppnnnnnnn"
    if fn <= Fn.VCMP_GE:
        return b"ppnnnnnnn"
    if fn == Fn.VECTOR_DUP:
        return b"pxnnnnn"
    if fn <= Fn.VAXPY:
        return b"ppxnnnnn"
    if fn < Fn.VCADD or Fn.COPY_GM_TO_UBUF <= fn <= Fn.COPY_MATRIX_UBUF_TO_CC:
        return b"ppnnnnn"
    if fn <= Fn.VCPADD or Fn.LOAD_CBUF_TO_CA <= fn <= Fn.LOAD_GM_TO_CB:
        return b"ppnnnn"
    if fn == Fn.VTRANSPOSE or fn == Fn.ARGMAX_CAST or Fn.IMG2COL_CBUF_TO_CA <= fn <= Fn.BROADCAST_UB_TO_CC:
        return b"pp"
    if fn == Fn.MAD:
        return b"pppnnnx"
    if fn == Fn.SET_CMPMASK or fn == Fn.GET_CMPMASK:
        return b"p"
    if fn == Fn.SET_VECTOR_MASK:
        return b"nn"
    if fn == Fn.REG_MOV and count > 2:
        return b"exn"
    if fn == Fn.REG_MOV or fn == Fn.PRINTER_CAST:
        return b"ex"
    return b""


cdef NodeId element_of(Arena* arena, NodeId argument) noexcept nogil:
    """The POINTER or LOAD that names one side of a scalar move; 0 if it is a plain value."""
    cdef Node* node = at(arena, argument)
    if node.op == Op.CALL and node.mode == Fn.REG and count_of(arena, node.a) == 1:
        argument = item(arena, node.a, 0)
    return argument if op_of(arena, argument) == Op.POINTER or op_of(arena, argument) == Op.LOAD else 0


cdef bint has_form(Arena* arena, NodeId argument, char letter) noexcept nogil:
    if letter == c"p":
        return op_of(arena, argument) == Op.POINTER
    if letter == c"n":
        return is_number(arena, argument) and is_integer(dtype_of(arena, argument))
    return letter == c"x" or element_of(arena, argument) != 0


cdef int check_form(Call* call) except -1 nogil:
    cdef const char* form = form_of(call.fn, call.count)
    cdef int index = 0
    while form[index]:
        if index == call.count:
            refuse(call.program.context, call.statement, b"{} has too few arguments", fn_name(call.fn), b"")
        if not has_form(call.program.arena, call.args[index], form[index]):
            refuse(
                call.program.context, call.statement, b"{} has a pointer or a number in the wrong place",
                fn_name(call.fn), b"",
            )
        index += 1
    return 0


cdef int check_support(Call* call, int fn, int position) except -1 nogil:
    cdef int dtype = dtype_of(call.program.arena, call.args[position])
    if supports(call.program.context.machine, fn, dtype):
        return 0
    return refuse(call.program.context, call.statement, b"the target has no {} for {}", fn_name(fn), dtype_name(dtype))


cdef inline int width_of(Call* call, int position) noexcept nogil:
    return byte_width(dtype_of(call.program.arena, call.args[position]))


cdef inline Interval field(Call* call, int position) noexcept nogil:
    return size_range(call.program, call.args[position])


cdef void touch_run(Call* call, int position, int pipe, bint writes, int64_t run) noexcept nogil:
    open_touch(call.program, call.args[position], pipe, writes)
    close_touch(call.program, 0, run)


cdef void read_mask(Call* call, int widest) noexcept nogil:
    cdef Program* program = call.program
    cdef NodeId word
    cdef int index
    call.lanes = REPEAT_BLOCKS * BLOCK_BYTES // max(widest, 2)
    call.active[0] = call.active[1] = ~0ULL
    if uses_vector_mask(call.fn):
        program.needs_full_mask |= program.mask <= FULL_MASK
        program.inherits_mask |= program.mask == UNKNOWN_MASK
        for index in range(2 if program.mask > FULL_MASK else 0):
            word = item(program.arena, program.mask, 1 - index)
            if op_of(program.arena, word) == Op.INT:
                call.active[index] = <uint64_t>int_value(program.arena, word)
    if call.lanes <= 64:
        call.active[1] = 0
    if not call.active[0] and not call.active[1]:
        call.active[0] = 1


cdef void touch_lanes(Call* call, int position, bint writes, int repeat, int block_stride, int stride) noexcept nogil:
    """A vector operand. The last three arguments are the positions of its fields."""
    cdef int width = width_of(call, position), per_block = BLOCK_BYTES // width, shift = 32
    cdef int first = lowest_bit(call.active[0]) if call.active[0] else 64 + lowest_bit(call.active[1])
    cdef int last = 127 - leading_zeros(call.active[1]) if call.active[1] else 63 - leading_zeros(call.active[0])
    cdef Interval blocks = field(call, block_stride)
    cdef uint64_t columns = call.active[0] | call.active[1]  # the lanes of a block that are on in any block
    while shift >= per_block:
        columns = (columns | columns >> shift) & ((1ULL << shift) - 1)
        shift //= 2
    cdef int left = lowest_bit(columns), span = 64 - leading_zeros(columns) - left
    if writes and blocks.high == 0:
        blocks = Interval(1, 1)
    open_touch(call.program, call.args[position], PIPE_V, writes)
    add_counted_axis(call.program, call.args[repeat], field(call, stride), BLOCK_BYTES)
    if blocks.low == blocks.high == 1 and span == per_block:
        close_touch(call.program, first * width, (last - first + 1) * width)
        return
    first = first // per_block if blocks.low == blocks.high else 0
    add_axis(call.program, last // per_block - first + 1, blocks, BLOCK_BYTES)
    close_touch(call.program, first * blocks.low * BLOCK_BYTES + left * width, span * width)


cdef int touch_vector(Call* call) except -1 nogil:
    cdef int index, fn = call.fn
    check_support(call, fn, 0 if fn == Fn.VECTOR_DUP else 1)
    read_mask(call, width_of(call, 0) if fn == Fn.VECTOR_DUP else max(width_of(call, 0), width_of(call, 1)))
    if fn <= Fn.VCMPV_GE:
        for index in range(1, 3):
            touch_lanes(call, index, False, 3, 4 + index, 7 + index)
        if fn <= Fn.VSEL:
            touch_lanes(call, 0, True, 3, 4, 7)
        else:
            touch_run(call, 0, PIPE_V, True, field(call, 3).high * call.lanes // 8)
        if fn == Fn.VSEL:
            touch_whole(call.program, COMPARE_MASK, PIPE_V, False)
    elif fn <= Fn.VCMP_GE:
        for index in range(2):
            touch_lanes(call, index, False, 2, 4 + index, 7 + index)
        touch_whole(call.program, COMPARE_MASK, PIPE_V, True)
    elif fn == Fn.VECTOR_DUP:
        touch_lanes(call, 0, True, 2, 3, 5)
    elif fn < Fn.VCADD:
        index = 3 if fn <= Fn.VAXPY else 2
        touch_lanes(call, 1, False, index, index + 2, index + 4)
        touch_lanes(call, 0, True, index, index + 1, index + 3)
    else:
        touch_reduction(call)
    return 0


cdef void touch_reduction(Call* call) noexcept nogil:
    cdef int results = 1 if call.fn == Fn.VCADD else 2 if call.fn <= Fn.VCMIN else REPEAT_BLOCKS
    cdef int run = width_of(call, 0) * (call.lanes // 2 if call.fn == Fn.VCPADD else results)
    touch_lanes(call, 1, False, 2, 4, 5)
    open_touch(call.program, call.args[0], PIPE_V, True)
    add_counted_axis(call.program, call.args[2], field(call, 3), run)
    close_touch(call.program, 0, run)


cdef int transfer_pipe(int fn) noexcept nogil:
    if fn in (Fn.COPY_GM_TO_UBUF, Fn.COPY_GM_TO_CBUF, Fn.LOAD_GM_TO_CA, Fn.LOAD_GM_TO_CB):
        return PIPE_MTE2
    if fn in (Fn.COPY_UBUF_TO_GM, Fn.COPY_UBUF_TO_CBUF):
        return PIPE_MTE3
    if fn in (Fn.COPY_UBUF_TO_UBUF, Fn.COPY_MATRIX_CC_TO_UBUF, Fn.COPY_MATRIX_UBUF_TO_CC, Fn.BROADCAST_UB_TO_CC):
        return PIPE_V
    return PIPE_MTE1


cdef void touch_bursts(Call* call, int position, int gap_position) noexcept nogil:
    cdef Interval length = field(call, 4), gap = field(call, gap_position)
    cdef int64_t blocks = 1, gap_blocks = 1
    if call.fn >= Fn.COPY_MATRIX_CC_TO_UBUF:
        blocks = FRACTAL_ROWS * FRACTAL_ROWS * width_of(call, position) // BLOCK_BYTES
        if at(call.program.arena, at(call.program.arena, call.args[position]).a).mode == Scope.L0C:
            gap_blocks = blocks
    open_touch(call.program, call.args[position], transfer_pipe(call.fn), position == 0)
    add_counted_axis(
        call.program, call.args[3],
        Interval(length.low * blocks + gap.low * gap_blocks, length.high * blocks + gap.high * gap_blocks), BLOCK_BYTES,
    )
    if length.low == length.high:
        close_touch(call.program, 0, capped_product(length.high, blocks * BLOCK_BYTES))
    else:
        add_counted_axis(call.program, call.args[4], Interval(blocks, blocks), BLOCK_BYTES)
        close_touch(call.program, 0, blocks * BLOCK_BYTES)


cdef void touch_fractals(Call* call) noexcept nogil:
    cdef Interval base = field(call, 2)
    open_touch(call.program, call.args[1], transfer_pipe(call.fn), False)
    add_axis(call.program, base.high - base.low + 1, Interval(1, 1), FRACTAL_BYTES)
    add_axis(call.program, field(call, 3).high, field(call, 4), FRACTAL_BYTES)
    close_touch(call.program, base.low * FRACTAL_BYTES, FRACTAL_BYTES)
    touch_run(call, 0, transfer_pipe(call.fn), True, capped_product(field(call, 3).high, FRACTAL_BYTES))


cdef void touch_buffer(Call* call, int position, bint writes) noexcept nogil:
    cdef NodeId buffer = at(call.program.arena, call.args[position]).a
    touch_whole(call.program, call.program.symbols[buffer].index, transfer_pipe(call.fn), writes)


cdef void touch_windows(Call* call) noexcept nogil:
    """An img2col, which may read anywhere in its image. Packed fields are not unpacked."""
    touch_buffer(call, 1, False)
    if call.count < MAX_ARGUMENTS:
        touch_buffer(call, 0, True)
        return
    cdef Interval jump = field(call, 13), mode = field(call, 14)
    open_touch(call.program, call.args[0], PIPE_MTE1, True)
    add_axis(
        call.program, field(call, 15).high, Interval(jump.low if mode.low else 1, jump.high if mode.high else 1),
        FRACTAL_BYTES,
    )
    close_touch(call.program, 0, FRACTAL_BYTES)


cdef int touch_matrices(Call* call) except -1 nogil:
    cdef int64_t m = round_up(field(call, 3).high, FRACTAL_ROWS), n = round_up(field(call, 5).high, FRACTAL_ROWS)
    cdef int64_t row_bytes = round_up(field(call, 4).high * width_of(call, 1), BLOCK_BYTES)
    check_support(call, Fn.MAD, 1)
    touch_run(call, 1, PIPE_M, False, capped_product(m, row_bytes))
    touch_run(call, 2, PIPE_M, False, capped_product(n, row_bytes))
    touch_run(call, 0, PIPE_M, True, capped_product(m, n * width_of(call, 0)))
    return 0


cdef void touch_element(Call* call, int position, int width) noexcept nogil:
    cdef NodeId place = element_of(call.program.arena, call.args[position])
    if not place:
        return
    open_touch(call.program, place, PIPE_S, position == 0)
    if position == 1 and call.fn == Fn.REG_MOV and call.count > 2:
        shift_touch(call.program, call.args[2], byte_width(dtype_of(call.program.arena, place)))
    close_touch(call.program, 0, width)


cdef int touch_other(Call* call, int dtype) except -1 nogil:
    cdef Program* program = call.program
    cdef size_t index
    if call.fn == Fn.VTRANSPOSE:
        check_support(call, call.fn, 1)
        touch_run(call, 1, PIPE_V, False, FRACTAL_BYTES)
        touch_run(call, 0, PIPE_V, True, FRACTAL_BYTES)
    elif call.fn == Fn.SCATTER_VNCHWCONV_B16:
        for index in range(program.escaped.size()):
            touch_whole(program, program.escaped[index], PIPE_V, True)
    elif call.fn == Fn.REG_MOV or call.fn == Fn.ARGMAX_CAST:
        dtype = dtype if is_number_type(dtype) else dtype_of(program.arena, call.args[0])
        touch_element(call, 1, byte_width(dtype if call.fn == Fn.REG_MOV else <int>DType.UINT16))
        touch_element(call, 0, byte_width(dtype))
    elif call.fn == Fn.PRINTER_CAST:
        touch_loads(program, call.args[1])
        touch_element(call, 0, byte_width(DType.UINT64))
    elif call.fn == Fn.SET_CMPMASK or call.fn == Fn.GET_CMPMASK:
        touch_run(call, 0, PIPE_V, call.fn == Fn.GET_CMPMASK, COMPARE_MASK_BYTES)
        touch_whole(program, COMPARE_MASK, PIPE_V, call.fn == Fn.SET_CMPMASK)
    elif call.fn == Fn.SET_VA_REG_SB and call.count == 2:
        touch_element(call, 1, byte_width(DType.UINT64))
        if op_of(program.arena, call.args[1]) == Op.BUFFER:
            touch_whole(program, program.symbols[call.args[1]].index, PIPE_S, False)
    elif call.fn == Fn.SET_ATOMIC_ADD_OPEN or call.fn == Fn.SET_ATOMIC_ADD_CLOSE:
        if not program.context.machine.types[<int>Fn.SET_ATOMIC_ADD_OPEN]:
            refuse(program.context, call.statement, b"the target has no atomic add", b"", b"")
        touch_whole(program, ATOMIC_MODE, PIPE_MTE3, True)
    return 0


cdef int touch_operands(Program* program, NodeId statement) except -1 nogil:
    """Record the touches of an EVALUATE of an instruction."""
    cdef Node node = at(program.arena, at(program.arena, statement).a)[0]
    cdef Call call
    cdef NodeId argument
    cdef int index
    call.program, call.statement, call.fn, call.count = program, statement, node.mode, count_of(program.arena, node.a)
    if call.count > MAX_ARGUMENTS:
        refuse(program.context, statement, b"{} has too many arguments", fn_name(call.fn), b"")
    for index in range(call.count):
        call.args[index] = argument = item(program.arena, node.a, index)
        if op_of(program.arena, argument) == Op.POINTER:
            argument = at(program.arena, argument).b
        touch_loads(program, argument)
    check_form(&call)
    if call.fn <= Fn.VCPADD:
        touch_vector(&call)
    elif Fn.COPY_GM_TO_UBUF <= call.fn <= Fn.COPY_MATRIX_UBUF_TO_CC:
        touch_bursts(&call, 1, 5)
        touch_bursts(&call, 0, 6)
        if call.fn == Fn.COPY_UBUF_TO_GM:
            touch_whole(program, ATOMIC_MODE, PIPE_MTE3, False)
    elif Fn.LOAD_CBUF_TO_CA <= call.fn <= Fn.LOAD_GM_TO_CB:
        touch_fractals(&call)
    elif Fn.IMG2COL_CBUF_TO_CA <= call.fn <= Fn.BROADCAST_UB_TO_CC:
        touch_windows(&call)
    elif call.fn == Fn.MAD:
        touch_matrices(&call)
    elif call.fn == Fn.SET_VECTOR_MASK:
        program.mask = node.a
    else:
        touch_other(&call, node.dtype)
    return 0
