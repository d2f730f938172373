"""NAME.c: for each task its constants and a function that inlines its kernel, then the calls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from motelite.interpreter.graph import op_label
from motelite.interpreter.planner import aligned
from motelite.interpreter.task import Buffer
from motelite.interpreter.tools.device.compiled.constants import Constants
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT
from motelite.interpreter.tools.device.compiled.program import Procedure, Statement
from motelite.interpreter.tools.device.firmware.interface import ports_of
from motelite.interpreter.tools.writing import c_text
from motelite.kernels.c.routine import CheckedCall, Operand
from motelite.kernels.handling import starting_value
from motelite.kernels.ops.control.calls import CallOnce, If, While


class SourceFile:
    """The arena holds the state, and after it the frame of the last procedure."""

    def __init__(self, procedures: Sequence[Procedure], name: str) -> None:
        self._name, self._constants = name, Constants()
        self._functions: dict[Procedure, str] = {}
        self._state: dict[object, tuple[int, Buffer]] = {}
        self._state_bytes = 0
        self.headers = {"mote_base.h"}

        entry = procedures[-1]
        declared = entry.graph.model.subgraphs[entry.graph.subgraph]
        true_specs = (entry.graph.tensors.get(*each) for each in enumerate(declared.tensors))
        self.subgraph = replace(declared, tensors=tuple(true_specs))
        parts = [part for each in procedures for part in self._procedure(each, each is entry)]
        parts += self._interface(entry)
        includes = (f'#include "{header}"' for header in (f"{name}.h", *sorted(self.headers)))
        opening = "/* Written by motelite. */\n" + "\n".join(includes)
        self.text = "\n\n".join([opening, *parts]) + "\n"
        self.constant_bytes = self._constants.array_bytes
        self.state_bytes = self._state_bytes
        self.arena_bytes = max(self._state_bytes + entry.frame_bytes, ALIGNMENT)

    def _procedure(self, procedure: Procedure, is_entry: bool) -> Iterator[str]:
        body = ["int status = MOTE_OK;", "(void)state, (void)frame;"]
        body += ["(void)observe;"] * is_entry
        tensors = {buffer.spec: tensor for tensor, buffer in procedure.buffers.items()}
        for statement in procedure.statements:
            step = statement.task.steps[-1]
            label = op_label(procedure.graph.subgraph, step.index)
            owner = f"{self._name}_{label.replace('op ', 'op').replace('subgraph ', 'subgraph')}"
            if statement.callees:
                body += [f"/* {label}: {step.op.name} */", *self._control(procedure, statement)]
            else:
                function, call = self._task(procedure, statement, owner)
                yield "\n".join([*self._constants.new_definitions(), function])
                body.append(call)
            for output in statement.task.outputs if is_entry else ():
                if output.spec in tensors:
                    place = self._address(procedure, output)
                    body.append(f"if (observe) observe({tensors[output.spec]}, {place});")
        yield from self._constants.new_definitions()
        function = self._constants.unique(f"{self._name}_subgraph{procedure.graph.subgraph}")
        self._functions[procedure] = function
        observer = f", {self._name}_observer *observe" * is_entry
        signature = f"static int {function}(uint8_t *state, uint8_t *frame{observer})"
        yield _block(signature, [*body, "return status;"])

    def _task(self, procedure: Procedure, statement: Statement, owner: str) -> tuple[str, str]:
        """The task's function, and the line that calls it."""
        task, choice = statement.task, statement.choice
        assert choice
        self.headers.add(choice.header)
        lines, used = [], set[Operand]()
        can_fail = any(isinstance(call, CheckedCall) for call in choice.calls)
        for call in choice.calls:
            arguments = []
            for key, value in call.arguments.items():
                parts = value if isinstance(value, list) else [value]
                operands = [each for each in parts if isinstance(each, Operand)]
                used.update(operands)
                if operands and isinstance(value, list):
                    names = (self._constants.argument(owner, key, each) for each in operands)
                    lines.append(f"const void *const {key}[] = {{{', '.join(names)}}};")
                    arguments.append(key)
                else:
                    arguments.append(self._constants.argument(owner, key, value))
            text = f"mote_{call.function}({', '.join(arguments)})"
            lines.append(_checked(text) if isinstance(call, CheckedCall) else f"{text};")

        spaces = {"input": task.inputs, "output": task.outputs, "scratch": task.scratch}
        buffers = {each: spaces[each.space][each.position] for each in sorted(used)}
        parameters = (
            f"{'const ' * (each.space == 'input' and not buffer.state)}void *{each.space}{each.position}"
            for each, buffer in buffers.items()
        )
        addresses = [self._address(procedure, buffer, owner) for buffer in buffers.values()]
        names = "_".join(step.op.name.lower() for step in task.steps[-1:])
        function = self._constants.unique(f"{owner}_{names}")
        signature = f"MOTE_TASK {'int' if can_fail else 'void'} {function}({', '.join(parameters) or 'void'})"
        text = f"{function}({', '.join(addresses)})"
        if can_fail:
            return _block(signature, ["int status;", *lines, "return MOTE_OK;"]), _checked(text)
        return _block(signature, lines), f"{text};"

    def _control(self, procedure: Procedure, statement: Statement) -> list[str]:
        """This mirrors each control kernel's `run`. Callees have the task's scratch as their frame."""
        task, kernel = statement.task, statement.task.steps[0].kernel
        frame = procedure.offsets[task.scratch[0]]

        def here(buffers: Sequence[Buffer]) -> list[tuple[Buffer, str]]:
            return [(each, self._address(procedure, each)) for each in buffers]

        def there(callee: Procedure, buffers: Sequence[Buffer]) -> list[tuple[Buffer, str]]:
            return [(each, self._address(callee, each, frame=frame)) for each in buffers]

        def run(
            callee: Procedure, inputs: Sequence[Buffer], outputs: Sequence[Buffer]
        ) -> list[str]:
            return [
                *_copies(here(_data(inputs)), there(callee, _data(callee.inputs))),
                _checked(f"{self._functions[callee]}(state, frame + {frame})"),
                *_copies(
                    there(callee, _data(callee.outputs) if outputs else []), here(_data(outputs))
                ),
            ]

        first, *others = statement.callees
        if type(kernel) is If:
            then, otherwise = (
                run(each, task.inputs[1:], task.outputs) for each in statement.callees
            )
            test = f"if (*({here(task.inputs[:1])[0][1]}))"
            return f"{_block(test, then)} {_block('else', otherwise)}".split("\n")
        if type(kernel) is While:  # the loop's values live in its outputs
            leave = f"if (!*({there(first, first.outputs)[0][1]})) break;"
            loop = [
                *run(first, task.outputs, ()),
                leave,
                *run(others[0], task.outputs, task.outputs),
            ]
            start = _copies(here(_data(task.inputs)), here(_data(task.outputs)))
            return [*start, *_block("for (;;)", loop).split("\n")]
        if type(kernel) is CallOnce:  # its one output is its state: whether it has been called
            called = f"*({here(task.outputs)[0][1]})"
            return _block(f"if (!{called})", [*run(first, (), ()), f"{called} = 1;"]).split("\n")
        return run(first, task.inputs, task.outputs)

    def _address(
        self, procedure: Procedure, buffer: Buffer, owner: str = "", frame: int = 0
    ) -> str:
        spec = buffer.spec
        if buffer.state:
            key = (buffer.state, spec.type, spec.shape)
            if key not in self._state:
                self._state[key] = self._state_bytes, buffer
                self._state_bytes += aligned(spec.nbytes, ALIGNMENT)
            return f"state + {self._state[key][0]}"
        if spec.value is not None:
            return self._constants.array(f"{owner or self._name}_constant", spec.value)
        return f"frame + {frame + procedure.offsets[buffer]}"

    def _interface(self, entry: Procedure) -> list[str]:
        name, ports = self._name, ports_of(self.subgraph)
        places = [self._address(entry, entry.buffers[port.tensor]) for port in ports]
        state, frame = "(uint8_t *)arena", f"(uint8_t *)arena + {self._state_bytes}"
        functions = [
            _block(f"void {name}_reset(void *arena)", list(self._resets()) or ["(void)arena;"])
        ]
        for port, place in zip(ports, places, strict=True):
            space, _, offset = place.partition(" + ")
            start = self._state_bytes if space == "frame" else 0
            address = f"({state} + {start + int(offset)})" if offset else f"(uintptr_t){place}"
            lines = ["(void)arena;"] * (not offset) + [
                f"return ({port.c_type} *)(void *){address};"
            ]
            functions.append(_block(f"{port.c_type} *{name}_{port.label}(void *arena)", lines))
        observed = [
            f"const int status = {self._functions[entry]}({state}, {frame}, observe);",
            "return status == MOTE_SKIP_THE_REST ? (int)MOTE_OK : status;",
        ]
        return [
            *self._constants.new_definitions(),
            *functions,
            _block(f"int {name}_invoke_observed(void *arena, {name}_observer *observe)", observed),
            _block(
                f"int {name}_invoke(void *arena)", [f"return {name}_invoke_observed(arena, NULL);"]
            ),
        ]

    def _resets(self) -> Iterator[str]:
        for offset, buffer in self._state.values():
            content = np.frombuffer(starting_value(buffer.spec).tobytes(), np.uint8)
            place, note = f"(uint8_t *)arena + {offset}", f"/* {c_text.quoted(buffer.state)} */"
            if len(distinct := np.unique(content)) == 1:
                yield f"memset({place}, {distinct[0]}, {content.size}); {note}"
            elif content.size:
                start = self._constants.array(f"{self._name}_start", starting_value(buffer.spec))
                yield f"memcpy({place}, {start}, {content.size}); {note}"


def _data(buffers: Sequence[Buffer]) -> list[Buffer]:
    """The handle of a variable is known beforehand, so nothing passes it."""
    return [each for each in buffers if each.spec.type != "resource"]


def _copies(sources: list[tuple[Buffer, str]], targets: list[tuple[Buffer, str]]) -> list[str]:
    pairs = zip(sources, targets, strict=True)
    return [f"memcpy({to}, {source}, {each.spec.nbytes});" for (each, source), (_, to) in pairs]


def _checked(call: str) -> str:
    return f"if ((status = {call}) != MOTE_OK) return status;"


def _block(opening: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{opening} {{", *(f"    {line}" for line in lines), "}"])
