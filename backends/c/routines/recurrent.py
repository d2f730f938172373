"""LSTM in the form that TFLM runs, and SVDF."""

import math

import numpy as np

from motelite.backends.c.routine import OUTPUT, CCall, CRoutine, CSite, CSlot, Struct, Value
from motelite.backends.c.routines.parts import fill_call, stage_struct, weighting_struct
from motelite.backends.c.routines.values import sigmoid_struct
from motelite.kernels.common.checks import require
from motelite.kernels.common.lookup import Sigmoid16, every_value
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.kernels.recurrent.lstm_cell import FloatLstm, IntegerLstm, Lstm, StatelessLstm
from motelite.kernels.recurrent.products import FloatProduct, IntegerProduct, Product
from motelite.kernels.recurrent.svdf import STATE_AT, SvdfParams
from motelite.schema.tensor import Array

_FUNCTIONS = {"TANH": "tanh", "LOGISTIC": "logistic"}  # any other activation is a clamp
# The multiplier and shift that bring a value of each number of integer bits to thirds of 2**-12.
_TABLE_STEPS = [(3 << max(bits - 3, 0), max(3 - bits, 0)) for bits in (3, 4, *range(16))]


def _product_struct(product: Product, input_type: str) -> Struct:
    weights, bias = product.weights, product.bias
    if type(product) is FloatProduct:
        weighting = weighting_struct((input_type, "float32", "float32"), bias, Clamp())
    else:
        require(type(product) is IntegerProduct, "has no C kernel for such weights")
        assert isinstance(product, IntegerProduct)
        weights = _narrowest(weights)
        weighting = weighting_struct(
            (input_type, weights.dtype.name, "int32"), bias, product.output
        )
    return Struct("product", columns=weights.shape[1], weights=weights, weighting=weighting)


def _narrowest(weights: Array) -> Array:
    narrow = (weights.astype(kind) for kind in (np.int8, np.int16))
    return next((each for each in narrow if (each == weights).all()), weights.astype(np.int32))


def _activation_struct(name: str) -> Struct:
    clamp = Clamp() if name in _FUNCTIONS else Clamp.of(name)
    function = f"mote_float_{_FUNCTIONS.get(name, 'positive')}"
    return Struct("activation", function=function, low=clamp.low, high=clamp.high)


def _sigmoid(table: Array, is_tanh: bool) -> Struct:
    """The formula that gives this table, if one does: the table itself takes 128 KB."""
    inputs = every_value("int16")
    formulas = (Sigmoid16(is_tanh, 0, multiplier, shift) for multiplier, shift in _TABLE_STEPS)
    close = (each for each in formulas if np.array_equal(each(inputs[::61]), table[::61]))
    exact = (each for each in close if np.array_equal(each(inputs), table))
    return sigmoid_struct(next(exact, None) or table)


def _lstm_call(function: str, lstm: Lstm, site: CSite, **how: Value) -> list[CCall]:
    require(lstm.is_plain, "has no C kernel for peepholes, projection, layer norm or CIFG")
    timeline, kind = lstm.timeline, site.inputs[lstm.input_at].type
    require(lstm.width == lstm.cells, "has no C kernel for this form")
    struct = Struct(
        "lstm",
        steps=timeline.steps,
        batches=timeline.batches,
        cells=lstm.cells,
        step_stride=timeline.batches if timeline.time_major else 1,
        batch_stride=1 if timeline.time_major else timeline.steps,
        from_input=_product_struct(lstm.from_input, kind),
        from_hidden=_product_struct(lstm.from_hidden, kind),
    )
    places, calls = {at: CSlot("input", at) for at in (lstm.hidden_at, lstm.cell_at)}, []
    for at, value in lstm.starting_state.items() if isinstance(lstm, StatelessLstm) else ():
        places[at] = site.scratch(site.inputs[at].nbytes)
        calls.append(fill_call(places[at], site.inputs[at], value))
    x, (hidden, cell) = CSlot("input", lstm.input_at), places.values()
    run = CCall(function, lstm=struct, **how, x=x, hidden=hidden, cells=cell, output=OUTPUT)
    return [*calls, run]


def _integer_lstm(lstm: IntegerLstm, site: CSite) -> list[CCall]:
    cell = Struct(
        "integer_cell",
        logistic=_sigmoid(lstm.forget_gate.table, False),
        tanh=_sigmoid(lstm.candidate_gate.table, True),
        squash=_sigmoid(lstm.squash, True),
        kept=stage_struct(lstm.kept),
        admitted=stage_struct(lstm.admitted),
        emitted=stage_struct(lstm.emitted),
        low=lstm.cell_low,
        high=lstm.cell_high,
    )
    return _lstm_call("integer_lstm", lstm, site, cell=cell)


def _float_lstm(lstm: FloatLstm, site: CSite) -> list[CCall]:
    candidate, squash = map(_activation_struct, (lstm.candidate_gate.activation, lstm.squash))
    clip = float(lstm.cell_clip)
    return _lstm_call("float_lstm", lstm, site, candidate=candidate, squash=squash, clip=clip)


def _svdf(svdf: SvdfParams, site: CSite) -> list[CCall]:
    state, (units, rank, memory) = site.inputs[STATE_AT], svdf.time_weights.shape
    weights, bias = svdf.time_weights.reshape(units, rank * memory), svdf.bias
    require(math.prod(state.shape), "has an empty state")
    stage: OutputStage
    if isinstance(svdf.output, Requantization):
        bias = bias - svdf.state_zero_point * weights.sum(axis=1)
        weights, stage, activation = _narrowest(weights), svdf.output, "NONE"
    else:
        stage, activation = Clamp(), svdf.output
    types = (state.type, weights.dtype.name, site.outputs[0].type)
    weighting = weighting_struct(types, bias, stage)
    struct = Struct(
        "svdf",
        batches=svdf.batches,
        units=units,
        rank=rank,
        memory=memory,
        width=state.dtype.itemsize,
        state_zero_point=svdf.state_zero_point,
        features=_product_struct(svdf.features, site.inputs[0].type),
        history=Struct("product", columns=rank * memory, weights=weights, weighting=weighting),
        activation=_activation_struct(activation),
    )
    x, history = CSlot("input"), CSlot("input", STATE_AT)
    return [CCall("filter_history", svdf=struct, input=x, state=history, output=OUTPUT)]


ROUTINES = (
    CRoutine(IntegerLstm, "recurrent", _integer_lstm),
    CRoutine(StatelessLstm, "recurrent", _integer_lstm),
    CRoutine(FloatLstm, "recurrent", _float_lstm),
    CRoutine(SvdfParams, "recurrent", _svdf),
)
