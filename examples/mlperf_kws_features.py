"""The 49 x 10 MFCC features that MLPerf Tiny's keyword-spotting model was trained on.

motelite run kws_int8.tflite yes.wav --preprocess examples/mlperf_kws_features.py:features
"""

import numpy as np
import soundfile

RATE, FRAME, HOP, FFT_LENGTH = 16_000, 480, 320, 512
BANDS, LOWEST_HERTZ, HIGHEST_HERTZ, COEFFICIENTS = 40, 20, 4000, 10


def mel(hertz):
    return 1127 * np.log1p(hertz / 700)


def features(path):
    samples, rate = soundfile.read(path)
    if rate != RATE or samples.ndim != 1 or len(samples) > RATE:
        raise ValueError("the model takes up to one second of mono audio at 16 kHz")
    samples = np.pad(samples / max(samples.max(), 1e-9), (0, RATE - len(samples)))

    frames = np.lib.stride_tricks.sliding_window_view(samples, FRAME)[::HOP]
    periodic_hann = np.hanning(FRAME + 1)[:-1]
    magnitudes = np.abs(np.fft.rfft(frames * periodic_hann, FFT_LENGTH))

    # Each band is a triangle that rises from one edge to the next, and falls to the one after.
    bins = mel(np.fft.rfftfreq(FFT_LENGTH, 1 / RATE))
    edges = np.linspace(mel(LOWEST_HERTZ), mel(HIGHEST_HERTZ), BANDS + 2)
    triangles = np.array([np.interp(bins, edges[n : n + 3], [0, 1, 0]) for n in range(BANDS)])
    log_mel = np.log(magnitudes @ triangles.T + 1e-6)

    dct = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(COEFFICIENTS)))
    return log_mel @ dct * np.sqrt(2 / BANDS)
