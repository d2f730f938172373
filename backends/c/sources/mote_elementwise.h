/* Elementwise ops on floats and unquantized integers. The caller passes the scalar function, and a
   unary one ignores its second argument. */
#ifndef MOTE_ELEMENTWISE_H
#define MOTE_ELEMENTWISE_H

#include "mote_base.h"

typedef float mote_float_function(float a, float b);
typedef int64_t mote_integer_function(int64_t a, int64_t b);

#define MOTE_FLOAT_OP(name, result) \
    static inline float mote_float_##name(float a, float b) { return (void)b, (float)(result); }
#define MOTE_INTEGER_OP(name, result) \
    static inline int64_t mote_integer_##name(int64_t a, int64_t b) { \
        return (void)b, (int64_t)(result); \
    }
#define MOTE_COMPARISON_OP(name, result) MOTE_FLOAT_OP(name, result) MOTE_INTEGER_OP(name, result)

MOTE_COMPARISON_OP(equal, a == b)
MOTE_COMPARISON_OP(not_equal, a != b)
MOTE_COMPARISON_OP(less, a < b)
MOTE_COMPARISON_OP(less_equal, a <= b)
MOTE_COMPARISON_OP(greater, a > b)
MOTE_COMPARISON_OP(greater_equal, a >= b)

MOTE_FLOAT_OP(add, a + b)
MOTE_FLOAT_OP(subtract, a - b)
MOTE_FLOAT_OP(multiply, a * b)
MOTE_FLOAT_OP(divide, a / b)
MOTE_FLOAT_OP(maximum, a > b || a != a ? a : b)
MOTE_FLOAT_OP(minimum, a < b || a != a ? a : b)
MOTE_FLOAT_OP(fmax, b > a ? b : a) /* These two ignore a NaN in b. */
MOTE_FLOAT_OP(fmin, b < a ? b : a)
MOTE_FLOAT_OP(squared_difference, (a - b) * (a - b))
MOTE_FLOAT_OP(prelu, a >= 0 ? a : a * b)
MOTE_FLOAT_OP(floor_divide, floor((double)a / (double)b))
MOTE_FLOAT_OP(floor_modulo, (a = fmodf(a, b)) != 0 && (a < 0) != (b < 0) ? a + b : a)
MOTE_FLOAT_OP(power, powf(a, b))
MOTE_FLOAT_OP(positive, a)
MOTE_FLOAT_OP(negative, -a)
MOTE_FLOAT_OP(abs, fabsf(a))
MOTE_FLOAT_OP(square, a * a)
MOTE_FLOAT_OP(sqrt, sqrtf(a))
MOTE_FLOAT_OP(rsqrt, 1 / sqrtf(a))
MOTE_FLOAT_OP(floor, floorf(a))
MOTE_FLOAT_OP(ceil, ceilf(a))
MOTE_FLOAT_OP(rint, rintf(a))
MOTE_FLOAT_OP(exp, expf(a))
MOTE_FLOAT_OP(log, logf(a))
MOTE_FLOAT_OP(sin, sinf(a))
MOTE_FLOAT_OP(cos, cosf(a))
MOTE_FLOAT_OP(tanh, tanhf(a))
MOTE_FLOAT_OP(logistic, 1 / (1 + expf(-a)))
MOTE_FLOAT_OP(elu, a < 0 ? expm1f(a) : a)
MOTE_FLOAT_OP(hard_swish, a * mote_clamp_float(a + 3, 0, 6) / 6)

MOTE_INTEGER_OP(add, (uint64_t)a + (uint64_t)b)
MOTE_INTEGER_OP(subtract, (uint64_t)a - (uint64_t)b)
MOTE_INTEGER_OP(multiply, (uint64_t)a * (uint64_t)b)
MOTE_INTEGER_OP(divide, b == -1 ? mote_integer_subtract(0, a) : a / b)
MOTE_INTEGER_OP(maximum, a > b ? a : b)
MOTE_INTEGER_OP(minimum, a < b ? a : b)
MOTE_INTEGER_OP(squared_difference, ((uint64_t)a - (uint64_t)b) * ((uint64_t)a - (uint64_t)b))
MOTE_INTEGER_OP(negative, 0 - (uint64_t)a)
MOTE_INTEGER_OP(abs, a < 0 ? 0 - (uint64_t)a : (uint64_t)a)
MOTE_INTEGER_OP(logical_and, a && b)
MOTE_INTEGER_OP(logical_or, a || b)
MOTE_INTEGER_OP(logical_not, !a)

MOTE_INLINE void mote_elementwise_float(const struct mote_binary_params *params,
                                        mote_float_function *function, float low, float high,
                                        const void *a, const void *b, void *output) {
    for (int32_t n = 0; n < params->count; n++) {
        const float result = function(mote_get_float(a, mote_view_index(&params->first.view, n)),
                                      mote_get_float(b, mote_view_index(&params->second.view, n)));
        if (params->output_type == MOTE_BOOL) mote_set(MOTE_BOOL, output, n, result != 0);
        else mote_set_float(output, n, mote_clamp_float(result, low, high));
    }
}

/* A result wraps into the output's type before it is clamped. */
MOTE_INLINE void mote_elementwise_integer(const struct mote_binary_params *params,
                                          mote_integer_function *function, int64_t low,
                                          int64_t high, const void *a, const void *b, void *out) {
    for (int32_t n = 0; n < params->count; n++) {
        const int64_t result =
            function(mote_get64(params->first.type, a, mote_view_index(&params->first.view, n)),
                     mote_get64(params->second.type, b, mote_view_index(&params->second.view, n)));
        mote_set(params->output_type, out, n, result);
        mote_set(params->output_type, out, n,
                 mote_clamp64(mote_get64(params->output_type, out, n), low, high));
    }
}

#endif
