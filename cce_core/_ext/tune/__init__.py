"""Tiling of nests over GM, and sweeps over candidate tilings."""
