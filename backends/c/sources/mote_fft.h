/* Transforms between `length` real samples and length / 2 + 1 complex bins.

   Each stage joins `radix` transforms of `span` points into one, going from one buffer to the
   other, so nothing needs reordering. In fixed point, pairs of samples are taken as complex
   numbers, every stage divides by its radix, and the roundings are those of TFLM. */
#ifndef MOTE_FFT_H
#define MOTE_FFT_H

#include "mote_base.h"

struct mote_fft {
    enum mote_type type;
    int32_t signals, length;
    int32_t given; /* samples of a signal; zeros follow */
    int32_t is_inverse, stages;
    const int32_t *radices;
    const void *circle;     /* a cosine and a sine for each point of the complex transform */
    const void *untangling; /* in fixed point, the same for bins 1 to length / 4 */
};

struct mote_complex {
    int32_t re, im;
};

MOTE_INLINE struct mote_complex mote_complex_of(int32_t re, int32_t im) {
    const struct mote_complex z = {re, im};
    return z;
}

MOTE_INLINE int32_t mote_negated(int32_t x) { return (int32_t)(0 - (uint32_t)x); }

MOTE_INLINE struct mote_complex mote_plus(struct mote_complex a, struct mote_complex b) {
    return mote_complex_of(mote_wrapping_add(a.re, b.re), mote_wrapping_add(a.im, b.im));
}

MOTE_INLINE struct mote_complex mote_minus(struct mote_complex a, struct mote_complex b) {
    return mote_plus(a, mote_complex_of(mote_negated(b.re), mote_negated(b.im)));
}

MOTE_INLINE struct mote_complex mote_conjugate(struct mote_complex z) {
    return mote_complex_of(z.re, mote_negated(z.im));
}

MOTE_INLINE struct mote_complex mote_times_i(struct mote_complex z) {
    return mote_complex_of(mote_negated(z.im), z.re);
}

MOTE_INLINE struct mote_complex mote_point(const struct mote_fft *fft, const void *points,
                                           int32_t at) {
    return mote_complex_of(mote_get(fft->type, points, 2 * at),
                           mote_get(fft->type, points, 2 * at + 1));
}

MOTE_INLINE void mote_set_point(const struct mote_fft *fft, void *points, int32_t at,
                                struct mote_complex z) {
    mote_set(fft->type, points, 2 * at, z.re);
    mote_set(fft->type, points, 2 * at + 1, z.im);
}

/* What the type of the samples would hold. */
MOTE_INLINE struct mote_complex mote_wrapped(const struct mote_fft *fft, struct mote_complex z) {
    return fft->type == MOTE_INT16 ? mote_complex_of((int16_t)z.re, (int16_t)z.im) : z;
}

/* a * b + c * d, where b and d are fractions. */
MOTE_INLINE int32_t mote_products(const struct mote_fft *fft, int32_t a, int32_t b, int32_t c,
                                  int32_t d) {
    if (fft->type == MOTE_INT16) return (a * b + c * d + (1 << 14)) >> 15;
    return (int32_t)(((int64_t)a * b + (int64_t)c * d + (1L << 30)) >> 31);
}

MOTE_INLINE struct mote_complex mote_scaled(const struct mote_fft *fft, struct mote_complex z,
                                            int32_t by) {
    return mote_complex_of(mote_products(fft, z.re, by, 0, 0), mote_products(fft, z.im, by, 0, 0));
}

MOTE_INLINE struct mote_complex mote_divided(const struct mote_fft *fft, struct mote_complex z,
                                             int32_t by) {
    return mote_scaled(fft, z, (fft->type == MOTE_INT16 ? INT16_MAX : INT32_MAX) / by);
}

MOTE_INLINE struct mote_complex mote_rotated(const struct mote_fft *fft, struct mote_complex z,
                                             struct mote_complex by) {
    return mote_complex_of(mote_products(fft, z.re, by.re, z.im, -by.im),
                           mote_products(fft, z.im, by.re, z.re, by.im));
}

/* The transform of 3 or 5 terms. Results k and -k share a level, and have opposite swings. */
MOTE_INLINE void mote_odd_butterfly(const struct mote_fft *fft, int32_t radix,
                                    struct mote_complex *z) {
    const struct mote_complex first = z[0],
                              one = mote_point(fft, fft->circle, fft->length / 2 / radix);
    const struct mote_complex sum = mote_plus(z[1], z[radix - 1]),
                              gap = mote_minus(z[1], z[radix - 1]);
    struct mote_complex level = mote_minus(first, mote_complex_of(sum.re >> 1, sum.im >> 1));
    struct mote_complex swing = mote_scaled(fft, gap, one.im);
    z[0] = mote_plus(first, sum);
    if (radix == 5) {
        const struct mote_complex two = mote_point(fft, fft->circle, fft->length / 5);
        const struct mote_complex inner_sum = mote_plus(z[2], z[3]),
                                  inner_gap = mote_minus(z[2], z[3]);
        const struct mote_complex inner_level = mote_plus(
            first, mote_plus(mote_scaled(fft, sum, two.re), mote_scaled(fft, inner_sum, one.re)));
        const struct mote_complex inner_swing =
            mote_minus(mote_scaled(fft, gap, two.im), mote_scaled(fft, inner_gap, one.im));
        level = mote_plus(
            first, mote_plus(mote_scaled(fft, sum, one.re), mote_scaled(fft, inner_sum, two.re)));
        swing = mote_plus(swing, mote_scaled(fft, inner_gap, two.im));
        z[0] = mote_plus(z[0], inner_sum);
        z[2] = mote_plus(inner_level, mote_times_i(inner_swing));
        z[3] = mote_minus(inner_level, mote_times_i(inner_swing));
    }
    z[1] = mote_plus(level, mote_times_i(swing));
    z[radix - 1] = mote_minus(level, mote_times_i(swing));
}

MOTE_INLINE void mote_even_butterfly(const struct mote_fft *fft, int32_t radix,
                                     struct mote_complex *z) {
    const struct mote_complex sum = mote_plus(z[0], z[radix / 2]),
                              gap = mote_minus(z[0], z[radix / 2]);
    if (radix == 2) {
        z[0] = sum, z[1] = gap;
        return;
    }
    const struct mote_complex odd_sum = mote_plus(z[1], z[3]);
    const struct mote_complex swing =
        mote_times_i(fft->is_inverse ? mote_minus(z[1], z[3]) : mote_minus(z[3], z[1]));
    z[0] = mote_plus(sum, odd_sum), z[2] = mote_minus(sum, odd_sum);
    z[1] = mote_plus(gap, swing), z[3] = mote_minus(gap, swing);
}

MOTE_INLINE void mote_fixed_stage(const struct mote_fft *fft, int32_t radix, int32_t span,
                                  const void *from, void *to) {
    const int32_t points = fft->length / 2, rest = points / (radix * span);
    if (points % radix) return; /* so that no code is kept for a radix that never comes */
    for (int32_t k = 0; k < span; k++) {
        for (int32_t m = 0; m < rest; m++) {
            struct mote_complex z[5];
            MOTE_UNROLL
            for (int32_t j = 0; j < radix; j++) {
                z[j] = mote_divided(fft, mote_point(fft, from, (k * radix + j) * rest + m), radix);
                if (j) z[j] = mote_rotated(fft, z[j], mote_point(fft, fft->circle, j * k * rest));
            }
            if (radix % 2) mote_odd_butterfly(fft, radix, z);
            else mote_even_butterfly(fft, radix, z);
            MOTE_UNROLL
            for (int32_t j = 0; j < radix; j++)
                mote_set_point(fft, to, (j * span + k) * rest + m, z[j]);
        }
    }
}

MOTE_INLINE void mote_float_stage(const struct mote_fft *fft, int32_t radix, int32_t span,
                                  const mote_float *from, mote_float *to) {
    const int32_t rest = fft->length / (radix * span);
    for (int32_t n = 0; n < fft->length; n++) {
        const int32_t bin = n / rest;
        const mote_float *term = from + 2 * (bin % span * radix * rest + n % rest);
        float re = 0, im = 0;
        for (int32_t j = 0, turn = 0; j < radix; j++, term += 2 * rest) {
            const float *by = (const float *)fft->circle + 2 * turn;
            re += term[0] * by[0] - term[1] * by[1];
            im += term[1] * by[0] + term[0] * by[1];
            turn = (turn + bin * rest) % fft->length;
        }
        to[2 * n] = re, to[2 * n + 1] = im;
    }
}

/* The complex transform of `values`. Returns whichever of the two buffers it ends in. */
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

/* Between the transform of pairs and that of real samples, for the points that mirror each other.
 */
MOTE_INLINE void mote_untangle(const struct mote_fft *fft, const void *from, void *to) {
    const int32_t halving = !fft->is_inverse;
    for (int32_t k = 1; k <= fft->length / 4; k++) {
        const struct mote_complex mirrored =
            mote_conjugate(mote_point(fft, from, fft->length / 2 - k));
        const struct mote_complex lower = mote_divided(fft, mote_point(fft, from, k), 2);
        const struct mote_complex upper = mote_divided(fft, mote_wrapped(fft, mirrored), 2);
        const struct mote_complex even = mote_wrapped(fft, mote_plus(lower, upper));
        const struct mote_complex odd =
            mote_wrapped(fft, mote_rotated(fft, mote_wrapped(fft, mote_minus(lower, upper)),
                                           mote_point(fft, fft->untangling, k - 1)));
        const struct mote_complex sum = mote_plus(even, odd),
                                  gap = mote_conjugate(mote_minus(even, odd));
        mote_set_point(fft, to, k, mote_complex_of(sum.re >> halving, sum.im >> halving));
        mote_set_point(fft, to, fft->length / 2 - k,
                       mote_complex_of(gap.re >> halving, gap.im >> halving));
    }
}

/* In fixed point, `scratch` holds `length` samples. */
MOTE_INLINE void mote_fixed_fft(const struct mote_fft *fft, const void *input, void *output,
                                void *scratch) {
    const int32_t width = fft->type == MOTE_INT16 ? 2 : 4, last = fft->length / 2;
    const int32_t samples = fft->length * width, bins = samples + 2 * width,
                  given = fft->given * width;
    for (int32_t signal = 0; signal < fft->signals; signal++) {
        const uint8_t *in = (const uint8_t *)input + signal * (fft->is_inverse ? bins : given);
        void *const out = (uint8_t *)output + signal * (fft->is_inverse ? samples : bins);
        /* The stages start where they must to end in the output. */
        void *const start = fft->stages % 2 ? scratch : out, *const spare =
                                                                 fft->stages % 2 ? out : scratch;
        if (fft->is_inverse) {
            const int32_t a = mote_point(fft, in, 0).re, b = mote_point(fft, in, last).re;
            const struct mote_complex ends =
                mote_plus(mote_complex_of(a, a), mote_conjugate(mote_complex_of(b, b)));
            mote_set_point(fft, start, 0, mote_divided(fft, mote_wrapped(fft, ends), 2));
            mote_untangle(fft, in, start);
            mote_complex_fft(fft, start, spare);
        } else {
            mote_copy(in, start, given);
            memset((uint8_t *)start + given, 0, (size_t)(samples - given));
            const struct mote_complex z =
                mote_divided(fft, mote_point(fft, mote_complex_fft(fft, start, spare), 0), 2);
            mote_untangle(fft, out, out);
            mote_set_point(fft, out, 0, mote_complex_of(mote_wrapping_add(z.re, z.im), 0));
            mote_set_point(fft, out, last, mote_complex_of(mote_wrapping_add(z.re, -z.im), 0));
        }
    }
}

/* Floats take a complex transform of the whole length, so `scratch` holds 4 * length of them. */
MOTE_INLINE void mote_float_fft(const struct mote_fft *fft, const void *input, void *output,
                                void *scratch) {
    const int32_t length = fft->length;
    const mote_float *in = (const mote_float *)input;
    mote_float *out = (mote_float *)output, *const z = (mote_float *)scratch;
    for (int32_t signal = 0; signal < fft->signals; signal++) {
        for (int32_t n = 0; n < length; n++) {
            if (!fft->is_inverse) z[2 * n] = n < fft->given ? in[n] : 0, z[2 * n + 1] = 0;
            else if (2 * n <= length)
                z[2 * n] = in[2 * n], z[2 * n + 1] = 2 * n % length ? in[2 * n + 1] : 0;
            else z[2 * n] = in[2 * (length - n)], z[2 * n + 1] = -in[2 * (length - n) + 1];
        }
        const mote_float *results = (const mote_float *)mote_complex_fft(fft, z, z + 2 * length);
        for (int32_t n = 0; n < (fft->is_inverse ? length : length + 2); n++) {
            *out++ = fft->is_inverse ? results[2 * n] / (float)length : results[n];
        }
        in += fft->is_inverse ? length + 2 : fft->given;
    }
}

#endif
