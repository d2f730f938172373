"""Every error motelite raises on purpose. Each is also the builtin that LiteRT raises there."""


class MoteliteError(Exception):
    """The base of all motelite's errors."""


class ModelError(MoteliteError, ValueError):
    """The file is not a well-formed model."""


class InputError(MoteliteError, ValueError):
    """An argument, an array or a data file is not what was needed."""


class OpError(MoteliteError, RuntimeError):
    """An op cannot be prepared for its operands, or cannot run on the values it was given."""


class RestSkippedError(OpError):
    """The op has done its work, and the ops after it sit out this run (TFLM's kTfLiteAbort)."""


class UsageError(MoteliteError, RuntimeError):
    """A call came at the wrong moment: too early, or while another thread is running."""


class LimitError(MoteliteError, ValueError, RuntimeError):
    """Something is larger than a field of `Limits` allows."""


class MissingExtraError(MoteliteError, ImportError):
    """An optional dependency is not installed, or cannot work here."""

    @classmethod
    def of(cls, extra: str, need: str) -> "MissingExtraError":
        return cls(f'{need}; in a clone of motelite, run: pip install ".[{extra}]"')
