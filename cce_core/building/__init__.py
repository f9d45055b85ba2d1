"""Whole kernels: addresses, synchronisation, CCE C and a way to run that C on the host."""
