/* The output stage: stored = clamp(round(sum * real multiplier) + zero point). */
#ifndef MOTE_STAGE_H
#define MOTE_STAGE_H

#include "mote_base.h"

/* But for the last three, real multiplier = multiplier * 2^(shift - 31). */
enum mote_rounding {
    MOTE_TWICE,          /* the product's high half, ties upward; then a shift, ties away from 0 */
    MOTE_TWICE_UP,       /* the same with all ties upward */
    MOTE_TWICE_RIGHT,    /* MOTE_TWICE where no multiplier is 0, and all real ones are < 0.499 */
    MOTE_TWICE_RIGHT_UP, /* likewise MOTE_TWICE_UP, or a stage that clamps away all below 0 */
    MOTE_ONCE,           /* one shift of the whole product, ties upward */
    MOTE_ONCE_SHORT,     /* the same for 64-bit sums, with multipliers of 16 bits */
    MOTE_IN_DOUBLE,      /* the multipliers are doubles; ties away from 0 */
    MOTE_IN_FLOAT,       /* the multipliers are floats; ties to even */
    MOTE_IN_FLOAT_AWAY   /* the same with ties away from 0 */
};

struct mote_stage {
    enum mote_rounding rounding;
    int32_t sum_bits;    /* 32 or 64 */
    int32_t per_channel; /* 1, or 0 if all channels share one multiplier and shift */
    const void *multipliers;
    const int8_t *shifts;
    int32_t zero_point, low, high;
    int32_t upward_channels; /* so many of the first take MOTE_TWICE as MOTE_TWICE_UP */
    float offset;            /* is added to a product of floats before it is rounded */
};

/* a * b / 2^31, ties upward. They may not both be -2^31. */
MOTE_INLINE int32_t mote_high_product(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + ((int64_t)1 << 30)) >> 31);
}

/* value / 2^shift, ties upward, for a shift from 1 to 32. */
MOTE_INLINE int32_t mote_shift_ties_up(int32_t value, int32_t shift) {
    return mote_wrapping_add(value >> (shift - 1), 1) >> 1;
}

/* value / 2^shift, ties away from 0. One less sends a negative tie down. */
MOTE_INLINE int32_t mote_shift_ties_away(int32_t value, int32_t shift) {
    return shift ? mote_shift_ties_up(mote_wrapping_add(value, value >> 31), shift) : value;
}

MOTE_INLINE int32_t mote_round_twice(int32_t sum, int32_t multiplier, int32_t shift, int ties_up) {
    const int32_t raised = mote_wrapping_shift_left(sum, mote_max(shift, 0));
    const int32_t high = mote_high_product(raised, multiplier);
    if (shift >= 0) return high;
    return ties_up ? mote_shift_ties_up(high, -shift) : mote_shift_ties_away(high, -shift);
}

MOTE_INLINE int64_t mote_round_once(int64_t sum, int32_t multiplier, int32_t shift) {
    const uint64_t half = (uint64_t)1 << (shift - 1);
    return (int64_t)((uint64_t)sum * (uint64_t)multiplier + half) >> shift;
}

/* round(sum * real multiplier). */
MOTE_INLINE int64_t mote_rescale(const struct mote_stage *stage, int64_t sum, int32_t channel) {
    const int32_t at = channel * stage->per_channel;
    if (stage->sum_bits == 32) sum = (int32_t)sum;
    if (stage->rounding == MOTE_IN_DOUBLE) {
        const double real = round((double)sum * ((const double *)stage->multipliers)[at]);
        return real < -2147483648.0 ? INT32_MIN : real > 2147483647.0 ? INT32_MAX : (int32_t)real;
    }
    if (stage->rounding == MOTE_IN_FLOAT || stage->rounding == MOTE_IN_FLOAT_AWAY) {
        float real = (float)sum * ((const float *)stage->multipliers)[at];
        if (stage->offset != 0) {
            const volatile float rounded = real; /* which a fused multiply-add would not be */
            real = rounded + stage->offset;
        }
        real = stage->rounding == MOTE_IN_FLOAT ? rintf(real) : roundf(real);
        return real < -2147483648.f ? INT32_MIN : real >= 2147483648.f ? INT32_MAX : (int32_t)real;
    }
    const int32_t multiplier = ((const int32_t *)stage->multipliers)[at], shift = stage->shifts[at];
    if (stage->rounding == MOTE_ONCE) return mote_round_once(sum, multiplier, 31 - shift);
    if (stage->rounding == MOTE_ONCE_SHORT) {
        return (int32_t)mote_round_once(sum, multiplier, 15 - shift);
    }
    if (stage->rounding == MOTE_TWICE || stage->rounding == MOTE_TWICE_UP) {
        const int ties_up = stage->rounding == MOTE_TWICE_UP || at < stage->upward_channels;
        return mote_round_twice((int32_t)sum, multiplier, shift, ties_up);
    }
    const int32_t high = mote_high_product((int32_t)sum, multiplier);
    const int32_t nudge = stage->rounding == MOTE_TWICE_RIGHT ? high >> 31 : 0;
    return mote_shift_ties_up(high + nudge, -shift);
}

/* Adds the zero point, and clamps. */
MOTE_INLINE int32_t mote_offset(const struct mote_stage *stage, int64_t steps) {
    const int64_t low = (int64_t)stage->low - stage->zero_point;
    const int64_t high = (int64_t)stage->high - stage->zero_point;
    if (stage->rounding == MOTE_ONCE || low < INT32_MIN || high > INT32_MAX) {
        return (int32_t)(mote_clamp64(steps, low, high) + stage->zero_point);
    }
    return mote_clamp((int32_t)steps, (int32_t)low, (int32_t)high) + stage->zero_point;
}

MOTE_INLINE int32_t mote_requantize(const struct mote_stage *stage, int64_t sum, int32_t channel) {
    return mote_offset(stage, mote_rescale(stage, sum, channel));
}

#endif
