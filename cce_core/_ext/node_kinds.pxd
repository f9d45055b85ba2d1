# The kinds of node. Each comment names its slots in order; "raw" slots hold numbers, not node ids.

cpdef enum Op:
    NIL  # node 0, which stands for "absent"
    INT  # raw low and high words. Also bool constants; uint64 keeps its bits
    FLOAT  # raw low and high words of a double that is already rounded to the node's type
    STRING  # raw first and count of bytes in the arena's text
    LIST  # raw first and count in the arena's pool
    WORD  # name. An enumerator such as PIPE_V
    VAR  # name, raw serial. Serial 0 is a free variable, known by name and type alone
    BUFFER  # name, shape LIST, raw serial. mode is the Scope

    # left and right, of one type. Integers wrap, except for an int32 in an index: see docs/ir.md.
    ADD
    SUB
    MUL
    DIV  # on integers, truncates towards zero
    MOD  # takes the sign of the dividend
    FLOORDIV
    FLOORMOD  # takes the sign of the divisor
    MIN
    MAX
    EQ
    NE
    LT
    LE
    GT
    GE
    AND
    OR

    NOT  # operand
    CAST  # operand. mode is the Rounding; from a float it saturates, between integers it wraps, to bool it is x != 0
    SELECT  # condition, then, otherwise. Only the chosen side is evaluated. mode 1 is spelt tvm_if_then_else
    LOAD  # buffer, flat index
    POINTER  # buffer, index, extent, both in elements of the node's type. mode is the Access
    CALL  # arguments, callee if mode is Fn.UNKNOWN, effects: a rich LIST of (written, attributes), raw call_kind

    # Rich expressions: a pass expands them to the forms above. Every slot is a node.
    NEG  # operand
    FRAC  # left, right. Divides as DIV does
    SUM  # LIST of terms, added from the left
    PRODUCT  # LIST of factors
    RAMP  # base, stride. Lane k is base + k*stride
    BROADCAST  # operand, the same in every lane
    REDUCE  # initial, term, axes. mode is the ReduceKind. Folds the body's lanes too
    AXIS  # variable, start, extent. mode 1 marks a schedule block's reduction axis
    LOAD_ND  # BUFFER or TENSOR, LIST of one index for each dimension
    TENSOR  # buffer, shape LIST, LIST of strides, offset. A strided window on a buffer
    BUFFER_RANGE  # BUFFER or TENSOR, LIST of starts, LIST of extents
    PRIMITIVE  # name, LIST of argument LISTs, attributes: a LIST of alternating key STRINGs and constants
    INTRINSIC  # argument LIST, name if BUILTIN. mode is the IntrinsicKind

    # Statements are not interned, and carry a source line. A declaration lasts to the end of its BLOCK.
    BLOCK  # raw first and count in the arena's pool
    FOR  # variable, start, extent, body. mode is the LoopKind; rich kinds add a detail: see kind_names.pxd
    BRANCH  # condition, then, otherwise or nothing
    PRODUCE  # name, block. Only a scope
    STORE  # buffer, flat index, value
    EVALUATE  # expression, usually the CALL of an instruction
    ALLOCATE  # buffer, extents whose product is the element count, address in bytes once planned, rich allocated_if
    LET  # variable, definition
    ASSERT  # condition, message
    ASSUME  # condition on the parameters, message: the attribute's key
    CORES  # variable, core_count. The rest of the block runs once on each core
    ATTR  # content, setting. mode is the Attr, which says what they are
    KERNEL  # name, buffers, parameters, body

    # Rich statements. Every slot is a node.
    STORE_ND  # BUFFER or TENSOR, LIST of indices, value
    FREE  # buffer
    POLY_FOR  # variable, start, LIST of condition and constant step, BLOCK. mode is as for FOR
    SCHEDULE_BLOCK  # name, LIST of AXIS, LIST of (ranges read, ranges written, attributes), BLOCK
    REALIZE  # LIST of a value for each axis, SCHEDULE_BLOCK
    MODULE  # name, BLOCK of ALLOCATE, KERNEL (a function) and MODULE. These last to the end of the enclosing BLOCK

cpdef enum Attr:
    NOTE  # the text after "// attr ", kept for printing only
    EMIT_INSN  # tag STRING
    MULTI_CORE_DEPTH  # INT
    IM2COL  # LIST of alternating key STRINGs and expressions, value
    LOAD3D  # as IM2COL

cpdef enum LoopKind:
    SERIAL
    UNROLLED
    PARALLEL
    VECTORIZED
    GPU_THREAD
    GPU_BLOCK
    GPU_LANE

cpdef enum CallKind:
    BARE  # written with no suffix
    PURE  # :PI
    BUILTIN  # :I
    EXTERN  # :EX

cpdef enum Access:
    READ = 1
    WRITE = 2
    READ_WRITE = 3
