"""The builds of TFLM that `--target` names, each as a value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from motelite.interpreter.tools.device import (
    TARGETS,
    cmsis_nn,
    compression,
    esp_nn,
    history,
    records,
)
from motelite.interpreter.tools.device.mistakes import MISTAKES, MISTAKES_IN_32_BITS
from motelite.interpreter.tools.device.refusals import ASSERTIONS, REFUSALS
from motelite.interpreter.tools.device.rules import Rule
from motelite.interpreter.tools.device.scratch import Requests, reference_scratch
from motelite.interpreter.tools.device.sites import OpSite
from motelite.interpreter.tools.device.tables import reference_tables
from motelite.schema.errors import InputError


@dataclass(frozen=True, eq=False)
class Device:
    name: str
    title: str  # as a sentence names it
    records: records.RecordSizes
    scratch: Requests  # alive while the op runs
    tables: Requests  # kept for as long as the model is loaded
    refusals: tuple[Rule, ...]  # it stops with an error, or crashes
    mistakes: tuple[Rule, ...]  # it may give wrong values and no error
    notes: tuple[Rule, ...]  # worth knowing, though the model may well be fine

    @property
    def arithmetic(self) -> str:
        """The one that gives its integers."""
        return TARGETS[self.name]

    def scratch_sizes(self, site: OpSite) -> list[int]:
        own = self.scratch[site.op.name](site) if site.op.name in self.scratch else []
        return own + compression.expansion_scratch(site)

    def table_sizes(self, site: OpSite) -> list[int]:
        return self.tables[site.op.name](site) if site.op.name in self.tables else []


_LAYERS = "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED"
_TFLM = Device(
    name="tflm",
    title="TensorFlow Lite Micro",
    records=records.IN_64_BITS,
    scratch=reference_scratch(pointer_bytes=8),
    tables=reference_tables(pointer_bytes=8),
    refusals=REFUSALS + compression.REFUSALS,
    mistakes=MISTAKES + compression.MISTAKES,
    notes=compression.NOTES + ASSERTIONS + history.OLDER_TFLM,
)
_TFLM_32 = replace(
    _TFLM,
    name="tflm-32",
    title="TensorFlow Lite Micro on a 32-bit core",
    records=records.IN_32_BITS,
    scratch=reference_scratch(pointer_bytes=4),
    tables=reference_tables(pointer_bytes=4),
    refusals=(*_TFLM.refusals, history.BOOL_CAST),
    mistakes=_TFLM.mistakes + MISTAKES_IN_32_BITS,
)
_CORTEX_M4 = replace(
    _TFLM_32,
    name="cortex-m4",
    title="TensorFlow Lite Micro with CMSIS-NN on a Cortex-M4",
    records=records.WITH_CMSIS_NN,
    scratch={**_TFLM_32.scratch, **cmsis_nn.scratch(has_helium=False)},
    tables={**_TFLM_32.tables, **cmsis_nn.tables(has_helium=False)},
    refusals=_TFLM_32.refusals + cmsis_nn.REFUSALS,
    mistakes=(
        *_TFLM_32.mistakes,
        *cmsis_nn.MISTAKES,
        compression.unexpanded_by("CMSIS-NN", f"{_LAYERS} TRANSPOSE_CONV"),
    ),
    notes=cmsis_nn.NOTES + _TFLM_32.notes + history.OLDER_CMSIS_NN,
)
_CORTEX_M55 = replace(
    _CORTEX_M4,
    name="cortex-m55",
    title="TensorFlow Lite Micro with CMSIS-NN on a Cortex-M55",
    scratch={**_TFLM_32.scratch, **cmsis_nn.scratch(has_helium=True)},
    tables={**_TFLM_32.tables, **cmsis_nn.tables(has_helium=True)},
    refusals=_CORTEX_M4.refusals + cmsis_nn.HELIUM_REFUSALS,
    mistakes=_CORTEX_M4.mistakes + cmsis_nn.HELIUM_MISTAKES,
)
_ESP32 = replace(
    _TFLM_32,
    name="esp32",
    title="TensorFlow Lite Micro with ESP-NN on an ESP32",
    scratch={**_TFLM_32.scratch, **esp_nn.SCRATCH},
    refusals=_TFLM_32.refusals + esp_nn.REFUSALS,
    mistakes=(*_TFLM_32.mistakes, *esp_nn.MISTAKES, compression.unexpanded_by("ESP-NN", _LAYERS)),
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
