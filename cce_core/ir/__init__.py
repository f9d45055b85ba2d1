"""Kernels and expressions: reading, inspecting and building them."""
