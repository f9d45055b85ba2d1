# What the later stages may use.

from cce_core._ext.ir cimport *

include "passes/templates.pxd"
