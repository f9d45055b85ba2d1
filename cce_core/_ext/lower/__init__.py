"""Turns loop nests into vector, DMA and cube instructions."""
