"""Generates the low-level language bindings from the public headers."""
