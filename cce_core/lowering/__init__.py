"""From loop nests to instructions: the list of passes, users' emitters, and the report of what was done."""

from cce_core.lowering.passes import default_passes

__all__ = ["default_passes"]
