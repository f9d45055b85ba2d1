"""What a built-in pass is given, and running passes on one kernel or many without the GIL."""

from libc.stdint cimport INT32_MAX
from libc.stdio cimport snprintf
from libc.stdlib cimport strtoll
from libc.string cimport memcmp, strcmp, strlen, strncmp

from cce_core._ext.arith cimport Rating, close_facts, rate_nest
from cce_core._ext.ir cimport *

from cce_core.errors import Error, LoweringError
from cce_core.threads import check_stop

include "pipeline/reports.pxi"
include "pipeline/tags.pxi"
include "pipeline/context.pxi"
include "pipeline/jobs.pxi"
include "pipeline/bulk.pxi"
