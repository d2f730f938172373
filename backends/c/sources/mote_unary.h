/* Unary ops on quantized tensors, ADD_N, QUANTIZE, DEQUANTIZE and CAST. */
#ifndef MOTE_UNARY_H
#define MOTE_UNARY_H

#include "mote_fixed_point.h"

/* The look-up table has an output for each bit pattern of an 8- or 16-bit input. */
MOTE_INLINE void mote_lut(const struct mote_unary_params *params, const void *table,
                          const void *input, void *output) {
    const int32_t mask = params->input_type == MOTE_INT16 ? 0xffff : 0xff;
    for (int32_t n = 0; n < params->count; n++) {
        const int32_t bits = mote_get(params->input_type, input, n) & mask;
        mote_set(params->output_type, output, n, mote_get(params->output_type, table, bits));
    }
}

MOTE_INLINE void mote_lut_s16(const struct mote_unary_params *params, const int16_t *samples,
                              const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        mote_set(MOTE_INT16, output, n, mote_lut_lookup(samples, mote_get(MOTE_INT16, input, n)));
    }
}

MOTE_INLINE void mote_function_s16(const struct mote_unary_params *params,
                                   const struct mote_sigmoid_params *sigmoid, int32_t zero_point,
                                   const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int32_t x = mote_get(MOTE_INT16, input, n) - zero_point;
        mote_set(MOTE_INT16, output, n, mote_sigmoid_s16(sigmoid, x));
    }
}

/* Requantizes x, the input minus its zero point. This does QUANTIZE, ReLU, LEAKY_RELU and ABS.
   If `alpha` is not null, a negative x is multiplied by alpha_sign * alpha. */
MOTE_INLINE void mote_requantize_tensor(const struct mote_unary_params *params, int32_t zero_point,
                                        int is_absolute, const struct mote_output_stage *stage,
                                        int32_t alpha_sign, const struct mote_output_stage *alpha,
                                        const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const int64_t x = mote_get64(params->input_type, input, n) - zero_point;
        int64_t result = mote_requantize(stage, is_absolute && x < 0 ? -x : x, 0);
        if (alpha && x < 0) {
            result = (int64_t)mote_requantize(alpha, x, 0) * alpha_sign;
            result = mote_clamp64(result + stage->zero_point, stage->act_min, stage->act_max);
        }
        mote_set(params->output_type, output, n, result);
    }
}

/* ADD_N gives stage((offset + the sum of all inputs) << left_shift). */
MOTE_INLINE void mote_add_n(const struct mote_unary_params *params, int32_t offset,
                            int32_t left_shift, const struct mote_output_stage *stage,
                            const void *const *others, int32_t other_count, const void *first,
                            void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        int64_t total = (int64_t)offset + mote_get(params->input_type, first, n);
        for (int32_t i = 0; i < other_count; i++)
            total += mote_get(params->input_type, others[i], n);
        total *= (int64_t)1 << left_shift;
        mote_set(params->output_type, output, n, mote_requantize(stage, total, 0));
    }
}

enum mote_division {
    MOTE_BY_FLOAT,     /* It divides in float, and ties go away from zero. */
    MOTE_BY_DOUBLE,    /* It divides in double, and ties go away from zero. */
    MOTE_BY_RECIPROCAL /* It multiplies, as `scale` is the reciprocal. Ties go to even. */
};

/* A NaN gives `low`. */
MOTE_INLINE void mote_quantize(const struct mote_unary_params *params, enum mote_division division,
                               float scale, float zero_point, float low, float high,
                               const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const float x = mote_get_float(input, n);
        float quantized = division == MOTE_BY_FLOAT ? roundf(x / scale) : rintf(x * scale);
        if (division == MOTE_BY_DOUBLE)
            quantized = (float)fmin(fmax(round((double)x / scale), -1e9), 1e9);
        quantized += zero_point;
        quantized = quantized > high ? high : quantized > low ? quantized : low;
        mote_set(params->output_type, output, n, (int32_t)quantized);
    }
}

MOTE_INLINE void mote_dequantize(const struct mote_unary_params *params, float scale,
                                 int32_t zero_point, const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        mote_set_float(output, n,
                       (float)(mote_get(params->input_type, input, n) - zero_point) * scale);
    }
}

/* Integers wrap around. Floats are truncated and saturate, and a NaN gives `high`. */
MOTE_INLINE void mote_cast(const struct mote_unary_params *params, int64_t low, int64_t high,
                           const void *input, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        if (params->input_type != MOTE_FLOAT32) {
            const int64_t x = mote_get64(params->input_type, input, n);
            if (params->output_type == MOTE_FLOAT32) mote_set_float(output, n, (float)x);
            else mote_set(params->output_type, output, n, x);
            continue;
        }
        const float x = mote_get_float(input, n);
        if (params->output_type == MOTE_FLOAT32) mote_set_float(output, n, x);
        else if (params->output_type == MOTE_BOOL) mote_set(MOTE_BOOL, output, n, x != 0);
        else if (x <= (float)low) mote_set(params->output_type, output, n, low);
        else mote_set(params->output_type, output, n, x < (float)high ? (int64_t)x : high);
    }
}

#endif
