"""Names, strings, numbers and arrays as C source. Users' text never becomes code."""

import math
import re

import numpy as np

from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_TYPES = {"bool": "uint8_t", "float16": "float", "float32": "float", "float64": "double"}
_VALUES_IN_A_ROW = 12
_MAX_NAME_LENGTH = 100  # It starts file names, whose length every system limits.
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
# With the output folder on the include path, NAME.h would hide the system's header of that name.
_SYSTEM_HEADER = re.compile(
    "alloca|arm_(acle|bf16|cmse|fp16|mve|mve_types|neon)|assert|complex|corecrt|ctype|endian|errno"
    "|features|fenv|float|ieeefp|inttypes|iso646|limits|locale|malloc|math|memory|newlib|picolibc"
    "|pthread|reent|sal|sched|setjmp|signal|std(align|arg|atomic|bool|def|int|io|lib|noreturn)"
    "|strings?|syslimits|tgmath|threads|time|uchar|unistd|vcruntime|wchar|wctype|xlocale",
    re.IGNORECASE,
)


def check_name(name: str) -> None:
    """A name that can start C identifiers, and name a file on any system."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(f"the name {name!r} must be a letter followed by letters, digits or _")
    if len(name) > _MAX_NAME_LENGTH:
        raise InputError(f"the name has {len(name)} characters; use at most {_MAX_NAME_LENGTH}")
    if _WINDOWS_DEVICE.fullmatch(name):
        raise InputError(f"no file can have the name {name!r} on Windows; choose another")
    if _SYSTEM_HEADER.fullmatch(name):
        raise InputError(f"{name}.h would hide the C library's header; try --name {name}_model")


def quoted(text: str) -> str:
    """A C string of plain ASCII, which can neither end a comment nor hold a trigraph."""
    unsafe = re.compile(rb'[^ -~]|["\\*?]')
    escaped = unsafe.sub(lambda match: b"\\%03o" % ord(match[0]), text.encode(errors="replace"))
    return f'"{escaped.decode()}"'


def type_of(dtype: np.dtype[np.generic]) -> str:
    return _TYPES.get(dtype.name, f"{dtype.name}_t")


def number(value: float, suffix: str = "") -> str:
    """A suffix of "f" makes it a float. Infinities and NaN need math.h."""
    if isinstance(value, int):
        if value == -(2**63):  # C would read it as the negation of a number that overflows.
            return "INT64_MIN"
        return f"{value:d}u" if value >= 2**63 else f"{value:d}"
    if math.isfinite(value):
        return f"{np.float32(value) if suffix else value!s}{suffix}"
    return {math.inf: "INFINITY", -math.inf: "-INFINITY"}.get(value, "NAN")


def define(name: str, value: str | float, suffix: str = "") -> str:
    literal = quoted(value) if isinstance(value, str) else number(value, suffix)
    return f"#define {name.upper()} " + (f"({literal})" if literal[0] == "-" else literal)


def rows(literals: list[str]) -> str:
    """The inside of an array's braces."""
    starts = range(0, len(literals), _VALUES_IN_A_ROW)
    return "\n".join(f"    {', '.join(literals[at : at + _VALUES_IN_A_ROW])}," for at in starts)


def constant_array(name: str, array: Array, attributes: str = "") -> str:
    """The definition of an array of integers or floats, flattened."""
    c_type = type_of(array.dtype)
    suffix = "f" if c_type == "float" else ""
    # C has no empty arrays.
    literals = [number(value, suffix) for value in array.ravel().tolist()] or ["0"]
    opening = (
        f"static const {c_type} {name}[{len(literals)}]{attributes} = {{ /* {list(array.shape)} */"
    )
    return f"{opening}\n{rows(literals)}\n}};"
