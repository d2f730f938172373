"""What TensorFlow Lite Micro will make of a model: whether it runs, and in how much memory.

`devices.py` lists the builds of TFLM that are known. `cmsis_nn.py` and `esp_nn.py` say where those
libraries depart from the portable reference kernels, which the other modules describe.
"""

# The arithmetic that is bit-exact with each target. A command with no target imports only this.
TARGETS = {
    "tflm": "tflm",
    "tflm-32": "tflm",
    "cortex-m0plus": "tflm",  # Only compiled code is known for it.
    "cortex-m4": "cmsis-nn",
    "cortex-m7": "cmsis-nn",
    "cortex-m33": "cmsis-nn",
    "cortex-m55": "cmsis-nn",
    "esp32": "esp-nn",
    "esp32-c3": "esp-nn",
    "esp32-s3": "esp-nn",
}
