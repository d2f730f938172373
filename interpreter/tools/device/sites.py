"""Each op of a model with its operands as the file declares them, whether or not it can run."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from motelite.interpreter.graph import Step
from motelite.interpreter.loader import configure_alone
from motelite.interpreter.settings import Settings
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.window import Window
from motelite.kernels.kernel import Kernel
from motelite.schema.errors import LimitError, OpError
from motelite.schema.model import OMITTED, Operator
from motelite.schema.tensor import ABSENT, TensorSpec


class OpSite:
    """`tensors` are those of its subgraph. A model's ops share one `budget`."""

    def __init__(
        self, subgraph: int, index: int, op: Operator, tensors: Sequence[TensorSpec], budget: Budget
    ) -> None:
        self.subgraph, self.index, self.op = subgraph, index, op
        self._tensors, self._budget = tensors, budget
        self.inputs, self.outputs, self.intermediates = (
            tuple(ABSENT if tensor == OMITTED else tensors[tensor] for tensor in operands)
            for operands in (op.inputs, op.outputs, op.intermediates)
        )

    def input(self, position: int) -> TensorSpec:
        return self.inputs[position] if position < len(self.inputs) else ABSENT

    @property
    def output(self) -> TensorSpec:
        return self.outputs[0] if self.outputs else ABSENT

    @property
    def kernel(self) -> Kernel | None:
        """None if the op is malformed, or cannot be configured without the rest of the model."""
        return self._alone.kernel if isinstance(self._alone, Step) else None

    @property
    def computed_outputs(self) -> tuple[TensorSpec, ...]:
        """As they follow from the inputs, or none without a `kernel`."""
        return self._alone.outputs if isinstance(self._alone, Step) else ()

    @property
    def malformation(self) -> str:
        return self._alone if isinstance(self._alone, str) else ""

    @cached_property
    def _alone(self) -> Step | str | None:
        limits = self._budget.limits
        try:
            return configure_alone(
                self.op, self._tensors, Settings("tflm", limits=limits), self._budget
            )
        except OpError as error:
            return str(error)
        except LimitError:  # one op may be too large to run here, but the tables must fit
            if self._budget.bytes > limits.tensor_bytes:
                raise
            return None


def window_of(site: OpSite) -> Window | None:
    """How a convolution's filter slides, if its shapes and options make sense.

    That of a TRANSPOSE_CONV slides over the op's output.
    """
    image, weights, result = site.input(0), site.input(1), site.output
    if site.op.name == "TRANSPOSE_CONV":
        image, result = site.output, site.input(2)
    if not all(spec.rank == 4 and spec.size for spec in (image, weights, result)):
        return None
    option = site.op.options.get
    stride = tuple(option(f"stride_{axis}", 0) for axis in "hw")
    dilation = tuple(option(f"dilation_{axis}_factor", 1) for axis in "hw")
    try:
        return Window.of(
            option("padding", ""), image.shape[1:3], weights.shape[1:3], stride, dilation
        )
    except OpError:
        return None


def resource_variables(sites: Iterable[OpSite]) -> dict[str, TensorSpec | None]:
    """The model's resource variables by name, each with the largest value that it is seen with."""
    variables: dict[str, TensorSpec | None] = {}
    names: dict[TensorSpec, str] = {}
    for site in sites:
        if site.op.name == "VAR_HANDLE":
            parts = (site.op.options.get(key) for key in ("container", "shared_name"))
            names[site.output] = "/".join(str(part) for part in parts if part)
            variables.setdefault(names[site.output], None)
        elif site.op.name in ("ASSIGN_VARIABLE", "READ_VARIABLE") and site.input(0) in names:
            value = site.output if site.outputs else site.input(1)
            name = names[site.input(0)]
            variables[name] = max(variables[name] or value, value, key=lambda spec: spec.size)
    return variables
