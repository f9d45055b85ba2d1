"""Compact node arrays, and the Python views of them."""
