"""StableHLO's pad, gather, scatter and reduce window."""

import pytest

import motelite
from motelite.schema.errors import LimitError, ModelError, OpError
from tests.kernels.direct import PICKS, ROW, ZERO, call, quantized, silently
from tests.support.builder import Tensor, one_op

PAD = {"edge_padding_low": (1,), "edge_padding_high": (0,), "interior_padding": (0,)}
GATHER = {"collapsed_slice_dims": (0,), "start_index_map": (0,), "slice_sizes": (1,)}
GATHER |= {"index_vector_dim": 1}
SCATTER = {"inserted_window_dims": (0,), "scatter_dims_to_operand_dims": (0,)}
SCATTER |= {"index_vector_dim": 1}
WINDOW = {"window_dimensions": (2,), "region": ("STABLEHLO_ADD",)}


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("STABLEHLO_PAD", [ROW, ZERO], {}, "an entry per axis"),
        ("STABLEHLO_PAD", [ROW, ZERO], PAD | {"interior_padding": (-1,)}, "at least 0"),
        ("STABLEHLO_PAD", [ROW, ROW], PAD, "must hold one value"),
        ("STABLEHLO_GATHER", [ROW, PICKS], GATHER | {"index_vector_dim": 2}, "has no axis 2"),
        ("STABLEHLO_GATHER", [ROW, PICKS], GATHER | {"index_vector_dim": 0}, "does not fit"),
        ("STABLEHLO_GATHER", [ROW, PICKS], GATHER | {"start_index_map": (1,)}, "rank 1"),
        ("STABLEHLO_GATHER", [ROW, PICKS], GATHER | {"offset_dims": (0,)}, "kept or dropped"),
        ("STABLEHLO_GATHER", [ROW, PICKS], GATHER | {"slice_sizes": (4,)}, "exceed"),
        ("STABLEHLO_GATHER", [ROW, PICKS], GATHER | {"slice_sizes": (0,)}, "must have size 1"),
        ("STABLEHLO_SCATTER", [ROW, PICKS, ROW], SCATTER, r"must have shape \[2\]"),
        ("STABLEHLO_SCATTER", [ROW, PICKS, ROW], SCATTER | {"region": ("SUB",)}, "one op"),
        ("STABLEHLO_REDUCE_WINDOW", [ROW, ZERO], WINDOW | {"region": ()}, "one op"),
        ("STABLEHLO_REDUCE_WINDOW", [ROW, ZERO], WINDOW | {"region": ("LOGICAL_OR",)}, "bool"),
        ("STABLEHLO_REDUCE_WINDOW", [ROW, ZERO], WINDOW | {"window_strides": (0,)}, "at least 1"),
        ("STABLEHLO_REDUCE_WINDOW", [ROW, ZERO], WINDOW | {"padding": (1,)}, "two entries"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_a_region_must_be_a_subgraph_of_the_model():
    inputs, output = [Tensor("float32", (3,)), Tensor("float32")], Tensor("float32", (2,))
    model = one_op("STABLEHLO_REDUCE_WINDOW", inputs, [output], {"body_subgraph_index": 1})
    with pytest.raises(ModelError, match="STABLEHLO_REDUCE_WINDOW: subgraph"):
        motelite.load(model)


def test_a_vast_result_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="tensor_bytes"):
        call("STABLEHLO_REDUCE_WINDOW", ROW, ZERO, **WINDOW, padding=(2**50, 0))


def test_a_sum_that_would_ignore_a_zero_point_is_refused_unless_a_runtime_is_named():
    inputs = quantized([4, 5], 0.5, 3), quantized(3, 0.5, 3)
    with pytest.raises(OpError, match="--arithmetic litert"):
        silently("STABLEHLO_REDUCE_WINDOW", *inputs, **WINDOW)
    with pytest.warns(UserWarning, match="combined as they are"):
        assert call("STABLEHLO_REDUCE_WINDOW", *inputs, **WINDOW).tolist() == [12]
