/* Functions of one quantized value. */
#ifndef MOTE_VALUES_H
#define MOTE_VALUES_H

#include "mote_fixed.h"

struct mote_values {
    int32_t count;
    enum mote_type input_type, output_type;
};

/* The table has a result for each bit pattern of an 8- or 16-bit input. */
MOTE_INLINE void mote_look_up(const struct mote_values *values, const void *table,
                              const void *input, void *output) {
    const int32_t mask = values->input_type == MOTE_INT16 ? 0xffff : 0xff;
    for (int32_t n = 0; n < values->count; n++) {
        const int32_t bits = mote_get(values->input_type, input, n) & mask;
        mote_set(values->output_type, output, n, mote_get(values->output_type, table, bits));
    }
}

MOTE_INLINE void mote_interpolate_each(const struct mote_values *values, const int16_t *samples,
                                       const void *input, void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        mote_set(MOTE_INT16, output, n, mote_interpolate(samples, mote_get(MOTE_INT16, input, n)));
    }
}

MOTE_INLINE void mote_sigmoid_each(const struct mote_values *values,
                                   const struct mote_sigmoid *sigmoid, int32_t zero_point,
                                   const void *input, void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        const int32_t x = mote_get(MOTE_INT16, input, n) - zero_point;
        mote_set(MOTE_INT16, output, n, mote_sigmoid16(sigmoid, x));
    }
}

/* stage(x), where x is the input less its zero point, or else the magnitude of that. */
struct mote_rescaling {
    int32_t zero_point, is_absolute;
    struct mote_stage stage;
    int32_t leak_sign; /* unless it is 0, a negative x is rescaled by leak_sign * leak instead */
    struct mote_stage leak;
};

MOTE_INLINE void mote_rescale_each(const struct mote_values *values,
                                   const struct mote_rescaling *how, const void *input,
                                   void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        const int64_t x = mote_get64(values->input_type, input, n) - how->zero_point;
        int64_t result = mote_requantize(&how->stage, how->is_absolute && x < 0 ? -x : x, 0);
        if (how->leak_sign && x < 0) {
            result = (int64_t)mote_requantize(&how->leak, x, 0) * how->leak_sign;
            result = mote_clamp64(result + how->stage.zero_point, how->stage.low, how->stage.high);
        }
        mote_set(values->output_type, output, n, result);
    }
}

MOTE_INLINE int mote_require_at_least(const struct mote_values *values, int32_t lowest,
                                      const void *input) {
    for (int32_t n = 0; n < values->count; n++) {
        if (mote_get(values->input_type, input, n) < lowest) return MOTE_OUT_OF_RANGE;
    }
    return MOTE_OK;
}

/* stage((offset + the sum of all inputs) << left_shift). */
MOTE_INLINE void mote_add_all(const struct mote_values *values, int32_t offset, int32_t left_shift,
                              const struct mote_stage *stage, const void *const *inputs,
                              int32_t input_count, void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        int64_t total = offset;
        for (int32_t at = 0; at < input_count; at++)
            total += mote_get(values->input_type, inputs[at], n);
        total *= (int64_t)1 << left_shift;
        mote_set(values->output_type, output, n, mote_requantize(stage, total, 0));
    }
}

enum mote_division {
    MOTE_BY_FLOAT,     /* ties away from 0 */
    MOTE_BY_DOUBLE,    /* likewise */
    MOTE_BY_RECIPROCAL /* `scale` is that already; ties to even */
};

/* A NaN gives `low`. */
MOTE_INLINE void mote_quantize(const struct mote_values *values, enum mote_division division,
                               float scale, float zero_point, float low, float high,
                               const void *input, void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        const float x = mote_get_float(input, n);
        float steps = division == MOTE_BY_FLOAT ? roundf(x / scale) : rintf(x * scale);
        if (division == MOTE_BY_DOUBLE)
            steps = (float)fmin(fmax(round((double)x / scale), -1e9), 1e9);
        steps += zero_point;
        mote_set(values->output_type, output, n,
                 (int32_t)(steps > high  ? high
                           : steps > low ? steps
                                         : low));
    }
}

MOTE_INLINE void mote_dequantize(const struct mote_values *values, float scale, int32_t zero_point,
                                 const void *input, void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        mote_set_float(output, n,
                       (float)(mote_get(values->input_type, input, n) - zero_point) * scale);
    }
}

/* Integers wrap. Floats are truncated, and saturate at `low` and `high`, which a NaN gives too. */
MOTE_INLINE void mote_cast(const struct mote_values *values, int64_t low, int64_t high,
                           const void *input, void *output) {
    for (int32_t n = 0; n < values->count; n++) {
        if (values->input_type != MOTE_FLOAT32) {
            const int64_t x = mote_get64(values->input_type, input, n);
            if (values->output_type == MOTE_FLOAT32) mote_set_float(output, n, (float)x);
            else mote_set(values->output_type, output, n, x);
            continue;
        }
        const float x = mote_get_float(input, n);
        if (values->output_type == MOTE_FLOAT32) mote_set_float(output, n, x);
        else if (values->output_type == MOTE_BOOL) mote_set(MOTE_BOOL, output, n, x != 0);
        else
            mote_set(values->output_type, output, n,
                     x <= (float)low   ? low
                     : x < (float)high ? (int64_t)x
                                       : high);
    }
}

#endif
