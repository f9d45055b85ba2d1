"""Turns loop nests into vector and DMA instructions."""
