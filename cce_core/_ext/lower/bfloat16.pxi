# No instruction computes in bfloat16, so each operation widens its operands to float32 and rounds its result.


cdef int require_bfloat16(Emitter* em) except -1 nogil:
    if supports(em.machine, Fn.VCONV_BF162F32, DType.BFLOAT16):
        return 0
    cdef const char* cause = b"{} has no bfloat16: use float16 or float32, or the target ascend910b"
    return refuse(em.context, em.statement, cause, em.machine.name, b"")


cdef bint fits_bfloat16(Emitter* em, NodeId value) noexcept nogil:
    """Whether rounding a float32 would change nothing, since it only chooses among bfloat16 values."""
    cdef Node* node = at(em.arena, value)
    if node.op == Op.FLOAT:
        return round_literal(DType.BFLOAT16, float_value(em.arena, value)) == float_value(em.arena, value)
    if node.op == Op.CAST:
        return dtype_of(em.arena, node.operand) == DType.BFLOAT16 or byte_width(dtype_of(em.arena, node.operand)) == 1
    if node.op == Op.MIN or node.op == Op.MAX:
        return fits_bfloat16(em, node.left) and fits_bfloat16(em, node.right)
    if node.op == Op.SELECT:
        return fits_bfloat16(em, node.then) and fits_bfloat16(em, node.otherwise)
    return node.op == Op.CALL and node.mode == Fn.FABS and fits_bfloat16(em, item(em.arena, node.arguments, 0))


cdef NodeId as_float32(Emitter* em, NodeId value) noexcept nogil:
    cdef Node node = at(em.arena, value)[0]
    if node.op == Op.CAST and node.dtype == DType.BFLOAT16 and dtype_of(em.arena, node.operand) == DType.FLOAT32:
        if fits_bfloat16(em, node.operand):
            return node.operand
    return converted(em, DType.FLOAT32, value)


cdef NodeId cast_through_float32(Emitter* em, int dtype, int rounding, NodeId operand) noexcept nogil:
    """A wide integer is rounded twice on its way to bfloat16, as it is in the reference run."""
    cdef int source = dtype_of(em.arena, operand)
    if source == dtype:
        return operand
    if dtype == DType.FLOAT32:
        return as_float32(em, operand)
    if source == DType.BFLOAT16 and dtype == DType.INT32:  # the one other pair that has an instruction
        return make_cast(em.arena, dtype, rounding, operand)
    if rounding == Rounding.PLAIN:
        return converted(em, dtype, as_float32(em, operand))
    return make_cast(em.arena, dtype, rounding, as_float32(em, operand))


cdef NodeId through_float32(Emitter* em, NodeId value) noexcept nogil:
    """The outermost operation in float32, if it is on bfloat16. Its operands have been through this already."""
    cdef Node node = at(em.arena, value)[0]
    cdef NodeId first, second
    if node.op == Op.CAST and DType.BFLOAT16 in (node.dtype, dtype_of(em.arena, node.operand)):
        return cast_through_float32(em, node.dtype, node.mode, node.operand)
    if is_binary(node.op) and dtype_of(em.arena, node.left) == DType.BFLOAT16:
        first, second = as_float32(em, node.left), as_float32(em, node.right)
        return converted(em, node.dtype, make_binary(em.arena, node.op, first, second))
    # A select that no data decides is a choice between copies.
    if node.op == Op.SELECT and node.dtype == DType.BFLOAT16 and at(em.arena, node.condition).uses & USES_LOAD:
        first, second = as_float32(em, node.then), as_float32(em, node.otherwise)
        return converted(em, node.dtype, make_select(em.arena, node.condition, first, second))
    return value


cdef NodeId fused_through_float32(Emitter* em, int fn, const NodeId* x) noexcept nogil:
    """An instruction that a nest calls as a value. It rounds its product before it adds."""
    if row_of(fn).arity < 3:
        return through_float32(em, as_arithmetic(em.arena, fn, x))
    cdef NodeId factor = x[1] if fn == Fn.VMLA else x[2], addend = x[2] if fn == Fn.VMLA else x[1]
    cdef NodeId product = through_float32(em, make_binary(em.arena, Op.MUL, x[0], factor))
    cdef NodeId total = through_float32(em, make_binary(em.arena, Op.ADD, product, addend))
    return through_float32(em, at_least_zero(em.arena, total)) if fn == Fn.VMADDRELU else total
