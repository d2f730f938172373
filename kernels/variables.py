"""VAR_HANDLE, READ_VARIABLE and ASSIGN_VARIABLE: named state that any subgraph may use."""

from collections.abc import Sequence
from urllib.parse import quote

from motelite.kernels.common.checks import require, require_same_type, require_type, value_of
from motelite.kernels.common.copy import Copy, Move
from motelite.kernels.kernel import Kernel, Node, State
from motelite.schema.tensor import TensorSpec


class VarHandle(Kernel):
    types = ("resource",)
    container: str = ""
    shared_name: str = ""

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node.operands(0)
        require_type(node.output, "resource")
        # Quoted, so that names stay distinct here and as the members of an .npz file.
        name = "/".join(quote(part, safe="") for part in (self.container, self.shared_name))
        return [node.output.with_value(node.model.variable_handle(name))]


class ReadVariable(Kernel):
    types = ("any",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (handle,) = node.operands(1)
        variable = _variable(node, handle, node.output)
        self.state = [variable]
        # The operands are the handle, the output and the variable.
        self.params = Copy((Move.whole(variable.spec.size, source=2),))
        return [node.output.with_shape(variable.spec.shape)]


class AssignVariable(Kernel):
    types = ("any",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        handle, value = node.operands(2)
        variable = _variable(node, handle, value)
        require(
            value.shape == variable.spec.shape,
            f"{value} is assigned to {variable.spec}, but a variable cannot change its shape",
        )
        self.state = [variable]
        self.params = Copy((Move.whole(value.size, source=1),))
        return node.results(0)


def _variable(node: Node, handle: TensorSpec, use: TensorSpec) -> State:
    require_type(handle, "resource")
    require(handle.size == 1, f"{handle} must hold one handle")
    spec = node.model.variable(value_of(handle).item(), use)
    require_same_type(spec, use)
    return State(spec, f"variable {spec.name}")


KERNELS = {
    "ASSIGN_VARIABLE": AssignVariable(),
    "READ_VARIABLE": ReadVariable(),
    "VAR_HANDLE": VarHandle(),
}
