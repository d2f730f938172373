"""Tries the known causes of a difference. One counts only if it reproduces a whole tensor."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from motelite.interpreter.tools.debugging.compare import op_changes
from motelite.interpreter.tools.debugging.compare.differences import Dump, difference_from
from motelite.interpreter.tools.debugging.compare.op_changes import BUILDS, Change
from motelite.interpreter.tools.debugging.recording import Layer, Recording, Run, rerun
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.params import Accumulation, Arrays
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.runtimes import ARITHMETICS, DEFAULT
from motelite.kernels.runtimes.unlisted import UNLISTED
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array

_MAX_STALE_RUNS = 4
# No runtime has the default arithmetic, so a runtime that explains a difference is named first.
_RUNTIMES = {name: each for name, each in ARITHMETICS.items() if each is not DEFAULT}
# A trial is a cause, and the tensors that the other side would hold if it were true.
_Trial = tuple[str, Mapping[int, Array]]


def _flip_top_bit(array: Array) -> Array:
    if array.dtype not in (np.int8, np.uint8):
        return array
    return np.asarray(array.view(np.uint8) ^ np.uint8(128)).view(array.dtype)


def _to_channels_first(array: Array) -> Array:
    return np.moveaxis(array, -1, 1).reshape(array.shape) if array.ndim > 2 else array


def _from_channels_first(array: Array) -> Array:
    if array.ndim <= 2:
        return array
    batches, *pixels, channels = array.shape
    return np.ascontiguousarray(np.moveaxis(array.reshape(batches, channels, *pixels), 1, -1))


def _reverse_channels(array: Array) -> Array:
    return array[..., ::-1].copy() if array.ndim > 2 else array


# These are other ways to hold a tensor, with the functions that convert to each and back.
_LAYOUTS = (
    ("a zero point off by 128 (int8 and uint8 confused)", _flip_top_bit, _flip_top_bit),
    ("channel order: channels first (NCHW)", _to_channels_first, _from_channels_first),
    ("channel order: reversed (as BGR for RGB)", _reverse_channels, _reverse_channels),
)


@dataclass(frozen=True, eq=False)
class CauseSearch:
    """`suspects` has each tensor in which an error starts, with the ops that it may start in."""

    ours: Recording
    theirs: Mapping[int, Array]  # The other side gave these tensors in full.
    dumps: Mapping[int, Dump]  # These include the partial tensors and the checksums.
    suspects: Mapping[int, Collection[int]]
    tolerance: float

    def causes(self) -> dict[int, list[str]]:
        """For each tensor the causes that reproduce it. Those that explain the most come first."""
        found: dict[int, list[str]] = {tensor: [] for tensor in self.suspects}
        for trials in (CauseSearch._single_causes, CauseSearch._double_causes):
            unexplained = {tensor: self.suspects[tensor] for tensor in found if not found[tensor]}
            search = replace(self, suspects=unexplained)
            with warnings.catch_warnings(action="ignore"):  # The user asked for none of these runs.
                for cause, values in trials(search) if unexplained else ():
                    for tensor in unexplained.keys() & values.keys():
                        # A cause that starts like a found one is a special case of it.
                        is_new = not cause.startswith(tuple(found[tensor]))
                        if is_new and self._reproduces(tensor, values[tensor]):
                            found[tensor].append(cause)
        counts = Counter(cause for causes in found.values() for cause in causes)
        for causes in found.values():
            causes.sort(key=lambda cause: -counts[cause])
        return found

    def _reproduces(self, tensor: int, value: Array) -> bool:
        fits = value.shape == self.ours.activations[tensor].value.shape
        return fits and not difference_from(self.dumps[tensor], value, self.tolerance)

    def _single_causes(self) -> Iterator[_Trial]:
        if kernels := self.ours.run.network.settings.kernels:
            with suppress(OpError):  # A custom op has no built-in kernel.
                values = rerun(self.ours.run.with_settings(kernels={}), self.theirs).values
                yield f"a built-in kernel in place of your own ({', '.join(kernels)})", values
        yield from self._other_arithmetics()
        yield from self._changed_ops(op_changes.single_changes(self.ours.run))
        yield from self._builds()
        yield from self._layouts()
        yield from self._other_states(self.ours.run, "")

    def _double_causes(self) -> Iterator[_Trial]:
        yield from self._changed_ops(op_changes.double_changes(self.ours.run))
        for run in self._other_runs():
            yield from self._other_states(run, f", with {_title_of(run)}")

    def _other_runs(self) -> Iterator[Run]:
        for other in (*_RUNTIMES.values(), DEFAULT, *UNLISTED):
            if other.name != self.ours.run.arithmetic:
                with suppress(OpError):  # It may refuse the model.
                    yield self.ours.run.with_settings(arithmetic=other)

    def _other_arithmetics(self) -> Iterator[_Trial]:
        is_explained = False
        for run in self._other_runs():
            if is_explained and run.arithmetic not in _RUNTIMES:
                return  # The rest mostly agree with a named runtime, and would only distract.
            other = rerun(run, self.theirs)
            values = other.values
            is_explained |= all(
                tensor in values and self._reproduces(tensor, values[tensor])
                for tensor in self.suspects
            )
            for tensor in self.suspects.keys() & other.activations.keys():
                pairs = {
                    (_rule_of(other.layers[op]), _rule_of(self.ours.layers[op]))
                    for op in self.suspects[tensor]
                }
                rules = sorted(f": {new} in place of {old}" for new, old in pairs if new != old)
                cause = _title_of(run) + "".join(rules[:1])
                yield cause, {tensor: other.activations[tensor].value}

    def _builds(self) -> Iterator[_Trial]:
        suspected = {op: self.ours.layers[op] for ops in self.suspects.values() for op in ops}
        for build in BUILDS:
            with suppress(OpError):
                touched = {op for op, layer in suspected.items() if build.outputs(layer)}
                if tensors := [each for each, ops in self.suspects.items() if touched & set(ops)]:
                    run = self.ours.run.with_settings(arithmetic=build.arithmetic)
                    values = rerun(run, self.theirs, build.vary).values
                    yield build.cause, {each: values[each] for each in tensors if each in values}

    def _changed_ops(self, changes: Iterator[tuple[str, Change]]) -> Iterator[_Trial]:
        scopes = self._scopes()
        for cause, change in changes:
            for ops, where in scopes.items():
                vary = partial(_changed_outputs, change, ops)
                yield cause + where, rerun(self.ours.run, self.theirs, vary).values

    def _scopes(self) -> dict[frozenset[int], str]:
        """The ops to change together. Where layers are missing, it may be only some of them."""
        steps = [self.ours.layers[op].step for ops in self.suspects.values() for op in ops]
        quantized = [step for step in steps if step.outputs[0].quantization is not None]
        scopes = {frozenset(step.index for step in quantized): ""}
        if any(len(ops) > 1 for ops in self.suspects.values()):
            weighted = (s.index for s in quantized if isinstance(s.kernel.lowered, LinearParams))
            for name in sorted({step.op.name for step in quantized}):
                named = frozenset(step.index for step in quantized if step.op.name == name)
                scopes.setdefault(named, f", in {name} only")
            scopes.setdefault(frozenset(weighted), ", in the ops with weights only")
        return {ops: where for ops, where in scopes.items() if ops}

    def _layouts(self) -> Iterator[_Trial]:
        run = self.ours.run
        own = rerun(run, self.theirs).values
        for name, encode, decode in _LAYOUTS:
            read = rerun(run, _each(decode, self.theirs)).values
            yield f"{name}, in the saved values", _each(encode, read)
            yield f"{name}, in what the op writes", _each(encode, own)
            yield f"{name}, in what the op reads", read
            fed = replace(run, inputs=list(map(encode, run.arrays)))
            yield f"{name}, in the model's input", rerun(fed, self.theirs).values

    def _other_states(self, run: Run, also: str) -> Iterator[_Trial]:
        if not any(layer.may_keep_state for layer in self.ours.layers.values()):
            return
        if run.earlier:
            fresh = rerun(replace(run, earlier=()), self.theirs)
            yield f"lost state: nothing was kept from the earlier runs{also}", fresh.values
        for count in range(1, _MAX_STALE_RUNS + 1):
            stale = replace(run, earlier=[*run.earlier, *[run.inputs] * count])
            runs = "1 earlier run" if count == 1 else f"{count} earlier runs"
            cause = f"stale state, left by {runs} on this input{also}"
            yield cause, rerun(stale, self.theirs).values


def _title_of(run: Run) -> str:
    name = run.arithmetic
    return f"the {name} arithmetic" if name in ARITHMETICS else f"the arithmetic of {name}"


def _rule_of(layer: Layer) -> str | None:
    """The rounding rule of an op that requantizes one accumulator for each output."""
    params = layer.step.kernel.lowered
    stage = params.output if isinstance(params, Accumulation) else None
    return stage.rounding.value if isinstance(stage, Requantization) else None


def _changed_outputs(change: Change, ops: Collection[int], layer: Layer) -> Arrays:
    step, params = layer.step, layer.step.kernel.lowered
    if step.index in ops and params is not None and not step.kernel.state:
        with suppress(OpError):  # Not every rule can apply every multiplier.
            if (changed := change(params, step)) is not params:
                return layer.outputs_with(changed)
    return layer.outputs


def _each(function: Callable[[Array], Array], values: Mapping[int, Array]) -> dict[int, Array]:
    return {tensor: function(value) for tensor, value in values.items()}
