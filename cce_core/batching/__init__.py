"""Many kernels at once, on threads or on any executor."""
