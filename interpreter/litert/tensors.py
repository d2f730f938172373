"""One subgraph's tensors as LiteRT's users handle them: resize, allocate, set, invoke, get."""

import weakref
from collections.abc import Callable
from functools import partial
from operator import index
from threading import RLock, get_ident
from typing import Any

from numpy.typing import ArrayLike

from motelite.interpreter import values
from motelite.interpreter.context import ExecutionContext, SubgraphRunner
from motelite.interpreter.state import private_name
from motelite.schema.errors import InputError, UsageError
from motelite.schema.tensor import Array, Shape, TensorSpec

_FASTER_AS_BYTES = 2048  # Up to this size, two copies take less time than NumPy's one.


class SubgraphTensors:
    def __init__(self, context: ExecutionContext, number: int, lock: RLock) -> None:
        self._context, self._number, self.lock = context, number, lock
        self._source = context.plans.model.source
        self.declared = context.plans.model.subgraphs[number]
        # Threads may take turns, but one whose input another has overwritten must set it again.
        self._writers: dict[int, int] = {}  # For each tensor, the thread that set it last.
        self.overwritten: set[tuple[int, int]] = set()  # A tensor, and a thread that lost it.
        self._runner: SubgraphRunner | None = None  # The last allocation made it.
        self._resized: dict[int, Shape] = {}  # These were resized since then.
        self.run: Callable[[], None] | None = None  # None until the runner is up to date
        self.io_arrays: dict[int, Array] = {}  # Inputs, and outputs of static shapes, never move.
        # The memory of each of those, with the type, shape and thread that need no second check.
        self.written: dict[int, tuple[Any, object]] = {}

    def resize(self, tensor: int, size: ArrayLike, strict: bool) -> None:
        """Only an input's new shape lasts, but programs often resize their outputs too."""
        tensor, shape = index(tensor), values.as_shape(size)
        declared = self.declared.tensors
        if not 0 <= tensor < len(declared) or declared[tensor].value is not None:
            raise UsageError(f"{self._source} has no tensor {tensor} that can be resized")
        with self.lock:
            spec = self.spec(tensor)
            if min(shape, default=0) < 0:
                raise UsageError(f"cannot resize {spec} to {list(shape)}: a dimension is negative")
            if strict and not values.fits(spec, shape):
                raise UsageError(
                    f"a strict resize of {spec} to {list(shape)} may change only the dimensions "
                    f"that are -1 in {list(spec.shape_signature or spec.shape)}"
                )
            if shape != spec.shape:
                self._resized[tensor] = shape
                self.io_arrays.pop(tensor, None)
                self.run, self.written = None, {}

    def allocate(self) -> None:
        """After a resize the variables start afresh, and the other inputs keep their values."""
        with self.lock:
            if self._runner is not None and not self._resized:
                return
            self._adopt_runner()
            self.reset_variables()

    def _adopt_runner(self) -> SubgraphRunner:
        shapes = tuple(self.spec(tensor).shape for tensor in self.declared.inputs)
        runner = self._context.entry(self._number, shapes)
        graph = runner.plan.graph
        for tensor in self.io_arrays.keys() & graph.inputs:
            runner.tensors[tensor][...] = self.io_arrays[tensor]
        ends = graph.inputs if graph.dynamic_shape else graph.inputs + graph.outputs
        changing = (tensor for tensor in ends if graph.tensors[tensor].value is None)
        self.io_arrays = {tensor: runner.tensors[tensor] for tensor in changing}
        self._runner, self._resized, self.written = runner, {}, {}
        self.run = runner.run_tasks if runner.is_one_native_call else runner.run
        if runner.deferred:  # A later run gets another runner, which is compiled.
            self.run = partial(_run_newest, weakref.proxy(self))
        return runner

    def reset_variables(self) -> None:
        with self.lock:
            self._context.state.reset(private_name(self._number))

    def write(self, tensor: int, value: ArrayLike) -> None:
        tensor = index(tensor)
        with self.lock:
            target = self._array(tensor)
            value = self._fitted(tensor, value, target)
            self._note_writer(tensor)
            target[...] = value
            if tensor in self.io_arrays:
                is_small = 0 < target.nbytes <= _FASTER_AS_BYTES
                memory = target.reshape(-1).view("uint8").data if is_small else target
                self.written[tensor] = memory, (target.dtype, target.shape, get_ident())

    def invoke(self) -> None:
        with self.lock:
            if self.run is None:
                raise UsageError(f"{self._source}: call allocate_tensors() before invoke()")
            self._require_own_inputs()
            self.run()

    def read(self, tensor: int) -> Array:
        copy = self._array(index(tensor)).copy()
        # Asked afterwards, as another thread may have started its turn during the copy.
        self._require_own_inputs()
        return copy

    def view(self, tensor: int) -> Array:
        """The tensor's own memory. Whoever takes an input's is taken to write it."""
        tensor = index(tensor)
        with self.lock:
            if tensor in self.declared.inputs:
                self._note_writer(tensor)
                self.written.pop(tensor, None)
            else:
                self._require_own_inputs()
            return self._array(tensor)

    def spec(self, tensor: int) -> TensorSpec:
        """The tensor with its present shape."""
        count = len(self.declared.tensors)
        if not 0 <= tensor < count:
            raise InputError(f"{self._source} has no tensor {tensor}; it has {count}")
        spec, runner = self.declared.tensors[tensor], self._holder(tensor)
        present = runner.tensors.get(tensor, runner.plan.graph.tensors[tensor]) if runner else spec
        shape = self._resized.get(tensor, present.shape)
        return spec if shape == spec.shape else spec.with_shape(shape)

    def _note_writer(self, tensor: int) -> None:
        thread = get_ident()
        self.overwritten.add((tensor, self._writers.get(tensor, thread)))
        self.overwritten.discard((tensor, thread))
        self._writers[tensor] = thread

    def _require_own_inputs(self) -> None:
        # The list is a copy, as another thread may be adding to the set.
        if self.overwritten and any(loser == get_ident() for _, loser in list(self.overwritten)):
            raise UsageError(
                f"{self._source}: another thread has overwritten an input that this one set; make "
                "an Interpreter for each thread, or share a model from motelite.load()"
            )

    def _array(self, tensor: int) -> Array:
        """The tensor's own memory, if that holds its true value."""
        if (array := self.io_arrays.get(tensor)) is not None:
            return array
        spec = self.spec(tensor)
        if spec.value is not None:
            return spec.value
        if self._runner is None or tensor in self._resized:
            raise self._refusal(tensor, "has no memory; call allocate_tensors() first")
        runner, preserved = self._holder(tensor), self._context.plans.settings.preserve_all_tensors
        if runner and not (preserved or spec.is_variable or tensor in self.declared.outputs):
            raise self._refusal(
                tensor,
                "is in memory that later ops reuse; make the Interpreter with "
                "experimental_preserve_all_tensors=True to read it",
            )
        if runner is None or tensor not in runner.tensors:
            raise self._refusal(tensor, "has no value: no op has written it")
        return runner.tensors[tensor]

    def _fitted(self, tensor: int, value: ArrayLike, target: Array) -> Array:
        """`value` as an array, if it needs no cast or broadcast to be written to `target`."""
        if not target.flags.writeable:
            raise self._refusal(tensor, "is a constant")
        array = values.as_numbers(self.declared.tensors[tensor], value)
        if array.dtype.newbyteorder("=") != target.dtype:
            raise values.wrong_type(self.spec(tensor), array)
        if array.shape != target.shape:
            remedy = "resize your data, or call resize_tensor_input() and allocate_tensors()"
            raise values.wrong_shape(self.spec(tensor), array.shape, remedy)
        return array

    def _holder(self, tensor: int) -> SubgraphRunner | None:
        segments = self._runner.segments() if self._runner else ()
        return next((runner for runner in segments if tensor in runner.plan.buffers), None)

    def _refusal(self, tensor: int, cause: str) -> InputError:
        return InputError(f"{self._source}: tensor {tensor}, {self.spec(tensor)}, {cause}")


def _run_newest(tensors: SubgraphTensors) -> None:
    tensors._adopt_runner().run()
