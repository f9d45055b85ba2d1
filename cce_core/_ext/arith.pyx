"""Simplification, proofs, linear equations and mask rates."""

import re
from collections.abc import Iterable, Mapping
from operator import index as as_integer

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.exc cimport PyErr_Clear
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport Py_TYPE
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int8_t, uint32_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport pop_heap, push_heap, reverse
from libcpp.utility cimport pair

from cce_core._ext.ir cimport *

from cce_core._ext.ir import SHARED_INTEGERS
from cce_core._ext.rule_table import SIGNED_RULES, WRAPPING_RULES
from cce_core._ext.text import parse_free_expression
from cce_core.errors import Error, LimitError

include "arith/exact_integers.pxi"
include "arith/interval_arithmetic.pxi"
include "arith/mask_rates.pxi"
include "arith/analyzer.pxi"
include "arith/dag_walks.pxi"
include "arith/sums.pxi"
include "arith/tree_ranges.pxi"
include "arith/sum_layout.pxi"
include "arith/counterexamples.pxi"
include "arith/prover.pxi"
include "arith/quotients.pxi"
include "arith/comparisons.pxi"
include "arith/assumptions.pxi"
include "arith/rule_matching.pxi"
include "arith/cancellation.pxi"
include "arith/logic.pxi"
include "arith/leaf_operations.pxi"
include "arith/simplifier.pxi"
include "arith/linear_equations.pxi"
include "arith/facts.pxi"
include "arith/argmax_positions.pxi"
include "arith/python_arguments.pxi"
include "arith/loading.pxi"
include "arith/wrapping_data.pxi"
include "arith/statement_simplifier.pxi"
include "arith/arith_api.pxi"
include "arith/bulk_arithmetic.pxi"
