/* SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION along the last axis. Each may work in place. */
#ifndef MOTE_SOFTMAX_H
#define MOTE_SOFTMAX_H

#include "mote_fixed_point.h"

MOTE_INLINE int32_t mote_row_max(const struct mote_unary_params *rows, const void *input,
                                 int32_t start) {
    int32_t max = INT32_MIN;
    for (int32_t i = start; i < start + rows->depth; i++) {
        max = mote_max(max, mote_get(rows->input_type, input, i));
    }
    return max;
}

/* `exponentials` are in Q0, indexed by the row's maximum minus the input. All entries from `last`
   on are equal, so the table ends there. Their sum is in Q12. */
MOTE_INLINE void mote_softmax_s8(const struct mote_unary_params *rows, const int32_t *exponentials,
                                 int32_t last, const void *input, void *output) {
    const int32_t bits = rows->output_type == MOTE_INT16 ? 16 : 8;
    const int32_t lowest = rows->output_type == MOTE_UINT8 ? 0 : -((int32_t)1 << (bits - 1));
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        const int32_t max = mote_row_max(rows, input, start);
        uint64_t total = 0;
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int32_t diff = mote_min(max - mote_get(rows->input_type, input, i), last);
            total += (uint32_t)mote_divide_by_pot_ties_up(exponentials[diff], 12);
        }
        const int32_t length = mote_bit_length(total), reciprocal = mote_reciprocal(total, length);
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int32_t diff = mote_min(max - mote_get(rows->input_type, input, i), last);
            const int32_t probability = mote_divide_by_pot_ties_up(
                mote_saturating_rounding_doubling_high_mul(exponentials[diff], reciprocal),
                mote_min(length + 11 - bits, 32));
            mote_set(rows->output_type, output, i,
                     mote_min(probability, (1L << bits) - 1) + lowest);
        }
    }
}

/* `input_stage` scales a difference of -10 to -65535. The tables hold exp(x) and 1 / (1 + x). */
MOTE_INLINE void mote_softmax_s16(const struct mote_unary_params *rows,
                                  const struct mote_output_stage *input_stage,
                                  const int16_t *exp_table, const int16_t *reciprocal_table,
                                  const void *input, void *output) {
    mote_int16 *const out = (mote_int16 *)output;
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        const int32_t max = mote_row_max(rows, input, start);
        int64_t total = 0;
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int64_t x = mote_requantize(input_stage, mote_get(MOTE_INT16, input, i) - max, 0);
            const int64_t position = mote_clamp64(x + INT16_MAX, INT16_MIN, INT16_MAX);
            out[i] = (int16_t)mote_lut_lookup(exp_table, (int32_t)position);
            total += out[i];
        }
        const int32_t length = mote_bit_length((uint64_t)total);
        const int32_t leading = (int32_t)mote_multiply_single_rounding(total, 1L << 17, length);
        const int32_t reciprocal =
            mote_lut_lookup(reciprocal_table, mote_saturate16(leading - (3L << 15)));
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int32_t probability =
                mote_rounding_divide_by_pot(out[i] * reciprocal, mote_min(length - 1, 32));
            out[i] = (int16_t)mote_min(probability, INT16_MAX);
        }
    }
}

/* Returns log(x) in Q5, for an x >= 1 in Q12. */
static inline int32_t mote_fixed_point_log(uint64_t total) {
    const int32_t root_half = 1518500250, center = 1805811301; /* 2^(-1/2) and 2^(-1/4) */
    const int32_t excess = mote_max(mote_bit_length(total) - 31, 0), x = (int32_t)(total >> excess);
    /* x = r * 2^(quarters / 4) / center, for an r from sqrt(1/2) to 1. */
    const int32_t shift =
        31 - mote_bit_length((uint64_t)mote_saturating_rounding_doubling_high_mul(x, root_half));
    const int32_t headroom = 31 - mote_bit_length((uint64_t)x);
    const int32_t r =
        mote_min(mote_saturating_left_shift(x, shift),
                 mote_saturating_left_shift(
                     mote_saturating_rounding_doubling_high_mul(x << headroom, root_half), 1));
    const int32_t quarters = mote_max(-4 * shift - 1, -4 * headroom - 3) + 4 * (12 + excess);
    /* This is a rational approximation to log(r / center). */
    const int32_t middle = (int32_t)(((int64_t)r + center + 1) >> 1), offset = 2 * (r - center);
    const int32_t square = mote_saturating_rounding_doubling_high_mul(offset, offset);
    const int32_t cubic = mote_saturating_rounding_doubling_high_mul(
        mote_saturating_rounding_doubling_high_mul(offset, square), 117049297);
    const int32_t quadratic =
        1057819769 + offset + mote_saturating_rounding_doubling_high_mul(square, 127690142);
    const int32_t denominator = mote_saturating_rounding_doubling_high_mul(middle, quadratic) +
                                mote_saturating_rounding_doubling_high_mul(offset, 638450708);
    const int32_t numerator = mote_rounding_divide_by_pot(
        mote_saturating_rounding_doubling_high_mul(offset, r) + cubic, 6);
    const int32_t log_scale =
        mote_saturating_rounding_doubling_high_mul(quarters * (1L << 23), 1488522236); /* log(2) */
    return mote_saturating_left_shift(
        log_scale + mote_saturating_rounding_doubling_high_mul(
                        numerator, mote_one_over_one_plus_x(denominator)),
        1);
}

/* The tables are indexed as for SOFTMAX. The output's zero point is the maximum of its type. */
MOTE_INLINE void mote_log_softmax_s8(const struct mote_unary_params *rows, const int32_t *exponents,
                                     const int32_t *exponentials, const void *input, void *output) {
    const int32_t highest = rows->output_type == MOTE_UINT8 ? UINT8_MAX : INT8_MAX;
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        const int32_t max = mote_row_max(rows, input, start);
        uint64_t total = 0;
        for (int32_t i = start; i < start + rows->depth; i++) {
            total += (uint32_t)exponentials[max - mote_get(rows->input_type, input, i)];
        }
        const int64_t log_total = mote_fixed_point_log(total);
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int64_t log = exponents[max - mote_get(rows->input_type, input, i)] - log_total;
            const int64_t scaled = mote_multiply_single_rounding(log - (log < 0), 1, 22);
            mote_set(rows->output_type, output, i, mote_clamp64(scaled, -255, 0) + highest);
        }
    }
}

/* The output scale is 2^-7. `early_bits` of those bits shift x, and the rest the multiplier. */
MOTE_INLINE void mote_l2_normalization_s8(const struct mote_unary_params *rows,
                                          int32_t input_zero_point, int32_t output_zero_point,
                                          int32_t early_bits, const void *input, void *output) {
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        int64_t total = 0;
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int32_t x = mote_get(rows->input_type, input, i) - input_zero_point;
            total += x * x;
        }
        int32_t shift;
        const int32_t multiplier = mote_inv_sqrt_multiplier(total, &shift);
        for (int32_t i = start; i < start + rows->depth; i++) {
            const int32_t x =
                (mote_get(rows->input_type, input, i) - input_zero_point) * (1 << early_bits);
            const int32_t scaled =
                mote_multiply_by_quantized_multiplier(x, multiplier, shift + 7 - early_bits, 0);
            mote_set(rows->output_type, output, i,
                     mote_clamp(scaled, -128, 127) + output_zero_point);
        }
    }
}

/* Computes an 8-bit softmax in floats, from a table that is indexed as in mote_softmax_s8. */
MOTE_INLINE void mote_softmax_float_lut(const struct mote_unary_params *rows,
                                        const float *exponentials, float output_scale,
                                        int32_t zero_point, const void *input, void *output) {
    const int32_t highest = rows->output_type == MOTE_INT16 ? INT16_MAX : INT8_MAX;
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        const int32_t max = mote_row_max(rows, input, start);
        float total = 0;
        for (int32_t i = start; i < start + rows->depth; i++) {
            total += exponentials[max - mote_get(rows->input_type, input, i)];
        }
        const float reciprocal = 1 / (total * output_scale);
        for (int32_t i = start; i < start + rows->depth; i++) {
            const float probability =
                exponentials[max - mote_get(rows->input_type, input, i)] * reciprocal;
            const int32_t scaled = (int32_t)roundf(fminf(probability, 131072));
            mote_set(rows->output_type, output, i,
                     mote_clamp(scaled + zero_point, -highest - 1, highest));
        }
    }
}

MOTE_INLINE void mote_softmax_float(const struct mote_unary_params *rows, float beta, int is_log,
                                    const void *input, void *output) {
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        const mote_float *x = (const mote_float *)input + start;
        mote_float *out = (mote_float *)output + start;
        float max = x[0], total = 0;
        for (int32_t i = 1; i < rows->depth; i++) max = x[i] > max ? x[i] : max;
        for (int32_t i = 0; i < rows->depth; i++) {
            const float exponent = (x[i] - max) * beta, exponential = expf(exponent);
            out[i] = is_log ? exponent : exponential;
            total += exponential;
        }
        if (is_log) total = logf(total);
        for (int32_t i = 0; i < rows->depth; i++) {
            out[i] = is_log ? out[i] - total : out[i] / total;
        }
    }
}

MOTE_INLINE void mote_l2_normalization_float(const struct mote_unary_params *rows,
                                             const void *input, void *output) {
    for (int32_t start = 0; start < rows->count; start += rows->depth) {
        const mote_float *x = (const mote_float *)input + start;
        mote_float *out = (mote_float *)output + start;
        float total = 0;
        for (int32_t i = 0; i < rows->depth; i++) total += x[i] * x[i];
        const float norm = mote_clamp_float(sqrtf(total), 1e-6f, INFINITY);
        for (int32_t i = 0; i < rows->depth; i++) out[i] = x[i] / norm;
    }
}

#endif
