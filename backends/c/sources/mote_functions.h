/* Arithmetic on floats and plain integers, by a function that the task names. A function of one
   value ignores its second argument. */
#ifndef MOTE_FUNCTIONS_H
#define MOTE_FUNCTIONS_H

#include "mote_base.h"

typedef float mote_float_function(float a, float b);
typedef int64_t mote_integer_function(int64_t a, int64_t b);

#define MOTE_OF_FLOATS(name, result) \
    static inline float mote_float_##name(float a, float b) { return (void)b, (float)(result); }
#define MOTE_OF_INTEGERS(name, result) \
    static inline int64_t mote_integer_##name(int64_t a, int64_t b) { \
        return (void)b, (int64_t)(result); \
    }
#define MOTE_OF_BOTH(name, result) MOTE_OF_FLOATS(name, result) MOTE_OF_INTEGERS(name, result)

MOTE_OF_BOTH(equal, a == b)
MOTE_OF_BOTH(not_equal, a != b)
MOTE_OF_BOTH(less, a < b)
MOTE_OF_BOTH(less_equal, a <= b)
MOTE_OF_BOTH(greater, a > b)
MOTE_OF_BOTH(greater_equal, a >= b)

MOTE_OF_FLOATS(add, a + b)
MOTE_OF_FLOATS(subtract, a - b)
MOTE_OF_FLOATS(multiply, a * b)
MOTE_OF_FLOATS(divide, a / b)
MOTE_OF_FLOATS(maximum, a > b || a != a ? a : b)
MOTE_OF_FLOATS(minimum, a < b || a != a ? a : b)
MOTE_OF_FLOATS(fmax, b > a ? b : a) /* these two pass over a NaN in b */
MOTE_OF_FLOATS(fmin, b < a ? b : a)
MOTE_OF_FLOATS(squared_difference, (a - b) * (a - b))
MOTE_OF_FLOATS(prelu, a >= 0 ? a : a * b)
MOTE_OF_FLOATS(floor_divide, floor((double)a / (double)b))
MOTE_OF_FLOATS(floor_modulo, (a = fmodf(a, b)) != 0 && (a < 0) != (b < 0) ? a + b : a)
MOTE_OF_FLOATS(power, powf(a, b))
MOTE_OF_FLOATS(positive, a)
MOTE_OF_FLOATS(negative, -a)
MOTE_OF_FLOATS(abs, fabsf(a))
MOTE_OF_FLOATS(square, a * a)
MOTE_OF_FLOATS(sqrt, sqrtf(a))
MOTE_OF_FLOATS(rsqrt, 1 / sqrtf(a))
MOTE_OF_FLOATS(floor, floorf(a))
MOTE_OF_FLOATS(ceil, ceilf(a))
MOTE_OF_FLOATS(rint, rintf(a))
MOTE_OF_FLOATS(exp, expf(a))
MOTE_OF_FLOATS(log, logf(a))
MOTE_OF_FLOATS(sin, sinf(a))
MOTE_OF_FLOATS(cos, cosf(a))
MOTE_OF_FLOATS(tanh, tanhf(a))
MOTE_OF_FLOATS(logistic, 1 / (1 + expf(-a)))
MOTE_OF_FLOATS(elu, a < 0 ? expm1f(a) : a)
MOTE_OF_FLOATS(hard_swish, a * mote_clamp_float(a + 3, 0, 6) / 6)

MOTE_OF_INTEGERS(add, (uint64_t)a + (uint64_t)b)
MOTE_OF_INTEGERS(subtract, (uint64_t)a - (uint64_t)b)
MOTE_OF_INTEGERS(multiply, (uint64_t)a * (uint64_t)b)
MOTE_OF_INTEGERS(divide, b == -1 ? mote_integer_subtract(0, a) : a / b)
MOTE_OF_INTEGERS(maximum, a > b ? a : b)
MOTE_OF_INTEGERS(minimum, a < b ? a : b)
MOTE_OF_INTEGERS(squared_difference, ((uint64_t)a - (uint64_t)b) * ((uint64_t)a - (uint64_t)b))
MOTE_OF_INTEGERS(negative, 0 - (uint64_t)a)
MOTE_OF_INTEGERS(abs, a < 0 ? 0 - (uint64_t)a : (uint64_t)a)
MOTE_OF_INTEGERS(logical_and, a && b)
MOTE_OF_INTEGERS(logical_or, a || b)
MOTE_OF_INTEGERS(logical_not, !a)

/* Two inputs of one type, which broadcast to the output. */
struct mote_map {
    int32_t count;
    enum mote_type input_type, output_type;
    struct mote_view first, second;
};

MOTE_INLINE void mote_map_floats(const struct mote_map *map, mote_float_function *function,
                                 float low, float high, const void *a, const void *b,
                                 void *output) {
    for (int32_t n = 0; n < map->count; n++) {
        const float result = function(mote_get_float(a, mote_at(&map->first, n)),
                                      mote_get_float(b, mote_at(&map->second, n)));
        if (map->output_type == MOTE_BOOL) mote_set(MOTE_BOOL, output, n, result != 0);
        else mote_set_float(output, n, mote_clamp_float(result, low, high));
    }
}

/* A result wraps into the output's type before it is clamped. */
MOTE_INLINE void mote_map_integers(const struct mote_map *map, mote_integer_function *function,
                                   int64_t low, int64_t high, const void *a, const void *b,
                                   void *output) {
    for (int32_t n = 0; n < map->count; n++) {
        const int64_t result = function(mote_get64(map->input_type, a, mote_at(&map->first, n)),
                                        mote_get64(map->input_type, b, mote_at(&map->second, n)));
        mote_set(map->output_type, output, n, result);
        mote_set(map->output_type, output, n,
                 mote_clamp64(mote_get64(map->output_type, output, n), low, high));
    }
}

MOTE_INLINE int mote_require_divisors(enum mote_type type, int32_t count, const void *divisors) {
    for (int32_t n = 0; n < count; n++) {
        if (!mote_get64(type, divisors, n)) return MOTE_DIVISION_BY_ZERO;
    }
    return MOTE_OK;
}

#endif
