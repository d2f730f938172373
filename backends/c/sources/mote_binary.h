/* Quantized ADD, SUB, SQUARED_DIFFERENCE, MUL, PRELU, DIV and comparisons, with broadcasting. */
#ifndef MOTE_BINARY_H
#define MOTE_BINARY_H

#include "mote_fixed_point.h"
#include "mote_microkernels.h"

MOTE_INLINE int32_t mote_minus_zero_point(const struct mote_operand *operand, const void *values,
                                          int32_t n) {
    return mote_get(operand->type, values, mote_view_index(&operand->view, n)) -
           operand->zero_point;
}

/* ADD shifts both inputs left and rescales them to a common scale. A sign of -1 makes it SUB. */
struct mote_add_params {
    int32_t left_shift, sign;
    struct mote_output_stage first, second;
};

MOTE_INLINE int64_t mote_scaled_sum(const struct mote_binary_params *params,
                                    const struct mote_add_params *add, const void *a, const void *b,
                                    int32_t n) {
    const int64_t unit = (int64_t)1 << add->left_shift;
    const int64_t x = mote_minus_zero_point(&params->first, a, n) * unit;
    const int64_t y = mote_minus_zero_point(&params->second, b, n) * unit;
    return mote_apply_multiplier(&add->first, x, 0) +
           mote_apply_multiplier(&add->second, y, 0) * add->sign;
}

#ifdef MOTE_HAS_HELIUM
MOTE_INLINE int mote_is_contiguous_s8(const struct mote_operand *operand) {
    return operand->type == MOTE_INT8 && !operand->view.inner_axes &&
           operand->view.outer_stride == 1;
}

MOTE_INLINE int32x4_t mote_scaled_input4(const struct mote_operand *operand, int32_t left_shift,
                                         const struct mote_output_stage *stage, const void *values,
                                         int32_t n) {
    const int32x4_t x = vsubq_n_s32(vldrbq_s32((const int8_t *)values + n), operand->zero_point);
    return mote_apply_multiplier4(stage, vshlq_r_s32(x, left_shift), 0);
}
#endif

/* SQUARED_DIFFERENCE is a SUB whose result is squared before the output stage. */
MOTE_INLINE void mote_add(const struct mote_binary_params *params,
                          const struct mote_add_params *add, const struct mote_output_stage *stage,
                          int is_squared, const void *a, const void *b, void *output) {
    int32_t n = 0;
#ifdef MOTE_HAS_HELIUM
    if (mote_is_contiguous_s8(&params->first) && mote_is_contiguous_s8(&params->second) &&
        params->output_type == MOTE_INT8 && mote_is_double_rounding(&add->first) &&
        mote_is_double_rounding(&add->second) && !is_squared) {
        for (; n < (params->count & ~3); n += 4) {
            const int32x4_t x =
                mote_scaled_input4(&params->first, add->left_shift, &add->first, a, n);
            const int32x4_t y =
                mote_scaled_input4(&params->second, add->left_shift, &add->second, b, n);
            mote_store_tile(stage, add->sign < 0 ? vsubq_s32(x, y) : vaddq_s32(x, y), 0,
                            (int8_t *)output + n);
        }
    }
#endif
    for (; n < params->count; n++) {
        int64_t sum = mote_scaled_sum(params, add, a, b, n);
        if (is_squared) sum = (int64_t)((uint64_t)sum * (uint64_t)sum);
        mote_set(params->output_type, output, n, mote_requantize(stage, sum, 0));
    }
}

/* PRELU is a MUL by alpha in which an a >= 0 goes through `positive` instead. For MUL that is null.
   `stage` has a multiplier for each of `channels`. */
MOTE_INLINE void mote_mul(const struct mote_binary_params *params,
                          const struct mote_output_stage *stage, int32_t channels,
                          const struct mote_output_stage *positive, const void *a, const void *b,
                          void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int64_t x = mote_minus_zero_point(&params->first, a, n);
        const int32_t result =
            positive && x >= 0
                ? mote_requantize(positive, x, 0)
                : mote_requantize(stage, x * mote_minus_zero_point(&params->second, b, n),
                                  n % channels);
        mote_set(params->output_type, output, n, result);
    }
}

/* Multiplies a by the reciprocal of b. The quotient keeps 31 bits, and adds to the output shift. */
MOTE_INLINE int mote_div(const struct mote_binary_params *params,
                         const struct mote_output_stage *stage, const void *a, const void *b,
                         void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        int32_t x = mote_minus_zero_point(&params->first, a, n),
                y = mote_minus_zero_point(&params->second, b, n);
        if (!y) return MOTE_DIVISION_BY_ZERO;
        if (y < 0) x = -x, y = -y;
        const int32_t length = mote_bit_length((uint64_t)y);
        const int32_t headroom = 31 - mote_bit_length((uint64_t)(x < 0 ? ~x : x));
        const int32_t quotient = mote_saturating_rounding_doubling_high_mul(
            mote_wrapping_left_shift(x, headroom), mote_reciprocal((uint64_t)y, length));
        const int32_t product = mote_saturating_rounding_doubling_high_mul(
            quotient, *(const int32_t *)stage->multipliers);
        const int32_t shift = (length - 1 + headroom - stage->shifts[0]) % 64;
        /* For a shift above 31, this is what the runtimes' RoundingDivideByPOT gives on x86. */
        const int64_t scaled = shift > 31
                                   ? (int64_t)(product >> shift % 32) + (product >= 0)
                                   : mote_rounding_divide_by_pot(product, mote_max(shift, 0));
        mote_set(params->output_type, output, n, mote_offset_and_clamp(stage, scaled));
    }
    return MOTE_OK;
}

/* Compares real values at a scale of 1/256. `results` are for less, equal and greater. */
MOTE_INLINE void mote_comparison(const struct mote_binary_params *params,
                                 const struct mote_add_params *sub, const uint8_t *results,
                                 const void *a, const void *b, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int64_t difference = mote_scaled_sum(params, sub, a, b, n);
        ((uint8_t *)output)[n] = results[(difference >= 0) + (difference > 0)];
    }
}

#endif
