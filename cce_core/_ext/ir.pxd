# What the later stages may use.

from libc.math cimport copysign, fabs, frexp, isfinite, ldexp, nearbyint
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcmp, memcpy, strncmp
from libcpp.string cimport string
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from cce_core._ext.isa_functions cimport Fn
from cce_core._ext.isa_types cimport (
    ADDRESSED_SCOPES, CALL_ROWS, CUBE_SCOPES, DTYPE_COUNT, FLOAT_TYPES, FN_COUNT, LIMIT_COUNT, MAX_OPERANDS, NUMBERING,
    OPERAND_ROWS, PIPE_COUNT, PIPE_ROWS, ROUNDING_COUNT, SCOPE_COUNT, SCOPE_ROWS, SIGNED_TYPES, TYPE_ROWS, UNIT_COUNT,
    UNSIGNED_TYPES, CallRow, Core, DType, Layout, OperandRow, Pipe, Register, Role, Rounding, Scope, Trait, Unit,
)
from cce_core._ext.node_kinds cimport Access, Attr, CallKind, LoopKind, Op

include "ir/guarded.pxd"
include "ir/containers.pxd"
include "ir/digits.pxd"
include "ir/quick_division.pxd"
include "ir/element_types.pxd"
include "ir/call_table.pxd"
include "ir/kind_names.pxd"
include "ir/arena.pxd"
include "ir/interning.pxd"
include "ir/constructors.pxd"
include "ir/memo.pxd"
include "ir/machine.pxd"
include "ir/forms.pxd"
include "ir/trees.pxd"
include "ir/type_rules.pxd"
include "ir/expression_printer.pxd"
include "ir/printer.pxd"
include "ir/views.pxd"
include "ir/polling.pxd"
