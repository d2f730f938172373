/* Requantization, the output stage of an integer op:
   output = clamp(round(accumulator * real multiplier) + zero_point, act_min, act_max). */
#ifndef MOTE_REQUANTIZE_H
#define MOTE_REQUANTIZE_H

#include "mote_base.h"

/* Except in the three float modes, real multiplier = multiplier * 2^(shift - 31). */
enum mote_rounding {
    MOTE_ROUND_DOUBLE,          /* This is MultiplyByQuantizedMultiplier. */
    MOTE_ROUND_DOUBLE_UP,       /* Its shift rounds ties upward instead. */
    MOTE_ROUND_DOUBLE_RIGHT,    /* A faster DOUBLE, for real multipliers in (0, 0.499). */
    MOTE_ROUND_DOUBLE_RIGHT_UP, /* A faster DOUBLE_UP, which also serves DOUBLE before a ReLU. */
    MOTE_ROUND_SINGLE,          /* This is TFLITE_SINGLE_ROUNDING: one shift, ties upward. */
    MOTE_ROUND_WIDE,            /* This is SINGLE for 64-bit sums, with 16-bit multipliers. */
    MOTE_ROUND_FLOAT64,         /* Multipliers are doubles, and ties go away from zero. */
    MOTE_ROUND_FLOAT32,         /* Multipliers are floats, and ties go to even. */
    MOTE_ROUND_FLOAT32_AWAY     /* Multipliers are floats, and ties go away from zero. */
};

struct mote_output_stage {
    enum mote_rounding rounding;
    int32_t accumulator_bits; /* 32 or 64 */
    int32_t per_channel; /* It is 0 if all channels share one multiplier and shift, or else 1. */
    const void *multipliers;
    const int8_t *shifts;
    int32_t zero_point, act_min, act_max;
    int32_t upward_channels; /* The first so many channels use DOUBLE_UP in place of DOUBLE. */
    float offset;            /* The float modes add it to the product before rounding. */
};

/* gemmlowp's SaturatingRoundingDoublingHighMul: a * b / 2^31, ties upward. It would saturate only
   if both were INT32_MIN, which no caller passes. */
MOTE_INLINE int32_t mote_saturating_rounding_doubling_high_mul(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + ((int64_t)1 << 30)) >> 31);
}

/* Returns value / 2^shift with ties upward, for a shift from 1 to 32. */
MOTE_INLINE int32_t mote_divide_by_pot_ties_up(int32_t value, int32_t shift) {
    return mote_wrapping_add(value >> (shift - 1), 1) >> 1;
}

/* gemmlowp's RoundingDivideByPOT: ties go away from zero, as a negative value first loses 1. */
MOTE_INLINE int32_t mote_rounding_divide_by_pot(int32_t value, int32_t shift) {
    return shift ? mote_divide_by_pot_ties_up(mote_wrapping_add(value, value >> 31), shift) : value;
}

/* TFLM's MultiplyByQuantizedMultiplier, with double rounding. A positive shift is to the left. */
MOTE_INLINE int32_t mote_multiply_by_quantized_multiplier(int32_t sum, int32_t multiplier,
                                                          int32_t shift, int ties_up) {
    const int32_t shifted = mote_wrapping_left_shift(sum, mote_max(shift, 0));
    const int32_t high = mote_saturating_rounding_doubling_high_mul(shifted, multiplier);
    if (shift >= 0) return high;
    return ties_up ? mote_divide_by_pot_ties_up(high, -shift)
                   : mote_rounding_divide_by_pot(high, -shift);
}

MOTE_INLINE int64_t mote_multiply_single_rounding(int64_t sum, int32_t multiplier, int32_t shift) {
    const uint64_t half = (uint64_t)1 << (shift - 1);
    return (int64_t)((uint64_t)sum * (uint64_t)multiplier + half) >> shift;
}

/* Returns round(sum * real multiplier), in the stage's rounding mode. */
MOTE_INLINE int64_t mote_apply_multiplier(const struct mote_output_stage *stage, int64_t sum,
                                          int32_t channel) {
    const int32_t i = channel * stage->per_channel;
    if (stage->accumulator_bits == 32) sum = (int32_t)sum;
    if (stage->rounding == MOTE_ROUND_FLOAT64) {
        const double real = round((double)sum * ((const double *)stage->multipliers)[i]);
        return real < -2147483648.0 ? INT32_MIN : real > 2147483647.0 ? INT32_MAX : (int32_t)real;
    }
    if (stage->rounding == MOTE_ROUND_FLOAT32 || stage->rounding == MOTE_ROUND_FLOAT32_AWAY) {
        float real = (float)sum * ((const float *)stage->multipliers)[i];
        if (stage->offset != 0) {
            const volatile float rounded = real; /* This prevents a fused multiply-add. */
            real = rounded + stage->offset;
        }
        real = stage->rounding == MOTE_ROUND_FLOAT32 ? rintf(real) : roundf(real);
        return real < -2147483648.f ? INT32_MIN : real >= 2147483648.f ? INT32_MAX : (int32_t)real;
    }
    const int32_t multiplier = ((const int32_t *)stage->multipliers)[i], shift = stage->shifts[i];
    if (stage->rounding == MOTE_ROUND_SINGLE)
        return mote_multiply_single_rounding(sum, multiplier, 31 - shift);
    if (stage->rounding == MOTE_ROUND_WIDE) {
        return (int32_t)mote_multiply_single_rounding(sum, multiplier, 15 - shift);
    }
    if (stage->rounding == MOTE_ROUND_DOUBLE || stage->rounding == MOTE_ROUND_DOUBLE_UP) {
        const int ties_up = stage->rounding == MOTE_ROUND_DOUBLE_UP || i < stage->upward_channels;
        return mote_multiply_by_quantized_multiplier((int32_t)sum, multiplier, shift, ties_up);
    }
    const int32_t high = mote_saturating_rounding_doubling_high_mul((int32_t)sum, multiplier);
    const int32_t nudge = stage->rounding == MOTE_ROUND_DOUBLE_RIGHT ? high >> 31 : 0;
    return mote_divide_by_pot_ties_up(high + nudge, -shift);
}

/* Adds the output zero point, and clamps to the activation range. */
MOTE_INLINE int32_t mote_offset_and_clamp(const struct mote_output_stage *stage, int64_t scaled) {
    const int64_t low = (int64_t)stage->act_min - stage->zero_point;
    const int64_t high = (int64_t)stage->act_max - stage->zero_point;
    if (stage->rounding == MOTE_ROUND_SINGLE || low < INT32_MIN || high > INT32_MAX) {
        return (int32_t)(mote_clamp64(scaled, low, high) + stage->zero_point);
    }
    return mote_clamp((int32_t)scaled, (int32_t)low, (int32_t)high) + stage->zero_point;
}

MOTE_INLINE int32_t mote_requantize(const struct mote_output_stage *stage, int64_t sum,
                                    int32_t channel) {
    return mote_offset_and_clamp(stage, mote_apply_multiplier(stage, sum, channel));
}

#endif
