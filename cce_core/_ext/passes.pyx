"""Turns loop nests into cheaper loop nests."""

from libc.math cimport ceil
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t
from libc.string cimport memcmp, memcpy, memset

from cce_core._ext.affine cimport (
    AS_WRITTEN, Footprint, LinearForm, Ranges, Size, StridedTerm, add_terms, fixed, may_overlap, runs_never_meet,
    start_form,
)
from cce_core._ext.arith cimport (
    Facts, Interval, ceil_div, detect_linear, fits, gcd, interval_of, learn_loop, magnitude, mark, rewind, round_up,
    simplify_exactly,
)
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

include "passes/nest_model.pxi"
include "passes/block_folding.pxi"
include "passes/nest_axes.pxi"
include "passes/templates.pxi"
include "passes/store_reading.pxi"
include "passes/pricing.pxi"
include "passes/branches.pxi"
include "passes/conditions.pxi"
include "passes/definitions.pxi"
include "passes/distribution.pxi"
include "passes/lifetimes.pxi"
include "passes/model_writing.pxi"
include "passes/forwarding.pxi"
include "passes/joining.pxi"
include "passes/model_reading.pxi"
include "passes/buffer_layout.pxi"
include "passes/strip_mining.pxi"
include "passes/loop_absorption.pxi"
include "passes/restructuring.pxi"
