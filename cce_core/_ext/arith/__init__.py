"""Integer analysis: simplification, bounds, linear forms."""
