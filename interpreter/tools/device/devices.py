"""The builds of TFLM that `--target` names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from motelite.interpreter.tools.device import (
    TARGETS,
    buffers,
    cmsis_nn,
    compression,
    esp_nn,
    older_tflm,
    struct_sizes,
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
    kernel_scratch_sizes: Callable[[MicroOp], list[int]]
    persistent_sizes: Callable[[MicroOp], list[int]]
    errors: tuple[Rule, ...]  # TFLM stops with an error, or crashes.
    bugs: tuple[Rule, ...]  # TFLM may give wrong values and no error.
    copied_bugs: tuple[Rule, ...]  # These are such bugs, which the device's arithmetic reproduces.
    notes: tuple[Rule, ...]  # These matter only to some builds or some inputs.

    @property
    def arithmetic(self) -> str:
        return TARGETS[self.name]

    def scratch_sizes(self, op: MicroOp) -> list[int]:
        return self.kernel_scratch_sizes(op) + compression.expansion_scratch(op)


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
    kernel_scratch_sizes=partial(buffers.scratch, pointer_bytes=8),
    persistent_sizes=partial(buffers.persistent, pointer_bytes=8),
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
    kernel_scratch_sizes=partial(buffers.scratch, pointer_bytes=4),
    persistent_sizes=partial(buffers.persistent, pointer_bytes=4),
    errors=(*_TFLM.errors, older_tflm.BOOL_CAST),
    bugs=(*_TFLM.bugs, _SHIFT_OVERFLOW),
)
_CORTEX_M4 = replace(
    _TFLM_32,
    name="cortex-m4",
    title="TensorFlow Lite Micro with CMSIS-NN on a Cortex-M4",
    structs=struct_sizes.WITH_CMSIS_NN,
    kernel_scratch_sizes=partial(cmsis_nn.scratch, has_helium=False),
    persistent_sizes=partial(cmsis_nn.persistent, has_helium=False),
    errors=_TFLM_32.errors + cmsis_nn.ERRORS,
    bugs=_TFLM_32.bugs + cmsis_nn.BUGS,
    copied_bugs=_TFLM_32.copied_bugs + cmsis_nn.COPIED_BUGS,
    notes=cmsis_nn.NOTES + _TFLM_32.notes + older_tflm.OLDER_CMSIS_NN,
)
_CORTEX_M55 = replace(
    _CORTEX_M4,
    name="cortex-m55",
    title="TensorFlow Lite Micro with CMSIS-NN on a Cortex-M55",
    kernel_scratch_sizes=partial(cmsis_nn.scratch, has_helium=True),
    persistent_sizes=partial(cmsis_nn.persistent, has_helium=True),
    errors=_CORTEX_M4.errors + cmsis_nn.HELIUM_ERRORS,
    bugs=_CORTEX_M4.bugs + cmsis_nn.HELIUM_BUGS,
)
_ESP32 = replace(
    _TFLM_32,
    name="esp32",
    title="TensorFlow Lite Micro with ESP-NN on an ESP32",
    kernel_scratch_sizes=partial(esp_nn.scratch, is_s3=False),
    errors=_TFLM_32.errors + esp_nn.ERRORS,
    bugs=_TFLM_32.bugs + esp_nn.BUGS,
)
_ESP32_S3 = replace(
    _ESP32,
    name="esp32-s3",
    title="TensorFlow Lite Micro with ESP-NN on an ESP32-S3",
    kernel_scratch_sizes=partial(esp_nn.scratch, is_s3=True),
)

# The M7 and M33 use the M4's DSP kernels, and the ESP32-C3 uses the ESP32's generic C.
_M7 = replace(_CORTEX_M4, name="cortex-m7", title=_CORTEX_M4.title.replace("M4", "M7"))
_M33 = replace(_CORTEX_M4, name="cortex-m33", title=_CORTEX_M4.title.replace("M4", "M33"))
_C3 = replace(_ESP32, name="esp32-c3", title=f"{_ESP32.title}-C3")
DEVICES: Mapping[str, Device] = {
    device.name: device
    for device in (_TFLM, _TFLM_32, _CORTEX_M4, _M7, _M33, _CORTEX_M55, _ESP32, _C3, _ESP32_S3)
}


def device_named(name: str | Device) -> Device:
    if device := name if isinstance(name, Device) else DEVICES.get(str(name).lower()):
        return device
    if str(name).lower() in TARGETS:
        raise InputError(
            f"the buffers and faults of TFLM with CMSIS-NN on {name} are not known; use `motelite "
            "compile`, or --target tflm-32 for TFLM's reference kernels"
        )
    raise InputError(f"the target {name!r} is not one of {', '.join(TARGETS)}")
