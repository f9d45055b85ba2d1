# What the later stages may use.

from libc.stdint cimport INT32_MAX, INT32_MIN

from cce_core._ext.arith cimport floor_divide, multiply_overflows
from cce_core._ext.ir cimport *

include "affine/quick_bounds.pxd"
include "affine/linear_forms.pxd"
include "affine/sizes.pxd"
include "affine/overlap.pxd"
