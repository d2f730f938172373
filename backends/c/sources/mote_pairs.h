/* Arithmetic on each pair of values of two quantized tensors, which broadcast to the output. */
#ifndef MOTE_PAIRS_H
#define MOTE_PAIRS_H

#include "mote_fixed.h"
#include "mote_tiles.h"

struct mote_operand {
    enum mote_type type;
    int32_t zero_point;
    struct mote_view view;
};

struct mote_pair {
    int32_t count;
    struct mote_operand first, second;
    enum mote_type output_type;
};

MOTE_INLINE int32_t mote_centred(const struct mote_operand *operand, const void *values,
                                 int32_t n) {
    return mote_get(operand->type, values, mote_at(&operand->view, n)) - operand->zero_point;
}

/* Brings both operands to one scale: first(a << left_shift) + sign * second(b << left_shift). */
struct mote_addition {
    int32_t left_shift, sign;
    struct mote_stage first, second;
};

MOTE_INLINE int64_t mote_sum_at(const struct mote_pair *pair, const struct mote_addition *addition,
                                const void *a, const void *b, int32_t n) {
    const int64_t unit = (int64_t)1 << addition->left_shift;
    return mote_rescale(&addition->first, mote_centred(&pair->first, a, n) * unit, 0) +
           mote_rescale(&addition->second, mote_centred(&pair->second, b, n) * unit, 0) *
               addition->sign;
}

#ifdef MOTE_HAS_HELIUM
MOTE_INLINE int mote_is_plain_int8(const struct mote_operand *operand) {
    return operand->type == MOTE_INT8 && !operand->view.inner_axes &&
           operand->view.outer_stride == 1;
}

MOTE_INLINE int32x4_t mote_addends(const struct mote_operand *operand, int32_t left_shift,
                                   const struct mote_stage *stage, const void *values, int32_t n) {
    const int32x4_t x = vsubq_n_s32(vldrbq_s32((const int8_t *)values + n), operand->zero_point);
    return mote_rescale4(stage, vshlq_r_s32(x, left_shift), 0);
}
#endif

MOTE_INLINE void mote_add(const struct mote_pair *pair, const struct mote_addition *addition,
                          const struct mote_stage *stage, const void *a, const void *b,
                          void *output) {
    int32_t n = 0;
#ifdef MOTE_HAS_HELIUM
    if (mote_is_plain_int8(&pair->first) && mote_is_plain_int8(&pair->second) &&
        pair->output_type == MOTE_INT8 && mote_rounds_twice(&addition->first) &&
        mote_rounds_twice(&addition->second)) {
        for (; n < (pair->count & ~3); n += 4) {
            const int32x4_t x =
                mote_addends(&pair->first, addition->left_shift, &addition->first, a, n);
            const int32x4_t y =
                mote_addends(&pair->second, addition->left_shift, &addition->second, b, n);
            mote_finish4(stage, addition->sign < 0 ? vsubq_s32(x, y) : vaddq_s32(x, y), 0,
                         (int8_t *)output + n);
        }
    }
#endif
    for (; n < pair->count; n++) {
        const int64_t sum = mote_sum_at(pair, addition, a, b, n);
        mote_set(pair->output_type, output, n, mote_requantize(stage, sum, 0));
    }
}

MOTE_INLINE void mote_squared_difference(const struct mote_pair *pair,
                                         const struct mote_addition *subtraction,
                                         const struct mote_stage *stage, const void *a,
                                         const void *b, void *output) {
    for (int32_t n = 0; n < pair->count; n++) {
        const uint64_t difference = (uint64_t)mote_sum_at(pair, subtraction, a, b, n);
        const int64_t square = (int64_t)(difference * difference);
        mote_set(pair->output_type, output, n, mote_requantize(stage, square, 0));
    }
}

MOTE_INLINE void mote_multiply(const struct mote_pair *pair, const struct mote_stage *stage,
                               const void *a, const void *b, void *output) {
    for (int32_t n = 0; n < pair->count; n++) {
        const int64_t x = mote_centred(&pair->first, a, n), y = mote_centred(&pair->second, b, n);
        mote_set(pair->output_type, output, n, mote_requantize(stage, x * y, 0));
    }
}

/* `negative` may have a multiplier for each of `channels`. */
MOTE_INLINE void mote_prelu(const struct mote_pair *pair, const struct mote_stage *positive,
                            const struct mote_stage *negative, int32_t channels, const void *input,
                            const void *alpha, void *output) {
    for (int32_t n = 0; n < pair->count; n++) {
        const int64_t x = mote_centred(&pair->first, input, n);
        const int32_t result =
            x >= 0 ? mote_requantize(positive, x, 0)
                   : mote_requantize(negative, x * mote_centred(&pair->second, alpha, n),
                                     n % channels);
        mote_set(pair->output_type, output, n, result);
    }
}

/* a times the reciprocal of b. Each quotient keeps 31 bits, and adds its own shift to the stage's.
 */
MOTE_INLINE int mote_divide(const struct mote_pair *pair, const struct mote_stage *stage,
                            const void *a, const void *b, void *output) {
    for (int32_t n = 0; n < pair->count; n++) {
        int32_t x = mote_centred(&pair->first, a, n), y = mote_centred(&pair->second, b, n);
        if (!y) return MOTE_DIVISION_BY_ZERO;
        if (y < 0) x = -x, y = -y;
        const int32_t length = mote_bit_length((uint64_t)y);
        const int32_t headroom = 31 - mote_bit_length((uint64_t)(x < 0 ? ~x : x));
        const int32_t quotient = mote_high_product(mote_wrapping_shift_left(x, headroom),
                                                   mote_inverse((uint64_t)y, length));
        const int32_t product = mote_high_product(quotient, *(const int32_t *)stage->multipliers);
        const int32_t shift = (length - 1 + headroom - stage->shifts[0]) % 64;
        /* Beyond 31, this is what the runtimes' shift does on x86. */
        const int64_t steps = shift > 31 ? (int64_t)(product >> shift % 32) + (product >= 0)
                                         : mote_shift_ties_away(product, mote_max(shift, 0));
        mote_set(pair->output_type, output, n, mote_offset(stage, steps));
    }
    return MOTE_OK;
}

/* Compares real values in units of 1/256. `verdicts` has a result for less, equal and greater. */
MOTE_INLINE void mote_compare(const struct mote_pair *pair, const struct mote_addition *subtraction,
                              const uint8_t *verdicts, const void *a, const void *b, void *output) {
    for (int32_t n = 0; n < pair->count; n++) {
        const int64_t difference = mote_sum_at(pair, subtraction, a, b, n);
        ((uint8_t *)output)[n] = verdicts[(difference >= 0) + (difference > 0)];
    }
}

#endif
