# The functions and instructions that the package knows. A member's name in lower case is its name in the dialect.

cpdef enum Fn:
    UNKNOWN

    # Calls that stand for values.
    EXP
    LOG
    SQRT
    RSQRT
    REC
    FABS
    RELU
    FLOOR
    CEIL
    TRUNC
    ROUND
    ROUND_AWAY
    ROUND_ODD
    BITWISE_AND
    BITWISE_OR
    BITWISE_XOR
    BITWISE_NOT
    NOT
    SHIFT_LEFT
    SHIFT_RIGHT
    BIT_MOVE_LEFT
    BIT_MOVE_RIGHT
    FARGMAX
    FARGMIN
    REG
    ADDRESS_VALUE
    TVM_CCE_STRING_PRINT

    # Instructions from here on. A nest may also use vector_dup, vadds, vmuls, vaxpy, vmadd, vmaddrelu, vmla and mad
    # as values.
    # dst, src0, src1, repeat, three block strides, three repeat strides
    VADD
    VSUB
    VMUL
    VDIV
    VMAX
    VMIN
    VAND
    VOR
    VMLA
    VMADD
    VMADDRELU
    VSEL
    VCMPV_EQ
    VCMPV_NE
    VCMPV_LT
    VCMPV_LE
    VCMPV_GT
    VCMPV_GE

    # The same without dst, in the order of Op.EQ to Op.GE
    VCMP_EQ
    VCMP_NE
    VCMP_LT
    VCMP_LE
    VCMP_GT
    VCMP_GE

    # dst, scalar, repeat, four strides
    VECTOR_DUP

    # dst, src, scalar, repeat, two block strides, two repeat strides
    VADDS
    VMULS
    VAXPY

    # dst, src, repeat, two block strides, two repeat strides
    VABS
    VREC
    VRSQRT
    VEXP
    VLN
    VSQRT
    VRELU
    VNOT
    VCONV_DEQ
    VCONV_F162F32
    VCONV_F322F16
    VCONV_F322F16O
    VCONV_S82F16
    VCONV_U82F16
    VCONV_S322F32
    VCONV_F162S8
    VCONV_F162S8A
    VCONV_F162S8F
    VCONV_F162S8C
    VCONV_F162S8Z
    VCONV_F162U8
    VCONV_F162U8A
    VCONV_F162U8F
    VCONV_F162U8C
    VCONV_F162U8Z
    VCONV_F162S32R
    VCONV_F162S32A
    VCONV_F162S32F
    VCONV_F162S32C
    VCONV_F162S32Z
    VCONV_F322S32R
    VCONV_F322S32A
    VCONV_F322S32F
    VCONV_F322S32C
    VCONV_F322S32Z

    # dst, src, repeat, dst repeat stride, src block stride, src repeat stride
    VCADD
    VCMAX
    VCMIN
    VCGADD
    VCGMAX
    VCGMIN
    VCPADD

    # Transposes and scalar moves
    VTRANSPOSE
    SCATTER_VNCHWCONV_B16
    REG_MOV
    ARGMAX_CAST
    PRINTER_CAST

    # dst, src, sid, bursts, burst length, src gap, dst gap, and for some a mode
    COPY_GM_TO_UBUF
    COPY_UBUF_TO_GM
    COPY_UBUF_TO_UBUF
    COPY_UBUF_TO_CBUF
    COPY_CBUF_TO_UBUF
    COPY_GM_TO_CBUF
    COPY_MATRIX_CC_TO_UBUF
    COPY_MATRIX_UBUF_TO_CC

    # The cube path
    LOAD_CBUF_TO_CA
    LOAD_CBUF_TO_CB
    LOAD_GM_TO_CA
    LOAD_GM_TO_CB
    IMG2COL_CBUF_TO_CA
    IMG2COL_CBUF_TO_CB
    IMG2COL_CBUF_TO_UB
    BROADCAST_UB_TO_CC
    MAD

    # Machine state
    SET_VECTOR_MASK
    SET_CMPMASK
    GET_CMPMASK
    SET_DEQSCALE
    SET_VA_REG_SB
    SET_FMATRIX
    SET_PADDING
    SET_ATOMIC_ADD_OPEN
    SET_ATOMIC_ADD_CLOSE

    # Synchronisation
    SET_FLAG
    WAIT_FLAG
    PIPE_BARRIER

cdef enum:
    FN_COUNT = 132

cdef struct Conversion:
    int source
    int result
    int rounding

cdef const char* fn_name(int fn) noexcept nogil
cdef int find_fn(const char* name, size_t length) noexcept nogil
cdef Conversion conversion_of(int fn) noexcept nogil


cdef inline bint is_instruction(int fn) noexcept nogil:
    return fn >= Fn.VADD


cdef inline bint is_conversion(int fn) noexcept nogil:
    return Fn.VCONV_DEQ <= fn <= Fn.VCONV_F322S32Z


cdef inline bint uses_vector_mask(int fn) noexcept nogil:
    return Fn.VADD <= fn <= Fn.VCPADD and not Fn.VCMPV_EQ <= fn <= Fn.VCMPV_GE
