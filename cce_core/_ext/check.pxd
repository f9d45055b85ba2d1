# What the later stages may use.

from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t, uint8_t

from cce_core._ext.ir cimport *

include "check/numbers.pxd"
include "check/regions.pxd"
include "check/bytecode.pxd"
include "check/cross_core.pxd"
include "check/chip.pxd"
include "check/decisions.pxd"
include "check/perturbation.pxd"
include "check/meter.pxd"
include "check/memory_model.pxd"
include "check/history.pxd"
include "check/evaluator.pxd"
include "check/launches.pxd"
