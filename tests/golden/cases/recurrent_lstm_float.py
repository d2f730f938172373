"""The LSTM ops on float32 sequences, with float32 or 8-bit weights."""

import itertools

import numpy as np

from tests.golden.case import Case
from tests.golden.cases._recurrent import (
    ONLY_TANH,
    LstmLayer,
    flag,
    floats,
    sequence_shape,
    state,
    weights,
)
from tests.support.builder import Graph, Op, Tensor, build, one_op
from tests.support.data import random_feeds

KINDS = ("float32", "int8", "uint8")
FEATURES = [
    (),
    ("cifg",),
    ("peephole",),
    ("projection",),
    ("cifg", "peephole", "projection", "projection_bias"),
]
NORMALIZED = [("norm",), ("norm", "cifg", "peephole", "projection", "projection_bias")]
DIAGONAL = [("diagonal",), ("diagonal", "cifg", "peephole")]
TOLERANCE = 1e-4  # the runtimes' logistic and tanh are approximations, and errors feed back


def options(rng, activation="TANH"):
    return {
        "fused_activation_function": activation,
        "cell_clip": rng.choice([0, 0.7, 10]),
        "proj_clip": rng.choice([0, 0.4]),
        "asymmetric_quantize_inputs": flag(rng),
    }


def case(rng, name, model, **fields):
    feeds = random_feeds(rng, model, 3, -2, 2)
    feeds[1][0][0] = 0  # hybrid kernels treat a row of zeros apart
    return Case(name, model, feeds, tolerance=TOLERANCE, **fields)


def unidirectional(rng, op, kind, features, activation="TANH", time_major=None):
    layer, batches = LstmLayer.random(rng, features), rng.randint(1, 4)
    settings, leading = options(rng, activation), (batches,)
    if op != "LSTM":
        settings["time_major"] = flag(rng) if time_major is None else time_major
        settings["diagonal_recurrent_tensors"] = "diagonal" in features
        leading = sequence_shape(rng.randint(1, 5), batches, settings["time_major"])
    inputs = [
        Tensor("float32", (*leading, layer.inputs)),
        *layer.float_parameters(rng, kind),
        *layer.float_states(batches),
        *layer.optional_by_gate("norm", lambda: floats(rng, layer.cells)),
    ]
    return inputs, [Tensor("float32", (*leading, layer.width))], settings


def unidirectional_cases(rng):
    sequence = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    for short, op, more in (("step", "LSTM", []), ("sequence", sequence, DIAGONAL)):
        for kind, features in itertools.product(KINDS, FEATURES + NORMALIZED + more):
            model = one_op(op, *unidirectional(rng, op, kind, features))
            garbage = {} if kind == "float32" else {"tflm": "reads 8-bit weights as floats"}
            yield case(rng, "-".join([short, kind, *features]), model, garbage=garbage)
        for activation in ("RELU", "RELU6", "RELU_N1_TO_1"):
            model = one_op(op, *unidirectional(rng, op, "float32", (), activation))
            yield case(rng, f"{short}-{activation}", model, garbage=ONLY_TANH)
        inputs, outputs, settings = unidirectional(rng, op, "float32", ())
        yield case(rng, f"{short}-20-inputs", one_op(op, inputs[:20], outputs, settings))
    for time_major in (False, True):
        inputs, outputs, settings = unidirectional(rng, sequence, "float32", (), "TANH", time_major)
        yield case(rng, f"time-major-{time_major}", one_op(sequence, inputs, outputs, settings))
    inputs[2].value = inputs[13].value = None
    yield case(rng, "run-time-weights", one_op(sequence, inputs, outputs, settings))


def bidirectional(rng, kind, features, auxiliary, merge):
    settings = options(rng) | {"time_major": flag(rng), "merge_outputs": merge}
    # With merged, batch-major outputs LiteRT looks for later batches' state in the wrong place.
    batches = 1 if merge and not settings["time_major"] else rng.randint(1, 4)
    leading = sequence_shape(rng.randint(2, 5), batches, settings["time_major"])
    forward = LstmLayer.random(rng, features)
    layers = [forward, LstmLayer(features, forward.inputs, forward.cells, forward.width)]
    x = Tensor("float32", (*leading, forward.inputs))
    inputs = [x, *(tensor for layer in layers for tensor in layer.float_parameters(rng, kind))]
    inputs += [tensor for layer in layers for tensor in layer.float_states(batches)]
    inputs.append(None if auxiliary == "none" else Tensor("float32", x.shape))
    for layer in layers:
        matrices = layer.by_gate(lambda: weights(rng, kind, forward.cells, forward.inputs))
        inputs += matrices if auxiliary == "weighted" else [None] * 4
    widths = [2 * forward.width] if merge else [forward.width] * 2
    outputs = [Tensor("float32", (*leading, width)) for width in widths]
    return Op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, settings)


def bidirectional_cases(rng):
    forms = (KINDS[:2], (FEATURES[0], FEATURES[-1]), ("none", "weighted", "backward"), (1, 0))
    for kind, features, auxiliary, merge in itertools.product(*forms):
        name = "-".join(["bidirectional", kind, *features, auxiliary, f"merge{merge}"])
        op = bidirectional(rng, kind, features, auxiliary, bool(merge))
        yield case(rng, name, build(Graph([op])))


def basic(rng, variables):
    batches, width, cells = rng.randint(1, 4), rng.randint(1, 9), rng.randint(1, 9)
    hidden, cell = (state("float32", batches, cells) for _ in range(2))
    hidden.is_variable = cell.is_variable = variables
    matrix, bias = floats(rng, 4 * cells, width + cells), floats(rng, 4 * cells)
    inputs = [Tensor("float32", (batches, width)), hidden, matrix, bias, cell]
    outputs = [Tensor("float32", (batches, n)) for n in (cells, cells, width + cells, 4 * cells)]
    settings = {"kernel_type": "BASIC", "fused_activation_function": "TANH"}
    return Op("LSTM", inputs, outputs, settings, version=2)


def cases(seed):
    rng = np.random.RandomState(seed)
    yield from unidirectional_cases(rng)
    yield from bidirectional_cases(rng)
    yield case(rng, "basic-variables", build(Graph([basic(rng, variables=True)])))
    yield case(rng, "basic-fed-state", build(Graph([basic(rng, variables=False)])))
