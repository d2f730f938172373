"""A task as C: a function that inlines its kernel, or the control flow around its subgraphs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from motelite.backends.c.routine import Call, CheckedCall
from motelite.backends.slot import Slot
from motelite.interpreter.task import Buffer
from motelite.interpreter.tools.device.compiled.constants import Constants, slot_name
from motelite.interpreter.tools.device.compiled.memory import Memory
from motelite.interpreter.tools.device.compiled.program import Procedure, Statement
from motelite.kernels.control_flow import CallOnce, If, While


def block(opening: str, lines: Iterable[str]) -> list[str]:
    return [f"{opening} {{", *(f"    {line}" for line in lines), "}"]


def task_function(
    procedure: Procedure, statement: Statement, owner: str, memory: Memory
) -> tuple[list[str], str]:
    """The function, and the line that calls it. Its constants' names start with `owner`."""
    task, calls = statement.task, statement.calls
    spaces = {"input": task.inputs, "output": task.outputs, "scratch": task.scratch}
    parameters, addresses = [], []
    for operand in sorted({operand for call in calls for operand in call.operands}):
        buffer = spaces[operand.space][operand.position]
        pointer = "const void *" if operand.space == "input" and not buffer.state else "void *"
        parameters.append(pointer + slot_name(operand))
        addresses.append(memory.address(procedure, buffer, owner))
    lines = [line for call in calls for line in _kernel_call(call, owner, memory.constants)]
    name = memory.constants.unique(f"{owner}_{task.steps[-1].op.name.lower()}")
    signature = f"{name}({', '.join(parameters) or 'void'})"
    call = f"{name}({', '.join(addresses)})"
    if any(isinstance(each, CheckedCall) for each in calls):
        body = ["int status;", *lines, "return MOTE_OK;"]
        return block(f"MOTE_NOINLINE int {signature}", body), _checked(call)
    return block(f"MOTE_NOINLINE void {signature}", lines), f"{call};"


def _kernel_call(call: Call, owner: str, constants: Constants) -> Iterator[str]:
    arguments = []
    for key, value in call.arguments.items():
        if isinstance(value, list) and (slots := [x for x in value if isinstance(x, Slot)]):
            yield f"const void *const {key}[] = {{{', '.join(map(slot_name, slots))}}};"
            value = key
        arguments.append(constants.argument(owner, key, value))
    text = f"mote_{call.function}({', '.join(arguments)})"
    yield _checked(text) if isinstance(call, CheckedCall) else f"{text};"


def control_flow(
    procedure: Procedure, statement: Statement, functions: Mapping[Procedure, str], memory: Memory
) -> list[str]:
    """This mirrors each control kernel's `run`. A callee's frame is the task's scratch."""
    task, callees = statement.task, statement.callees
    kernel, frame = task.steps[0].kernel, procedure.offsets[task.scratch[0]]

    def address(owner: Procedure, buffer: Buffer) -> str:
        return memory.address(owner, buffer, frame=0 if owner is procedure else frame)

    def copies(
        src: Procedure, sources: Sequence[Buffer], dst: Procedure, targets: Sequence[Buffer]
    ) -> list[str]:
        return [
            f"memcpy({address(dst, target)}, {address(src, source)}, {source.spec.nbytes});"
            for source, target in zip(sources, targets, strict=False)
            if source.spec.type != "resource"  # A variable's handle is known at compile time.
        ]

    def run(callee: Procedure, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> list[str]:
        return [
            *copies(procedure, inputs, callee, callee.inputs),
            _checked(f"{functions[callee]}(state, frame + {frame})"),
            *copies(callee, callee.outputs, procedure, outputs),
        ]

    if type(kernel) is If:
        then, otherwise = (run(callee, task.inputs[1:], task.outputs) for callee in callees)
        flag = address(procedure, task.inputs[0])
        return block(f"if (*({flag}))", then) + block("else", otherwise)
    if type(kernel) is While:  # The loop's variables live in its outputs.
        (test, body), values = callees, task.outputs
        leave = f"if (!*({address(test, test.outputs[0])})) break;"
        loop = block("for (;;)", [*run(test, values, ()), leave, *run(body, values, values)])
        return copies(procedure, task.inputs, procedure, values) + loop
    if type(kernel) is CallOnce:  # Its only output is a flag that says it has run.
        called = f"*({address(procedure, task.outputs[0])})"
        return block(f"if (!{called})", [*run(callees[0], (), ()), f"{called} = 1;"])
    return run(callees[0], task.inputs, task.outputs)


def _checked(call: str) -> str:
    return f"if ((status = {call}) != MOTE_OK) return status;"
