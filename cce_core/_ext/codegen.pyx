"""Addresses, synchronisation and C."""

import re
import struct
from libc.math cimport fabs, isinf, isnan
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MIN, UINT64_MAX, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy, memset, strlen, strstr
from libcpp.algorithm cimport sort

from cce_core._ext.affine cimport (
    MAX_STRIDED_TERMS, THROUGH_LETS, Footprint, Known, LinearForm, Size, find_form, fixed, forget, know_condition,
    know_let, know_loop, known, may_overlap, node_of, padded, plus, reset_ranges, size_of, times,
)
from cce_core._ext.arith cimport (
    Congruence, Facts, Interval, ceil_div, close_facts, congruence_of, floor_divide, gcd, open_facts, round_up,
    simplify_exactly,
)
from cce_core._ext.ir cimport *
from cce_core._ext.lower cimport stage_rereads, widen_indices
from cce_core._ext.pipeline cimport *

from cce_core.errors import CapacityError, LoweringError
from cce_core.isa.instructions import BY_NAME

include "codegen/c_names.pxi"
include "codegen/packing.pxi"
include "codegen/access_program.pxi"
include "codegen/common_indices.pxi"
include "codegen/tidying.pxi"
include "codegen/c_expressions.pxi"
include "codegen/launch_kinds.pxi"
include "codegen/footprints.pxi"
include "codegen/event_reuse.pxi"
include "codegen/c_printer.pxi"
include "codegen/hazards.pxi"
include "codegen/event_ids.pxi"
include "codegen/instruction_accesses.pxi"
include "codegen/access_survey.pxi"
include "codegen/sinking.pxi"
include "codegen/reordering.pxi"
include "codegen/late_addresses.pxi"
include "codegen/workspace.pxi"
include "codegen/in_place.pxi"
include "codegen/bank_placement.pxi"
include "codegen/addresses.pxi"
include "codegen/launch_record.pxi"
include "codegen/assembly.pxi"
include "codegen/core_conflicts.pxi"
include "codegen/core_parts.pxi"
include "codegen/core_shares.pxi"
include "codegen/core_spreading.pxi"
include "codegen/build_driver.pxi"
