/* Element types, strided views, operands and status codes, which the kernels share.

   A kernel is written once for any shape and type, and reads both from a constant struct. Each op
   of a model inlines its kernel, so the compiler keeps only the loops that this op needs. */
#ifndef MOTE_BASE_H
#define MOTE_BASE_H

/* The kernels rely on unrolling and on constants being propagated, which -Os and -Og leave out. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__) && !defined(MOTE_KEEP_FLAGS)
#pragma GCC optimize("O2", "no-schedule-insns") /* Early scheduling only spills registers. */
#endif

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define MOTE_INLINE static inline __attribute__((always_inline))
#else
#define MOTE_INLINE static inline
#endif

#ifdef __GNUC__
#define MOTE_NOINLINE static __attribute__((noinline))
#define MOTE_MAY_ALIAS __attribute__((may_alias))
#define MOTE_MEMCPY __builtin_memcpy /* Under -ffreestanding, memcpy is always a call. */
#else
#define MOTE_NOINLINE static
#define MOTE_MAY_ALIAS
#define MOTE_MEMCPY memcpy
#endif

#ifdef __clang__
#define MOTE_ALIGNED volatile /* Or Clang merges the access with an unaligned one in another branch. */
#else
#define MOTE_ALIGNED
#endif

#if defined(__clang__) && defined(__OPTIMIZE__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define MOTE_UNROLL _Pragma("unroll 4")
#define MOTE_UNROLL_BLOCK _Pragma("unroll 16")
#elif defined(__GNUC__) && __GNUC__ >= 8 && !defined(__SANITIZE_ADDRESS__)
#define MOTE_UNROLL _Pragma("GCC unroll 4")
#define MOTE_UNROLL_BLOCK _Pragma("GCC unroll 16")
#else
#define MOTE_UNROLL
#define MOTE_UNROLL_BLOCK
#endif

/* A model's invoke function returns one of these. */
enum mote_status {
    MOTE_OK,
    MOTE_BAD_INDEX,
    MOTE_DIVISION_BY_ZERO,
    MOTE_OUT_OF_RANGE, /* For example, an op took the square root of a negative value. */
    MOTE_MISALIGNED,   /* The arena's address is less aligned than its tensors need. */
    MOTE_ABORT         /* This is kTfLiteAbort: later ops keep their last outputs. */
};

/* The same bytes of the arena hold different types in turn. */
typedef int16_t MOTE_MAY_ALIAS mote_int16;
typedef int32_t MOTE_MAY_ALIAS mote_int32;
typedef uint32_t MOTE_MAY_ALIAS mote_uint32;
typedef int64_t MOTE_MAY_ALIAS mote_int64;
typedef float MOTE_MAY_ALIAS mote_float;

enum mote_type {
    MOTE_BOOL,
    MOTE_INT8,
    MOTE_UINT8,
    MOTE_INT16,
    MOTE_INT32,
    MOTE_UINT32,
    MOTE_INT64,
    MOTE_FLOAT32
};

/* Reads an integer of up to 32 bits. */
MOTE_INLINE int32_t mote_get(enum mote_type type, const void *values, int32_t i) {
    if (type == MOTE_INT8) return ((const int8_t *)values)[i];
    if (type == MOTE_UINT8 || type == MOTE_BOOL) return ((const uint8_t *)values)[i];
    if (type == MOTE_INT16) return ((const mote_int16 *)values)[i];
    return ((const mote_int32 *)values)[i];
}

MOTE_INLINE int64_t mote_get64(enum mote_type type, const void *values, int32_t i) {
    if (type == MOTE_INT64) return ((const mote_int64 *)values)[i];
    if (type == MOTE_UINT32) return ((const mote_uint32 *)values)[i];
    return mote_get(type, values, i);
}

/* Stores as many of the integer's low bits as the type has. */
MOTE_INLINE void mote_set(enum mote_type type, void *values, int32_t i, int64_t value) {
    if (type == MOTE_BOOL) ((uint8_t *)values)[i] = value != 0;
    else if (type == MOTE_INT8 || type == MOTE_UINT8) ((uint8_t *)values)[i] = (uint8_t)value;
    else if (type == MOTE_INT16) ((mote_int16 *)values)[i] = (int16_t)value;
    else if (type == MOTE_INT64) ((mote_int64 *)values)[i] = value;
    else ((mote_uint32 *)values)[i] = (uint32_t)value;
}

MOTE_INLINE float mote_get_float(const void *values, int32_t i) {
    return ((const mote_float *)values)[i];
}

MOTE_INLINE void mote_set_float(void *values, int32_t i, float value) {
    ((mote_float *)values)[i] = value;
}

MOTE_INLINE void mote_copy(const void *from, void *to, int32_t bytes) {
    MOTE_MEMCPY(to, from, (size_t)bytes);
}

/* Repeats one value of `width` bytes. */
MOTE_INLINE void mote_fill(const void *value, int32_t width, void *to, int32_t count) {
    for (int32_t n = 0; n < count; n++) mote_copy(value, (uint8_t *)to + n * width, width);
}

MOTE_INLINE int32_t mote_min(int32_t a, int32_t b) { return a < b ? a : b; }
MOTE_INLINE int32_t mote_max(int32_t a, int32_t b) { return a > b ? a : b; }

MOTE_INLINE int32_t mote_clamp(int32_t value, int32_t low, int32_t high) {
    return mote_min(mote_max(value, low), high);
}

MOTE_INLINE int64_t mote_clamp64(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

MOTE_INLINE int32_t mote_saturate16(int32_t value) {
    return mote_clamp(value, INT16_MIN, INT16_MAX);
}

/* A NaN stays a NaN. */
MOTE_INLINE float mote_clamp_float(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
}

/* TFLM lets these overflow, which C defines only for unsigned numbers. */
MOTE_INLINE int32_t mote_wrapping_add(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

MOTE_INLINE int32_t mote_wrapping_left_shift(int32_t value, int32_t shift) {
    return (int32_t)((uint32_t)value << shift);
}

/* A strided view of a tensor. A stride of 0 broadcasts. */
struct mote_view {
    int32_t offset;
    int32_t inner_axes;
    const int32_t *axes; /* Each inner axis has a size and a stride, innermost first. */
    int32_t outer_stride;
};

/* Returns the flat index of the view's n-th element. */
MOTE_INLINE int32_t mote_view_index(const struct mote_view *view, int32_t n) {
    int32_t i = view->offset;
    for (int32_t axis = 0; axis < view->inner_axes; axis++) {
        const uint32_t extent = (uint32_t)view->axes[2 * axis];
        i += (int32_t)((uint32_t)n % extent) * view->axes[2 * axis + 1];
        n = (int32_t)((uint32_t)n / extent);
    }
    return i + n * view->outer_stride;
}

/* An op that maps each element, or each row along the last axis, to one of the output. */
struct mote_unary_params {
    int32_t count, depth; /* There are `count` elements, in rows of `depth`. */
    enum mote_type input_type, output_type;
};

struct mote_operand {
    enum mote_type type;
    int32_t zero_point;
    struct mote_view view;
};

/* An elementwise op whose two inputs broadcast to the output. */
struct mote_binary_params {
    int32_t count;
    struct mote_operand first, second;
    enum mote_type output_type;
};

/* Returns `error` if any of the values is from `low` to `high`. */
MOTE_INLINE int mote_refuse_range(enum mote_type type, int32_t count, const void *values,
                                  int64_t low, int64_t high, enum mote_status error) {
    for (int32_t n = 0; n < count; n++) {
        if (mote_get64(type, values, n) >= low && mote_get64(type, values, n) <= high) return error;
    }
    return MOTE_OK;
}

#endif
