"""Expands rich nodes into core ones."""

from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t, uint64_t
from libc.string cimport strcmp, strlen

from cce_core._ext.arith cimport Facts, Values, close_facts, open_facts, open_values, simplify_statement, simplify_value
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

from cce_core.errors import LimitError, LoweringError

include "rich/expansion.pxi"
include "rich/rich_values.pxi"
include "rich/rich_stores.pxi"
include "rich/rich_statements.pxi"
include "rich/expand_pass.pxi"
include "rich/constant_parameters.pxi"
