"""Quick bounds, linear forms, symbolic sizes and overlap: what passes, emitters and synchronisation ask of indices."""

from libc.string cimport memset

from cce_core._ext.arith cimport Interval, add_overflows, floor_divide, gcd, magnitude
from cce_core._ext.ir cimport *

include "affine/quick_bounds.pxi"
include "affine/linear_forms.pxi"
include "affine/sizes.pxi"
include "affine/overlap.pxi"
