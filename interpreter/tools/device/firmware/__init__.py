"""The files that put a model into firmware that has TFLM."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.arena import measure_arena, with_offline_plan
from motelite.interpreter.tools.device.devices import device_named
from motelite.interpreter.tools.device.firmware.interface import ports_of, render
from motelite.interpreter.tools.device.firmware.output import Output
from motelite.interpreter.tools.device.kernel_types import resolver_code
from motelite.interpreter.tools.device.preflight import check_tflm
from motelite.interpreter.tools.device.struct_sizes import without_static_memory
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.schema.errors import InputError
from motelite.schema.model import Model

_FOR_OWN_USE = """
/* These are for an interpreter of your own, which needs the same size of arena. */
#define {NAME}_DATA_BYTES {size}
#define {NAME}_RESOURCE_VARIABLES {variables}
#ifdef __cplusplus
extern const unsigned char {name}_data[];
namespace tflite {{
class MicroOpResolver;
}}
const tflite::MicroOpResolver &{name}_resolver();
#endif
"""
_FOR_OLDER_TFLM = 2048  # Its CMSIS-NN asks for more scratch, and it keeps more for some ops.


class Firmware(NamedTuple):
    files: list[str]
    model_bytes: int  # This goes in flash, and includes the offline memory plan.
    arena_bytes: int


def write_firmware(
    recording: Recording,
    folder: PathLike,
    *,
    target: str,
    name: str = "model",
    keep: Iterable[PathLike] = (),
    force: bool = False,
    package: str | None = None,
    labels: Sequence[str] | None = None,
) -> Firmware:
    """The recording's run becomes the self-test. No file of `keep` is replaced."""
    run, device = recording.run, device_named(target)
    model, limits = run.model, run.network.settings.limits
    if run.network.entry.subgraph != 0:
        raise InputError(f"{model.source}: TFLM runs only the main subgraph, not other signatures")
    check = check_tflm(model, target, limits=limits)
    content, size = model.content, None
    if all(problem.loads for problem in check.problems):
        content = with_offline_plan(model, target, limits=limits)
        # Some ports for Arduino are built without TF_LITE_STATIC_MEMORY, and need the most.
        roomy = replace(device, structs=without_static_memory(device.structs))
        size = measure_arena(content, roomy, limits=limits).sufficient_bytes
    if size is None:
        problem = min(check.problems, key=lambda each: each.loads)
        raise InputError(
            f"{model.source}: {device.title} cannot run it: {problem}; {problem.remedy}"
        )
    size += _FOR_OLDER_TFLM
    if run.arithmetic != device.arithmetic:
        raise InputError(
            f"{device.name} is bit-exact with {device.arithmetic}, so a self-test recorded with "
            f"{run.arithmetic} could fail on it; use --arithmetic {device.arithmetic}"
        )

    variables, macro = check.resource_variables, f"{name.upper()}_ARENA_BYTES"
    arena = (f"#ifndef {macro} /* You may define it for all files. */", f"#define {macro} {size}")
    slots = {"name": name, "NAME": name.upper(), "size": len(content), "variables": variables}
    output = Output(run, folder, name, package, labels, keep, force)
    files = output.interface(model.main, (*arena, "#endif"), cxx=_FOR_OWN_USE.format(**slots))
    files[f"{name}.cc"] = _interpreter_source(model, name, check.op_versions.keys(), variables)
    files[f"{name}_data.cc"] = (
        f'#include "{name}.h"\n\n'
        f"alignas(16) const unsigned char {name}_data[] {name.upper()}_PLACEMENT = {{\n"
        f"{c_text.rows([f'0x{byte:02x}' for byte in content])}\n}};\n"
    )
    return Firmware(output.write(files, "firmware"), len(content), size)


def _interpreter_source(model: Model, name: str, ops: Collection[str], variables: int) -> str:
    resolver, *additions = resolver_code(ops, variables=0)
    create = f"tflite::MicroResourceVariables::Create(allocator, {variables})"
    # A CIRCULAR_BUFFER ends a run early until it is full, which is no error.
    ignore_abort = "status == tflite::kTfLiteAbort ? kTfLiteOk : status"
    return render(
        "model.cc",
        name,
        resolver=resolver,
        add_ops=(f"        {line}" for line in additions),
        variables=create if variables else "nullptr",
        ports=(
            f"{port.c_type} *{name}_{port.label}(void *) {{\n    return interpreter ? "
            f"static_cast<{port.c_type} *>(interpreter->values({port.tensor})) : nullptr;\n}}"
            for port in ports_of(model.main)
        ),
        status=ignore_abort if "CIRCULAR_BUFFER" in ops else "status",
    )
