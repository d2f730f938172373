"""The work behind the commands, as functions that return data. docs/api.md shows them.

Each name is imported when it is first used, so that one command does not load them all.
"""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names

if TYPE_CHECKING:
    from motelite.interpreter.tools.debugging.compare.layers import compare_layers
    from motelite.interpreter.tools.debugging.compare.report import assert_same_layers
    from motelite.interpreter.tools.debugging.explain import explain_value
    from motelite.interpreter.tools.debugging.export import export_layers, layer_parameters
    from motelite.interpreter.tools.debugging.loss.measure import measure_loss
    from motelite.interpreter.tools.debugging.loss.report import Loss
    from motelite.interpreter.tools.debugging.recording import Recording, record_run
    from motelite.interpreter.tools.debugging.trace import write_trace
    from motelite.interpreter.tools.device.arena import Arena, measure_arena, with_offline_plan
    from motelite.interpreter.tools.device.compiled import compile_to_c
    from motelite.interpreter.tools.device.firmware import write_firmware
    from motelite.interpreter.tools.device.plot import plot_arena
    from motelite.interpreter.tools.device.preflight import check_tflm
    from motelite.interpreter.tools.device.summary import summarize
    from motelite.interpreter.tools.golden.assertion import assert_golden
    from motelite.interpreter.tools.inputs import InputOptions, read_inputs
    from motelite.interpreter.tools.report import make_report
    from motelite.interpreter.tools.scoring.evaluation import evaluate
    from motelite.interpreter.tools.scoring.results import Evaluation, Prediction
    from motelite.interpreter.tools.scoring.scenes import Scene, describe_picture

__all__ = [
    "Arena",
    "Evaluation",
    "InputOptions",
    "Loss",
    "Prediction",
    "Recording",
    "Scene",
    "assert_golden",
    "assert_same_layers",
    "check_tflm",
    "compare_layers",
    "compile_to_c",
    "describe_picture",
    "evaluate",
    "explain_value",
    "export_layers",
    "layer_parameters",
    "make_report",
    "measure_arena",
    "measure_loss",
    "plot_arena",
    "read_inputs",
    "record_run",
    "summarize",
    "with_offline_plan",
    "write_firmware",
    "write_trace",
]

# No module may have the name of one of these, or importing it would hide the function.
_MODULES = {
    "Arena": "device.arena",
    "Evaluation": "scoring.results",
    "InputOptions": "inputs",
    "Loss": "debugging.loss.report",
    "Prediction": "scoring.results",
    "Recording": "debugging.recording",
    "Scene": "scoring.scenes",
    "assert_golden": "golden.assertion",
    "assert_same_layers": "debugging.compare.report",
    "check_tflm": "device.preflight",
    "compare_layers": "debugging.compare.layers",
    "describe_picture": "scoring.scenes",
    "compile_to_c": "device.compiled",
    "evaluate": "scoring.evaluation",
    "explain_value": "debugging.explain",
    "export_layers": "debugging.export",
    "layer_parameters": "debugging.export",
    "make_report": "report",
    "measure_arena": "device.arena",
    "measure_loss": "debugging.loss.measure",
    "plot_arena": "device.plot",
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
