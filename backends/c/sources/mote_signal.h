/* TFLM's Signal ops around the FFT: window, energy, filter bank, noise reduction, PCAN and log. */
#ifndef MOTE_SIGNAL_H
#define MOTE_SIGNAL_H

#include "mote_fixed_point.h"

MOTE_INLINE void mote_signal_window(int32_t count, int32_t size, int32_t shift, const void *input,
                                    const void *weights, void *output) {
    for (int32_t n = 0; n < count; n++) {
        const int32_t product =
            mote_get(MOTE_INT16, input, n) * mote_get(MOTE_INT16, weights, n % size);
        mote_set(MOTE_INT16, output, n, mote_saturate16(product >> shift));
    }
}

/* SignalFftAutoScale shifts samples left by the headroom of their peak. As in TFLM, -32768
   overflows that peak. */
MOTE_INLINE void mote_fft_auto_scale(int32_t count, const void *input, void *output, void *bits) {
    int32_t peak = 0;
    for (int32_t n = 0; n < count; n++) {
        const int32_t x = mote_get(MOTE_INT16, input, n);
        if (x == INT16_MIN || (peak < 0 && x < 0 && x > peak)) peak = x;
        else peak = mote_max(peak, x < 0 ? -x : x);
    }
    const int32_t headroom = peak > 0 ? 15 - mote_bit_length((uint64_t)peak) : 0;
    for (int32_t n = 0; n < count; n++) {
        mote_set(MOTE_INT16, output, n,
                 mote_wrapping_left_shift(mote_get(MOTE_INT16, input, n), headroom));
    }
    mote_set(MOTE_INT32, bits, 0, headroom);
}

MOTE_INLINE void mote_energy(int32_t count, int32_t start, int32_t end, const void *bins,
                             void *output) {
    for (int32_t n = 0; n < count; n++) {
        int32_t energy = 0;
        if (n >= start && n < end) {
            const int32_t real = mote_get(MOTE_INT16, bins, 2 * n);
            const int32_t imaginary = mote_get(MOTE_INT16, bins, 2 * n + 1);
            energy = mote_wrapping_add(real * real, imaginary * imaginary);
        }
        mote_set(MOTE_UINT32, output, n, energy);
    }
}

/* `bands` has the first bin, the first weight and the width of each band. Channel c is band c times
   its unweights, plus band c + 1 times its weights. */
MOTE_INLINE void mote_filter_bank(int32_t count, const int32_t *bands, const void *energies,
                                  const void *weights, const void *unweights, void *output) {
    uint64_t carry = 0;
    for (int32_t band = 0; band < count; band++, bands += 3) {
        uint64_t channel = carry;
        carry = 0;
        for (int32_t i = 0; i < bands[2]; i++) {
            const int64_t energy = mote_get64(MOTE_UINT32, energies, bands[0] + i);
            channel += (uint64_t)(energy * mote_get(MOTE_INT16, weights, bands[1] + i));
            carry += (uint64_t)(energy * mote_get(MOTE_INT16, unweights, bands[1] + i));
        }
        if (band) mote_set(MOTE_INT64, output, band - 1, (int64_t)channel);
    }
}

/* Rounds each square root to nearest. As in TFLM, a 32-bit input's root saturates at 16 bits. */
MOTE_INLINE int mote_filter_bank_square_root(int32_t count, const void *input, const void *bits,
                                             void *output) {
    const int32_t shift = mote_get(MOTE_INT32, bits, 0);
    if (shift < 0 || shift > 31) return MOTE_OUT_OF_RANGE;
    for (int32_t n = 0; n < count; n++) {
        const uint64_t square = (uint64_t)mote_get64(MOTE_INT64, input, n);
        uint32_t root = 0;
        for (uint32_t bit = (uint32_t)1 << mote_max(mote_bit_length(square) - 1, 0) / 2; bit;
             bit >>= 1) {
            if ((uint64_t)(root | bit) * (root | bit) <= square) root |= bit;
        }
        const uint32_t largest = square >> 32 ? UINT32_MAX : UINT16_MAX;
        root += root < largest && square > (uint64_t)root * (root + 1);
        mote_set(MOTE_UINT32, output, n, root >> shift);
    }
    return MOTE_OK;
}

/* Returns the `bits` bits that follow the leading one, which is bit `exponent` of the value. */
MOTE_INLINE int32_t mote_mantissa(uint32_t value, int32_t exponent, int32_t bits) {
    return (int32_t)(value << (31 - exponent) << 1 >> (32 - bits));
}

/* `corrections` are log2(1 + f) - f in Q16, for 129 evenly spaced f from 0 to 1. */
MOTE_INLINE void mote_filter_bank_log(int32_t count, int32_t correction_bits, int64_t scale,
                                      const int16_t *corrections, const void *input, void *output) {
    for (int32_t n = 0; n < count; n++) {
        const uint32_t shifted = ((const mote_uint32 *)input)[n] << correction_bits;
        const uint32_t x = shifted ? shifted : 1;
        const int32_t exponent = mote_bit_length(x) - 1, fraction = mote_mantissa(x, exponent, 16);
        const int16_t *entry = corrections + fraction / 512;
        const int32_t correction = entry[0] + ((entry[1] - entry[0]) * (fraction % 512) >> 16);
        const int64_t log2 = exponent * 65536L + fraction + correction;
        const int64_t natural = (log2 * 45426 + 32768) >> 16; /* log(2) */
        const uint32_t scaled = (uint32_t)(natural * scale + 32768);
        mote_set(MOTE_INT16, output, n, mote_min((int32_t)(scaled >> 16), INT16_MAX));
    }
}

/* The noise is a moving average of the signal, with `smoothing_bits` more fraction bits. */
struct mote_spectral_subtraction_params {
    int32_t channels;
    const uint32_t *smoothing; /* It weighs signal and noise, for even and then odd channels. */
    uint32_t min_signal_remaining; /* This fraction of a channel remains, whatever the noise. */
    int32_t fraction_bits, smoothing_bits;
    int32_t clamping; /* The noise estimate may not exceed the signal. */
};

MOTE_INLINE void mote_spectral_subtraction(const struct mote_spectral_subtraction_params *params,
                                           const void *input, void *output, void *noise_estimate,
                                           void *state) {
    for (int32_t n = 0; n < params->channels; n++) {
        const uint32_t channel = ((const mote_uint32 *)input)[n],
                       *smoothing = params->smoothing + n % 2 * 2;
        const uint32_t signal = channel << params->smoothing_bits;
        const uint64_t average =
            (uint64_t)signal * smoothing[0] + (uint64_t)((mote_uint32 *)state)[n] * smoothing[1];
        const uint32_t noise = (uint32_t)(average >> params->fraction_bits);
        const uint32_t removed = noise < signal ? noise : signal;
        const uint32_t remaining = (signal - removed) >> params->smoothing_bits;
        const uint32_t minimum =
            (uint32_t)((uint64_t)channel * params->min_signal_remaining >> params->fraction_bits);
        mote_set(MOTE_UINT32, state, n, params->clamping ? removed : noise);
        mote_set(MOTE_UINT32, noise_estimate, n, params->clamping ? removed : noise);
        mote_set(MOTE_UINT32, output, n, remaining > minimum ? remaining : minimum);
    }
}

/* The table has the gains for 0 and 1, then a quadratic for each octave of noise. */
MOTE_INLINE int32_t mote_pcan_gain(uint32_t noise, const mote_int16 *table) {
    if (noise < 2) return table[noise];
    const int32_t octave = mote_bit_length(noise) - 1, position = mote_mantissa(noise, octave, 10);
    const mote_int16 *coefficients = table + 4 * octave - 2;
    const int64_t slope = (coefficients[2] * position >> 5) + (int32_t)coefficients[1] * 32;
    return (int16_t)(coefficients[0] + ((slope * position + (1 << 14)) >> 15));
}

/* For a signal-to-noise ratio r in Q12, PCAN gives r * r / 4 below 2 and r - 1 above, in Q6. */
MOTE_INLINE void mote_pcan(int32_t count, int32_t shift, const void *input, const void *noise,
                           const void *table, void *output) {
    for (int32_t n = 0; n < count; n++) {
        const uint32_t gain =
            (uint32_t)mote_pcan_gain(((const mote_uint32 *)noise)[n], (const mote_int16 *)table);
        const uint32_t ratio =
            (uint32_t)((uint64_t)((const mote_uint32 *)input)[n] * gain >> shift);
        mote_set(MOTE_UINT32, output, n, ratio < 8192 ? ratio * ratio >> 20 : (ratio >> 6) - 64);
    }
}

#endif
