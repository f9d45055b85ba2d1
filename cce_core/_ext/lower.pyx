"""Turns loop nests into vector, DMA and cube instructions."""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, M_LN2, M_PI, NAN, copysign, fabs, fmod, frexp, isfinite, ldexp, log, signbit
from libc.stdint cimport UINT64_MAX, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport llabs
from libc.string cimport memset, strcmp, strlen, strncmp, strstr

from cce_core._ext.affine cimport *
from cce_core._ext.arith cimport Facts, ceil_div, detect_linear, is_division, round_up, substitute, wrap
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

include "lower/handwritten.pxi"
include "lower/rereads.pxi"
include "lower/emitter.pxi"
include "lower/cube/fractal_digits.pxi"
include "lower/writers.pxi"
include "lower/index_widening.pxi"
include "lower/cube/cube_state.pxi"
include "lower/cube/eviction.pxi"
include "lower/values.pxi"
include "lower/bfloat16.pxi"
include "lower/math_functions.pxi"
include "lower/calls.pxi"
include "lower/stream.pxi"
include "lower/shapes.pxi"
include "lower/choice.pxi"
include "lower/vector_masks.pxi"
include "lower/counter_masks.pxi"
include "lower/padding.pxi"
include "lower/planner.pxi"
include "lower/detours.pxi"
include "lower/one_core.pxi"
include "lower/nests.pxi"
include "lower/point_order.pxi"
include "lower/pieces.pxi"
include "lower/core_ownership.pxi"
include "lower/cube/img2col.pxi"
include "lower/cube/img2col_spellings.pxi"
include "lower/vector.pxi"
include "lower/fills.pxi"
include "lower/transposes.pxi"
include "lower/cube/clearing.pxi"
include "lower/bursts.pxi"
include "lower/cube/products.pxi"
include "lower/cube/cube_transfers.pxi"
include "lower/folds.pxi"
include "lower/scalar.pxi"
include "lower/row_reductions.pxi"
include "lower/moves.pxi"
include "lower/loads.pxi"
include "lower/compute.pxi"
include "lower/stores.pxi"
include "lower/nest_emission.pxi"
include "lower/cube/cube_staging.pxi"
include "lower/cube/windows.pxi"
include "lower/extremes.pxi"
include "lower/peeling.pxi"
include "lower/cube/cube_nests.pxi"
include "lower/emit_pass.pxi"
