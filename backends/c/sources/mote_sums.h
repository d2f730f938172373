/* Sums of products in any type, for the layers that have no tiles. */
#ifndef MOTE_SUMS_H
#define MOTE_SUMS_H

#include "mote_tiles.h"

/* output = stage(bias + sum((x - input_zero_point) * (weight - weight_zero_point))). */
struct mote_weighting {
    enum mote_type input_type, weight_type, bias_type, output_type;
    int32_t input_zero_point, weight_zero_point;
    const void *bias;        /* one for each channel, or null */
    struct mote_stage stage; /* of integers */
    float low, high;         /* of floats */
};

/* A layer uses one of these, and the compiler drops the others. */
struct mote_sum {
    int32_t narrow;
    int64_t wide;
    float real;
};

MOTE_INLINE struct mote_sum mote_no_sum(void) {
    const struct mote_sum sum = {0, 0, 0};
    return sum;
}

MOTE_INLINE void mote_add_term(struct mote_sum *sum, int64_t term) {
    sum->narrow = mote_wrapping_add(sum->narrow, (int32_t)term);
    sum->wide += term;
}

MOTE_INLINE void mote_add_product(const struct mote_weighting *how, struct mote_sum *sum,
                                  const void *x, int32_t x_at, const void *weights, int32_t at) {
    if (how->input_type == MOTE_FLOAT32) {
        sum->real += mote_get_float(x, x_at) * mote_get_float(weights, at);
        return;
    }
    const int32_t value = mote_get(how->input_type, x, x_at) - how->input_zero_point;
    const int32_t weight = mote_get(how->weight_type, weights, at) - how->weight_zero_point;
    mote_add_term(sum, (int64_t)value * weight);
}

/* The same for `terms` neighbours of each. */
MOTE_INLINE void mote_add_products(const struct mote_weighting *how, struct mote_sum *sum,
                                   const void *x, int32_t x_at, const void *weights, int32_t at,
                                   int32_t terms) {
    const int is_plain = terms >= 4 && how->weight_type == MOTE_INT8 && !how->weight_zero_point &&
                         !how->input_zero_point;
    if (is_plain && how->input_type == MOTE_INT8 && how->stage.sum_bits == 32) {
        mote_add_term(sum,
                      mote_dot8((const int8_t *)x + x_at, (const int8_t *)weights + at, terms));
    } else if (is_plain && how->input_type == MOTE_INT16) {
        const mote_int16 *values = (const mote_int16 *)x + x_at;
        mote_add_term(sum, mote_dot16(values, (const int8_t *)weights + at, terms));
    } else {
        MOTE_UNROLL
        for (int32_t term = 0; term < terms; term++) {
            mote_add_product(how, sum, x, x_at + term, weights, at + term);
        }
    }
}

MOTE_INLINE float mote_float_result(const struct mote_weighting *how, struct mote_sum sum,
                                    int32_t channel) {
    if (how->bias) sum.real += mote_get_float(how->bias, channel);
    return mote_clamp_float(sum.real, how->low, how->high);
}

MOTE_INLINE int32_t mote_integer_result(const struct mote_weighting *how, struct mote_sum sum,
                                        int32_t channel) {
    const int64_t bias = how->bias ? mote_get64(how->bias_type, how->bias, channel) : 0;
    const int64_t total = how->stage.sum_bits == 32 ? sum.narrow : sum.wide;
    return mote_requantize(&how->stage, (int64_t)((uint64_t)total + (uint64_t)bias), channel);
}

MOTE_INLINE void mote_set_result(const struct mote_weighting *how, struct mote_sum sum,
                                 int32_t channel, void *output, int32_t at) {
    if (how->output_type == MOTE_FLOAT32) {
        mote_set_float(output, at, mote_float_result(how, sum, channel));
    } else {
        mote_set(how->output_type, output, at, mote_integer_result(how, sum, channel));
    }
}

#endif
