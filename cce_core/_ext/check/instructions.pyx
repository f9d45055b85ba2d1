"""Checks an instruction's operands against its signature, and hands it to the unit that runs it."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, strchr, strcmp, strlen, strncmp

from cce_core._ext.check.chip cimport (
    EVENT_COUNT, PIPE_COUNT, Fault, OperandKind, Pipe, check_aligned, check_field, fail, pipe_name,
)
from cce_core._ext.check.cube cimport run_fractal_load, run_img2col, run_mad, run_matrix_copy, run_row_broadcast
from cce_core._ext.check.memory cimport forget_exact
from cce_core._ext.check.moves cimport reach, run_copy, run_scalar_move, run_scatter, run_transpose, set_addresses
from cce_core._ext.check.numbers cimport convert, half_bits
from cce_core._ext.check.races cimport await_flag, drain, issue, raise_flag, touch_compared
from cce_core._ext.check.vectors cimport run_comparison, run_elementwise, run_reduction
from cce_core._ext.ir.dtypes cimport DType, Rounding, is_float, scope_name
from cce_core._ext.ir.functions cimport FN_COUNT, Fn, fn_name, is_instruction

cdef struct Signature:
    const char* letters
    int required
    int pipe

cdef Signature SIGNATURES[FN_COUNT]

# A letter for each operand. These are pointers, in the order of Scope; P is one into any scope.
# i is an integer, n any number, w a word, m a pointer or a number, and t a word or an integer.
cdef const char* SCOPE_LETTERS = b"GULABCR"


cdef void declare(int first, int last, int pipe, const char* letters, int optional=0) noexcept:
    cdef int fn
    for fn in range(first, last + 1):
        SIGNATURES[fn] = Signature(letters, <int>strlen(letters) - optional, pipe)


cdef void declare_one(int fn, int pipe, const char* letters, int optional=0) noexcept:
    declare(fn, fn, pipe, letters, optional)


declare(Fn.VADD, Fn.VCMPV_GE, Pipe.VECTOR_PIPE, b"UUUiiiiiii")
declare(Fn.VCMP_EQ, Fn.VCMP_GE, Pipe.VECTOR_PIPE, b"UUiiiiiii")
declare_one(Fn.VECTOR_DUP, Pipe.VECTOR_PIPE, b"Uniiiii")
declare(Fn.VADDS, Fn.VAXPY, Pipe.VECTOR_PIPE, b"UUniiiii")
declare(Fn.VABS, Fn.VCONV_F322S32Z, Pipe.VECTOR_PIPE, b"UUiiiii")
declare(Fn.VCADD, Fn.VCPADD, Pipe.VECTOR_PIPE, b"UUiiii")
declare_one(Fn.VTRANSPOSE, Pipe.VECTOR_PIPE, b"UU")
declare_one(Fn.SCATTER_VNCHWCONV_B16, Pipe.VECTOR_PIPE, b"wwiii")
declare_one(Fn.REG_MOV, Pipe.SCALAR_PIPE, b"Pmi", 1)
declare(Fn.ARGMAX_CAST, Fn.PRINTER_CAST, Pipe.SCALAR_PIPE, b"PP")
declare_one(Fn.COPY_GM_TO_UBUF, Pipe.MTE2_PIPE, b"UGiiiii")
declare_one(Fn.COPY_UBUF_TO_GM, Pipe.MTE3_PIPE, b"GUiiiii")
declare_one(Fn.COPY_UBUF_TO_UBUF, Pipe.VECTOR_PIPE, b"UUiiiii")
declare_one(Fn.COPY_UBUF_TO_CBUF, Pipe.MTE3_PIPE, b"LUiiiii")
declare_one(Fn.COPY_CBUF_TO_UBUF, Pipe.MTE1_PIPE, b"ULiiiii")
declare_one(Fn.COPY_GM_TO_CBUF, Pipe.MTE2_PIPE, b"LGiiiiiw", 1)
declare_one(Fn.COPY_MATRIX_CC_TO_UBUF, Pipe.VECTOR_PIPE, b"UCiiiiiw", 1)
declare_one(Fn.COPY_MATRIX_UBUF_TO_CC, Pipe.VECTOR_PIPE, b"CUiiiiiw", 1)
declare_one(Fn.LOAD_CBUF_TO_CA, Pipe.MTE1_PIPE, b"ALiiiit", 1)
declare_one(Fn.LOAD_CBUF_TO_CB, Pipe.MTE1_PIPE, b"BLiiiit", 1)
declare_one(Fn.LOAD_GM_TO_CA, Pipe.MTE2_PIPE, b"AGiiiit", 1)
declare_one(Fn.LOAD_GM_TO_CB, Pipe.MTE2_PIPE, b"BGiiiit", 1)
declare_one(Fn.IMG2COL_CBUF_TO_CA, Pipe.MTE1_PIPE, b"ALiiiiiiiiiiiiiii")
declare_one(Fn.IMG2COL_CBUF_TO_CB, Pipe.MTE1_PIPE, b"BLiiiiiiiiiiiiiii")
declare_one(Fn.IMG2COL_CBUF_TO_UB, Pipe.MTE1_PIPE, b"ULiiiiiiiiiiiiiii")
declare_one(Fn.BROADCAST_UB_TO_CC, Pipe.VECTOR_PIPE, b"CUiiii")
declare_one(Fn.MAD, Pipe.CUBE_PIPE, b"CABiiii")
declare_one(Fn.SET_VECTOR_MASK, Pipe.VECTOR_PIPE, b"ii")
declare(Fn.SET_CMPMASK, Fn.GET_CMPMASK, Pipe.VECTOR_PIPE, b"U")
declare_one(Fn.SET_DEQSCALE, Pipe.VECTOR_PIPE, b"n")
declare_one(Fn.SET_VA_REG_SB, Pipe.VECTOR_PIPE, b"wR")
declare_one(Fn.SET_FMATRIX, Pipe.MTE1_PIPE, b"i")
declare_one(Fn.SET_PADDING, Pipe.MTE1_PIPE, b"n")
declare(Fn.SET_ATOMIC_ADD_OPEN, Fn.SET_ATOMIC_ADD_CLOSE, Pipe.MTE3_PIPE, b"")
declare(Fn.SET_FLAG, Fn.WAIT_FLAG, Pipe.SCALAR_PIPE, b"wwt")
declare_one(Fn.PIPE_BARRIER, Pipe.SCALAR_PIPE, b"w")


cdef int pipe_of(int fn) noexcept nogil:
    return SIGNATURES[fn].pipe


cdef bint check_arity(Chip* chip, int fn, int count) noexcept nogil:
    if not is_instruction(fn) or fn >= FN_COUNT:
        return fail(chip, Fault.ILLEGAL, b"this is not an instruction")
    return SIGNATURES[fn].required <= count <= <int>strlen(SIGNATURES[fn].letters) or fail(
        chip, Fault.ILLEGAL, b"%s takes %d operands, not %d", fn_name(fn), SIGNATURES[fn].required, count
    )


cdef bint check_operand(Chip* chip, int fn, int position, const Operand* operand) noexcept nogil:
    cdef char letter = SIGNATURES[fn].letters[position]
    cdef bint whole = operand.kind == OperandKind.NUMBER and not is_float(operand.dtype)
    cdef const char* wanted = b"a pointer"
    cdef const char* scope = b""
    cdef bint fits = operand.kind == OperandKind.ADDRESS
    if letter == c"i":
        fits, wanted = whole, b"an integer"
    elif letter == c"n":
        fits, wanted = operand.kind == OperandKind.NUMBER, b"a number"
    elif letter == c"w" or letter == c"t":
        fits, wanted = operand.kind == OperandKind.NAME or (whole and letter == c"t"), b"a name"
    elif letter == c"m":
        fits = operand.kind != OperandKind.NAME
    elif letter != c"P" and not (fits and SCOPE_LETTERS[operand.region.scope] == letter):
        fits, wanted = False, b"a pointer into "
        scope = scope_name(<int>(strchr(SCOPE_LETTERS, letter) - SCOPE_LETTERS))
    return fits or fail(chip, Fault.ILLEGAL, b"operand %d of %s must be %s%s", position + 1, fn_name(fn), wanted, scope)


cdef int pipe_named(Chip* chip, const char* name, int first, int last) noexcept nogil:
    cdef int pipe
    for pipe in range(first, last + 1):
        if strcmp(name, pipe_name(pipe)) == 0:
            return pipe
    return fail(chip, Fault.ILLEGAL, b"%.40s is not a pipe that can be named here", name)


cdef bint decode_signal(Chip* chip, int fn, const Operand* operands, Signal* signal) noexcept nogil:
    if fn == Fn.PIPE_BARRIER:
        signal.source = pipe_named(chip, operands[0].name, Pipe.VECTOR_PIPE, Pipe.EVERY_PIPE)
        return not chip.fault
    cdef const Operand* event = operands + 2
    cdef long number = event.value.i
    signal.source = pipe_named(chip, operands[0].name, 0, PIPE_COUNT - 1)
    signal.waiter = pipe_named(chip, operands[1].name, 0, PIPE_COUNT - 1)
    if event.kind == OperandKind.NAME:
        if strncmp(event.name, b"EVENT_ID", 8) or strlen(event.name) != 9:
            return fail(chip, Fault.ILLEGAL, b"%.40s is not an event id", event.name)
        number = event.name[8] - c"0"
    signal.event = <int>number
    if signal.source == signal.waiter:
        fail(chip, Fault.ILLEGAL, b"a flag joins two different pipes")
    check_field(chip, b"the event id", number, 0, min(chip.machine.event_ids, <int>EVENT_COUNT) - 1)
    return not chip.fault


cdef bint synchronise(Chip* chip, int fn, const Operand* operands) noexcept nogil:
    cdef Signal signal
    if not decode_signal(chip, fn, operands, &signal) or not chip.checks_races:
        return not chip.fault
    if fn == Fn.SET_FLAG:
        return raise_flag(chip, signal.source, signal.waiter, signal.event)
    if fn == Fn.WAIT_FLAG:
        return await_flag(chip, signal.source, signal.waiter, signal.event)
    drain(chip, signal.source)
    return True


cdef bint move_compared(Chip* chip, const Operand* pointer, bint to_memory) noexcept nogil:
    if not (check_aligned(chip, pointer, 32) and reach(chip, pointer.region, pointer.offset, 16, to_memory)):
        return False
    if to_memory:
        memcpy(pointer.region.bytes + pointer.offset, chip.registers.compared, 16)
        forget_exact(pointer.region, pointer.offset, 16)
    else:
        memcpy(chip.registers.compared, pointer.region.bytes + pointer.offset, 16)
    return touch_compared(chip, not to_memory)


cdef bint set_register(Chip* chip, int fn, const Operand* operands) noexcept nogil:
    if fn == Fn.SET_VECTOR_MASK:
        chip.registers.mask[1], chip.registers.mask[0] = operands[0].value.i, operands[1].value.i
    elif fn == Fn.SET_CMPMASK or fn == Fn.GET_CMPMASK:
        return move_compared(chip, operands, fn == Fn.GET_CMPMASK)
    elif fn == Fn.SET_DEQSCALE:
        chip.registers.scale = convert(
            operands[0].dtype, DType.FLOAT16, Rounding.NEAREST, chip.cast_precision, operands[0].value
        ).f
    elif fn == Fn.SET_VA_REG_SB:
        return set_addresses(chip, operands)
    elif fn == Fn.SET_FMATRIX:
        chip.registers.feature_map = operands[0].value.i
    elif fn == Fn.SET_PADDING:
        chip.registers.padding = (
            half_bits(operands[0].value.f) if is_float(operands[0].dtype) else <uint64_t>operands[0].value.i
        )
    else:
        chip.registers.atomic = fn == Fn.SET_ATOMIC_ADD_OPEN
    return True


cdef bint execute(Chip* chip, int fn, int dtype, const Operand* operands, int count) noexcept nogil:
    cdef int position
    if not check_arity(chip, fn, count):
        return False
    for position in range(count):
        if not check_operand(chip, fn, position, operands + position):
            return False
    if fn >= Fn.SET_FLAG:
        return synchronise(chip, fn, operands)
    issue(chip, pipe_of(fn))
    if fn >= Fn.SET_VECTOR_MASK:
        return set_register(chip, fn, operands)
    if Fn.VCMPV_EQ <= fn <= Fn.VCMP_GE:
        return run_comparison(chip, fn, operands)
    if fn < Fn.VCADD:
        return run_elementwise(chip, fn, operands)
    if fn <= Fn.VCPADD:
        return run_reduction(chip, fn, operands)
    if fn == Fn.VTRANSPOSE:
        return run_transpose(chip, operands)
    if fn == Fn.SCATTER_VNCHWCONV_B16:
        return run_scatter(chip, operands)
    if fn <= Fn.PRINTER_CAST:
        return run_scalar_move(chip, fn, dtype, operands, count)
    if fn <= Fn.COPY_GM_TO_CBUF:
        return run_copy(chip, fn, operands)
    if fn <= Fn.COPY_MATRIX_UBUF_TO_CC:
        return run_matrix_copy(chip, operands, count)
    if fn <= Fn.LOAD_GM_TO_CB:
        return run_fractal_load(chip, operands, count)
    if fn <= Fn.IMG2COL_CBUF_TO_UB:
        return run_img2col(chip, operands)
    return run_mad(chip, operands) if fn == Fn.MAD else run_row_broadcast(chip, operands)
