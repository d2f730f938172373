"""Changes that a runtime or a port may make to an op: rounding, multipliers and zero points."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from motelite.interpreter.graph import Step
from motelite.interpreter.tools.debugging.recording import Run, subgraph_of
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.common.params import Accumulation, Params
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.runtimes.declared import DeclaredOp, densified_in
from motelite.kernels.runtimes.rescaling import Precision

# A change returns the same object if the change does not apply.
Change = Callable[[Params, Step], Params]

# Several rules often give the same values, so the commonest come first.
_ROUNDINGS = dict.fromkeys([Rounding.DOUBLE, Rounding.FLOAT32, *Rounding])
_PRECISIONS = (Precision.FLOAT32, Precision.ROUNDED, Precision.FLOAT32_PRODUCT)


def single_changes(run: Run) -> Iterator[tuple[str, Change]]:
    for rounding in _ROUNDINGS:
        yield f"another rounding rule: {rounding.value}", _with_rules(run, rounding=rounding)
    for precision in _PRECISIONS:
        yield f"multipliers {precision.value}", _with_rules(run, precision=precision)
    for offset in (128, -128):
        yield "the input's zero point is off by 128", partial(_move_input_zero_point, 1, offset)
        yield "the output's zero point is off by 128", partial(_move_output_zero_point, offset)
    yield "the input's zero point has the wrong sign", partial(_move_input_zero_point, -1, 0)


def double_changes(run: Run) -> Iterator[tuple[str, Change]]:
    for rounding in _ROUNDINGS:
        for precision in _PRECISIONS:
            cause = f"another rounding rule: {rounding.value}, with multipliers {precision.value}"
            yield cause, _with_rules(run, rounding=rounding, precision=precision)


def _with_rules(run: Run, **choices: Any) -> Change:
    """The run's arithmetic, with these choices in all of its requantization rules."""
    return partial(_reconfigured, choices, run)


def _reconfigured(choices: dict[str, Any], run: Run, params: Params, step: Step) -> Params:
    if not params.stages() and not isinstance(params, Lookup):
        return params
    subgraph, kernel = subgraph_of(run.network), copy.copy(step.kernel)
    tensors = subgraph.tensors
    own = run.rules.for_op(DeclaredOp(step.op, tensors, densified_in(subgraph)))
    rows = tuple(row._replace(**choices, lanes=1) for row in own.rescalings)
    arithmetic = replace(own, rescalings=rows)
    intermediates = tuple(tensors[index] for index in step.op.intermediates)
    inputs, outputs = tuple(step.inputs), tuple(step.outputs)
    node = Node(inputs, outputs, arithmetic, intermediates, step.op.version, warn=lambda _: None)
    kernel.configure(node)
    return kernel.params or params


def _move_input_zero_point(sign: int, offset: int, params: Params, _: Step) -> Params:
    if not isinstance(params, LinearParams) or params.is_float:
        return params
    return replace(params, input_zero_point=sign * params.input_zero_point + offset)


def _move_output_zero_point(offset: int, params: Params, _: Step) -> Params:
    if not isinstance(params, Accumulation) or not isinstance(params.output, Requantization):
        return params
    stage = replace(params.output, zero_point=params.output.zero_point + offset)
    return replace(params, output=stage)
