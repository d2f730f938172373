"""Reads bytes into a checked, immutable Model. No other package reads flatbuffers.

What an ordinary model does not need, such as C arrays and sparsity, is imported where it is used.
"""
