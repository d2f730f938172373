"""What TensorFlow Lite Micro will make of a model: whether it runs, and in how much memory.

`devices.py` lists the builds of TFLM that are known. `cmsis_nn.py` and `esp_nn.py` say where those
libraries depart from the portable reference kernels, which the other modules describe.
"""
