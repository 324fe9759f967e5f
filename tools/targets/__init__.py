"""Checks the GPU kernels with real compilers, on a machine that needs no GPU."""
