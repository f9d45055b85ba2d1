"""Expands the rich kinds of node to the core ones."""
