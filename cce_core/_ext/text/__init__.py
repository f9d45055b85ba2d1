"""The parser and the printer of the kernel dialect."""
