import numpy as np
import pytest
import tflite

from motelite.schema.errors import ModelError
from motelite.schema.reader import read_model
from tests.schema.samples import Handmade, calling, floats, fully_connected, holding
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op


def operator_of(name, options):
    graph = Graph([Op(name, floats(1), floats(1), options)])
    return read_model(build(graph, calling(), calling())).main.operators[0]


def test_reads_the_graph_signatures_and_metadata():
    model = read_model(fully_connected(metadata={"note": b"\0\1"}, description="tiny"), "fc.tflite")
    assert (model.source, model.description, model.dialect) == ("fc.tflite", "tiny", "tflite")
    assert model.metadata == {"note": b"\0\1"}
    assert (model.main.name, model.main.inputs, model.main.outputs) == ("main", (0,), (3,))
    (signature,) = model.signatures
    assert (signature.key, signature.inputs, signature.outputs) == ("run", {"in": 0}, {"out": 3})
    x, weights, _, _ = model.main.tensors
    assert (x.name, x.type, x.shape, x.value) == ("x", "int8", (1, 4), None)
    assert (x.quantization.scales.tolist(), x.quantization.zero_points.tolist()) == ([0.5], [-3])
    assert weights.value.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize(
    ("name", "written", "defaults"),
    [
        (
            "CONV_2D",
            {"padding": "VALID", "stride_w": 2, "fused_activation_function": "RELU6"},
            {"stride_h": 0, "dilation_w_factor": 1, "dilation_h_factor": 1}
            | {"quantized_bias_type": "float32"},
        ),
        ("SUB", {}, {"fused_activation_function": "NONE", "pot_scale_int16": True}),
        ("RESHAPE", {"new_shape": (2, -1)}, {}),
        ("SQUEEZE", {}, {"squeeze_dims": ()}),
        ("MEAN", {"keep_dims": True}, {}),
        ("ARG_MAX", {"output_type": "int64"}, {}),
        ("VAR_HANDLE", {"shared_name": "état"}, {"container": ""}),
        ("STABLEHLO_TRANSPOSE", {"permutation": (1, 0)}, {}),
        ("INSTANCE_NORM", {"epsilon": 0.25, "fused_activation_function": "RELU"}, {}),
        ("RMS_NORM", {"epsilon": 0.5}, {}),
        ("MyOp", {"size": 3, "gain": 0.5, "on": True, "more": {"axes": (1, "x")}}, {}),
    ],
)
def test_options(name, written, defaults):
    operator = operator_of(name, written)
    assert (operator.name, operator.is_custom) == (name, name == "MyOp")
    assert operator.options == written | defaults


def test_a_missing_options_table_gives_no_options():
    assert operator_of("CONV_2D", None).options == {}


def test_another_ops_options_table_is_ignored():
    file = Handmade()
    operator = file.table(
        "Operator",
        builtin_options_type=tflite.BuiltinOptions.MulOptions,
        builtin_options=file.table("MulOptions", fused_activation_function=1),
    )
    content = file.model(codes=[file.table("OperatorCode")], operators=[operator])
    (add,) = read_model(content).main.operators
    assert (add.name, add.options) == ("ADD", {})


def test_an_unknown_enum_value_is_refused():
    with pytest.raises(ModelError, match="op 0: its option padding has the unknown value 9"):
        operator_of("CONV_2D", {"padding": 9})


@pytest.mark.parametrize(
    "data",
    [b"", b"\x01", b"raw bytes", b"\x07\x04\x01", b"a\0\x01\x03\x01\x01\x01\x00\x24\x02\x24\x01"],
    ids=["none", "short", "text", "a number", "a map inside itself"],
)
def test_custom_data_that_is_no_map_is_kept_as_bytes(data):
    operator = operator_of("MyOp", data)
    assert (operator.options, operator.custom_data) == ({}, data)


@pytest.mark.parametrize(
    ("name", "options", "subgraphs"),
    [
        ("WHILE", {"cond_subgraph_index": 2, "body_subgraph_index": 1}, (2, 1)),
        ("IF", {"then_subgraph_index": 1, "else_subgraph_index": 2}, (1, 2)),
        ("CALL_ONCE", {"init_subgraph_index": 2}, (2,)),
        ("STABLEHLO_COMPOSITE", {"decomposition_subgraph_index": 1}, (1,)),
    ],
)
def test_called_subgraphs(name, options, subgraphs):
    assert operator_of(name, options).subgraphs == subgraphs


@pytest.mark.parametrize(
    ("identifier", "deprecated", "code", "name"),
    [
        (b"TFL3", 3, 0, "CONV_2D"),
        (b"TFL3", 0, 3, "CONV_2D"),
        (b"TFL3", 127, 150, "GELU"),
        (b"TFL3", 127, 999, "UNKNOWN_OP_999"),
        (b"TFL3", -2, -2, "UNKNOWN_OP_-2"),
        (b"CIR0", -2, 0, "INSTANCE_NORM"),
        (b"CIR0", 127, -7, "ROPE"),
    ],
)
def test_either_opcode_field_names_the_op(identifier, deprecated, code, name):
    file = Handmade()
    codes = [file.table("OperatorCode", deprecated_builtin_code=deprecated, builtin_code=code)]
    content = file.model(codes=codes, operators=[file.table("Operator")], identifier=identifier)
    assert read_model(content).main.operators[0].name == name


@pytest.mark.parametrize(
    ("type_id", "name"), [(5, "string"), (14, "variant"), (18, "bfloat16"), (99, "unknown_type_99")]
)
def test_a_type_that_we_cannot_hold_loads_without_a_value(type_id, name):
    file = Handmade()
    tensors = [file.table("Tensor", type=type_id, buffer=1)]
    content = file.model(tensors=tensors, buffers=[file.table("Buffer", data=b"abc")], outputs=(0,))
    (tensor,) = read_model(content).main.tensors
    assert (tensor.type, tensor.value) == (name, None)


@pytest.mark.parametrize(
    ("identifier", "slots", "feature"),
    [
        (b"CIR0", {10: ("Int8", 1)}, "weight compression"),
        (b"CIR0", {1: ("Int8", -2)}, "GGML_Q4_0"),
        (b"CIR0", {1: ("Int8", -6)}, "MXFP4"),
        (b"TFL3", {10: ("Uint32", 256)}, "external file"),
    ],
)
def test_tensor_extensions_are_refused_by_name(identifier, slots, feature):
    file = Handmade()
    with pytest.raises(ModelError, match=f"tensor 0: .*{feature} is not supported"):
        read_model(file.model(tensors=[file.slots(slots)], identifier=identifier))


def test_subgraph_slot_five_is_a_data_format_only_in_circle():
    def content(identifier):
        file = Handmade()
        return file.model(subgraph=file.slots({5: ("Int32", 1)}), identifier=identifier)

    assert read_model(content(b"TFL3")).main.operators == ()
    with pytest.raises(ModelError, match="channels-first data_format"):
        read_model(content(b"CIR0"))


def test_absent_shapes_omitted_inputs_and_variables():
    state = Tensor("float32", (1, 2), is_variable=True, shape_signature=(-1, 2))
    graph = read_model(one_op("MyOp", [Tensor("int32", None), None, state], floats(1))).main
    assert graph.operators[0].inputs == (0, -1, 1)
    shapeless, variable, _ = graph.tensors
    assert (shapeless.shape, shapeless.shape_signature, shapeless.quantization) == ((), None, None)
    assert (variable.is_variable, variable.value, variable.shape_signature) == (True, None, (-1, 2))


def test_a_bias_may_declare_its_weights_axis_and_one_zero_point():
    bias = constant([1, 2], [0.5, 0.25], [3], axis=3)
    quantization = read_model(holding(bias)).main.tensors[0].quantization
    assert (quantization.axis, quantization.zero_points.tolist()) == (0, [3, 3])


@pytest.mark.parametrize(
    ("type", "scale"), [("float32", 0), ("float32", np.nan), ("int32", 0), ("int8", [])]
)
def test_placeholder_scales_are_no_quantization(type, scale):
    assert read_model(holding(Tensor(type, (2,), scale))).main.tensors[0].quantization is None
