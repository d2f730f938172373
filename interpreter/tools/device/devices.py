"""The builds of TFLM that `--target` names, each as a value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from motelite.interpreter.tools.device import (
    TARGETS,
    cmsis_nn,
    compression,
    esp_nn,
    older_tflm,
    struct_sizes,
)
from motelite.interpreter.tools.device.buffers import (
    Requests,
    reference_persistent,
    reference_scratch,
)
from motelite.interpreter.tools.device.kernel_errors import ASSERTIONS, ERRORS
from motelite.interpreter.tools.device.micro_model import MicroOp
from motelite.kernels.runtimes import known_bugs
from motelite.kernels.runtimes.rules import Rule, scale_of
from motelite.schema.errors import InputError


@dataclass(frozen=True, eq=False)
class Device:
    name: str
    title: str
    structs: struct_sizes.StructSizes
    scratch: Requests
    persistent: Requests
    errors: tuple[Rule, ...]  # TFLM stops with an error, or crashes.
    bugs: tuple[Rule, ...]  # TFLM may give wrong values and no error.
    copied_bugs: tuple[Rule, ...]  # The same, but the device's arithmetic reproduces them.
    notes: tuple[Rule, ...]  # These matter only to some builds or some inputs.

    @property
    def arithmetic(self) -> str:
        return TARGETS[self.name]

    def scratch_sizes(self, op: MicroOp) -> list[int]:
        own = self.scratch[op.name](op) if op.name in self.scratch else []
        return own + compression.expansion_scratch(op)

    def persistent_sizes(self, op: MicroOp) -> list[int]:
        return self.persistent[op.name](op) if op.name in self.persistent else []


_LAYERS = "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED"
_SHIFT_OVERFLOW = Rule(
    "MUL",
    lambda op: scale_of(op.input(0)) * scale_of(op.input(1)) >= 2**31 * scale_of(op.output) > 0,
    "shifts by more than 31 bits, since its scales give a multiplier of 2**31 or more",
    "give the output a scale that fits the product",
)
_TFLM = Device(
    name="tflm",
    title="TensorFlow Lite Micro",
    structs=struct_sizes.IN_64_BITS,
    scratch=reference_scratch(pointer_bytes=8),
    persistent=reference_persistent(pointer_bytes=8),
    errors=ERRORS + known_bugs.TFLM_CRASHES + compression.ERRORS,
    bugs=known_bugs.TFLM_GARBAGE + compression.BUGS,
    copied_bugs=known_bugs.TFLM_COPIED,
    notes=known_bugs.TFLM_FOR_SOME_INPUTS + compression.NOTES + ASSERTIONS + older_tflm.OLDER_TFLM,
)
_TFLM_32 = replace(
    _TFLM,
    name="tflm-32",
    title="TensorFlow Lite Micro on a 32-bit core",
    structs=struct_sizes.IN_32_BITS,
    scratch=reference_scratch(pointer_bytes=4),
    persistent=reference_persistent(pointer_bytes=4),
    errors=(*_TFLM.errors, older_tflm.BOOL_CAST),
    bugs=(*_TFLM.bugs, _SHIFT_OVERFLOW),
)
_CORTEX_M4 = replace(
    _TFLM_32,
    name="cortex-m4",
    title="TensorFlow Lite Micro with CMSIS-NN on a Cortex-M4",
    structs=struct_sizes.WITH_CMSIS_NN,
    scratch={**_TFLM_32.scratch, **cmsis_nn.scratch(has_helium=False)},
    persistent={**_TFLM_32.persistent, **cmsis_nn.persistent(has_helium=False)},
    errors=_TFLM_32.errors + cmsis_nn.ERRORS,
    bugs=(
        *_TFLM_32.bugs,
        *cmsis_nn.BUGS,
        *known_bugs.CMSIS_NN_AND_ESP_NN,
        compression.unexpanded_by("CMSIS-NN", f"{_LAYERS} TRANSPOSE_CONV"),
    ),
    copied_bugs=_TFLM_32.copied_bugs + cmsis_nn.COPIED_BUGS,
    notes=cmsis_nn.NOTES + _TFLM_32.notes + older_tflm.OLDER_CMSIS_NN,
)
_CORTEX_M55 = replace(
    _CORTEX_M4,
    name="cortex-m55",
    title="TensorFlow Lite Micro with CMSIS-NN on a Cortex-M55",
    scratch={**_TFLM_32.scratch, **cmsis_nn.scratch(has_helium=True)},
    persistent={**_TFLM_32.persistent, **cmsis_nn.persistent(has_helium=True)},
    errors=_CORTEX_M4.errors + cmsis_nn.HELIUM_ERRORS,
    bugs=_CORTEX_M4.bugs + cmsis_nn.HELIUM_BUGS,
)
_ESP32 = replace(
    _TFLM_32,
    name="esp32",
    title="TensorFlow Lite Micro with ESP-NN on an ESP32",
    scratch={**_TFLM_32.scratch, **esp_nn.SCRATCH},
    errors=_TFLM_32.errors + esp_nn.ERRORS,
    bugs=(
        *_TFLM_32.bugs,
        *esp_nn.BUGS,
        *known_bugs.CMSIS_NN_AND_ESP_NN,
        compression.unexpanded_by("ESP-NN", _LAYERS),
    ),
)
_ESP32_S3 = replace(
    _ESP32,
    name="esp32-s3",
    title="TensorFlow Lite Micro with ESP-NN on an ESP32-S3",
    scratch={**_ESP32.scratch, **esp_nn.S3_SCRATCH},
)

DEVICES: Mapping[str, Device] = {
    device.name: device for device in (_TFLM, _TFLM_32, _CORTEX_M4, _CORTEX_M55, _ESP32, _ESP32_S3)
}


def device_named(name: str) -> Device:
    if (device := DEVICES.get(str(name).lower())) is None:
        raise InputError(f"the target {name!r} is not one of {', '.join(DEVICES)}")
    return device
