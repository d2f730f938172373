"""Finding every op of a model that cannot run here, so that one error lists them all."""

from collections import defaultdict
from collections.abc import Mapping

from motelite.interpreter.graph import op_label
from motelite.interpreter.settings import Settings
from motelite.kernels.registry import why_unsupported
from motelite.schema.errors import OpError
from motelite.schema.model import OMITTED, Model, Subgraph
from motelite.schema.tensor import DTYPES

_PLACES_SHOWN = 4
_TYPE_REMEDIES = {
    "string": "turn text into numbers before the model, and convert the numeric part alone",
    "variant": "convert with static shapes, so that tensor lists become plain tensors",
}


def require_supported(model: Model, entry: int, settings: Settings) -> None:
    """Refuse if the subgraph `entry`, or any that it calls, has an op or type with no kernel."""
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    reached = {number: model.subgraphs[number] for number in reachable_subgraphs(model, entry)}
    for number, subgraph in reached.items():
        for index, op in enumerate(subgraph.operators):
            if settings.kernel_for(op.name) is None:
                places[op.name, why_unsupported(op)].append(op_label(number, index))
            elif problem := _type_problem(subgraph, op.inputs + op.outputs):
                places[op.name, problem].append(op_label(number, index))
    for subgraph in () if places else reached.values():
        if problem := _type_problem(subgraph, subgraph.inputs + subgraph.outputs):
            places["the model", problem] = ["an input or output"]
    if places:
        raise OpError(f"{model.source}: cannot run: {listed(places)}")


def listed(places: Mapping[tuple[str, str], list[str]]) -> str:
    """Each op's name and problem, with the labels of the ops that have them."""
    return ". ".join(f"{name} ({_some(at)}) {problem}" for (name, problem), at in places.items())


def reachable_subgraphs(model: Model, entry: int) -> list[int]:
    found, waiting = {entry}, [entry]
    while waiting:
        called = {
            callee for op in model.subgraphs[waiting.pop()].operators for callee in op.subgraphs
        }
        waiting += called - found
        found |= called
    return sorted(found)


def _type_problem(subgraph: Subgraph, tensors: tuple[int, ...]) -> str | None:
    types = (subgraph.tensors[tensor].type for tensor in tensors if tensor != OMITTED)
    if lacking := next((name for name in types if name not in DTYPES), None):
        remedy = _TYPE_REMEDIES.get(lacking, "convert the model to float32 or integer types")
        return f"needs {lacking} tensors; {remedy}"
    return None


def _some(places: list[str]) -> str:
    hidden = len(places) - _PLACES_SHOWN
    return ", ".join(places[:_PLACES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
