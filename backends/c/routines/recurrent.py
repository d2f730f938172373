"""LSTM in the form that TFLM runs, and SVDF."""

import math

import numpy as np

from motelite.backends.c.routine import INPUT, OUTPUT, Call, Site, Struct, Value, routine
from motelite.backends.c.routines.elementwise import sigmoid_struct
from motelite.backends.c.routines.structs import dot_struct, fill_call, stage_struct
from motelite.backends.slot import Slot
from motelite.kernels.common.checks import require
from motelite.kernels.common.lookup import Sigmoid16, every_value
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.kernels.recurrent.lstm_cell import FloatLstm, IntegerLstm, Lstm, StatelessLstm
from motelite.kernels.recurrent.products import FloatProduct, IntegerProduct, Product
from motelite.kernels.recurrent.svdf import STATE_AT, SvdfParams
from motelite.schema.tensor import Array

_FUNCTIONS = {"TANH": "tanh", "LOGISTIC": "logistic"}  # Any other activation is a clamp.
# For each number of integer bits, the multiplier and shift that give the scale 1 / (3 * 4096).
_INPUT_RESCALES = [(3 << max(bits - 3, 0), max(3 - bits, 0)) for bits in (3, 4, *range(16))]


def _matrix_struct(product: Product, input_type: str) -> Struct:
    weights, bias = product.weights, product.bias
    if type(product) is FloatProduct:
        dot = dot_struct((input_type, "float32", "float32"), bias, Clamp())
    else:
        require(type(product) is IntegerProduct, "has no C kernel for such weights")
        assert isinstance(product, IntegerProduct)
        weights = _narrowest(weights)
        dot = dot_struct((input_type, weights.dtype.name, "int32"), bias, product.output)
    return Struct("matrix", columns=weights.shape[1], weights=weights, dot=dot)


def _narrowest(weights: Array) -> Array:
    narrow = (weights.astype(kind) for kind in (np.int8, np.int16))
    return next((each for each in narrow if (each == weights).all()), weights.astype(np.int32))


def _activation_struct(name: str) -> Struct:
    clamp = Clamp() if name in _FUNCTIONS else Clamp.of(name)
    function = f"mote_float_{_FUNCTIONS.get(name, 'positive')}"
    return Struct("activation", function=function, act_min=clamp.low, act_max=clamp.high)


def _sigmoid(table: Array, is_tanh: bool) -> Struct:
    """Find the formula that gives this table, since the table itself takes 128 KB of flash."""
    inputs = every_value("int16")
    formulas = (Sigmoid16(is_tanh, 0, multiplier, shift) for multiplier, shift in _INPUT_RESCALES)
    close = (each for each in formulas if np.array_equal(each(inputs[::61]), table[::61]))
    exact = (each for each in close if np.array_equal(each(inputs), table))
    return sigmoid_struct(next(exact, None) or table)


def _lstm_call(function: str, lstm: Lstm, site: Site, **args: Value) -> list[Call]:
    require(lstm.is_plain, "has no C kernel for peepholes, projection, layer norm or CIFG")
    timeline, kind = lstm.timeline, site.inputs[lstm.input_at].type
    require(lstm.width == lstm.cells, "has no C kernel for this form")
    struct = Struct(
        "lstm_params",
        steps=timeline.steps,
        batches=timeline.batches,
        cells=lstm.cells,
        step_stride=timeline.batches if timeline.time_major else 1,
        batch_stride=1 if timeline.time_major else timeline.steps,
        input_weights=_matrix_struct(lstm.from_input, kind),
        recurrent_weights=_matrix_struct(lstm.from_hidden, kind),
    )
    states = {position: Slot("input", position) for position in (lstm.hidden_at, lstm.cell_at)}
    calls = []
    for position, value in lstm.starting_state.items() if isinstance(lstm, StatelessLstm) else ():
        states[position] = site.scratch(site.inputs[position].nbytes)
        calls.append(fill_call(states[position], site.inputs[position], value))
    x, (hidden, cell) = Slot("input", lstm.input_at), states.values()
    run = Call(function, lstm=struct, **args, x=x, hidden=hidden, cells=cell, output=OUTPUT)
    return [*calls, run]


@routine
def _integer_lstm(lstm: IntegerLstm | StatelessLstm, site: Site) -> list[Call]:
    cell = Struct(
        "lstm_cell_params",
        logistic=_sigmoid(lstm.forget_gate.table, False),
        tanh=_sigmoid(lstm.candidate_gate.table, True),
        cell_tanh=_sigmoid(lstm.squash, True),
        forget_stage=stage_struct(lstm.kept),
        input_stage=stage_struct(lstm.admitted),
        hidden_stage=stage_struct(lstm.emitted),
        cell_min=lstm.cell_low,
        cell_max=lstm.cell_high,
    )
    return _lstm_call("lstm_integer", lstm, site, cell=cell)


@routine
def _float_lstm(lstm: FloatLstm, site: Site) -> list[Call]:
    gate, cell = map(_activation_struct, (lstm.candidate_gate.activation, lstm.squash))
    clip = float(lstm.cell_clip)
    return _lstm_call("lstm_float", lstm, site, gate=gate, cell=cell, clip=clip)


@routine
def _svdf(svdf: SvdfParams, site: Site) -> list[Call]:
    state, (units, rank, memory_size) = site.inputs[STATE_AT], svdf.time_weights.shape
    weights, bias = svdf.time_weights.reshape(units, rank * memory_size), svdf.bias
    require(math.prod(state.shape), "has an empty state")
    stage: OutputStage
    if isinstance(svdf.output, Requantization):
        bias = bias - svdf.state_zero_point * weights.sum(axis=1)
        weights, stage, activation = _narrowest(weights), svdf.output, "NONE"
    else:
        stage, activation = Clamp(), svdf.output
    types = (state.type, weights.dtype.name, site.outputs[0].type)
    dot = dot_struct(types, bias, stage)
    struct = Struct(
        "svdf_params",
        batches=svdf.batches,
        units=units,
        rank=rank,
        memory_size=memory_size,
        width=state.dtype.itemsize,
        state_zero_point=svdf.state_zero_point,
        feature_weights=_matrix_struct(svdf.features, site.inputs[0].type),
        time_weights=Struct("matrix", columns=rank * memory_size, weights=weights, dot=dot),
        activation=_activation_struct(activation),
    )
    return [Call("svdf", svdf=struct, input=INPUT, state=Slot("input", STATE_AT), output=OUTPUT)]
