"""The arena of nodes, its rules, its printer and its views in Python; and a Target as a struct."""

from zlib import crc32

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from cpython.ref cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport uintptr_t
from libc.string cimport memcmp, memset, strcmp, strlen

from cce_core.errors import CheckError, Error, LimitError
from cce_core.isa.schema import ARCHITECTURES, LIMITS
from cce_core.threads import check_stop

include "ir/call_table.pxi"
include "ir/kind_names.pxi"
include "ir/arena.pxi"
include "ir/machine.pxi"
include "ir/flat.pxi"
include "ir/forms.pxi"
include "ir/trees.pxi"
include "ir/type_rules.pxi"
include "ir/validation.pxi"
include "ir/expression_printer.pxi"
include "ir/printer.pxi"
include "ir/views.pxi"
include "ir/polling.pxi"
