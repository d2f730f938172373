/* Dot products of any type, for the layers that have no int8 microkernel. */
#ifndef MOTE_DOT_H
#define MOTE_DOT_H

#include "mote_microkernels.h"

/* output = stage(bias + sum((x - input_zero_point) * (weight - weight_zero_point))). */
struct mote_dot_params {
    enum mote_type input_type, weight_type, bias_type, output_type;
    int32_t input_zero_point, weight_zero_point;
    const void *bias;               /* It has one value for each channel, or is null. */
    struct mote_output_stage stage; /* Integer layers use this. */
    float act_min, act_max;         /* Float layers use this activation range. */
};

/* A layer uses one of these members, and the compiler drops the others. */
struct mote_accumulator {
    int32_t int32;
    int64_t int64;
    float float32;
};

MOTE_INLINE void mote_accumulate(struct mote_accumulator *sum, int64_t value) {
    sum->int32 = mote_wrapping_add(sum->int32, (int32_t)value);
    sum->int64 += value;
}

MOTE_INLINE void mote_mac(const struct mote_dot_params *params, struct mote_accumulator *sum,
                          const void *x, int32_t x_index, const void *weights, int32_t i) {
    if (params->input_type == MOTE_FLOAT32) {
        sum->float32 += mote_get_float(x, x_index) * mote_get_float(weights, i);
        return;
    }
    const int32_t value = mote_get(params->input_type, x, x_index) - params->input_zero_point;
    const int32_t weight = mote_get(params->weight_type, weights, i) - params->weight_zero_point;
    mote_accumulate(sum, (int64_t)value * weight);
}

/* Accumulates `depth` products of consecutive inputs and weights. */
MOTE_INLINE void mote_dot(const struct mote_dot_params *params, struct mote_accumulator *sum,
                          const void *x, int32_t x_index, const void *weights, int32_t i,
                          int32_t depth) {
    const int is_symmetric = depth >= 4 && params->weight_type == MOTE_INT8 &&
                             !params->weight_zero_point && !params->input_zero_point;
    if (is_symmetric && params->input_type == MOTE_INT8 && params->stage.accumulator_bits == 32) {
        mote_accumulate(
            sum, mote_dot_s8((const int8_t *)x + x_index, (const int8_t *)weights + i, depth));
    } else if (is_symmetric && params->input_type == MOTE_INT16) {
        const mote_int16 *values = (const mote_int16 *)x + x_index;
        mote_accumulate(sum, mote_dot_s16(values, (const int8_t *)weights + i, depth));
    } else {
        MOTE_UNROLL
        for (int32_t k = 0; k < depth; k++) {
            mote_mac(params, sum, x, x_index + k, weights, i + k);
        }
    }
}

MOTE_INLINE float mote_float_result(const struct mote_dot_params *params,
                                    struct mote_accumulator sum, int32_t channel) {
    if (params->bias) sum.float32 += mote_get_float(params->bias, channel);
    return mote_clamp_float(sum.float32, params->act_min, params->act_max);
}

MOTE_INLINE int32_t mote_integer_result(const struct mote_dot_params *params,
                                        struct mote_accumulator sum, int32_t channel) {
    const int64_t bias = params->bias ? mote_get64(params->bias_type, params->bias, channel) : 0;
    const int64_t total = params->stage.accumulator_bits == 32 ? sum.int32 : sum.int64;
    return mote_requantize(&params->stage, (int64_t)((uint64_t)total + (uint64_t)bias), channel);
}

MOTE_INLINE void mote_set_result(const struct mote_dot_params *params, struct mote_accumulator sum,
                                 int32_t channel, void *output, int32_t i) {
    if (params->output_type == MOTE_FLOAT32) {
        mote_set_float(output, i, mote_float_result(params, sum, channel));
    } else {
        mote_set(params->output_type, output, i, mote_integer_result(params, sum, channel));
    }
}

#endif
