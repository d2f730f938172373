"""NAME.c: each task's constants and function, a function for each subgraph, and the interface."""

from collections.abc import Sequence
from dataclasses import replace

from motelite.interpreter.tools.device.compiled.memory import Memory
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT
from motelite.interpreter.tools.device.compiled.program import Procedure
from motelite.interpreter.tools.device.compiled.statements import block, control_flow, task_function
from motelite.interpreter.tools.device.firmware.interface import ports_of


class SourceFile:
    """`procedures` has callees before their callers, and the user's entry last."""

    def __init__(self, procedures: Sequence[Procedure], name: str) -> None:
        self._name, self._memory, self._entry = name, Memory(name), procedures[-1]
        self._functions: dict[Procedure, str] = {}
        graph = self._entry.graph
        declared = graph.model.subgraphs[graph.subgraph]
        true_specs = (graph.tensors.get(*each) for each in enumerate(declared.tensors))
        self.subgraph = replace(declared, tensors=tuple(true_specs))  # a file's shapes may be stale

        used = (each.headers for procedure in procedures for each in procedure.statements)
        self.headers = sorted({"mote_base.h"}.union(*used))
        includes = (f'#include "{header}"' for header in (f"{name}.h", *self.headers))
        self._lines = ["/* Written by motelite. */", *includes]
        for procedure in procedures:
            self._add_procedure(procedure)
        self._add_interface()

        self.text = "\n".join(self._lines) + "\n"
        self.constant_bytes = self._memory.constants.array_bytes
        self.state_bytes = self._memory.state_bytes
        self.arena_bytes = max(self.state_bytes + self._entry.frame_bytes, ALIGNMENT)

    def _add(self, function: list[str]) -> None:
        self._lines += ["", *self._memory.constants.new_definitions(), *function]

    def _add_procedure(self, procedure: Procedure) -> None:
        memory, number = self._memory, procedure.graph.subgraph
        parameters = {"state": "uint8_t *state", "frame": "uint8_t *frame"}
        shown = {}
        if procedure is self._entry:
            parameters["observe"] = f"{self._name}_observer *observe"
            shown = {buffer.spec: tensor for tensor, buffer in procedure.buffers.items()}
        body = ["int status = MOTE_OK;", ", ".join(f"(void){each}" for each in parameters) + ";"]
        for statement in procedure.statements:
            step = statement.task.steps[-1]
            if statement.callees:
                body.append(f"/* op {step.index}: {step.op.name} */")
                body += control_flow(procedure, statement, self._functions, memory)
            else:
                owner = f"{self._name}{f'_subgraph{number}' * bool(number)}_op{step.index}"
                function, call = task_function(procedure, statement, owner, memory)
                self._add(function)
                body.append(call)
            body += (
                f"if (observe) observe({shown[output.spec]}, {memory.address(procedure, output)});"
                for output in statement.task.outputs
                if output.spec in shown
            )
        name = memory.constants.unique(f"{self._name}_subgraph{number}")
        self._functions[procedure] = name
        signature = f"static int {name}({', '.join(parameters.values())})"
        self._add(block(signature, [*body, "return status;"]))

    def _add_interface(self) -> None:
        name, entry, ports = self._name, self._entry, ports_of(self.subgraph)
        addresses = [self._memory.address(entry, entry.buffers[port.tensor]) for port in ports]
        places = [
            f"uint8_t *const state = (uint8_t *)arena, *const frame = state + "
            f"{self._memory.state_bytes};"
        ]
        unused = [*places, "(void)frame;"]
        self._add(block(f"void {name}_reset(void *arena)", [*unused, *self._memory.resets()]))
        for port, address in zip(ports, addresses, strict=True):
            # An output may be a constant, whose `const` a cast between pointers may not drop.
            result = f"return ({port.c_type} *)(uintptr_t)({address});"
            self._add(block(f"{port.c_type} *{name}_{port.label}(void *arena)", [*unused, result]))
        run = [
            f"const int status = {self._functions[entry]}(state, frame, observe);",
            "return status == MOTE_SKIP_THE_REST ? (int)MOTE_OK : status;",
        ]
        observed = f"int {name}_invoke_observed(void *arena, {name}_observer *observe)"
        self._add(block(observed, [*places, *run]))
        unobserved = f"return {name}_invoke_observed(arena, NULL);"
        self._add(block(f"int {name}_invoke(void *arena)", [unobserved]))
