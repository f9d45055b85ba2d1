"""Tiling and sweeps."""

from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memset, strlen

from cce_core._ext.affine cimport (
    ALWAYS, Condition, Footprint, Ranges, Size, StridedTerm, may_overlap, normal_size, strides_clear,
)
from cce_core._ext.arith cimport (
    Facts, close_facts, detect_linear, is_division, learn, learn_loop, magnitude, mark, open_facts, proves,
    reads_position, rewind, round_up, simplify_exactly, substitute,
)
from cce_core._ext.check cimport Cost, Run, Value, estimate_cost
from cce_core._ext.codegen cimport KNOWN_AT_LAUNCH, BuildState, Options, build_kernel
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

from cce_core.errors import Error
from cce_core.threads import check_stop

include "tune/graph.pxi"
include "tune/places.pxi"
include "tune/axes.pxi"
include "tune/trip_guards.pxi"
include "tune/staging.pxi"
include "tune/schedule.pxi"
include "tune/graph_values.pxi"
include "tune/graph_reading.pxi"
include "tune/tiled_nests.pxi"
include "tune/sweeping.pxi"
