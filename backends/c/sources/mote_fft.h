/* SignalRfft and SignalIrfft, between `length` real samples and length / 2 + 1 complex bins.

   This is a Stockham FFT: each stage combines `radix` transforms of `span` points from one buffer
   into the other, so nothing needs reordering. In fixed point, pairs of samples are packed as
   complex numbers, every stage divides by its radix, and the rounding is bit-exact with TFLM. */
#ifndef MOTE_FFT_H
#define MOTE_FFT_H

#include "mote_base.h"

struct mote_fft {
    enum mote_type type;
    int32_t signals, length;
    int32_t input_length; /* The input is padded with zeros from here to `length`. */
    int32_t is_inverse, stages;
    const int32_t *radices;
    const void *twiddles;       /* Each point of the complex FFT has a cosine and a sine. */
    const void *split_twiddles; /* In fixed point, so have bins 1 to length / 4. */
};

struct mote_complex {
    int32_t re, im;
};

MOTE_INLINE struct mote_complex mote_complex_of(int32_t re, int32_t im) {
    const struct mote_complex z = {re, im};
    return z;
}

MOTE_INLINE int32_t mote_negate(int32_t x) { return (int32_t)(0 - (uint32_t)x); }

MOTE_INLINE struct mote_complex mote_cadd(struct mote_complex a, struct mote_complex b) {
    return mote_complex_of(mote_wrapping_add(a.re, b.re), mote_wrapping_add(a.im, b.im));
}

MOTE_INLINE struct mote_complex mote_csub(struct mote_complex a, struct mote_complex b) {
    return mote_cadd(a, mote_complex_of(mote_negate(b.re), mote_negate(b.im)));
}

MOTE_INLINE struct mote_complex mote_conj(struct mote_complex z) {
    return mote_complex_of(z.re, mote_negate(z.im));
}

MOTE_INLINE struct mote_complex mote_times_i(struct mote_complex z) {
    return mote_complex_of(mote_negate(z.im), z.re);
}

MOTE_INLINE struct mote_complex mote_load_complex(const struct mote_fft *fft, const void *points,
                                                  int32_t i) {
    return mote_complex_of(mote_get(fft->type, points, 2 * i),
                           mote_get(fft->type, points, 2 * i + 1));
}

MOTE_INLINE void mote_store_complex(const struct mote_fft *fft, void *points, int32_t i,
                                    struct mote_complex z) {
    mote_set(fft->type, points, 2 * i, z.re);
    mote_set(fft->type, points, 2 * i + 1, z.im);
}

/* Wraps around as the type of the samples would. */
MOTE_INLINE struct mote_complex mote_wrap(const struct mote_fft *fft, struct mote_complex z) {
    return fft->type == MOTE_INT16 ? mote_complex_of((int16_t)z.re, (int16_t)z.im) : z;
}

/* Returns a * b + c * d, rounded, where b and d are in Q15 or Q31. */
MOTE_INLINE int32_t mote_dot2(const struct mote_fft *fft, int32_t a, int32_t b, int32_t c,
                              int32_t d) {
    if (fft->type == MOTE_INT16) return (a * b + c * d + (1 << 14)) >> 15;
    return (int32_t)(((int64_t)a * b + (int64_t)c * d + (1L << 30)) >> 31);
}

MOTE_INLINE struct mote_complex mote_cscale(const struct mote_fft *fft, struct mote_complex z,
                                            int32_t factor) {
    return mote_complex_of(mote_dot2(fft, z.re, factor, 0, 0), mote_dot2(fft, z.im, factor, 0, 0));
}

MOTE_INLINE struct mote_complex mote_cdiv(const struct mote_fft *fft, struct mote_complex z,
                                          int32_t factor) {
    return mote_cscale(fft, z, (fft->type == MOTE_INT16 ? INT16_MAX : INT32_MAX) / factor);
}

MOTE_INLINE struct mote_complex mote_cmul(const struct mote_fft *fft, struct mote_complex z,
                                          struct mote_complex factor) {
    return mote_complex_of(mote_dot2(fft, z.re, factor.re, z.im, -factor.im),
                           mote_dot2(fft, z.im, factor.re, z.re, factor.im));
}

/* A radix-3 or radix-5 butterfly. Outputs k and -k are a cosine part plus or minus a sine part. */
MOTE_INLINE void mote_odd_butterfly(const struct mote_fft *fft, int32_t radix,
                                    struct mote_complex *z) {
    const struct mote_complex first = z[0],
                              w1 = mote_load_complex(fft, fft->twiddles, fft->length / 2 / radix);
    const struct mote_complex sum = mote_cadd(z[1], z[radix - 1]),
                              diff = mote_csub(z[1], z[radix - 1]);
    struct mote_complex cos_part = mote_csub(first, mote_complex_of(sum.re >> 1, sum.im >> 1));
    struct mote_complex sin_part = mote_cscale(fft, diff, w1.im);
    z[0] = mote_cadd(first, sum);
    if (radix == 5) {
        const struct mote_complex w2 = mote_load_complex(fft, fft->twiddles, fft->length / 5);
        const struct mote_complex inner_sum = mote_cadd(z[2], z[3]),
                                  inner_diff = mote_csub(z[2], z[3]);
        const struct mote_complex inner_cos = mote_cadd(
            first, mote_cadd(mote_cscale(fft, sum, w2.re), mote_cscale(fft, inner_sum, w1.re)));
        const struct mote_complex inner_sin =
            mote_csub(mote_cscale(fft, diff, w2.im), mote_cscale(fft, inner_diff, w1.im));
        cos_part = mote_cadd(
            first, mote_cadd(mote_cscale(fft, sum, w1.re), mote_cscale(fft, inner_sum, w2.re)));
        sin_part = mote_cadd(sin_part, mote_cscale(fft, inner_diff, w2.im));
        z[0] = mote_cadd(z[0], inner_sum);
        z[2] = mote_cadd(inner_cos, mote_times_i(inner_sin));
        z[3] = mote_csub(inner_cos, mote_times_i(inner_sin));
    }
    z[1] = mote_cadd(cos_part, mote_times_i(sin_part));
    z[radix - 1] = mote_csub(cos_part, mote_times_i(sin_part));
}

MOTE_INLINE void mote_even_butterfly(const struct mote_fft *fft, int32_t radix,
                                     struct mote_complex *z) {
    const struct mote_complex sum = mote_cadd(z[0], z[radix / 2]),
                              diff = mote_csub(z[0], z[radix / 2]);
    if (radix == 2) {
        z[0] = sum, z[1] = diff;
        return;
    }
    const struct mote_complex odd_sum = mote_cadd(z[1], z[3]);
    const struct mote_complex sin_part =
        mote_times_i(fft->is_inverse ? mote_csub(z[1], z[3]) : mote_csub(z[3], z[1]));
    z[0] = mote_cadd(sum, odd_sum), z[2] = mote_csub(sum, odd_sum);
    z[1] = mote_cadd(diff, sin_part), z[3] = mote_csub(diff, sin_part);
}

MOTE_INLINE void mote_fixed_stage(const struct mote_fft *fft, int32_t radix, int32_t span,
                                  const void *from, void *to) {
    const int32_t points = fft->length / 2, stride = points / (radix * span);
    if (points % radix) return; /* This lets the compiler drop a radix that is never used. */
    for (int32_t k = 0; k < span; k++) {
        for (int32_t m = 0; m < stride; m++) {
            struct mote_complex z[5];
            MOTE_UNROLL
            for (int32_t j = 0; j < radix; j++) {
                const int32_t i = (k * radix + j) * stride + m, angle = j * k * stride;
                z[j] = mote_cdiv(fft, mote_load_complex(fft, from, i), radix);
                if (j) z[j] = mote_cmul(fft, z[j], mote_load_complex(fft, fft->twiddles, angle));
            }
            if (radix % 2) mote_odd_butterfly(fft, radix, z);
            else mote_even_butterfly(fft, radix, z);
            MOTE_UNROLL
            for (int32_t j = 0; j < radix; j++)
                mote_store_complex(fft, to, (j * span + k) * stride + m, z[j]);
        }
    }
}

MOTE_INLINE void mote_float_stage(const struct mote_fft *fft, int32_t radix, int32_t span,
                                  const mote_float *from, mote_float *to) {
    const int32_t stride = fft->length / (radix * span);
    for (int32_t n = 0; n < fft->length; n++) {
        const int32_t bin = n / stride;
        const mote_float *term = from + 2 * (bin % span * radix * stride + n % stride);
        float re = 0, im = 0;
        for (int32_t j = 0, angle = 0; j < radix; j++, term += 2 * stride) {
            const float *factor = (const float *)fft->twiddles + 2 * angle;
            re += term[0] * factor[0] - term[1] * factor[1];
            im += term[1] * factor[0] + term[0] * factor[1];
            angle = (angle + bin * stride) % fft->length;
        }
        to[2 * n] = re, to[2 * n + 1] = im;
    }
}

/* Returns whichever of the two buffers holds the complex FFT of `values` at the end. */
MOTE_INLINE void *mote_complex_fft(const struct mote_fft *fft, void *values, void *spare) {
    for (int32_t stage = 0, span = 1; stage < fft->stages; span *= fft->radices[stage++]) {
        const int32_t radix = fft->radices[stage];
        void *const results = spare;
        if (fft->type == MOTE_FLOAT32) {
            mote_float_stage(fft, radix, span, (const mote_float *)values, (mote_float *)results);
        } else if (radix == 4) mote_fixed_stage(fft, 4, span, values, results);
        else if (radix == 2) mote_fixed_stage(fft, 2, span, values, results);
        else if (radix == 3) mote_fixed_stage(fft, 3, span, values, results);
        else mote_fixed_stage(fft, 5, span, values, results);
        spare = values, values = results;
    }
    return values;
}

/* Converts between the FFT of packed pairs and the real FFT, two mirrored bins at a time. */
MOTE_INLINE void mote_split_real_fft(const struct mote_fft *fft, const void *from, void *to) {
    const int32_t halving = !fft->is_inverse;
    for (int32_t k = 1; k <= fft->length / 4; k++) {
        const struct mote_complex mirrored =
            mote_conj(mote_load_complex(fft, from, fft->length / 2 - k));
        const struct mote_complex lower = mote_cdiv(fft, mote_load_complex(fft, from, k), 2);
        const struct mote_complex upper = mote_cdiv(fft, mote_wrap(fft, mirrored), 2);
        const struct mote_complex even = mote_wrap(fft, mote_cadd(lower, upper));
        const struct mote_complex odd =
            mote_wrap(fft, mote_cmul(fft, mote_wrap(fft, mote_csub(lower, upper)),
                                     mote_load_complex(fft, fft->split_twiddles, k - 1)));
        const struct mote_complex sum = mote_cadd(even, odd),
                                  diff = mote_conj(mote_csub(even, odd));
        mote_store_complex(fft, to, k, mote_complex_of(sum.re >> halving, sum.im >> halving));
        mote_store_complex(fft, to, fft->length / 2 - k,
                           mote_complex_of(diff.re >> halving, diff.im >> halving));
    }
}

/* In fixed point, `scratch` holds `length` samples. */
MOTE_INLINE void mote_rfft_fixed_point(const struct mote_fft *fft, const void *input, void *output,
                                       void *scratch) {
    const int32_t width = fft->type == MOTE_INT16 ? 2 : 4, last = fft->length / 2;
    const int32_t samples = fft->length * width, bins = samples + 2 * width,
                  input_length = fft->input_length * width;
    for (int32_t signal = 0; signal < fft->signals; signal++) {
        const uint8_t *in =
            (const uint8_t *)input + signal * (fft->is_inverse ? bins : input_length);
        void *const out = (uint8_t *)output + signal * (fft->is_inverse ? samples : bins);
        /* The first buffer is chosen so that the last stage writes the output. */
        void *const start = fft->stages % 2 ? scratch : out;
        void *const spare = fft->stages % 2 ? out : scratch;
        if (fft->is_inverse) {
            const int32_t a = mote_load_complex(fft, in, 0).re,
                          b = mote_load_complex(fft, in, last).re;
            const struct mote_complex ends =
                mote_cadd(mote_complex_of(a, a), mote_conj(mote_complex_of(b, b)));
            mote_store_complex(fft, start, 0, mote_cdiv(fft, mote_wrap(fft, ends), 2));
            mote_split_real_fft(fft, in, start);
            mote_complex_fft(fft, start, spare);
        } else {
            mote_copy(in, start, input_length);
            memset((uint8_t *)start + input_length, 0, (size_t)(samples - input_length));
            const struct mote_complex z =
                mote_cdiv(fft, mote_load_complex(fft, mote_complex_fft(fft, start, spare), 0), 2);
            mote_split_real_fft(fft, out, out);
            mote_store_complex(fft, out, 0, mote_complex_of(mote_wrapping_add(z.re, z.im), 0));
            mote_store_complex(fft, out, last, mote_complex_of(mote_wrapping_add(z.re, -z.im), 0));
        }
    }
}

/* Floats use a complex FFT of the whole length, so `scratch` holds 4 * length of them. */
MOTE_INLINE void mote_rfft_float(const struct mote_fft *fft, const void *input, void *output,
                                 void *scratch) {
    const int32_t length = fft->length;
    const mote_float *in = (const mote_float *)input;
    mote_float *out = (mote_float *)output, *const z = (mote_float *)scratch;
    for (int32_t signal = 0; signal < fft->signals; signal++) {
        for (int32_t n = 0; n < length; n++) {
            if (!fft->is_inverse) z[2 * n] = n < fft->input_length ? in[n] : 0, z[2 * n + 1] = 0;
            else if (2 * n <= length)
                z[2 * n] = in[2 * n], z[2 * n + 1] = 2 * n % length ? in[2 * n + 1] : 0;
            else z[2 * n] = in[2 * (length - n)], z[2 * n + 1] = -in[2 * (length - n) + 1];
        }
        const mote_float *results = (const mote_float *)mote_complex_fft(fft, z, z + 2 * length);
        for (int32_t n = 0; n < (fft->is_inverse ? length : length + 2); n++) {
            *out++ = fft->is_inverse ? results[2 * n] / (float)length : results[n];
        }
        in += fft->is_inverse ? length + 2 : fft->input_length;
    }
}

#endif
