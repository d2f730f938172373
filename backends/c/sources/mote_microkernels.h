/* Chooses the int8 microkernels for this core from the compiler's macros. Define MOTE_PORTABLE to
   get plain C on any core. mote_portable.h says what each function does. */
#ifndef MOTE_MICROKERNELS_H
#define MOTE_MICROKERNELS_H

#include "mote_requantize.h"
#include "mote_window.h"

/* An int8 layer. The input zero point is folded into the bias, so the loops do not subtract it. */
struct mote_layer_s8 {
    struct mote_window window;
    int32_t out_channels;
    int32_t depth;     /* This is the length of one dot product. */
    int32_t pad_value; /* This is the input's zero point. */
    /* A tile is four output channels. Depthwise weights are [tiles][depth][4]. Other weights are
       padded with zeros to [tiles][depth / 16][4][16], and whole rows for leftover channels
       follow. */
    const int8_t *weights;
    const int32_t *bias;
    struct mote_output_stage stage;
};

MOTE_INLINE int32_t mote_row_bytes(const struct mote_layer_s8 *layer) {
    return (layer->depth + 15) & ~15;
}

MOTE_INLINE int32_t mote_patch_bytes(const struct mote_layer_s8 *layer) {
    return (layer->depth + 3) & ~3;
}

MOTE_INLINE int mote_only_shifts_right(const struct mote_output_stage *stage) {
    return stage->rounding == MOTE_ROUND_DOUBLE_RIGHT ||
           stage->rounding == MOTE_ROUND_DOUBLE_RIGHT_UP;
}

/* Adds the bias to the accumulator of one channel, and requantizes it. */
MOTE_INLINE int8_t mote_bias_and_requantize(const struct mote_layer_s8 *layer, int32_t sum,
                                            int32_t channel) {
    sum = mote_wrapping_add(sum, layer->bias[channel]);
    return (int8_t)mote_requantize(&layer->stage, sum, channel);
}

/* Hides where a pointer came from. GCC would otherwise give each offset from it a register. */
#define MOTE_OPAQUE(pointer) __asm__ volatile("" : "+r"(pointer))

#if defined(MOTE_PORTABLE) || !defined(__GNUC__) || defined(__ARM_BIG_ENDIAN)
#include "mote_portable.h"
#elif defined(__ARM_FEATURE_MVE)
#include "mote_helium.h"
#elif defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__)
#include "mote_dsp.h"
#else
#include "mote_portable.h"
#endif

#endif
