# Reads the table of functions and instructions. A member of Fn in lower case is its name in the dialect.

cdef int find_fn(const char* name, size_t length) noexcept nogil


cdef inline const CallRow* row_of(int fn) noexcept nogil:
    return &CALL_ROWS[fn]


cdef inline const OperandRow* operand_row(int fn, int position) noexcept nogil:
    return &OPERAND_ROWS[CALL_ROWS[fn].first_operand + position]


cdef inline const char* fn_name(int fn) noexcept nogil:
    return CALL_ROWS[fn].name


cdef inline bint has_trait(int fn, int traits) noexcept nogil:
    """Whether it has any of them."""
    return CALL_ROWS[fn].traits & traits != 0


cdef inline bint is_instruction(int fn) noexcept nogil:
    return has_trait(fn, Trait.INSTRUCTION)


cdef inline bint is_conversion(int fn) noexcept nogil:
    return has_trait(fn, Trait.CONVERTS)


cdef inline bint is_signal(int fn) noexcept nogil:
    return CALL_ROWS[fn].unit == Unit.SIGNAL


cdef inline bint crosses_cores(int fn) noexcept nogil:
    return has_trait(fn, Trait.CROSSES_CORES)


cdef inline bint is_scalar_move(int fn) noexcept nogil:
    return is_instruction(fn) and CALL_ROWS[fn].unit == Unit.SCALAR


cdef inline bint uses_vector_mask(int fn) noexcept nogil:
    return CALL_ROWS[fn].reads & Register.VECTOR_MASK != 0


cdef inline bint is_bitwise(int fn) noexcept nogil:
    return has_trait(fn, Trait.INTEGERS_ONLY) and not has_trait(fn, Trait.SHIFTS)


cdef inline bint computes_value(int fn) noexcept nogil:
    """Whether a nest may call it for a number."""
    return CALL_ROWS[fn].arity != 0 and not has_trait(fn, Trait.WRAPS)
