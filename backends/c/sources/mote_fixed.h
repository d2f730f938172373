/* Functions in fixed point, rounded step by step as the runtimes do. A fraction has 31 bits after
   the point; Qm has m bits before it, beside the sign. */
#ifndef MOTE_FIXED_H
#define MOTE_FIXED_H

#include "mote_stage.h"

static inline int32_t mote_bit_length(uint64_t value) {
    int32_t length = 0;
    for (int32_t step = 32; step; step /= 2) {
        if (value >> step) value >>= step, length += step;
    }
    return length + (int32_t)value;
}

static inline int32_t mote_saturating_shift_left(int32_t value, int32_t shift) {
    return (int32_t)mote_clamp64(value * ((int64_t)1 << shift), INT32_MIN, INT32_MAX);
}

/* 1 / (1 + x), for a fraction x >= 0: a straight-line guess in Q2, then three Newton steps. */
static inline int32_t mote_one_over_one_plus(int32_t x) {
    const int32_t half_sum = (int32_t)(((uint32_t)x + 0x80000000u) >> 1);
    int32_t estimate = 1515870810 + mote_high_product(half_sum, -1010580540); /* 48/17, -32/17 */
    for (int32_t step = 0; step < 3; step++) {
        const int32_t error = (1L << 29) - mote_high_product(half_sum, estimate);
        estimate += mote_saturating_shift_left(mote_high_product(estimate, error), 2);
    }
    return mote_saturating_shift_left(estimate, 1);
}

/* mote_one_over_one_plus of the bits after the leading one of a value that is `length` bits long.
 */
static inline int32_t mote_inverse(uint64_t value, int32_t length) {
    return mote_one_over_one_plus((int32_t)(value << (64 - length) >> 32 & INT32_MAX));
}

/* The multiplier and the shift with which mote_round_twice divides by sqrt(value). */
static inline int32_t mote_inverse_root(int64_t value, int32_t *shift) {
    *shift = 0;
    if (value <= 1) return INT32_MAX;
    /* Into [2^27, 2^29) by powers of four, whose roots are shifts. Then Newton's method in Q3. */
    const int32_t fours = (29 - mote_bit_length((uint64_t)value)) >> 1;
    const int32_t normal = (int32_t)(fours < 0 ? value >> -2 * fours : value << 2 * fours);
    const int32_t half = mote_shift_ties_up(normal >> 1, 1);
    int32_t root = 1L << 28;
    for (int32_t step = 0; step < 5; step++) {
        const int32_t cube =
            mote_saturating_shift_left(mote_high_product(mote_high_product(root, root), root), 6);
        const int32_t next = mote_high_product(3L << 27, root) - mote_high_product(half, cube);
        root = mote_saturating_shift_left(next, 3);
    }
    *shift = mote_min(fours - 11, 0);
    return mote_high_product(root, 1518500250) << mote_max(fours - 11, 0); /* sqrt(1/2) */
}

/* An int16 function, from 513 evenly spaced samples with straight lines between them. */
MOTE_INLINE int32_t mote_interpolate(const int16_t *samples, int32_t x) {
    const int16_t *below = samples + 256 + (x >> 7);
    const int32_t slope = (int16_t)(below[1] - below[0]);
    return (int16_t)(below[0] + ((slope * (x & 127) + 64) >> 7));
}

/* int16 tanh or logistic of (x * multiplier) >> shift, in units of 1 / (3 * 4096). */
struct mote_sigmoid {
    int32_t is_tanh, multiplier, shift;
    const uint16_t *samples; /* 2^16 * logistic(n / 24), for n < 256 */
    const int16_t *table;    /* or, in place of all that, a result for each int16 */
};

MOTE_INLINE int32_t mote_sigmoid16(const struct mote_sigmoid *sigmoid, int32_t x) {
    if (sigmoid->table) return sigmoid->table[(uint16_t)x];
    const int64_t half = ((int64_t)1 << sigmoid->shift) >> 1;
    const int64_t scaled = ((int64_t)x * sigmoid->multiplier + half) >> sigmoid->shift;
    /* tanh(x) = 2 * logistic(2 * x) - 1 */
    const int32_t bits = sigmoid->is_tanh ? 8 : 9;
    const int32_t position = (int32_t)mote_clamp64(scaled < 0 ? -scaled : scaled, 0, 1L << 20);
    int32_t upper = (sigmoid->is_tanh ? 65535L : 65534L) << bits;
    if (position >> bits < 255) {
        const uint16_t *below = sigmoid->samples + (position >> bits);
        upper = ((int32_t)below[0] << bits) + position % (1 << bits) * (below[1] - below[0]);
    }
    if (!sigmoid->is_tanh) return ((scaled < 0 ? (1L << 25) - 1 - upper : upper) + 512) >> 10;
    upper -= 1L << 23;
    return ((scaled < 0 ? -1 - upper : upper) + 128) >> 8;
}

#endif
