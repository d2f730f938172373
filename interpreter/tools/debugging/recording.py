"""One run of a model with a copy of every layer, which trace, compare, explain and export read."""

import copy
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motelite.interpreter.graph import Step
from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.writing.notebook import brief
from motelite.interpreter.values import dequantize, stored_values
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import starting_value
from motelite.kernels.runtimes import Arithmetic, arithmetic_named
from motelite.schema.errors import InputError, LimitError, OpError
from motelite.schema.model import Model
from motelite.schema.tensor import Array, TensorSpec


@brief()
@dataclass(frozen=True, eq=False)
class Run:
    """A network's run on `inputs`, from a fresh state and after a run on each of `earlier`.

    Inputs are in graph order and in the tensors' own types. The network's state is not touched.
    """

    network: Network
    inputs: Sequence[ArrayLike]
    earlier: Sequence[Sequence[ArrayLike]] = ()
    also_tested: Sequence[tuple[Arrays, bool]] = ()  # A self-test runs these; True resets first.
    owns_network: bool = False  # If so, the network is reset, which is far quicker than a copy.

    @property
    def model(self) -> Model:
        return self.network.model

    @property
    def rules(self) -> Arithmetic:
        return arithmetic_named(self.network.settings.arithmetic)

    @property
    def arithmetic(self) -> str:
        return self.rules.name

    @property
    def arrays(self) -> list[Array]:
        entry = self.network.entry
        return list(map(stored_values, entry.inputs, entry.in_order(self.inputs, {})))

    @property
    def provenance(self) -> dict[str, Any]:
        """The fields that identify this run in a trace or an export."""
        return {
            "model_crc32": zlib.crc32(self.model.content),
            "arithmetic": self.arithmetic,
            "earlier_runs": len(self.earlier),
        }

    def with_settings(self, **settings: Any) -> "Run":
        return replace(self, network=self.network.fresh(**settings))


@brief()
@dataclass(frozen=True, eq=False)
class Layer:
    """An op with the values that it read and wrote. A variable input is as the op found it."""

    step: Step
    inputs: Arrays
    outputs: Arrays

    def __str__(self) -> str:
        return f"op {self.step.index} {self.step.op.name}"

    @property
    def may_keep_state(self) -> bool:
        step = self.step
        has_variable = any(spec.is_variable for spec in step.inputs)
        return bool(has_variable or step.kernel.state or step.op.subgraphs)

    def outputs_with(self, params: Params) -> Arrays:
        """What the op would have written with other `params`."""
        kernel = copy.copy(self.step.kernel)
        kernel.params = params
        operands = zip(self.step.inputs, self.inputs, strict=True)
        inputs = [array.copy() if spec.is_variable else array for spec, array in operands]
        return kernel.evaluate(inputs, self.step.outputs)


@brief()
@dataclass(frozen=True, eq=False)
class Activation:
    """The value of a model's input or of an op's output."""

    tensor: int
    spec: TensorSpec
    value: Array
    layer: Layer | None = None  # None for an input

    def __str__(self) -> str:
        return f"{self.layer or 'the input'}, tensor {self.tensor} {self.spec}"

    @property
    def real(self) -> Array:
        return dequantize(self.spec, self.value)

    def identity(self) -> dict[str, Any]:
        """The fields that identify it in reports and files."""
        step = self.layer.step if self.layer else None
        return {
            "op": step.index if step else None,
            "op_name": step.op.name if step else None,
            "tensor": self.tensor,
            "name": self.spec.name,
            "type": self.spec.type,
            "shape": list(self.value.shape),
        }


@brief(rows=lambda recording: recording.activations.values())
@dataclass(frozen=True, eq=False)
class Recording:
    """Ops by their index and activations by their tensor's, both in running order."""

    run: Run
    layers: dict[int, Layer] = field(default_factory=dict)
    activations: dict[int, Activation] = field(default_factory=dict)

    @property
    def values(self) -> dict[int, Array]:
        return {tensor: each.value for tensor, each in self.activations.items()}

    def layer(self, op: int) -> Layer:
        if op not in self.layers:
            source, count = self.run.model.source, len(self.layers)
            raise InputError(f"{source} has no op {op}: it has {count}, counted from 0")
        return self.layers[op]


# Returns the outputs that another implementation of the op would have written.
Variation = Callable[[Layer], Arrays]


def visit_tensors(
    network: Network, inputs: Arrays, visit: Callable[[int, TensorSpec, Array], None]
) -> None:
    """Run once, and show `visit` each input and then each op's outputs, which it may change."""

    def visit_outputs(step: Step, _: Arrays, outputs: Arrays) -> None:
        for each in zip(step.op.outputs, step.outputs, outputs, strict=True):
            visit(*each)

    for each in zip(network.entry.input_tensors, network.inputs, inputs, strict=True):
        visit(*each)
    network.run_arrays(inputs, visit_outputs)


def record_run(
    network: Network | Source, *inputs: ArrayLike, earlier: Sequence[Sequence[ArrayLike]] = ()
) -> Recording:
    """Run as `Network.run` does, but from a fresh state, and keep every layer.

    `earlier` has the inputs of each run that comes first, for a model with state.
    """
    return record(Run(as_network(network), inputs, earlier))


def record(run: Run) -> Recording:
    recorder = _Recorder(run, {}, None)
    recorder.play()
    return recorder.recording


def rerun(run: Run, given: Mapping[int, Array], vary: Variation | None = None) -> Recording:
    """Record each op's own result, but let the later ops read the `given` tensors instead.

    The recording ends early at an op that cannot take the given values.
    """
    recorder = _Recorder(run, given, vary)
    with suppress(OpError, LimitError):
        recorder.play()
    return recorder.recording


class _Recorder:
    def __init__(self, run: Run, given: Mapping[int, Array], vary: Variation | None) -> None:
        self.recording = Recording(run)
        self._given, self._vary = given, vary
        self._current: dict[int, Array] = {}  # This is a copy of what each tensor holds now.

    def play(self) -> None:
        run = self.recording.run
        network, entry = run.network if run.owns_network else run.network.fresh(), run.network.entry
        network.reset()
        for inputs in run.earlier:
            network.observe(inputs, self._keep_variables)
        for tensor, spec, array in zip(entry.input_tensors, entry.inputs, run.arrays, strict=True):
            self._keep(Activation(tensor, spec.with_shape(array.shape), array.astype(spec.dtype)))
        network.observe([self._current[tensor] for tensor in entry.input_tensors], self._keep_op)

    def _keep_op(self, step: Step, inputs: Arrays, outputs: Arrays) -> None:
        found = list(map(self._as_found, step.op.inputs, step.inputs))
        self._keep_variables(step, inputs, outputs)
        layer = Layer(step, found, [np.array(array) for array in outputs])
        if self._vary:
            layer = replace(layer, outputs=self._vary(layer))
        self.recording.layers[step.index] = layer
        results = zip(step.op.outputs, step.outputs, layer.outputs, outputs, strict=True)
        for tensor, spec, value, memory in results:
            self._keep(Activation(tensor, replace(spec, shape=value.shape), value, layer))
            if memory.flags.writeable:
                memory[...] = self._current[tensor]

    def _as_found(self, tensor: int, spec: TensorSpec) -> Array:
        if tensor in self._current:
            return self._current[tensor]
        return starting_value(spec) if spec.value is None else spec.value

    def _keep_variables(self, step: Step, inputs: Arrays, _: Arrays) -> None:
        for tensor, spec, array in zip(step.op.inputs, step.inputs, inputs, strict=True):
            if spec.is_variable:
                self._current[tensor] = array.copy()

    def _keep(self, activation: Activation) -> None:
        tensor, value = activation.tensor, activation.value
        given = self._given.get(tensor, value)
        self._current[tensor] = given if given.shape == value.shape else value
        if activation.spec.type != "resource":  # A handle means nothing to another runtime.
            self.recording.activations[tensor] = activation
