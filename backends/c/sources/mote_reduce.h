/* MEAN, SUM, REDUCE_MAX, ARG_MAX and the other reductions along axes, and CUMSUM. */
#ifndef MOTE_REDUCE_H
#define MOTE_REDUCE_H

#include "mote_elementwise.h"
#include "mote_requantize.h"

struct mote_reduce_params {
    enum mote_type input_type, output_type;
    int32_t count, terms;     /* There are `count` outputs, each from `terms` inputs. */
    struct mote_view starts;  /* It gives the first input of each output. */
    struct mote_view offsets; /* It gives the offset of each input from that one. */
};

MOTE_INLINE void mote_reduce_float(const struct mote_reduce_params *params,
                                   mote_float_function *combine, float identity, float divisor,
                                   const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int32_t start = mote_view_index(&params->starts, n);
        float total = identity;
        for (int32_t term = 0; term < params->terms; term++) {
            total = combine(total,
                            mote_get_float(input, start + mote_view_index(&params->offsets, term)));
        }
        mote_set_float(output, n, total / divisor);
    }
}

/* A quantized MEAN or SUM has an output stage. For other ops, `stage` is null. */
MOTE_INLINE void mote_reduce_integer(const struct mote_reduce_params *params,
                                     mote_integer_function *combine, int64_t identity,
                                     int64_t divisor, const struct mote_output_stage *stage,
                                     const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int32_t start = mote_view_index(&params->starts, n);
        int64_t total = identity;
        for (int32_t term = 0; term < params->terms; term++) {
            const int32_t i = start + mote_view_index(&params->offsets, term);
            total = combine(total, mote_get64(params->input_type, input, i));
        }
        total = stage ? mote_requantize(stage, total, 0) : total / divisor;
        mote_set(params->output_type, output, n, total);
    }
}

MOTE_INLINE int mote_is_greater(enum mote_type type, const void *values, int32_t one,
                                int32_t other) {
    if (type == MOTE_FLOAT32) return mote_get_float(values, one) > mote_get_float(values, other);
    return mote_get64(type, values, one) > mote_get64(type, values, other);
}

/* ARG_MIN or ARG_MAX. The first of equal values wins. */
MOTE_INLINE void mote_arg_min_max(const struct mote_reduce_params *params, int is_max,
                                  const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int32_t start = mote_view_index(&params->starts, n);
        int32_t best = 0;
        for (int32_t term = 1; term < params->terms; term++) {
            const int32_t current = start + mote_view_index(&params->offsets, term),
                          best_so_far = start + mote_view_index(&params->offsets, best);
            if (mote_is_greater(params->input_type, input, is_max ? current : best_so_far,
                                is_max ? best_so_far : current)) {
                best = term;
            }
        }
        mote_set(params->output_type, output, n, best);
    }
}

/* As in TFLM, a quantized output is stage((cumsum(x - zero_point) - zero_point) << left_shift). */
struct mote_cumsum_params {
    enum mote_type type;
    int32_t count, rank;
    const int32_t *shape;
    int32_t is_exclusive, is_reversed, zero_point, left_shift;
    struct mote_output_stage stage;
};

MOTE_INLINE int mote_cumsum(const struct mote_cumsum_params *params, const void *input,
                            const void *axis_tensor, void *output) {
    int32_t axis = mote_get(MOTE_INT32, axis_tensor, 0), inner = 1;
    if (axis < -params->rank || axis >= params->rank) return MOTE_BAD_INDEX;
    if (axis < 0) axis += params->rank;
    for (int32_t dim = axis + 1; dim < params->rank; dim++) inner *= params->shape[dim];
    const int32_t depth = params->shape[axis];
    for (int32_t line = 0; line < params->count / depth; line++) {
        int64_t total = -params->zero_point;
        float real = 0;
        for (int32_t step = 0; step < depth; step++) {
            const int32_t position = params->is_reversed ? depth - 1 - step : step;
            const int32_t i = (line / inner * depth + position) * inner + line % inner;
            if (params->type == MOTE_FLOAT32) {
                const float before = real;
                real += mote_get_float(input, i);
                mote_set_float(output, i, params->is_exclusive ? before : real);
            } else {
                const int64_t before = total, unit = (int64_t)1 << params->left_shift;
                total += mote_get(params->type, input, i) - params->zero_point;
                const int64_t sum = (params->is_exclusive ? before : total) * unit;
                mote_set(params->type, output, i, mote_requantize(&params->stage, sum, 0));
            }
        }
    }
    return MOTE_OK;
}

#endif
