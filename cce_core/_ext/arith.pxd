# What the later stages may use.

from libc.stdint cimport int64_t, uint64_t

from cce_core._ext.ir cimport *

include "arith/exact_integers.pxd"
include "arith/mask_rates.pxd"
include "arith/facts.pxd"
include "arith/argmax_positions.pxd"
include "arith/wrapping_data.pxd"
include "arith/statement_simplifier.pxd"
