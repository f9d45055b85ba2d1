"""The cube path: copies into and out of L1 and L0, img2col and mad."""
