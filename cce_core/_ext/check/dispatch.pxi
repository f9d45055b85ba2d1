# Checks an instruction's operands against its row of the table, and runs it by the meaning that is written here.

ctypedef bint (*Runner)(Chip* chip, const Call* call, const Operand* operands) noexcept nogil

cdef struct Meaning:
    Runner run
    int pipe
    int operation

cdef Meaning MEANINGS[FN_COUNT]


cdef void mean(int fn, Runner run, int pipe, int operation=0) noexcept:
    MEANINGS[fn] = Meaning(run, pipe, operation)


cdef void mean_elementwise(int fn, int operation) noexcept:
    mean(fn, run_elementwise, Pipe.V, operation)


cdef int write_meanings() except -1:
    """These come from the references and not from the table, so that one mistake cannot pass on both sides."""
    cdef int fn
    mean_elementwise(Fn.VADD, Op.ADD)
    mean_elementwise(Fn.VADDS, Op.ADD)
    mean_elementwise(Fn.VSUB, Op.SUB)
    mean_elementwise(Fn.VDIV, Op.DIV)
    mean_elementwise(Fn.VMAX, Op.MAX)
    mean_elementwise(Fn.VMAXS, Op.MAX)
    mean_elementwise(Fn.VMIN, Op.MIN)
    mean_elementwise(Fn.VMINS, Op.MIN)
    mean_elementwise(Fn.VADDRELU, Op.ADD)
    mean_elementwise(Fn.VSUBRELU, Op.SUB)
    mean_elementwise(Fn.VLRELU, Op.MUL)
    mean_elementwise(Fn.VSHL, Operation.SHIFT_UP)
    mean_elementwise(Fn.VSHR, Operation.SHIFT_DOWN)
    mean_elementwise(Fn.VRELU, Op.MAX)
    mean_elementwise(Fn.VAND, Operation.BIT_AND)
    mean_elementwise(Fn.VOR, Operation.BIT_OR)
    mean_elementwise(Fn.VNOT, Operation.BIT_NOT)
    mean_elementwise(Fn.VABS, Operation.ABSOLUTE)
    mean_elementwise(Fn.VREC, Operation.RECIPROCAL_ESTIMATE)
    mean_elementwise(Fn.VRSQRT, Operation.ROOT_ESTIMATE)
    mean_elementwise(Fn.VEXP, Operation.EXPONENTIAL)
    mean_elementwise(Fn.VLN, Operation.LOGARITHM)
    mean_elementwise(Fn.VSQRT, Operation.SQUARE_ROOT)
    mean_elementwise(Fn.VECTOR_DUP, Op.NIL)
    mean_elementwise(Fn.VSEL, Op.SELECT)
    for fn in (Fn.VMUL, Fn.VMULS, Fn.VMLA, Fn.VMADD, Fn.VMADDRELU, Fn.VAXPY):
        mean_elementwise(fn, Op.MUL)
    tests = {"eq": Op.EQ, "ne": Op.NE, "lt": Op.LT, "le": Op.LE, "gt": Op.GT, "ge": Op.GE}
    for fn in range(FN_COUNT):
        family, _, ending = fn_name(fn).decode().partition("_")
        if family == "vconv":
            mean_elementwise(fn, Op.CAST)
        elif family in ("vcmp", "vcmpv", "vcmpvs"):
            mean(fn, run_comparison, Pipe.V, tests[ending])
    for fn in (Fn.VCADD, Fn.VCGADD, Fn.VCPADD):
        mean(fn, run_reduction, Pipe.V, Op.ADD)
    for fn in (Fn.VCMAX, Fn.VCGMAX):
        mean(fn, run_reduction, Pipe.V, Op.MAX)
    for fn in (Fn.VCMIN, Fn.VCGMIN):
        mean(fn, run_reduction, Pipe.V, Op.MIN)
    mean(Fn.VTRANSPOSE, run_transpose, Pipe.V)
    mean(Fn.SCATTER_VNCHWCONV_B16, run_scatter, Pipe.V, DType.UINT16)
    mean(Fn.SCATTER_VNCHWCONV_B32, run_scatter, Pipe.V, DType.UINT32)
    mean(Fn.VCOPY, run_vector_copy, Pipe.V)
    mean(Fn.VBRCB, run_broadcast, Pipe.V)
    mean(Fn.VGATHER, run_gather, Pipe.V)
    mean(Fn.VGATHERB, run_block_gather, Pipe.V)
    mean(Fn.VREDUCEV2, run_compression, Pipe.V)
    mean(Fn.COPY_GM_TO_UBUF_ALIGN_B8, run_exact_copy, Pipe.MTE2, 1)
    mean(Fn.COPY_GM_TO_UBUF_ALIGN_B16, run_exact_copy, Pipe.MTE2, 2)
    mean(Fn.COPY_GM_TO_UBUF_ALIGN_B32, run_exact_copy, Pipe.MTE2, 4)
    mean(Fn.COPY_UBUF_TO_GM_ALIGN_B8, run_exact_copy, Pipe.MTE3, 1)
    mean(Fn.COPY_UBUF_TO_GM_ALIGN_B16, run_exact_copy, Pipe.MTE3, 2)
    mean(Fn.COPY_UBUF_TO_GM_ALIGN_B32, run_exact_copy, Pipe.MTE3, 4)
    for fn in (Fn.REG_MOV, Fn.ARGMAX_CAST, Fn.PRINTER_CAST):
        mean(fn, run_scalar_move, Pipe.S)
    mean(Fn.COPY_GM_TO_UBUF, run_copy, Pipe.MTE2)
    mean(Fn.COPY_GM_TO_CBUF, run_copy, Pipe.MTE2)
    mean(Fn.COPY_UBUF_TO_GM, run_copy, Pipe.MTE3)
    mean(Fn.COPY_UBUF_TO_CBUF, run_copy, Pipe.MTE3)
    mean(Fn.COPY_CBUF_TO_UBUF, run_copy, Pipe.MTE1)
    mean(Fn.COPY_UBUF_TO_UBUF, run_copy, Pipe.V)
    for fn in (Fn.COPY_MATRIX_CC_TO_UBUF, Fn.COPY_MATRIX_UBUF_TO_CC):
        mean(fn, run_matrix_copy, Pipe.V)
    for fn in (Fn.LOAD_CBUF_TO_CA, Fn.LOAD_CBUF_TO_CB):
        mean(fn, run_fractal_load, Pipe.MTE1)
    for fn in (Fn.LOAD_GM_TO_CA, Fn.LOAD_GM_TO_CB):
        mean(fn, run_fractal_load, Pipe.MTE2)
    for fn in (Fn.IMG2COL_CBUF_TO_CA, Fn.IMG2COL_CBUF_TO_CB, Fn.IMG2COL_CBUF_TO_UB):
        mean(fn, run_img2col, Pipe.MTE1)
    mean(Fn.BROADCAST_UB_TO_CC, run_row_broadcast, Pipe.V)
    mean(Fn.MAD, run_mad, Pipe.M)
    mean(Fn.MAD_BIAS, run_mad, Pipe.M)
    mean(Fn.COPY_GM_TO_CBUF_MULTI_ND2NZ_B8, run_nd_to_nz, Pipe.MTE2)
    mean(Fn.COPY_GM_TO_CBUF_MULTI_ND2NZ_B16, run_nd_to_nz, Pipe.MTE2)
    mean(Fn.COPY_GM_TO_CBUF_MULTI_ND2NZ_B32S, run_nd_to_nz, Pipe.MTE2)
    mean(Fn.CREATE_CBUF_MATRIX, run_l1_fill, Pipe.MTE2)
    mean(Fn.COPY_CBUF_TO_GM, run_copy, Pipe.MTE3)
    for fn in (Fn.LOAD_CBUF_TO_CA_SPACED, Fn.LOAD_CBUF_TO_CB_SPACED):
        mean(fn, run_fractal_load, Pipe.MTE1, True)
    for fn in (Fn.LOAD_CBUF_TO_CA_TRANSPOSE, Fn.LOAD_CBUF_TO_CB_TRANSPOSE):
        mean(fn, run_transposing_load, Pipe.MTE1)
    mean(Fn.COPY_CBUF_TO_BT, run_table_load, Pipe.MTE1)
    mean(Fn.COPY_CBUF_TO_FBUF, run_table_load, Pipe.FIX)
    for fn in (Fn.COPY_MATRIX_CC_TO_GM, Fn.COPY_MATRIX_CC_TO_CBUF):
        mean(fn, run_fixpipe, Pipe.FIX)
    mean(Fn.SET_ND_PARA, set_matrices, Pipe.FIX)
    mean(Fn.SET_QUANT_PRE, set_scale_word, Pipe.FIX)
    mean(Fn.SET_FPC, set_scales, Pipe.FIX)
    mean(Fn.SET_FFTS_BASE_ADDR, set_ffts_base, Pipe.S)
    for fn in (Fn.FFTS_CROSS_CORE_SYNC, Fn.WAIT_FLAG_DEV):
        mean(fn, check_cross_call, Pipe.S)
    mean(Fn.SET_VECTOR_MASK, set_vector_mask, Pipe.V)
    mean(Fn.SET_CMPMASK, move_compare_mask, Pipe.V)
    mean(Fn.GET_CMPMASK, move_compare_mask, Pipe.V)
    mean(Fn.SET_DEQSCALE, set_scale, Pipe.V)
    mean(Fn.SET_VA_REG_SB, set_addresses, Pipe.V)
    mean(Fn.SET_FMATRIX, set_feature_map, Pipe.MTE1)
    mean(Fn.SET_PADDING, set_padding, Pipe.MTE1)
    mean(Fn.SET_ATOMIC_ADD_OPEN, set_atomic, Pipe.MTE3, Op.ADD)
    mean(Fn.SET_ATOMIC_ADD_CLOSE, set_atomic, Pipe.MTE3, Op.NIL)
    mean(Fn.SET_ATOMIC_NONE, set_atomic, Pipe.MTE3, Op.NIL)
    mean(Fn.SET_ATOMIC_ADD, set_atomic, Pipe.MTE3, Op.ADD)
    mean(Fn.SET_ATOMIC_MAX, set_atomic, Pipe.MTE3, Op.MAX)
    mean(Fn.SET_ATOMIC_MIN, set_atomic, Pipe.MTE3, Op.MIN)
    mean(Fn.SET_ATOMIC_F32, set_atomic_type, Pipe.MTE3, DType.FLOAT32)
    mean(Fn.SET_ATOMIC_F16, set_atomic_type, Pipe.MTE3, DType.FLOAT16)
    mean(Fn.SET_ATOMIC_BF16, set_atomic_type, Pipe.MTE3, DType.BFLOAT16)
    mean(Fn.SET_ATOMIC_S32, set_atomic_type, Pipe.MTE3, DType.INT32)
    mean(Fn.SET_ATOMIC_S16, set_atomic_type, Pipe.MTE3, DType.INT16)
    mean(Fn.SET_ATOMIC_S8, set_atomic_type, Pipe.MTE3, DType.INT8)
    mean(Fn.SET_MASK_NORM, set_mask_mode, Pipe.V)
    mean(Fn.SET_MASK_COUNT, set_mask_mode, Pipe.V)
    mean(Fn.SET_MOV_PAD_VAL, set_pad_value, Pipe.MTE2)
    for fn in (Fn.SET_FLAG, Fn.WAIT_FLAG, Fn.PIPE_BARRIER):
        mean(fn, synchronise, Pipe.S)
    for fn in range(FN_COUNT):
        if is_instruction(fn) and not MEANINGS[fn].run:
            raise ImportError(f"the checker has no meaning for {fn_name(fn).decode()}: add one to write_meanings")
    return 0


write_meanings()


cdef bint check_arity(Chip* chip, int fn, int count) noexcept nogil:
    if not is_instruction(fn):
        return fail(chip, Fault.ILLEGAL, b"this is not an instruction")
    if not has_instruction(chip.machine, fn):
        return fail(chip, Fault.ILLEGAL, b"%.60s has no %s", chip.machine.name, fn_name(fn))
    if chip.kind and row_of(fn).core and row_of(fn).core != chip.kind:
        return fail(
            chip, Fault.ILLEGAL, b"a %s has no %s: code for both kinds of core branches on is_cube_core()",
            kind_name(chip.kind), fn_name(fn),
        )
    return row_of(fn).required <= count <= row_of(fn).count or fail(
        chip, Fault.ILLEGAL, b"%s takes %d operands, not %d", fn_name(fn), <int>row_of(fn).required, count
    )


cdef bint check_operand(Chip* chip, int fn, int position, const Operand* operand) noexcept nogil:
    """Its kind and its scope."""
    cdef const OperandRow* row = operand_row(fn, position)
    cdef bint whole = operand.kind == OperandKind.NUMBER and not is_float(operand.dtype)
    cdef const char* wanted = b"a pointer"
    cdef const char* scope = b""
    cdef bint fits = operand.kind == OperandKind.ADDRESS
    if row.role == Role.FIELD:
        fits, wanted = whole, b"an integer"
    elif row.role == Role.DATUM:
        fits, wanted = operand.kind == OperandKind.NUMBER, b"a number"
    elif row.role == Role.WORD or row.role == Role.WORD_OR_FIELD:
        fits, wanted = operand.kind == OperandKind.NAME or (whole and row.role == Role.WORD_OR_FIELD), b"a name"
    elif row.role == Role.BASE:
        wanted, scope = b"an address in ", scope_name(Scope.UB if row.scope < 0 else row.scope)
        fits = whole or (fits and scope_name(operand.region.scope) == scope)
    elif row.role == Role.PLACE_OR_DATUM:
        fits = operand.kind != OperandKind.NAME
    elif row.scope >= 0 and not (fits and operand.region.scope == row.scope):
        fits, wanted, scope = False, b"a pointer into ", scope_name(row.scope)
    return fits or fail(chip, Fault.ILLEGAL, b"operand %d of %s must be %s%s", position + 1, fn_name(fn), wanted, scope)


cdef bint execute(Chip* chip, int fn, int dtype, const Operand* operands, int count) noexcept nogil:
    """Runs one instruction on evaluated operands; `dtype` is the call's. On False, see chip.message."""
    cdef Call call = Call(fn, dtype, count, MEANINGS[fn].operation)
    cdef const OperandRow* row
    cdef int position
    if not check_arity(chip, fn, count):
        return False
    for position in range(count):
        row = operand_row(fn, position)
        if not check_operand(chip, fn, position, operands + position):
            return False
        if row.role == Role.FIELD:
            if not check_field(
                chip, row.name, operands[position].value.i, row.lowest, highest_field(chip.machine, row)
            ):
                return False
    if not is_signal(fn):
        issue(chip, MEANINGS[fn].pipe)
    return MEANINGS[fn].run(chip, &call, operands)
