"""The work behind the commands, as functions that return data. docs/tools.md shows them.

Each name is imported when it is first used, so that one command does not load them all.
"""

from typing import TYPE_CHECKING

from motelite.schema.lazy import lazy_names

if TYPE_CHECKING:
    from motelite.interpreter.tools.debugging.compare.layers import compare_layers
    from motelite.interpreter.tools.debugging.compare.models import compare_models
    from motelite.interpreter.tools.debugging.explain import explain_value
    from motelite.interpreter.tools.debugging.export import export_layers
    from motelite.interpreter.tools.debugging.recording import record_run
    from motelite.interpreter.tools.debugging.trace import write_trace
    from motelite.interpreter.tools.device.arena import measure_arena, with_offline_plan
    from motelite.interpreter.tools.device.firmware import write_firmware
    from motelite.interpreter.tools.device.preflight import check_tflm
    from motelite.interpreter.tools.device.summary import summarize
    from motelite.interpreter.tools.inputs import InputOptions, read_inputs
    from motelite.interpreter.tools.scoring.evaluation import evaluate
    from motelite.interpreter.tools.scoring.results import Evaluation, Prediction

__all__ = [
    "Evaluation",
    "InputOptions",
    "Prediction",
    "check_tflm",
    "compare_layers",
    "compare_models",
    "evaluate",
    "explain_value",
    "export_layers",
    "measure_arena",
    "read_inputs",
    "record_run",
    "summarize",
    "with_offline_plan",
    "write_firmware",
    "write_trace",
]

# No module may have the name of one of these, or importing it would hide the function.
_MODULES = {
    "Evaluation": "scoring.results",
    "InputOptions": "inputs",
    "Prediction": "scoring.results",
    "check_tflm": "device.preflight",
    "compare_layers": "debugging.compare.layers",
    "compare_models": "debugging.compare.models",
    "evaluate": "scoring.evaluation",
    "explain_value": "debugging.explain",
    "export_layers": "debugging.export",
    "measure_arena": "device.arena",
    "read_inputs": "inputs",
    "record_run": "debugging.recording",
    "summarize": "device.summary",
    "with_offline_plan": "device.arena",
    "write_firmware": "device.firmware",
    "write_trace": "debugging.trace",
}
__getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return list(__all__)
