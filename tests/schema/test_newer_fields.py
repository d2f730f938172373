"""Nothing in a file that could change a result is passed over."""

import importlib
import inspect
import re
import struct

import numpy as np
import pytest
import tflite

import motelite
from motelite.schema.dialects import TFLITE
from motelite.schema.options import read_options
from motelite.schema.reader import read_model
from motelite.schema.slots import ModelSlot, OperatorSlot, SubgraphSlot
from motelite.schema.tables import Flatbuffer
from tests.support import oracles
from tests.support.builder import Tensor, build, constant, one_op
from tests.support.compression import HUFFMAN, PALETTE, PRUNING, operands
from tests.support.registry import all_kernels
from tests.support.tables import members

SPEC = {"spec": "int2_fp32_int4_e8m0_drq", "act_dilation": 0}
# Options that no kernel has a field for, and why that is safe.
UNHEEDED = {
    # The tensors' shapes and types say the same.
    *("depth_multiplier", "diagonal_recurrent_tensors", "in_data_type", "out_data_type"),
    *("output_type", "out_type", "idx_out_type"),
    # Promises about the input.
    *("validate_indices", "unique_indices", "indices_are_sorted"),
    # The reader turns these into the option `region`.
    *("update_computation_subgraph_index", "body_subgraph_index"),
    # A composite's decomposition is its whole meaning.
    *("name", "version", "composite_attributes", "composite_attributes_format"),
}


def dense(options=None, type="int4", scale=0.5, **fields):
    weights = constant(np.ones((4, 32)), scale, type=type, **fields)
    inputs = [Tensor("float32", (1, 32)), weights, None]
    return one_op("FULLY_CONNECTED", inputs, [Tensor("float32", (1, 4))], options or {})


def with_byte(content, table, slot, value):
    changed = bytearray(content)
    struct.pack_into("B", changed, table.find(slot), value)
    return bytes(changed)


def first_subgraph(content):
    return Flatbuffer(content).root().tables(ModelSlot.SUBGRAPHS)[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dense({"slot_6": 1}), "op 0: its FullyConnectedOptions has a field in slot 6"),
        (dense({"slot_50": 1}), "slot 50"),
        (one_op("MAXIMUM", [], [], {"slot_0": 1}), "MaximumMinimumOptions has a field in slot 0"),
        (one_op("RMS_NORM", [], [], {"slot_1": 1}), "RmsNormOptions has a field in slot 1"),
        (dense(extra={"slot_7": 1}), "tensor 1: its quantization table has a field in slot 7"),
        (dense(extra={"details_type": 9}), "unknown kind 9 of quantization"),
        (dense(scale=[1] * 4, block_size=32, extra={"slot_4": 1}), "blockwise.* in slot 4"),
        (dense(scale=[1] * 4, block_shape=[32]), r"blocks of \[32\] do not tile"),
        (dense(scale=[1] * 4, block_shape=[0, 32]), "do not tile"),
        (dense(scale=[1] * 4, block_shape=[2, 32]), r"cannot quantize \[2, 1\] blocks"),
        (dense({"quant_spec": b"junk"}), "quant_spec is not a FlexBuffer map"),
        (dense({"quant_spec": SPEC | {"spec": "int1"}}, "int2"), "quant_spec 'int1' is not"),
        (dense({"quant_spec": SPEC | {"more": 1}}, "int2"), r"quant_spec .*\['more'\]"),
        (dense({"quant_spec": SPEC | {"act_dilation": -1}}, "int2"), "act_dilation"),
        (dense({"quant_spec": SPEC}), "must be int2"),
        (dense(type="int8", palette=(2, [7])), "index 1 is outside a palette of 1"),
        (dense(type="int8", palette=(8, [7, 7])), "indices have 8 bits"),
        (build(metadata={"COMPRESSION_METADATA": b"x"}), "COMPRESSION_METADATA: .* damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_by_name_or_slot(content, cause):
    with pytest.raises(motelite.MoteliteError, match=cause):
        motelite.load(content, backend="numpy")


def test_an_unknown_member_of_the_options_union():
    content = dense()
    (op,) = first_subgraph(content).tables(SubgraphSlot.OPERATORS)
    with pytest.raises(motelite.ModelError, match="member 200 of BuiltinOptions"):
        read_model(with_byte(content, op, OperatorSlot.OPTIONS_TYPE, 200))


def test_empty_and_retired_fields_are_harmless():
    assert "quant_spec" not in read_model(dense({"quant_spec": b""})).main.operators[0].options
    old = one_op("RESIZE_BILINEAR", [], [], {"slot_0": 8, "slot_1": 8, "align_corners": True})
    assert read_model(old).main.operators[0].options["align_corners"]


@pytest.mark.skipif(not oracles.installed(), reason="needs LiteRT")
def test_the_only_slots_that_litert_has_added():
    source = inspect.getsource(importlib.import_module("ai_edge_litert.schema_py_generated"))
    starts = r"def (\w+Options|\w*Quantization\w*)Start\(builder\):\s+builder.StartObject\((\d+)"
    newer = {
        table: int(count)
        for table, count in re.findall(starts, source)
        if not hasattr(tflite, table)
        or f"StartObject({count})"
        not in inspect.getsource(inspect.getmodule(getattr(tflite, table)))
    }
    assert newer == {
        "BlockwiseQuantization": 4,
        "MultiAxisQuantization": 4,
        "FullyConnectedOptions": 6,
        "StablehloCaseOptions": 1,
    }


def test_every_other_option_is_a_field_of_its_kernel():
    unheeded = set()
    for name, kernel in all_kernels().items():
        if name in members(tflite.BuiltinOperator):
            content = one_op(name, [], [], {})
            (table,) = first_subgraph(content).tables(SubgraphSlot.OPERATORS)
            unheeded |= {
                key for key in read_options(table, name, TFLITE) if not hasattr(kernel, key)
            }
    assert unheeded == UNHEEDED


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (operands(200, bytes(4), np.int8([1, 2])), "unknown method 200"),
        (operands(PALETTE, bytes(1), np.int8([1, 2]), 1, 2), "cannot hold 16 indices"),
        (operands(PALETTE, bytes(2), np.int8([1]), 1, 2), "has 1 bytes, but needs 2"),
        (operands(PRUNING, b"\xff\0", np.int8([1])), "has 1 bytes, but needs 8"),
        (operands(HUFFMAN, bytes(4), np.uint16([0, 0]), 0), "leads past its stream"),
        (operands(HUFFMAN, bytes(4), np.uint16([9, 9]), 0), "or its table"),
        ([Tensor("uint8", (2,)), constant(np.zeros(20, np.uint8))], "must be a constant"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_encodings(inputs, cause):
    with pytest.raises(motelite.OpError, match=cause):
        motelite.load(one_op("TFLM_DECODE", inputs, [Tensor("int8", (4, 4))]), backend="numpy")


def test_palettes_that_tflm_never_reads_are_a_warning():
    inputs = operands(PALETTE, b"\xf0", np.int8([1, 2, 3, 4]), 1, 2)
    with pytest.warns(UserWarning, match="the first one's palette"):
        network = motelite.load(one_op("TFLM_DECODE", inputs, [Tensor("int8", (2, 2))]), "tflm")
    assert network.run().tolist() == [[2, 2], [2, 2]]
