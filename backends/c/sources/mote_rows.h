/* Softmax and other normalizations of rows. Each may write over its input. */
#ifndef MOTE_ROWS_H
#define MOTE_ROWS_H

#include "mote_fixed.h"

struct mote_rows {
    int32_t rows, depth;
    enum mote_type input_type, output_type;
};

MOTE_INLINE int32_t mote_row_max(const struct mote_rows *rows, const void *input, int32_t start) {
    int32_t largest = INT32_MIN;
    for (int32_t at = start; at < start + rows->depth; at++) {
        largest = mote_max(largest, mote_get(rows->input_type, input, at));
    }
    return largest;
}

/* `exponentials` are fractions, by the distance below the row's maximum. From `last` on, they are
   all the same. Their sum has 19 bits after the point. */
MOTE_INLINE void mote_softmax8(const struct mote_rows *rows, const int32_t *exponentials,
                               int32_t last, const void *input, void *output) {
    const int32_t bits = rows->output_type == MOTE_INT16 ? 16 : 8;
    const int32_t lowest = rows->output_type == MOTE_UINT8 ? 0 : -((int32_t)1 << (bits - 1));
    for (int32_t start = 0; start < rows->rows * rows->depth; start += rows->depth) {
        const int32_t largest = mote_row_max(rows, input, start);
        uint64_t total = 0;
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int32_t distance =
                mote_min(largest - mote_get(rows->input_type, input, at), last);
            total += (uint32_t)mote_shift_ties_up(exponentials[distance], 12);
        }
        const int32_t length = mote_bit_length(total), inverse = mote_inverse(total, length);
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int32_t distance =
                mote_min(largest - mote_get(rows->input_type, input, at), last);
            const int32_t share =
                mote_shift_ties_up(mote_high_product(exponentials[distance], inverse),
                                   mote_min(length + 11 - bits, 32));
            mote_set(rows->output_type, output, at, mote_min(share, (1L << bits) - 1) + lowest);
        }
    }
}

/* `rescaling` makes -65535 stand for -10. The tables are of exp(x) and of 1 / (1 + x). */
MOTE_INLINE void mote_softmax16(const struct mote_rows *rows, const struct mote_stage *rescaling,
                                const int16_t *exp_table, const int16_t *inverse_table,
                                const void *input, void *output) {
    mote_int16 *const out = (mote_int16 *)output;
    for (int32_t start = 0; start < rows->rows * rows->depth; start += rows->depth) {
        const int32_t largest = mote_row_max(rows, input, start);
        int64_t total = 0;
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int64_t x =
                mote_requantize(rescaling, mote_get(MOTE_INT16, input, at) - largest, 0);
            const int64_t position = mote_clamp64(x + INT16_MAX, INT16_MIN, INT16_MAX);
            out[at] = (int16_t)mote_interpolate(exp_table, (int32_t)position);
            total += out[at];
        }
        const int32_t length = mote_bit_length((uint64_t)total);
        const int32_t leading = (int32_t)mote_round_once(total, 1L << 17, length);
        const int32_t inverse =
            mote_interpolate(inverse_table, mote_saturate16(leading - (3L << 15)));
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int32_t share = mote_shift_ties_away(out[at] * inverse, mote_min(length - 1, 32));
            out[at] = (int16_t)mote_min(share, INT16_MAX);
        }
    }
}

/* log(x) in Q5, for an x >= 1 with 19 bits after the point. */
static inline int32_t mote_logarithm(uint64_t total) {
    const int32_t root_half = 1518500250, centre = 1805811301; /* 2^(-1/2) and 2^(-1/4) */
    const int32_t excess = mote_max(mote_bit_length(total) - 31, 0), x = (int32_t)(total >> excess);
    /* x = r * 2^(quarters / 4) / centre, for an r from sqrt(1/2) to 1. */
    const int32_t shift = 31 - mote_bit_length((uint64_t)mote_high_product(x, root_half));
    const int32_t headroom = 31 - mote_bit_length((uint64_t)x);
    const int32_t r =
        mote_min(mote_saturating_shift_left(x, shift),
                 mote_saturating_shift_left(mote_high_product(x << headroom, root_half), 1));
    const int32_t quarters = mote_max(-4 * shift - 1, -4 * headroom - 3) + 4 * (12 + excess);
    /* A rational approximation to log(r / centre). */
    const int32_t middle = (int32_t)(((int64_t)r + centre + 1) >> 1), offset = 2 * (r - centre);
    const int32_t square = mote_high_product(offset, offset);
    const int32_t cubic = mote_high_product(mote_high_product(offset, square), 117049297);
    const int32_t quadratic = 1057819769 + offset + mote_high_product(square, 127690142);
    const int32_t below =
        mote_high_product(middle, quadratic) + mote_high_product(offset, 638450708);
    const int32_t above = mote_shift_ties_away(mote_high_product(offset, r) + cubic, 6);
    const int32_t whole = mote_high_product(quarters * (1L << 23), 1488522236); /* log(2) */
    return mote_saturating_shift_left(
        whole + mote_high_product(above, mote_one_over_one_plus(below)), 1);
}

/* Both tables go by the distance below the row's maximum. The output's highest value stands for 0.
 */
MOTE_INLINE void mote_log_softmax8(const struct mote_rows *rows, const int32_t *exponents,
                                   const int32_t *terms, const void *input, void *output) {
    const int32_t highest = rows->output_type == MOTE_UINT8 ? UINT8_MAX : INT8_MAX;
    for (int32_t start = 0; start < rows->rows * rows->depth; start += rows->depth) {
        const int32_t largest = mote_row_max(rows, input, start);
        uint64_t total = 0;
        for (int32_t at = start; at < start + rows->depth; at++) {
            total += (uint32_t)terms[largest - mote_get(rows->input_type, input, at)];
        }
        const int64_t log_total = mote_logarithm(total);
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int64_t log =
                exponents[largest - mote_get(rows->input_type, input, at)] - log_total;
            const int64_t steps = mote_round_once(log - (log < 0), 1, 22);
            mote_set(rows->output_type, output, at, mote_clamp64(steps, -255, 0) + highest);
        }
    }
}

/* The output is in units of 1/128. `early_bits` of that factor go into x, the rest into the shift.
 */
MOTE_INLINE void mote_unit_rows8(const struct mote_rows *rows, int32_t input_zero_point,
                                 int32_t output_zero_point, int32_t early_bits, const void *input,
                                 void *output) {
    for (int32_t start = 0; start < rows->rows * rows->depth; start += rows->depth) {
        int64_t total = 0;
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int32_t x = mote_get(rows->input_type, input, at) - input_zero_point;
            total += x * x;
        }
        int32_t shift;
        const int32_t multiplier = mote_inverse_root(total, &shift);
        for (int32_t at = start; at < start + rows->depth; at++) {
            const int32_t x =
                (mote_get(rows->input_type, input, at) - input_zero_point) * (1 << early_bits);
            const int32_t steps = mote_round_twice(x, multiplier, shift + 7 - early_bits, 0);
            mote_set(rows->output_type, output, at,
                     mote_clamp(steps, -128, 127) + output_zero_point);
        }
    }
}

/* 8-bit softmax in floats. `exponentials` go by the distance below the row's maximum. */
MOTE_INLINE void mote_table_softmax(const struct mote_rows *rows, const float *exponentials,
                                    float output_scale, int32_t zero_point, const void *input,
                                    void *output) {
    const int32_t highest = rows->output_type == MOTE_INT16 ? INT16_MAX : INT8_MAX;
    for (int32_t start = 0; start < rows->rows * rows->depth; start += rows->depth) {
        const int32_t largest = mote_row_max(rows, input, start);
        float total = 0;
        for (int32_t at = start; at < start + rows->depth; at++) {
            total += exponentials[largest - mote_get(rows->input_type, input, at)];
        }
        const float inverse = 1 / (total * output_scale);
        for (int32_t at = start; at < start + rows->depth; at++) {
            const float share =
                exponentials[largest - mote_get(rows->input_type, input, at)] * inverse;
            const int32_t steps = (int32_t)roundf(fminf(share, 131072));
            mote_set(rows->output_type, output, at,
                     mote_clamp(steps + zero_point, -highest - 1, highest));
        }
    }
}

MOTE_INLINE void mote_float_softmax(const struct mote_rows *rows, float beta, int takes_log,
                                    const void *input, void *output) {
    const mote_float *x = (const mote_float *)input;
    mote_float *out = (mote_float *)output;
    for (int32_t row = 0; row < rows->rows; row++, x += rows->depth, out += rows->depth) {
        float largest = x[0], total = 0;
        for (int32_t at = 1; at < rows->depth; at++) largest = x[at] > largest ? x[at] : largest;
        for (int32_t at = 0; at < rows->depth; at++) {
            const float exponent = (x[at] - largest) * beta, exponential = expf(exponent);
            out[at] = takes_log ? exponent : exponential;
            total += exponential;
        }
        if (takes_log) total = logf(total);
        for (int32_t at = 0; at < rows->depth; at++) {
            out[at] = takes_log ? out[at] - total : out[at] / total;
        }
    }
}

MOTE_INLINE void mote_float_unit_rows(const struct mote_rows *rows, const void *input,
                                      void *output) {
    const mote_float *x = (const mote_float *)input;
    mote_float *out = (mote_float *)output;
    for (int32_t row = 0; row < rows->rows; row++, x += rows->depth, out += rows->depth) {
        float total = 0;
        for (int32_t at = 0; at < rows->depth; at++) total += x[at] * x[at];
        const float norm = mote_clamp_float(sqrtf(total), 1e-6f, INFINITY);
        for (int32_t at = 0; at < rows->depth; at++) out[at] = x[at] / norm;
    }
}

#endif
