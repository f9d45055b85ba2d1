"""Runs, compares and prices kernels, independently of the compiler."""
