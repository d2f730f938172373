"""Files on their way into a model's input tensors."""

from motelite.interpreter.tools.inputs.binding import Input, InputOptions
from motelite.interpreter.tools.inputs.reading import read_inputs

__all__ = ["Input", "InputOptions", "read_inputs"]
