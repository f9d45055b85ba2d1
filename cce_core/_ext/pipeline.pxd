# What the later stages may use.

from libc.stdint cimport int64_t

from cce_core._ext.arith cimport Facts, open_facts
from cce_core._ext.ir cimport *

include "pipeline/reports.pxd"
include "pipeline/tags.pxd"
include "pipeline/context.pxd"
include "pipeline/jobs.pxd"
include "pipeline/fused_calls.pxd"
include "pipeline/launch_costs.pxd"
