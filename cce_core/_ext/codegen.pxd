# What the later stages may use.

from libc.stdint cimport int64_t, uint8_t

from cce_core._ext.affine cimport Ranges, StridedTerm
from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

include "codegen/access_program.pxd"
include "codegen/hazards.pxd"
include "codegen/addresses.pxd"
include "codegen/build_driver.pxd"
