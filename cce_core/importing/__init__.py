"""Kernels and whole models from Apache TVM, which only the import of a whole model has to import itself."""
