"""What TensorFlow Lite Micro will make of a model: whether it runs, and in how much memory.

These modules describe TFLM's portable reference kernels, as its Python wheel builds them.
"""
