# What the later stages may use.

from libc.stdint cimport uint64_t

from cce_core._ext.ir cimport *
from cce_core._ext.pipeline cimport *

include "tune/graph.pxd"
include "tune/tiled_nests.pxd"
