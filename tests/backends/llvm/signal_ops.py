"""One-op models of the audio front end, at sizes that leave parts of vectors over."""

import numpy as np

from tests.backends.llvm.models import pick
from tests.backends.llvm.small_ops import DrawnOp
from tests.golden.cases.signal_features import of_every_magnitude
from tests.support.builder import Op, Tensor, constant
from tests.support.data import random_array
from tests.support.tables import TYPE_CODES

LENGTHS = (1, 3, 8, 17, 40, 67)


def _drawing(op, *draws):
    return DrawnOp(**vars(op), draws=draws)


def every_magnitude(rng, type, shape):
    """Scalars, such as shifts and counts of runs, are small."""
    if not shape:
        return rng.randint(4)
    return of_every_magnitude(rng, type, int(np.prod(shape))).reshape(shape)


def quiet(rng, type, shape):
    return random_array(rng, type, shape) >> rng.randint(16)


def overflowing(rng, type, shape):
    """After -32768, what a running maximum finds depends on the order."""
    return rng.choice([-32768, -900, -70, -3, 0, 5], shape)


def first_run(rng, type, shape):
    return random_array(rng, type, shape) if shape else 0


def ffts(rng):
    # Between them, the lengths of each type have every radix, and stages with a short last vector.
    for type, lengths in (("int16", (512, 120, 4)), ("int32", (60, 16)), ("float32", (120, 6))):
        for number, length in enumerate(lengths):
            options, signals = {"T": TYPE_CODES[type], "fft_length": length}, rng.randint(1, 4)
            samples = Tensor(type, (signals, rng.randint(length // 2, length + 1)))
            yield Op("SignalRfft", [samples], [Tensor(type)], options)
            if number == len(lengths) - 2:
                bins = Tensor(type, (signals, length + 2))
                yield Op("SignalIrfft", [bins], [Tensor(type)], options)
    for shape, width in (((3, 1, 13), 16), ((2, 2, 19), 16)):
        yield Op("RFFT2D", [Tensor("float32", shape), constant([1, width])], [Tensor("complex64")])
    values = Tensor("complex64", (pick(rng, LENGTHS),))
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        yield Op(name, [values], [Tensor("float32")])


def features(rng):
    for size in (pick(rng, LENGTHS[:3]), pick(rng, LENGTHS[3:])):
        samples, channels = Tensor("int16", (size,)), Tensor("uint32", (size,))
        frames, options = Tensor("int16", (2, size)), {"shift": rng.randint(20)}
        yield Op("SignalWindow", [frames, samples], [Tensor("int16")], options)
        scale = Op("SignalFftAutoScale", [samples], [Tensor("int16"), Tensor("int32")])
        yield _drawing(scale, *[quiet, overflowing] * 4)
        options = {"start_index": rng.randint(size // 2 + 1), "end_index": size - rng.randint(2)}
        yield Op("SignalEnergy", [Tensor("int16", (2 * size,))], [Tensor("uint32")], options)
        layout = [constant(random_array(rng, "int16", (size + 1,), 0, n)) for n in (12, 22, 8)]
        operands = [Tensor("uint32", (20,)), Tensor("int16", (30,)), Tensor("int16", (30,))]
        yield Op("SignalFilterBank", operands + layout, [Tensor("uint64")], {"num_channels": size})
        for op in _channel_ops(rng, channels):
            yield _drawing(op, *[every_magnitude] * 4)


def _channel_ops(rng, channels):
    squares = [Tensor("uint64", channels.shape), Tensor("int32")]
    yield Op("SignalFilterBankSquareRoot", squares, [Tensor("uint32")])
    options = {"input_correction_bits": rng.randint(4), "output_scale": pick(rng, (1600, 65536))}
    yield Op("SignalFilterBankLog", [channels], [Tensor("int16")], options)
    shares = ("smoothing", "one_minus_smoothing")
    names = (*shares, *(f"alternate_{name}" for name in shares), "min_signal_remaining")
    options = {name: rng.randint(2**14) for name in names} | {
        "clamping": channels.shape[0] in LENGTHS[3:],
        "num_channels": channels.shape[0],
        "smoothing_bits": rng.randint(11),
        "spectral_subtraction_bits": 14,
    }
    outputs = [Tensor("uint32"), Tensor("uint32")]
    yield Op("SignalFilterBankSpectralSubtraction", [channels], outputs, options)
    operands = [channels, Tensor("uint32", channels.shape), Tensor("int16", (125,))]
    yield Op("SignalPCAN", operands, [Tensor("uint32")], {"snr_shift": pick(rng, (6, 20, 40))})


def streams(rng):
    flagged = [Tensor("int16"), Tensor("bool")]
    for type, size, step in (("int16", 47, 19), ("float32", 7, 3)):
        samples = Tensor("int16", (2, 2 * step))
        yield Op("SignalDelay", [samples], [Tensor("int16")], {"delay_length": size - 2})
        options = {"frame_size": size, "frame_step": step, "prefill": size > 9}
        yield _drawing(Op("SignalFramer", [samples], flagged, options), *[every_magnitude] * 4)
        options = {"T": TYPE_CODES[type], "frame_step": step}
        yield Op("SignalOverlapAdd", [Tensor(type, (2, 3, size))], [Tensor(type)], options)
        options = {"num_channels": step, "stacker_left_context": 2, "stacker_right_context": 1}
        options["stacker_step"] = 1 + size % 3
        stacker = Op("SignalStacker", [Tensor("int16", (step,))], flagged, options)
        yield _drawing(stacker, first_run, *[every_magnitude] * 4)
        newest, buffer = (Tensor("int8", (2, slots, 1, step)) for slots in (1, 5))
        latest = Op("CIRCULAR_BUFFER", [newest], [buffer], {"cycles_max": size % 3})
        yield _drawing(latest, *[every_magnitude] * 4)


FAMILIES = {family.__name__: family for family in (ffts, features, streams)}
