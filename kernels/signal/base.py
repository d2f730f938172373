"""What TFLM's Signal ops share: how they read options, and the checks on their operands."""

from collections.abc import Mapping
from typing import Any, Self, cast

from motelite.kernels.common.checks import require, require_rank, require_type
from motelite.kernels.kernel import Kernel, option_names
from motelite.kernels.quantization.fixed_point import INT32_MAX
from motelite.schema.tensor import TensorSpec

UINT32_MAX = (1 << 32) - 1
_TYPE_CODES = {"float32": 0, "int32": 2, "int16": 7}  # The option T gives these codes.


class SignalKernel(Kernel):
    """TFLM takes these ops' options by their position among the sorted keys, whatever the names.

    These kernels do too, but a file whose names contradict their positions is refused.
    """

    def with_options(self, options: Mapping[str, Any], custom_data: bytes = b"") -> Self:
        names, keys = sorted(option_names(cast("type", type(self))) - {"params"}), sorted(options)
        require(len(keys) >= len(names), f"needs the options {', '.join(names)}")
        values = {}
        for name, key in zip(names, keys, strict=False):
            require(
                key == name or name not in options,
                f"has the option {key!r:.40} in the position where TFLM reads {name}",
            )
            values[name] = int(options[key]) if isinstance(options[key], bool) else options[key]
        return super().with_options(values, custom_data)

    def require_option(self, name: str, lowest: int, highest: int = INT32_MAX) -> None:
        value = getattr(self, name)
        require(lowest <= value <= highest, f"{name} is {value}, outside {lowest} to {highest}")

    def require_declared_type(self, spec: TensorSpec, type_code: int) -> None:
        self.check_types(spec)
        require(_TYPE_CODES[spec.type] == type_code, f"option T is not the type of {spec}")


def require_vector(spec: TensorSpec, element_type: str, at_least: int = 0) -> None:
    require_type(spec, element_type)
    require_rank(spec, 1)
    require(spec.size >= at_least, f"{spec} must hold at least {at_least} values")


def split_last_axis(spec: TensorSpec) -> tuple[tuple[int, ...], int]:
    """The leading dimensions, which hold independent signals, and the length of each signal."""
    require(spec.rank >= 1, f"{spec} must have rank 1 or more")
    return spec.shape[:-1], spec.shape[-1]


def result(declared: TensorSpec, element_type: str, *shape: int) -> TensorSpec:
    """An output in its computed shape. The file must declare the type that the op gives."""
    require_type(declared, element_type)
    return declared.with_shape(shape)
