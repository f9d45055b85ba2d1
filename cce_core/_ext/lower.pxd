# What the later stages may use.

from libc.stdint cimport int64_t

from cce_core._ext.arith cimport Facts
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

include "lower/rereads.pxd"
include "lower/emitter.pxd"
include "lower/quick_bounds.pxd"
include "lower/index_widening.pxd"
include "lower/sizes.pxd"
include "lower/shapes.pxd"
