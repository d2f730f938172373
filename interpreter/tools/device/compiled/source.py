"""NAME.c: each task's constants and function, a function for each subgraph, and the interface."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.backends.c.routine import OUTPUT, Call
from motelite.backends.slot import Slot
from motelite.interpreter.graph import Step
from motelite.interpreter.planner import aligned
from motelite.interpreter.task import Buffer
from motelite.interpreter.tools.device.compiled.constants import Constants, slot_name
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT
from motelite.interpreter.tools.device.compiled.program import Procedure, Statement
from motelite.interpreter.tools.device.compiled.rows import RowOp, with_rows
from motelite.interpreter.tools.device.firmware.interface import ports_of
from motelite.interpreter.tools.writing import c_text
from motelite.kernels.control_flow import CallOnce, If, While
from motelite.kernels.kernel import starting_value
from motelite.schema.tensor import TensorSpec

_Address = Callable[[Buffer, Slot], str]


class SourceFile:
    """`procedures` has callees before their callers, and the user's entry last."""

    def __init__(self, procedures: Sequence[Procedure], name: str) -> None:
        self._name, self._constants, self.entry = name, Constants(name), procedures[-1]
        self.state_bytes = 0  # It grows, as each state gets its offset when first addressed.
        self._state: dict[object, tuple[int, Buffer]] = {}
        self.op_bytes: dict[Step, int] = {}  # Each op adds this many bytes of constants.
        self._functions: dict[Procedure, str] = {}
        graph = self.entry.graph
        declared = graph.model.subgraphs[graph.subgraph]
        specs = (graph.tensors.get(*each) for each in enumerate(declared.tensors))
        self.subgraph = replace(declared, tensors=tuple(specs))  # The file's shapes may be stale.

        statements = (x for each in procedures for s in each.statements for x in s.members or [s])
        calls = (call for statement in statements for call in statement.calls)
        self.headers = sorted({"mote_base.h", *(call.header for call in calls)})
        # mote_base.h comes first, as its optimization options must hold for every function.
        includes = dict.fromkeys(("mote_base.h", f"{name}.h", *self.headers))
        self._lines = [f'#include "{header}"' for header in includes]
        for procedure in procedures:
            self._add_procedure(procedure)
        self._add_interface()

        self.text = "\n".join(self._lines) + "\n"
        self.constant_bytes = self._constants.array_bytes
        self.arena_bytes = max(self.state_bytes + self.entry.frame_bytes, ALIGNMENT)

    def _add(self, signature: str, body: Iterable[str]) -> None:
        self._lines += ["", *self._constants.new_definitions(), *_block(signature, body)]

    def _add_procedure(self, procedure: Procedure) -> None:
        number, name = procedure.graph.subgraph, self._name
        parameters = {"state": "uint8_t *state", "frame": "uint8_t *frame"}
        indices = {}
        if procedure is self.entry:
            parameters["observe"] = f"{name}_observer *observe"
            parameters["observe_row"] = f"{name}_row_observer *observe_row"
            indices = {buffer.spec: tensor for tensor, buffer in procedure.buffers.items()}
        prefix = f"{name}_subgraph{number}" if number else name
        body = ["int status = MOTE_OK;", ", ".join(f"(void){each}" for each in parameters) + ";"]
        for statement in procedure.statements:
            step, address = statement.task.steps[-1], partial(self._address, procedure)
            if statement.callees:
                body.append(f"/* op {step.index}: {step.op.name} */")
                body += self._control_flow(procedure, statement)
            elif statement.chain:
                body += self._row_loop(procedure, statement, prefix, indices)
            else:
                body.append(self._add_task(statement, prefix, address))
            body += (
                f"if (observe) observe({indices[each.spec]}, {address(each)});"
                for each in statement.task.outputs
                if each.spec in indices
            )
        function = self._functions[procedure] = self._constants.unique(f"{name}_subgraph{number}")
        signature = f"static int {function}({', '.join(parameters.values())})"
        self._add(signature, [*body, "return status;"])

    def _row_loop(
        self, procedure: Procedure, loop: Statement, prefix: str, indices: Mapping[TensorSpec, int]
    ) -> list[str]:
        """A loop in which a table says which op of the chain computes its next row."""
        chain, cases = loop.chain, []
        assert chain

        def address(op: RowOp, buffer: Buffer, slot: Slot) -> str:
            held = loop.rings.get(buffer, buffer)
            base, reach = self._address(procedure, held), op.reaches.get(slot.position)
            if slot.space != "output" and (op.is_windowed or not reach):
                return base
            row = f"(uint32_t)(row - {reach.padding if reach and slot.space == 'input' else 0})"
            row_bytes = with_rows(held.spec, 1).nbytes
            return f"(uint8_t *)(uintptr_t)({base}) + {row} % {held.spec.shape[1]} * {row_bytes}"

        for number, (op, member) in enumerate(zip(chain.ops, loop.members, strict=True)):
            lines = [self._add_task(member, prefix, partial(address, op), by_rows=True)]
            if (output := op.task.outputs[0]).spec in indices:
                row = f"{address(op, output, OUTPUT)}, {with_rows(output.spec, 1).nbytes}"
                lines.append(f"if (observe_row) observe_row({indices[output.spec]}, {row});")
            cases += _block(f"case {number}:", [*lines, "break;"])
        table = self._constants.array(f"{prefix}_schedule", np.array(chain.schedule, np.uint8))
        body = [f"const int32_t row = rows[{table}[n]]++;", *_block(f"switch ({table}[n])", cases)]
        steps = _block(f"for (int32_t n = 0; n < {len(chain.schedule)}; n++)", body)
        return _block("/* Row by row */", [f"int32_t rows[{len(chain.ops)}] = {{0}};", *steps])

    def _add_interface(self) -> None:
        name, entry, ports = self._name, self.entry, ports_of(self.subgraph)
        addresses = [self._address(entry, entry.buffers[port.tensor]) for port in ports]
        size = self.state_bytes
        pointers = f"uint8_t *const state = (uint8_t *)arena, *const frame = state + {size};"
        opening = [pointers, "(void)frame;"]
        self._add(f"void {name}_reset(void *arena)", [*opening, *self._resets()])
        for port, address in zip(ports, addresses, strict=True):
            # An output may be a constant, whose `const` a cast between pointers may not drop.
            result = f"return ({port.c_type} *)(uintptr_t)({address});"
            self._add(f"{port.c_type} *{name}_{port.label}(void *arena)", [*opening, result])
        observers = f"{name}_observer *observe, {name}_row_observer *observe_row"
        run = [
            f"if ((uintptr_t)arena % {ALIGNMENT}) return MOTE_MISALIGNED;",
            f"const int status = {self._functions[entry]}(state, frame, observe, observe_row);",
            "return status == MOTE_ABORT ? (int)MOTE_OK : status;",
        ]
        self._add(f"int {name}_invoke_by_rows(void *arena, {observers})", [pointers, *run])
        observed = f"int {name}_invoke_observed(void *arena, {name}_observer *observe)"
        self._add(observed, [f"return {name}_invoke_by_rows(arena, observe, NULL);"])
        unobserved = f"return {name}_invoke_observed(arena, NULL);"
        self._add(f"int {name}_invoke(void *arena)", [unobserved])

    def _add_task(
        self, statement: Statement, prefix: str, address: _Address, by_rows: bool = False
    ) -> str:
        """Add a function that inlines the task's kernels, and return the line that calls it."""
        task, calls, before = statement.task, statement.calls, self._constants.array_bytes
        owner = f"{prefix}_op{task.steps[-1].index}"
        spaces = {"input": task.inputs, "output": task.outputs, "scratch": task.scratch}
        parameters, addresses = (["int32_t row"], ["row"]) if by_rows else ([], [])
        for operand in sorted({operand for call in calls for operand in call.operands}):
            buffer = spaces[operand.space][operand.position]
            pointer = "const void *" if operand.space == "input" and not buffer.state else "void *"
            parameters.append(pointer + slot_name(operand))
            addresses.append(address(buffer, operand))
        lines = ["(void)row;"] if by_rows else []
        lines += (line for call in calls for line in self._kernel_call(call, owner))
        self.op_bytes[task.steps[-1]] = self._constants.array_bytes - before
        name = self._constants.unique(f"{owner}_{task.steps[-1].op.name.lower()}")
        signature = f"{name}({', '.join(parameters) or 'void'})"
        call = f"{name}({', '.join(addresses)})"
        if any(each.is_checked for each in calls):
            self._add(f"MOTE_NOINLINE int {signature}", ["int status;", *lines, "return MOTE_OK;"])
            return _checked(call)
        self._add(f"MOTE_NOINLINE void {signature}", lines)
        return f"{call};"

    def _kernel_call(self, call: Call, owner: str) -> Iterator[str]:
        arguments = []
        for key, value in call.arguments.items():
            if isinstance(value, list):
                yield f"const void *const {key}[] = {{{', '.join(map(slot_name, value))}}};"
                value = key
            arguments.append(self._constants.argument(owner, key, value))
        text = f"mote_{call.function}({', '.join(arguments)})"
        text = _checked(text) if call.is_checked else f"{text};"
        yield f"if ({call.condition}) {text}" if call.condition else text

    def _control_flow(self, procedure: Procedure, statement: Statement) -> list[str]:
        """This mirrors each control kernel's `run`. A callee's frame is the task's scratch."""
        task, callees = statement.task, statement.callees
        kernel, frame = task.steps[0].kernel, procedure.offsets[task.scratch[0]]

        def address(owner: Procedure, buffer: Buffer) -> str:
            return self._address(owner, buffer, frame=0 if owner is procedure else frame)

        def copies(
            src: Procedure, sources: Sequence[Buffer], dst: Procedure, targets: Sequence[Buffer]
        ) -> list[str]:
            return [
                f"memcpy({address(dst, target)}, {address(src, source)}, {source.spec.nbytes});"
                for source, target in zip(sources, targets, strict=False)
                if source.spec.type != "resource"  # A variable's handle is known at compile time.
            ]

        def run(
            callee: Procedure, inputs: Sequence[Buffer], outputs: Sequence[Buffer]
        ) -> list[str]:
            return [
                *copies(procedure, inputs, callee, callee.inputs),
                _checked(f"{self._functions[callee]}(state, frame + {frame})"),
                *copies(callee, callee.outputs, procedure, outputs),
            ]

        if type(kernel) is If:
            then, otherwise = (run(callee, task.inputs[1:], task.outputs) for callee in callees)
            flag = address(procedure, task.inputs[0])
            return _block(f"if (*({flag}))", then) + _block("else", otherwise)
        if type(kernel) is While:  # The loop's variables live in its outputs.
            (test, body), values = callees, task.outputs
            leave = f"if (!*({address(test, test.outputs[0])})) break;"
            loop = _block("for (;;)", [*run(test, values, ()), leave, *run(body, values, values)])
            return copies(procedure, task.inputs, procedure, values) + loop
        if type(kernel) is CallOnce:  # Its only output is a flag that says it has run.
            called = f"*({address(procedure, task.outputs[0])})"
            return _block(f"if (!{called})", [*run(callees[0], (), ()), f"{called} = 1;"])
        return run(callees[0], task.inputs, task.outputs)

    def _address(self, where: Procedure, buffer: Buffer, _: object = None, frame: int = 0) -> str:
        """A C expression. The arena holds the state, and then the frames of the subgraphs."""
        spec = buffer.spec
        if buffer.state:
            key = (buffer.state, spec.type, spec.shape)
            if key not in self._state:
                self._state[key] = self.state_bytes, buffer
                self.state_bytes += aligned(spec.nbytes, ALIGNMENT)
            return f"state + {self._state[key][0]}"
        if spec.value is not None:
            return self._constants.array(f"{self._name}_constant", spec.value)
        return f"frame + {frame + where.offsets[buffer]}"

    def _resets(self) -> Iterator[str]:
        """The statements that give the state its initial values."""
        for offset, buffer in self._state.values():
            start, note = starting_value(buffer.spec), f"/* {c_text.quoted(buffer.state)} */"
            if len(distinct := np.unique(np.frombuffer(start.tobytes(), np.uint8))) == 1:
                yield f"memset(state + {offset}, {distinct[0]}, {start.nbytes}); {note}"
            elif start.size:
                values = self._constants.array(f"{self._name}_start", start)
                yield f"memcpy(state + {offset}, {values}, {start.nbytes}); {note}"


def _block(opening: str, lines: Iterable[str]) -> list[str]:
    return [f"{opening} {{", *(f"    {line}" for line in lines), "}"]


def _checked(call: str) -> str:
    return f"if ((status = {call}) != MOTE_OK) return status;"
