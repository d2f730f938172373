"""What TensorFlow Lite Micro will make of a model: whether it runs, and in how much memory.

`devices.py` lists the builds of TFLM that are known. `cmsis_nn.py` and `esp_nn.py` say where those
libraries depart from the portable reference kernels, which the other modules describe.
"""

# Each device's arithmetic, by its name. A command that checks no device imports only this.
TARGETS = {
    "tflm": "tflm",
    "tflm-32": "tflm",
    "cortex-m4": "cmsis-nn",
    "cortex-m55": "cmsis-nn",
    "esp32": "esp-nn",
    "esp32-s3": "esp-nn",
}
