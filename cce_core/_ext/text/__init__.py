"""The parser of the kernel dialect."""
