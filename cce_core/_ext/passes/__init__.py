"""Passes that rewrite loop nests into cheaper loop nests, before any instruction is chosen."""
