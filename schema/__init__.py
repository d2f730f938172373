"""Bytes to a checked, immutable Model. This is the only package that reads flatbuffers.

What an ordinary model does not need, such as C arrays and sparsity, is imported where it is used.
"""
