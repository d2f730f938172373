"""IF, WHILE, CALL_ONCE, STABLEHLO_CASE and STABLEHLO_COMPOSITE: the ops that run subgraphs."""

from collections.abc import Iterable, Sequence

from motelite.kernels.common.checks import require, require_same_type, require_scalar, require_type
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Callee, Caller, ControlKernel, Node, State
from motelite.schema.tensor import TensorSpec

NO_SUBGRAPH = -1


class _Call(ControlKernel):
    types = ("any",)

    def _outputs_of(
        self, node: Node, subgraphs: Iterable[int], arguments: Sequence[TensorSpec], *others: Callee
    ) -> Sequence[TensorSpec]:
        """The op's outputs, which may come from any one of the subgraphs, or of `others`."""
        sources = [*others, *(node.model.configure_call(each, arguments) for each in subgraphs)]
        firsts = sources[0].outputs
        for source in sources:
            declared = node.results(len(source.outputs))
            for result, output, first in zip(source.outputs, declared, firsts, strict=True):
                require_same_type(output, result)
                is_alike = (result.shape, result.handle) == (first.shape, first.handle)
                self.shapes_known &= source.shapes_known and is_alike
        return list(map(TensorSpec.standing_for, node.outputs, firsts))


class If(_Call):
    then_subgraph_index: int = NO_SUBGRAPH
    else_subgraph_index: int = NO_SUBGRAPH

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        condition, *arguments = node.operands(max(len(node.inputs), 1))
        _require_condition(condition)
        branches = (self.then_subgraph_index, self.else_subgraph_index)
        return self._outputs_of(node, branches, arguments)

    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays:
        branch = self.then_subgraph_index if inputs[0].item() else self.else_subgraph_index
        return caller.call(branch, inputs[1:])


class Case(_Call):
    """Input 0 is the index of a branch. An index that is out of range means the last one."""

    branch_subgraph_indices: tuple[int, ...] = ()

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        index, *arguments = node.operands(max(len(node.inputs), 1))
        require_type(index, "int32")
        require_scalar(index)
        return self._outputs_of(node, dict.fromkeys(self.branch_subgraph_indices), arguments)

    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays:
        index, branches = inputs[0].item(), self.branch_subgraph_indices
        return caller.call(branches[index if 0 <= index < len(branches) else -1], inputs[1:])


class While(_Call):
    cond_subgraph_index: int = NO_SUBGRAPH
    body_subgraph_index: int = NO_SUBGRAPH

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        condition = node.model.configure_call(self.cond_subgraph_index, node.inputs).outputs
        require(len(condition) == 1, f"the condition gives {len(condition)} outputs instead of one")
        _require_condition(condition[0])
        # The body may never run, and then the inputs are the outputs.
        return self._outputs_of(node, [self.body_subgraph_index], node.inputs, Callee(node.inputs))

    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays:
        values = inputs
        while True:
            (condition,) = caller.call(self.cond_subgraph_index, values, counted=False)
            require(condition.size == 1, "the condition must give one value")
            if not condition.item():
                return values
            values = caller.call(self.body_subgraph_index, values)


class Composite(_Call):
    """Runs the op's decomposition into simpler ops."""

    decomposition_subgraph_index: int = NO_SUBGRAPH

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        return self._outputs_of(node, [self.decomposition_subgraph_index], node.inputs)

    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays:
        return caller.call(self.decomposition_subgraph_index, inputs)


class CallOnce(_Call):
    """Runs a subgraph that sets resource variables, on the first run after a reset."""

    init_subgraph_index: int = NO_SUBGRAPH

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        callee = node.model.configure_call(self.init_subgraph_index, node.operands(0))
        require(not callee.outputs, "the subgraph that it calls must have no outputs")
        self.state = [State(TensorSpec("bool"), f"called {self.init_subgraph_index}")]
        return node.results(0)

    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays:
        (called,) = state
        if not called:
            caller.call(self.init_subgraph_index, ())
            called[...] = True
        return ()


def _require_condition(spec: TensorSpec) -> None:
    require_type(spec, "bool")
    require(spec.size == 1, f"the condition {spec} must hold one value")


KERNELS = {
    "CALL_ONCE": CallOnce(),
    "IF": If(),
    "STABLEHLO_CASE": Case(),
    "STABLEHLO_COMPOSITE": Composite(),
    "WHILE": While(),
}
