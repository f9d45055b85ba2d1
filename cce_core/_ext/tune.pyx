"""The scheduler: tiling, forecasts and sweeps."""

from libc.math cimport INFINITY, NAN, ceil, fabs, floor, fmod
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memcmp, memcpy, memset, strlen, strstr

from cce_core._ext.affine cimport (
    ALWAYS, Condition, Footprint, Ranges, Size, StridedTerm, may_overlap, normal_size, strides_clear,
)
from cce_core._ext.arith cimport (
    Facts, Interval, ceil_div, close_facts, congruence_of, detect_linear, fits, interval_of, is_division, is_searched,
    learn, learn_loop, magnitude, mark, open_facts, proves, reads_position, rewind, round_up, simplify_exactly,
    substitute,
)
from cce_core._ext.check cimport WORKSPACE_LEDGER, Cost, Meter, Run, Sum, Value, estimate_cost, memory_time
from cce_core._ext.codegen cimport KNOWN_AT_LAUNCH, BuildState, Options, build_kernel, share_among, spread_kernel
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

from cce_core.errors import Error, LoweringError
from cce_core.threads import check_stop

include "tune/tree_tools.pxi"
include "tune/fold_operations.pxi"
include "tune/graph.pxi"
include "tune/places.pxi"
include "tune/axes.pxi"
include "tune/trip_guards.pxi"
include "tune/graph_values.pxi"
include "tune/irregular_accesses.pxi"
include "tune/loop_digits.pxi"
include "tune/statement_reading.pxi"
include "tune/graph_reading.pxi"
include "tune/loop_idioms.pxi"
include "tune/dataflow.pxi"
include "tune/flow_building.pxi"
include "tune/wide_extremes.pxi"
include "tune/factoring.pxi"
include "tune/partial_results.pxi"
include "tune/schedule.pxi"
include "tune/placement.pxi"
include "tune/staging.pxi"
include "tune/tile_loops.pxi"
include "tune/formula_costs.pxi"
include "tune/tile_lifetimes.pxi"
include "tune/forecast.pxi"
include "tune/size_search.pxi"
include "tune/phases.pxi"
include "tune/scheduling.pxi"
include "tune/product_finding.pxi"
include "tune/product_forms.pxi"
include "tune/product_tiles.pxi"
include "tune/fractal_layouts.pxi"
include "tune/factor_loads.pxi"
include "tune/product_nests.pxi"
include "tune/levels.pxi"
include "tune/level_planning.pxi"
include "tune/level_flows.pxi"
include "tune/core_halves.pxi"
include "tune/group_programs.pxi"
include "tune/tiled_nests.pxi"
include "tune/proposals.pxi"
include "tune/cube_proposals.pxi"
include "tune/candidate_rows.pxi"
include "tune/floor_totals.pxi"
include "tune/vector_floors.pxi"
include "tune/cube_floors.pxi"
include "tune/floor_finding.pxi"
include "tune/sweeping.pxi"
