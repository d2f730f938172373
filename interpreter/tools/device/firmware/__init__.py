"""The files that put a model into firmware that has TFLM."""

from collections.abc import Iterable
from typing import NamedTuple

from motelite.interpreter.network import entry_of, settings_of
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.arena import measure_arena, with_offline_plan
from motelite.interpreter.tools.device.devices import device_named
from motelite.interpreter.tools.device.firmware.interface import filled, interface_files, ports_of
from motelite.interpreter.tools.device.preflight import check_tflm
from motelite.interpreter.tools.device.resolver import resolver_code
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.folders import write_folder
from motelite.schema.errors import InputError
from motelite.schema.model import Model

_FOR_OWN_INTERPRETER = """
/* For an interpreter of your own. With the resource variables, it needs the same arena. */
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


class Firmware(NamedTuple):
    files: list[str]
    model_bytes: int  # in flash, with its offline plan
    arena_bytes: int


def write_firmware(
    recording: Recording,
    folder: PathLike,
    *,
    target: str,
    name: str = "model",
    keep: Iterable[PathLike] = (),
    force: bool = False,
) -> Firmware:
    """The recording's run becomes the self-test. No file of `keep` is replaced."""
    run, device = recording.run, device_named(target)
    model, limits = run.model, settings_of(run.network).limits
    if entry_of(run.network).subgraph != 0:
        raise InputError(f"{model.source}: TFLM runs only the main subgraph, not other signatures")
    check = check_tflm(model, limits, target=target)
    content, size = model.content, None
    if all(problem.loads for problem in check.problems):
        content = with_offline_plan(model, limits, target=target)
        size = measure_arena(content, limits, target=target).sufficient_bytes
    if size is None:
        problem = min(check.problems, key=lambda each: each.loads)
        raise InputError(
            f"{model.source}: {device.title} cannot run it: {problem}; {problem.remedy}"
        )
    if run.arithmetic != device.arithmetic:
        raise InputError(
            f"{device.name} is bit-exact with {device.arithmetic}, so a self-test recorded with "
            f"{run.arithmetic} could fail on it; use --arithmetic {device.arithmetic}"
        )

    variables = check.resource_variables
    more = _FOR_OWN_INTERPRETER.format(
        name=name, NAME=name.upper(), size=len(content), variables=variables
    )
    files = interface_files(run, name, size, more)
    files[f"{name}.cc"] = _glue(model, name, variables)
    files[f"{name}_data.cc"] = _array(content, name)
    contents = {each: text.encode("ascii") for each, text in files.items()}
    write_folder(folder, contents, f"firmware --name {name}", [*keep, model.source], force)
    return Firmware(list(files), len(content), size)


def _array(content: bytes, name: str) -> str:
    return (
        f'// Written by motelite.\n#include "{name}.h"\n\n'
        f"alignas(16) const unsigned char {name}_data[] = {{\n"
        f"{c_text.rows([f'0x{byte:02x}' for byte in content])}\n}};\n"
    )


def _glue(model: Model, name: str, variables: int) -> str:
    ops = {op.name for graph in model.subgraphs for op in graph.operators}
    resolver, *additions = resolver_code(ops, variables=0)
    create = f"tflite::MicroResourceVariables::Create(allocator, {variables})"
    # A CIRCULAR_BUFFER ends a run early until it has filled, which is no error.
    excused = "status == tflite::kTfLiteAbort ? kTfLiteOk : " if "CIRCULAR_BUFFER" in ops else ""
    return filled(
        "model.cc",
        name,
        resolver=resolver,
        add_ops=(f"        {line}" for line in additions),
        variables=create if variables else "nullptr",
        ports=(
            f"{port.c_type} *{name}_{port.label}(void *) {{\n    return interpreter ? "
            f"values_of<{port.c_type}>(interpreter->{port.role}({port.position})) : nullptr;\n}}"
            for port in ports_of(model.main)
        ),
        status=f"{excused}status",
    )
