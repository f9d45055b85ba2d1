"""Tiling, and sweeps over the ways to tile and build a kernel."""
