# A kernel in the form that runs: symbols are slots, sums of integers are flat, and the calls of nests are expanded.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from cce_core._ext.check.numbers cimport Value
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector

cdef enum Kind:  # each comment gives a, b, c, d
    INVALID  # `text` says why, should it ever be reached
    CONSTANT
    VARIABLE  # slot, the code that it starts as or nothing. The slot is exact, and an int32 `source` wraps it
    LINEAR  # first term, count of terms. `constant` is added, and the sum wraps to type `source`
    BINARY  # left, right. mode is the operation, on type `source`; c marks a division that `period` covers
    UNARY  # operand. mode is the operation
    CAST  # operand, of type `source`. mode is the Rounding
    CHOICE  # condition, then, otherwise
    LOAD  # region, index
    POSITION  # region, index: where fargmax or fargmin found the value that the element holds
    POINTER  # region, offset
    ADDRESS_OF  # pointer
    WORD  # `text`

    SEQUENCE  # first item, count of items
    LOOP  # slot, start, extent, body
    BRANCH  # condition, then, otherwise
    STORE  # region, index, value of type `source`. mode is the Storing
    INSTRUCTION  # first item, count of items, Fn
    ALLOCATE  # region, element count, address or nothing
    LET  # slot, value
    REQUIRE  # condition

cdef enum Storing:
    COMPUTED
    MOVED  # the value is a LOAD whose bits are copied
    GREATEST
    LEAST

cdef enum:
    MAX_PERIOD = 256
    MAX_WEIGHT = 1 << 24

cdef struct ScalarWork:  # of one evaluation, on both sides of any choice. A statement's leaves out those inside it
    int32_t loads
    int32_t operations  # on what was loaded

cdef struct Code:  # number 0 is "nothing", and is INVALID
    uint8_t kind
    uint8_t dtype
    uint8_t source
    uint8_t mode
    int32_t a
    int32_t b
    int32_t c
    int32_t d
    int32_t exact  # the code that does the same without wrapping an int32, once there is one
    NodeId node
    Value constant
    const char* text
    int32_t weight  # steps that one evaluation counts for
    ScalarWork work
    uint8_t function  # the Fn of the call whose result this is, or 0
    uint8_t decides  # it goes one of two ways, by the data
    uint8_t accumulates  # it is the step of a float reduction
    # For a statement, the last four cover just the expressions in it on which its cost depends.
    int32_t period  # loop variables this far apart give the same remainders; 0 if too long
    uint64_t variables  # a bit for each loop variable that it may depend on
    bint loads
    bint synchronises

cdef struct Term:
    int64_t factor
    int32_t slot  # of a variable; if negative, minus the number of a code

cdef struct Buffer:
    NodeId node
    int32_t count  # the code for an argument's number of elements
    int32_t first_extent  # among the items
    bint written
    bint tracks_extremes

cdef cppclass Program:
    Arena* arena
    NodeId kernel
    bint lowered  # holds scalar code to what the scalar unit can do
    vector[Code] codes
    vector[Term] terms
    vector[int32_t] items
    vector[Buffer] buffers  # arguments first
    vector[int32_t] definitions  # for each slot, parameters first, the code that reads it
    int argument_count
    int parameter_count
    int32_t body
    int32_t core_slot
    int32_t core_count  # a code, or 0 for one core
    bint has_instructions
    bint has_addresses
    bint reduces
    bint compares
    bint searches  # it keeps an extreme by fargmax, fargmin or an instruction
    bint may_overflow  # it adds or multiplies integer data

    # While translating: by node, a symbol's slot or region plus one, or an expression's code.
    vector[int32_t] known
    vector[char] searched  # by node: whether fargmax or fargmin updates the buffer, anywhere in the kernel
    int32_t oldest_valid
    int estimated  # the Fn, REC or RSQRT, that the tag of this nest asks to be the bare instruction, or 0
    NodeId im2col  # the attribute whose nest is being translated, or nothing
    int32_t im2col_start  # the code for the index of its first store

cdef void start_program(Program* program, Arena* arena, NodeId kernel, bint lowered) noexcept nogil
cdef int32_t add_code(Program* program, int kind, int dtype, int32_t a, int32_t b, int32_t c) noexcept nogil
cdef int32_t add_invalid(Program* program, const char* why) noexcept nogil
cdef int32_t add_constant(Program* program, int dtype, Value value) noexcept nogil
cdef int32_t add_binary(Program* program, int operation, int32_t a, int32_t b) noexcept nogil
cdef int32_t add_cast(Program* program, int dtype, int rounding, int32_t a) noexcept nogil
cdef int32_t add_choice(Program* program, int32_t condition, int32_t then, int32_t otherwise) noexcept nogil
cdef int32_t exactly(Program* program, int32_t number) noexcept nogil
cdef int32_t exact_sum(Program* program, int32_t number) noexcept nogil
cdef bint hides_decision(const Code* condition) noexcept nogil
cdef int32_t add_slot(Program* program, int dtype, int32_t origin, bint counts) noexcept nogil
cdef void depend(Program* program, int32_t code, int32_t on) noexcept nogil
cdef void add_work(Program* program, int32_t code, int32_t expression) noexcept nogil
cdef int32_t bind_variable(Program* program, NodeId variable, int32_t origin, bint counts) noexcept nogil
cdef int32_t bind_buffer(Program* program, NodeId buffer) noexcept nogil


cdef inline uint64_t variable_bit(int32_t slot) noexcept nogil:
    return 1ULL << (slot & 63)
