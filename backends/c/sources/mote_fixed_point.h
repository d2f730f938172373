/* Fixed-point functions that round at each step as gemmlowp and TFLM do. Qm has m integer bits
   beside the sign, so a Q0 value has 31 fraction bits. */
#ifndef MOTE_FIXED_POINT_H
#define MOTE_FIXED_POINT_H

#include "mote_requantize.h"

static inline int32_t mote_bit_length(uint64_t value) {
    int32_t length = 0;
    for (int32_t step = 32; step; step /= 2) {
        if (value >> step) value >>= step, length += step;
    }
    return length + (int32_t)value;
}

static inline int32_t mote_saturating_left_shift(int32_t value, int32_t shift) {
    return (int32_t)mote_clamp64(value * ((int64_t)1 << shift), INT32_MIN, INT32_MAX);
}

/* 1 / (1 + x), for x >= 0 in Q0: a linear estimate in Q2, then three Newton-Raphson steps. */
static inline int32_t mote_one_over_one_plus_x(int32_t x) {
    const int32_t half_sum = (int32_t)(((uint32_t)x + 0x80000000u) >> 1);
    int32_t estimate = 1515870810 + mote_saturating_rounding_doubling_high_mul(
                                        half_sum, -1010580540); /* 48/17, -32/17 */
    for (int32_t step = 0; step < 3; step++) {
        const int32_t error =
            (1L << 29) - mote_saturating_rounding_doubling_high_mul(half_sum, estimate);
        estimate += mote_saturating_left_shift(
            mote_saturating_rounding_doubling_high_mul(estimate, error), 2);
    }
    return mote_saturating_left_shift(estimate, 1);
}

/* The reciprocal of the mantissa of a value that is `length` bits long (TFLM's GetReciprocal). */
static inline int32_t mote_reciprocal(uint64_t value, int32_t length) {
    return mote_one_over_one_plus_x((int32_t)(value << (64 - length) >> 32 & INT32_MAX));
}

/* The quantized multiplier and shift of 1 / sqrt(value) (GetInvSqrtQuantizedMultiplierExp). */
static inline int32_t mote_inv_sqrt_multiplier(int64_t value, int32_t *shift) {
    *shift = 0;
    if (value <= 1) return INT32_MAX;
    /* Powers of four, whose roots are shifts, normalize it to [2^27, 2^29). Newton works in Q3. */
    const int32_t exponent = (29 - mote_bit_length((uint64_t)value)) >> 1;
    const int32_t normalized =
        (int32_t)(exponent < 0 ? value >> -2 * exponent : value << 2 * exponent);
    const int32_t half = mote_divide_by_pot_ties_up(normalized >> 1, 1);
    int32_t root = 1L << 28;
    for (int32_t step = 0; step < 5; step++) {
        const int32_t cube = mote_saturating_left_shift(
            mote_saturating_rounding_doubling_high_mul(
                mote_saturating_rounding_doubling_high_mul(root, root), root),
            6);
        const int32_t next = mote_saturating_rounding_doubling_high_mul(3L << 27, root) -
                             mote_saturating_rounding_doubling_high_mul(half, cube);
        root = mote_saturating_left_shift(next, 3);
    }
    *shift = mote_min(exponent - 11, 0);
    return mote_saturating_rounding_doubling_high_mul(root, 1518500250)
           << mote_max(exponent - 11, 0); /* sqrt(1/2) */
}

/* Looks up an int16 in a table of 513 entries, and interpolates linearly (TFLM's LUTLookup). */
MOTE_INLINE int32_t mote_lut_lookup(const int16_t *samples, int32_t x) {
    const int16_t *entry = samples + 256 + (x >> 7);
    const int32_t slope = (int16_t)(entry[1] - entry[0]);
    return (int16_t)(entry[0] + ((slope * (x & 127) + 64) >> 7));
}

/* Looks up a table of every int16 output, in which each block of 64 is bit-packed. A block's word
   has the index of its bits and its lowest value. It takes two words for each bit of a value. */
MOTE_INLINE int32_t mote_packed_lookup(const uint32_t *table, int32_t x) {
    const uint32_t *block = table + ((uint16_t)x >> 6), start = block[0] >> 16;
    const uint32_t width = ((block[1] >> 16) - start) / 2, bit = ((uint32_t)x & 63) * width;
    const uint64_t pair = table[start + bit / 32] | (uint64_t)table[start + bit / 32 + 1] << 32;
    return (int16_t)(block[0] + ((uint32_t)(pair >> bit % 32) & ((1u << width) - 1)));
}

/* int16 TANH or LOGISTIC of (x * multiplier) >> shift, whose scale is 1 / (3 * 4096). */
struct mote_sigmoid_params {
    int32_t is_tanh, multiplier, shift;
    const uint16_t *samples; /* 2^16 * logistic(n / 24), for n < 256 */
    const uint32_t *table;   /* If it is not null, mote_packed_lookup reads this instead. */
};

MOTE_INLINE int32_t mote_sigmoid_s16(const struct mote_sigmoid_params *sigmoid, int32_t x) {
    if (sigmoid->table) return mote_packed_lookup(sigmoid->table, x);
    const int64_t half = ((int64_t)1 << sigmoid->shift) >> 1;
    const int64_t scaled = ((int64_t)x * sigmoid->multiplier + half) >> sigmoid->shift;
    /* tanh(x) = 2 * logistic(2 * x) - 1 */
    const int32_t bits = sigmoid->is_tanh ? 8 : 9;
    const int32_t position = (int32_t)mote_clamp64(scaled < 0 ? -scaled : scaled, 0, 1L << 20);
    int32_t result = (sigmoid->is_tanh ? 65535L : 65534L) << bits;
    if (position >> bits < 255) {
        const uint16_t *entry = sigmoid->samples + (position >> bits);
        result = ((int32_t)entry[0] << bits) + position % (1 << bits) * (entry[1] - entry[0]);
    }
    if (!sigmoid->is_tanh) return ((scaled < 0 ? (1L << 25) - 1 - result : result) + 512) >> 10;
    result -= 1L << 23;
    return ((scaled < 0 ? -1 - result : result) + 128) >> 8;
}

#endif
