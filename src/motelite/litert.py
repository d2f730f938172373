"""LiteRT's `interpreter` module, bit-exact with LiteRT for the same arguments."""

from motelite.interpreter.litert import *  # noqa: F403
from motelite.interpreter.litert import __all__ as __all__
