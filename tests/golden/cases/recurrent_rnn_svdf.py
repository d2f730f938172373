"""The plain RNN ops and SVDF."""

import itertools

import numpy as np

from tests.golden.case import Case
from tests.golden.cases._recurrent import flag, floats, sequence_shape, state, weights
from tests.support.builder import Graph, Op, Tensor, build, one_op
from tests.support.data import random_constant, random_feeds, random_scale, random_tensor

ACTIVATIONS = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1", "TANH", "SIGN_BIT")
FORMS = [("float32", activation) for activation in ACTIVATIONS]
FORMS += [("int8", "RELU"), ("int8", "TANH"), ("int8", "NONE"), ("uint8", "RELU6")]


def options(rng, activation):
    return {"fused_activation_function": activation, "asymmetric_quantize_inputs": flag(rng)}


def rnn_layer(rng, kind, batches, width, units):
    matrices = [weights(rng, kind, units, columns) for columns in (width, units)]
    return [*matrices, floats(rng, units), state("float32", batches, units)]


def rnn(rng, op, kind, activation):
    batches, width, units = rng.randint(1, 4), rng.randint(1, 12), rng.randint(1, 12)
    settings, leading = options(rng, activation), (batches,)
    if op != "RNN":
        settings["time_major"] = flag(rng)
        leading = sequence_shape(rng.randint(1, 5), batches, settings["time_major"])
    inputs = [Tensor("float32", (*leading, width)), *rnn_layer(rng, kind, batches, width, units)]
    return Op(op, inputs, [Tensor("float32", (*leading, units))], settings)


def run_layer(layer, auxiliary_weights, sequences):
    """The definition of a tanh layer, on time-major sequences, with state kept between feeds."""
    input_weights, hidden_weights, bias, hidden = layer
    previous = np.zeros(hidden.shape)
    for x, auxiliary in sequences:
        sums = x @ input_weights.value.T + bias.value
        if auxiliary_weights:
            sums += auxiliary @ auxiliary_weights.value.T
        yield np.float32([previous := np.tanh(s + previous @ hidden_weights.value.T) for s in sums])


def bidirectional_formula(inputs, feeds, merge, time_major):
    def by_step(array):
        return array if time_major else array.swapaxes(0, 1)

    pairs = [(by_step(feed[0]), by_step(feed[-1])) for feed in feeds]
    reversed_pairs = [((x if inputs[11] else other)[::-1], other[::-1]) for x, other in pairs]
    forward = run_layer(inputs[1:5], inputs[10], pairs)
    backward = run_layer(inputs[5:9], inputs[11], reversed_pairs)
    both = [(by_step(f), by_step(b[::-1])) for f, b in zip(forward, backward, strict=True)]
    return [np.concatenate(pair, axis=-1) for pair in both] if merge else both


def bidirectional_case(rng, kind, auxiliary, merge, time_major, steps=4):
    batches, width, units = rng.randint(1, 4), rng.randint(1, 9), rng.randint(1, 9, 2).tolist()
    leading = sequence_shape(steps, batches, time_major)
    inputs = [Tensor("float32", (*leading, width))]
    for count in units:
        inputs += rnn_layer(rng, kind, batches, width, count)
    inputs.append(None if auxiliary == "none" else Tensor("float32", (*leading, width)))
    inputs += [weights(rng, kind, n, width) if auxiliary == "weighted" else None for n in units]
    outputs = [Tensor("float32", (*leading, n)) for n in ([sum(units)] if merge else units)]
    settings = options(rng, "TANH") | {"time_major": time_major, "merge_outputs": merge}
    model = one_op("BIDIRECTIONAL_SEQUENCE_RNN", inputs, outputs, settings)
    name = f"bidirectional-{kind}-{auxiliary}-merge{merge}-time{time_major}"
    case = Case(name, model, random_feeds(rng, model, 3))
    if kind == "float32":
        case.expected = bidirectional_formula(inputs, case.feeds, merge, time_major)
    if auxiliary == "backward" and not time_major:
        case.garbage = {"litert": "gives the backward layer the first sequence"}
    return case


def bidirectional_cases(rng):
    both, auxiliaries = (False, True), ("none", "weighted", "backward")
    for form in itertools.product(auxiliaries, both, both):
        yield bidirectional_case(rng, "float32", *form)
    for auxiliary, merge in itertools.product(auxiliaries[:2], both):
        yield bidirectional_case(rng, "int8", auxiliary, merge, time_major=False)
    # LiteRT's time-major hybrid kernel repeats the whole sequence once for each step.
    for auxiliary in auxiliaries:
        yield bidirectional_case(rng, "int8", auxiliary, merge=False, time_major=True, steps=1)


def svdf_sizes(rng):
    """Batches, input values, units, rank, memory."""
    return [rng.randint(1, most + 1) for most in (3, 20, 8, 3, 5)]


def float_svdf(rng, kind, activation):
    batches, width, units, rank, memory = svdf_sizes(rng)
    inputs = [
        Tensor("float32", (batches, width)),
        weights(rng, kind, units * rank, width),
        weights(rng, kind, units * rank, memory),
        floats(rng, units) if flag(rng) else None,
        state("float32", batches, units * rank * memory),
    ]
    output = Tensor("float32", (batches, units))
    return Op("SVDF", inputs, [output], options(rng, activation) | {"rank": rank})


def integer_svdf(rng, state_type, zero_point, activation="RELU", has_bias=True):
    """The state is an output too, since it shows errors that the int8 result hides."""
    batches, width, units, rank, memory = svdf_sizes(rng)
    steps = 256 if state_type == "int16" else 1
    state_scale, time_scale = (random_scale(rng, 0.004, high) / steps for high in (0.2, 0.01))
    history = state(state_type, batches, units * rank * memory, state_scale, zero_point)
    reach = 2000 * steps**2
    bias = random_constant(rng, "int32", (units,), state_scale * time_scale, low=-reach, high=reach)
    inputs = [
        random_tensor(rng, "int8", (batches, width)),
        weights(rng, "int8", units * rank, width),
        random_constant(rng, state_type, (units * rank, memory), time_scale),
        bias if has_bias else None,
        history,
    ]
    output = random_tensor(rng, "int8", (batches, units))
    op = Op("SVDF", inputs, [output], {"rank": rank, "fused_activation_function": activation})
    copied = Tensor(state_type, history.shape, state_scale, zero_point)
    return build(Graph([op, Op("RESHAPE", [history], [copied], {"new_shape": history.shape})]))


def models(rng):
    for kind, activation in FORMS:
        yield f"rnn-{kind}-{activation}", build(Graph([rnn(rng, "RNN", kind, activation)]))
        sequence = build(Graph([rnn(rng, "UNIDIRECTIONAL_SEQUENCE_RNN", kind, activation)]))
        yield f"sequence-{kind}-{activation}", sequence
        yield f"svdf-{kind}-{activation}", build(Graph([float_svdf(rng, kind, activation)]))
    for repeat in range(8):
        yield f"svdf-int16-state-{repeat}", integer_svdf(rng, "int16", 0)
    yield "svdf-int16-state-zero-point", integer_svdf(rng, "int16", 900)
    yield "svdf-int16-state-no-activation", integer_svdf(rng, "int16", 0, "NONE")
    yield "svdf-int16-state-no-bias", integer_svdf(rng, "int16", 0, has_bias=False)


def cases(seed):
    rng = np.random.RandomState(seed)
    for name, model in models(rng):
        yield Case(name, model, random_feeds(rng, model, 7 if "svdf" in name else 3))
    yield from bidirectional_cases(rng)
    for zero_point in (0, -50, 17, 127, -128):
        model = integer_svdf(rng, "int8", zero_point)
        garbage = {"litert": "reads the state as int16"}
        yield Case(
            f"svdf-int8-state{zero_point}", model, random_feeds(rng, model, 7), garbage=garbage
        )
