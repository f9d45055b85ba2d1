"""The parser."""

import re
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport INFINITY, NAN, isfinite, isinf, isnan
from libc.stdint cimport INT32_MAX, INT64_MAX, int64_t, uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcmp, memcpy, strcmp, strcspn, strlen, strncmp, strrchr, strstr

from cce_core._ext.ir cimport *

from cce_core._ext.hints import with_hint
from cce_core._ext.ir import check_tree
from cce_core.errors import Error, LimitError, ParseError

include "text/scanner.pxi"
include "text/thread_extents.pxi"
include "text/operators.pxi"
include "text/expression_syntax.pxi"
include "text/attributes.pxi"
include "text/signatures.pxi"
include "text/rich_calls.pxi"
include "text/call_syntax.pxi"
include "text/statement_syntax.pxi"
include "text/parser.pxi"
