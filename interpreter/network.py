"""`motelite.load` and the Network that it returns."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motelite._fork import delays_fork
from motelite._lazy import load_module
from motelite.interpreter import values
from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.entry import Entry, entry_point
from motelite.interpreter.executor import Observer
from motelite.interpreter.graph import Step
from motelite.interpreter.plan import Plan
from motelite.interpreter.plan_cache import PlanCache, require_backend
from motelite.interpreter.settings import Settings, UserKernels, check_threads
from motelite.interpreter.state import StateStore
from motelite.kernels.common.params import Arrays
from motelite.kernels.runtimes import Arithmetic
from motelite.schema.errors import OpError
from motelite.schema.files import open_model
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.model import Model, Subgraph
from motelite.schema.reader import read_model
from motelite.schema.tensor import Array, TensorSpec

Source = str | os.PathLike[str] | bytes | Model
# One array; a tuple in graph order if there are several; a dict if the inputs were named.
Results = Any
_MAX_SHOWN = 4  # A repr lists no more inputs or outputs than this.


@delays_fork()
def find_model(source: "Source | Network", limits: Limits = DEFAULT_LIMITS) -> Model:
    """Read a model from a path, from bytes, or by the name of a bundled one."""
    if isinstance(source, Network):
        return source.model
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and not os.path.isfile(source):
        source = load_module("motelite.models").model_path(source) or source
    return open_model(source, limits)


@delays_fork()
def load(
    source: Source,
    arithmetic: str | Arithmetic = "default",
    *,
    backend: str = "auto",
    threads: int = 1,
    kernels: UserKernels | None = None,
    limits: Limits = DEFAULT_LIMITS,
    expected_runs: int | None = None,
    instruction_set: str | None = None,
) -> "Network":
    """Read a model and make it ready to run.

    source: a .tflite, .circle or C array file, its bytes, or the name of a bundled model.
    arithmetic: the runtime to be bit-exact with: "litert", "xnnpack", "tflm", "cmsis-nn" or
        "esp-nn". The default is LiteRT's reference kernels without their known bugs.
    backend: "numpy", "native", or "auto", which is native if llvmlite is installed. A small
        integer model is then compiled at its second run, and not when it is loaded.
    threads: how many may share a large op, or a batch.
    kernels: Kernel subclasses by op name, for custom ops or in place of builtin ones.
    limits: how much the file may ask for.
    expected_runs: lets "auto" skip a compile that so few runs would not repay.
    instruction_set: the one to compile for, such as "avx512", in place of the default.
    """
    settings = Settings(
        arithmetic, backend, threads, dict(kernels or {}), limits, expected_runs, instruction_set
    )
    require_backend(settings)
    model = find_model(source, limits)
    return Network(PlanCache(model, settings), StateStore(model), entry_point(model))


def as_network(source: "Network | Source") -> "Network":
    return source if isinstance(source, Network) else load(source)


class Network:
    """A model that is ready to run. Get one from `motelite.load`.

    Inputs go by position, in graph order, or by their names in the signature.
    """

    def __init__(self, plans: PlanCache, state: StateStore, entry: Entry) -> None:
        self.plans, self._state, self.entry = plans, state, entry
        self.model, self.settings = plans.model, plans.settings
        # Each running thread takes its own context, so threads never share an arena.
        self._idle = [self._new_context()]
        self._idle_for_batches: list[ExecutionContext] = []  # These have state of their own.
        plans.require_supported(entry.subgraph)
        self._prepare()

    @property
    def subgraph(self) -> Subgraph:
        return self.model.subgraphs[self.entry.subgraph]

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        return self.entry.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """As the file declares them."""
        return self.entry.outputs

    @property
    def signatures(self) -> tuple[str, ...]:
        return tuple(signature.key for signature in self.model.signatures)

    def signature(self, key: str) -> "Network":
        """Another entry point of the model, which shares this one's state."""
        return Network(self.plans, self._state, entry_point(self.model, key))

    def resized(self, /, *shapes: ArrayLike, **named: ArrayLike) -> "Network":
        """This network for inputs of other shapes, marked -1 or not. The two share their state."""
        new_shapes = map(values.as_shape, self.entry.in_order(shapes, named))
        inputs = tuple(
            replace(spec, shape=shape, shape_signature=None)
            for spec, shape in zip(self.inputs, new_shapes, strict=True)
        )
        return Network(self.plans, self._state, replace(self.entry, inputs=inputs))

    def run(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Results:
        """Run once on the tensors' own types, and return new arrays in theirs."""
        outputs = self.run_arrays(self._arrays(values.stored_values, inputs, named))
        return self.entry.results(outputs, by_name=bool(named))

    def predict(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Results:
        """Run once on real values: quantize the inputs, and dequantize the outputs."""
        outputs = self.run_arrays(self._arrays(values.quantize, inputs, named))
        real = list(map(values.dequantize, self.outputs, outputs))
        return self.entry.results(real, by_name=bool(named))

    def trace(self, /, *inputs: ArrayLike, **named: ArrayLike) -> dict[int, Array]:
        """Run once, and return the inputs and every op's outputs by tensor index, in order."""
        arrays = self._arrays(values.stored_values, inputs, named)
        given = zip(self.entry.input_tensors, self.inputs, arrays, strict=True)
        layers = {tensor: array.astype(spec.dtype) for tensor, spec, array in given}

        def keep(step: Step, _: Arrays, outputs: Arrays) -> None:
            layers.update(zip(step.op.outputs, map(np.copy, outputs), strict=True))

        self.run_arrays(arrays, keep)
        return layers

    def run_batch(self, *batches: ArrayLike, threads: int | None = None) -> Results:
        """Run each sample along the first axis by itself, from a fresh state.

        A sample has the input's shape. If that starts with 1, the 1 may be left out, and is then
        left out of the outputs too. This network's own state is not touched.
        """
        threads = self.settings.threads if threads is None else threads
        check_threads(threads)
        arrays = list(map(values.stored_values, self.inputs, self.entry.in_order(batches, {})))
        with delays_fork():
            from motelite.interpreter.batch import run_samples
        try:
            context = self._idle_for_batches.pop()
        except IndexError:
            context = ExecutionContext(self.plans)
        outputs = run_samples(context, self.entry, arrays, threads)
        self._idle_for_batches.append(context)
        return self.entry.results(outputs, False)

    def predict_batch(self, *batches: ArrayLike, threads: int | None = None) -> Results:
        """`run_batch` on real values: quantize the inputs, and dequantize the outputs."""
        given = zip(self.inputs, self.entry.in_order(batches, {}), strict=True)
        stored = [spec.quantize(values.real_values(spec, batch)) for spec, batch in given]
        outputs = self.run_batch(*stored, threads=threads)
        arrays = outputs if isinstance(outputs, tuple) else (outputs,)
        return self.entry.results(list(map(TensorSpec.dequantize, self.outputs, arrays)), False)

    def reset(self) -> None:
        """Forget all state, as if the model had just been loaded."""
        self._state.reset()

    def save_state(self) -> dict[str, Array]:
        """A copy of all state, which `np.savez` can store."""
        return self._state.save()

    def restore_state(self, state: Mapping[str, Array]) -> None:
        self._state.restore(state)

    # The tools use these, and `model`, `settings`, `entry` and `plans`. They are not public.

    @property
    def has_state(self) -> bool:
        """Whether the model carries anything from one run to the next, as a streaming one does."""
        return self.plans.has_state(self.entry.subgraph)

    @property
    def plan(self) -> Plan:
        """The Plan for the declared input shapes."""
        return self.plans.for_entry(self.entry.subgraph, [spec.shape for spec in self.inputs])

    def fresh(self, **changed_settings: Any) -> "Network":
        """The same network with state of its own, as it was when loaded."""
        plans = self.plans
        if changed_settings:
            plans = PlanCache(self.model, replace(self.settings, **changed_settings))
        return Network(plans, StateStore(self.model), self.entry)

    def observe(self, inputs: Sequence[ArrayLike], observer: Observer) -> list[Array]:
        """Run once, and call `observer` after each op."""
        return self.run_arrays(self._arrays(values.stored_values, inputs, {}), observer)

    def run_arrays(self, inputs: Arrays, observer: Observer | None = None) -> list[Array]:
        """Run on arrays that are known to fit, and return every output."""
        try:
            context = self._idle.pop()
        except IndexError:
            context = self._new_context()
        try:
            return context.run(self.entry.subgraph, inputs, observer)
        finally:
            self._idle.append(context)

    def __repr__(self) -> str:
        ends = (
            ", ".join(f"{spec.type}{list(spec.shape)}" for spec in specs[:_MAX_SHOWN])
            + (", ..." if len(specs) > _MAX_SHOWN else "")
            for specs in (self.inputs, self.outputs)
        )
        return f"<Network {self.entry.source!r}: {' -> '.join(ends)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        model = self.model
        saved = (model.content, model.source, self.settings, self.entry.key)
        return _unpickle, (*saved, self.inputs, self.save_state())

    def _prepare(self) -> None:
        """Plan for the declared shapes now, unless they are only placeholders."""
        signatures = [spec.shape_signature or () for spec in self.inputs]
        if any(-1 in signature[1:] for signature in signatures):
            return
        try:
            self._idle[0].entry(self.entry.subgraph, tuple(spec.shape for spec in self.inputs))
        except OpError:
            # An open first dimension is mostly a batch, for which the placeholder serves.
            if not any(-1 in signature for signature in signatures):
                raise

    def _arrays(
        self,
        convert: Callable[[TensorSpec, ArrayLike], Array],
        inputs: Sequence[ArrayLike],
        named: Mapping[str, ArrayLike],
    ) -> list[Array]:
        arrays = []
        for position, given in enumerate(self.entry.in_order(inputs, named)):
            spec = self.entry.inputs[position]
            array = convert(spec, given)
            if array.shape != spec.shape and not values.fits(spec, array.shape):
                remedy = "resize your data, or use resized(), or run_batch() for many samples"
                raise values.wrong_shape(spec, array.shape, remedy)
            arrays.append(array)
        return arrays

    def _new_context(self) -> ExecutionContext:
        return ExecutionContext(self.plans, self._state, self.settings.threads)


# Older pickles name the public kernels by these modules. A pickle imports this file before them.
_MOVED = ("layout.one_hot", "layout.select", "pointwise.prelu", "signal.fft_scale")
for _name in (*_MOVED, "linear.quantization_symmetric"):
    sys.modules[f"motelite.kernels.ops.{_name}"] = _alias = ModuleType(_name)
    vars(_alias)["__getattr__"] = sys.modules["motelite.kernels"].__getattr__


def _unpickle(
    content: bytes,
    source: str,
    settings: Settings,
    key: str | None,
    inputs: tuple[TensorSpec, ...],
    state: Mapping[str, Array],
) -> Network:
    model = read_model(content, source, settings.limits)
    entry = replace(entry_point(model, key), inputs=inputs)
    network = Network(PlanCache(model, settings), StateStore(model), entry)
    network.restore_state(state)
    return network
