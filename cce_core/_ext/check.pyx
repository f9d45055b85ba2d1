"""The reference run, the simulator, the race checker and the cost model. It uses nothing of the compiler."""

cimport cython
from libc.math cimport (
    INFINITY, NAN, ceil, copysign, cos, erf, exp, fabs, floor, fmod, frexp, isfinite, isnan, ldexp, log, nearbyint, pow,
    round, sin, sqrt, tanh, trunc,
)
from libc.stdint cimport INT32_MAX, INT64_MAX, INT64_MIN, UINT64_MAX, uintptr_t
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memmove, memset, strcmp, strcspn, strlen, strncmp, strstr
from posix.dlfcn cimport RTLD_NOW, dlerror, dlopen, dlsym
from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_NONE, PROT_READ, PROT_WRITE, mmap, mprotect,
    munmap,
)

from cce_core._ext.ir cimport *

from cce_core.errors import LimitError, RaceError, SimulationError

include "check/numbers.pxi"
include "check/regions.pxi"
include "check/bytecode.pxi"
include "check/chip.pxi"
include "check/decisions.pxi"
include "check/expression_codes.pxi"
include "check/perturbation.pxi"
include "check/races.pxi"
include "check/thresholds.pxi"
include "check/lanes.pxi"
include "check/transfer_unit.pxi"
include "check/cube_unit.pxi"
include "check/matrix_unit.pxi"
include "check/cube_feeds.pxi"
include "check/fixpipe.pxi"
include "check/vector_unit.pxi"
include "check/reduction_unit.pxi"
include "check/permutation_unit.pxi"
include "check/control_unit.pxi"
include "check/cross_core.pxi"
include "check/dispatch.pxi"
include "check/bank_conflicts.pxi"
include "check/memory_model.pxi"
include "check/meter.pxi"
include "check/charges.pxi"
include "check/im2col_reference.pxi"
include "check/evaluator.pxi"
include "check/cost_survey.pxi"
include "check/history.pxi"
include "check/stretches.pxi"
include "check/storage.pxi"
include "check/statement_codes.pxi"
include "check/strips.pxi"
include "check/issuing.pxi"
include "check/host_bridge.pxi"
include "check/walker.pxi"
include "check/replay.pxi"
include "check/loop_metering.pxi"
include "check/core_turns.pxi"
include "check/launches.pxi"
include "check/isolation.pxi"
include "check/session.pxi"
