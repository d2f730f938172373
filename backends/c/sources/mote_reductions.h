/* Sums, extremes and other reductions along some axes. */
#ifndef MOTE_REDUCTIONS_H
#define MOTE_REDUCTIONS_H

#include "mote_functions.h"
#include "mote_stage.h"

struct mote_reduction {
    enum mote_type input_type, output_type;
    int32_t count, terms;     /* outputs, and the values that each takes in */
    struct mote_view starts;  /* where the first term of each output is */
    struct mote_view offsets; /* of each term from the first */
};

MOTE_INLINE void mote_sum_integers(const struct mote_reduction *reduction, int32_t zero_point,
                                   const struct mote_stage *stage, const void *input,
                                   void *output) {
    for (int32_t n = 0; n < reduction->count; n++) {
        const int32_t start = mote_at(&reduction->starts, n);
        int64_t total = -(int64_t)zero_point * reduction->terms;
        for (int32_t term = 0; term < reduction->terms; term++) {
            total +=
                mote_get(reduction->input_type, input, start + mote_at(&reduction->offsets, term));
        }
        mote_set(reduction->output_type, output, n, mote_requantize(stage, total, 0));
    }
}

MOTE_INLINE void mote_fold_floats(const struct mote_reduction *reduction,
                                  mote_float_function *combine, float identity, float divisor,
                                  const void *input, void *output) {
    for (int32_t n = 0; n < reduction->count; n++) {
        const int32_t start = mote_at(&reduction->starts, n);
        float total = identity;
        for (int32_t term = 0; term < reduction->terms; term++) {
            total =
                combine(total, mote_get_float(input, start + mote_at(&reduction->offsets, term)));
        }
        mote_set_float(output, n, total / divisor);
    }
}

MOTE_INLINE void mote_fold_integers(const struct mote_reduction *reduction,
                                    mote_integer_function *combine, int64_t identity,
                                    int64_t divisor, const void *input, void *output) {
    for (int32_t n = 0; n < reduction->count; n++) {
        const int32_t start = mote_at(&reduction->starts, n);
        int64_t total = identity;
        for (int32_t term = 0; term < reduction->terms; term++) {
            const int32_t at = start + mote_at(&reduction->offsets, term);
            total = combine(total, mote_get64(reduction->input_type, input, at));
        }
        mote_set(reduction->output_type, output, n, total / divisor);
    }
}

/* Integers give stage((totals(x - zero_point) - zero_point) << left_shift), as in TFLM. */
struct mote_running_sum {
    enum mote_type type;
    int32_t count, rank;
    const int32_t *shape;
    int32_t is_exclusive, is_reversed, zero_point, left_shift;
    struct mote_stage stage;
};

MOTE_INLINE int mote_running_totals(const struct mote_running_sum *how, const void *input,
                                    const void *axis_at, void *output) {
    int32_t axis = mote_get(MOTE_INT32, axis_at, 0), inner = 1;
    if (axis < -how->rank || axis >= how->rank) return MOTE_BAD_INDEX;
    if (axis < 0) axis += how->rank;
    for (int32_t later = axis + 1; later < how->rank; later++) inner *= how->shape[later];
    const int32_t depth = how->shape[axis];
    for (int32_t line = 0; line < how->count / depth; line++) {
        int64_t total = -how->zero_point;
        float real = 0;
        for (int32_t step = 0; step < depth; step++) {
            const int32_t position = how->is_reversed ? depth - 1 - step : step;
            const int32_t at = (line / inner * depth + position) * inner + line % inner;
            if (how->type == MOTE_FLOAT32) {
                const float before = real;
                real += mote_get_float(input, at);
                mote_set_float(output, at, how->is_exclusive ? before : real);
            } else {
                const int64_t before = total, unit = (int64_t)1 << how->left_shift;
                total += mote_get(how->type, input, at) - how->zero_point;
                const int64_t sum = (how->is_exclusive ? before : total) * unit;
                mote_set(how->type, output, at, mote_requantize(&how->stage, sum, 0));
            }
        }
    }
    return MOTE_OK;
}

#endif
