"""Compact node arrays, their rules, their text and the Python views of them."""
