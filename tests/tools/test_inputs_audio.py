import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite import InputError, LimitError, Limits
from motelite.interpreter.tools import InputOptions, read_inputs
from motelite.interpreter.tools.inputs import spool
from motelite.interpreter.tools.inputs.streaming import run_windows
from motelite.interpreter.tools.scoring.outputs import answer
from tests.schema.samples import task_metadata
from tests.support.small_models import echo, pair_model, running_sum_model

soundfile = pytest.importorskip("soundfile")

PCM = np.arange(-6, 6, dtype=np.int16) * 4096
REAL = PCM / 32768
AT_16_KHZ = InputOptions(sample_rate=16000)


@pytest.fixture
def read(tmp_path):
    def read(network, samples=PCM, rate=16000, name="x.wav", subtype=None, **options):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        options = InputOptions(**{"sample_rate": 16000, **options})
        return read_inputs(network, [tmp_path / name], options)[0]

    return read


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("x.wav", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    + [("x.flac", "PCM_16")],
)
def test_sample_formats(read, name, subtype):
    result = read(echo("int16", (1, 12)), REAL, name=name, subtype=subtype)
    np.testing.assert_array_equal(result.array, PCM[None], strict=True)


def test_float_and_quantized_inputs_take_real_samples(read):
    np.testing.assert_array_equal(read(echo("float32", (12,))).array, REAL)
    np.testing.assert_array_equal(read(echo("int8", (12,), 1 / 8, 3)).array, PCM // 4096 + 3)
    np.testing.assert_array_equal(read(echo("float32", (12,)), raw=True).array, PCM)


def test_channels_are_mixed(read):
    result = read(echo("float32", (12,)), np.column_stack([PCM, 0 * PCM]))
    np.testing.assert_array_equal(result.array, REAL / 2)


def test_another_rate_is_resampled(read):
    def tone(hertz, rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 10) / rate)

    too_high = tone(15000, 48000)
    network = echo("float32", (1600,))
    result = read(network, tone(440, 48000) + too_high, 48000, subtype="FLOAT")
    # A filter rings where the tones start and stop.
    np.testing.assert_allclose(result.array[200:-200], tone(440, 16000)[200:-200], atol=1e-5)
    assert "48000 Hz, resampled to 16000 Hz" in result.note


def test_samples_are_fed_only_to_a_model_that_takes_them(read, tmp_path):
    with pytest.raises(InputError, match=r"--sample-rate 22050.*--frontend.*--preprocess"):
        read(echo("float32", (12,)), rate=22050, sample_rate=None)
    network = motelite.load(pair_model({"TFLITE_METADATA": task_metadata()}))
    stated = read_inputs(network, ["random", tmp_path / "x.wav"])[1]
    assert "resampled to 16000 Hz" in stated.note


@pytest.mark.parametrize("riff_length", [0, 36])
def test_a_header_that_gives_no_length(tmp_path, riff_length):
    path = tmp_path / "x.wav"
    soundfile.write(path, PCM, 16000)
    whole = path.read_bytes()
    header = b"RIFF" + riff_length.to_bytes(4, "little") + whole[8:40] + bytes(4)
    path.write_bytes(header + whole[44:])
    with pytest.warns(UserWarning, match="length of 0"):
        [result] = read_inputs(echo("int16", (12,)), [path], AT_16_KHZ)
    np.testing.assert_array_equal(result.array, PCM)
    path.write_bytes(header + b"LIST\4\0\0\0INFO")
    with pytest.raises(InputError, match="no samples"):
        read_inputs(echo("int16", (12,)), [path], AT_16_KHZ)


def test_a_long_recording_is_never_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_MAX_IN_MEMORY", 1 << 16)
    monkeypatch.setattr(spool, "_PAGED_BYTES", 1 << 16)
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(44100 * 60) / 44100)
    soundfile.write(tmp_path / "x.wav", tone, 44100)
    network = echo("int8", (16000,), 1 / 128)
    import soxr  # noqa: F401  (so that loading it is not counted)

    tracemalloc.start()
    try:
        [result] = read_inputs(network, [tmp_path / "x.wav"], AT_16_KHZ)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < tone.size  # bytes: a quarter of the samples as float32
    second = 64 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    [heard] = run_windows(network, [result.windows])
    assert heard.shape == (60, 16000)
    assert np.abs(heard[1:-1] - second).max() < 0.51


def test_windows(read):
    result = read(echo("int16", (1, 4)), hop=3)
    assert result.windows[:, 0].tolist() == [
        *(PCM[start : start + 4].tolist() for start in (0, 3, 6)),
        [*PCM[9:], 0],
    ]
    np.testing.assert_allclose(result.times * 16000, [4, 7, 10, 13])
    assert "4 samples of silence added" in read(echo("int16", (16,))).note
    assert read(echo("int16", (10,))).windows[1].tolist() == [*PCM[10:], *[0] * 8]


def test_a_frontend_starts_afresh_and_keeps_its_state(read):
    frontend = motelite.load(running_sum_model(4))
    frontend.run(np.ones((1, 4), np.float32))
    frames = np.cumsum([REAL[start : start + 4] for start in (0, 4, 8)], axis=0)
    result = read(echo("int8", (1, 3, 4), 1 / 8), frontend=frontend, hop=4)
    np.testing.assert_array_equal(result.windows, frames[None, None] * 8)


def test_a_streaming_model_gets_each_frame_once(read):
    network = motelite.load(running_sum_model(4))
    heard = read(network, frontend=echo("float32", (2,)), hop=2)
    (output,) = answer(network, [heard])
    sums = np.cumsum(REAL.reshape(3, 4), axis=0)
    np.testing.assert_array_equal(output.real[:, 0], sums)
    assert output.top(1)[0].score == sums.max()


def test_refusals(read, tmp_path):
    with pytest.raises(InputError, match="--frontend"):
        read(echo("int8", (1, 3, 4), 1.0))
    with pytest.raises(InputError, match="--hop"):
        read(echo("float32", (4,)), frontend=echo("float32", (2,)))
    with pytest.raises(InputError, match="whole number"):
        read(echo("float32", (5,)), frontend=echo("float32", (2,)), hop=1)
    with pytest.raises(InputError, match="no samples"):
        read(echo("float32", (4,)), PCM[:0])
    with pytest.raises(LimitError, match="tensor_bytes"):
        read(echo("float32", (4,), limits=Limits(tensor_bytes=10_000)), rate=100)
    (tmp_path / "x.wav").write_text("text")
    with pytest.raises(InputError, match="not a readable recording"):
        read_inputs(echo("float32", (4,)), [tmp_path / "x.wav"], AT_16_KHZ)


def test_the_example_of_keyword_features(tmp_path):
    fft = pytest.importorskip("scipy.fft")
    example = Path(__file__).parents[2] / "examples" / "mlperf_kws_features.py"
    soundfile.write(tmp_path / "x.wav", np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000), 16000)
    options = InputOptions(preprocess=f"{example}:features")
    [result] = read_inputs(echo("float32", (1, 49, 10, 1)), [tmp_path / "x.wav"], options)
    # The mel scale puts 1 kHz at 1000, and the 40 bands' centres are 51.6 apart from 83.3.
    smoothed = fft.idct(result.array[0, 20, :, 0], n=40)
    assert abs(smoothed.argmax() - (1000 - 83.3) / 51.6) < 1.5


def test_a_frontend_by_name():
    assert InputOptions(frontend="digits_int8", hop=1).frontend.inputs[0].name == "image"
