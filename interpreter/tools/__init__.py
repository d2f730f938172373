"""The work behind the commands, as functions that return data. docs/api.md shows them.

Each name is imported when it is first used, so that one command does not load them all.
"""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names

if TYPE_CHECKING:
    from motelite.interpreter.tools.debugging.compare.layers import compare_layers as compare_layers
    from motelite.interpreter.tools.debugging.compare.report import (
        assert_same_layers as assert_same_layers,
    )
    from motelite.interpreter.tools.debugging.explain import explain_value as explain_value
    from motelite.interpreter.tools.debugging.export import export_layers as export_layers
    from motelite.interpreter.tools.debugging.export import layer_parameters as layer_parameters
    from motelite.interpreter.tools.debugging.loss.measure import measure_loss as measure_loss
    from motelite.interpreter.tools.debugging.loss.report import Loss as Loss
    from motelite.interpreter.tools.debugging.recording import Recording as Recording
    from motelite.interpreter.tools.debugging.recording import record_run as record_run
    from motelite.interpreter.tools.debugging.trace import write_trace as write_trace
    from motelite.interpreter.tools.device.arena import Arena as Arena
    from motelite.interpreter.tools.device.arena import measure_arena as measure_arena
    from motelite.interpreter.tools.device.arena import with_offline_plan as with_offline_plan
    from motelite.interpreter.tools.device.compiled import compile_to_c as compile_to_c
    from motelite.interpreter.tools.device.firmware import write_firmware as write_firmware
    from motelite.interpreter.tools.device.plot import plot_arena as plot_arena
    from motelite.interpreter.tools.device.preflight import check_tflm as check_tflm
    from motelite.interpreter.tools.device.summary import summarize as summarize
    from motelite.interpreter.tools.golden.assertion import assert_golden as assert_golden
    from motelite.interpreter.tools.inputs import InputOptions as InputOptions
    from motelite.interpreter.tools.inputs import read_inputs as read_inputs
    from motelite.interpreter.tools.report import make_report as make_report
    from motelite.interpreter.tools.scoring.evaluation import evaluate as evaluate
    from motelite.interpreter.tools.scoring.results import Evaluation as Evaluation
    from motelite.interpreter.tools.scoring.results import Prediction as Prediction
    from motelite.interpreter.tools.scoring.scenes import Scene as Scene
    from motelite.interpreter.tools.scoring.scenes import describe_picture as describe_picture

# No module may have the name of one of these, or importing it would hide the function.
_NAMES = {
    "debugging.compare.layers": "compare_layers",
    "debugging.compare.report": "assert_same_layers",
    "debugging.explain": "explain_value",
    "debugging.export": "export_layers layer_parameters",
    "debugging.loss.measure": "measure_loss",
    "debugging.loss.report": "Loss",
    "debugging.recording": "Recording record_run",
    "debugging.trace": "write_trace",
    "device.arena": "Arena measure_arena with_offline_plan",
    "device.compiled": "compile_to_c",
    "device.firmware": "write_firmware",
    "device.plot": "plot_arena",
    "device.preflight": "check_tflm",
    "device.summary": "summarize",
    "golden.assertion": "assert_golden",
    "inputs": "InputOptions read_inputs",
    "report": "make_report",
    "scoring.evaluation": "evaluate",
    "scoring.results": "Evaluation Prediction",
    "scoring.scenes": "Scene describe_picture",
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _NAMES)
